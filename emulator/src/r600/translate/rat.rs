//! Stores and atomics on random-access targets (RATs), of which the first is global memory.

use smallvec::SmallVec;
use wavestep_isa::Generation;
use wavestep_isa::r600::RatOp::{self, *};
use wavestep_isa::r600::{BufferIndex, Channel, Gpr, Rat, RatPath};
use wavestep_isa::si::AtomicOp;

use super::scratch::later;
use super::targets::RatAccess;
use super::{Translation, Translator, UNDEFINED};
use crate::FindingKind;
use crate::Window;
use crate::exec::lanes::{Lanes, all_of, each_lane};
use crate::exec::problem::{Problem, Verdict};
use crate::exec::rows::{Input, Row};
use crate::memory::access::Port;
use crate::memory::transfer::{Action, Element, Transfer};
use crate::r600::effect::Effect;
use crate::r600::private::Stamp;
use crate::r600::wave::{Mask, RETURNED_DWORDS, Wave};

/// An atomic's operation, and the channels of its operands.
fn atomic(op: RatOp, generation: Generation) -> Option<(AtomicOp, &'static [Channel])> {
    use Channel::{W, X, Z};
    let with_comparand: &[_] = if generation == Generation::Cayman {
        &[X, Z]
    } else {
        &[X, W]
    };
    let op = match op {
        CmpxchgInt | CmpxchgIntRtn => return Some((AtomicOp::CmpSwap, with_comparand)),
        CmpxchgFlt | CmpxchgFltRtn => return Some((AtomicOp::FcmpSwap, with_comparand)),
        CmpxchgFdenorm | CmpxchgFdenormRtn => {
            return Some((AtomicOp::FlushingCmpSwap, with_comparand));
        }
        Mskor | MskorRtn => return Some((AtomicOp::MaskOr, &[W, X])),
        XchgRtn | XchgFdenormRtn => AtomicOp::Swap,
        Add | AddRtn => AtomicOp::Add,
        Sub | SubRtn => AtomicOp::Sub,
        Rsub | RsubRtn => AtomicOp::Rsub,
        MinInt | MinIntRtn => AtomicOp::Smin,
        MinUint | MinUintRtn => AtomicOp::Umin,
        MaxInt | MaxIntRtn => AtomicOp::Smax,
        MaxUint | MaxUintRtn => AtomicOp::Umax,
        And | AndRtn => AtomicOp::And,
        Or | OrRtn => AtomicOp::Or,
        Xor | XorRtn => AtomicOp::Xor,
        IncUint | IncUintRtn => AtomicOp::Inc,
        DecUint | DecUintRtn => AtomicOp::Dec,
        _ => return None,
    };
    Some((op, &[X]))
}

/// Each run of neighbouring channels in `mask`.
fn runs(mask: u8) -> impl Iterator<Item = &'static [Channel]> {
    let is_set = move |channel: &Channel| mask >> channel.index() & 1 != 0;
    Channel::ALL
        .split(move |channel| !is_set(channel))
        .filter(|run| !run.is_empty())
}

fn broken_rule(rat: &Rat) -> Option<&'static str> {
    let is_combined = rat.path == RatPath::CombinedCacheless;
    let is_atomic = !rat.op.stores() && !matches!(rat.op, Nop | NopRtn);
    if rat.transfer.element_dwords == 3 {
        Some("has elements of three dwords; use 1, 2 or 4")
    } else if is_atomic && rat.path != RatPath::Cached {
        Some("is an atomic that passes the cache by; use `MEM_RAT`")
    } else if is_combined && (rat.access.indexed || rat.transfer.burst > 1) {
        Some("has its address in W, so it can take neither an index nor a burst")
    } else {
        None
    }
}

