//! What each ALU opcode that takes one slot computes.

use std::sync::Arc;

use wavestep_isa::Generation;
use wavestep_isa::r600::AluOp::{self, *};
use wavestep_isa::r600::Omod;

use super::lanewise::{Argument, Operation};
use super::{DEBUGGER, Translation, Translator, UNDEFINED, Unsupported};
use crate::Approximations;
use crate::exec::lanes::{Lanes, ones_if};
use crate::exec::rows::Input;
use crate::math::elementary;
use crate::math::float::{
    self, legacy_product, max_number, min_number, replace_infinity, to_integer_by_sign,
};
use crate::math::integer::{self, byte_differences, signed_24, unsigned_24};
use crate::math::{Raw, Rounding, Value};
use crate::r600::wave::Target;

/// How many slots up an opcode finds its last argument, if that is another slot's result.
pub(super) fn chain_distance(op: AluOp) -> Option<usize> {
    match op {
        Dot | DotIeee | BcntAccumPrevInt | Mbcnt32loAccumPrevInt | SadAccumPrevUint => Some(1),
        AddPrev | MulPrev | MulIeeePrev | MuladdPrev | MuladdIeeePrev => Some(2),
        _ => None,
    }
}

/// The opcode without a scale in its name, and that scale.
pub(super) fn without_scale(op: AluOp) -> (AluOp, Omod) {
    let families = [
        [Muladd, MuladdM2, MuladdM4, MuladdD2],
        [MuladdIeee, MuladdIeeeM2, MuladdIeeeM4, MuladdIeeeD2],
        [MulLit, MulLitM2, MulLitM4, MulLitD2],
        [Muladd64, Muladd64M2, Muladd64M4, Muladd64D2],
    ];
    let scaled = families.iter().find_map(|family| {
        let position = family.iter().position(|&member| member == op)?;
        Some((family[0], Omod::ALL[position]))
    });
    scaled.unwrap_or((op, Omod::None))
}

pub(super) fn scale_of(omod: Omod) -> f32 {
    match omod {
        Omod::None => 1.0,
        Omod::Times2 => 2.0,
        Omod::Times4 => 4.0,
        Omod::Half => 0.5,
    }
}

#[inline(always)]
fn legacy(a: f32, b: f32) -> f32 {
    legacy_product(a, b, a * b)
}

/// AR holds -256 to 255, and anything else becomes -256.
#[inline(always)]
fn address(value: i32) -> i32 {
    if (-256..256).contains(&value) {
        value
    } else {
        -256
    }
}

#[inline(always)]
fn float_address(whole: f32) -> i32 {
    if whole.is_nan() {
        -256
    } else {
        address(whole as i32)
    }
}

#[inline(always)]
fn select(first: bool, a: u32, b: u32) -> u32 {
    if first { a } else { b }
}

/// The specular term of Direct3D's `lit`, before its exponential.
#[inline(always)]
fn specular(logarithm: f32, exponent: f32, diffuse: f32) -> f32 {
    if (exponent > -f32::MAX) & (diffuse > 0.0) {
        legacy(logarithm, exponent)
    } else {
        -f32::MAX
    }
}

impl Translator<'_> {
    /// Adds the steps of `op`, with no modifier of its result.
    pub(super) fn compute(
        &mut self,
        op: AluOp,
        arguments: &[Argument],
        target: Target,
    ) -> Translation {
        if let Some(limit) = limit_of(op) {
            let unlimited = self.temporary();
            self.operation(arguments, Target::whole(unlimited))
                .approximation(op);
            let limited = self.operation(&[unlimited.into()], target);
            limited.unary(move |value: u32| match f32::from_bits(value) {
                f32::INFINITY if op == LogClamped => Raw(f32::INFINITY),
                value => Raw(replace_infinity(value, limit)),
            });
            return Ok(());
        }
        let mut rest = Some(self.operation(arguments, target).like(op));
        for kind in [
            Operation::float,
            Operation::integer,
            Operation::bits,
            Operation::conversion,
            Operation::approximation,
        ] {
            rest = rest.and_then(|operation| kind(operation, op));
        }
        match rest {
            Some(_) => Err(refusal(op).into()),
            None => Ok(()),
        }
    }
}

