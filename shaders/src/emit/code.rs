//! Adds instructions to a function. It takes `&self`, so that calls can nest as arithmetic does.

use std::cell::{Cell, RefCell};

use wavestep_ir::{
    BinaryOp, Block, CastOp, Constant, Denormals, Flags, FloatPredicate, Function, Inst,
    IntPredicate, Intrinsic, Location, Op, Terminator, Type, Value,
};

use super::{Result, is_float, width};
use crate::Number;

pub struct Code {
    pub function: RefCell<Function>,
    /// `None` after a jump, where nothing is reached.
    pub block: Cell<Option<Block>>,
    pub location: Cell<Option<Location>>,
    is_relaxed: Cell<bool>,
}

impl Code {
    /// The entry block is kept for [`Self::at_start`].
    pub fn new(mut function: Function) -> Self {
        function.denormals_f32 = Denormals {
            flush_inputs: true,
            flush_outputs: true,
        };
        let [entry, body] = [(); 2].map(|()| function.add_block());
        function[entry].terminator = Terminator::Jump(body);
        Self {
            function: function.into(),
            block: Some(body).into(),
            location: Cell::default(),
            is_relaxed: Cell::new(true),
        }
    }

    pub fn finish(self) -> Function {
        self.end(Terminator::Return(None));
        self.function.into_inner()
    }

    /// Emits what runs once, before all else.
    pub fn at_start<T>(&self, emit: impl FnOnce() -> T) -> T {
        let here = self.go_to_start();
        let result = emit();
        self.block.set(here);
        result
    }

    /// Gives the block to come back to.
    pub fn go_to_start(&self) -> Option<Block> {
        self.block.replace(Some(self.function.borrow().entry()))
    }

    /// Whether sums and products from now on may be fused, and lose the sign of a zero.
    pub fn relax_floats(&self, is_relaxed: bool) {
        self.is_relaxed.set(is_relaxed);
    }

    /// Loosens an instruction that has just been emitted.
    pub fn with(&self, value: Value, change: impl FnOnce(&mut Flags)) -> Value {
        change(&mut self.function.borrow_mut()[value].flags);
        value
    }

    pub fn add_block(&self) -> Block {
        self.function.borrow_mut().add_block()
    }

    pub fn end(&self, terminator: Terminator) {
        if let Some(block) = self.block.take() {
            let data = &mut self.function.borrow_mut()[block];
            (data.terminator, data.end) = (terminator, self.location.get());
        }
    }

    /// Goes to `target`, which comes to be when something first does.
    pub fn jump(&self, target: &Cell<Option<Block>>) {
        if self.block.get().is_some() {
            self.end(Terminator::Jump(self.reach(target)));
        }
    }

    pub fn reach(&self, target: &Cell<Option<Block>>) -> Block {
        let block = target.get().unwrap_or_else(|| self.add_block());
        target.set(Some(block));
        block
    }

    /// Goes on where a condition holds, and gives the block for where it does not.
    pub fn enter_if(&self, condition: Value) -> Block {
        let [within, other] = [(); 2].map(|()| self.add_block());
        self.end(Terminator::Branch(condition, [within, other]));
        self.block.set(Some(within));
        other
    }

    /// Ends each of these blocks with a jump to a new one, and gives phis of their values.
    pub fn join(&self, arms: &[(Option<Block>, Vec<Value>)]) -> Vec<Value> {
        let after = self.add_block();
        for arm in arms {
            self.block.set(arm.0);
            self.end(Terminator::Jump(after));
        }
        self.block.set(Some(after));
        let phi = |at: usize| {
            let values: Vec<_> = arms.iter().map(|it| it.1[at]).collect();
            let blocks = arms.iter().filter_map(|it| it.0).collect();
            self.emit(Op::Phi(blocks), &values, self.ty(values[0]))
        };
        (0..arms[0].1.len()).map(phi).collect()
    }

    /// A loop of one block. `turn` gives the next values and whether to go on; the last are the result.
    pub fn repeat(
        &self,
        start: &[Value],
        turn: impl FnOnce(&[Value]) -> Result<(Vec<Value>, Value)>,
    ) -> Result<Vec<Value>> {
        let [body, after] = [(); 2].map(|()| self.add_block());
        let phi = Op::Phi(self.block.get().into_iter().chain([body]).collect());
        self.end(Terminator::Jump(body));
        self.block.set(Some(body));
        let phis = Vec::from_iter(
            start
                .iter()
                .map(|&it| self.emit(phi.clone(), &[it], self.ty(it))),
        );
        let (next, again) = turn(&phis)?;
        for (&phi, &value) in phis.iter().zip(&next) {
            self.function.borrow_mut()[phi].args.push(value);
        }
        self.end(Terminator::Branch(again, [body, after]));
        self.block.set(Some(after));
        Ok(next)
    }

