//! Subgroup operations. A subgroup is a wavefront.
//!
//! These chips cannot permute lanes freely, so scans and shuffles visit each lane in a uniform loop.

use wavestep_ir::{BinaryOp as B, FloatPredicate, IntPredicate as P, Intrinsic as I, Type, Value};

use super::{MathFunction as M, Result, Shader, each, is_float, width};
use crate::Stage;

pub(super) const LANES: u32 = 64;
/// The bit of a `ds_swizzle_b32` pattern that makes it name a source for each lane of a quad.
const QUAD_MODE: u32 = 0x8000;

#[derive(Clone, Copy)]
pub enum Vote {
    All,
    Any,
    AllEqual,
}

#[derive(Clone, Copy)]
pub enum Combine {
    Add,
    Mul,
    Min { is_signed: bool },
    Max { is_signed: bool },
    And,
    Or,
    Xor,
}

/// Whose values a lane's result combines.
#[derive(Clone, Copy)]
pub enum Lanes {
    All,
    Inclusive,
    Exclusive,
    /// Those of its cluster, whose size is this power of two.
    Cluster(Value),
}

/// Whose value a lane takes.
#[derive(Clone, Copy)]
pub enum Shuffle {
    First,
    /// The same lane's for all.
    Broadcast(Value),
    Index(Value),
    Xor(Value),
    Up(Value),
    Down(Value),
    /// As `Down`, but round and round in clusters of the second size.
    Rotate(Value, Option<Value>),
    QuadBroadcast(Value),
    /// That of its quad whose number differs in these bits.
    QuadSwap(u32),
}