/// What an opcode gives in place of an infinity.
fn limit_of(op: AluOp) -> Option<f32> {
    match op {
        LogClamped | RecipClamped | RecipsqrtClamped => Some(f32::MAX),
        RecipFf | RecipsqrtFf => Some(0.0),
        _ => None,
    }
}

pub(super) fn refusal(op: AluOp) -> Unsupported {
    match op {
        StoreFlags | LoadStoreFlags => DEBUGGER,
        _ => UNDEFINED,
    }
}

/// Each of these takes the operation if `op` is of its kind, and else hands it back.
impl Operation<'_, '_> {
    fn float(self, op: AluOp) -> Option<Self> {
        match op {
            Add | AddPrev => self.binary(|a: f32, b: f32| a + b),
            Mul | MulPrev => self.binary(legacy),
            MulIeee | MulIeeePrev => self.binary(|a: f32, b: f32| a * b),
            Muladd | MuladdPrev | Dot => {
                (self.flushing()).ternary(|a, b, c: f32| legacy(a, b).flushed_if(true) + c)
            }
            MuladdIeee | MuladdIeeePrev | DotIeee => {
                (self.flushing()).ternary(|a: f32, b: f32, c: f32| (a * b).flushed_if(true) + c)
            }
            Fma => self.ternary(f32::mul_add),
            MulLit => self.ternary(specular),
            Max => self.binary(|a: f32, b: f32| Raw(if a >= b { a } else { b })),
            Min => self.binary(|a: f32, b: f32| Raw(if a < b { a } else { b })),
            MaxDx10 => self.binary(max_number::<f32>),
            MinDx10 => self.binary(min_number::<f32>),
            Fract => self.unary(|a: f32| float::fraction(a, true)),
            Trunc => self.unary(f32::trunc),
            Ceil => self.unary(f32::ceil),
            Floor => self.unary(f32::floor),
            Rndne => self.unary(f32::round_ties_even),
            Sete => self.binary(|a: f32, b: f32| f32::from(a == b)),
            Setgt => self.binary(|a: f32, b: f32| f32::from(a > b)),
            Setge => self.binary(|a: f32, b: f32| f32::from(a >= b)),
            Setne => self.binary(|a: f32, b: f32| f32::from(a != b)),
            SeteDx10 => self.binary(|a: f32, b: f32| ones_if(a == b)),
            SetgtDx10 => self.binary(|a: f32, b: f32| ones_if(a > b)),
            SetgeDx10 => self.binary(|a: f32, b: f32| ones_if(a >= b)),
            SetneDx10 => self.binary(|a: f32, b: f32| ones_if(a != b)),
            Cnde => self.ternary(|a: f32, b, c| select(a == 0.0, b, c)),
            Cndgt => self.ternary(|a: f32, b, c| select(a > 0.0, b, c)),
            Cndge => self.ternary(|a: f32, b, c| select(a >= 0.0, b, c)),
            _ => return Some(self),
        }
        None
    }

