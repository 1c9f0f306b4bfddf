//! The register file, and the ways in which instructions read and write it.

use nova_mips::PReg;

pub const HI: u8 = PReg::HI.index() as u8;
pub const LO: u8 = PReg::LO.index() as u8;
pub const FCC: u8 = PReg::FCC.index() as u8;
pub const RA: u8 = PReg::RA.index() as u8;

/// Indexed as [`PReg::index`] is. Every byte is an index, and so is the next number, so nothing checks bounds.
pub struct Registers([u32; 257]);

impl Registers {
    pub const ZERO: Registers = Registers([0; _]);

    pub fn read(&self, reg: PReg) -> u32 {
        self.0[reg.index()]
    }

    pub fn write(&mut self, reg: PReg, value: u32) {
        self.0[reg.index()] = value;
    }

    pub fn get(&self, index: u8) -> u32 {
        self.0[usize::from(index)]
    }

    pub fn set(&mut self, index: u8, value: u32) {
        self.0[usize::from(index)] = value;
    }

    pub fn int(&self, index: u8) -> i32 {
        self.get(index) as i32
    }

    pub fn product(&self, a: u8, b: u8) -> u64 {
        (i64::from(self.int(a)) * i64::from(self.int(b))) as u64
    }

    /// `mul`, which leaves the whole product in `hi` and `lo`.
    pub fn multiply(&mut self, to: u8, a: u8, b: u8) {
        self.set_accumulator(self.product(a, b));
        self.set(to, self.get(LO));
    }

    pub fn accumulator(&self) -> u64 {
        u64::from(self.get(HI)) << 32 | u64::from(self.get(LO))
    }

    pub fn set_accumulator(&mut self, value: u64) {
        self.set_hi_lo((value >> 32) as u32, value as u32);
    }

    pub fn set_hi_lo(&mut self, hi: u32, lo: u32) {
        self.set(HI, hi);
        self.set(LO, lo);
    }

    pub fn pair(&self, index: u8) -> u64 {
        u64::from(self.0[usize::from(index) + 1]) << 32 | u64::from(self.get(index))
    }

    pub fn set_pair(&mut self, index: u8, bits: u64) {
        self.0[usize::from(index)..][..2].copy_from_slice(&[bits as u32, (bits >> 32) as u32]);
    }

    pub fn single(&self, index: u8) -> f32 {
        f32::from_bits(self.get(index))
    }

    pub fn double(&self, index: u8) -> f64 {
        f64::from_bits(self.pair(index))
    }

    /// Any NaN becomes the one that a MIPS makes, so that results do not depend on the host.
    pub fn set_single(&mut self, index: u8, value: f32) {
        self.set(index, if value.is_nan() { 0x7fbf_ffff } else { value.to_bits() });
    }

    pub fn set_double(&mut self, index: u8, value: f64) {
        self.set_pair(index, if value.is_nan() { 0x7ff7_ffff_ffff_ffff } else { value.to_bits() });
    }
}
