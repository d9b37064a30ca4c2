//! Encodes a routine for x86-64, with AVX2 or AVX-512.
//!
//! A span's code computes the early scalars, loops over the strips, computes the late scalars, and
//! commits: first the stores, then the rings, the rows and the words.

mod assembler;
mod codes;
mod masks;
mod memory;
mod registers;
mod relay;
mod routine;
mod scalar;
mod vector;

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{self, *};

use super::ir::{Span, VectorOp};
use super::pad::{Pad, Ring, Strip};
use super::schedule::{Schedule, Task};
use crate::exec::lanes::Lanes;
use crate::exec::rows::Row;
use assembler::Operand::{Byte, Dword};
use assembler::{Address, Assembler, Label, put};
use codes::{Codes, MOVE, STORE};
use registers::Registers;
pub(super) use relay::relay;
pub(super) use routine::compile;

// RAX, RCX and RDX hold nothing from one operation to the next.
const PAD: Register = RDI;
const ROWS: Register = R8;
const WORDS: Register = R9;
const CONSTANTS: Register = R10;
/// Where the current strip starts, in bytes of a row and in bytes of a mask.
const STRIP: Register = RSI;
const STRIP_BITS: Register = R11;

/// MXCSR with every exception masked and already flagged, since raising a flag is slow.
const DEFAULT_MODE: u32 = 0x1fbf;
const DENORMALS_ARE_ZEROS: u32 = 0x40;

pub(super) struct Code {
    pub bytes: Vec<u8>,
    pub constants: Vec<Strip>,
    /// Where each part starts, if a call from there would get any work done.
    pub entries: Vec<Option<u32>>,
    pub reach: Reach,
}

/// How many of each thing code needs its frame to have.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    pub rows: usize,
    pub words: usize,
    pub rings: usize,
    pub tainted_lanes: usize,
}

impl Reach {
    pub fn max(self, other: Self) -> Self {
        Self {
            rows: self.rows.max(other.rows),
            words: self.words.max(other.words),
            rings: self.rings.max(other.rings),
            tainted_lanes: self.tainted_lanes.max(other.tainted_lanes),
        }
    }

    #[inline(always)]
    pub fn is_within(self, other: Self) -> bool {
        (self.rows <= other.rows)
            & (self.words <= other.words)
            & (self.rings <= other.rings)
            & (self.tainted_lanes <= other.tainted_lanes)
    }
}

/// Code for rare cases, which goes after the rest.
type Aside<'s> = Box<dyn FnOnce(&mut Emitter<'s>) + 's>;

struct Emitter<'s> {
    span: &'s Span,
    schedule: &'s Schedule,
    /// Whether it is for AVX-512.
    is_wide: bool,
    code: Assembler,
    constants: Vec<Strip>,
    reach: Reach,
    registers: Registers,
    asides: Vec<(Label, Aside<'s>)>,
    /// Where a guard goes when it fails.
    failure: Label,
    next_window: usize,
}

fn in_pad(offset: usize) -> Address {
    Address(PAD, Option::None, offset)
}

fn at(base: Register, offset: usize) -> Address {
    Address(base, Option::None, offset)
}

impl<'s> Emitter<'s> {
    /// `leave` is where the steps take over.
    fn span(&mut self, span: &'s Span, schedule: &'s Schedule, leave: Label) {
        (self.span, self.schedule) = (span, schedule);
        self.registers = Registers::new(span, schedule, if self.is_wide { 32 } else { 16 });
        self.failure = self.aside(move |this| {
            this.set_mode(DEFAULT_MODE);
            this.code.jump(Jmp_rel32_64, leave);
        });
        self.set_mode(DEFAULT_MODE | DENORMALS_ARE_ZEROS);
        self.scalars(false);
        if !schedule.tasks.is_empty() {
            self.strips();
        }
        self.scalars(true);
        self.commit();
        self.set_mode(DEFAULT_MODE);
    }

