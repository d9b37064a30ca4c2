//! Variables, access chains, loads, stores and atomics.

use std::collections::HashMap;
use std::rc::Rc;

use spirv::{Op, StorageClass};
use wavestep_ir::{AtomicOp, Type, Value};

use super::binary::{Id, Instruction};
use super::shape::{Form, Rule, Shape};
use super::{Item, Lowering, Result, malformed, unsupported};
use crate::emit::{MAX_SCALARS, Pointer, Update};

/// A pointer, with the layout of what it points at.
#[derive(Clone)]
pub struct Reference {
    pub pointer: Pointer,
    pub shape: Rc<Shape>,
}

impl Reference {
    fn check_size(&self) -> Result<()> {
        if self.shape.scalars as usize > MAX_SCALARS {
            return unsupported(format!("a value of more than {MAX_SCALARS} scalars"));
        }
        Ok(())
    }
}

impl<'b> Lowering<'b, '_> {
    /// It is undefined until it is written.
    pub(super) fn private_variable(&mut self, ty: Id) -> Result<Reference> {
        let shape = self.shapes.of(ty, Rule::Packed)?;
        let pointer = self.shader.private_variable(shape.bytes);
        Ok(Reference { pointer, shape })
    }

    pub(super) fn variable(&mut self, variable: &'b Instruction) -> Result<Item> {
        use StorageClass::*;
        let ty = self.binary.pointee(variable)?;
        let reference = match StorageClass::from_u32(variable.word(0)?) {
            Some(Function | Private | Output) => self.private_variable(ty)?,
            Some(Input) => self.input(variable)?,
            Some(Workgroup) => return self.shared_variable(variable, false),
            Some(Uniform | UniformConstant | StorageBuffer | PushConstant) => {
                return self.resource(variable);
            }
            Some(class) => return unsupported(format!("the storage class `{class:?}`")),
            None => return malformed("it has no storage class"),
        };
        if let Some(&initializer) = variable.operands.get(1) {
            let values = self.scalars_of(initializer)?;
            self.store(&reference, &values)?;
        } else if variable.word(0)? != Input as u32 && reference.check_size().is_ok() {
            self.leave_undefined(&reference)?;
        }
        Ok(Item::Pointer(reference))
    }

    /// Zeros make a run repeatable, but a binary may give any other value.
    fn leave_undefined(&mut self, variable: &Reference) -> Result<()> {
        let code = &self.shader.code;
        let mut zeros = HashMap::new();
        let zero = |(_, ty)| {
            *(zeros.entry(ty))
                .or_insert_with(|| code.poison_if(code.boolean(true), code.bits(ty, 0)))
        };
        let values: Vec<_> = variable.shape.leaves().into_iter().map(zero).collect();
        self.store(variable, &values)
    }

    fn shared_variable(&mut self, variable: &Instruction, is_cleared: bool) -> Result<Item> {
        let ty = self.binary.pointee(variable)?;
        if self
            .binary
            .decoration(ty, None, spirv::Decoration::Block)
            .is_some()
        {
            return unsupported("a work-group's memory with a layout of its own");
        }
        let shape = self.shapes.of(ty, Rule::Packed)?;
        let name = self.binary.name(variable.id, None);
        let pointer = (self.shader).shared_variable(name, shape.bytes.div_ceil(4), is_cleared);
        Ok(Item::Pointer(Reference { pointer, shape }))
    }

    /// The only initializer that a work-group's variable can have is of zeros.
    pub(super) fn clear_shared_variables(&mut self) -> Result<()> {
        for variable in self.binary.variables(&[StorageClass::Workgroup]) {
            if variable.operands.len() > 1 && self.shader.stage == crate::Stage::Compute {
                let item = self.shared_variable(variable, true)?;
                self.globals.insert(variable.id, item);
            }
        }
        Ok(())
    }

    pub(super) fn reference(&mut self, instruction: &Instruction, at: usize) -> Result<Reference> {
        match self.operand(instruction, at)? {
            Item::Pointer(reference) => Ok(reference),
            Item::Resources(_) => unsupported("a whole array or struct of resources as a value"),
            _ => malformed(format!("operand {} must be a pointer", at + 1)),
        }
    }

    pub(super) fn access_chain(&mut self, chain: &Instruction) -> Result<Item> {
        let mut item = self.operand(chain, 0)?;
        for at in 1..chain.operands.len() {
            let index = self.scalar(chain, at)?;
            let index = self.shader.code.resize(index, Type::I32, true);
            if at == 1 {
                let known = self.shader.code.bits_of(index);
                self.varyings.accessed.insert((chain.word(0)?, known));
            }
            item = match item {
                Item::Pointer(whole) => Item::Pointer(self.member(&whole, index)?),
                Item::Resources(whole) => self.member_of_resources(&whole, index)?,
                _ => return malformed("it indexes what has no members"),
            };
        }
        Ok(item)
    }

    pub(super) fn member(&self, whole: &Reference, index: Value) -> Result<Reference> {
        let (pointer, shape) = match (&whole.shape.form, self.shader.code.bits_of(index)) {
            (
                Form::Row {
                    element, stride, ..
                },
                _,
            ) => (self.shader.index(whole.pointer, index, *stride), element),
            (_, Some(known)) => {
                let (offset, _, member) = whole.shape.member(known)?;
                (whole.pointer.plus(offset), member)
            }
            (_, None) => return malformed("only a constant can choose a member of a struct"),
        };
        Ok(Reference {
            pointer,
            shape: Rc::clone(shape),
        })
    }

    pub(super) fn load(&mut self, from: &Reference) -> Result<Vec<Value>> {
        from.check_size()?;
        let mut values = Vec::new();
        for (offset, ty, count) in from.shape.runs() {
            values.extend(self.shader.load(from.pointer.plus(offset), ty, count)?);
        }
        Ok(values)
    }

    pub(super) fn store(&mut self, to: &Reference, values: &[Value]) -> Result<()> {
        to.check_size()?;
        let leaves = to.shape.leaves();
        if !values
            .iter()
            .map(|&it| self.shader.code.ty(it))
            .eq(leaves.iter().map(|it| it.1))
        {
            return malformed("the value is not of the type that it must have");
        }
        for ((offset, _), &value) in leaves.into_iter().zip(values) {
            self.shader.store(to.pointer.plus(offset), value)?;
        }
        Ok(())
    }

    /// An array's length, or an atomic.
    pub(super) fn memory_operation(
        &mut self,
        instruction: &Instruction,
    ) -> Result<Option<Vec<Value>>> {
        let op = match instruction.op {
            Op::ArrayLength => return self.array_length(instruction).map(|it| Some(vec![it])),
            Op::AtomicLoad | Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => None,
            Op::AtomicExchange => Some(AtomicOp::Xchg),
            Op::AtomicIAdd | Op::AtomicIIncrement => Some(AtomicOp::Add),
            Op::AtomicISub | Op::AtomicIDecrement => Some(AtomicOp::Sub),
            Op::AtomicSMin => Some(AtomicOp::Min),
            Op::AtomicUMin => Some(AtomicOp::UMin),
            Op::AtomicSMax => Some(AtomicOp::Max),
            Op::AtomicUMax => Some(AtomicOp::UMax),
            Op::AtomicAnd => Some(AtomicOp::And),
            Op::AtomicOr => Some(AtomicOp::Or),
            Op::AtomicXor => Some(AtomicOp::Xor),
            Op::AtomicFAddEXT => Some(AtomicOp::FAdd),
            Op::AtomicFMinEXT => Some(AtomicOp::FMin),
            Op::AtomicFMaxEXT => Some(AtomicOp::FMax),
            _ => return Ok(None),
        };
        self.atomic(instruction, op).map(|it| Some(vec![it]))
    }

    /// `op` is `None` for a load, and for a comparison.
    pub(super) fn atomic(
        &mut self,
        instruction: &Instruction,
        op: Option<AtomicOp>,
    ) -> Result<Value> {
        let target = self.operand(instruction, 0)?;
        let ty = match instruction.op {
            Op::AtomicStore => self
                .scalar(instruction, 3)
                .map(|it| self.shader.code.ty(it))?,
            _ => self.result_types(instruction)?[0],
        };
        if !matches!(ty, Type::I32 | Type::I64 | Type::F32 | Type::F64) {
            return unsupported("an atomic that is not of 32 or 64 bits");
        }
        let semantics = self.binary.scalar_constants.get(&instruction.word(2)?);
        let orders = semantics.is_none_or(|it| it & ORDERINGS != 0);
        if orders {
            self.shader.fence();
        }
        let update = match (instruction.op, op) {
            (Op::AtomicLoad, _) => None,
            (Op::AtomicIIncrement | Op::AtomicIDecrement, Some(op)) => {
                Some(Update::Apply(op, self.shader.code.bits(ty, 1)))
            }
            (_, Some(op)) => Some(Update::Apply(op, self.scalar(instruction, 3)?)),
            (_, None) => Some(Update::CompareExchange {
                new: self.scalar(instruction, 4)?,
                expected: self.scalar(instruction, 5)?,
            }),
        };
        let old = match target {
            Item::Pointer(to) if matches!(to.shape.form, Form::Scalar(own) if own == ty) => {
                match update {
                    Some(update) => self.shader.atomic(to.pointer, update)?,
                    None => self.shader.atomic_load(to.pointer, ty)?,
                }
            }
            Item::Texel(texture, place) => {
                let update = update.unwrap_or(self.shader.no_change(ty));
                let old = self.shader.texel_atomic(texture, &place, update)?;
                self.shader.code.bitcast(old, ty)
            }
            _ => return malformed("operand 1 must point at a scalar of its type"),
        };
        if orders {
            self.shader.fence();
        }
        Ok(old)
    }

    fn array_length(&mut self, instruction: &Instruction) -> Result<Value> {
        let block = self.reference(instruction, 0)?;
        let (offset, _, array) = block.shape.member(instruction.word(1)?)?;
        let Form::Row {
            count: None,
            stride,
            ..
        } = array.form
        else {
            return malformed("the member is no runtime array");
        };
        let length = self
            .shader
            .array_length(block.pointer.plus(offset), stride)?;
        let ty = self.result_types(instruction)?[0];
        Ok(self.shader.code.resize(length, ty, false))
    }
}

/// The bits of a memory semantics that make it more than relaxed.
const ORDERINGS: u64 = 0x1e;
