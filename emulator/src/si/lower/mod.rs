//! Lowers the instructions of a hot block to a routine, for [`crate::native`].
//!
//! An instruction that is not here, or a form of it, keeps its steps. Those say what it means: the
//! tests hold what is here to the same bits.

mod memory;
mod scalar;
mod vector;

use std::ops::Range;

use wavestep_isa::si::{Encoding, File, Instruction, Opcode, Operand, Register};

use super::Variant;
use super::block::{Block, Site};
use super::mode::Mode;
use super::wave::{Row, Slot, Wave};
use crate::native::{Branch, Builder, Host, Native, Planner, Routine, Scalar, Screen, Value};

/// `wave` is about to run the block, and shows what kind of buffer each descriptor has.
pub(super) fn routine(
    block: &Block,
    variant: &Variant,
    wave: &Wave,
    host: Host,
    native: &mut Native,
) -> Routine {
    let mut planner = Planner::new(Slot::EXEC.0.into());
    let lower = |builder: &mut Builder, position: usize| {
        let site = &block.sites[position].0;
        let mode = block.mode;
        Lowering {
            builder,
            variant,
            mode,
            wave,
            site,
        }
        .instruction()
    };
    let steps = |it: Range<usize>| block.sites[it.start].1.start..block.sites[it.end - 1].1.end;
    let body_end = block.sites.len() - usize::from(block.branch.is_some());
    for (index, segment) in block.segments.iter().enumerate() {
        let screen = Screen {
            footprint: &segment.footprint,
            memories: [segment.may_reach_lds, segment.may_reach_scratch],
        };
        planner.screen(index, (!segment.is_irregular).then_some(screen));
        planner.add(
            segment.sites.start..segment.sites.end.min(body_end),
            lower,
            steps,
            |_, _| true,
        );
    }
    if let Some(branch) = block.branch {
        debug_assert_eq!(block.sites[body_end].1.len(), 1);
        planner.branch(
            block.steps.len() - 1,
            Branch {
                tested: branch.tested.0.into(),
                is_taken_if_zero: branch.if_zero,
                instructions: block.sites.len() as u16,
            },
        );
    }
    planner.finish(native, host)
}

struct Lowering<'a> {
    builder: &'a mut Builder,
    variant: &'a Variant,
    mode: Mode,
    wave: &'a Wave,
    site: &'a Site,
}

impl<'a> Lowering<'a> {
    fn instruction(&mut self) -> Option<()> {
        self.site.runs(self.mode).then_some(())?;
        match self.site.opcode().encoding() {
            Encoding::Sopp => {
                matches!(self.site.opcode(), Opcode::SWaitcnt | Opcode::SNop).then_some(())
            }
            Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc | Encoding::Sopk => self.scalar_alu(),
            Encoding::Vopc => self.compare(),
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vop3 => self.vector_alu(),
            Encoding::Smrd => self.scalar_load(),
            Encoding::Ds => self.data_share(),
            Encoding::Mubuf => self.buffer(),
            Encoding::Flat => self.flat(),
            _ => None,
        }
    }

    fn it(&self) -> &'a Instruction {
        &self.site.instruction
    }

    fn word_of(&self, register: Register) -> u16 {
        self.variant.declared.slot(register.index).0.into()
    }

    fn use_register(&self, position: usize) -> Option<Register> {
        self.it().uses.get(position)?.operand.register()
    }

    /// A source that is no VGPR. The one after the last is the destination.
    fn scalar_use(&mut self, position: usize, is_pair: bool) -> Option<Scalar> {
        let operand = match self.it().uses.get(position) {
            Some(source) => source.operand,
            None => Operand::Register(*self.it().defs.first()?),
        };
        let word = match operand {
            Operand::Register(register) if register.file != File::Vector => self.word_of(register),
            Operand::Scc => Slot::SCC.0.into(),
            _ => {
                let bits = operand.constant_bits(*self.site.opcode().uses().get(position)?)?;
                return Some(
                    self.builder
                        .number(if is_pair { bits } else { bits & 0xffff_ffff }),
                );
            }
        };
        Some(if is_pair {
            self.builder.pair(word)
        } else {
            self.builder.word(word)
        })
    }

    fn vgpr(&mut self, first: Register, dword: usize) -> Value {
        self.builder.row(Row::vgpr(first.index).plus(dword))
    }

    /// Writes the VGPRs of the first destination.
    fn define(&mut self, dwords: &[Value]) -> Option<()> {
        let first = Row::vgpr(self.it().defs.first()?.index);
        for (dword, &value) in dwords.iter().enumerate() {
            self.builder.set_row(first.plus(dword), value, true);
        }
        Some(())
    }
}