    fn set_mode(&mut self, mode: u32) {
        if self.schedule.drops_denormals {
            put!(self.code, VEX_Vldmxcsr_m32, self.constant(mode));
        }
    }

    fn aside(&mut self, code: impl FnOnce(&mut Self) + 's) -> Label {
        let label = self.code.label();
        let now = (self.span, self.schedule, self.failure);
        let later = move |this: &mut Self| {
            (this.span, this.schedule, this.failure) = now;
            code(this);
        };
        self.asides.push((label, Box::new(later)));
        label
    }

    fn of(&self, codes: Codes) -> iced_x86::Code {
        codes[usize::from(self.is_wide)]
    }

    fn strip_lanes(&self) -> usize {
        if self.is_wide { 16 } else { 8 }
    }

    fn pattern(&mut self, lane: impl Fn(usize) -> u32) -> Address {
        let strip = Strip(std::array::from_fn(lane));
        let known = self.constants.iter().position(|it| *it == strip);
        self.constants.extend(known.is_none().then_some(strip));
        at(
            CONSTANTS,
            size_of::<Strip>() * known.unwrap_or(self.constants.len() - 1),
        )
    }

    fn constant(&mut self, bits: u32) -> Address {
        self.pattern(|_| bits)
    }

    /// Where the pointer to a row is.
    fn row_pointer(&mut self, row: Row) -> Address {
        self.reach.rows = self.reach.rows.max(usize::from(row.0) + 1);
        at(ROWS, size_of::<usize>() * usize::from(row.0))
    }

    /// Where the pointer is to the row that stands in for the span's written row with this position.
    fn stand_in(position: usize) -> Address {
        in_pad(offset_of!(Pad, rows) + size_of::<usize>() * position)
    }

    /// The current strip of a row. Its address is good until RAX changes.
    fn strip_of(&mut self, pointer: Address) -> Address {
        put!(self.code, Mov_r64_rm64, RAX, pointer);
        at(RAX, 0).plus(STRIP, 1)
    }

    fn words(&mut self, first: u16, count: usize) -> Address {
        self.reach.words = self.reach.words.max(usize::from(first) + count);
        at(WORDS, 4 * usize::from(first))
    }

    /// `body` is given the label of the next turn.
    fn for_each_strip(&mut self, body: impl FnOnce(&mut Self, Label)) {
        for counter in [STRIP, STRIP_BITS] {
            put!(self.code, Xor_r64_rm64, counter, counter);
        }
        let (top, next) = (self.code.here(), self.code.label());
        body(self, next);
        self.code.place(next);
        let lanes = self.strip_lanes() as i32;
        put!(self.code, Add_rm64_imm32, STRIP_BITS, Dword(lanes / 8));
        put!(self.code, Add_rm64_imm32, STRIP, Dword(4 * lanes));
        put!(
            self.code,
            Cmp_rm64_imm32,
            STRIP,
            Dword(size_of::<Lanes>() as i32)
        );
        self.code.jump(Jb_rel32_64, top);
    }

    fn strips(&mut self) {
        let tasks = &self.schedule.tasks;
        let has_access =
            !self.span.stores.is_empty() || self.span.vectors.iter().any(|it| it.is_load());
        let skips_idle = has_access || tasks.len() > 3 * self.span.rows.len() + 8;
        self.for_each_strip(|this, next| {
            if skips_idle {
                let idle = this.aside(move |this| this.idle_strip(next));
                this.jump_if_idle(idle);
            }
            this.load_active();
            for (position, (task, operands)) in tasks.iter().enumerate() {
                this.registers.begin(position);
                match *task {
                    Task::Define(value, VectorOp::LoadGlobal(_, extra)) => {
                        this.load_global(value, operands, extra)
                    }
                    Task::Define(value, VectorOp::LoadPrivate(address)) => {
                        this.load_private(value, address)
                    }
                    Task::Define(value, op) => this.compute(value, op, operands),
                    Task::WriteRow(position) => this.write_row(position),
                    Task::StageStore(position) => this.stage_store(position),
                    Task::Forbid(test) => {
                        let found = this.test(test, operands);
                        this.jump_if_any(found, this.failure);
                    }
                    Task::Mask(scalar, test) => {
                        let found = this.test(test, operands);
                        this.bits_of(found);
                        this.shift_into(scalar);
                    }
                }
            }
        });
    }

