//! Gives a shader one last block, which discards, exports and returns.
//!
//! Needs: no calls.
//! Ensures: every lane reaches that block. It holds the only `Kill` (in each pixel shader), one export
//! for each target with `done` on the right one, and the `Return`. `IsLive` means only that a lane did
//! not start as a helper. Lanes that are helpers or discarded write no memory but their own.
//! Method: what that block needs waits in private variables, which `promote` turns into values.

use std::collections::BTreeMap;

use wavestep_ir::shader::target;
use wavestep_ir::{
    Access, AddressSpace, BinaryOp, Block, CallingConvention, Constant, Effect, Function, Inst,
    Intrinsic, Op, Scalar, Terminator, Type, Types, Value,
};

use crate::error::{CompileError, Result};

const HALVES: Type = Type::Vector(Scalar::Half, 2);

/// What is exported to one target: four words, or two pairs of halves.
#[derive(Default)]
struct Output {
    variables: [Option<Value>; 4],
    enabled: u32,
    is_packed: bool,
}

struct Gatherer<'f> {
    function: &'f mut Function,
    types: &'f Types,
    block: Block,
    /// Stands for the instruction being replaced.
    site: Inst,
    allocas: Vec<Value>,
    outputs: BTreeMap<u32, Output>,
}

pub fn gather_outputs(types: &Types, function: &mut Function) -> Result<()> {
    refuse_misplaced(function)?;
    if !function.convention.is_shader() {
        return Ok(());
    }
    let (blocks, last) = (function.blocks.keys(), function.add_block());
    let mut gatherer = Gatherer {
        block: function.entry(),
        function,
        types,
        site: Inst::new(Op::Freeze, &[], Type::Void),
        allocas: Vec::new(),
        outputs: BTreeMap::new(),
    };
    let kept = gatherer.variable(Type::BOOL);
    let result = gatherer.function.result;
    let result = (result != Type::Void).then(|| gatherer.variable(result));
    for block in blocks {
        gatherer.block(block, last, kept, result)?;
    }
    (gatherer.block, gatherer.site.location, gatherer.site.origin) = (last, None, None);
    gatherer.finish(kept, result);
    let (entry, allocas) = (gatherer.function.entry(), gatherer.allocas);
    function[entry].insts.splice(0..0, allocas);
    function.result = Type::Void;
    Ok(())
}

fn refuse_misplaced(function: &Function) -> Result<()> {
    use Intrinsic as I;
    for value in function.insts() {
        let Op::Intrinsic(intrinsic) = function[value].op else {
            continue;
        };
        let fits = match intrinsic {
            I::Export | I::ExportPacked => function.convention.is_graphics(),
            I::InterpP1 | I::InterpP2 | I::InterpMov | I::Kill | I::Demote | I::IsLive => {
                function.convention == CallingConvention::Pixel
            }
            _ => true,
        };
        if !fits {
            let stage = function.convention.keyword().unwrap_or_default();
            let message = format!("`{}` cannot be used in an `{stage}`", intrinsic.name());
            return Err(CompileError::invalid(message, function[value].location));
        }
    }
    Ok(())
}