    pub fn emit(&self, op: Op, args: &[Value], ty: Type) -> Value {
        let inst = Inst {
            location: self.location.get(),
            ..Inst::new(op, args, ty)
        };
        let block = self.block.get().expect("only what is reached is lowered");
        self.function.borrow_mut().append(block, inst)
    }

    pub fn call(&self, intrinsic: Intrinsic, args: &[Value], ty: Type) -> Value {
        self.emit(Op::Intrinsic(intrinsic), args, ty)
    }

    /// An intrinsic whose result has the type of its first operand.
    pub fn apply(&self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        self.call(intrinsic, args, self.ty(args[0]))
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.borrow()[value].ty
    }

    pub fn bits_of(&self, value: Value) -> Option<u32> {
        self.function.borrow().bits(value).map(|bits| bits as u32)
    }

    pub fn bits(&self, ty: Type, bits: u64) -> Value {
        self.function
            .borrow_mut()
            .constant(ty, Constant::Bits(bits.into()))
    }

    pub fn word(&self, bits: u32) -> Value {
        self.bits(Type::I32, bits.into())
    }

    pub fn float(&self, value: f32) -> Value {
        self.bits(Type::F32, value.to_bits().into())
    }

    /// A constant of the type of `like`.
    pub fn float_like(&self, like: Value, value: f64) -> Value {
        let ty = self.ty(like);
        self.bits(ty, Number::Float(value).bits(ty).unwrap_or(0))
    }

    /// The low bits of `value`, as a constant of the type of `like`.
    pub fn integer_like(&self, like: Value, value: i128) -> Value {
        let ty = self.ty(like);
        self.bits(ty, value as u64 & u64::MAX >> (64 - width(ty).min(64)))
    }

    pub fn boolean(&self, value: bool) -> Value {
        self.bits(Type::BOOL, value.into())
    }

    pub fn binary(&self, op: BinaryOp, x: Value, y: Value) -> Value {
        use BinaryOp::{FAdd, FMul, FSub};
        let is_relaxed = self.is_relaxed.get() && matches!(op, FAdd | FSub | FMul);
        self.with(self.emit(Op::Binary(op), &[x, y], self.ty(x)), |flags| {
            flags.contract = is_relaxed;
            flags.no_signed_zeros = is_relaxed;
        })
    }

    fn either(&self, [integer, float]: [BinaryOp; 2], x: Value, y: Value) -> Value {
        self.binary(if is_float(self.ty(x)) { float } else { integer }, x, y)
    }

    pub fn add(&self, x: Value, y: Value) -> Value {
        self.either([BinaryOp::Add, BinaryOp::FAdd], x, y)
    }

    pub fn sub(&self, x: Value, y: Value) -> Value {
        self.either([BinaryOp::Sub, BinaryOp::FSub], x, y)
    }

    pub fn mul(&self, x: Value, y: Value) -> Value {
        self.either([BinaryOp::Mul, BinaryOp::FMul], x, y)
    }

    pub fn negate(&self, x: Value) -> Value {
        if is_float(self.ty(x)) {
            self.emit(Op::FNeg, &[x], self.ty(x))
        } else {
            self.sub(self.integer_like(x, 0), x)
        }
    }

    pub fn not(&self, x: Value) -> Value {
        self.binary(BinaryOp::Xor, x, self.integer_like(x, -1))
    }

    pub fn icmp(&self, predicate: IntPredicate, x: Value, y: Value) -> Value {
        self.emit(Op::ICmp(predicate), &[x, y], Type::BOOL)
    }

    pub fn fcmp(&self, predicate: FloatPredicate, x: Value, y: Value) -> Value {
        self.emit(Op::FCmp(predicate), &[x, y], Type::BOOL)
    }

