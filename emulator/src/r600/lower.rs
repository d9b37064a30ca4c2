//! Lowers the steps of a hot clause to a routine, for [`crate::native`].
//!
//! A step with no [`Meaning`], or whose opcode is not here, stays a step. The tests hold what is
//! here to the same bits.

use smallvec::SmallVec;
use wavestep_isa::Generation;
use wavestep_isa::r600::AluOp::{self, *};
use wavestep_isa::r600::Channel;
use wavestep_isa::si::AtomicOp;

use super::Variant;
use super::node::Piece;
use super::wave::{Mask, Target, rows};
use crate::Approximations;
use crate::exec::rows::{Input, Row};
use crate::math::Flush;
use crate::memory::transfer::Action;
use crate::native::Kind::{Float, Signed, Unsigned};
use crate::native::{
    Binary, Builder, EQUAL, GREATER, Host, Kind, LESS, Native, Place, Planner, Private, Round,
    Routine, Scalar, ScalarOp, Test, Update, Value,
};

/// What a step does.
#[derive(Clone, Debug)]
pub(super) enum Meaning {
    Compute {
        op: AluOp,
        sources: [Input; 3],
        flush: Flush,
        target: Target,
    },
    /// A source's modifiers.
    Prepare {
        from: Row,
        abs: bool,
        neg: bool,
        flush: bool,
        to: Row,
    },
    /// A result's.
    Scale {
        from: Row,
        scale: f32,
        clamp: bool,
        flush: Flush,
        target: Target,
    },
    Condition {
        op: AluOp,
        sources: [Input; 3],
        flush: bool,
    },
    /// `lanes` take the condition for their predicate. Of those that may be `disabled`, only they can pass.
    UpdateMasks {
        lanes: Mask,
        disabled: Option<Mask>,
        sets_predicate: bool,
    },
    Lds {
        action: Action,
        bytes: u32,
        address: Input,
        offset: u32,
        data: Row,
        result: Option<Row>,
    },
    /// From global memory.
    Fetch {
        index: Row,
        offset: u32,
        bytes: u32,
        signed: bool,
        results: SmallVec<[Row; 4]>,
    },
}

pub(super) fn routine(
    piece: &Piece,
    variant: &Variant,
    host: Host,
    native: &mut Native,
) -> Routine {
    let count = piece.steps.len();
    let mut planner = Planner::new(Mask::Active.word());
    let lower = |builder: &mut Builder, step: usize| {
        Lowering { builder, variant }.step(piece.meanings[step].as_ref()?)
    };
    // Only registers outlive a clause, and no temporary row a piece.
    let first_kept = if piece.ends_at_barrier {
        rows::result(0, 0)
    } else {
        rows::gpr(0, Channel::X)
    };
    planner.add(
        0..count,
        lower,
        |steps| steps,
        |steps, row| steps.end < count || row.0 >= first_kept.0,
    );
    planner.finish(native, host)
}

/// How an opcode compares its first two sources, or its only one with zero.
fn relation(op: AluOp) -> Option<(Kind, u8)> {
    let kind = match op {
        SetgtUint | SetgeUint | PredSetgtUint | PredSetgeUint => Unsigned,
        _ if op.source_type() == wavestep_isa::r600::Type::Float => Float,
        _ => Signed,
    };
    let holds = match op {
        Sete | SeteDx10 | SeteInt | PredSete | PredSeteInt | Cnde | CndeInt => EQUAL,
        Setne | SetneDx10 | SetneInt | PredSetne | PredSetneInt => kind.relations() ^ EQUAL,
        Setgt | SetgtDx10 | SetgtInt | SetgtUint | PredSetgt | PredSetgtInt | PredSetgtUint
        | Cndgt | CndgtInt => GREATER,
        Setge | SetgeDx10 | SetgeInt | SetgeUint | PredSetge | PredSetgeInt | PredSetgeUint
        | Cndge | CndgeInt | Max => GREATER | EQUAL,
        Min => LESS,
        _ => return None,
    };
    Some((kind, holds))
}

struct Lowering<'a> {
    builder: &'a mut Builder,
    variant: &'a Variant,
}

