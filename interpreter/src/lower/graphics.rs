//! The steps for a shader's parameters and results, and for the intrinsics of graphics.

use smallvec::smallvec;

use super::{Lowering, Scalars};
use crate::lane::Kind;
use crate::program::{Action, Graphics, Id, Operand};
use crate::register::Datum;
use wavestep_ir::shader::{self, Input, InputLayout, target};
use wavestep_ir::{BinaryOp, CallingConvention, CastOp, Inst, Intrinsic as I, Op, Scalar, Value};

const FLOAT: Kind = Kind {
    scalar: Scalar::Float,
    width: 32,
};

impl Lowering<'_> {
    /// Reads each parameter of the launched shader from its registers.
    pub(super) fn shader_parameters(&mut self) {
        let (function, layout) = (self.function, InputLayout::of(self.module, self.function));
        for (index, param) in function.params.iter().enumerate() {
            let ty = function[param.value].ty;
            let Some((layout, count)) = layout
                .as_ref()
                .zip(shader::registers(&self.module.types, ty))
            else {
                let feature = "a shader's parameter whose scalars do not have 32 or 64 bits";
                self.values[param.value] = self.refuse(feature, ty);
                continue;
            };
            let words = (0..count).map(|word| self.register(layout.inputs[index], word));
            let words: Scalars = words.collect();
            self.values[param.value] = self.repack(&words, 32, self.kind(ty).width, ty.elements());
        }
    }

    fn register(&mut self, input: Input, word: u32) -> Operand {
        let is_compute = self.function.convention == CallingConvention::Compute;
        let given = &self.dispatch.sgprs;
        let id = match input {
            Input::Scalar(first) => match ((first + word) as usize).checked_sub(given.len()) {
                None => return self.number(given[(first + word) as usize]),
                Some(axis @ 0..3) if is_compute => Id::Group(axis),
                // The hardware chooses the mask of primitives. The interpreter has no use for it.
                Some(0) => return self.literal(Datum::exact(0).open_if(true)),
                Some(_) => return self.literal(Datum::POISON),
            },
            Input::Vector(first) if !is_compute => Id::Row((first + word) as usize),
            Input::Vector(first) if first + word < 3 => Id::WorkItem((first + word) as usize),
            _ => return self.literal(Datum::POISON),
        };
        self.produce(Action::Id(id), &[])
    }

    /// A draw exports the floats that a shader returns, four at a time.
    pub(super) fn export_results(&mut self, scalars: &[Operand]) {
        let first = match self.function.convention {
            CallingConvention::Vertex if self.is_kernel => vec![target::POSITION],
            CallingConvention::Pixel if self.is_kernel => vec![target::COLOR],
            _ => return,
        };
        let parameters = (first[0] == target::POSITION).then_some(target::PARAMETER..);
        let targets = first.into_iter().chain(parameters.into_iter().flatten());
        let kinds = self.kinds(self.function.result);
        let floats = scalars
            .iter()
            .zip(kinds)
            .filter(|it| it.1.scalar == Scalar::Float);
        let places = targets.flat_map(|target| (0..4).map(move |channel| (target, channel)));
        for ((&value, _), (target, channel)) in floats.zip(places) {
            self.perform(
                Action::Graphics(Graphics::Export { target, channel }),
                &[value],
            );
        }
    }

    pub(super) fn graphics(&mut self, inst: &Inst, intrinsic: I) -> Scalars {
        let name = intrinsic.name();
        let needs_draw = !intrinsic.is_of_buffer() && intrinsic != I::Wqm;
        let scalars = match intrinsic {
            I::Image(call) => (self.image(inst, call)).map_err(|it| format!("`{name}` with {it}")),
            _ if needs_draw && self.dispatch.job.wavefronts.is_none() => {
                Err(format!("outside a draw, `{name}`"))
            }
            _ => {
                (self.try_graphics(inst, intrinsic)).ok_or_else(|| format!("this form of `{name}`"))
            }
        };
        scalars.unwrap_or_else(|feature| self.refuse(&feature, inst.ty))
    }

    pub(super) fn field(&self, value: Value) -> Option<u32> {
        self.function.bits(value).map(|bits| bits as u32)
    }

    fn try_graphics(&mut self, inst: &Inst, intrinsic: I) -> Option<Scalars> {
        let args = &inst.args[..];
        Some(match intrinsic {
            I::Wqm => self.scalars(args[0]),
            I::IsLive => smallvec![self.produce(Action::Graphics(Graphics::IsLive), &[])],
            I::Kill | I::Demote => {
                let (ends, stays) = (intrinsic == I::Kill, self.scalar(args[0]));
                self.perform(Action::Graphics(Graphics::Discard { ends }), &[stays]);
                Scalars::new()
            }
            I::InterpMov => {
                let corner = *[1, 2, 0].get(self.field(args[0])? as usize)?;
                smallvec![self.parameter(corner, &args[1..])?]
            }
            I::InterpP1 | I::InterpP2 => {
                let (start, weight, step) = match intrinsic {
                    I::InterpP1 => (self.parameter(0, &args[1..])?, 0, 1),
                    _ => (self.scalar(args[0]), 1, 2),
                };
                let step = self.parameter(step, &args[weight + 1..])?;
                let factors = [(self.scalar(args[weight]), FLOAT), (step, FLOAT)];
                let product = self.compute(Op::Binary(BinaryOp::FMul), &factors, FLOAT);
                let terms = [(product, FLOAT), (start, FLOAT)];
                smallvec![self.compute(Op::Binary(BinaryOp::FAdd), &terms, FLOAT)]
            }
            I::Export | I::ExportPacked => self.export(args)?,
            I::RawBufferLoadFormat | I::StructBufferLoadFormat => self.load_format(inst)?,
            I::RawBufferStoreFormat | I::StructBufferStoreFormat => self.store_format(inst)?,
            _ => return None,
        })
    }

    /// `args` starts with the channel and the attribute.
    fn parameter(&mut self, corner: usize, args: &[Value]) -> Option<Operand> {
        let (channel, attribute) = (self.field(args[0])? as usize, self.field(args[1])? as usize);
        let action = Action::Graphics(Graphics::Parameter {
            attribute,
            corner,
            channel,
        });
        (channel < 4).then(|| self.produce(action, &[]))
    }

    fn export(&mut self, args: &[Value]) -> Option<Scalars> {
        let (target, enabled) = (self.field(args[0])?, self.field(args[1])?);
        let data = &args[2..args.len() - 2];
        let kind = self.kind(self.function[data[0]].ty);
        let values: Scalars = data.iter().flat_map(|&arg| self.scalars(arg)).collect();
        for (channel, mut value) in values.into_iter().enumerate() {
            // Either bit of a pair enables both of its halves.
            let bits = match kind.scalar {
                Scalar::Half => 3 << (channel & 2),
                _ if kind.width == 32 => 1 << channel,
                // What 16-bit integers stand for is set by a register that the IR does not know.
                _ => return None,
            };
            if kind.scalar == Scalar::Half {
                value = self.compute(Op::Cast(CastOp::FpExt), &[(value, kind)], FLOAT);
            }
            if enabled & bits != 0 {
                self.perform(
                    Action::Graphics(Graphics::Export { target, channel }),
                    &[value],
                );
            }
        }
        Some(Scalars::new())
    }
}
