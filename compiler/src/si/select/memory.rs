//! Loads, stores and atomics: which instructions, in which pieces, with which fences.

use std::ops::Range;

use smallvec::smallvec;
use wavestep_ir::{AddressSpace, AtomicOp, BinaryOp, CastOp, Op, Ordering, Scope, Value};
use wavestep_isa::si::{Opcode, Operand, Waitcnt};

use super::analysis::accessed_space;
use super::emit::Draft;
use super::opcodes::{self, VectorMemory};
use super::{Selector, Words};
use crate::analysis::accesses::split_offset;
use crate::error::Result;
use crate::regalloc::{Bank, Constraint, Kind, Word};
use crate::si::machine::{Inst, Machine};

/// What an access does, and with which words.
#[derive(Clone)]
pub enum Action {
    /// Loads the words that this mask has, of so many bytes.
    Load {
        bytes: usize,
        wanted: u64,
    },
    Store {
        bytes: usize,
        data: Words,
    },
    /// `None` compares and swaps: `data` is the new value, then the expected one.
    Atomic {
        op: Option<AtomicOp>,
        data: Words,
        returns: bool,
    },
}

impl Action {
    /// The bytes of memory that it touches.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Load { bytes, .. } | Self::Store { bytes, .. } => *bytes,
            Self::Atomic { .. } => self.result_words() * 4,
        }
    }

    /// The words of its result.
    pub fn result_words(&self) -> usize {
        match self {
            Self::Load { bytes, .. } => bytes.div_ceil(4),
            Self::Store { .. } => 0,
            Self::Atomic { op, data, .. } => data.len() / if op.is_none() { 2 } else { 1 },
        }
    }

    /// Its opcode, where it is one instruction.
    pub fn opcode(&self, encoding: VectorMemory) -> Opcode {
        match *self {
            Self::Load { bytes, .. } => encoding.load(bytes),
            Self::Store { bytes, .. } => encoding.store(bytes),
            Self::Atomic { op, .. } => encoding.atomic(op, self.result_words()),
        }
    }

    /// Sets what buffer and flat instructions have in common, and says whether there is a result.
    /// `glc` makes a load pass the first-level cache, and an atomic return the old value.
    pub fn prepare(&self, draft: &mut Draft, is_plain: bool) -> bool {
        let (glc, returns) = match *self {
            Self::Load { .. } => (!is_plain, true),
            Self::Store { .. } => (false, false),
            Self::Atomic { returns, .. } => (returns, returns),
        };
        draft.template.modifiers.glc |= glc;
        draft.inst.has_effect = !(is_plain && matches!(self, Self::Load { .. }));
        returns
    }

    /// The same from its first word on. No offset can skip the channels of a format.
    pub fn with_no_gaps(mut self) -> Self {
        match &mut self {
            Self::Load { wanted, .. } => *wanted |= u64::from(*wanted != 0),
            Self::Store { data, .. } => {
                for word in data.iter_mut().filter(|word| **word == Word::Undefined) {
                    *word = Word::Constant(0);
                }
            }
            Self::Atomic { .. } => {}
        }
        self
    }

    /// The words that must be accessed. Storing an undefined word may as well leave the old one.
    fn wanted(&self) -> u64 {
        match self {
            Self::Load { wanted, .. } => *wanted,
            Self::Store { data, .. } => (0..)
                .zip(data)
                .map(|(index, &word)| u64::from(word != Word::Undefined) << index)
                .sum(),
            Self::Atomic { .. } => 1,
        }
    }

    fn part(&self, words: Range<usize>) -> Self {
        match self {
            Self::Load { bytes, .. } => Self::Load {
                bytes: (words.len() * 4).min(*bytes),
                wanted: u64::MAX,
            },
            Self::Store { bytes, data } => Self::Store {
                bytes: (words.len() * 4).min(*bytes),
                data: data[words].into(),
            },
            Self::Atomic { .. } => self.clone(),
        }
    }
}