impl Translator<'_> {
    pub(super) fn rat(&mut self, rat: &Rat) -> Translation {
        if let Some(rule) = broken_rule(rat) {
            return Err(Problem::new(FindingKind::IllegalInstruction, rule));
        }
        let target = (rat.id, rat.id_index);
        let is_marked = rat.access.acknowledge && rat.flags.mark;
        self.plain(move |wave| {
            wave.writes.issue(is_marked);
            wave.target(target).map(drop)
        });
        (0..rat.transfer.burst).try_for_each(|element| self.rat_element(rat, element))
    }

    /// The register and the element that are so many after the first.
    fn rat_element(&mut self, rat: &Rat, element: u8) -> Translation {
        self.temporaries = 0;
        let (gpr, pc) = (later(rat.transfer.gpr, element), self.site.offset);
        let element_bytes = 4 * u32::from(rat.transfer.element_dwords);
        let is_combined = rat.path == RatPath::CombinedCacheless;
        let mask = rat.access.mask & if is_combined { 0b11 } else { 0b1111 };
        let may_be_typed = match (rat.id_index, self.variant.typed_targets >> rat.id) {
            (BufferIndex::None, typed) => typed & 1 != 0,
            (_, typed) => typed != 0,
        };
        let masked = Channel::ALL.iter().filter(|it| mask >> it.index() & 1 != 0);
        let masked: SmallVec<[Channel; 4]> = masked.copied().collect();
        let parts: Vec<(Action, &[Channel])> = match rat.op {
            Nop => Vec::new(),
            NopRtn => vec![(Action::Load { signed: false }, &[])],
            StoreTyped if may_be_typed => vec![(Action::Store, &masked)],
            // The target's elements are single dwords.
            StoreTyped => vec![(Action::Store, &[Channel::X])],
            StoreRaw | StoreRawFdenorm | StoreDword => {
                runs(mask).map(|run| (Action::Store, run)).collect()
            }
            op => {
                let (op, channels) = atomic(op, self.variant.chip.generation()).ok_or(UNDEFINED)?;
                vec![(Action::Atomic(op), channels)]
            }
        };
        let index = self.rat_index(rat, gpr, may_be_typed)?;
        let flushes = matches!(rat.op, StoreRawFdenorm | XchgFdenormRtn);
        for (action, channels) in parts {
            let data = channels.iter().map(|&channel| {
                let row = self.read_gpr(gpr, channel)?;
                let flushed = self.prepare(&row.into(), flushes);
                Ok(self.in_row(flushed))
            });
            let data = data.collect::<Translation<SmallVec<[Row; 4]>>>()?;
            let (bytes, offset) = match action {
                Action::Store if rat.op != StoreTyped => {
                    (4 * channels.len() as u32, 4 * channels[0].index() as u32)
                }
                _ => (4, 0),
            };
            let access = RatAccess {
                op: rat.op,
                target: (rat.id, rat.id_index),
                transfer: Transfer::new(action, &data),
                index,
                shift: element_bytes.ilog2(),
                offset: offset + u32::from(element) * element_bytes,
                element: Element::whole(bytes),
                mask,
                staged: [(); 4].map(|()| self.temporary()),
            };
            self.rat_access(access);
            let mut results = SmallVec::new();
            if rat.op.returns() {
                let (old, slots) = (self.temporary(), Channel::Y);
                self.plain(move |wave| {
                    wave.rows.replace(old, &mut wave.results[0]);
                    Ok(())
                });
                results.push(old);
                self.declare(Effect::Memory { data, results });
                let slots = self.read_gpr(gpr, slots)?;
                let is_texel = rat.op == NopRtn && may_be_typed;
                self.plain(move |wave| {
                    hand_back(wave, old, slots, is_texel, wave.writes.stamp(pc));
                    Ok(())
                });
            } else {
                self.declare(Effect::Memory { data, results });
            }
        }
        Ok(())
    }

    /// The rows of X, Y and Z. Only an image has more than the first.
    fn rat_index(&mut self, rat: &Rat, data: Gpr, may_be_image: bool) -> Translation<[Row; 3]> {
        let zero = self.constants.input(0);
        let gpr = Gpr::new(rat.transfer.index_gpr);
        let x = if rat.path == RatPath::CombinedCacheless {
            self.read_gpr(data, Channel::W)?
        } else if rat.access.indexed {
            self.read_gpr(gpr, Channel::X)?
        } else {
            self.in_row(zero.clone())
        };
        if !may_be_image {
            self.declare_address(&Input::Row(x), Mask::Active);
            return Ok([x; 3]);
        }
        let index = if rat.access.indexed {
            [
                x,
                self.read_gpr(gpr, Channel::Y)?,
                self.read_gpr(gpr, Channel::Z)?,
            ]
        } else {
            let zero = self.in_row(zero);
            [x, zero, zero]
        };
        self.declare(Effect::Locate((rat.id, rat.id_index), index));
        Ok(index)
    }

    fn rat_access(&mut self, access: RatAccess) {
        self.vectorized(
            #[inline(always)]
            move |wave, context| {
                if let Some(target) = wave.target(access.target)? {
                    return access.run(target, wave, context);
                }
                let (index, lanes) = (&wave.rows[access.index[0]], wave.masks[Mask::Active]);
                check_reach(index, access.shift, lanes)?;
                let addresses = Lanes::from_fn(
                    #[inline(always)]
                    |lane| index[lane] << access.shift,
                );
                let mut port = Port::new(&access.transfer, &wave.rows, &mut wave.results, context);
                Window::GLOBAL.access(
                    &mut port,
                    &addresses,
                    access.offset,
                    lanes,
                    access.element,
                )?;
                port.finish()
            },
        );
    }
}

/// Checks that each index is that of a 32-bit address.
#[inline(always)]
fn check_reach(index: &Lanes, shift: u32, lanes: u64) -> Verdict {
    let reaches = |lane: usize| index[lane] <= u32::MAX >> shift;
    if all_of(lanes, reaches) {
        return Ok(());
    }
    let lane = each_lane(lanes).find(|&lane| !reaches(lane)).unwrap_or(0);
    let predicate = format!(
        "has the {} index {:#x}, which lies beyond 4 GiB and so outside every buffer",
        if shift == 2 { "dword" } else { "element" },
        index[lane]
    );
    Err(Problem::new(FindingKind::OutOfBounds, predicate).lane(lane))
}

/// Puts the `old` values in the return buffer. llc asks for them with any address at all and never
/// reads them, so those that miss the wavefront's own part are dropped without a finding.
/// A texel's later dwords are still in the results.
fn hand_back(wave: &mut Wave, old: Row, slots: Row, is_texel: bool, stamp: Stamp) {
    let (first, mut offsets, mut lanes) = (wave.first_returned(), Lanes::splat(0), 0);
    for lane in each_lane(wave.masks[Mask::Active]) {
        let slot = wave.rows[slots][lane].wrapping_sub(first);
        let (all, _) = wave.returned.words.as_chunks_mut::<RETURNED_DWORDS>();
        if let Some(words) = all.get_mut(slot as usize) {
            if is_texel {
                *words = wave.results.each_ref().map(|it| it[lane]);
            }
            words[0] = wave.rows[old][lane];
            offsets[lane] = size_of_val(words) as u32 * slot;
            lanes |= 1 << lane;
        }
    }
    wave.returned.stamp(&offsets, lanes, stamp);
}
