//! Statements and calls.

use std::cell::Cell;

use naga::valid::FunctionInfo;
use naga::{AtomicFunction, Expression, Handle, ScalarKind, Statement, SwitchValue};
use wavestep_ir::{AtomicOp, Block, IntPredicate, Intrinsic, Terminator, Value};

use super::memory::Reference;
use super::{Frame, Item, Lowering};
use crate::emit::{Result, Update};
use crate::nesting::MAX_DEPTH;

type Target = Cell<Option<Block>>;

/// Where `return`, `break` and `continue` go.
#[derive(Clone, Copy)]
struct Exits<'e> {
    result: Option<Reference>,
    returned: &'e Target,
    broken: &'e Target,
    continued: &'e Target,
}

impl<'s> Lowering<'s, '_> {
    /// Inlines `function`, and gives its result.
    pub(super) fn call(
        &mut self,
        function: &'s naga::Function,
        info: &'s FunctionInfo,
        arguments: Vec<Item>,
    ) -> Result<Vec<Value>> {
        self.shader.spend(8 + function.expressions.len())?;
        let mut frame = Frame {
            function,
            info,
            arguments,
            locals: Vec::new(),
            items: Default::default(),
        };
        for (_, local) in function.local_variables.iter() {
            let start = local
                .init
                .map(|init| self.scalars(&mut frame, init))
                .transpose()?;
            frame
                .locals
                .push(self.variable(self.inner(local.ty), start)?);
            // An initializer is evaluated again where the body has it.
            frame.items.clear();
        }
        let ty = function.result.as_ref().map(|result| self.inner(result.ty));
        let result = ty.map(|ty| self.variable(ty, None)).transpose()?;
        let returned = &Target::default();
        let exits = Exits {
            result,
            returned,
            broken: returned,
            continued: returned,
        };
        self.block(&mut frame, &function.body, exits)?;
        self.continue_at(returned);
        match result.zip(ty) {
            Some((result, ty)) if self.shader.code.block.get().is_some() => self.load(result, ty),
            _ => Ok(Vec::new()),
        }
    }

    fn continue_at(&self, target: &Target) {
        if target.get().is_some() {
            self.shader.code.jump(target);
            self.shader.code.block.set(target.get());
        }
    }

    fn block(&mut self, frame: &mut Frame<'s>, block: &naga::Block, exits: Exits) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("more than {MAX_DEPTH} nested blocks and calls"));
        }
        for (statement, &span) in block.span_iter() {
            if self.shader.code.block.get().is_some() {
                self.at(span);
                self.shader.spend(0)?;
                self.statement(frame, statement, exits)?;
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn statement(
        &mut self,
        frame: &mut Frame<'s>,
        statement: &Statement,
        exits: Exits,
    ) -> Result<()> {
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    let item = self.evaluate(frame, handle)?;
                    frame.items.insert(handle, item);
                }
            }
            Statement::Block(ref block) => self.block(frame, block, exits)?,
            Statement::If {
                condition,
                ref accept,
                ref reject,
            } => {
                let (condition, after) = (self.scalars(frame, condition)?[0], Target::default());
                let arms = [(); 2].map(|()| self.shader.code.add_block());
                self.shader.code.end(Terminator::Branch(condition, arms));
                for (start, arm) in arms.into_iter().zip([accept, reject]) {
                    self.shader.code.block.set(Some(start));
                    self.block(frame, arm, exits)?;
                    self.shader.code.jump(&after);
                }
                self.continue_at(&after);
            }
            Statement::Switch {
                selector,
                ref cases,
            } => self.switch(frame, selector, cases, exits)?,
            Statement::Loop {
                ref body,
                ref continuing,
                break_if,
            } => {
                let (header, broken, continued) = &Default::default();
                self.shader.code.jump(header);
                self.shader.code.block.set(header.get());
                self.loops += 1;
                self.block(
                    frame,
                    body,
                    Exits {
                        broken,
                        continued,
                        ..exits
                    },
                )?;
                self.continue_at(continued);
                self.block(frame, continuing, exits)?;
                if let Some(condition) = break_if.filter(|_| self.shader.code.block.get().is_some())
                {
                    let targets = [broken, header].map(|target| self.shader.code.reach(target));
                    let condition = self.scalars(frame, condition)?[0];
                    self.shader.code.end(Terminator::Branch(condition, targets));
                }
                self.loops -= 1;
                self.shader.code.jump(header);
                self.continue_at(broken);
            }
            Statement::Break => self.shader.code.jump(exits.broken),
            Statement::Continue => self.shader.code.jump(exits.continued),
            Statement::Return { value } => {
                if let Some((result, value)) = exits.result.zip(value) {
                    let values = self.scalars(frame, value)?;
                    self.store(result, self.type_of(frame, value), &values)?;
                }
                self.shader.code.jump(exits.returned);
            }
            // A pixel goes on as a helper, unless it might then never leave a loop.
            Statement::Kill => {
                let intrinsic = if self.loops > 0 {
                    Intrinsic::Kill
                } else {
                    Intrinsic::Demote
                };
                self.shader.discard(intrinsic)?;
            }
            Statement::ControlBarrier(naga::Barrier::SUB_GROUP) => self.shader.fence(),
            Statement::ControlBarrier(_) => self.shader.barrier(),
            Statement::MemoryBarrier(_) => self.shader.fence(),
            Statement::Store { pointer, value } => {
                let (pointer, values) =
                    (self.pointer(frame, pointer)?, self.scalars(frame, value)?);
                self.store(pointer, self.type_of(frame, value), &values)?;
            }
            Statement::Atomic {
                pointer,
                ref fun,
                value,
                result,
            } => {
                let pointer = self.pointer(frame, pointer)?;
                let update = self.update(frame, fun, value)?;
                let old = self.guarded(pointer, |shader, at| {
                    let old = shader.atomic(at, update)?;
                    Ok(match update {
                        Update::CompareExchange { expected, .. } => {
                            vec![old, shader.code.icmp(IntPredicate::Eq, old, expected)]
                        }
                        Update::Apply(..) => vec![old],
                    })
                })?;
                frame
                    .items
                    .extend(result.map(|result| (result, Item::Scalars(old))));
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.shader.barrier();
                let pointer = self.pointer(frame, pointer)?;
                let values = self.load(pointer, self.type_of(frame, result))?;
                frame.items.insert(result, Item::Scalars(values));
                self.shader.barrier();
            }
            Statement::Call {
                function,
                ref arguments,
                result,
            } => {
                let arguments = arguments
                    .iter()
                    .map(|&it| self.item(frame, it))
                    .collect::<Result<_>>()?;
                let values = self.call(
                    &self.source.module.functions[function],
                    &self.source.info[function],
                    arguments,
                )?;
                frame
                    .items
                    .extend(result.map(|result| (result, Item::Scalars(values))));
            }
            Statement::ImageStore {
                image,
                coordinate,
                array_index,
                value,
            } => {
                let texture = self.handle(frame, image)?;
                let place = self.joined(frame, [Some(coordinate), array_index])?;
                let values = self.scalars(frame, value)?;
                self.shader.write_texel(texture, &place, None, &values)?;
            }
            Statement::ImageAtomic {
                image,
                coordinate,
                array_index,
                ref fun,
                value,
            } => {
                let texture = self.handle(frame, image)?;
                let place = self.joined(frame, [Some(coordinate), array_index])?;
                let update = self.update(frame, fun, value)?;
                self.shader.texel_atomic(texture, &place, update)?;
            }
            Statement::DebugPrintf { .. } => {}
            ref other => self.subgroup(frame, other)?,
        }
        Ok(())
    }

    fn switch(
        &mut self,
        frame: &mut Frame<'s>,
        selector: Handle<Expression>,
        cases: &[naga::SwitchCase],
        exits: Exits,
    ) -> Result<()> {
        let (selector, broken) = (self.scalars(frame, selector)?[0], &Target::default());
        let starts: Vec<_> = cases.iter().map(|_| self.shader.code.add_block()).collect();
        let (mut numbers, mut targets, mut default) = (Vec::new(), Vec::new(), None);
        for (case, &start) in cases.iter().zip(&starts) {
            match case.value {
                SwitchValue::I32(number) => numbers.push((number as u32).into()),
                SwitchValue::U32(number) => numbers.push(number.into()),
                SwitchValue::Default => default = Some(start),
            }
            targets.resize(numbers.len(), start);
        }
        targets.push(default.unwrap_or_else(|| self.shader.code.reach(broken)));
        self.shader.code.end(Terminator::Switch {
            selector,
            cases: numbers,
            targets,
        });
        for (case, start) in cases.iter().zip(starts) {
            self.continue_at(&Some(start).into());
            self.block(frame, &case.body, Exits { broken, ..exits })?;
            if !case.fall_through {
                self.shader.code.jump(broken);
            }
        }
        self.continue_at(broken);
        Ok(())
    }

    fn update(
        &mut self,
        frame: &mut Frame<'s>,
        function: &AtomicFunction,
        value: Handle<Expression>,
    ) -> Result<Update> {
        let operand = self.scalars(frame, value)?[0];
        let op = match (function, self.type_of(frame, value).scalar_kind()) {
            (
                &AtomicFunction::Exchange {
                    compare: Some(expected),
                },
                _,
            ) => {
                let expected = self.scalars(frame, expected)?[0];
                return Ok(Update::CompareExchange {
                    expected,
                    new: operand,
                });
            }
            (AtomicFunction::Exchange { .. }, _) => AtomicOp::Xchg,
            (AtomicFunction::Add, Some(ScalarKind::Float)) => AtomicOp::FAdd,
            (AtomicFunction::Subtract, Some(ScalarKind::Float)) => AtomicOp::FSub,
            (AtomicFunction::Add, _) => AtomicOp::Add,
            (AtomicFunction::Subtract, _) => AtomicOp::Sub,
            (AtomicFunction::And, _) => AtomicOp::And,
            (AtomicFunction::ExclusiveOr, _) => AtomicOp::Xor,
            (AtomicFunction::InclusiveOr, _) => AtomicOp::Or,
            (AtomicFunction::Min, Some(ScalarKind::Sint)) => AtomicOp::Min,
            (AtomicFunction::Max, Some(ScalarKind::Sint)) => AtomicOp::Max,
            (AtomicFunction::Min, _) => AtomicOp::UMin,
            (AtomicFunction::Max, _) => AtomicOp::UMax,
        };
        Ok(Update::Apply(op, operand))
    }
}