impl Selector<'_> {
    pub(super) fn load_action(&self, value: Value) -> Action {
        let bytes = self.setting.types.store_size(self.function[value].ty) as usize;
        let read_by = |&user: &Value| {
            if let Op::Word(index) = self.function[user].op {
                1 << index
            } else {
                u64::MAX
            }
        };
        let is_plain = self.function[value]
            .op
            .access()
            .is_none_or(|access| access.is_plain());
        let wanted = self.analysis.users[value]
            .iter()
            .map(read_by)
            .fold(if is_plain { 0 } else { u64::MAX }, |all, bits| all | bits);
        Action::Load {
            bytes,
            wanted: wanted & ((1 << bytes.div_ceil(4)) - 1),
        }
    }

    pub(super) fn store_action(&self, data: Value) -> Action {
        Action::Store {
            bytes: self.setting.types.store_size(self.function[data].ty) as usize,
            data: self.get(data),
        }
    }

    /// Performs `action` in pieces, and gives its result. `longest` says how many words one instruction
    /// can take, given the first word's index and how many are left; `emit` gets a piece and its offset.
    pub(super) fn in_pieces(
        &mut self,
        action: &Action,
        longest: impl Fn(usize, usize) -> usize,
        mut emit: impl FnMut(&mut Self, &Action, u32) -> Words,
    ) -> Words {
        if let Action::Atomic { .. } = action {
            return emit(self, action, 0);
        }
        let (mut result, mut wanted): (Words, _) = (
            smallvec![Word::Undefined; action.result_words()],
            action.wanted(),
        );
        while wanted != 0 {
            let first = wanted.trailing_zeros() as usize;
            let count = longest(first, wanted.ilog2() as usize + 1 - first);
            let words = emit(self, &action.part(first..first + count), first as u32 * 4);
            result
                .iter_mut()
                .skip(first)
                .zip(words)
                .for_each(|(place, word)| *place = word);
            wanted &= u64::MAX << (first + count);
        }
        result
    }

    /// The most words of `left` that a buffer or flat instruction takes. Only gfx7 has three.
    pub(super) fn longest_vector(&self) -> impl Fn(usize, usize) -> usize + use<> {
        let has_three = Opcode::BufferLoadDwordx3.exists_on(self.setting.chip);
        move |_, left| {
            if left == 3 && !has_three {
                2
            } else {
                left.min(4)
            }
        }
    }

    pub(super) fn access(&mut self, value: Value) -> Result<Words> {
        let inst = &self.function[value];
        let (pointer, returns) = (inst.args[0], !self.analysis.users[value].is_empty());
        let action = match inst.op {
            Op::Store(_) => self.store_action(inst.args[1]),
            Op::Atomic(op, _) => Action::Atomic {
                op: Some(op),
                data: self.get(inst.args[1]),
                returns,
            },
            Op::CompareExchange(_) => Action::Atomic {
                op: None,
                data: [2, 1]
                    .iter()
                    .flat_map(|&index| self.get(inst.args[index]))
                    .collect(),
                returns,
            },
            _ => self.load_action(value),
        };
        let (ordering, scope) = inst
            .op
            .access()
            .and_then(|access| access.atomic)
            .unwrap_or((Ordering::Unordered, Scope::WorkItem));
        let space = accessed_space(self.function, value).unwrap_or(AddressSpace::FLAT);
        // Only its own work-group can see an access to local memory.
        let scope = if space == AddressSpace::LOCAL && matches!(scope, Scope::Agent | Scope::System)
        {
            Scope::WorkGroup
        } else {
            scope
        };
        if matches!(
            ordering,
            Ordering::Release | Ordering::AcqRel | Ordering::SeqCst
        ) {
            self.release(scope);
        }
        let is_plain = inst.op.access().is_some_and(|access| access.is_plain());
        let words = match space {
            AddressSpace::LOCAL => self.local_access(value, &action, is_plain),
            AddressSpace::PRIVATE => self.private_access(pointer, &action, is_plain),
            AddressSpace::FLAT if !self.setting.chip.si().flat => {
                return Err(self.unsupported(format_args!(
                    "flat addresses on {}, which has no flat instructions",
                    self.setting.chip
                )));
            }
            AddressSpace::FLAT => {
                self.flat_access(pointer, &action, is_plain, scope != Scope::WorkItem)
            }
            _ if self.analysis.scalar_loads.contains(value)
                && self.is_scalar(&self.get(pointer)) =>
            {
                self.scalar_load(pointer, &action, space == AddressSpace::GLOBAL)
            }
            _ => self.global_access(pointer, &action, is_plain),
        };
        if let Some(extended) = self.sign_extension_of(value) {
            self.make_last_load_signed();
            self.set(extended, words.clone());
        }
        self.acquire(ordering, scope);
        Ok(words)
    }

    /// The word that a loaded byte or short is sign-extended to, if nothing else uses it.
    fn sign_extension_of(&self, load: Value) -> Option<Value> {
        let spare = 32u32
            .checked_sub(self.setting.types.store_size(self.function[load].ty) as u32 * 8)
            .filter(|&spare| spare == 16 || spare == 24)?;
        let only_user = |value: Value| {
            if let [user] = self.analysis.users[value][..] {
                Some(user)
            } else {
                None
            }
        };
        let shifted = |value, op| {
            only_user(value).filter(|&user| self.with_constant(user, op) == Some((value, spare)))
        };
        let word =
            only_user(load).filter(|&word| self.function[word].op == Op::Cast(CastOp::ZExt))?;
        shifted(shifted(word, BinaryOp::Shl)?, BinaryOp::AShr)
    }

    fn make_last_load_signed(&mut self) {
        let block = self.block();
        if let Some(Inst {
            kind: Kind::Target(Machine::Op(template)),
            ..
        }) = self.kernel.program.blocks[block].insts.last_mut()
        {
            template.opcode = opcodes::signed_load(template.opcode);
        }
    }

    pub(super) fn wait(&mut self, counts: Waitcnt) {
        self.push(Inst {
            has_effect: true,
            ..Inst::new(Kind::Target(Machine::Wait(counts)), self.location)
        });
    }

    /// Completes earlier accesses. A wavefront sees its own in order anyway.
    pub(super) fn release(&mut self, scope: Scope) {
        self.unpaired.clear();
        if !matches!(scope, Scope::WorkItem | Scope::Wavefront) {
            self.wait(Waitcnt {
                vm: 0,
                lgkm: 0,
                ..Waitcnt::NONE
            });
        }
    }

    /// Keeps later loads from seeing older values. Only a work-group shares its first-level cache.
    pub(super) fn acquire(&mut self, ordering: Ordering, scope: Scope) {
        if matches!(
            ordering,
            Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst
        ) {
            self.release(scope);
            if matches!(scope, Scope::Agent | Scope::System) {
                self.control(Opcode::BufferWbinvl1, None);
            }
        }
    }

    /// An address as a base and a constant below `limit`. A base that may be negative is not split
    /// where `checks_base`, because the hardware would find it out of range.
    pub(super) fn base_and_offset(
        &self,
        pointer: Value,
        limit: u32,
        checks_base: bool,
    ) -> (Option<Value>, u32) {
        let (base, offset) = split_offset(self.setting.types, self.function, pointer);
        let is_safe =
            base.is_none_or(|base| !checks_base || self.analysis.possible(base) >> 31 == 0);
        match u32::try_from(offset) {
            Ok(offset) if self.setting.optimize && offset < limit && is_safe => (base, offset),
            _ => (Some(pointer), 0),
        }
    }

    /// The words of a base, which are zeros where there is none.
    pub(super) fn base_words(&self, base: Option<Value>, count: usize) -> Words {
        base.map_or(smallvec![Word::Constant(0); count], |base| self.get(base))
    }

    fn scalar_load(&mut self, pointer: Value, action: &Action, reads_mutable: bool) -> Words {
        let (base, offset) = self.base_and_offset(pointer, 1 << 20, false);
        let (base, offset) = if offset % 4 == 0 {
            (self.base_words(base, 2), offset)
        } else {
            (self.get(pointer), 0)
        };
        let (base, longest) = (self.in_sgprs(&base), self.setting.scalar_load_words);
        self.in_pieces(
            action,
            |_, left| 1 << left.min(longest).ilog2(),
            |selector, piece, skipped| {
                let draft = Draft::new(opcodes::scalar_load(piece.result_words())).read(&base);
                let mut draft = selector.scalar_offset(draft, Word::Constant(offset + skipped));
                draft.template.reads_mutable = reads_mutable;
                selector.finish_scalar(draft).0
            },
        )
    }

    /// Gives a scalar load its offset in bytes. An immediate counts words, and on gfx6 only 255.
    pub(super) fn scalar_offset(&mut self, draft: Draft, offset: Word) -> Draft {
        match offset {
            Word::Constant(bytes)
                if bytes < 1024 || self.setting.chip.si().literal_scalar_offset =>
            {
                draft.fixed(Operand::Immediate(bytes / 4))
            }
            _ => draft.read(&self.in_sgprs(&[offset])),
        }
    }

    fn flat_access(
        &mut self,
        pointer: Value,
        action: &Action,
        is_plain: bool,
        is_atomic: bool,
    ) -> Words {
        self.unpaired.clear();
        self.bound_local_memory();
        // Scratch keeps only the bytes of one word together, and a flat address may be there.
        let start = self.get(pointer);
        let longest = self.longest_vector();
        let has_scratch = self.setting.has_scratch;
        self.in_pieces(
            action,
            |first, left| {
                if has_scratch && !is_atomic {
                    1
                } else {
                    longest(first, left)
                }
            },
            |selector, piece, skipped| {
                let address = if skipped == 0 {
                    start.clone()
                } else {
                    selector.add_pairs(
                        BinaryOp::Add,
                        &start,
                        &[Word::Constant(skipped), Word::Constant(0)],
                    )
                };
                let mut draft =
                    Draft::new(piece.opcode(VectorMemory::Flat)).read(&selector.in_vgprs(&address));
                if let Action::Store { data, .. } | Action::Atomic { data, .. } = piece {
                    draft = draft.read(&selector.in_vgprs(data));
                }
                let returns = piece.prepare(&mut draft, is_plain);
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
                selector.finish(draft);
                words
            },
        )
    }
}
