//! GLSL.std.450, and AMD's minima and maxima of three.

use spirv::GlslStd450Op as G;
use wavestep_ir::{Type, Value};

use super::binary::Instruction;
use super::{Lowering, Result, malformed, unsupported};
use crate::emit::MathFunction as M;

/// The function, how many operands it takes, and whether its integers are signed.
fn function(op: G) -> Option<(M, usize, bool)> {
    let (function, operands) = match op {
        G::Round | G::RoundEven => (M::Round, 1),
        G::Trunc => (M::Trunc, 1),
        G::FAbs | G::SAbs => (M::Abs, 1),
        G::FSign | G::SSign => (M::Sign, 1),
        G::Floor => (M::Floor, 1),
        G::Ceil => (M::Ceil, 1),
        G::Fract => (M::Fract, 1),
        G::Radians => (M::Radians, 1),
        G::Degrees => (M::Degrees, 1),
        G::Sin => (M::Sin, 1),
        G::Cos => (M::Cos, 1),
        G::Tan => (M::Tan, 1),
        G::Asin => (M::Asin, 1),
        G::Acos => (M::Acos, 1),
        G::Atan => (M::Atan, 1),
        G::Sinh => (M::Sinh, 1),
        G::Cosh => (M::Cosh, 1),
        G::Tanh => (M::Tanh, 1),
        G::Asinh => (M::Asinh, 1),
        G::Acosh => (M::Acosh, 1),
        G::Atanh => (M::Atanh, 1),
        G::Atan2 => (M::Atan2, 2),
        G::Pow => (M::Pow, 2),
        G::Exp => (M::Exp, 1),
        G::Log => (M::Log, 1),
        G::Exp2 => (M::Exp2, 1),
        G::Log2 => (M::Log2, 1),
        G::Sqrt => (M::Sqrt, 1),
        G::InverseSqrt => (M::InverseSqrt, 1),
        G::Determinant => (M::Determinant, 1),
        G::MatrixInverse => (M::Inverse, 1),
        G::Modf | G::ModfStruct => (M::Modf, 1),
        G::FMin | G::UMin | G::SMin | G::NMin => (M::Min, 2),
        G::FMax | G::UMax | G::SMax | G::NMax => (M::Max, 2),
        G::FClamp | G::UClamp | G::SClamp | G::NClamp => (M::Clamp, 3),
        G::FMix => (M::Mix, 3),
        G::Step => (M::Step, 2),
        G::SmoothStep => (M::SmoothStep, 3),
        G::Fma => (M::Fma, 3),
        G::Frexp | G::FrexpStruct => (M::Frexp, 1),
        G::Ldexp => (M::Ldexp, 2),
        G::PackSnorm4x8 => (M::Pack4x8snorm, 1),
        G::PackUnorm4x8 => (M::Pack4x8unorm, 1),
        G::PackSnorm2x16 => (M::Pack2x16snorm, 1),
        G::PackUnorm2x16 => (M::Pack2x16unorm, 1),
        G::PackHalf2x16 => (M::Pack2x16float, 1),
        G::UnpackSnorm2x16 => (M::Unpack2x16snorm, 1),
        G::UnpackUnorm2x16 => (M::Unpack2x16unorm, 1),
        G::UnpackHalf2x16 => (M::Unpack2x16float, 1),
        G::UnpackSnorm4x8 => (M::Unpack4x8snorm, 1),
        G::UnpackUnorm4x8 => (M::Unpack4x8unorm, 1),
        G::Length => (M::Length, 1),
        G::Distance => (M::Distance, 2),
        G::Cross => (M::Cross, 2),
        G::Normalize => (M::Normalize, 1),
        G::FaceForward => (M::FaceForward, 3),
        G::Reflect => (M::Reflect, 2),
        G::Refract => (M::Refract, 3),
        G::FindILsb => (M::FirstTrailingBit, 1),
        G::FindSMsb | G::FindUMsb => (M::FirstLeadingBit, 1),
        _ => return None,
    };
    let is_signed = matches!(
        op,
        G::SAbs | G::SSign | G::SMin | G::SMax | G::SClamp | G::FindSMsb
    );
    Some((function, operands, is_signed))
}

