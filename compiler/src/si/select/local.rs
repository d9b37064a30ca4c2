//! Accesses to local memory.

use wavestep_ir::{AtomicOp, BinaryOp, Value};
use wavestep_isa::si::{Modifiers, Opcode};

use super::emit::Draft;
use super::memory::Action;
use super::opcodes;
use super::{Selector, Words};
use crate::regalloc::{Bank, Constraint, Kind, Temp, Word};
use crate::si::machine::Machine;

/// An access's offset is below this, leaving room for its later pieces.
const OFFSET_LIMIT: u32 = (1 << 16) - 64;
/// The bytes that the offsets of `ds_read2_b32` reach.
const PAIR_WINDOW: u32 = 1024;
/// How many instructions a read may move up to join another.
const PAIRING_DISTANCE: usize = 24;

/// A `ds_read_b32` of the current block.
pub struct Unpaired {
    position: usize,
    base: Temp,
    offset: u32,
}

/// The offsets of two elements of this size, where the instruction's fields can hold them.
fn pair_modifiers(offsets: [u32; 2], size: u32) -> Option<Modifiers> {
    let [offset0, offset1] = offsets.map(|offset| {
        u8::try_from(offset / size)
            .ok()
            .filter(|_| offset % size == 0)
    });
    Some(Modifiers {
        offset0: offset0?,
        offset1: offset1?,
        ..Modifiers::default()
    })
}

