//! Interpolation and exports.

use wavestep_isa::si::Opcode;

use super::{Translation, Translator, Unsupported};
use crate::FindingKind;
use crate::exec::exports::{PARAMETER, POSITION, interpolate};
use crate::exec::problem::Problem;
use crate::math::float::from_half;
use crate::si::parameters;
use crate::si::wave::Row;
use wavestep_job::Export;

const NO_DRAW: Unsupported = Unsupported("it needs a draw");

impl Translator<'_> {
    pub(super) fn interpolation(&mut self) -> Translation {
        self.variant.is_draw.then_some(()).ok_or(NO_DRAW)?;
        let opcode = self.site.opcode();
        let def = self.vector_def();
        let attribute = self.site.immediate(1);
        let corner = match opcode {
            Opcode::VInterpMovF32 => (self.site.immediate(0) + 1) % 3,
            Opcode::VInterpP1F32 => 1,
            _ => 2,
        };
        let weights = self.vector_use(0);
        let chip = self.variant.chip;
        if opcode == Opcode::VInterpP1F32 && def == weights && chip.si().lds_banks == 16 {
            self.plain(move |_, _| {
                let predicate = format!(
                    "overwrites its source, which {chip} reads again for its second 16 banks of LDS"
                );
                Err(Problem::new(FindingKind::Erratum, predicate))
            });
        }
        self.vectorized(
            #[inline(always)]
            move |wave, context| {
                let (m0, expected) = (wave.m0(), wave.primitive_mask);
                let steps = parameters::read(&context.lds, m0, attribute, corner);
                let first = parameters::read(&context.lds, m0, attribute, 0);
                let (weights, old) = (&wave.rows[weights], &wave.rows[def]);
                wave.results[0].set(
                    #[inline(always)]
                    |lane| match opcode {
                        Opcode::VInterpMovF32 => steps[lane / 4],
                        Opcode::VInterpP1F32 => {
                            interpolate(first[lane / 4], weights[lane], steps[lane / 4])
                        }
                        _ => interpolate(old[lane], weights[lane], steps[lane / 4]),
                    },
                );
                wave.commit(def, 1);
                if m0 == expected {
                    Ok(())
                } else {
                    Err(stale_m0(m0, expected))
                }
            },
        );
        Ok(())
    }

    pub(super) fn export(&mut self) -> Translation {
        self.variant.is_draw.then_some(()).ok_or(NO_DRAW)?;
        let (target, modifiers) = (self.site.immediate(0), self.instruction().modifiers);
        // By the manual, a VGPR that is out of range reads as the first.
        let rows = [1, 2, 3, 4].map(|at| self.use_register(at)).map(|it| {
            let is_declared = it.index < self.variant.declared.vgprs;
            (it.count > 0).then(|| Row::vgpr(if is_declared { it.index } else { 0 }))
        });
        self.join_queue();
        self.simple(move |wave| {
            let lanes = wave.exec();
            let format = wave.export_formats.unbounded_shr(4 * target) & 0xf;
            for (channel, row) in rows.into_iter().enumerate() {
                let Some(row) = row else { continue };
                let half = |bits: u32| widen((bits >> (16 * (channel % 2))) as u16, format);
                let values =
                    wave.rows[row].map(|bits| if modifiers.compr { half(bits) } else { bits });
                wave.outputs.add(Export {
                    target,
                    channel,
                    lanes,
                    values,
                });
            }
            if modifiers.vm && target < POSITION {
                wave.outputs.valid = lanes;
            }
            wave.outputs.is_done |= modifiers.done && target < PARAMETER;
        });
        Ok(())
    }
}

/// One half of a compressed export, as the target takes it.
fn widen(half: u16, format: u64) -> u32 {
    const UNORM: u64 = 5;
    const SNORM: u64 = 6;
    const UNSIGNED: u64 = 7;
    const SIGNED: u64 = 8;
    match format {
        UNORM => (f32::from(half) / 65535.0).to_bits(),
        SNORM => (f32::from(half as i16) / 32767.0).max(-1.0).to_bits(),
        UNSIGNED => half.into(),
        SIGNED => half as i16 as u32,
        _ => from_half(half.into()).to_bits(),
    }
}

#[cold]
fn stale_m0(m0: u32, expected: u32) -> Box<Problem> {
    let predicate = format!(
        "finds {m0:#x} in M0, but the wavefront's parameters are at {expected:#x}; \
         copy the SGPR after the user SGPRs to M0 before it"
    );
    Problem::new(FindingKind::StaleM0, predicate).register("m0")
}
