//! A value under construction, with arithmetic that emits instructions.

use std::ops;

use wavestep_ir::{
    BinaryOp, CastOp, Constant, FloatPredicate, IntPredicate, Intrinsic, Op, Scalar, Type, Value,
};

use super::{Builder, Exprs, Known};

/// A value of the function that a [`Builder`] holds. `==` compares identity, and `>>` is unsigned.
#[derive(Clone, Copy)]
pub struct Expr<'b> {
    pub builder: &'b Builder<'b>,
    pub id: Value,
}

impl PartialEq for Expr<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// An [`Expr`], or a number that takes the type of the operand beside it.
pub trait Operand<'b> {
    fn like(self, other: Expr<'b>) -> Expr<'b>;
}

impl<'b> Operand<'b> for Expr<'b> {
    fn like(self, _: Expr<'b>) -> Expr<'b> {
        self
    }
}

impl<'b> Operand<'b> for f64 {
    fn like(self, other: Expr<'b>) -> Expr<'b> {
        other.builder.float(other.ty(), self)
    }
}

macro_rules! integer_operands {
    ($($number:ty),*) => {$(
        impl<'b> Operand<'b> for $number {
            fn like(self, other: Expr<'b>) -> Expr<'b> {
                other.builder.bits(other.ty(), self as u128)
            }
        }
    )*};
}
integer_operands!(i32, u32, u64, u128);

macro_rules! operators {
    ($($trait:ident $method:ident $integer:ident $float:ident,)*) => {$(
        impl<'b, R: Operand<'b>> ops::$trait<R> for Expr<'b> {
            type Output = Self;
            fn $method(self, right: R) -> Self {
                self.binary(if self.is_float() { BinaryOp::$float } else { BinaryOp::$integer }, right)
            }
        }
    )*};
}
operators! {
    Add add Add FAdd, Sub sub Sub FSub, Mul mul Mul FMul, Div div UDiv FDiv,
    BitAnd bitand And And, BitOr bitor Or Or, BitXor bitxor Xor Xor, Shl shl Shl Shl, Shr shr LShr LShr,
}

impl ops::Not for Expr<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self ^ -1
    }
}

impl ops::Neg for Expr<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        if self.is_float() {
            self.builder.emit(Op::FNeg, &[self], self.ty())
        } else {
            self.lit(0) - self
        }
    }
}

/// What a value is.
impl<'b> Expr<'b> {
    pub fn ty(self) -> Type {
        self.builder.function()[self.id].ty
    }

    pub fn op(self) -> Op {
        self.builder.function()[self.id].op.clone()
    }

    pub fn arg(self, index: usize) -> Self {
        self.builder
            .expr(self.builder.function()[self.id].args[index])
    }

    pub fn width(self) -> u32 {
        self.builder.width(self.ty())
    }

    pub fn is_float(self) -> bool {
        self.ty().scalar().is_some_and(Scalar::is_float)
    }

    /// Its bits, where it is a scalar constant.
    pub fn bits(self) -> Option<u128> {
        self.builder.function().bits(self.id)
    }

    pub fn is_zero(self) -> bool {
        self.bits() == Some(0)
    }

    pub fn is_undef(self) -> bool {
        matches!(
            self.builder.function()[self.id].op,
            Op::Constant(Constant::Undef)
        )
    }

    pub fn known(self) -> Known {
        match self.bits() {
            Some(bits) => Known::constant(bits, self.width()),
            None => self.builder.known.borrow()[self.id],
        }
    }

    /// The bits that may be set.
    pub fn possible(self) -> u128 {
        self.known().possible(self.width())
    }

    pub fn is_non_negative(self) -> bool {
        self.possible() >> (self.width() - 1) == 0
    }

    /// Its operands, where it is the result of `op`.
    pub fn args_of(self, op: &Op) -> Option<Exprs<'b>> {
        let inst = &self.builder.function()[self.id];
        (inst.op == *op).then(|| {
            inst.args
                .iter()
                .map(|&arg| self.builder.expr(arg))
                .collect()
        })
    }

    /// Its operands, where it is the result of `op`.
    pub fn as_binary(self, op: BinaryOp) -> Option<(Self, Self)> {
        let is_op = matches!(self.builder.function()[self.id].op, Op::Binary(own) if own == op);
        is_op.then(|| (self.arg(0), self.arg(1)))
    }

    /// Its operands, where it is the result of `op` with a constant on the right.
    pub fn with_constant(self, op: BinaryOp) -> Option<(Self, u128)> {
        self.as_binary(op)
            .and_then(|(left, right)| Some((left, right.bits()?)))
    }
}

/// Arithmetic that Rust has no operator for.
impl<'b> Expr<'b> {
    /// A constant of this value's type.
    pub fn lit(self, number: impl Operand<'b>) -> Self {
        number.like(self)
    }

    pub fn binary(self, op: BinaryOp, right: impl Operand<'b>) -> Self {
        self.builder
            .emit(Op::Binary(op), &[self, right.like(self)], self.ty())
    }

    pub fn ashr(self, count: impl Operand<'b>) -> Self {
        self.binary(BinaryOp::AShr, count)
    }

    /// All ones where it is negative, and else zero.
    pub fn sign_mask(self) -> Self {
        self.ashr(self.width() - 1)
    }

    pub fn icmp(self, predicate: IntPredicate, right: impl Operand<'b>) -> Self {
        self.builder
            .emit(Op::ICmp(predicate), &[self, right.like(self)], Type::BOOL)
    }

    pub fn fcmp(self, predicate: FloatPredicate, right: impl Operand<'b>) -> Self {
        self.builder
            .emit(Op::FCmp(predicate), &[self, right.like(self)], Type::BOOL)
    }

