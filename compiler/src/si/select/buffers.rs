//! Accesses through a buffer descriptor: global memory, scratch, and the buffer intrinsics.

use smallvec::smallvec;
use wavestep_ir::{BinaryOp, CastOp, Intrinsic, Op, Value};
use wavestep_isa::si::{BufferDescriptor, Modifiers, Operand};

use super::emit::{Draft, as_words, inline_of};
use super::memory::Action;
use super::opcodes::{self, VectorMemory};
use super::{Selector, Words};
use crate::error::Result;
use crate::regalloc::{Bank, Constraint, Temps, Tuple, Word};
use crate::si::machine::SCRATCH;

/// The instruction's own offset is below this.
const OFFSET_LIMIT: u32 = 1 << 12;
/// The most bytes that one access is split into pieces over.
const LONGEST_ACCESS: u32 = 64;

/// Where a buffer instruction goes.
struct Target {
    /// `None` is scratch.
    descriptor: Option<Temps>,
    /// What the modifiers say: nothing, an offset, an index, both, or an address.
    lanes: Words,
    scalar_offset: Word,
    modifiers: Modifiers,
    /// It loads or stores in the descriptor's format.
    converts: bool,
}

impl Selector<'_> {
    pub(super) fn global_access(
        &mut self,
        pointer: Value,
        action: &Action,
        is_plain: bool,
    ) -> Words {
        let (mut base, mut offset) = self.base_and_offset(pointer, 1 << 31, false);
        // A descriptor has only 48 bits for its base, so that must be a real address.
        let is_pointer = |value: Value| {
            self.function[value].op == Op::Cast(CastOp::PtrToInt)
                && self.is_scalar(&self.get(value))
        };
        if offset >= OFFSET_LIMIT - LONGEST_ACCESS
            && base.is_some_and(|base| self.is_scalar(&self.get(base)) && !is_pointer(base))
        {
            (base, offset) = (Some(pointer), 0);
        }
        let (whole, zero) = (self.base_words(base, 2), self.base_words(None, 2));
        let (start, mut lanes) = match base.and_then(|base| self.operands(base, BinaryOp::Add)) {
            _ if self.is_scalar(&whole) => (whole, Words::new()),
            Some([start, rest] | [rest, start]) if is_pointer(start) => {
                (self.get(start), self.get(rest))
            }
            _ => (zero, whole),
        };
        if lanes.get(1) == Some(&Word::Constant(0))
            && base.is_some_and(|base| self.fits_offset(base))
        {
            lanes.pop();
        }
        let [_, _, records, format] = BufferDescriptor::raw(0, u32::MAX)
            .to_words()
            .map(Word::Constant);
        let descriptor =
            Some(self.shared_copy(&[start[0], start[1], records, format], Bank::Scalar));
        let near = if offset < OFFSET_LIMIT - LONGEST_ACCESS {
            offset
        } else {
            offset % (OFFSET_LIMIT / 2)
        };
        let modifiers = Modifiers {
            addr64: lanes.len() == 2,
            offen: lanes.len() == 1,
            offset: near as u16,
            ..Modifiers::default()
        };
        let target = Target {
            descriptor,
            lanes,
            scalar_offset: Word::Constant(offset - near),
            modifiers,
            converts: false,
        };
        self.buffer_access(&target, action, is_plain, self.longest_vector())
    }

    /// Whether what `sum` adds to its pointer is so small that no constant makes it wrap.
    fn fits_offset(&self, sum: Value) -> bool {
        self.operands(sum, BinaryOp::Add).is_some_and(|terms| {
            terms
                .iter()
                .any(|&term| self.analysis.known(term).possible(64) >> 31 == 0)
        })
    }

    pub(super) fn private_access(
        &mut self,
        pointer: Value,
        action: &Action,
        is_plain: bool,
    ) -> Words {
        let (base, offset) = self.base_and_offset(pointer, OFFSET_LIMIT - LONGEST_ACCESS, true);
        let modifiers = Modifiers {
            offen: base.is_some(),
            offset: offset as u16,
            ..Modifiers::default()
        };
        let lanes = base.map_or(Words::new(), |base| self.get(base));
        // Scratch keeps only the bytes of one word together.
        self.buffer_access(
            &Target {
                descriptor: None,
                lanes,
                scalar_offset: Word::Constant(0),
                modifiers,
                converts: false,
            },
            action,
            is_plain,
            |_, _| 1,
        )
    }

    fn buffer_access(
        &mut self,
        target: &Target,
        action: &Action,
        is_plain: bool,
        longest: impl Fn(usize, usize) -> usize,
    ) -> Words {
        self.in_pieces(action, longest, |selector, piece, skipped| {
            let mut draft = Draft::new(match piece {
                Action::Store { data, .. } if target.converts => opcodes::format_store(data.len()),
                _ if target.converts => opcodes::format_load(piece.result_words()),
                _ => piece.opcode(VectorMemory::Buffer),
            });
            draft.template.modifiers = Modifiers {
                offset: target.modifiers.offset + skipped as u16,
                ..target.modifiers
            };
            if let Action::Store { data, .. } | Action::Atomic { data, .. } = piece {
                draft = draft.read(&selector.in_vgprs(data));
            }
            draft = if target.lanes.is_empty() {
                draft.fixed(Operand::Off)
            } else {
                draft.read(&selector.in_vgprs(&target.lanes))
            };
            draft = match &target.descriptor {
                Some(descriptor) => draft.read(descriptor),
                None => draft.fixed(SCRATCH),
            };
            draft = match inline_of(&[target.scalar_offset]) {
                Some(inline) => draft.fixed(inline),
                None => draft.read(&selector.in_sgprs(&[target.scalar_offset])),
            };
            let words = match (piece.prepare(&mut draft, is_plain), piece) {
                (false, _) => Words::new(),
                (true, Action::Load { .. }) => selector.define(
                    &mut draft,
                    Bank::Vector,
                    piece.result_words(),
                    Constraint::Any,
                ),
                (true, _) => selector.overwrite_data(&mut draft, piece.result_words()),
            };
            selector.finish(draft);
            words
        })
    }

    /// Gives an atomic its result, which replaces the start of its first operand.
    pub(super) fn overwrite_data(&mut self, draft: &mut Draft, count: usize) -> Words {
        let old = self.fresh(Bank::Vector, count);
        draft.inst.defs.push(Tuple {
            constraint: Constraint::Tied(0),
            ..Tuple::new(&old)
        });
        as_words(&old)
    }

    pub(super) fn buffer_intrinsic(&mut self, value: Value, intrinsic: Intrinsic) -> Result<Words> {
        use Intrinsic as I;
        let args = &self.function[value].args[..];
        let (action, rest) = match intrinsic {
            I::ScalarBufferLoad | I::RawBufferLoad | I::StructBufferLoad => {
                (self.load_action(value), args)
            }
            _ if intrinsic.loads_format() => (self.load_action(value).with_no_gaps(), args),
            _ if intrinsic.stores_format() => {
                (self.store_action(args[0]).with_no_gaps(), &args[1..])
            }
            I::RawBufferStore | I::StructBufferStore => (self.store_action(args[0]), &args[1..]),
            _ if let Some(atomic) = intrinsic.buffer_atomic() => {
                let (data, rest) = args.split_at(atomic.data_operands());
                let action = Action::Atomic {
                    op: atomic.op,
                    data: data.iter().flat_map(|&arg| self.get(arg)).collect(),
                    returns: !self.analysis.users[value].is_empty(),
                };
                (action, rest)
            }
            _ => return Err(self.unsupported(format_args!("`{}`", intrinsic.name()))),
        };
        let (descriptor, lanes, scalar_offset, policy) = match *rest {
            [descriptor, offset, policy] => (descriptor, vec![offset], None, policy),
            [descriptor, ref lanes @ .., scalar_offset, policy] => {
                (descriptor, lanes.to_vec(), Some(scalar_offset), policy)
            }
            _ => return Err(self.unsupported(format_args!("this form of `{}`", intrinsic.name()))),
        };
        if std::iter::once(descriptor)
            .chain(scalar_offset)
            .any(|operand| !self.analysis.is_uniform(operand))
        {
            return Err(self.unsupported(format_args!(
                "`{}` with a descriptor or scalar offset that differs among lanes",
                intrinsic.name()
            )));
        }
        let descriptor = self.in_sgprs(&self.get(descriptor));
        let lanes: Words = lanes
            .into_iter()
            .map(|operand| self.word(operand))
            .collect();
        if intrinsic == I::ScalarBufferLoad
            && self.is_scalar(&lanes)
            && matches!(action, Action::Load { bytes: 4.., .. })
        {
            let longest = self.setting.scalar_load_words;
            return Ok(self.in_pieces(
                &action,
                |_, left| 1 << left.min(longest).ilog2(),
                |selector, piece, skipped| {
                    let offset = match lanes[0] {
                        Word::Constant(offset) => Word::Constant(offset.wrapping_add(skipped)),
                        offset if skipped == 0 => offset,
                        offset => selector.word_op(BinaryOp::Add, offset, Word::Constant(skipped)),
                    };
                    let draft = Draft::new(opcodes::scalar_buffer_load(piece.result_words()))
                        .read(&descriptor);
                    let mut draft = selector.scalar_offset(draft, offset);
                    draft.template.reads_mutable = true;
                    selector.finish_scalar(draft).0
                },
            ));
        }
        let policy = self.function.bits(policy).unwrap_or(0);
        let glc = policy & 1 != 0 && !matches!(action, Action::Atomic { .. });
        let modifiers = Modifiers {
            offen: true,
            idxen: lanes.len() == 2,
            glc,
            slc: policy & 2 != 0,
            ..Modifiers::default()
        };
        let scalar_offset =
            scalar_offset.map_or(smallvec![Word::Constant(0)], |offset| self.get(offset))[0];
        let converts = intrinsic.loads_format() || intrinsic.stores_format();
        let longest = self.longest_vector();
        let target = Target {
            descriptor: Some(descriptor),
            lanes,
            scalar_offset,
            modifiers,
            converts,
        };
        let longest = |done, left| if converts { left } else { longest(done, left) };
        Ok(self.buffer_access(&target, &action, true, longest))
    }
}
