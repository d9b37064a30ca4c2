//! Turns a CF instruction's clause, or its transfer of data, into steps.
//!
//! Everything that the code and the launch's constants decide is decided here, once. A step is left
//! with only the work that depends on data.

mod arithmetic;
mod clause;
mod conditions;
mod doubles;
mod fetch;
mod formats;
mod gds;
mod graphics;
mod group;
mod hazards;
mod lanewise;
mod lds;
mod load;
mod operands;
mod rat;
mod rules;
mod scratch;
mod targets;
mod texture;

use rustc_hash::FxHashSet;
use wavestep_isa::r600::{Cf, Channel, ControlOp, Fetch, Gpr, MemoryWriteOp};

use super::Variant;
use super::effect::Effect;
use super::indexed::{Beyond, Index, IndexedGpr};
use super::lower::Meaning;
use super::node::{Folded, Instruction, Piece, Site};
use super::setup::AluConstants;
use super::wave::{Mask, Target, Wave, rows};
use crate::device::code_cache::Fetcher;
use crate::exec::problem::{Problem, Verdict};
use crate::exec::rows::{Constants, Input, Row};
use crate::exec::step;
use crate::math::Flush;
use crate::memory::access::Context;
use crate::{FindingKind, GprChannel};

/// The emulator does not execute this instruction, for this reason.
#[derive(Clone, Copy)]
pub(super) struct Unsupported(&'static str);

pub(super) const GRAPHICS: Unsupported =
    Unsupported("it belongs to geometry shaders, tessellation or stream output");
const NO_DRAW: Unsupported = Unsupported("it needs a draw");
pub(super) const DEBUGGER: Unsupported = Unsupported("it needs a debugger or a host");
pub(super) const UNDEFINED: Unsupported = Unsupported("no source that we have says what it does");
const SHARED: Unsupported = Unsupported("it uses registers or LDS that work-groups share");

impl From<Unsupported> for Box<Problem> {
    fn from(Unsupported(reason): Unsupported) -> Self {
        Problem::unsupported(reason)
    }
}

/// A problem here stops the launch when the current instruction is reached.
type Translation<T = ()> = Result<T, Box<Problem>>;

/// Translates one node.
pub(super) struct Translator<'a> {
    variant: &'a Variant,
    code: &'a Fetcher<'a>,
    /// The launch's constants, and those of them that have been read.
    given: &'a AluConstants,
    folded: Vec<Folded>,
    constants: &'a mut Constants,
    /// The current instruction.
    site: Site,
    piece: Piece,
    finished: Vec<Piece>,
    /// How many temporary rows the current instruction has taken.
    temporaries: usize,
    /// The rows that hold no denormal in any active lane.
    flushed: FxHashSet<Row>,
    /// The program's, unless `SET_MODE` has changed it for the rest of the clause.
    float_mode: u8,
    clause: clause::State,
    in_fetch_shader: bool,
}

impl<'a> Translator<'a> {
    pub fn new(
        variant: &'a Variant,
        code: &'a Fetcher<'a>,
        given: &'a AluConstants,
        constants: &'a mut Constants,
        site: Site,
    ) -> Self {
        Self {
            variant,
            code,
            given,
            folded: Vec::new(),
            constants,
            site,
            piece: Piece::default(),
            finished: Vec::new(),
            temporaries: 0,
            flushed: FxHashSet::default(),
            float_mode: variant.float_mode,
            clause: clause::State::default(),
            in_fetch_shader: false,
        }
    }

    pub fn translate(mut self, cf: &Cf) -> (Vec<Piece>, Vec<Folded>) {
        let translation = match cf {
            Cf::Control(control) if control.op == ControlOp::CallFs => self.fetch_shader(),
            Cf::Control(_) => return Default::default(),
            Cf::Alu(clause) => self.alu_clause(clause),
            Cf::Fetch(clause) => self.fetch_clause(clause),
            Cf::Rat(rat) => self.rat(rat),
            Cf::Memory(write) if write.op == MemoryWriteOp::Scratch => self.scratch_export(write),
            Cf::Export(export) => self.export(export),
            Cf::Memory(write) => self.stream_output(write),
        };
        if let Err(problem) = translation {
            self.report(problem.fatal_if(true));
        }
        self.end_piece();
        (self.finished, self.folded)
    }

    fn end_piece(&mut self) {
        self.finished.push(std::mem::take(&mut self.piece));
    }

    /// Moves on to an ALU group, a fetch, or a CF instruction of the fetch shader.
    fn issue(&mut self) {
        if self.variant.is_stepped {
            // Registers may be changed in the pause.
            self.flushed.clear();
            self.end_piece();
        }
        self.piece.issued += 1;
    }

