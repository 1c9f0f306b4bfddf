//! Splits a format into text and conversions.

/// A style has the bit `0x100 << i` for the flag at `i`, above its letter. `lib/output.h` says the same.
const FLAGS: &[u8] = b"-+ #0";

/// A width or a precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Given(i32),
    /// `*`
    Argument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conversion<'a> {
    /// The text that precedes it.
    pub before: &'a [u8],
    pub flags: i32,
    pub width: Option<Size>,
    pub precision: Option<Size>,
    /// Such as `ll`.
    pub length: &'a [u8],
    pub letter: u8,
}

/// The conversions of a `printf` format, `%%` among them, and the text after the last.
pub fn printf_format(mut rest: &[u8]) -> Option<(Vec<Conversion<'_>>, &[u8])> {
    let mut conversions = Vec::new();
    loop {
        let before = take_while(&mut rest, |byte| byte != b'%');
        if !eat(&mut rest, b'%') {
            return Some((conversions, before));
        }
        let given = take_while(&mut rest, |byte| FLAGS.contains(&byte));
        let flags = (0..FLAGS.len()).filter(|&index| given.contains(&FLAGS[index])).map(|index| 0x100 << index).sum();
        let width = Some(size(&mut rest)?).filter(|&width| width != Size::Given(0));
        let precision = if eat(&mut rest, b'.') { Some(size(&mut rest)?) } else { None };
        let length = take_while(&mut rest, |byte| b"hljztL".contains(&byte));
        let letter = *rest.split_off_first()?;
        conversions.push(Conversion { before, flags, width, precision, length, letter });
    }
}

/// Whether a `scanf` format may have a float conversion. A `%` inside a set counts as the start of one.
pub fn scans_floats(format: &[u8]) -> bool {
    format.split(|&byte| byte == b'%').skip(1).any(|mut rest| {
        take_while(&mut rest, |byte| b"*0123456789hljztqL".contains(&byte));
        rest.first().is_some_and(|letter| b"aefgAEFG".contains(letter))
    })
}

fn size(rest: &mut &[u8]) -> Option<Size> {
    if eat(rest, b'*') {
        return Some(Size::Argument);
    }
    let digits = take_while(rest, |byte| byte.is_ascii_digit());
    digits
        .iter()
        .try_fold(0i32, |size, digit| size.checked_mul(10)?.checked_add((digit - b'0').into()))
        .map(Size::Given)
}

fn eat(rest: &mut &[u8], byte: u8) -> bool {
    rest.first() == Some(&byte) && rest.split_off_first().is_some()
}

fn take_while<'a>(rest: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let (taken, left) = rest.split_at(rest.iter().take_while(|&&byte| wanted(byte)).count());
    *rest = left;
    taken
}
