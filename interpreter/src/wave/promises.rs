//! Tries what attributes and metadata promise of a value.

use super::Wave;
use crate::group::Group;
use crate::lane::Kind;
use crate::memory::{Direction, resolve};
use crate::program::Operand;
use crate::register::{Mask, lanes, ones};
use crate::report::{FaultKind, Stop};
use wavestep_ir::{AddressSpace, Promise, Scalar};

/// The bit of `llvm.is.fpclass` for a float.
fn class(bits: u64, width: u32) -> u16 {
    let fraction = match width {
        16 => 10,
        32 => 23,
        _ => 52,
    };
    let magnitude = bits & ones(width - 1) as u64;
    let infinity = (ones(width - 1) as u64) >> fraction << fraction;
    let from_zero = match magnitude {
        _ if magnitude > infinity => return 1 << (magnitude >> (fraction - 1) & 1),
        _ if magnitude == infinity => 3,
        0 => 0,
        _ => 1 + u32::from(magnitude >> fraction != 0),
    };
    if bits == magnitude {
        0x40 << from_zero
    } else {
        0x20 >> from_zero
    }
}

impl Wave<'_> {
    pub(super) fn try_promise(
        &mut self,
        group: &Group,
        promise: &Promise,
        kind: Kind,
        value: Operand,
    ) {
        let (value, active) = (self.registers.get(value), self.frame.active);
        let all = ones(kind.width);
        let breaking = |breaks: &dyn Fn(u64) -> bool| value.bits.lanes_where(breaks);
        let broken: Mask = match *promise {
            Promise::Defined => {
                let mut doubtful = lanes((value.marks.poison | value.marks.unusual) & active);
                if let Some(lane) = doubtful.find(|&it| value.get(it).is_undefined()) {
                    let message = "a value that is said to be `noundef` is undef or poison";
                    self.note_broken(
                        group,
                        Stop::new(FaultKind::UndefinedValue, message).in_lane(lane),
                    );
                }
                return;
            }
            Promise::Dereferenceable(size) => {
                let Scalar::Pointer(space) = kind.scalar else {
                    return;
                };
                let place = |lane| {
                    let address = resolve(space, value.bits.at(lane));
                    self.memory(group)
                        .place(address, size, lane, Direction::Load)
                        .err()
                };
                let first = active.trailing_zeros() as usize;
                let is_per_lane = matches!(space, AddressSpace::PRIVATE | AddressSpace::FLAT);
                let others = value
                    .bits
                    .lanes_where(|it| is_per_lane | (it != value.bits.at(first)));
                if let Some(mut stop) = lanes(active & (others | 1 << first)).find_map(place) {
                    stop.message = format!("`dereferenceable` would allow a {}", stop.message);
                    self.note_broken(group, stop);
                }
                return;
            }
            Promise::Within(ref ranges) => {
                let is_within = |bits: u128| {
                    let past = |start: u128, end: u128| end.wrapping_sub(start) & all;
                    ranges
                        .iter()
                        .any(|&[start, end]| past(start, bits) < past(start, end))
                };
                let wide = value.marks.unusual;
                let outside = lanes(wide).filter(|&it| !is_within(value.get(it).bits));
                outside.fold(breaking(&|it| !is_within(it.into())) & !wide, |all, it| {
                    all | 1 << it
                })
            }
            Promise::Aligned(align) => breaking(&|it| !it.is_multiple_of(align)),
            Promise::NotOfClass(classes) if kind.scalar.is_float() => {
                breaking(&|it| class(it, kind.width) & classes != 0)
            }
            Promise::NotOfClass(_) => 0,
        };
        self.result.copy(value, Mask::MAX);
        self.result.marks.poison |= broken & !value.marks.open;
    }

    /// The run goes on, as it does where poison steers it.
    fn note_broken(&self, group: &Group, stop: Stop) {
        (self.launch.poison_use).note(self.number(group), || self.fault(group, stop));
    }
}
