//! Expressions, but for the built-in functions and images.

use std::borrow::Cow;

use naga::{
    BinaryOperator as B, DerivativeAxis, DerivativeControl, Expression as E, Handle, Literal,
    RelationalFunction, ScalarKind as Kind, TypeInner, UnaryOperator,
};
use wavestep_ir::{
    BinaryOp, CastOp, FloatPredicate as F, IntPredicate as P, Intrinsic as I, Type, Value,
};

use super::layout::member_count;
use super::memory::Reference;
use super::{Frame, Item, Lowering, scalar_type};
use crate::emit::{Result, each, variant};

impl<'s> Lowering<'s, '_> {
    pub(super) fn item(&mut self, frame: &mut Frame<'s>, handle: Handle<E>) -> Result<Item> {
        match frame.items.get(&handle) {
            Some(item) => Ok(item.clone()),
            None => self.evaluate(frame, handle),
        }
    }

    pub(super) fn scalars(
        &mut self,
        frame: &mut Frame<'s>,
        handle: Handle<E>,
    ) -> Result<Vec<Value>> {
        match self.item(frame, handle)? {
            Item::Scalars(values) => Ok(values),
            _ => Err("a pointer or a texture as a value".into()),
        }
    }

    pub(super) fn pointer(
        &mut self,
        frame: &mut Frame<'s>,
        handle: Handle<E>,
    ) -> Result<Reference> {
        match self.item(frame, handle)? {
            Item::Pointer(pointer) => Ok(pointer),
            _ => Err("this kind of pointer".into()),
        }
    }

    /// The type of an expression, or of what it points at.
    fn pointee(&self, frame: &Frame<'s>, handle: Handle<E>) -> Cow<'s, TypeInner> {
        match *self.type_of(frame, handle) {
            TypeInner::Pointer { base, .. } => Cow::Borrowed(self.inner(base)),
            TypeInner::ValuePointer { size, scalar, .. } => Cow::Owned(size.map_or(
                TypeInner::Scalar(scalar),
                |size| TypeInner::Vector { size, scalar },
            )),
            ref value => Cow::Borrowed(value),
        }
    }

    /// One of the module's own expressions, which `naga` has evaluated.
    pub(super) fn constant(&self, handle: Handle<E>) -> Result<Vec<Value>> {
        match self.source.module.global_expressions[handle] {
            E::Compose { ref components, .. } => Ok(components
                .iter()
                .map(|&it| self.constant(it))
                .collect::<Result<Vec<_>>>()?
                .concat()),
            E::Splat { size, value } => Ok(self.constant(value)?.repeat(size as usize)),
            ref leaf => self.leaf(leaf),
        }
    }

    fn leaf(&self, expression: &E) -> Result<Vec<Value>> {
        Ok(vec![match *expression {
            E::Literal(Literal::F32(value)) => self.shader.code.float(value),
            E::Literal(Literal::F16(value)) => {
                self.shader.code.bits(Type::F16, value.to_bits().into())
            }
            E::Literal(Literal::U32(value)) => self.shader.code.word(value),
            E::Literal(Literal::I32(value)) => self.shader.code.word(value as u32),
            E::Literal(Literal::Bool(value)) => self.shader.code.boolean(value),
            E::Literal(other) => {
                return Err(format!("{}-bit numbers in a shader", 8 * other.width()));
            }
            E::Constant(constant) => {
                return self.constant(self.source.module.constants[constant].init);
            }
            E::ZeroValue(ty) => return self.zero(self.inner(ty)),
            ref other => return Err(format!("the expression `{}`", variant(other))),
        }])
    }

    pub(super) fn evaluate(&mut self, frame: &mut Frame<'s>, handle: Handle<E>) -> Result<Item> {
        let expression = &frame.function.expressions[handle];
        if !expression.needs_pre_emit() {
            self.at(frame.function.expressions.get_span(handle));
        }
        Ok(Item::Scalars(match *expression {
            E::FunctionArgument(number) => return Ok(frame.arguments[number as usize].clone()),
            E::LocalVariable(local) => return Ok(Item::Pointer(frame.locals[local.index()])),
            // One that the entry point only names needs no resource.
            E::GlobalVariable(global) if let Some(item) = self.globals.get(&global) => {
                return Ok(item.clone());
            }
            E::GlobalVariable(global) => return self.declare_global(global),
            E::AccessIndex { base, index } => {
                return self.access(frame, base, self.shader.code.word(index));
            }
            E::Access { base, index } => {
                let index = self.scalars(frame, index)?[0];
                return self.access(frame, base, index);
            }
            E::Compose { ref components, .. } => components
                .iter()
                .map(|&it| self.scalars(frame, it))
                .collect::<Result<Vec<_>>>()?
                .concat(),
            E::Splat { size, value } => self.scalars(frame, value)?.repeat(size as usize),
            E::Swizzle {
                size,
                vector,
                pattern,
            } => {
                let vector = self.scalars(frame, vector)?;
                pattern[..size as usize]
                    .iter()
                    .map(|&at| vector[at as usize])
                    .collect()
            }
            E::Load { pointer } => {
                let place = self.pointer(frame, pointer)?;
                self.load(place, &self.pointee(frame, pointer))?
            }
            E::ArrayLength(array) => {
                let place = self.pointer(frame, array)?;
                vec![self.array_length(place, &self.pointee(frame, array))?]
            }
            E::Unary { op, expr } => each([&self.scalars(frame, expr)?], |[x]| match op {
                UnaryOperator::Negate => self.shader.code.negate(x),
                _ => self.shader.code.not(x),
            }),
            E::Binary { op, left, right } => {
                let (x, y) = (self.scalars(frame, left)?, self.scalars(frame, right)?);
                self.binary(
                    op,
                    [&x, &y],
                    [left, right].map(|it| self.type_of(frame, it)),
                )
            }
            E::Select {
                condition,
                accept,
                reject,
            } => {
                let [condition, accept, reject] =
                    [condition, accept, reject].map(|it| self.scalars(frame, it));
                each([&condition?, &accept?, &reject?], |[c, x, y]| {
                    self.shader.code.select(c, x, y)
                })
            }
            E::Derivative { axis, ctrl, expr } => each([&self.scalars(frame, expr)?], |[x]| {
                let is_fine = ctrl == DerivativeControl::Fine;
                match axis {
                    DerivativeAxis::Width => self.shader.width_of(x, is_fine),
                    _ => self
                        .shader
                        .derivative(x, axis == DerivativeAxis::Y, is_fine),
                }
            }),
            E::Relational { fun, argument } => {
                let values = self.scalars(frame, argument)?;
                self.relation(fun, &values)
            }
            E::Math {
                fun,
                arg,
                arg1,
                arg2,
                arg3,
            } => {
                let args = [Some(arg), arg1, arg2, arg3].into_iter().flatten();
                let args = args
                    .map(|it| self.scalars(frame, it))
                    .collect::<Result<Vec<_>>>()?;
                let ty = self.type_of(frame, arg);
                let rows = args[0].len() / member_count(ty).max(1) as usize;
                self.shader
                    .math(fun, &args, rows, ty.scalar_kind() == Some(Kind::Sint))?
            }
            E::As { expr, target } => {
                let ty = scalar_type(target)?;
                let from = self.type_of(frame, expr).scalar_kind();
                each([&self.scalars(frame, expr)?], |[x]| {
                    self.convert(x, from, target.kind, ty)
                })
            }
            E::Bitcast { expr, ty } => {
                let (values, wanted) = (self.scalars(frame, expr)?, self.zero(self.inner(ty))?);
                self.shader
                    .code
                    .repack(&values, self.shader.code.ty(wanted[0]))
            }
            E::ImageSample { .. } | E::ImageLoad { .. } | E::ImageQuery { .. } => {
                let ty = self.type_of(frame, handle);
                self.image(frame, expression, ty)?
            }
            ref leaf => self.leaf(leaf)?,
        }))
    }

    fn access(&mut self, frame: &mut Frame<'s>, base: Handle<E>, index: Value) -> Result<Item> {
        let ty = self.pointee(frame, base);
        let values = match self.item(frame, base)? {
            Item::Pointer(pointer) => return self.index(pointer, &ty, index).map(Item::Pointer),
            Item::Scalars(values) => values,
            Item::Handle(array) => {
                let TypeInner::BindingArray { base, .. } = *ty else {
                    return Err("indexing this kind of resource".into());
                };
                let element = self.shader.element(array, 1, index);
                return Ok(self.resource(element, self.inner(base)));
            }
        };
        let part = |at| {
            let member = self.member(&ty, at)?;
            Ok(&values[member.first as usize..][..self.scalar_count(&member.ty) as usize])
        };
        let (code, count) = (&self.shader.code, member_count(&ty));
        let known = code.bits_of(index).filter(|&at| at < count);
        let pick = |others: Vec<_>, at| {
            let is_here = code.icmp(P::Eq, index, code.word(at));
            part(at).map(|own| {
                each([own, &others], |[own, other]| {
                    code.select(is_here, own, other)
                })
            })
        };
        let first: Result<&[Value]> = part(known.unwrap_or(0));
        let picked = (1..known.map_or(count, |_| 0)).try_fold(first?.to_vec(), pick)?;
        let is_outside = known
            .is_none()
            .then(|| code.icmp(P::Uge, index, code.word(count)));
        Ok(Item::Scalars(self.undefined_if(is_outside, picked)))
    }

    fn binary(&self, op: B, [x, y]: [&[Value]; 2], types: [&TypeInner; 2]) -> Vec<Value> {
        let inner = match (op, types) {
            (
                B::Multiply,
                [
                    TypeInner::Matrix { columns, .. },
                    TypeInner::Matrix { .. } | TypeInner::Vector { .. },
                ],
            ) => *columns,
            (B::Multiply, [TypeInner::Vector { size, .. }, TypeInner::Matrix { .. }]) => *size,
            _ => {
                let kind = types[0].scalar_kind().unwrap_or(Kind::Float);
                return each([x, y], |[x, y]| self.scalar_binary(op, kind, x, y));
            }
        };
        self.shader.multiply(x, y, inner as usize)
    }

    fn scalar_binary(&self, op: B, kind: Kind, x: Value, y: Value) -> Value {
        let (code, is_signed) = (&self.shader.code, kind == Kind::Sint);
        let compare = |float, signed, unsigned| match kind {
            Kind::Float => code.fcmp(float, x, y),
            _ => code.icmp(if is_signed { signed } else { unsigned }, x, y),
        };
        let count = || code.binary(BinaryOp::And, y, code.word(31));
        match op {
            B::Add => code.add(x, y),
            B::Subtract => code.sub(x, y),
            B::Multiply => code.mul(x, y),
            B::Divide if kind == Kind::Float => self.shader.divide(x, y),
            B::Modulo if kind == Kind::Float => self.shader.remainder(x, y, I::Trunc),
            B::Divide | B::Modulo => {
                self.shader
                    .divide_integers(x, y, is_signed, op == B::Modulo)
                    .0
            }
            B::Equal => compare(F::Oeq, P::Eq, P::Eq),
            B::NotEqual => compare(F::Une, P::Ne, P::Ne),
            B::Less => compare(F::Olt, P::Slt, P::Ult),
            B::LessEqual => compare(F::Ole, P::Sle, P::Ule),
            B::Greater => compare(F::Ogt, P::Sgt, P::Ugt),
            B::GreaterEqual => compare(F::Oge, P::Sge, P::Uge),
            B::And | B::LogicalAnd => code.binary(BinaryOp::And, x, y),
            B::InclusiveOr | B::LogicalOr => code.binary(BinaryOp::Or, x, y),
            B::ExclusiveOr => code.binary(BinaryOp::Xor, x, y),
            B::ShiftLeft => code.binary(BinaryOp::Shl, x, count()),
            B::ShiftRight => code.binary(
                if is_signed {
                    BinaryOp::AShr
                } else {
                    BinaryOp::LShr
                },
                x,
                count(),
            ),
        }
    }

    fn convert(&self, x: Value, from: Option<Kind>, to: Kind, ty: Type) -> Value {
        let code = &self.shader.code;
        match (from, to) {
            _ if code.ty(x) == ty => x,
            (Some(Kind::Bool), Kind::Float) => code.cast(CastOp::UiToFp, x, ty),
            (Some(Kind::Bool), _) => code.cast(CastOp::ZExt, x, ty),
            (Some(Kind::Float), Kind::Bool) => code.fcmp(F::Une, x, code.float_like(x, 0.0)),
            (_, Kind::Bool) => code.icmp(P::Ne, x, code.word(0)),
            (Some(Kind::Float), Kind::Float) => code.resize(x, ty, false),
            (Some(Kind::Float), _) => self.truncate(x, to == Kind::Sint),
            (Some(Kind::Sint), _) => code.cast(CastOp::SiToFp, x, ty),
            _ => code.cast(CastOp::UiToFp, x, ty),
        }
    }

    /// WGSL clamps to the last integer that the float's type can hold too.
    fn truncate(&self, x: Value, is_signed: bool) -> Value {
        let code = &self.shader.code;
        let [convert, min] = if is_signed {
            [I::FpToSiSat, I::SMin]
        } else {
            [I::FpToUiSat, I::UMin]
        };
        if code.ty(x) == Type::F16 {
            let [least, greatest] =
                [half::f16::MIN, half::f16::MAX].map(|it| code.float(it.into()));
            let finite = code.apply(
                I::FMed3,
                &[code.resize(x, Type::F32, false), least, greatest],
            );
            return code.call(convert, &[finite], Type::I32);
        }
        let greatest = u32::MAX << (32 - f32::MANTISSA_DIGITS) >> u32::from(is_signed);
        code.apply(
            min,
            &[code.call(convert, &[x], Type::I32), code.word(greatest)],
        )
    }

    fn relation(&self, function: RelationalFunction, values: &[Value]) -> Vec<Value> {
        let code = &self.shader.code;
        let join = |op| {
            values
                .iter()
                .copied()
                .reduce(|x, y| code.binary(op, x, y))
                .into_iter()
                .collect()
        };
        match function {
            RelationalFunction::All => join(BinaryOp::And),
            RelationalFunction::Any => join(BinaryOp::Or),
            RelationalFunction::IsNan => each([values], |[x]| code.fcmp(F::Uno, x, x)),
            RelationalFunction::IsInf => each([values], |[x]| {
                code.fcmp(
                    F::Oeq,
                    code.apply(I::Fabs, &[x]),
                    code.float_like(x, f64::INFINITY),
                )
            }),
        }
    }
}