    /// Moves on to an instruction, which has every temporary row to itself.
    fn begin(&mut self, site: &Site) {
        self.site = site.clone();
        self.temporaries = 0;
    }

    fn temporary(&mut self) -> Row {
        self.temporaries += 1;
        let row = rows::temporary(self.temporaries - 1);
        self.flushed.remove(&row);
        row
    }

    fn add(&mut self, step: super::wave::Step) {
        self.piece.steps.push(step);
        self.piece.meanings.push(None);
        self.piece
            .sites
            .push((self.site.clone(), self.piece.issued));
    }

    /// Says what the last step does, so that host code can do it.
    #[inline(never)]
    fn means(&mut self, meaning: Meaning) {
        self.piece.meanings.pop();
        self.piece.meanings.push(Some(meaning));
    }

    /// Adds a step that has loops over lanes.
    fn vectorized(
        &mut self,
        step: impl Fn(&mut Wave, &mut Context<'_>) -> Verdict + Send + Sync + 'static,
    ) {
        self.add(step::compile(step, self.variant.portable));
    }

    /// Adds a step that gains nothing from the host's vector instructions.
    fn plain(&mut self, step: impl Fn(&mut Wave) -> Verdict + Send + Sync + 'static) {
        self.add(Box::new(move |wave, _| step(wave)));
    }

    /// Adds a step that reports `problem`.
    fn report(&mut self, problem: Box<Problem>) {
        self.plain(move |_| Err(problem.clone()));
    }

    /// Tells the checks of something that happens at this point.
    fn declare(&mut self, effect: Effect) {
        self.piece.summary.add(&effect);
        let position = self.piece.steps.len();
        (self.piece.effects).push((position, self.site.clone(), effect));
    }

    fn declare_address(&mut self, address: &Input, lanes: Mask) {
        self.declare(Effect::Steer(
            "takes an address from",
            address.clone(),
            lanes,
        ));
    }

    /// The row of a register that the program must have declared.
    fn declared_row(&self, register: GprChannel) -> Translation<Row> {
        let declared = self.variant.gprs;
        if register.gpr < declared {
            return Ok(rows::gpr(register.gpr, register.channel));
        }
        let predicate = format!(
            "uses {register}, but the program declares {declared} registers; declare at least {}",
            u32::from(register.gpr) + 1
        );
        Err(Problem::new(FindingKind::UndeclaredRegister, predicate).register(register))
    }

    /// The base must be declared, wherever the index leads.
    fn indexed(
        &self,
        base: GprChannel,
        index: Index,
        lanes: Mask,
        beyond: Beyond,
    ) -> Translation<IndexedGpr> {
        self.declared_row(base)?;
        Ok(IndexedGpr {
            base,
            index,
            lanes,
            declared: self.variant.gprs,
            beyond,
        })
    }

    /// For singles, and for doubles.
    fn flush(&self) -> [Flush; 2] {
        [4, 6].map(|low| Flush::unless_allowed((self.float_mode >> low).into()))
    }

    fn gather(&mut self, from: IndexedGpr) -> Row {
        let to = self.temporary();
        self.declare(Effect::Gather(from, to));
        self.vectorized(
            #[inline(always)]
            move |wave, _| from.gather(wave, to),
        );
        to
    }

    fn scatter(&mut self, from: Row, to: IndexedGpr) {
        self.flushed.clear();
        self.declare(Effect::Scatter(from, to));
        self.vectorized(
            #[inline(always)]
            move |wave, _| to.scatter(wave, from),
        );
    }

    /// Reads a register for a fetch or a write, where only the loop index can be added.
    fn read_gpr(&mut self, gpr: Gpr, channel: Channel) -> Translation<Row> {
        let register = GprChannel::new(gpr.index, channel);
        if gpr.relative {
            let from = self.indexed(register, Index::Loop, Mask::Active, Beyond::FirstRegister)?;
            Ok(self.gather(from))
        } else {
            self.declared_row(register)
        }
    }

    /// Writes one likewise. `from` is left with anything.
    fn write_gpr(&mut self, from: Row, gpr: Gpr, channel: Channel) -> Translation {
        let (register, lanes) = (GprChannel::new(gpr.index, channel), Mask::Active);
        if gpr.relative {
            let beyond = match self.site.instruction {
                Instruction::Fetch(Fetch::Memory(_)) | Instruction::Cf(_) => Beyond::FirstRegister,
                _ => Beyond::Dropped,
            };
            self.scatter(from, self.indexed(register, Index::Loop, lanes, beyond)?)
        } else {
            let row = self.declared_row(register)?;
            self.transfer(from, Target { row, lanes });
        }
        Ok(())
    }
}

fn illegal_clause(predicate: String) -> Box<Problem> {
    Problem::new(FindingKind::IllegalClause, predicate)
}
