//! Values with undefined bits.

/// An operand's value, and which of its bits are undefined.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bits {
    pub value: u64,
    pub undefined: u64,
}

impl Bits {
    pub fn not(self) -> Self {
        Self {
            value: !self.value,
            ..self
        }
    }

    pub fn and(self, other: Self) -> Self {
        let may_be_one = |bits: Self| bits.value | bits.undefined;
        Self {
            value: self.value & other.value,
            undefined: (self.undefined | other.undefined) & may_be_one(self) & may_be_one(other),
        }
    }

    pub fn or(self, other: Self) -> Self {
        self.not().and(other.not()).not()
    }

    pub fn xor(self, other: Self) -> Self {
        Self {
            value: self.value ^ other.value,
            undefined: self.undefined | other.undefined,
        }
    }

    pub fn is_zero(self) -> bool {
        self.value | self.undefined == 0
    }

    /// Whether the undefined bits could decide if it is zero.
    pub fn zero_test_is_undefined(self) -> bool {
        self.undefined != 0 && self.value & !self.undefined == 0
    }
}

pub(crate) fn all_if(undefined: u64) -> u64 {
    if undefined == 0 { 0 } else { u64::MAX }
}

/// A carry takes an undefined bit to every bit above it.
pub(crate) fn upward(undefined: u64) -> u64 {
    undefined | undefined.wrapping_neg()
}
