//! Interpolation, exports, stream output and the fetch shader.

use smallvec::smallvec;
use wavestep_isa::r600::{
    Alu, AluOp, BankSwizzle, Cf, Channel, ControlOp, Export, ExportKind, ExportOp, Gpr,
    MemoryWrite, MemoryWriteOp, Operand, Select,
};

use super::scratch::later;
use super::{GRAPHICS, NO_DRAW, Translation, Translator, Unsupported, illegal_clause};
use crate::exec::exports;
use crate::exec::lanes::Lanes;
use crate::exec::problem::Problem;
use crate::exec::rows::{Input, Row};
use crate::r600::effect::Effect;
use crate::r600::node::{Instruction, Site};
use crate::r600::wave::{Mask, Target};
use crate::{FindingKind, StreamElement};

/// The most CF instructions in a fetch shader.
const FETCH_SHADER_LENGTH: u32 = 256;

impl Translator<'_> {
    /// A fetch shader has no branches, so its clauses become those of the `CALL_FS`.
    pub(super) fn fetch_shader(&mut self) -> Translation {
        self.variant.is_draw.then_some(()).ok_or(NO_DRAW)?;
        self.in_fetch_shader = true;
        for address in 0..FETCH_SHADER_LENGTH {
            let (offset, words) = self.clause_words(address, 1)?;
            let cf = Cf::decode(&words, self.variant.chip).map_err(|error| {
                let predicate = format!(
                    "calls a fetch shader whose slot {address} is no CF instruction: {error}"
                );
                Problem::new(FindingKind::IllegalInstruction, predicate)
            })?;
            self.site = Site::new(Instruction::Cf(cf), offset);
            self.issue();
            self.piece.issues.push(vec![self.site.clone()]);
            self.clause = Default::default();
            match &cf {
                Cf::Fetch(clause) => self.fetch_clause(clause)?,
                Cf::Alu(clause) if clause.op == wavestep_isa::r600::AluClauseOp::Plain => {
                    self.alu_clause(clause)?
                }
                Cf::Control(control) if control.op == ControlOp::Return => return Ok(()),
                Cf::Control(control) if control.op == ControlOp::Nop => {}
                _ => return Err(Unsupported("a fetch shader can only fetch and compute").into()),
            }
        }
        Err(illegal_clause(
            "is in a fetch shader that does not return".into(),
        ))
    }

    /// P0, P10 or P20 of the parameter that `alu`'s source with this number names.
    pub(super) fn parameter(
        &mut self,
        alu: &Alu,
        source: usize,
        [corner, channel]: [usize; 2],
    ) -> Translation<Row> {
        self.variant.is_draw.then_some(()).ok_or(NO_DRAW)?;
        let Operand::Param(attribute) = alu.sources[source].operand else {
            return Err(Unsupported("its parameter is no `Param` operand").into());
        };
        let place = [attribute.into(), corner, channel];
        let input = self.state(move |wave| {
            let inputs = &wave.bound.wavefronts[wave.number as usize];
            Ok(Lanes::from_fn(|lane| inputs.parameter(lane, place)))
        });
        Ok(self.in_row(input))
    }

    /// One result of `INTERP_XY` or its like, from the slot that reads J and the next, which reads I.
    pub(super) fn interpolate(
        &mut self,
        pair: [&Alu; 2],
        weights: [Input; 2],
        channel: usize,
    ) -> Translation<Row> {
        if pair
            .iter()
            .any(|alu| alu.bank_swizzle != BankSwizzle::Vec210)
        {
            let predicate =
                "interpolates with another bank swizzle than VEC_210, which it must have";
            self.report(Problem::new(FindingKind::ReadPort, predicate));
        }
        let mut sources = weights.to_vec();
        for corner in 0..3 {
            sources.push(Input::Row(self.parameter(pair[0], 1, [corner, channel])?));
        }
        let (row, mad) = (self.temporary(), exports::interpolate);
        let sum = move |it: &[u32]| mad(mad(it[2], it[1], it[3]), it[0], it[4]);
        self.combine(&sources, Target::whole(row), Box::new(sum));
        Ok(row)
    }

    /// A register's channels as `swizzle` orders them. A masked one is `None`.
    pub(super) fn swizzled(
        &mut self,
        gpr: Gpr,
        swizzle: [Select; 4],
    ) -> Translation<[Option<Input>; 4]> {
        let mut inputs = [const { None }; 4];
        for (input, select) in inputs.iter_mut().zip(swizzle) {
            *input = match (select, select.channel()) {
                (_, Some(channel)) => Some(Input::Row(self.read_gpr(gpr, channel)?)),
                (Select::Mask, _) => None,
                (Select::One, _) => Some(self.constants.input(1f32.to_bits())),
                _ => Some(self.constants.input(0)),
            };
        }
        Ok(inputs)
    }

    fn output(&mut self, input: Input, target: u32, channel: usize) {
        self.plain(move |wave| {
            wave.outputs.add(wavestep_job::Export {
                target,
                channel,
                lanes: wave.masks[Mask::Active],
                values: **input.lanes(&wave.rows),
            });
            Ok(())
        });
    }

    /// A vertex shader's, which has only the first stream.
    pub(super) fn stream_output(&mut self, write: &MemoryWrite) -> Translation {
        use MemoryWriteOp::*;
        let buffer = match write.op {
            _ if write.access.indexed || !self.variant.is_draw => return Err(GRAPHICS.into()),
            Stream0Buf0 | Stream0 => 0,
            Stream0Buf1 | Stream1 => 1,
            Stream0Buf2 | Stream2 => 2,
            Stream0Buf3 | Stream3 => 3,
            _ => return Err(GRAPHICS.into()),
        };
        let is_written = |it: &&Channel| write.access.mask >> it.index() & 1 != 0;
        for step in 0..write.transfer.burst {
            self.temporaries = 0;
            let dword = u32::from(write.array_base)
                + u32::from(step) * u32::from(write.transfer.element_dwords);
            for &channel in Channel::ALL.iter().filter(is_written) {
                let row = self.read_gpr(later(write.transfer.gpr, step), channel)?;
                let target = StreamElement { buffer, dword }.target();
                self.output(Input::Row(row), target, channel.index());
                self.declare(Effect::Memory {
                    data: smallvec![row],
                    results: smallvec![],
                });
            }
        }
        Ok(())
    }

    pub(super) fn export(&mut self, export: &Export) -> Translation {
        self.variant.is_draw.then_some(()).ok_or(NO_DRAW)?;
        for step in 0..export.transfer.burst {
            let target = match (export.kind, u32::from(export.array_base) + u32::from(step)) {
                (ExportKind::Pixel, base @ 0..8) => base,
                (ExportKind::Pixel, 61) => 8,
                (ExportKind::Position, base @ 60..64) => base - 48,
                (ExportKind::Parameter, base @ 0..32) => base + 32,
                _ => return Err(Unsupported("no source that we have names its target").into()),
            };
            self.temporaries = 0;
            let mut gpr = export.transfer.gpr;
            gpr.index = gpr.index.saturating_add(step);
            for (channel, input) in self.swizzled(gpr, export.swizzle)?.into_iter().enumerate() {
                let Some(input) = input else { continue };
                self.declare(Effect::Export {
                    input: input.clone(),
                    target,
                    channel,
                });
                self.output(input, target, channel);
            }
        }
        let is_last = export.op == ExportOp::ExportDone && export.kind != ExportKind::Parameter;
        self.plain(move |wave| {
            wave.outputs.is_done |= is_last;
            Ok(())
        });
        Ok(())
    }
}

/// The channel that each pair of slots of an interpolation gives.
pub(super) fn interpolated_channels(op: AluOp) -> &'static [Channel] {
    match op {
        AluOp::InterpXy => &[Channel::X, Channel::Y],
        AluOp::InterpZw => &[Channel::Z, Channel::W],
        AluOp::InterpX => &[Channel::X],
        AluOp::InterpZ => &[Channel::Z],
        _ => &[],
    }
}
