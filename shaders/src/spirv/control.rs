//! Calls, blocks and the instructions that have no result.
//!
//! A phi becomes a private variable that each predecessor stores to, as the backend promotes those.

use std::collections::{HashMap, HashSet};

use spirv::{Op, Scope};
use wavestep_ir::{AtomicOp, Block, IntPredicate, Intrinsic, Terminator, Type, Value};

use super::binary::{Id, Instruction};
use super::memory::Reference;
use super::{Item, Lowering, Result, malformed, unsupported};
use crate::Stage;
use crate::emit::{Pointer, width};
use crate::nesting::MAX_DEPTH;

const MAX_TURNS_OF_DISCARDED: u32 = 1024;

/// A call that is being inlined.
struct Frame<'b> {
    /// The instructions of each block, after its label.
    bodies: HashMap<Id, &'b [Instruction]>,
    /// Those that the first block leads to.
    blocks: HashMap<Id, Block>,
    phis: HashMap<Id, Reference>,
    /// For each block, the phis that it gives a value, and that value.
    incoming: HashMap<Id, Vec<(Id, Id)>>,
    /// For a block that is the only arm of an `if`, the merge block.
    arms: HashMap<Id, Id>,
    result: Reference,
    after: Block,
}

impl<'b> Lowering<'b, '_> {
    /// The blocks that a terminator names, with a switch's default last, and a switch's cases.
    fn successors(&self, terminator: &Instruction) -> Result<(Vec<Id>, Vec<u128>)> {
        match terminator.op {
            Op::Branch => Ok((vec![terminator.word(0)?], Vec::new())),
            Op::BranchConditional => {
                Ok((vec![terminator.word(1)?, terminator.word(2)?], Vec::new()))
            }
            Op::Switch => {
                let selector = self.binary.definition(terminator.word(0)?)?;
                let bits = self.binary.scalar_type(selector.ty)?.map_or(32, width);
                let words = bits.div_ceil(32) as usize;
                let cases = terminator.rest(2).chunks_exact(words + 1);
                let number = |case: &[u32]| {
                    (u128::from(case[words - 1]) << (32 * (words - 1)) | u128::from(case[0]))
                        % (1 << bits)
                };
                let targets = cases
                    .clone()
                    .map(|case| case[words])
                    .chain([terminator.word(1)?]);
                Ok((targets.collect(), cases.map(number).collect()))
            }
            _ => Ok(Default::default()),
        }
    }

    /// Inlines a function, and gives its result.
    pub(super) fn call(&mut self, function: Id, arguments: Vec<Item>) -> Result<Vec<Value>> {
        let Some(range) = self.binary.functions.get(&function) else {
            return malformed(format!("%{function} is no whole function"));
        };
        if self.callers.contains(&function) || self.depth > 0 {
            return malformed(format!(
                "%{function} calls itself, or is called by a constant"
            ));
        } else if self.callers.len() == MAX_DEPTH {
            return unsupported(format!("more than {MAX_DEPTH} nested calls"));
        }
        let instructions = &self.binary.instructions[range.clone()];
        self.shader.spend(8 + instructions.len())?;
        let parameters = instructions
            .iter()
            .filter(|it| it.op == Op::FunctionParameter);
        if parameters.clone().count() != arguments.len() {
            return malformed(format!("%{function} takes another number of arguments"));
        }
        let locals = parameters.map(|it| it.id).zip(arguments).collect();
        let outer = std::mem::replace(&mut self.locals, locals);
        let (location, loops) = (self.shader.code.location.get(), self.loops);
        self.callers.push(function);
        let result = self.inline(self.binary.definition(function)?.ty, instructions)?;
        self.callers.pop();
        self.locals = outer;
        self.loops = loops;
        if !self.callers.is_empty() {
            self.shader.code.location.set(location);
        }
        self.load(&result)
    }

    fn inline(&mut self, result: Id, instructions: &'b [Instruction]) -> Result<Reference> {
        let blocks = instructions.chunk_by(|_, next| next.op != Op::Label);
        let blocks: Vec<_> = blocks
            .filter(|it| it[0].op == Op::Label)
            .map(|it| (it[0].id, &it[1..]))
            .collect();
        let Some(&(first, _)) = blocks.first() else {
            return unsupported("a function with no body");
        };
        let mut frame = Frame {
            bodies: blocks.iter().copied().collect(),
            blocks: HashMap::new(),
            phis: HashMap::new(),
            incoming: HashMap::new(),
            arms: HashMap::new(),
            result: self.private_variable(result)?,
            after: self.shader.code.add_block(),
        };
        self.survey(&mut frame, first)?;
        self.shader.code.end(Terminator::Jump(frame.blocks[&first]));
        let mut loop_ends = HashSet::new();
        for (label, body) in blocks {
            self.loops -= usize::from(loop_ends.remove(&label));
            let Some(&block) = frame.blocks.get(&label) else {
                continue;
            };
            self.shader.code.block.set(Some(block));
            for instruction in body {
                if instruction.op == Op::LoopMerge {
                    self.loops += usize::from(loop_ends.insert(instruction.word(0)?));
                    self.count_turn_of_discarded()?;
                }
                if self.shader.code.block.get().is_some() {
                    self.statement(&frame, label, instruction)?;
                }
            }
            if self.shader.code.block.get().is_some() {
                return malformed(format!("block %{label} has no terminator"));
            }
        }
        self.shader.code.block.set(Some(frame.after));
        Ok(frame.result)
    }

    /// Finds the blocks that are reached, and their phis.
    fn survey(&mut self, frame: &mut Frame<'b>, first: Id) -> Result<()> {
        let mut pending = vec![first];
        let mut edges = HashMap::<Id, usize>::new();
        while let Some(label) = pending.pop() {
            *edges.entry(label).or_default() += 1;
            if frame.blocks.contains_key(&label) {
                continue;
            }
            let Some(&body) = frame.bodies.get(&label) else {
                return malformed(format!("%{label} is no block of this function"));
            };
            frame.blocks.insert(label, self.shader.code.add_block());
            let mut merge = None;
            for instruction in body {
                self.at(instruction);
                let targets = self.successors(instruction)?.0;
                match (instruction.op, &targets[..], merge) {
                    (Op::Phi, ..) => {
                        frame
                            .phis
                            .insert(instruction.id, self.private_variable(instruction.ty)?);
                        for &[value, parent] in instruction.operands.as_chunks().0 {
                            frame
                                .incoming
                                .entry(parent)
                                .or_default()
                                .push((instruction.id, value));
                        }
                    }
                    (Op::SelectionMerge, ..) => merge = Some(instruction.word(0)?),
                    (Op::BranchConditional, &[arm, other] | &[other, arm], Some(merge))
                        if other == merge =>
                    {
                        frame.arms.insert(arm, merge);
                    }
                    _ => {}
                }
                pending.extend(targets);
            }
        }
        frame.arms.retain(|arm, _| edges[arm] == 1);
        Ok(())
    }

    fn at(&self, instruction: &Instruction) {
        let location = &self.shader.code.location;
        location.set(instruction.location.or(location.get()));
    }

    fn statement(
        &mut self,
        frame: &Frame<'b>,
        label: Id,
        instruction: &'b Instruction,
    ) -> Result<()> {
        self.at(instruction);
        self.shader.spend(0)?;
        match instruction.op {
            Op::Nop | Op::Line | Op::NoLine | Op::SelectionMerge | Op::LoopMerge => {}
            Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR => {}
            Op::Phi if let Some(variable) = frame.phis.get(&instruction.id) => {
                let values = self.load(variable)?;
                self.locals.insert(instruction.id, Item::Scalars(values));
            }
            Op::Store => {
                let to = self.reference(instruction, 0)?;
                let values = self.scalars(instruction, 1)?;
                self.store(&to, &values)?;
            }
            Op::CopyMemory => {
                let to = self.reference(instruction, 0)?;
                let from = self.reference(instruction, 1)?;
                let values = self.load(&from)?;
                self.store(&to, &values)?;
            }
            Op::AtomicStore => _ = self.atomic(instruction, Some(AtomicOp::Xchg))?,
            Op::ImageWrite => self.write_image(instruction)?,
            Op::MemoryBarrier => self.shader.fence(),
            Op::ControlBarrier => match self.binary.scalar_constants.get(&instruction.word(0)?) {
                Some(&scope)
                    if scope == Scope::Workgroup as u64 && self.shader.stage == Stage::Compute =>
                {
                    self.shader.barrier()
                }
                _ => self.shader.fence(),
            },
            Op::DemoteToHelperInvocation => self.shader.discard(Intrinsic::Demote)?,
            Op::Kill | Op::TerminateInvocation => {
                self.kill(frame, label, instruction.op == Op::Kill)?
            }
            Op::Return | Op::ReturnValue => {
                if instruction.op == Op::ReturnValue {
                    let values = self.scalars(instruction, 0)?;
                    self.store(&frame.result, &values)?;
                }
                self.shader.code.end(Terminator::Jump(frame.after));
            }
            Op::Unreachable => self.shader.code.end(Terminator::Unreachable),
            Op::Branch | Op::BranchConditional | Op::Switch => {
                self.branch(frame, label, instruction)?
            }
            op if instruction.ty == 0 => return unsupported(format!("`Op{op:?}`")),
            _ => {
                let item = self.evaluate(instruction)?;
                self.locals.insert(instruction.id, item);
            }
        }
        Ok(())
    }

    fn branch(&mut self, frame: &Frame<'b>, label: Id, instruction: &Instruction) -> Result<()> {
        for &(phi, value) in frame.incoming.get(&label).into_iter().flatten() {
            let values = self.scalars_of(value)?;
            self.store(&frame.phis[&phi], &values)?;
        }
        let (labels, cases) = self.successors(instruction)?;
        let targets: Vec<_> = labels.iter().map(|it| frame.blocks[it]).collect();
        let terminator = match instruction.op {
            Op::Branch => Terminator::Jump(targets[0]),
            Op::BranchConditional => {
                Terminator::Branch(self.scalar(instruction, 0)?, [targets[0], targets[1]])
            }
            _ => Terminator::Switch {
                selector: self.scalar(instruction, 0)?,
                cases,
                targets,
            },
        };
        self.shader.code.end(terminator);
        Ok(())
    }

    /// A word that is 0 in a pixel that has not been discarded.
    fn turns_since_discard(&mut self) -> Result<Pointer> {
        if let Some(turns) = self.turns_since_discard {
            return Ok(turns);
        }
        let turns = self.shader.private_variable(4);
        let resume = self.shader.code.go_to_start();
        self.shader.store(turns, self.shader.code.word(0))?;
        self.shader.code.block.set(resume);
        Ok(*self.turns_since_discard.insert(turns))
    }

    /// A later loop need never end for a pixel that the source has ended.
    fn count_turn_of_discarded(&mut self) -> Result<()> {
        let Some(turns) = self
            .turns_since_discard
            .filter(|_| self.shader.code.block.get().is_some())
        else {
            return Ok(());
        };
        let (count, code) = (self.shader.load(turns, Type::I32, 1)?[0], &self.shader.code);
        let next = code.add(count, code.apply(Intrinsic::UMin, &[count, code.word(1)]));
        let goes_on = code.icmp(IntPredicate::Ule, count, code.word(MAX_TURNS_OF_DISCARDED));
        code.call(Intrinsic::Kill, &[goes_on], Type::Void);
        Ok(self.shader.store(turns, next)?)
    }

    /// After `if (…) discard;` the pixel goes on as a helper, as drivers have it, so that its
    /// neighbours keep their derivatives. In a loop it might then never leave, so there it ends.
    fn kill(&mut self, frame: &Frame<'b>, label: Id, may_go_on: bool) -> Result<()> {
        let merge = frame
            .arms
            .get(&label)
            .filter(|_| may_go_on && self.loops == 0);
        self.shader
            .discard(merge.map_or(Intrinsic::Kill, |_| Intrinsic::Demote))?;
        if merge.is_some() {
            let turns = self.turns_since_discard()?;
            self.shader.store(turns, self.shader.code.word(1))?;
        }
        let next = merge.map_or(frame.after, |merge| frame.blocks[merge]);
        self.shader.code.end(Terminator::Jump(next));
        Ok(())
    }
}