    pub fn select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(
            Op::Select,
            &[condition, if_true, if_false],
            self.ty(if_true),
        )
    }

    pub fn cast(&self, op: CastOp, x: Value, ty: Type) -> Value {
        if self.ty(x) == ty {
            x
        } else {
            self.emit(Op::Cast(op), &[x], ty)
        }
    }

    pub fn bitcast(&self, x: Value, ty: Type) -> Value {
        self.cast(CastOp::Bitcast, x, ty)
    }

    /// A float as a float of another width, or an integer as an integer.
    pub fn resize(&self, x: Value, ty: Type, is_signed: bool) -> Value {
        let op = match (is_float(ty), width(ty) < width(self.ty(x))) {
            (true, true) => CastOp::FpTrunc,
            (true, false) => CastOp::FpExt,
            (false, true) => CastOp::Trunc,
            (false, false) if is_signed => CastOp::SExt,
            (false, false) => CastOp::ZExt,
        };
        self.cast(op, x, ty)
    }

    /// The bits of `values`, the first lowest, as scalars of `ty`.
    pub fn repack(&self, values: &[Value], ty: Type) -> Vec<Value> {
        let [from, to] = [self.ty(values[0]), ty].map(width);
        if from == to {
            return values.iter().map(|&it| self.bitcast(it, ty)).collect();
        }
        let [own, wanted] = [from, to].map(|bits| Type::int(bits as u8));
        let integers: Vec<_> = values.iter().map(|&it| self.bitcast(it, own)).collect();
        let shifted = |op, x, count: u32| self.binary(op, x, self.integer_like(x, count.into()));
        let split = |&whole: &Value| {
            (0..from / to)
                .map(move |at| self.resize(shifted(BinaryOp::LShr, whole, at * to), wanted, false))
        };
        let join = |parts: &[Value]| {
            let placed =
                |(at, &part)| shifted(BinaryOp::Shl, self.resize(part, wanted, false), at * from);
            (0..)
                .zip(parts)
                .map(placed)
                .reduce(|low, high| self.binary(BinaryOp::Or, low, high))
        };
        let repacked: Vec<_> = if from > to {
            integers.iter().flat_map(split).collect()
        } else {
            integers
                .chunks((to / from) as usize)
                .filter_map(join)
                .collect()
        };
        repacked
            .into_iter()
            .map(|it| self.bitcast(it, ty))
            .collect()
    }

    /// `value`, in place of which a binary may give any other where the integer `risky` is
    /// poison. It costs a binary nothing.
    pub fn poison_like(&self, risky: Value, value: Value) -> Value {
        let (ty, bits) = (self.ty(value), self.ty(risky));
        let nothing = self.binary(BinaryOp::And, risky, self.bits(bits, 0));
        self.bitcast(
            self.binary(BinaryOp::Or, self.bitcast(value, bits), nothing),
            ty,
        )
    }

    /// The same, where a condition holds.
    pub fn poison_if(&self, is_undefined: Value, value: Value) -> Value {
        let bits = Type::int(width(self.ty(value)) as u8);
        let wrapped = self.sub(
            self.bits(bits, 0),
            self.cast(CastOp::ZExt, is_undefined, bits),
        );
        self.poison_like(
            self.with(wrapped, |flags| flags.no_unsigned_wrap = true),
            value,
        )
    }

    /// The elements of a vector, or a scalar alone.
    pub fn elements(&self, value: Value) -> Vec<Value> {
        let Type::Vector(scalar, count) = self.ty(value) else {
            return vec![value];
        };
        let element = |at| {
            self.emit(
                Op::ExtractElement,
                &[value, self.word(at)],
                Type::Scalar(scalar),
            )
        };
        (0..count.into()).map(element).collect()
    }

    /// A vector of these scalars, or one alone.
    pub fn vector(&self, values: &[Value]) -> Value {
        let Some(scalar) = self.ty(values[0]).scalar().filter(|_| values.len() > 1) else {
            return values[0];
        };
        let ty = Type::Vector(scalar, values.len() as u16);
        let empty = self.function.borrow_mut().constant(ty, Constant::Poison);
        (0..).zip(values).fold(empty, |vector, (at, &value)| {
            self.emit(Op::InsertElement, &[vector, value, self.word(at)], ty)
        })
    }

    pub fn dot(&self, x: &[Value], y: &[Value]) -> Value {
        let products = x.iter().zip(y).map(|(&x, &y)| self.mul(x, y));
        products
            .reduce(|sum, next| self.add(sum, next))
            .expect("no vector is empty")
    }
}
