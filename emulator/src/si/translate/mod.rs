//! Turns instructions into steps.
//!
//! Everything that the instruction's bits and MODE decide is decided here, once. A step is left
//! with only the work that depends on data.

mod buffer;
mod compare;
mod control;
mod cross_lane;
mod data_share;
mod flat;
mod graphics;
mod image;
mod lanewise;
mod scalar;
mod scalar_memory;
mod vector_float;
mod vector_integer;

use wavestep_isa::si::{Encoding, Instruction, Operand, Register};

pub(super) use crate::exec::rows::Constants;
pub(super) use buffer::memory_operands;
pub(super) use data_share::data_share_parts;

use super::Variant;
use super::block::Site;
use super::check::waits::Queue;
use super::mode::Mode;
use super::wave::{Row, Slot, Step, Wave};
use crate::exec::problem::Problem;
use crate::exec::problem::Verdict;
use crate::exec::step::{self, run_all};
use crate::math::Value;
use crate::memory::access::Context;
pub(super) use control::Branch;

/// The emulator does not execute this instruction, for this reason.
struct Unsupported(&'static str);

type Translation = Result<(), Unsupported>;

const ERROR_INJECTION: Unsupported = Unsupported("it injects a memory error");
const MESSAGE: Unsupported = Unsupported("it needs a geometry shader or a host");

/// A scalar source: a register or a constant, read with no branch.
#[derive(Clone, Copy, Debug)]
struct Scalar {
    slot: Slot,
    constant: u64,
}

impl Scalar {
    fn of_slot(slot: Slot) -> Self {
        Self { slot, constant: 0 }
    }

    fn of_constant(constant: u64) -> Self {
        Self {
            slot: Slot::ZERO,
            constant,
        }
    }

    #[inline(always)]
    fn get<T: Value>(self, wave: &Wave) -> T {
        let bits = match T::DWORDS {
            2 => wave.scalars.get::<u64>(self.slot),
            _ => wave.scalars.get::<u32>(self.slot).into(),
        };
        let [low, high] = (bits | self.constant).dwords();
        T::from_dwords(low, high)
    }
}

/// Translates the instructions of one block, in order.
pub(super) struct Translator<'a> {
    variant: &'a Variant,
    mode: Mode,
    constants: &'a mut Constants,
    /// The current instruction, and the rest of its block.
    site: &'a Site,
    later: &'a [Site],
    block: &'a [Site],
    steps: Vec<Step>,
    known: lanewise::Known,
    /// What the last step does, if it is a plain branch.
    pub branch: Option<Branch>,
}

impl<'a> Translator<'a> {
    /// `block` must not be empty.
    pub fn new(
        variant: &'a Variant,
        mode: Mode,
        constants: &'a mut Constants,
        block: &'a [Site],
    ) -> Self {
        Self {
            variant,
            mode,
            constants,
            site: &block[0],
            later: &[],
            block,
            steps: Vec::new(),
            known: lanewise::Known::default(),
            branch: None,
        }
    }

    /// The steps of the instruction at `position`.
    pub fn translate(&mut self, position: usize) -> Vec<Step> {
        (self.site, self.later) = (&self.block[position], &self.block[position + 1..]);
        if let Some(problem) = &self.site.refusal {
            self.stop(problem.clone());
        } else if self.site.runs(self.mode)
            && let Err(Unsupported(reason)) = self.instruction_steps()
        {
            self.stop(Problem::unsupported(reason));
        }
        self.known.advance(self.site);
        std::mem::take(&mut self.steps)
    }

    fn instruction_steps(&mut self) -> Translation {
        match self.site.opcode().encoding() {
            Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc | Encoding::Sopk => self.scalar_alu(),
            Encoding::Sopp => self.control(),
            Encoding::Smrd => self.scalar_memory(),
            Encoding::Vopc => self.compare(),
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vop3 => self.vector_alu(),
            Encoding::Ds => self.data_share(),
            Encoding::Mubuf | Encoding::Mtbuf => self.buffer(),
            Encoding::Flat => self.flat(),
            Encoding::Vintrp => self.interpolation(),
            Encoding::Mimg => self.image(),
            Encoding::Exp => self.export(),
        }
    }

