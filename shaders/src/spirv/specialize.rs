//! The values of scalar constants, which the lengths of arrays and the size of a group need at once.

use spirv::{BuiltIn, Decoration, ExecutionMode, Op};
use wavestep_ir::Type;

use super::binary::{Binary, Entry, Id, Instruction};
use super::{Result, malformed, unsupported};
use crate::Constants;
use crate::emit::width;

impl Binary {
    pub(super) fn scalar_type(&self, id: Id) -> Result<Option<Type>> {
        let ty = self.definition(id)?;
        Ok(Some(match (ty.op, &ty.operands[..]) {
            (Op::TypeBool, _) => Type::BOOL,
            (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), _]) => Type::int(bits as u8),
            (Op::TypeFloat, [16]) => Type::F16,
            (Op::TypeFloat, [32]) => Type::F32,
            (Op::TypeFloat, [64]) => Type::F64,
            (Op::TypeInt | Op::TypeFloat, _) => return unsupported("this type of number"),
            _ => return Ok(None),
        }))
    }

    /// Notes the value of the instruction at `position`, if it is a scalar constant.
    pub(super) fn specialize(&mut self, position: usize, constants: &Constants) -> Result<()> {
        let instruction = &self.instructions[position];
        let Ok(Some(ty)) = self.scalar_type(instruction.ty) else {
            return Ok(());
        };
        let mut bits = match instruction.op {
            Op::ConstantTrue | Op::SpecConstantTrue => Some(1),
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull => Some(0),
            Op::Constant | Op::SpecConstant => Some(
                (instruction.operands.iter())
                    .rfold(0, |high: u64, &low| high << 32 | u64::from(low)),
            ),
            _ => self.fold(instruction).map(|it| it as u64),
        };
        if let Some(number) = self.decoration(instruction.id, None, Decoration::SpecId) {
            for key in [
                self.name(instruction.id, None).to_owned(),
                number.to_string(),
            ] {
                if let Some(value) = constants.get(&key) {
                    let Some(given) = value.bits(ty) else {
                        return malformed(format!(
                            "the value of constant `{key}` does not fit its type"
                        ));
                    };
                    bits = Some(given);
                }
                self.constant_names
                    .extend(Some(key).filter(|it| !it.is_empty()));
            }
        }
        let mask = u64::MAX >> (64 - width(ty));
        (self.scalar_constants).extend(bits.map(|bits| (instruction.id, bits & mask)));
        Ok(())
    }

    /// A scalar constant as an unsigned number, and as a signed one.
    fn integer(&self, id: Id) -> Option<(i128, i128)> {
        let bits = *self.scalar_constants.get(&id)?;
        let spare = 64 - width(self.scalar_type(self.definition(id).ok()?.ty).ok()??);
        Some((bits.into(), ((bits << spare).cast_signed() >> spare).into()))
    }

    /// An operation on integer constants. What it leaves is computed when the shader runs.
    fn fold(&self, instruction: &Instruction) -> Option<i128> {
        let operand = |at: usize| self.integer(*instruction.operands.get(at)?);
        if let (Op::CompositeExtract, &[composite, index]) =
            (instruction.op, &instruction.operands[..])
        {
            let composite = self.definition(composite).ok()?;
            let is_list = matches!(
                composite.op,
                Op::ConstantComposite | Op::SpecConstantComposite
            );
            return Some(
                self.integer(*composite.operands.get(index as usize).filter(|_| is_list)?)?
                    .0,
            );
        }
        let ((a, signed_a), second) = (operand(0)?, operand(1));
        let (b, signed_b) = match instruction.op {
            Op::UConvert => return Some(a),
            Op::SConvert => return Some(signed_a),
            Op::SNegate => return Some(-a),
            Op::Not | Op::LogicalNot => return Some(!a),
            Op::Select => return Some(operand(if a != 0 { 1 } else { 2 })?.0),
            _ => second?,
        };
        Some(match instruction.op {
            Op::IAdd => a + b,
            Op::ISub => a - b,
            Op::IMul => a.wrapping_mul(b),
            Op::UDiv => a.checked_div(b)?,
            Op::SDiv => signed_a.checked_div(signed_b)?,
            Op::UMod => a.checked_rem(b)?,
            Op::SRem => signed_a.checked_rem(signed_b)?,
            Op::SMod => (signed_a.checked_rem(signed_b)? + signed_b) % signed_b,
            Op::ShiftLeftLogical if b < 64 => a << b,
            Op::ShiftRightLogical if b < 64 => a >> b,
            Op::ShiftRightArithmetic if b < 64 => signed_a >> b,
            Op::BitwiseAnd | Op::LogicalAnd => a & b,
            Op::BitwiseOr | Op::LogicalOr => a | b,
            Op::BitwiseXor => a ^ b,
            Op::IEqual | Op::LogicalEqual => (a == b).into(),
            Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
            Op::ULessThan => (a < b).into(),
            Op::ULessThanEqual => (a <= b).into(),
            Op::UGreaterThan => (a > b).into(),
            Op::UGreaterThanEqual => (a >= b).into(),
            Op::SLessThan => (signed_a < signed_b).into(),
            Op::SLessThanEqual => (signed_a <= signed_b).into(),
            Op::SGreaterThan => (signed_a > signed_b).into(),
            Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
            _ => return None,
        })
    }

    pub(super) fn count(&self, id: Id) -> Result<u32> {
        match self.scalar_constants.get(&id).map(|&it| u32::try_from(it)) {
            Some(Ok(count @ 1..)) => Ok(count),
            _ => malformed(format!("%{id} must be a constant from 1 to 2^32 - 1")),
        }
    }

    /// The size of its work-groups. It also refuses the modes that would change its results.
    pub(super) fn group_size(&self, entry: &Entry) -> Result<[u32; 3]> {
        use ExecutionMode::{DenormPreserve, LocalSize, LocalSizeId, RoundingModeRTZ};
        let counts =
            |[x, y, z]: [Id; 3]| Result::Ok([self.count(x)?, self.count(y)?, self.count(z)?]);
        let mut size = [1; 3];
        for instruction in self.globals() {
            let built_in = self.decoration(instruction.id, None, Decoration::BuiltIn);
            match (instruction.op, &instruction.operands[..]) {
                (Op::ConstantComposite | Op::SpecConstantComposite, &[x, y, z])
                    if built_in == Some(BuiltIn::WorkgroupSize as u32) =>
                {
                    size = counts([x, y, z])?;
                }
                (Op::ExecutionMode | Op::ExecutionModeId, &[function, mode, ref rest @ ..])
                    if function == entry.function =>
                {
                    match (ExecutionMode::from_u32(mode), rest) {
                        (Some(LocalSize), &[x, y, z]) => size = [x, y, z],
                        (Some(LocalSizeId), &[x, y, z]) => size = counts([x, y, z])?,
                        (Some(mode @ (RoundingModeRTZ | ExecutionMode::PixelCenterInteger)), _)
                        | (Some(mode @ DenormPreserve), [32]) => {
                            return unsupported(format!("the execution mode `{mode:?}`"));
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        Ok(size)
    }
}