impl Lowering<'_> {
    fn step(&mut self, meaning: &Meaning) -> Option<()> {
        match *meaning {
            Meaning::Compute {
                op,
                ref sources,
                flush,
                target,
            } => {
                let sources = self.inputs(sources)?;
                let value = (self.integer(op, sources))
                    .or_else(|| self.compared(op, sources, flush.inputs));
                let value = value.or_else(|| self.float(op, sources, flush))?;
                self.write(target, value);
            }
            Meaning::Prepare {
                from,
                abs,
                neg,
                flush,
                to,
            } => {
                let value = self.builder.row(from);
                let signed = self.builder.with_sign(value, abs, neg);
                let flushed = self.builder.flushed_if(signed, flush);
                self.write(Target::whole(to), flushed);
            }
            Meaning::Scale {
                from,
                scale,
                clamp,
                flush,
                target,
            } => {
                let sources = [
                    self.builder.row(from),
                    self.builder.constant(scale.to_bits()),
                ];
                let scaled = self.float(MulIeee, [sources[0], sources[1], sources[1]], flush)?;
                let value = if clamp {
                    self.builder.saturate(scaled, true)
                } else {
                    scaled
                };
                self.write(target, value);
            }
            Meaning::Condition {
                op,
                ref sources,
                flush,
            } => {
                let [a, b, _] = self.inputs(sources)?;
                let test = self.test(op, [a, b], flush)?;
                let mask = self.builder.mask(test);
                self.builder.set_pair(Mask::Condition.word(), mask);
            }
            Meaning::UpdateMasks {
                lanes,
                disabled,
                sets_predicate,
            } => self.update_masks(lanes, disabled, sets_predicate),
            Meaning::Lds {
                action,
                bytes,
                ref address,
                offset,
                data,
                result,
            } => {
                let place = Place::Private(
                    Private::Lds,
                    self.input(address)?,
                    self.builder.number(u64::MAX),
                );
                let update = match (action, result) {
                    (Action::Load { signed }, Some(row)) => {
                        let value = self.builder.load_element(place, offset, bytes, signed)?;
                        self.write(Target::whole(row), value);
                        return Some(());
                    }
                    (Action::Store, None) => Update::Replace(bytes),
                    (Action::Atomic(AtomicOp::Add), None) => Update::Add,
                    _ => return None,
                };
                let data = self.builder.row(data);
                self.builder.store(place, offset, update, data)?;
            }
            Meaning::Fetch {
                index,
                offset,
                bytes,
                signed,
                ref results,
            } => {
                let index = self.builder.row(index);
                let place = Place::Global([
                    self.builder.with(Binary::Add, index, offset),
                    self.builder.constant(0),
                ]);
                for (extra, &row) in (0..).step_by(4).zip(results) {
                    let value = self
                        .builder
                        .load_element(place, extra, bytes.min(4), signed)?;
                    self.write(Target::whole(row), value);
                }
            }
        }
        Some(())
    }

    fn input(&mut self, input: &Input) -> Option<Value> {
        match input {
            Input::Row(row) => Some(self.builder.row(*row)),
            Input::Constant(lanes) => {
                (lanes.iter().all(|&it| it == lanes[0])).then(|| self.builder.constant(lanes[0]))
            }
        }
    }

    fn inputs(&mut self, [a, b, c]: &[Input; 3]) -> Option<[Value; 3]> {
        Some([self.input(a)?, self.input(b)?, self.input(c)?])
    }

    fn lanes(&mut self, mask: Mask) -> Scalar {
        self.builder.pair(mask.word())
    }

    fn write(&mut self, Target { row, lanes }: Target, mut value: Value) {
        if !matches!(lanes, Mask::All | Mask::Active) {
            let (mask, old) = (self.lanes(lanes), self.builder.row(row));
            let is_chosen = self.builder.lanes(mask);
            value = self.builder.select(is_chosen, value, old);
        }
        self.builder.set_row(row, value, lanes != Mask::All);
    }

    /// The lanes of `mask` that are not in `removed`.
    fn without(&mut self, mask: Scalar, removed: Scalar) -> Scalar {
        let others = self.builder.scalar_with(ScalarOp::Xor, removed, u64::MAX);
        self.builder.scalar(ScalarOp::And, others, mask)
    }

    fn update_masks(&mut self, lanes: Mask, disabled: Option<Mask>, sets_predicate: bool) {
        let [lanes, condition, active] =
            [lanes, Mask::Condition, Mask::Active].map(|it| self.lanes(it));
        let passed = self.builder.scalar(ScalarOp::And, condition, lanes);
        if let Some(disabled) = disabled {
            let [earlier, disabled] = [Mask::Failed, disabled].map(|it| self.lanes(it));
            let either = self.builder.scalar(ScalarOp::Or, earlier, disabled);
            let failed = self.without(either, passed);
            self.builder.set_pair(Mask::Failed.word(), failed);
        }
        if sets_predicate {
            let earlier = self.lanes(Mask::PredicateOne);
            let kept = self.without(earlier, lanes);
            let ones = self.builder.scalar(ScalarOp::Or, kept, passed);
            let zeros = self.without(active, ones);
            self.builder.set_pair(Mask::PredicateOne.word(), ones);
            self.builder.set_pair(Mask::PredicateZero.word(), zeros);
        }
    }

    fn test(&mut self, op: AluOp, sources: [Value; 2], flush: bool) -> Option<Test> {
        let (kind, holds) = relation(op)?;
        let [a, b] = sources.map(|it| self.builder.flushed_if(it, flush && kind == Float));
        Some(self.builder.compare(kind, holds, a, b))
    }

    /// The opcodes that choose by a comparison.
    fn compared(&mut self, op: AluOp, [a, b, c]: [Value; 3], flush: bool) -> Option<Value> {
        let other = if op.is_op3() {
            self.builder.constant(0)
        } else {
            b
        };
        let test = self.test(op, [a, other], flush)?;
        Some(match op {
            _ if op.is_op3() => self.builder.select(test, b, c),
            Max | Min => {
                let [a, b] = [a, b].map(|it| self.builder.flushed_if(it, flush));
                self.builder.select(test, a, b)
            }
            Sete | Setne | Setgt | Setge => self.builder.select_bits(test, 1f32.to_bits(), 0),
            _ => self.builder.ones(test),
        })
    }

    fn integer(&mut self, op: AluOp, [a, b, c]: [Value; 3]) -> Option<Value> {
        let builder = &mut *self.builder;
        let count = if self.variant.chip.r600().shifts_saturate {
            b
        } else {
            builder.with(Binary::And, b, 31)
        };
        Some(match op {
            Mov => a,
            AddInt => builder.binary(Binary::Add, a, b),
            SubInt => builder.binary(Binary::Subtract, a, b),
            AddcUint | SubbUint => {
                let (_, flags) = if op == AddcUint {
                    builder.add_with_carry(a, b, None)
                } else {
                    builder.subtract_with_borrow(a, b, None)
                };
                builder.select_bits(flags, 1, 0)
            }
            MaxInt => builder.binary(Binary::MaxSigned, a, b),
            MinInt => builder.binary(Binary::MinSigned, a, b),
            MaxUint => builder.binary(Binary::Max, a, b),
            MinUint => builder.binary(Binary::Min, a, b),
            MulloInt | MulloUint => builder.binary(Binary::Multiply, a, b),
            MulhiInt => builder.binary(Binary::MultiplyHighSigned, a, b),
            MulhiUint => builder.binary(Binary::MultiplyHigh, a, b),
            MulInt24 | MulUint24 => builder.multiply_24(Binary::Multiply, [a, b], op == MulInt24),
            MuladdInt24 | MuladdUint24 => {
                let product = builder.multiply_24(Binary::Multiply, [a, b], op == MuladdInt24);
                builder.binary(Binary::Add, product, c)
            }
            NotInt => builder.with(Binary::Xor, a, u32::MAX),
            AndInt => builder.binary(Binary::And, a, b),
            OrInt => builder.binary(Binary::Or, a, b),
            XorInt => builder.binary(Binary::Xor, a, b),
            LshlInt => builder.binary(Binary::ShiftLeft, a, count),
            LshrInt => builder.binary(Binary::ShiftRight, a, count),
            AshrInt => builder.binary(Binary::ShiftRightSigned, a, count),
            BfeUint | BfeInt => builder.extract([a, b, c], op == BfeInt),
            BfiInt => builder.insert([a, b, c]),
            BitAlignInt => builder.funnel_right(a, b, c),
            IntToFlt => builder.signed_to_float(a),
            UintToFlt => builder.unsigned_to_float(a),
            FltToUint => builder.float_to_integer(a, false),
            FltToInt if self.variant.chip.generation() == Generation::Evergreen => return None,
            FltToInt | FltToIntTrunc => builder.float_to_integer(a, true),
            _ => return None,
        })
    }

    fn float(&mut self, op: AluOp, sources: [Value; 3], flush: Flush) -> Option<Value> {
        let builder = &mut *self.builder;
        let [a, b, c] = sources.map(|it| builder.flushed_if(it, flush.inputs));
        let is_nearest = self.variant.approximations == Approximations::Nearest;
        let value = match op {
            Add | AddPrev => builder.binary(Binary::FloatAdd, a, b),
            Mul | MulPrev => builder.legacy_product(a, b),
            MulIeee | MulIeeePrev => builder.binary(Binary::FloatMultiply, a, b),
            Muladd | MuladdPrev | Dot => builder.multiply_then_add([a, b, c], true),
            MuladdIeee | MuladdIeeePrev | DotIeee => builder.multiply_then_add([a, b, c], false),
            Fma => builder.fused_multiply_add([a, b, c]),
            MaxDx10 | MinDx10 => {
                let extreme = builder.extreme(op == MinDx10, [a, b], false);
                builder.first_nan(extreme, &[a])
            }
            Fract => builder.fraction(a),
            Trunc => builder.round(a, Round::Zero),
            Ceil => builder.round(a, Round::Up),
            Floor => builder.round(a, Round::Down),
            Rndne => builder.round(a, Round::Nearest),
            FltToInt => {
                let whole = builder.round(a, Round::Nearest);
                return Some(builder.float_to_integer(whole, true));
            }
            RecipIeee if is_nearest => builder.reciprocal(a),
            RecipsqrtIeee if is_nearest => builder.reciprocal_root(a),
            SqrtIeee if is_nearest => builder.root(a),
            _ => return None,
        };
        Some(builder.flushed_if(value, flush.outputs))
    }
}