impl Lowering<'_, '_> {
    /// The least, the greatest and then the middle one, each of floats, unsigned and signed integers.
    fn of_three(&mut self, instruction: &Instruction) -> Result<Vec<Value>> {
        let number @ 1..=9 = instruction.word(1)? else {
            return malformed("its set has no such instruction");
        };
        let [x, y, z] = [2, 3, 4].map(|at| self.scalars(instruction, at));
        let (x, y, z) = (x?, y?, z?);
        let of = |function, a, b| self.shader.math(function, &[a, b], 1, number % 3 == 0);
        let (low, high) = (of(M::Min, x.clone(), y.clone())?, of(M::Max, x, y)?);
        Ok(match number {
            ..=3 => of(M::Min, low, z),
            4..=6 => of(M::Max, high, z),
            _ => of(M::Max, low, of(M::Min, high, z)?),
        }?)
    }

    pub(super) fn extended(&mut self, instruction: &Instruction) -> Result<Vec<Value>> {
        let set = self.binary.definition(instruction.word(0)?)?;
        let op = match set.text.as_deref().unwrap_or_default() {
            "GLSL.std.450" => G::from_u32(instruction.word(1)?),
            "SPV_AMD_shader_trinary_minmax" => return self.of_three(instruction),
            name if name.starts_with("NonSemantic.") || name.contains("DebugInfo") => {
                return Ok(Vec::new());
            }
            name => return unsupported(format!("the instructions of `{name}`")),
        };
        let Some(op) = op else {
            return malformed("GLSL.std.450 has no such instruction");
        };
        let types = self.result_types(instruction)?;
        match op {
            G::PackDouble2x32 | G::UnpackDouble2x32 if types[0] != Type::BOOL => {
                let values = self.scalars(instruction, 2)?;
                return Ok(self.shader.code.repack(&values, types[0]));
            }
            G::InterpolateAtCentroid | G::InterpolateAtSample | G::InterpolateAtOffset => {
                return self.interpolate_at(instruction, op);
            }
            _ => {}
        }
        let Some((function, count, is_signed)) = function(op) else {
            return unsupported(format!("the function `{op:?}`"));
        };
        let args = (2..2 + count).map(|at| self.scalars(instruction, at));
        let mut args = args.collect::<Result<Vec<_>>>()?;
        let rows = self.shape_of_operand(instruction, 2)?.count() as usize;
        let fits = match function {
            M::Cross => args.iter().all(|it| it.len() == 3),
            M::Determinant | M::Inverse => (2..=4).contains(&rows) && args[0].len() == rows * rows,
            _ => args.iter().all(|it| it.len() <= 16),
        };
        if !fits {
            return malformed("its operands are not of the sizes that it takes");
        }
        let code = &self.shader.code;
        match function {
            M::Ldexp => {
                args[1] = args[1]
                    .iter()
                    .map(|&it| code.resize(it, Type::I32, true))
                    .collect()
            }
            M::Refract => args[2][0] = code.resize(args[2][0], code.ty(args[0][0]), false),
            _ => {}
        }
        let mut values = self.shader.math(function, &args, rows, is_signed)?;
        let mut wanted = types;
        let second = matches!(op, G::Modf | G::Frexp)
            .then(|| self.reference(instruction, 3))
            .transpose()?;
        if let Some(second) = second.as_ref().filter(|it| it.shape.scalars <= 16) {
            wanted.extend(second.shape.leaves().iter().map(|it| it.1));
        }
        if matches!(
            function,
            M::Frexp | M::FirstTrailingBit | M::FirstLeadingBit
        ) {
            for (value, ty) in values.iter_mut().zip(wanted) {
                *value = self.shader.code.resize(*value, ty, true);
            }
        }
        if let Some(second) = second {
            let rest = values.split_off(values.len() / 2);
            self.store(&second, &rest)?;
        }
        Ok(values)
    }
}
