//! Interpolation, derivatives, and the end of a shader.

use smallvec::smallvec;
use wavestep_ir::shader::target;
use wavestep_ir::{Intrinsic as I, Op as IrOp, Value};
use wavestep_isa::r600::{AluOp, ExportKind, TextureOp};

use super::{Selector, results};
use crate::r600::machine::{Memory, Op, Operand, Source, Sources, Texture};
use crate::r600::stage::parameter;

impl Selector<'_> {
    /// `None` where the family has no such form.
    pub(super) fn graphics(&mut self, value: Value, intrinsic: I) -> Option<Sources> {
        let args = &self.function[value].args[..];
        match intrinsic {
            I::InterpP1 | I::InterpP2 | I::InterpMov => {
                Some(smallvec![self.interpolate(value, intrinsic)?])
            }
            I::Kill if self.function.bits(args[0]) == Some(1) => Some(Sources::new()),
            I::Kill => {
                Some(self.finish_stage(Op::Alu(AluOp::KilleInt), &[self.word(args[0]), 0.into()]))
            }
            I::Export => self.export(args),
            I::Derivative => {
                let op = match self.number(args[1])? {
                    0 => TextureOp::GetGradientsH,
                    _ => TextureOp::GetGradientsV,
                };
                let texture = Texture {
                    modifier: self.number(args[2])? as u8,
                    ..Texture::new(op, 0)
                };
                Some(results(self.emit(
                    Op::Texture(texture),
                    1,
                    &[self.word(args[0])],
                )))
            }
            _ => None,
        }
    }

    fn interpolate(&mut self, value: Value, intrinsic: I) -> Option<Source> {
        let (function, args) = (self.function, &self.function[value].args);
        let [channel, attribute] = parameter(function, value)?.map(|it| it as u8);
        let corner = |selector: &mut Self, load| {
            selector.alu(
                load,
                &[Source::new(Operand::Parameter { attribute, channel })],
            )
        };
        let (start, weight, step) = match intrinsic {
            I::InterpMov => {
                let loads = [
                    AluOp::InterpLoadP10,
                    AluOp::InterpLoadP20,
                    AluOp::InterpLoadP0,
                ];
                return Some(corner(self, *loads.get(self.number(args[0])? as usize)?));
            }
            I::InterpP1 => (
                corner(self, AluOp::InterpLoadP0),
                args[0],
                AluOp::InterpLoadP10,
            ),
            _ if let Some(weights) = self.weights(value) => {
                let op = Op::Interpolate {
                    attribute,
                    first: channel & 2,
                };
                let known = self
                    .interpolated
                    .iter()
                    .find(|it| (it.0, it.1) == (op, weights));
                let pair = known.map(|it| it.2.clone()).unwrap_or_else(|| {
                    let pair = results(self.emit(op, 2, &weights));
                    self.interpolated.push((op, weights, pair.clone()));
                    pair
                });
                return Some(pair[usize::from(channel & 1)]);
            }
            _ => (self.word(args[0]), args[1], AluOp::InterpLoadP20),
        };
        let step = corner(self, step);
        Some(self.alu(AluOp::MuladdIeee, &[self.word(weight), step, start]))
    }

    /// I and J, where `second` ends a whole interpolation whose group can read them both.
    fn weights(&self, second: Value) -> Option<[Source; 2]> {
        let (function, args) = (self.function, &self.function[second].args);
        let is_whole = function[args[0]].op == IrOp::Intrinsic(I::InterpP1)
            && parameter(function, args[0]) == parameter(function, second);
        let weights = [
            *function[args[0]].args.first().filter(|_| is_whole)?,
            args[1],
        ]
        .map(|it| self.word(it));
        let [i, j] = weights.map(|it| it.temp().map(|temp| self.kernel.temps[temp]));
        (i?.input_row? == j?.input_row?).then_some(weights)
    }

    fn finish_stage(&mut self, op: Op, sources: &[Source]) -> Sources {
        self.emit(op, 0, sources).memory = Some((Memory::Outputs, true));
        Sources::new()
    }

    fn export(&mut self, args: &[Value]) -> Option<Sources> {
        let (number, enabled) = (self.number(args[0])?, self.number(args[1])?);
        let exports = self.function[self.block]
            .insts
            .iter()
            .map(|&it| &self.function[it]);
        let exports = exports.filter(|inst| inst.op == IrOp::Intrinsic(I::Export));
        let last = exports.filter_map(|inst| self.number(inst.args[0])).max()?;
        let (kind, base) = match number {
            target::NULL => (ExportKind::Pixel, 0),
            target::DEPTH => (ExportKind::Pixel, 61),
            ..target::DEPTH => (ExportKind::Pixel, number),
            target::PARAMETER.. => (ExportKind::Parameter, number - target::PARAMETER),
            _ => (ExportKind::Position, 60 + number - target::POSITION),
        };
        let mut sources = [Source::NONE; 5];
        for channel in (0..4).filter(|channel| enabled >> channel & 1 != 0) {
            sources[1 + channel] = self.word(args[2 + channel]);
        }
        let is_last = number == last || self.number(args[6])? == 1;
        let export = |kind, base: u32| Op::Export {
            kind,
            base: base as u16,
            is_last,
        };
        self.finish_stage(export(kind, base), &sources);
        // The hardware waits for a last parameter too.
        if kind == ExportKind::Position && number == last {
            self.finish_stage(export(ExportKind::Parameter, 0), &[Source::NONE; 5]);
        }
        Some(Sources::new())
    }
}