    fn instruction(&self) -> &'a Instruction {
        &self.site.instruction
    }

    /// Adds a step that has loops over lanes.
    fn vectorized(
        &mut self,
        step: impl Fn(&mut Wave, &mut Context<'_>) -> Verdict + Send + Sync + 'static,
    ) {
        self.steps.push(self.compile(step));
    }

    fn compile(
        &self,
        step: impl Fn(&mut Wave, &mut Context<'_>) -> Verdict + Send + Sync + 'static,
    ) -> Step {
        step::compile(step, self.variant.portable)
    }

    /// Adds a step that gains nothing from the host's vector instructions.
    fn plain(
        &mut self,
        step: impl Fn(&mut Wave, &mut Context<'_>) -> Verdict + Send + Sync + 'static,
    ) {
        self.steps.push(Box::new(step));
    }

    /// The same, for a step that touches only registers and cannot fail.
    fn simple(&mut self, step: impl Fn(&mut Wave) + Send + Sync + 'static) {
        self.plain(move |wave, _| {
            step(wave);
            Ok(())
        });
    }

    /// Records the lanes of a memory instruction, for those whose main step does not.
    fn join_queue(&mut self) {
        let queue = Queue::of(self.instruction())[0];
        self.simple(move |wave| wave.recent.push(queue, wave.exec()));
    }

    fn stop(&mut self, problem: Box<Problem>) {
        self.plain(move |_, _| Err(problem.clone()));
    }

    /// Translates the instruction twice, and lets `test` choose each time that it runs.
    fn either(
        &mut self,
        test: impl Fn(&Wave) -> bool + Send + Sync + 'static,
        if_true: impl FnOnce(&mut Self),
        if_false: impl FnOnce(&mut Self),
    ) {
        let first = self.steps.len();
        if_true(self);
        let if_true = self.steps.split_off(first);
        if_false(self);
        let if_false = self.steps.split_off(first);
        self.plain(move |wave, context| {
            run_all(if test(wave) { &if_true } else { &if_false }, wave, context)
        });
    }

    fn slot(&self, register: Register) -> Slot {
        self.variant.declared.slot(register.index)
    }

    /// The scalar destination at `position`. A compare has none, and writes nothing there.
    fn scalar_def(&self, position: usize) -> Slot {
        let def = self.instruction().defs.get(position);
        def.map_or(Slot::temporary(0), |&def| self.slot(def))
    }

    /// The first row of the vector destination.
    fn vector_def(&self) -> Row {
        Row::vgpr(self.instruction().defs.first().map_or(0, |def| def.index))
    }

    /// The registers of the source at `position`, or none if it is not registers.
    fn use_register(&self, position: usize) -> Register {
        let source = self.instruction().uses.get(position);
        let register = source.and_then(|source| source.operand.register());
        register.unwrap_or(Register::vgprs(0, 0))
    }

    /// The first row of the source at `position`, which must be VGPRs to be of any use.
    fn vector_use(&self, position: usize) -> Row {
        Row::vgpr(self.use_register(position).index)
    }

    /// The source at `position`, which must not be a VGPR.
    fn scalar_use(&mut self, position: usize) -> Scalar {
        let instruction = self.instruction();
        let operand = instruction.uses[position].operand;
        let temporary = Slot::temporary(position);
        match operand {
            Operand::Register(register) => Scalar::of_slot(self.slot(register)),
            Operand::Scc => Scalar::of_slot(Slot::SCC),
            Operand::Vccz | Operand::Execz => {
                let mask = match operand {
                    Operand::Vccz => self.slot(Register::VCC),
                    _ => Slot::EXEC,
                };
                self.simple(move |wave| {
                    let is_zero = wave.scalars.get::<u64>(mask) == 0;
                    wave.scalars.set(temporary, u64::from(is_zero));
                });
                Scalar::of_slot(temporary)
            }
            Operand::LdsDirect => {
                self.read_lds_directly(temporary);
                Scalar::of_slot(temporary)
            }
            _ => {
                let bits = operand.constant_bits(instruction.opcode.uses()[position]);
                Scalar::of_constant(bits.unwrap_or_default())
            }
        }
    }
}
