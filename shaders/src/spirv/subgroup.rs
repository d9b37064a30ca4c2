//! The non-uniform group instructions, and the older ones of KHR's and AMD's extensions.

use spirv::{GroupOperation, Op, Scope};
use wavestep_ir::{BinaryOp, Type, Value};

use super::binary::Instruction;
use super::{Lowering, Result, malformed, unsupported};
use crate::emit::{Combine, Lanes, Shuffle, Vote};

fn combine(op: Op) -> Option<Combine> {
    use Op::*;
    Some(match op {
        GroupNonUniformIAdd
        | GroupNonUniformFAdd
        | GroupIAddNonUniformAMD
        | GroupFAddNonUniformAMD
        | GroupIAdd
        | GroupFAdd => Combine::Add,
        GroupNonUniformIMul | GroupNonUniformFMul => Combine::Mul,
        GroupNonUniformSMin | GroupSMinNonUniformAMD | GroupSMin => {
            Combine::Min { is_signed: true }
        }
        GroupNonUniformSMax | GroupSMaxNonUniformAMD | GroupSMax => {
            Combine::Max { is_signed: true }
        }
        GroupNonUniformUMin
        | GroupNonUniformFMin
        | GroupUMinNonUniformAMD
        | GroupFMinNonUniformAMD
        | GroupUMin
        | GroupFMin => Combine::Min { is_signed: false },
        GroupNonUniformUMax
        | GroupNonUniformFMax
        | GroupUMaxNonUniformAMD
        | GroupFMaxNonUniformAMD
        | GroupUMax
        | GroupFMax => Combine::Max { is_signed: false },
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => Combine::And,
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => Combine::Or,
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => Combine::Xor,
        _ => return None,
    })
}

/// Whether its first operand is a scope.
fn is_scoped(op: Op) -> bool {
    let ranges = [
        Op::GroupNonUniformElect as u32..=Op::GroupNonUniformQuadSwap as u32,
        Op::GroupAll as u32..=Op::GroupBroadcast as u32,
    ];
    ranges.iter().any(|it| it.contains(&(op as u32)))
        || op == Op::GroupNonUniformRotateKHR
        || combine(op).is_some()
}

impl Lowering<'_, '_> {
    /// An operand that is a number of lanes, or of one.
    fn lane_operand(&mut self, instruction: &Instruction, at: usize) -> Result<Value> {
        let number = self.scalar(instruction, at)?;
        Ok(self.shader.code.resize(number, Type::I32, false))
    }

    fn mask_operand(&mut self, instruction: &Instruction, at: usize) -> Result<Value> {
        let words = self.scalars(instruction, at)?;
        Ok(self.shader.ballot_mask(&words)?)
    }

    fn lanes(&mut self, instruction: &Instruction) -> Result<Lanes> {
        Ok(match GroupOperation::from_u32(instruction.word(1)?) {
            Some(GroupOperation::Reduce) => Lanes::All,
            Some(GroupOperation::InclusiveScan) => Lanes::Inclusive,
            Some(GroupOperation::ExclusiveScan) => Lanes::Exclusive,
            Some(GroupOperation::ClusteredReduce) => {
                Lanes::Cluster(self.lane_operand(instruction, 3)?)
            }
            _ => return unsupported("partitioned subgroup operations"),
        })
    }

    /// `at` is the place of the operand after the value.
    fn shuffle(&mut self, instruction: &Instruction, at: usize) -> Result<Option<Shuffle>> {
        use Op::*;
        let mut number = |at| self.lane_operand(instruction, at);
        Ok(Some(match instruction.op {
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => Shuffle::First,
            GroupNonUniformBroadcast | GroupBroadcast => Shuffle::Broadcast(number(at)?),
            SubgroupReadInvocationKHR => Shuffle::Broadcast(number(at)?),
            GroupNonUniformShuffle => Shuffle::Index(number(at)?),
            GroupNonUniformShuffleXor => Shuffle::Xor(number(at)?),
            GroupNonUniformShuffleUp => Shuffle::Up(number(at)?),
            GroupNonUniformShuffleDown => Shuffle::Down(number(at)?),
            GroupNonUniformRotateKHR => {
                let size = instruction.operands.get(at + 1).map(|_| number(at + 1));
                Shuffle::Rotate(number(at)?, size.transpose()?)
            }
            GroupNonUniformQuadBroadcast => Shuffle::QuadBroadcast(number(at)?),
            GroupNonUniformQuadSwap => {
                match self.binary.scalar_constants.get(&instruction.word(at)?) {
                    Some(&direction @ ..3) => Shuffle::QuadSwap(direction as u32 + 1),
                    _ => return malformed("its direction must be a constant below 3"),
                }
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn subgroup(&mut self, instruction: &Instruction) -> Result<Option<Vec<Value>>> {
        use Op::*;
        let op = instruction.op;
        let first = usize::from(is_scoped(op));
        if is_scoped(op) {
            let scope = self.binary.scalar_constants.get(&instruction.word(0)?);
            if scope != Some(&(Scope::Subgroup as u64)) {
                return unsupported(format!("`Op{op:?}` beyond a subgroup"));
            }
        }
        if let Some(op) = combine(op) {
            let lanes = self.lanes(instruction)?;
            let values = self.scalars(instruction, 2)?;
            return Ok(Some(self.shader.combine(op, lanes, &values)?));
        } else if let Some(shuffle) = self.shuffle(instruction, first + 1)? {
            let values = self.scalars(instruction, first)?;
            return Ok(Some(self.shader.shuffle(shuffle, &values)?));
        }
        let mut vote = |vote| {
            let values = self.scalars(instruction, first)?;
            Result::Ok(self.shader.vote(vote, &values))
        };
        Ok(Some(vec![match op {
            GroupNonUniformAll | SubgroupAllKHR | GroupAll => vote(Vote::All)?,
            GroupNonUniformAny | SubgroupAnyKHR | GroupAny => vote(Vote::Any)?,
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => vote(Vote::AllEqual)?,
            GroupNonUniformElect => self.shader.elect(),
            GroupNonUniformBallot | SubgroupBallotKHR => {
                let condition = self.scalar(instruction, first)?;
                return Ok(Some(
                    self.shader.ballot_words(self.shader.ballot(condition)),
                ));
            }
            GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract => {
                let mask = self.mask_operand(instruction, 1)?;
                let lane = (op == GroupNonUniformBallotBitExtract)
                    .then(|| self.lane_operand(instruction, 2));
                self.shader.has_lane(mask, lane.transpose()?)
            }
            GroupNonUniformBallotBitCount => {
                let lanes = self.lanes(instruction)?;
                let mask = self.mask_operand(instruction, 2)?;
                self.shader.count_lanes(mask, lanes)
            }
            GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => {
                let mask = self.mask_operand(instruction, 1)?;
                self.shader
                    .find_lane(mask, op == GroupNonUniformBallotFindMSB)
            }
            GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => {
                // An inactive lane reads as false, so all hold where none fails.
                let is_all = op == GroupNonUniformQuadAllKHR;
                let (condition, code) = (self.scalar(instruction, 0)?, &self.shader.code);
                let flip = |x| code.binary(BinaryOp::Xor, x, code.boolean(is_all));
                let own = flip(condition);
                flip((1..4).try_fold(own, |any, bits| {
                    let other = self.shader.shuffle(Shuffle::QuadSwap(bits), &[own])?;
                    Result::Ok(code.binary(BinaryOp::Or, any, other[0]))
                })?)
            }
            _ => return Ok(None),
        }]))
    }
}