    /// Compares integers as unsigned and floats as ordered.
    fn compare(
        self,
        integer: IntPredicate,
        float: FloatPredicate,
        right: impl Operand<'b>,
    ) -> Self {
        if self.is_float() {
            self.fcmp(float, right)
        } else {
            self.icmp(integer, right)
        }
    }

    pub fn equals(self, right: impl Operand<'b>) -> Self {
        self.compare(IntPredicate::Eq, FloatPredicate::Oeq, right)
    }

    pub fn differs(self, right: impl Operand<'b>) -> Self {
        self.compare(IntPredicate::Ne, FloatPredicate::One, right)
    }

    pub fn below(self, right: impl Operand<'b>) -> Self {
        self.compare(IntPredicate::Ult, FloatPredicate::Olt, right)
    }

    pub fn above(self, right: impl Operand<'b>) -> Self {
        self.compare(IntPredicate::Ugt, FloatPredicate::Ogt, right)
    }

    pub fn at_least(self, right: impl Operand<'b>) -> Self {
        self.compare(IntPredicate::Uge, FloatPredicate::Oge, right)
    }

    /// Whether its sign bit is set, for floats too.
    pub fn is_negative(self) -> Self {
        self.word(self.width() / 32 - 1).icmp(IntPredicate::Slt, 0)
    }

    pub fn select(self, if_true: Self, if_false: impl Operand<'b>) -> Self {
        self.builder.emit(
            Op::Select,
            &[self, if_true, if_false.like(if_true)],
            if_true.ty(),
        )
    }

    /// An intrinsic of this value alone, with a result of its type.
    pub fn unary(self, intrinsic: Intrinsic) -> Self {
        self.builder.intrinsic(intrinsic, &[self], self.ty())
    }

    /// An intrinsic of two values of one type.
    pub fn with(self, intrinsic: Intrinsic, right: impl Operand<'b>) -> Self {
        self.builder
            .intrinsic(intrinsic, &[self, right.like(self)], self.ty())
    }

    /// `ctlz`, `cttz` or `abs`, defined for every input.
    pub fn total(self, intrinsic: Intrinsic) -> Self {
        self.builder
            .intrinsic(intrinsic, &[self, self.builder.boolean(false)], self.ty())
    }

    pub fn fabs(self) -> Self {
        self.unary(Intrinsic::Fabs)
    }

    pub fn fma(self, factor: impl Operand<'b>, addend: impl Operand<'b>) -> Self {
        self.builder.intrinsic(
            Intrinsic::Fma,
            &[self, factor.like(self), addend.like(self)],
            self.ty(),
        )
    }

    pub fn ldexp(self, exponent: Self) -> Self {
        self.builder
            .intrinsic(Intrinsic::Ldexp, &[self, exponent], self.ty())
    }
}

/// Changes of type and width.
impl<'b> Expr<'b> {
    pub fn cast(self, op: CastOp, ty: Type) -> Self {
        self.builder.emit(Op::Cast(op), &[self], ty)
    }

    pub fn bitcast(self, ty: Type) -> Self {
        self.cast(CastOp::Bitcast, ty)
    }

    /// The integer with the same bits.
    pub fn to_bits(self) -> Self {
        self.bitcast(Type::int(self.width() as u8))
    }

    pub fn word(self, index: u32) -> Self {
        self.builder
            .emit(Op::Word(index as u16), &[self], Type::I32)
    }

    pub fn words(self) -> Exprs<'b> {
        (0..self.width() / 32)
            .map(|index| self.word(index))
            .collect()
    }

    /// The words of what a load gives or a store takes. A byte or short is zero-extended.
    pub fn loaded_words(self) -> Exprs<'b> {
        match self.width() {
            ..32 => self.cast(CastOp::ZExt, Type::I32).words(),
            _ => self.words(),
        }
    }

    /// A pointer as an integer.
    pub fn to_address(self) -> Self {
        self.cast(CastOp::PtrToInt, Type::int(self.width() as u8))
    }

    /// The low and high halves of a 64- or 128-bit value, as integers.
    pub fn halves(self) -> (Self, Self) {
        let (words, half) = (self.words(), Type::int(self.width() as u8 / 2));
        let (low, high) = words.split_at(words.len() / 2);
        (self.builder.join(low, half), self.builder.join(high, half))
    }

    /// The integer with this low half and that high half.
    pub fn concat(self, high: impl Operand<'b>) -> Self {
        let words: Exprs = self
            .words()
            .into_iter()
            .chain(high.like(self).words())
            .collect();
        self.builder.join(&words, Type::int(self.width() as u8 * 2))
    }

    /// Cuts or extends a boolean, or an integer of whole words, to the whole words of `ty`.
    pub fn resize(self, ty: Type, signed: bool) -> Self {
        let builder = self.builder;
        let mut words = match self.ty() {
            own if own == ty => return self,
            Type::BOOL => [self.select(builder.word(if signed { u32::MAX } else { 1 }), 0)]
                .into_iter()
                .collect(),
            _ => self.words(),
        };
        let count = builder.width(ty) as usize / 32;
        let fill = if signed && count > words.len() {
            words[words.len() - 1].sign_mask()
        } else {
            builder.word(0)
        };
        words.resize(count, fill);
        builder.join(&words, ty)
    }

    /// Replaces all but its low `bits` with zeros, or with copies of the last one.
    pub fn extend_from(self, bits: u32, signed: bool) -> Self {
        match self.width() - bits {
            0 => self,
            spare if signed => (self << spare).ashr(spare),
            _ => self & super::low_mask(bits),
        }
    }
}
