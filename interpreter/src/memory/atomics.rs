//! Atomic updates, and whether their order can show.

use rustc_hash::FxHashMap;

use crate::lane::{Environment, Kind, Operation};
use crate::register::{Datum, ones};
use crate::report::Stop;
use wavestep_ir::{AtomicOp, BinaryOp, Flags, Intrinsic, Op};

/// What an atomic instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Update {
    Load,
    Modify(AtomicOp),
    CompareExchange,
}

impl Update {
    /// Updates of one family leave the same value in any order.
    pub fn family(self) -> Option<AtomicOp> {
        use AtomicOp::{Add, And, Max, Min, Or, Sub, UMax, UMin, USubSat, Xor};
        match self {
            Self::Modify(Add | Sub) => Some(Add),
            Self::Modify(op @ (And | Or | Xor | Max | Min | UMax | UMin | USubSat)) => Some(op),
            _ => None,
        }
    }

    /// What memory holds afterwards. A comparison expects `operand` and stores `new`.
    pub fn apply(
        self,
        kind: Kind,
        environment: Environment,
        [old, operand, new]: [Datum; 3],
    ) -> Result<Datum, Stop> {
        let decided_by_both = |bits: u128| Datum {
            bits: bits & ones(kind.width),
            undef: if old.undef | operand.undef != 0 {
                ones(kind.width)
            } else {
                0
            },
            poison: old.poison || operand.poison,
            open: old.has_open_bits() || operand.has_open_bits(),
            ..Datum::default()
        };
        let (a, b) = (old.bits, operand.bits);
        let op = match self {
            Self::Load => return Ok(old),
            Self::CompareExchange => {
                let (kept, doubts) = (if a == b { new } else { old }, decided_by_both(0));
                let undef = kept.undef | doubts.undef;
                return Ok(Datum { undef, ..kept }
                    .open_if(doubts.open)
                    .poison_if(doubts.poison));
            }
            Self::Modify(op) => op,
        };
        let op = match op {
            AtomicOp::Xchg => return Ok(operand),
            AtomicOp::Nand => return Ok(decided_by_both(!(a & b))),
            AtomicOp::UIncWrap => return Ok(decided_by_both(if a >= b { 0 } else { a + 1 })),
            AtomicOp::UDecWrap => {
                return Ok(decided_by_both(if a == 0 || a > b { b } else { a - 1 }));
            }
            AtomicOp::USubCond => return Ok(decided_by_both(a.checked_sub(b).unwrap_or(a))),
            AtomicOp::USubSat => Op::Intrinsic(Intrinsic::USubSat),
            AtomicOp::Add => Op::Binary(BinaryOp::Add),
            AtomicOp::Sub => Op::Binary(BinaryOp::Sub),
            AtomicOp::And => Op::Binary(BinaryOp::And),
            AtomicOp::Or => Op::Binary(BinaryOp::Or),
            AtomicOp::Xor => Op::Binary(BinaryOp::Xor),
            AtomicOp::Max => Op::Intrinsic(Intrinsic::SMax),
            AtomicOp::Min => Op::Intrinsic(Intrinsic::SMin),
            AtomicOp::UMax => Op::Intrinsic(Intrinsic::UMax),
            AtomicOp::UMin => Op::Intrinsic(Intrinsic::UMin),
            AtomicOp::FAdd => Op::Binary(BinaryOp::FAdd),
            AtomicOp::FSub => Op::Binary(BinaryOp::FSub),
            AtomicOp::FMax => Op::Intrinsic(Intrinsic::MaxNum),
            AtomicOp::FMin => Op::Intrinsic(Intrinsic::MinNum),
        };
        let (operands, flags) = ([kind; 2], Flags::default());
        let operation = Operation {
            op,
            operands,
            result: kind,
            second_field: false,
            flags,
            environment,
        };
        operation.evaluate([old, operand, Datum::default()])
    }
}

/// The atomic operations that one address has seen.
struct Record {
    first_item: u64,
    /// The first update that wrote, and its operand.
    first_write: Option<(Update, u128)>,
    /// More than one work-item came.
    shared: bool,
    /// Some two of the updates do not commute.
    ordered: bool,
    /// An old value was used as if no other work-item would come.
    trusted: bool,
}

/// What the order of work-items leaves open about one atomic operation.
#[derive(Clone, Copy, Default)]
pub(crate) struct Contention {
    pub old_value: bool,
    pub new_value: bool,
    /// An earlier old value was taken as exact, and should not have been.
    pub misjudged: bool,
}

/// Who has touched each address atomically.
#[derive(Default)]
pub(crate) struct History(FxHashMap<u64, Record>);

impl History {
    /// Notes an update by the work-item `item`, which `uses` the old value or not.
    pub fn note(
        &mut self,
        address: u64,
        item: u64,
        update: Update,
        operand: u128,
        uses: bool,
    ) -> Contention {
        let record = self.0.entry(address).or_insert(Record {
            first_item: item,
            first_write: None,
            shared: false,
            ordered: false,
            trusted: false,
        });
        record.shared |= record.first_item != item;
        if update != Update::Load {
            // An update also commutes with a repeat of itself.
            record.ordered |= record.first_write.is_some_and(|first| {
                let repeats = first == (update, operand) && update != Update::CompareExchange;
                !repeats && (update.family().is_none() || update.family() != first.0.family())
            });
            record.first_write.get_or_insert((update, operand));
        }
        let contended = record.shared && record.first_write.is_some();
        record.trusted |= uses && !contended;
        Contention {
            old_value: contended,
            new_value: contended && record.ordered,
            misjudged: contended && record.trusted,
        }
    }
}
