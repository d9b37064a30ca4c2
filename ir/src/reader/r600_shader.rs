//! What an `r600--` shader says in its own way, read as the `amdgcn` intrinsics that mean the same.

use super::Parser;
use super::body::Body;
use crate::image::{Dim, ImageCall, ImageOp, Lod, Sampling};
use crate::shader::{derivative_patterns, table, target};
use crate::{
    Abi, Access, AddressSpace, BinaryOp, CastOp, Constant, FloatPredicate, Intrinsic as I, Op,
    Scalar, Type, Value,
};

const FLOATS: Type = Type::Vector(Scalar::Float, 4);
/// The address space of constant buffer 0.
const FIRST_BUFFER_SPACE: u8 = 8;

#[derive(Clone, Copy)]
pub(super) enum R600Call {
    Export,
    Kill,
    Dot4,
    Cube,
    Texture(Lod),
    Derivative { is_vertical: bool },
}

impl R600Call {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.strip_prefix("r600.")? {
            "store.swizzle" => Self::Export,
            "kill" => Self::Kill,
            "dot4" => Self::Dot4,
            "cube" => Self::Cube,
            "tex" => Self::Texture(Lod::Implicit),
            "txl" => Self::Texture(Lod::Level),
            "txb" => Self::Texture(Lod::Bias),
            "ddx" => Self::Derivative { is_vertical: false },
            "ddy" => Self::Derivative { is_vertical: true },
            _ => return None,
        })
    }
}

impl Body<'_> {
    fn word(&mut self, bits: u32) -> Value {
        self.integer(32, bits.into())
    }

    fn call(&mut self, intrinsic: I, args: &[Value], ty: Type) -> Value {
        self.emit(Op::Intrinsic(intrinsic), args, ty)
    }

    fn channels(&mut self, vector: Value) -> [Value; 4] {
        [0, 1, 2, 3].map(|index| {
            let index = self.word(index);
            self.emit(Op::ExtractElement, &[vector, index], Type::F32)
        })
    }

    fn vector(&mut self, channels: [Value; 4]) -> Value {
        let empty = self.function.constant(FLOATS, Constant::Poison);
        (0..).zip(channels).fold(empty, |vector, (index, channel)| {
            let index = self.word(index);
            self.emit(Op::InsertElement, &[vector, channel, index], FLOATS)
        })
    }

    fn descriptor(&mut self, offset: u32, words: u16) -> Value {
        let address = Constant::Bits((table::ADDRESS + offset).into());
        let pointer = Type::pointer(AddressSpace::CONSTANT_32BIT);
        let pointer = self.function.constant(pointer, address);
        let ty = Type::Vector(Scalar::Int(32), words);
        self.emit(Op::Load(Access::aligned(16)), &[pointer], ty)
    }

    fn texture(&mut self, lod: Lod, place: Value, fields: &[u32]) -> Option<Value> {
        let &[
            0,
            0,
            0,
            resource @ ..table::PUSH_CONSTANTS,
            sampler @ ..table::PUSH_CONSTANTS,
            x,
            y,
            ..,
        ] = fields
        else {
            return None;
        };
        let [s, t, _, level] = self.channels(place);
        let mut args = vec![self.word(0xf)];
        args.extend(match lod {
            Lod::Level => vec![s, t, level],
            Lod::Bias => vec![level, s, t],
            _ => vec![s, t],
        });
        args.extend([
            self.descriptor(table::resource(resource), 8),
            self.descriptor(table::sampler(sampler), 4),
            self.integer(1, (x == 0).into()),
            self.word(0),
            self.word(0),
        ]);
        let call = ImageCall {
            op: ImageOp::Sample(Sampling::new(lod)),
            dim: Dim::D2,
        };
        (x == y).then(|| self.call(I::Image(call), &args, FLOATS))
    }
}