impl Gatherer<'_> {
    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let inst = Inst {
            location: self.site.location,
            origin: self.site.origin,
            ..Inst::new(op, args, ty)
        };
        self.function.append(self.block, inst)
    }

    fn number(&mut self, ty: Type, bits: u32) -> Value {
        self.function.constant(ty, Constant::Bits(bits.into()))
    }

    fn variable(&mut self, ty: Type) -> Value {
        let (size, one) = (self.types.size(ty).max(4), self.number(Type::I32, 1));
        let op = Op::Alloca { size, align: 4 };
        let pointer = Type::pointer(AddressSpace::PRIVATE);
        let variable = self.function.values.push(Inst::new(op, &[one], pointer));
        self.allocas.push(variable);
        variable
    }

    fn load(&mut self, variable: Value, ty: Type) -> Value {
        self.emit(Op::Load(Access::aligned(4)), &[variable], ty)
    }

    fn store(&mut self, variable: Value, value: Value) {
        self.emit(
            Op::Store(Access::aligned(4)),
            &[variable, value],
            Type::Void,
        );
    }

    fn and_kept(&mut self, kept: Value, condition: Value) -> Value {
        let so_far = self.load(kept, Type::BOOL);
        self.emit(Op::Binary(BinaryOp::And), &[so_far, condition], Type::BOOL)
    }

    /// Goes to `other` where `condition` fails, and else continues in a new block.
    fn branch(&mut self, condition: Value, other: Block) {
        let next = self.function.add_block();
        self.function[self.block].terminator = Terminator::Branch(condition, [next, other]);
        self.block = next;
    }

    fn block(
        &mut self,
        block: Block,
        last: Block,
        kept: Value,
        result: Option<Value>,
    ) -> Result<()> {
        let insts = std::mem::take(&mut self.function[block].insts);
        let mut terminator = self.function[block].terminator.clone();
        self.block = block;
        if block == self.function.entry() {
            let yes = self.number(Type::BOOL, 1);
            self.store(kept, yes);
        }
        for value in insts {
            self.site = self.function[value].clone();
            self.inst(value, last, kept)?;
        }
        if let Terminator::Return(value) = terminator {
            (result.into_iter().zip(value)).for_each(|(result, value)| self.store(result, value));
            terminator = Terminator::Jump(last);
        }
        for &next in terminator.targets() {
            for phi in self.function.phis(next).to_vec() {
                if let Op::Phi(sources) = &mut self.function[phi].op {
                    let own = sources.iter_mut().filter(|from| **from == block);
                    own.for_each(|from| *from = self.block);
                }
            }
        }
        self.function[self.block].terminator = terminator;
        Ok(())
    }

    fn inst(&mut self, value: Value, last: Block, kept: Value) -> Result<()> {
        let inst = self.site.clone();
        match inst.op {
            Op::Intrinsic(Intrinsic::Export | Intrinsic::ExportPacked) => self.export(&inst)?,
            Op::Intrinsic(intrinsic @ (Intrinsic::Kill | Intrinsic::Demote)) => {
                let stays = self.and_kept(kept, inst.args[0]);
                self.store(kept, stays);
                if intrinsic == Intrinsic::Kill {
                    self.branch(inst.args[0], last);
                }
            }
            Op::Intrinsic(Intrinsic::IsLive) => {
                let is_covered = self.emit(inst.op, &[], Type::BOOL);
                let args = [self.load(kept, Type::BOOL), is_covered];
                self.replace(value, Op::Binary(BinaryOp::And), &args);
            }
            _ if self.is_seen_outside(&inst) => {
                let is_covered = self.emit(Op::Intrinsic(Intrinsic::IsLive), &[], Type::BOOL);
                let (is_live, after) = (self.and_kept(kept, is_covered), self.function.add_block());
                let before = self.block;
                self.branch(is_live, after);
                let (guarded, inside) =
                    (self.function.append(self.block, inst.clone()), self.block);
                self.function[inside].terminator = Terminator::Jump(after);
                self.block = after;
                if inst.ty != Type::Void {
                    // A helper lane goes on to branch on this, and to load through it.
                    let skipped = if matches!(inst.ty, Type::Scalar(_)) {
                        Constant::Bits(0)
                    } else {
                        Constant::Undef
                    };
                    let args = [guarded, self.function.constant(inst.ty, skipped)];
                    self.replace(value, Op::Phi([inside, before][..].into()), &args);
                }
            }
            _ => self.function[self.block].insts.push(value),
        }
        Ok(())
    }

    fn replace(&mut self, value: Value, op: Op, args: &[Value]) {
        (self.function[value].op, self.function[value].args) = (op, args.into());
        self.function[self.block].insts.push(value);
    }

    fn is_seen_outside(&self, inst: &Inst) -> bool {
        let space = inst
            .args
            .first()
            .and_then(|&arg| self.function[arg].ty.address_space());
        self.function.convention == CallingConvention::Pixel
            && inst.op.effect() == Effect::Writes
            && !matches!(inst.op, Op::Fence(..))
            && space != Some(AddressSpace::PRIVATE)
    }

    fn export(&mut self, inst: &Inst) -> Result<()> {
        let is_packed = inst.op == Op::Intrinsic(Intrinsic::ExportPacked);
        let data = &inst.args[2..inst.args.len() - 2];
        let refusal =
            |what| CompileError::unsupported(format_args!("an export {what}"), inst.location);
        let [Some(number), Some(enabled)] = [0, 1].map(|at| self.function.bits(inst.args[at]))
        else {
            return Err(refusal("whose target or channels are not constant"));
        };
        let (number, enabled) = (number as u32, enabled as u32 & 0xf);
        let is_known = match self.function.convention {
            CallingConvention::Pixel => number <= target::NULL,
            _ => matches!(number.wrapping_sub(target::POSITION), 0..4 | 20..52),
        };
        let mut output = self.outputs.remove(&number).unwrap_or_default();
        if !is_known {
            return Err(refusal("to a target that its stage does not have"));
        } else if output.enabled != 0 && output.is_packed != is_packed {
            return Err(refusal("to one target both with and without compression"));
        }
        for (at, &value) in data.iter().enumerate() {
            let bits = if is_packed { 3 << (2 * at) } else { 1 << at };
            if enabled & bits != 0 {
                let variable = output.variables[at].unwrap_or_else(|| self.variable(Type::I32));
                (output.variables[at], output.is_packed) = (Some(variable), is_packed);
                output.enabled |= bits;
                self.store(variable, value);
            }
        }
        // An empty export may be there to leave no gap among the positions.
        let is_kept =
            output.enabled != 0 || (target::POSITION..target::PARAMETER).contains(&number);
        self.outputs.extend(is_kept.then_some((number, output)));
        Ok(())
    }

    fn finish(&mut self, kept: Value, result: Option<Value>) {
        let (is_pixel, last_target) = match self.function.convention {
            CallingConvention::Pixel => (true, Some(target::NULL)),
            CallingConvention::Vertex => (false, Some(target::POSITION)),
            _ => (false, None),
        };
        if is_pixel {
            let stays = self.load(kept, Type::BOOL);
            self.emit(Op::Intrinsic(Intrinsic::Kill), &[stays], Type::Void);
        }
        // Code that follows a shader which returns values makes the last export.
        let mut outputs = std::mem::take(&mut self.outputs);
        let last = outputs
            .range(..target::PARAMETER)
            .next_back()
            .map(|it| *it.0);
        let last = last.or(last_target).filter(|_| result.is_none());
        last.into_iter()
            .for_each(|last| _ = outputs.entry(last).or_default());
        for (number, output) in outputs {
            let (intrinsic, ty, count) = if output.is_packed {
                (Intrinsic::ExportPacked, HALVES, 2)
            } else {
                (Intrinsic::Export, Type::F32, 4)
            };
            let mut args = Vec::from([number, output.enabled].map(|it| self.number(Type::I32, it)));
            for variable in &output.variables[..count] {
                let value = variable.map(|variable| self.load(variable, ty));
                args.push(value.unwrap_or_else(|| self.function.constant(ty, Constant::Undef)));
            }
            let is_last = Some(number) == last;
            args.extend(
                [is_last, is_last && is_pixel].map(|it| self.number(Type::BOOL, it.into())),
            );
            self.emit(Op::Intrinsic(intrinsic), &args, Type::Void);
        }
        if let Some(result) = result {
            let values = self.load(result, self.function.result);
            self.emit(Op::Intrinsic(Intrinsic::Return), &[values], Type::Void);
        }
        self.function[self.block].terminator = Terminator::Return(None);
    }
}