impl Shader<'_> {
    pub(super) fn lane(&self) -> Value {
        let (code, all) = (&self.code, self.code.word(u32::MAX));
        code.apply(
            I::MbcntHi,
            &[all, code.apply(I::MbcntLo, &[all, code.word(0)])],
        )
    }

    /// The lanes whose numbers compare so with this one's.
    pub(super) fn lane_mask(&self, predicate: P) -> Value {
        let (code, one) = (&self.code, self.code.bits(Type::I64, 1));
        let own = code.binary(B::Shl, one, code.resize(self.lane(), Type::I64, false));
        let below = code.sub(own, one);
        match predicate {
            P::Ult => below,
            P::Uge => code.not(below),
            P::Ule => code.binary(B::Or, below, own),
            P::Ugt => code.not(code.binary(B::Or, below, own)),
            _ => own,
        }
    }

    /// The lanes that take part. A compiler decides whether helpers run at all, so they count only
    /// where no other lane is left.
    fn members(&self) -> Value {
        let code = &self.code;
        let active = code.call(I::Ballot, &[code.boolean(true)], Type::I64);
        if self.stage != Stage::Fragment {
            return active;
        }
        let live = code.call(I::Ballot, &[self.is_live()], Type::I64);
        code.select(self.is_empty(live), active, live)
    }

    fn is_empty(&self, mask: Value) -> Value {
        self.code.icmp(P::Eq, mask, self.code.bits(Type::I64, 0))
    }

    pub fn ballot(&self, condition: Value) -> Value {
        let mask = self.code.call(I::Ballot, &[condition], Type::I64);
        match self.stage {
            Stage::Fragment => self.code.binary(B::And, mask, self.members()),
            _ => mask,
        }
    }

    /// A mask as the languages' four words.
    pub fn ballot_words(&self, mask: Value) -> Vec<Value> {
        [
            self.code.repack(&[mask], Type::I32),
            vec![self.code.word(0); 2],
        ]
        .concat()
    }

    /// The mask in such words.
    pub fn ballot_mask(&self, words: &[Value]) -> Result<Value> {
        match *words {
            [low, high, _, _] if self.code.ty(low) == Type::I32 => {
                Ok(self.code.repack(&[low, high], Type::I64)[0])
            }
            _ => Err("a ballot that is not of four words".into()),
        }
    }

    /// The number of a mask's lowest lane, or of its highest.
    pub fn find_lane(&self, mask: Value, is_highest: bool) -> Value {
        let code = &self.code;
        let zeros = code.apply(
            if is_highest { I::Ctlz } else { I::Cttz },
            &[mask, code.boolean(false)],
        );
        let zeros = code.resize(zeros, Type::I32, false);
        if is_highest {
            code.sub(code.word(LANES - 1), zeros)
        } else {
            zeros
        }
    }

    /// Whether a mask has a lane, by default this one.
    pub fn has_lane(&self, mask: Value, lane: Option<Value>) -> Value {
        let code = &self.code;
        let lane = code.resize(lane.unwrap_or_else(|| self.lane()), Type::I64, false);
        code.resize(code.binary(B::LShr, mask, lane), Type::BOOL, false)
    }

    pub fn count_lanes(&self, mask: Value, lanes: Lanes) -> Value {
        let code = &self.code;
        let counted = match lanes {
            Lanes::Inclusive => code.binary(B::And, mask, self.lane_mask(P::Ule)),
            Lanes::Exclusive => code.binary(B::And, mask, self.lane_mask(P::Ult)),
            Lanes::All | Lanes::Cluster(_) => mask,
        };
        code.resize(code.apply(I::Ctpop, &[counted]), Type::I32, false)
    }

    pub fn elect(&self) -> Value {
        (self.code).icmp(P::Eq, self.lane(), self.find_lane(self.members(), false))
    }

    pub fn vote(&self, vote: Vote, values: &[Value]) -> Value {
        let code = &self.code;
        match vote {
            Vote::Any => code.not(self.is_empty(self.ballot(values[0]))),
            Vote::All => self.is_empty(self.ballot(code.not(values[0]))),
            Vote::AllEqual => {
                let is_same = values.iter().fold(code.boolean(true), |so_far, &x| {
                    let is_equal = if is_float(code.ty(x)) {
                        code.fcmp(FloatPredicate::Oeq, x, self.of_first(x))
                    } else {
                        code.icmp(P::Eq, x, self.of_first(x))
                    };
                    code.binary(B::And, so_far, is_equal)
                });
                self.vote(Vote::All, &[is_same])
            }
        }
    }

    /// Moves a scalar of any type between lanes, which `carry` does for a word.
    fn by_words(&self, x: Value, carry: impl Fn(Value) -> Value) -> Value {
        let (code, ty) = (&self.code, self.code.ty(x));
        if width(ty) >= 32 {
            let words = Vec::from_iter(code.repack(&[x], Type::I32).into_iter().map(carry));
            return code.repack(&words, ty)[0];
        }
        let bits = Type::int(width(ty) as u8);
        let word = carry(code.resize(code.bitcast(x, bits), Type::I32, false));
        code.bitcast(code.resize(word, bits, false), ty)
    }

    fn of_lane(&self, x: Value, lane: Value) -> Value {
        self.by_words(x, |word| self.code.apply(I::ReadLane, &[word, lane]))
    }

    fn of_first(&self, x: Value) -> Value {
        match self.stage {
            Stage::Fragment => self.of_lane(x, self.find_lane(self.members(), false)),
            _ => self.by_words(x, |word| self.code.apply(I::ReadFirstLane, &[word])),
        }
    }

    fn swizzle(&self, x: Value, pattern: u32) -> Value {
        let code = &self.code;
        self.by_words(x, |word| {
            let moved = code.apply(I::Swizzle, &[word, code.word(pattern)]);
            match self.stage {
                Stage::Fragment => code.apply(I::Wqm, &[moved]),
                _ => moved,
            }
        })
    }

    /// Folds the `values` of each member that `counts` into `start`, from the lowest lane up.
    fn fold_lanes(
        &self,
        values: &[Value],
        start: Vec<Value>,
        counts: impl FnOnce(Value) -> Value,
        fold: impl Fn(Value, Value) -> Value,
    ) -> Result<Vec<Value>> {
        let code = &self.code;
        let mut last = code.repeat(&[start, vec![self.members()]].concat(), |state| {
            let (so_far, left) = (&state[..values.len()], state[values.len()]);
            let lane = self.find_lane(left, false);
            let counts = counts(lane);
            let mut next = each([so_far, values], |[so_far, x]| {
                code.select(counts, fold(so_far, self.of_lane(x, lane)), so_far)
            });
            let left = code.binary(B::And, left, code.sub(left, code.bits(Type::I64, 1)));
            next.push(left);
            Ok((next, code.not(self.is_empty(left))))
        })?;
        last.pop();
        Ok(last)
    }

    pub fn shuffle(&self, shuffle: Shuffle, values: &[Value]) -> Result<Vec<Value>> {
        let code = &self.code;
        let all = |op: &dyn Fn(Value) -> Value| Ok(values.iter().map(|&it| op(it)).collect());
        let and = |x, mask| code.binary(B::And, x, mask);
        let source = match shuffle {
            Shuffle::First => return all(&|x| self.of_first(x)),
            Shuffle::Broadcast(lane) => {
                let lane = and(self.of_first(lane), code.word(LANES - 1));
                return all(&|x| self.of_lane(x, lane));
            }
            Shuffle::QuadSwap(bits) => {
                return all(&|x| self.swizzle(x, QUAD_MODE | (0b11_10_01_00 ^ (0x55 * bits))));
            }
            Shuffle::QuadBroadcast(index) => {
                let of = |x, index: u32| self.swizzle(x, QUAD_MODE | (0x55 * (index & 3)));
                return all(&|x| match code.bits_of(index) {
                    Some(known) => of(x, known),
                    None => (1..4).fold(of(x, 0), |other, at| {
                        code.select(code.icmp(P::Eq, index, code.word(at)), of(x, at), other)
                    }),
                });
            }
            Shuffle::Xor(bits) if let Some(bits @ ..32) = code.bits_of(bits) => {
                return all(&|x| self.swizzle(x, bits << 10 | 0x1f));
            }
            Shuffle::Index(lane) => lane,
            Shuffle::Xor(bits) => code.binary(B::Xor, self.lane(), bits),
            Shuffle::Up(delta) => code.sub(self.lane(), delta),
            Shuffle::Down(delta) => code.add(self.lane(), delta),
            Shuffle::Rotate(delta, size) => {
                let lane = self.lane();
                let within = code.sub(size.unwrap_or(code.word(LANES)), code.word(1));
                code.add(
                    and(lane, code.not(within)),
                    and(code.add(lane, delta), within),
                )
            }
        };
        // A lane whose source takes no part may get any value.
        let undefined = each([values], |[x]| {
            code.poison_if(code.boolean(true), code.bits(code.ty(x), 0))
        });
        self.fold_lanes(
            values,
            undefined,
            |lane| code.icmp(P::Eq, lane, source),
            |_, x| x,
        )
    }

    /// A reduction or a scan.
    pub fn combine(&self, op: Combine, lanes: Lanes, values: &[Value]) -> Result<Vec<Value>> {
        let (code, own) = (&self.code, self.lane());
        let identity = |[x]: [Value; 1]| {
            let sign = 1 << (width(code.ty(x)) - 1);
            let (integer, float) = match op {
                Combine::Add | Combine::Or | Combine::Xor => (0, 0.0),
                Combine::Mul => (1, 1.0),
                Combine::Min { is_signed: true } => (sign - 1, f64::INFINITY),
                Combine::Min { .. } | Combine::And => (-1, f64::INFINITY),
                Combine::Max { is_signed: true } => (sign, f64::NEG_INFINITY),
                Combine::Max { .. } => (0, f64::NEG_INFINITY),
            };
            if is_float(code.ty(x)) {
                code.float_like(x, float)
            } else {
                code.integer_like(x, integer)
            }
        };
        let counts = |lane| match lanes {
            Lanes::All => code.boolean(true),
            Lanes::Inclusive => code.icmp(P::Ule, lane, own),
            Lanes::Exclusive => code.icmp(P::Ult, lane, own),
            Lanes::Cluster(size) => code.icmp(P::Ult, code.binary(B::Xor, lane, own), size),
        };
        let extreme = |function, x, y, is_signed| {
            let float = self.float_function(function, &[x, y]);
            let either = float.or_else(|| self.integer_function(function, &[x, y], is_signed));
            either.expect("every type has minima and maxima")
        };
        self.fold_lanes(values, each([values], identity), counts, |x, y| match op {
            Combine::Add => code.add(x, y),
            Combine::Mul => code.mul(x, y),
            Combine::Min { is_signed } => extreme(M::Min, x, y, is_signed),
            Combine::Max { is_signed } => extreme(M::Max, x, y, is_signed),
            Combine::And => code.binary(B::And, x, y),
            Combine::Or => code.binary(B::Or, x, y),
            Combine::Xor => code.binary(B::Xor, x, y),
        })
    }
}
