//! Inserts `s_nop` where the hardware does not wait for a result by itself.
//!
//! Needs: no instruction is removed later.
//! The rules are those of `docs/checks.md` that selected code can meet, the unconfirmed ones too.

use wavestep_isa::Chip;
use wavestep_isa::si::{Encoding, File, Instruction, Opcode, Operand, Register};

use super::code::{Code, Line, instruction};
use super::recent::{Guard, Recent, insert_guards};

/// No rule asks for more wait states.
const LONGEST: u8 = 5;

/// Its age counts the wait states since.
#[derive(Clone, Copy, PartialEq)]
enum Event {
    VectorUnitWrote(Register),
    ScalarUnitWrote(Register),
    /// A store of more than 64 bits, which is still reading its data. An image's never is.
    WideStore(Register),
    ModeWritten,
    Interpolated(Register),
}

pub fn insert_wait_states(code: &mut Code, chip: Chip) {
    insert_guards(code, |recent, line| step(recent, line, chip));
}

/// The wait states that must lie between `event` and `line`.
fn required(event: Event, line: &Line, chip: Chip) -> u8 {
    let (Instruction { opcode, uses, .. }, encoding) =
        (&line.instruction, line.instruction.encoding());
    let is_operand = |index: usize, written: Register| {
        uses.get(index)
            .and_then(|source| source.operand.register())
            .is_some_and(|read| read.overlaps(written))
    };
    let is_read = |written| (0..uses.len()).any(|index| is_operand(index, written));
    let is_old_smrd = encoding == Encoding::Smrd && chip.si().scalar_load_hazard;
    match (event, *opcode) {
        (Event::VectorUnitWrote(written), _) if encoding.is_vmem() && is_read(written) => 5,
        (Event::VectorUnitWrote(written), _) if is_old_smrd && is_read(written) => 4,
        (Event::VectorUnitWrote(written), Opcode::VReadlaneB32 | Opcode::VWritelaneB32)
            if is_operand(1, written) =>
        {
            4
        }
        (Event::VectorUnitWrote(written), Opcode::VDivFmasF32 | Opcode::VDivFmasF64)
            if written.overlaps(Register::VCC) =>
        {
            4
        }
        (Event::ScalarUnitWrote(written), _)
            if is_old_smrd
                && opcode.uses().first().and_then(|ty| ty.dwords()) == Some(4)
                && is_operand(0, written) =>
        {
            4
        }
        (Event::ScalarUnitWrote(Register::M0), Opcode::SSendmsg) => 1,
        (Event::WideStore(data), _)
            if encoding.is_valu() && line.writes().iter().any(|written| written.overlaps(data)) =>
        {
            1
        }
        (Event::Interpolated(written), Opcode::VReadlaneB32 | Opcode::VReadfirstlaneB32)
            if is_read(written) =>
        {
            1
        }
        (Event::ModeWritten, Opcode::SSetregImm32B32) => 1,
        _ => 0,
    }
}

fn step(recent: &mut Recent<Event>, line: &Line, chip: Chip) -> Guard {
    let missing = recent
        .0
        .iter()
        .map(|&(event, age)| required(event, line, chip).saturating_sub(age))
        .max()
        .unwrap_or(0);
    recent.0.retain_mut(|(_, age)| {
        *age += missing + 1;
        *age < LONGEST
    });
    let current = &line.instruction;
    let wrote = if current.encoding().is_valu() {
        Event::VectorUnitWrote
    } else {
        Event::ScalarUnitWrote
    };
    let scalars = current
        .defs
        .iter()
        .copied()
        .filter(|def| def.file == File::Scalar && current.encoding() != Encoding::Smrd);
    let wide = current
        .store_data()
        .filter(|data| data.count > 2 && current.encoding() != Encoding::Mimg)
        .map(Event::WideStore);
    let mode = (current.opcode == Opcode::SSetregImm32B32).then_some(Event::ModeWritten);
    let interpolated =
        (current.encoding() == Encoding::Vintrp).then(|| Event::Interpolated(current.defs[0]));
    for event in scalars
        .map(wrote)
        .chain(wide)
        .chain(mode)
        .chain(interpolated)
    {
        recent.add(event, 0);
    }
    match missing.checked_sub(1) {
        Some(extra) => Guard::Before(instruction(
            Opcode::SNop,
            [],
            [Operand::Immediate(extra.into())],
        )),
        None => Guard::None,
    }
}
