//! The subgroup and quad functions, which `naga` has as statements.

use naga::{
    BallotFindBitOrder, CollectiveOperation, Direction, GatherMode, ScalarKind, Statement,
    SubgroupOperation as S,
};

use super::{Frame, Item, Lowering};
use crate::emit::{Combine, Lanes, Result, Shuffle, Vote, variant};

impl<'s> Lowering<'s, '_> {
    pub(super) fn subgroup(&mut self, frame: &mut Frame<'s>, statement: &Statement) -> Result<()> {
        let (result, values) = match *statement {
            Statement::SubgroupBallot { result, predicate } => {
                let condition = self.joined(frame, [predicate])?.pop();
                let mask = self
                    .shader
                    .ballot(condition.unwrap_or(self.shader.code.boolean(true)));
                (result, self.shader.ballot_words(mask))
            }
            Statement::SubgroupBallotFindBit {
                order,
                argument,
                result,
            } => {
                let words = self.scalars(frame, argument)?;
                let mask = self.shader.ballot_mask(&words)?;
                (
                    result,
                    vec![
                        self.shader
                            .find_lane(mask, order == BallotFindBitOrder::Msb),
                    ],
                )
            }
            Statement::SubgroupGather {
                mode,
                argument,
                result,
            } => {
                let values = self.scalars(frame, argument)?;
                let shuffle = self.shuffle(frame, mode)?;
                (result, self.shader.shuffle(shuffle, &values)?)
            }
            Statement::SubgroupCollectiveOperation {
                op,
                collective_op,
                argument,
                result,
            } => {
                let values = self.scalars(frame, argument)?;
                let is_signed =
                    self.type_of(frame, argument).scalar_kind() == Some(ScalarKind::Sint);
                let lanes = match collective_op {
                    CollectiveOperation::Reduce => Lanes::All,
                    CollectiveOperation::InclusiveScan => Lanes::Inclusive,
                    CollectiveOperation::ExclusiveScan => Lanes::Exclusive,
                };
                let combine = |op| self.shader.combine(op, lanes, &values);
                let values = match op {
                    S::All => vec![self.shader.vote(Vote::All, &values)],
                    S::Any => vec![self.shader.vote(Vote::Any, &values)],
                    S::Add => combine(Combine::Add)?,
                    S::Mul => combine(Combine::Mul)?,
                    S::Min => combine(Combine::Min { is_signed })?,
                    S::Max => combine(Combine::Max { is_signed })?,
                    S::And => combine(Combine::And)?,
                    S::Or => combine(Combine::Or)?,
                    S::Xor => combine(Combine::Xor)?,
                };
                (result, values)
            }
            ref other => return Err(format!("the statement `{}`", variant(other))),
        };
        frame.items.insert(result, Item::Scalars(values));
        Ok(())
    }

    fn shuffle(&mut self, frame: &mut Frame<'s>, mode: GatherMode) -> Result<Shuffle> {
        let mut number = |handle| self.scalars(frame, handle).map(|it| it[0]);
        Ok(match mode {
            GatherMode::BroadcastFirst => Shuffle::First,
            GatherMode::Broadcast(lane) => Shuffle::Broadcast(number(lane)?),
            GatherMode::Shuffle(lane) => Shuffle::Index(number(lane)?),
            GatherMode::ShuffleDown(delta) => Shuffle::Down(number(delta)?),
            GatherMode::ShuffleUp(delta) => Shuffle::Up(number(delta)?),
            GatherMode::ShuffleXor(bits) => Shuffle::Xor(number(bits)?),
            GatherMode::QuadBroadcast(index) => Shuffle::QuadBroadcast(number(index)?),
            GatherMode::QuadSwap(Direction::X) => Shuffle::QuadSwap(1),
            GatherMode::QuadSwap(Direction::Y) => Shuffle::QuadSwap(2),
            GatherMode::QuadSwap(Direction::Diagonal) => Shuffle::QuadSwap(3),
        })
    }
}