    fn integer(self, op: AluOp) -> Option<Self> {
        match op {
            AddInt => self.binary(u32::wrapping_add),
            SubInt => self.binary(u32::wrapping_sub),
            AddcUint => self.binary(|a: u32, b| u32::from(a.wrapping_add(b) < a)),
            SubbUint => self.binary(|a: u32, b| u32::from(a < b)),
            MaxInt => self.binary(i32::max),
            MinInt => self.binary(i32::min),
            MaxUint => self.binary(u32::max),
            MinUint => self.binary(u32::min),
            SeteInt => self.binary(|a: u32, b: u32| ones_if(a == b)),
            SetneInt => self.binary(|a: u32, b: u32| ones_if(a != b)),
            SetgtInt => self.binary(|a: i32, b| ones_if(a > b)),
            SetgeInt => self.binary(|a: i32, b| ones_if(a >= b)),
            SetgtUint => self.binary(|a: u32, b| ones_if(a > b)),
            SetgeUint => self.binary(|a: u32, b| ones_if(a >= b)),
            CndeInt => self.ternary(|a: i32, b, c| select(a == 0, b, c)),
            CndgtInt => self.ternary(|a: i32, b, c| select(a > 0, b, c)),
            CndgeInt => self.ternary(|a: i32, b, c| select(a >= 0, b, c)),
            MulloInt | MulloUint => self.binary(u32::wrapping_mul),
            MulhiInt => self.binary(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
            MulhiUint => self.binary(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
            MulInt24 => self.binary(|a, b| signed_24(a).wrapping_mul(signed_24(b))),
            MulUint24 => self.binary(|a, b| unsigned_24(a).wrapping_mul(unsigned_24(b))),
            MulhiInt24 => self
                .binary(|a, b| ((i64::from(signed_24(a)) * i64::from(signed_24(b))) >> 32) as i32),
            MulhiUint24 => self.binary(|a, b| {
                ((u64::from(unsigned_24(a)) * u64::from(unsigned_24(b))) >> 32) as u32
            }),
            MuladdInt24 => {
                self.ternary(|a, b, c| signed_24(a).wrapping_mul(signed_24(b)).wrapping_add(c))
            }
            MuladdUint24 => {
                self.ternary(|a, b, c| unsigned_24(a).wrapping_mul(unsigned_24(b)).wrapping_add(c))
            }
            RecipUint => self.unary(|a: u32| u32::MAX / a.max(1)),
            RecipInt => self.unary(|a: i32| i32::MAX.checked_div(a).unwrap_or(i32::MAX)),
            LerpUint => self.ternary(integer::average_bytes),
            SadAccumUint | SadAccumPrevUint => {
                self.ternary(|a, b, c| byte_differences(a, b, false).wrapping_add(c))
            }
            SadAccumHiUint => {
                self.ternary(|a, b, c| (byte_differences(a, b, false) << 16).wrapping_add(c))
            }
            MovaInt | MovaGprInt => self.unary(address),
            _ => return Some(self),
        }
        None
    }

    fn bits(mut self, op: AluOp) -> Option<Self> {
        let saturates = self.translator.variant.chip.r600().shifts_saturate;
        match op {
            Mov => self.unary(|a: u32| a),
            NotInt => self.unary(|a: u32| !a),
            AndInt => self.binary(|a: u32, b: u32| a & b),
            OrInt => self.binary(|a: u32, b: u32| a | b),
            XorInt => self.binary(|a: u32, b: u32| a ^ b),
            LshlInt if saturates => self.binary(u32::unbounded_shl),
            LshrInt if saturates => self.binary(u32::unbounded_shr),
            AshrInt if saturates => self.binary(i32::unbounded_shr),
            LshlInt => self.binary(u32::wrapping_shl),
            LshrInt => self.binary(u32::wrapping_shr),
            AshrInt => self.binary(i32::wrapping_shr),
            BfeUint => self.ternary(|a: u32, low, width: u32| integer::extract(a, low, width % 32)),
            BfeInt => self.ternary(|a: i32, low, width: u32| integer::extract(a, low, width % 32)),
            BfiInt => self.ternary(|mask: u32, a: u32, b: u32| a & mask | b & !mask),
            BfmInt => self.binary(integer::field_mask::<u32>),
            BitAlignInt => self.ternary(|a, b, by: u32| integer::funnel_right(a, b, by % 32)),
            ByteAlignInt => self.ternary(|a, b, by: u32| integer::funnel_right(a, b, by % 4 * 8)),
            BfrevInt => self.unary(u32::reverse_bits),
            BcntInt => self.unary(u32::count_ones),
            BcntAccumPrevInt => self.binary(|a: u32, sum| a.count_ones().wrapping_add(sum)),
            FfbhUint => self.unary(integer::highest_one::<u32>),
            FfbhInt => self.unary(integer::highest_non_sign::<i32>),
            FfblInt => self.unary(integer::lowest_one::<u32>),
            Mbcnt32hiInt | Mbcnt32loAccumPrevInt => {
                let half = if op == Mbcnt32hiInt { 32 } else { 0 };
                let lower = Lanes::from_fn(|lane| (((1u64 << lane) - 1) >> half) as u32);
                self.arguments
                    .insert(1, Input::Constant(Arc::new(lower)).into());
                self.ternary(|a: u32, lower: u32, sum| (a & lower).count_ones().wrapping_add(sum));
            }
            _ => return Some(self),
        }
        None
    }

    fn conversion(self, op: AluOp) -> Option<Self> {
        // Cayman's manual repeats Evergreen's text, but Mesa relies on its truncating.
        let rounds = self.translator.variant.chip.generation() == Generation::Evergreen;
        // Rust's casts truncate and saturate, and turn a NaN into zero, as these do.
        match op {
            FltToInt if rounds => self.unary(|a: f32| a.round_ties_even() as i32),
            FltToInt | FltToIntTrunc => self.unary(|a: f32| a as i32),
            FltToUint => self.unary(|a: f32| a as u32),
            FltToIntFloor => self.unary(|a: f32| to_integer_by_sign(a, a.floor().into())),
            FltToIntRpi => self.unary(|a: f32| to_integer_by_sign(a, (f64::from(a) + 0.5).floor())),
            Mova => self.unary(|a: f32| float_address((a + 0.5).floor())),
            MovaFloor => self.unary(|a: f32| float_address(a.floor())),
            IntToFlt => self.unary(|a: i32| a as f32),
            UintToFlt => self.unary(|a: u32| a as f32),
            Flt32ToFlt16 => self.unary(|a| float::to_half(a, Rounding::Nearest)),
            Flt16ToFlt32 => self.unary(|a| Raw(float::from_half(a))),
            OffsetToFlt => self.unary(|a: i32| (a << 28 >> 28) as f32 / 16.0),
            Ubyte0Flt | Ubyte1Flt | Ubyte2Flt | Ubyte3Flt => {
                let bytes = [Ubyte0Flt, Ubyte1Flt, Ubyte2Flt, Ubyte3Flt].into_iter();
                let shift = 8 * bytes.take_while(|&other| other != op).count();
                self.unary(move |a: u32| f32::from((a >> shift) as u8));
            }
            _ => return Some(self),
        }
        None
    }

    fn approximation(self, op: AluOp) -> Option<Self> {
        let takes_radians = self.translator.variant.chip.generation() == Generation::R600;
        let is_cosine = op == Cos;
        match op {
            RecipIeee | RecipClamped | RecipFf => self.approximate(elementary::reciprocal),
            RecipsqrtIeee | RecipsqrtClamped | RecipsqrtFf => {
                self.approximate(elementary::reciprocal_root)
            }
            SqrtIeee => self.approximate(elementary::root),
            ExpIeee => self.approximate(elementary::exp2),
            LogIeee | LogClamped => self.approximate(elementary::log2),
            Sin | Cos if takes_radians => {
                self.approximate(move |angle| elementary::sine_of_radians(angle, is_cosine))
            }
            Sin | Cos => self.approximate(move |turns| elementary::sine(turns, is_cosine)),
            _ => return Some(self),
        }
        None
    }

    fn approximate(self, function: impl Fn(f32) -> f64 + Send + Sync + 'static) {
        match self.translator.variant.approximations {
            Approximations::Nearest => self.flushing().unary(move |x: f32| function(x) as f32),
            direction => self
                .flushing()
                .unary(elementary::rounded(Box::new(function), direction)),
        }
    }
}