impl Parser<'_> {
    /// Emits the instructions for a call that gives a `ty`, or a refusal of a form that has none.
    pub(super) fn r600_call(&mut self, call: R600Call, args: &[Value], ty: Type) -> Value {
        self.spell_r600(call, args, ty).unwrap_or_else(|| {
            let what = "an `llvm.r600` intrinsic with these types, offsets or resource numbers";
            self.body.emit(Op::Unsupported(what.into()), &[], ty)
        })
    }

    fn spell_r600(&mut self, call: R600Call, args: &[Value], ty: Type) -> Option<Value> {
        let (body, (&first, rest)) = (&mut self.body, args.split_first()?);
        let fields = rest
            .iter()
            .map(|&arg| Some(body.function.bits(arg)? as u32));
        let fields: Vec<_> = fields.collect::<Option<_>>().unwrap_or_default();
        Some(match (call, body.ty(first), ty) {
            (R600Call::Kill, Type::F32, Type::Void) => {
                let zero = body.function.constant(Type::F32, Constant::Bits(0));
                let stays = body.emit(Op::FCmp(FloatPredicate::Uge), &[first, zero], Type::BOOL);
                body.call(I::Demote, &[stays], ty)
            }
            (R600Call::Export, FLOATS, Type::Void) => {
                let target = match fields[..] {
                    [base @ 0..8, 0] => target::COLOR + base,
                    [61, 0] => target::DEPTH,
                    [base @ 60..64, 1] => target::POSITION + base - 60,
                    [base @ 0..target::PARAMETERS, 2] => target::PARAMETER + base,
                    _ => return None,
                };
                let ([x, y, z, w], no) = (body.channels(first), body.integer(1, 0));
                let args = [body.word(target), body.word(0xf), x, y, z, w, no, no];
                body.call(I::Export, &args, ty)
            }
            (R600Call::Dot4, FLOATS, Type::F32) => {
                let second = *rest.first().filter(|&&it| body.ty(it) == FLOATS)?;
                let (left, right) = (body.channels(first), body.channels(second));
                let products =
                    [3, 2, 1, 0].map(|at| body.call(I::FMulLegacy, &[left[at], right[at]], ty));
                // The order in which the hardware adds them is not published.
                let flags = crate::Flags {
                    reassociate: true,
                    ..Default::default()
                };
                let add =
                    |sum, next| body.emit_with(Op::Binary(BinaryOp::FAdd), &[next, sum], ty, flags);
                products.into_iter().reduce(add)?
            }
            (R600Call::Cube, FLOATS, FLOATS) => {
                let direction = body.channels(first);
                let parts = [I::CubeT, I::CubeS, I::CubeMajorAxis, I::CubeFace];
                let parts = parts.map(|part| body.call(part, &direction[..3], Type::F32));
                body.vector(parts)
            }
            (R600Call::Texture(lod), FLOATS, FLOATS) => body.texture(lod, first, &fields)?,
            (R600Call::Derivative { is_vertical }, FLOATS, FLOATS) => {
                let derivatives = body.channels(first).map(|value| {
                    let bits = body.emit(Op::Cast(CastOp::Bitcast), &[value], Type::I32);
                    let ends = derivative_patterns(is_vertical, false).map(|pattern| {
                        let pattern = body.word(pattern);
                        let end = body.call(I::Swizzle, &[bits, pattern], Type::I32);
                        body.emit(Op::Cast(CastOp::Bitcast), &[end], Type::F32)
                    });
                    body.emit(Op::Binary(BinaryOp::FSub), &ends, Type::F32)
                });
                body.vector(derivatives)
            }
            _ => return None,
        })
    }

    /// Emits a load through `pointer`, if that points into one of the constant buffers.
    pub(super) fn load_constant_buffer(&mut self, pointer: Value, ty: Type) -> Option<Value> {
        let body = &mut self.body;
        let space = body.ty(pointer).address_space()?;
        let binding = u32::from(space.0.checked_sub(FIRST_BUFFER_SPACE)?);
        let is_buffer = self.module.abi == Abi::R600 && binding <= table::PUSH_CONSTANTS;
        (is_buffer && ty.scalar().is_some()).then(|| {
            let offset = body.emit(Op::Cast(CastOp::PtrToInt), &[pointer], Type::I32);
            let args = [
                body.descriptor(table::resource(binding), 4),
                offset,
                body.word(0),
            ];
            body.call(I::ScalarBufferLoad, &args, ty)
        })
    }
}