    /// A strip with no active lane keeps its rows.
    fn idle_strip(&mut self, next: Label) {
        let copy = self.temporary(0);
        for (position, write) in self
            .span
            .rows
            .iter()
            .enumerate()
            .filter(|it| it.1.is_masked)
        {
            let pointer = self.row_pointer(write.row);
            put!(self.code, self.of(MOVE), copy, self.strip_of(pointer));
            put!(
                self.code,
                self.of(STORE),
                self.strip_of(Self::stand_in(position)),
                copy
            );
        }
        for (task, _) in &self.schedule.tasks {
            if let Task::Mask(scalar, _) = *task {
                put!(
                    self.code,
                    Shr_rm64_imm8,
                    Self::slot(scalar),
                    Byte(self.strip_lanes() as u8)
                );
            }
        }
        self.code.jump(Jmp_rel32_64, next);
    }

    fn write_row(&mut self, position: usize) {
        let write = self.span.rows[position];
        let mut value = self.register(write.value);
        if write.is_masked {
            let pointer = self.row_pointer(write.row);
            let old = self.strip_of(pointer);
            value = self.keep_inactive(value, old);
        }
        put!(
            self.code,
            self.of(STORE),
            self.strip_of(Self::stand_in(position)),
            value
        );
    }

    fn commit(&mut self) {
        (0..self.span.stores.len()).for_each(|position| self.commit_store(position));
        self.record_lanes();
        for (position, write) in self.span.rows.iter().enumerate() {
            let pointers = [self.row_pointer(write.row), Self::stand_in(position)];
            put!(self.code, Mov_r64_rm64, RAX, pointers[0]);
            put!(self.code, Mov_r64_rm64, RCX, pointers[1]);
            put!(self.code, Mov_rm64_r64, pointers[0], RCX);
            put!(self.code, Mov_rm64_r64, pointers[1], RAX);
        }
        for write in &self.span.words {
            self.load_scalar(RAX, write.value);
            if write.is_pair {
                put!(self.code, Mov_rm64_r64, self.words(write.word, 2), RAX);
            } else {
                put!(self.code, Mov_rm32_r32, self.words(write.word, 1), EAX);
            }
        }
    }

    fn record_lanes(&mut self) {
        if self.span.rings.is_empty() {
            return;
        }
        put!(self.code, Mov_r64_rm64, RDX, in_pad(offset_of!(Pad, rings)));
        put!(
            self.code,
            Mov_r64_rm64,
            RCX,
            self.words(self.span.active, 2)
        );
        for &(ring, has_lanes) in &self.span.rings {
            self.reach.rings = self.reach.rings.max(usize::from(ring) + 1);
            let field = |offset| at(RDX, size_of::<Ring>() * usize::from(ring) + offset);
            let (count, entries) = (
                field(offset_of!(Ring, count)),
                field(offset_of!(Ring, entries)),
            );
            put!(self.code, Mov_r64_rm64, RAX, count);
            put!(self.code, Add_rm64_imm32, RAX, Dword(1));
            put!(self.code, Mov_rm64_r64, count, RAX);
            put!(
                self.code,
                And_rm64_imm32,
                RAX,
                Dword(Ring::DEPTH as i32 - 1)
            );
            if has_lanes {
                put!(self.code, Mov_rm64_r64, entries.plus(RAX, 8), RCX);
            } else {
                put!(self.code, Mov_rm64_imm32, entries.plus(RAX, 8), Dword(0));
            }
        }
    }
}
