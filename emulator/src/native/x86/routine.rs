//! A routine's parts in turn, and those that are not spans.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{EAX, RAX, RCX, RDX};

use super::assembler::Operand::{Byte, Dword};
use super::assembler::{Address, Assembler, Label, put};
use super::registers::Registers;
use super::{CONSTANTS, Code, Emitter, Reach, at, in_pad};
use crate::Extension;
use crate::native::ir::{Branch, Screen, Span, Work};
use crate::native::pad::{Link, Pad};
use crate::native::schedule::Schedule;

/// `active` is the pair of words with the active lanes, and `next_window` says which of the pad's
/// windows the next load takes.
pub(in crate::native) fn compile(
    works: &[Work<'_>],
    active: u16,
    extension: Extension,
    next_window: &mut usize,
) -> Code {
    let nothing = Span::default();
    let schedule_of = |work: &Work<'_>| {
        Schedule::new(if let Work::Span(span) = work {
            span
        } else {
            &nothing
        })
    };
    let schedules: Vec<_> = works.iter().map(schedule_of).collect();
    let mut code = Assembler::new();
    let mut emitter = Emitter {
        span: &nothing,
        schedule: &schedules[0],
        is_wide: extension == Extension::Avx512,
        failure: code.label(),
        code,
        constants: Vec::new(),
        reach: Reach::default(),
        registers: Registers::default(),
        asides: Vec::new(),
        next_window: *next_window,
    };
    let mut entries = Vec::new();
    for (position, (work, schedule)) in works.iter().zip(&schedules).enumerate() {
        let first_work = works[position..]
            .iter()
            .find(|it| !matches!(it, Work::Screen(_)));
        let pays = matches!(first_work, Some(Work::Span(_) | Work::Branch(_)));
        entries.push(pays.then_some(emitter.code.length() as u32));
        let leave = emitter.aside(move |this| this.leave(position));
        match work {
            Work::Screen(screen) => emitter.screen(screen, active, leave),
            Work::Span(span) => emitter.span(span, schedule, leave),
            &Work::Branch(branch) => emitter.branch(branch, leave),
            Work::Steps => emitter.code.jump(Jmp_rel32_64, leave),
        }
    }
    emitter.leave(works.len());
    while let Some((label, aside)) = emitter.asides.pop() {
        emitter.code.place(label);
        aside(&mut emitter);
    }
    *next_window = emitter.next_window;
    Code {
        bytes: emitter.code.finish(),
        constants: emitter.constants,
        entries,
        reach: emitter.reach,
    }
}

impl Emitter<'_> {
    fn leave(&mut self, position: usize) {
        put!(self.code, Mov_rm64_imm32, RAX, Dword(position as i32));
        self.code.put(VEX_Vzeroupper, &[], None);
        self.code.put(Retnq, &[], None);
    }

    /// RDX has the address of the first register's.
    fn tainted_lanes(&mut self, register: usize) -> Address {
        self.reach.tainted_lanes = self.reach.tainted_lanes.max(register + 1);
        at(RDX, size_of::<u64>() * register)
    }

    fn screen(
        &mut self,
        &Screen {
            footprint,
            memories,
        }: &Screen<'_>,
        active: u16,
        leave: Label,
    ) {
        put!(
            self.code,
            Mov_r64_rm64,
            RDX,
            in_pad(offset_of!(Pad, tainted_lanes))
        );
        put!(self.code, Mov_r64_rm64, RCX, self.words(active, 2));
        put!(self.code, Xor_r64_rm64, RAX, RAX);
        for register in footprint.reads(false) {
            put!(self.code, Or_r64_rm64, RAX, self.tainted_lanes(register));
        }
        put!(self.code, And_r64_rm64, RAX, RCX);
        for register in footprint.reads(true) {
            put!(self.code, Or_r64_rm64, RAX, self.tainted_lanes(register));
        }
        for memory in (0..memories.len()).filter(|&it| memories[it]) {
            put!(
                self.code,
                Or_r64_rm64,
                RAX,
                in_pad(offset_of!(Pad, tainted_memories) + size_of::<u64>() * memory)
            );
        }
        self.code.jump(Jne_rel32_64, leave);
        for register in footprint.writes(true) {
            put!(self.code, Mov_rm64_r64, self.tainted_lanes(register), RAX);
        }
        put!(self.code, Not_rm64, RCX);
        for register in footprint.writes(false) {
            put!(self.code, And_rm64_r64, self.tainted_lanes(register), RCX);
        }
    }

    fn branch(&mut self, branch: Branch, leave: Label) {
        let room = in_pad(offset_of!(Pad, room));
        let instructions = Dword(branch.instructions.max(1).into());
        put!(self.code, Cmp_rm64_imm32, room, instructions);
        self.code.jump(Jb_rel32_64, leave);
        put!(self.code, Mov_r64_rm64, RDX, in_pad(offset_of!(Pad, node)));
        put!(
            self.code,
            Shl_rm64_imm8,
            RDX,
            Byte(size_of::<[Link; 2]>().ilog2() as u8)
        );
        put!(self.code, Add_r64_rm64, RDX, in_pad(offset_of!(Pad, links)));
        // The host cannot forward a store of one dword to a load of two.
        put!(self.code, Mov_r32_rm32, EAX, self.words(branch.tested, 1));
        put!(
            self.code,
            Or_r32_rm32,
            EAX,
            self.words(branch.tested + 1, 1)
        );
        let taken = self.code.label();
        self.code.jump(
            if branch.is_taken_if_zero {
                Je_rel32_64
            } else {
                Jne_rel32_64
            },
            taken,
        );
        // Each way has a jump of its own, which always goes to the same routine.
        for way in 0..2 {
            let field = |offset| at(RDX, size_of::<Link>() * way + offset);
            put!(self.code, Mov_r64_rm64, RAX, field(offset_of!(Link, code)));
            put!(self.code, Test_rm64_r64, RAX, RAX);
            self.code.jump(Je_rel32_64, leave);
            put!(self.code, Sub_rm64_imm32, room, instructions);
            put!(
                self.code,
                Mov_r64_rm64,
                CONSTANTS,
                field(offset_of!(Link, constants))
            );
            put!(self.code, Mov_r64_rm64, RCX, field(offset_of!(Link, node)));
            put!(self.code, Mov_rm64_r64, in_pad(offset_of!(Pad, node)), RCX);
            put!(self.code, Jmp_rm64, RAX);
            if way == 0 {
                self.code.place(taken);
            }
        }
    }
}
