//! The initial contents of static objects, in the target's byte order.
//!
//! Needs: parts that are constant, in order and without overlap.

use nova_ir::{Data, Datum};

use super::Program;
use crate::tree::{Constant, Definition, ExprKind, Global, Part};

/// A gap of up to this many zeros is written out, to keep a table in one piece.
const SMALL_GAP: u32 = 32;

impl<'a> Program<'a, '_> {
    pub(super) fn data(&mut self, global: &'a Global<'a>, definition: Definition<'a>) -> Data {
        let ty = global.ty.get();
        let align = ty.variable_alignment().max(global.attributes.get().alignment);
        let mut data =
            Data { size: ty.size().unwrap_or(0), align, constant: global.is_read_only(), contents: Vec::new() };
        match definition {
            Definition::String(bytes) => {
                (data.align, data.constant) = (1, true);
                data.contents.push((0, Datum::Bytes([bytes, &[0]].concat())));
            }
            Definition::Data(parts) => parts.iter().for_each(|part| self.write(&mut data.contents, part)),
            Definition::Tentative | Definition::Function(_) => {}
        }
        data
    }

    fn write(&mut self, contents: &mut Vec<(u32, Datum)>, part: &Part<'a>) {
        if let ExprKind::Bytes(bytes) = part.value.kind {
            let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            return merge(contents, part.offset, &bytes[..length]);
        }
        let Constant { base, bits } = part.value.constant().expect("the checker lets only constants through");
        if let Some(global) = base {
            return contents.push((part.offset, Datum::Address(self.reference(global), bits as i32)));
        }
        let mut image = [0; 8];
        let image = &mut image[..part.value.ty.size().unwrap_or(0) as usize];
        self.module.endian.write(part.bits.map_or(bits, |field| bits << field.shift & field.mask()), image);
        // Bit-fields share bytes, and a unit may reach back over its neighbours; so only the bytes that are set are merged.
        let taken = part.bits.map_or(0..image.len(), |field| {
            usize::from(field.preceding / 8)..usize::from(field.preceding + field.width).div_ceil(8)
        });
        merge(contents, part.offset + taken.start as u32, &image[taken]);
    }
}

/// Sets the bits of `image` at `offset`, which is at most one byte before the end of `contents`.
fn merge(contents: &mut Vec<(u32, Datum)>, offset: u32, image: &[u8]) {
    if image.iter().all(|&byte| byte == 0) {
        return;
    }
    if !matches!(contents.last(), Some((start, datum @ Datum::Bytes(_))) if offset <= start + datum.size() + SMALL_GAP)
    {
        contents.push((offset, Datum::Bytes(Vec::new())));
    }
    if let Some((start, Datum::Bytes(bytes))) = contents.last_mut() {
        let at = (offset - *start) as usize;
        bytes.resize(at + image.len(), 0);
        bytes[at..].iter_mut().zip(image).for_each(|(byte, new)| *byte |= new);
    }
}
