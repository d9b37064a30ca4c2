//! `getelementptr`, as offsets in bytes.

use super::{Parser, Problem, Result};
use crate::{Aggregate, Constant, Flags, Op, Scalar, Type, Value};

impl Parser<'_> {
    /// The value of an integer constant, or of a vector that repeats one.
    pub(super) fn signed_constant(&self, value: Value) -> Option<i64> {
        let inst = &self.body.function[value];
        let (Op::Constant(constant), Scalar::Int(width)) = (&inst.op, inst.ty.scalar()?) else {
            return None;
        };
        let element = match constant {
            Constant::Zero => &Constant::Bits(0),
            Constant::Elements(all) if all.iter().all(|each| *each == all[0]) => &all[0],
            scalar => scalar,
        };
        let &Constant::Bits(bits) = element else {
            return None;
        };
        Some(((bits << (128 - width)).cast_signed() >> (128 - width)) as i64)
    }

    /// Reads the operands of `getelementptr`, as one offset for each variable index and one for the rest.
    pub(super) fn element_pointer(&mut self, flags: Flags) -> Result<Value> {
        let flags = Flags {
            in_bounds: flags.in_bounds,
            ..Flags::default()
        };
        let mut pointee = self.value_type()?;
        let span = self.cursor.span();
        let mut pointer = self.next_operand()?;
        let mut ty = self.body.ty(pointer);
        let Some(scalar @ Scalar::Pointer(_)) = ty.scalar() else {
            return Err(Problem::invalid(span, "a pointer must follow this"));
        };
        let (mut bytes, mut first) = (0i64, true);
        while self.cursor.more() {
            self.cursor.eat_text("inrange");
            let span = self.cursor.span();
            let index = self.typed_operand()?;
            let is_vector = matches!(self.body.ty(index), Type::Vector(..));
            let constant = self.signed_constant(index);
            let types = &self.module.types;
            let no_member = || Problem::invalid(span, "this index selects no member");
            let (member, field_offset) = match pointee {
                _ if std::mem::take(&mut first) => (pointee, None),
                Type::Vector(element, _) => (Type::Scalar(element), None),
                Type::Aggregate(id) => match types.aggregate(id) {
                    Aggregate::Array(element, _) => (*element, None),
                    Aggregate::Struct { .. } => {
                        let field = constant.and_then(|n| types.member(id, n.cast_unsigned()));
                        field
                            .map(|(ty, offset)| (ty, Some(offset)))
                            .ok_or_else(no_member)?
                    }
                },
                _ => return Err(no_member()),
            };
            pointee = member;
            let stride = types.size(member);
            if is_vector {
                ty = self.body.ty(index).with_scalar(scalar);
            }
            match (field_offset, constant) {
                (Some(offset), _) => bytes = bytes.wrapping_add_unsigned(offset),
                (_, Some(n)) => bytes = bytes.wrapping_add(n.wrapping_mul(stride.cast_signed())),
                _ => pointer = self.offset(pointer, index, stride, flags),
            }
        }
        if self.body.ty(pointer) != ty {
            let zeros = self
                .body
                .function
                .constant(ty.with_scalar(Scalar::Int(32)), Constant::Zero);
            pointer = self.offset(pointer, zeros, 1, flags);
        }
        if bytes != 0 {
            let width = self.module.types.bits(scalar);
            let bytes = self.body.integer(width, i128::from(bytes).cast_unsigned());
            pointer = self.offset(pointer, bytes, 1, flags);
        }
        Ok(pointer)
    }

    fn offset(&mut self, pointer: Value, index: Value, stride: u64, flags: Flags) -> Value {
        let ty = match (self.body.ty(pointer), self.body.ty(index)) {
            (Type::Scalar(scalar), Type::Vector(_, count)) => Type::Vector(scalar, count),
            (ty, _) => ty,
        };
        self.body
            .emit_with(Op::Offset { stride }, &[pointer, index], ty, flags)
    }
}