impl Selector<'_> {
    pub(super) fn local_access(&mut self, value: Value, action: &Action, is_plain: bool) -> Words {
        let (inst, info) = (&self.function[value], self.setting.chip.si());
        let (base, offset) = self.base_and_offset(inst.args[0], OFFSET_LIMIT, info.ds_checks_base);
        let from_bits = base.map_or(0, |base| self.analysis.possible(base)) | offset | 16;
        let align = inst
            .op
            .access()
            .map_or(1, |access| access.align)
            .max(1 << from_bits.trailing_zeros());
        let align_at = move |skipped: u32| 1 << (align | skipped).trailing_zeros();
        let is_word_read = is_plain && matches!(action, Action::Load { bytes: 4, .. });
        let (base, offset) = match base {
            Some(base) if is_word_read && self.has_far_neighbours(base, offset) => {
                (self.window(base, offset), offset % PAIR_WINDOW)
            }
            _ => (self.in_vgprs(&self.base_words(base, 1))[0], offset),
        };
        self.bound_local_memory();
        if !is_plain || !matches!(action, Action::Load { .. }) {
            self.unpaired.clear();
        }
        let has_wide = Opcode::DsReadB128.exists_on(self.setting.chip);
        // How many words go in one instruction, and whether as two elements.
        let shape = move |skipped: u32, left: usize| {
            let fits_pair =
                |size| pair_modifiers([offset + skipped, offset + skipped + size], size).is_some();
            match (align_at(skipped), left) {
                (16.., 3..) if has_wide => (left.min(4), false),
                (8.., 4..) if fits_pair(8) => (4, true),
                (8.., 2..) => (2, false),
                (_, 2..) if fits_pair(4) => (2, true),
                _ => (1, false),
            }
        };
        self.in_pieces(
            action,
            |first, left| shape(first as u32 * 4, left).0,
            |selector, piece, skipped| {
                let (offset, bytes) = (offset + skipped, piece.bytes());
                let is_pair =
                    !matches!(piece, Action::Atomic { .. }) && shape(skipped, bytes / 4).1;
                if is_plain
                    && matches!(piece, Action::Load { bytes: 4, .. })
                    && let Some(word) = selector.pair_with_earlier(base, offset)
                {
                    return [word].into_iter().collect();
                }
                let (opcode, data, returns) = local_form(piece, is_pair);
                let mut draft = Draft::new(opcode).read(&[base]);
                for words in data {
                    draft = draft.read(&selector.in_vgprs(words));
                }
                let pair = is_pair
                    .then(|| pair_modifiers([offset, offset + bytes as u32 / 2], bytes as u32 / 2))
                    .flatten();
                draft.template.modifiers = pair.unwrap_or(Modifiers {
                    offset: offset as u16,
                    ..Modifiers::default()
                });
                draft.inst.has_effect = !is_plain || !matches!(piece, Action::Load { .. });
                let words = if returns {
                    selector.define(
                        &mut draft,
                        Bank::Vector,
                        piece.result_words(),
                        Constraint::Any,
                    )
                } else {
                    Words::new()
                };
                if opcode == Opcode::DsReadB32 && is_plain && selector.setting.optimize {
                    let position = selector.kernel.program.blocks[selector.block()].insts.len();
                    selector.unpaired.push(Unpaired {
                        position,
                        base,
                        offset,
                    });
                }
                selector.finish(draft);
                words
            },
        )
    }

    /// Whether enough reads lie in the window of `offset` that pairing them pays for a base of their own.
    fn has_far_neighbours(&self, base: Value, offset: u32) -> bool {
        // A multiple of 256 can pair without one, through `ds_read2st64_b32`.
        let is_near = |&&user: &&Value| {
            self.with_constant(user, BinaryOp::Add)
                .is_some_and(|(_, other)| {
                    other / PAIR_WINDOW == offset / PAIR_WINDOW && other % 256 != 0
                })
        };
        offset >= PAIR_WINDOW
            && self.analysis.users[base]
                .iter()
                .take(256)
                .filter(is_near)
                .nth(3)
                .is_some()
    }

    /// The address at which the window of `offset` starts.
    fn window(&mut self, base: Value, offset: u32) -> Temp {
        let key = (self.block(), base, offset / PAIR_WINDOW);
        if let Some(&start) = self.windows.get(&key) {
            return start;
        }
        let start = self.word_op(
            BinaryOp::Add,
            self.word(base),
            Word::Constant(offset - offset % PAIR_WINDOW),
        );
        let start = self.in_vgprs(&[start])[0];
        self.windows.insert(key, start);
        start
    }

    /// Turns an earlier read with this base into one that also reads the word at `offset`.
    fn pair_with_earlier(&mut self, base: Temp, offset: u32) -> Option<Word> {
        let block = self.block();
        let now = self.kernel.program.blocks[block].insts.len();
        self.unpaired
            .retain(|earlier| now - earlier.position <= PAIRING_DISTANCE);
        let forms = [(Opcode::DsRead2B32, 4), (Opcode::DsRead2st64B32, 256)];
        let form = |earlier: &Unpaired| {
            forms.iter().find_map(|&(opcode, size)| {
                Some((opcode, pair_modifiers([earlier.offset, offset], size)?))
            })
        };
        let mut candidates = self
            .unpaired
            .iter()
            .enumerate()
            .filter(|(_, earlier)| earlier.base == base);
        let (index, (opcode, modifiers)) =
            candidates.find_map(|(index, earlier)| Some((index, form(earlier)?)))?;
        let (earlier, second) = (self.unpaired.remove(index), self.fresh(Bank::Vector, 1)[0]);
        let inst = &mut self.kernel.program.blocks[block].insts[earlier.position];
        let Kind::Target(Machine::Op(template)) = &mut inst.kind else {
            return None;
        };
        (template.opcode, template.modifiers) = (opcode, modifiers);
        inst.defs[0].temps.push(second);
        Some(Word::Temp(second))
    }
}

/// The opcode, its data operands, and whether it has a result.
fn local_form(action: &Action, is_pair: bool) -> (Opcode, Vec<&[Word]>, bool) {
    let bytes = action.bytes();
    let words = bytes.div_ceil(4) >> usize::from(is_pair);
    match *action {
        Action::Load { .. } => (opcodes::local_load(bytes, is_pair), Vec::new(), true),
        Action::Store { ref data, .. } => (
            opcodes::local_store(bytes, is_pair),
            data.chunks(words).collect(),
            false,
        ),
        Action::Atomic {
            op,
            ref data,
            returns,
        } => {
            let returns = returns || op == Some(AtomicOp::Xchg);
            // Here the expected value comes first.
            (
                opcodes::local_atomic(op, words, returns),
                data.chunks(words).rev().collect(),
                returns,
            )
        }
    }
}
