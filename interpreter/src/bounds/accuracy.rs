//! How far from the true value a correct compiler's result may be, before it is rounded.
//!
//! `docs/ir.md` lists each figure with its source.

use super::interval::Interval;
use crate::lane::{Format, Operation};
use wavestep_ir::{BinaryOp as B, Intrinsic as I, Op};

/// AMD gives its approximations one ulp. That of the true value may be two of the result's.
const HARDWARE_ULPS: f64 = 2.0;
/// The same for doubles, of which the hardware gives the leading 24 bits.
const HARDWARE_DOUBLE_ULPS: f64 = (1u64 << 29) as f64;
/// A product with an approximate reciprocal, whose ulp may be worth two of the result's.
const RECIPROCAL_ULPS: f64 = 4.0;
/// For each sum that may be reassociated, in ulps of its largest term.
const REASSOCIATED_SUM_ULPS: f64 = 8.0;
const REASSOCIATED_PRODUCT_ULPS: f64 = 2.0;
/// Beyond this many revolutions the hardware's sine is not defined.
const MOST_REVOLUTIONS: f64 = 256.0;

/// The two errors add up.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Accuracy {
    /// In ulps of the result. It never changes a sign, or makes something of a zero.
    pub ulps: f64,
    pub absolute: f64,
}

impl Accuracy {
    fn ulps(ulps: f64) -> Self {
        Self {
            ulps,
            absolute: 0.0,
        }
    }

    fn absolute(absolute: f64) -> Self {
        Self {
            ulps: 0.0,
            absolute,
        }
    }

    /// For operands anywhere in these intervals, or `None` where nothing is promised.
    pub fn of(operation: &Operation, format: Format, operands: [Interval; 3]) -> Option<Self> {
        let mut accuracy = Self::stated(operation, format, operands)?;
        if !operation.reassociates() {
            return Some(accuracy);
        }
        // In another order, numbers this large could overflow on the way.
        let large = format.greatest().cbrt();
        let [a, b, c] = operands.map(Interval::magnitude);
        let is_divided = operation.op == Op::Binary(B::FDiv);
        if a.max(b).max(c) > large || is_divided && operands[1].abs().low < large.recip() {
            return None;
        }
        let largest_term = match operation.op {
            Op::Binary(B::FAdd | B::FSub) => a.max(b),
            Op::Intrinsic(I::Fma | I::FMulAdd) => (a * b).max(c),
            _ => 0.0,
        };
        if largest_term > 0.0 {
            accuracy.absolute += REASSOCIATED_SUM_ULPS * format.ulp(largest_term);
        } else {
            accuracy.ulps += REASSOCIATED_PRODUCT_ULPS;
        }
        Some(accuracy)
    }

    fn stated(operation: &Operation, format: Format, [a, b, _]: [Interval; 3]) -> Option<Self> {
        let epsilon = format.ulp(1.0);
        let exponential = |power: f64| {
            // Past the least and greatest results, a larger power changes nothing.
            let natural = power.min(2.0 * format.greatest().ln());
            Self::ulps(4.0 + 3.0 * natural)
        };
        let intrinsic = match operation.op {
            Op::Binary(B::FDiv | B::FRem) | Op::Intrinsic(I::Sqrt)
                if operation.may_approximate() =>
            {
                return Self::of_division(operation, format, b);
            }
            // Contracted into a sum, the product is not rounded.
            Op::Binary(B::FMul) if operation.contracts() => return Some(Self::ulps(1.0)),
            Op::Intrinsic(intrinsic) => intrinsic,
            _ => return Some(Self::default()),
        };
        let is_loose = operation.flags.approximate;
        Some(match intrinsic {
            I::Rcp | I::Rsq | I::RsqClamp | I::HardwareSqrt if format == Format::Double => {
                Self::ulps(HARDWARE_DOUBLE_ULPS)
            }
            I::HardwareSin | I::HardwareCos if a.magnitude() > MOST_REVOLUTIONS => return None,
            // With `afn` each has the precision that Vulkan and WGSL give its function.
            I::Rcp | I::Rsq if is_loose => Self::ulps(2.5),
            I::HardwareSqrt if is_loose => Self::ulps(2.5 + 2.0 * HARDWARE_ULPS),
            I::HardwareExp2 if is_loose => exponential(a.magnitude()),
            I::HardwareLog2 if is_loose => Self {
                ulps: 3.0,
                absolute: 4.0 * epsilon,
            },
            I::HardwareSin | I::HardwareCos if is_loose => Self::absolute(2f64.powi(-11)),
            I::Rcp | I::Rsq | I::RsqClamp | I::HardwareSqrt => Self::ulps(HARDWARE_ULPS),
            I::HardwareExp2 | I::HardwareLog2 => Self::ulps(HARDWARE_ULPS),
            I::HardwareSin | I::HardwareCos => {
                Self::absolute(epsilon * (16.0 + 4.0 * a.magnitude()))
            }
            I::Sin | I::Cos => {
                let stated = if format == Format::Half { -7 } else { -11 };
                Self::absolute(2f64.powi(stated) + 4.0 * epsilon * a.magnitude())
            }
            I::Exp | I::Exp2 => exponential(a.magnitude()),
            I::Exp10 => exponential(a.magnitude() * std::f64::consts::LN_10),
            I::Log | I::Log2 | I::Log10 => Self {
                ulps: 5.0,
                absolute: 4.0 * epsilon,
            },
            I::Pow | I::Powi => {
                let power = b.magnitude() * a.abs().map(libm::log2)?.magnitude();
                let ulps = 16.0 + 8.0 * (power + b.magnitude());
                // Errors add up so only while they are small.
                (ulps * epsilon < 0.25).then(|| Self::ulps(ulps))?
            }
            _ => Self::default(),
        })
    }

    /// A division or a square root that flags or `!fpmath` loosen.
    fn of_division(operation: &Operation, format: Format, divisor: Interval) -> Option<Self> {
        let flags = operation.flags;
        let (least, sizes) = (format.least_normal(), divisor.abs());
        let has_reciprocal = divisor.is_point() && (sizes.low == 0.0 || sizes.low.is_infinite())
            || sizes.low >= least && sizes.high < least.recip();
        match operation.op {
            // The reader keeps no greater figure than this.
            _ if flags.half_ulps == u16::MAX => None,
            // An error in the quotient may be a whole divisor in the remainder.
            Op::Binary(B::FRem) => None,
            Op::Binary(B::FDiv) if !has_reciprocal => None,
            _ if flags.approximate && format == Format::Double => {
                Some(Self::ulps(HARDWARE_DOUBLE_ULPS))
            }
            _ => {
                let stated = f64::from(flags.half_ulps) / 2.0 + HARDWARE_ULPS;
                Some(Self::ulps(stated.max(RECIPROCAL_ULPS)))
            }
        }
    }

    /// All that may come of true values in `exact`.
    pub fn widen(self, exact: Interval, format: Format) -> Interval {
        let moved = |x: f64, direction: f64| {
            if x == 0.0 || x.is_infinite() {
                return x;
            }
            let to = x + direction * self.ulps * format.ulp(x);
            if to.signum() == x.signum() && to != 0.0 {
                to
            } else {
                0f64.copysign(x)
            }
        };
        let relative = Interval {
            low: moved(exact.low, -1.0),
            high: moved(exact.high, 1.0),
        };
        relative.widened(self.absolute)
    }
}
