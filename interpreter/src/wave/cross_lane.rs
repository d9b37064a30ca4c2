//! Operations that look at other lanes.

use crate::program::CrossLane;
use crate::register::{Datum, LANES, Mask, Register, lanes, ones};

/// Which lanes take part.
#[derive(Clone, Copy)]
pub(super) struct Presence {
    pub active: Mask,
    /// The active lanes that are not live. A compiler may leave them out, except from a quad's swizzle.
    pub helpers: Mask,
    /// Whether an open branch or discard could have brought other lanes here.
    pub is_open: bool,
}

pub(super) fn run(
    operation: CrossLane,
    [value, selector, others]: [&Register; 3],
    presence: Presence,
    out: &mut Register,
) {
    let Presence {
        active,
        helpers,
        is_open,
    } = presence;
    let first = active.trailing_zeros() as usize;
    let is_active = |lane: usize| active >> lane & 1 != 0;
    let chosen = selector.get(first);
    let chosen_lane = chosen.bits as usize % LANES;
    // An operand that should be uniform and is not may be taken from any lane.
    let varies = |operand: &Register| {
        lanes(active).any(|lane| operand.get(lane).bits != operand.get(first).bits)
    };
    let uncertain = chosen.has_open_bits() || varies(selector);
    let by_selector = |datum: Datum| datum.open_if(uncertain).poison_if(chosen.is_undefined());
    let uniform = match operation {
        CrossLane::Ballot(width) => {
            let undefined = (value.marks.poison | value.marks.unusual) & active;
            Datum {
                bits: u128::from(value.bits.truth() & active) & ones(width),
                undef: u128::from(undefined) & ones(width),
                open: is_open
                    || value.marks.open_bits() & active | value.bits.truth() & helpers != 0,
                ..Datum::default()
            }
        }
        CrossLane::ReadFirst => {
            let first_live = lanes(active & !helpers).next().unwrap_or(first);
            let differs = value.get(first_live) != value.get(first);
            value.get(first).open_if(is_open || differs)
        }
        CrossLane::Read if is_active(chosen_lane) => {
            by_selector(value.get(chosen_lane)).open_if(helpers >> chosen_lane & 1 != 0)
        }
        // What an inactive lane's register holds is up to the compiler, and here it may be of any type.
        CrossLane::Read => Datum::exact(0).open_if(true),
        CrossLane::Write => value.get(first).open_if(varies(value)),
        CrossLane::Swizzle => Datum::exact(0),
    };
    for lane in lanes(active) {
        out.set(
            lane,
            match operation {
                CrossLane::Write if lane == chosen_lane => by_selector(uniform),
                CrossLane::Write => by_selector(others.get(lane)),
                CrossLane::Swizzle => {
                    let source = swizzle_source(chosen.bits as usize, lane);
                    if is_active(source) {
                        value.get(source)
                    } else {
                        uniform
                    }
                }
                _ => uniform,
            },
        );
    }
}

/// The lane that `lane` reads under a `ds_swizzle_b32` pattern.
fn swizzle_source(pattern: usize, lane: usize) -> usize {
    if pattern & 0x8000 != 0 {
        return lane & !3 | pattern >> (lane % 4 * 2) & 3;
    }
    let [and, or, xor] = [0, 5, 10].map(|shift| pattern >> shift & 31);
    lane & 32 | (lane & and | or) ^ xor
}
