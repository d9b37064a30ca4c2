//! Values with undefined bits.

/// An operand's value, and which of its bits are undefined.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bits {
    pub value: u64,
    pub undefined: u64,
}

impl Bits {
    pub const ZERO: Self = Self {
        value: 0,
        undefined: 0,
    };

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

    /// The undefined bits of a sum: the operands', and those in which the least and the greatest
    /// sum differ. This is Memcheck's exact rule.
    pub fn undefined_in_sum(self, other: Self, carry: Self) -> u64 {
        let terms = [self, other, carry.as_flag()];
        let sum = |of: fn(Self) -> u64| terms.into_iter().map(of).fold(0, u64::wrapping_add);
        let least = sum(|it| it.value & !it.undefined);
        let greatest = sum(|it| it.value | it.undefined);
        terms
            .iter()
            .fold(least ^ greatest, |all, it| all | it.undefined)
    }

    pub fn undefined_in_difference(self, other: Self, borrow: Self) -> u64 {
        let carry = Self {
            value: (borrow.value == 0).into(),
            ..borrow
        };
        self.undefined_in_sum(other.not(), carry)
    }

    fn as_flag(self) -> Self {
        Self {
            value: (self.value != 0).into(),
            undefined: (self.undefined != 0).into(),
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

#[cfg(test)]
mod tests {
    use super::Bits;

    #[test]
    fn a_sum_is_undefined_just_where_its_undefined_bits_can_change_it() {
        let all = (0..64).map(|it| Bits {
            value: it & 7,
            undefined: it >> 3,
        });
        let values = |it: Bits| (0..8).filter(move |value| (value ^ it.value) & !it.undefined == 0);
        for (a, b) in all.clone().flat_map(|a| all.clone().map(move |b| (a, b))) {
            let sums = values(a).flat_map(|x| values(b).map(move |y| x + y));
            let changing = sums.fold(0, |bits, sum| bits | sum ^ (a.value + b.value));
            assert_eq!(a.undefined_in_sum(b, Bits::ZERO), changing, "{a:?} + {b:?}");
        }
    }
}
