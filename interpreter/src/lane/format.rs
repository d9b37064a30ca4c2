//! The three float formats. Every value of each is exactly an `f64`.

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Half,
    Single,
    Double,
}

impl Format {
    pub fn of_width(width: u32) -> Option<Self> {
        [Self::Half, Self::Single, Self::Double]
            .into_iter()
            .find(|format| format.width() == width)
    }

    pub fn width(self) -> u32 {
        match self {
            Self::Half => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    pub fn fraction_bits(self) -> u32 {
        match self {
            Self::Half => 10,
            Self::Single => 23,
            Self::Double => 52,
        }
    }

    pub fn sign_bit(self) -> u128 {
        1 << (self.width() - 1)
    }

    pub fn quiet_bit(self) -> u128 {
        1 << (self.fraction_bits() - 1)
    }

    pub fn least_normal(self) -> f64 {
        match self {
            Self::Half => f16::MIN_POSITIVE.to_f64_const(),
            Self::Single => f32::MIN_POSITIVE.into(),
            Self::Double => f64::MIN_POSITIVE,
        }
    }

    pub fn greatest(self) -> f64 {
        self.decode(self.encode(f64::INFINITY) - 1)
    }

    /// The distance between floats of this magnitude, as if the exponent had no upper limit.
    #[inline(always)]
    pub fn ulp(self, x: f64) -> f64 {
        let binade = f64::from_bits(x.to_bits() & f64::INFINITY.to_bits());
        binade.max(self.least_normal()) / (1u64 << self.fraction_bits()) as f64
    }

    pub fn is_denormal(self, x: f64) -> bool {
        x != 0.0 && x.abs() < self.least_normal()
    }

    pub fn is_signalling(self, bits: u128) -> bool {
        self.decode(bits).is_nan() && bits & self.quiet_bit() == 0
    }

    pub fn decode(self, bits: u128) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).to_f64(),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits as u64),
        }
    }

    /// The nearest value, ties to even.
    pub fn encode(self, x: f64) -> u128 {
        match self {
            // Rounding to odd on the way keeps the second rounding right.
            Self::Half => {
                let near = x as f32;
                let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > x.abs());
                let odd = toward_zero | u32::from(f64::from(near) != x);
                f16::from_f32(f32::from_bits(odd)).to_bits().into()
            }
            Self::Single => (x as f32).to_bits().into(),
            Self::Double => x.to_bits().into(),
        }
    }

    pub fn round(self, x: f64) -> f64 {
        self.decode(self.encode(x))
    }

    /// A quiet NaN with the sign and leading payload of `nan`, which is in the format `from`.
    pub fn quieted(self, from: Self, nan: u128) -> u128 {
        let sign = if nan & from.sign_bit() != 0 {
            self.sign_bit()
        } else {
            0
        };
        let payload =
            (nan & (from.quiet_bit() - 1)) << self.fraction_bits() >> from.fraction_bits();
        sign | self.encode(f64::INFINITY) | self.quiet_bit() | payload
    }

    /// `a * b + c`, with no rounding that could change the final one.
    pub fn fused(self, a: f64, b: f64, c: f64) -> f64 {
        match self {
            Self::Single => (a as f32).mul_add(b as f32, c as f32).into(),
            Self::Half | Self::Double => a.mul_add(b, c),
        }
    }
}
