//! Selects machine instructions.
//!
//! Needs: structured form, legal operations.
//! Ensures: a boolean is a word of all ones or all zeros. Constants and arguments are operands, and
//! take no register.
//! Method: every instruction is selected, and may read its operands' operands instead of them.
//! What that leaves unused is swept afterwards.

mod buffers;
mod conditions;
mod float;
mod graphics;
mod images;
mod integer;
mod memory;
mod slots;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use wavestep_ir::{
    BinaryOp, Block, CastOp, Constant, Function, Intrinsic, Location, Op as IrOp, Origin, Part,
    Type, Types, Value,
};
use wavestep_isa::Chip;
use wavestep_isa::r600::{AluOp, Opcode};

use super::arrays::Arrays;
use super::machine::{Constraint, Inst, Kernel, Op, Operand, Source, Sources, Window};
use super::stage::input_number;
use crate::builder::Known;
use crate::error::{CompileError, Result};
use crate::passes::structurize::Structured;

/// Each id that the hardware sets up, by register and channel.
const INPUTS: [[Intrinsic; 3]; 2] = {
    use Intrinsic as I;
    [
        [I::WorkItemIdX, I::WorkItemIdY, I::WorkItemIdZ],
        [I::WorkGroupIdX, I::WorkGroupIdY, I::WorkGroupIdZ],
    ]
};

/// What selection needs to know besides the function.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub chip: Chip,
    pub types: &'a Types,
    pub arrays: &'a Arrays,
    pub optimize: bool,
}

struct Selector<'a> {
    setting: Setting<'a>,
    function: &'a Function,
    known: &'a SecondaryMap<Value, Known>,
    /// How many instructions read each value.
    users: SecondaryMap<Value, u32>,
    kernel: Kernel,
    /// Each value's words, lowest first.
    words: SecondaryMap<Value, Sources>,
    inputs: FxHashMap<Intrinsic, Source>,
    block: Block,
    location: Option<Location>,
    /// What this block has computed already.
    computed: FxHashMap<(AluOp, Sources), Source>,
    /// Likewise, with I and J.
    interpolated: Vec<(Op, [Source; 2], Sources)>,
    /// The lane's element of the buffer where atomics leave their results.
    return_slot: Source,
}

pub fn select(setting: Setting, structured: &Structured) -> Result<Kernel> {
    let function = &structured.function;
    let mut selector = Selector {
        setting,
        function,
        known: &structured.known,
        users: SecondaryMap::new(),
        kernel: Kernel::default(),
        words: SecondaryMap::with_capacity(function.values.len()),
        inputs: FxHashMap::default(),
        block: function.entry(),
        location: None,
        computed: FxHashMap::default(),
        interpolated: Vec::new(),
        return_slot: Source::NONE,
    };
    for &arg in function.insts().flat_map(|value| &function[value].args) {
        selector.users[arg] += 1;
    }
    selector.prologue();
    for block in function.blocks.keys() {
        selector.select_block(block)?;
    }
    for block in function.blocks.keys() {
        selector.connect_phis(block);
    }
    selector.kernel.sweep();
    refuse_missing_opcodes(&selector.kernel, setting.chip)?;
    Ok(selector.kernel)
}

/// R600 and R700 lack many that Evergreen has.
fn refuse_missing_opcodes(kernel: &Kernel, chip: Chip) -> Result<()> {
    for inst in kernel.blocks.values().flat_map(|block| &block.insts) {
        if let Op::Alu(op) | Op::Clamped(op) = inst.op
            && !op.exists_on(chip)
        {
            let what = format_args!("this operation on {chip}, which has no `{op}`");
            return Err(CompileError::unsupported(what, inst.location));
        }
    }
    Ok(())
}

impl Selector<'_> {
    fn unsupported(&self, what: impl std::fmt::Display) -> CompileError {
        CompileError::unsupported(format_args!("{what} on the R600 family"), self.location)
    }

    /// Refuses what only later chips of the family have.
    fn lacks(&self, what: &str) -> CompileError {
        let what = format_args!("{what} on {}, or before Evergreen", self.setting.chip);
        CompileError::unsupported(what, self.location)
    }

    /// Whether a better instruction may replace several.
    fn may_use(&self, op: AluOp) -> bool {
        self.setting.optimize && op.exists_on(self.setting.chip)
    }

    fn add_input(&mut self, row: u32, channel: u32) -> Source {
        let constraint = Constraint {
            channel: Some(channel as u8),
            bundle: None,
            input_row: Some(row),
        };
        self.kernel.temps.push(constraint).into()
    }

    fn prologue(&mut self) {
        if self.function.convention.is_shader() {
            let mut given = FxHashMap::default();
            for value in self.function.insts() {
                if let Some(number) = input_number(self.function, value) {
                    let input = given
                        .entry(number)
                        .or_insert_with(|| self.add_input(number / 4, number % 4));
                    self.words[value] = smallvec![*input];
                }
            }
            self.return_slot = self.find_return_slot();
            return;
        }
        for (row, ids) in (0..).zip(INPUTS) {
            for (channel, id) in (0..).zip(ids) {
                let input = self.add_input(row, channel);
                self.inputs.insert(id, input);
            }
        }
        // The first window is kept for the arguments.
        self.kernel.windows = vec![Window { buffer: 0, line: 0 }];
        self.return_slot = self.find_return_slot();
    }

    fn select_block(&mut self, block: Block) -> Result<()> {
        (self.block, self.computed) = (block, FxHashMap::default());
        self.interpolated.clear();
        self.kernel.blocks[block].phis = Vec::new();
        for &value in &self.function[block].insts {
            self.location = self.function[value].location;
            let first_new = self.kernel.blocks[block].insts.len();
            self.words[value] = self.inst(value)?;
            self.record_origin(value, first_new);
        }
        if let Some(condition) = self.function[block].terminator.operand() {
            self.location = self.function[condition].location;
            self.test(condition);
        }
        Ok(())
    }

    fn connect_phis(&mut self, block: Block) {
        for &phi in self.function.phis(block) {
            let inst = &self.function[phi];
            let IrOp::Phi(sources) = &inst.op else {
                continue;
            };
            for (word, temp) in self.get(phi).iter().filter_map(|it| it.temp()).enumerate() {
                // A life starts at a write, and that of a loop's phi must start before the loop.
                let needs_start = sources.iter().any(|&from| from >= block)
                    || (inst.args.iter()).all(|&arg| self.get(arg)[word] == Source::NONE);
                for (&from, &arg) in sources.iter().zip(&inst.args) {
                    let source = match self.get(arg)[word] {
                        Source::NONE if needs_start && from < block => 0.into(),
                        source => source,
                    };
                    self.kernel.blocks[from].copies.push((temp, source));
                }
            }
        }
    }

    /// Notes which words of `value` the instructions from `first_new` on give.
    fn record_origin(&mut self, value: Value, first_new: usize) {
        let Some(
            origin @ Origin {
                part: Some(part), ..
            },
        ) = self.function[value].origin
        else {
            return;
        };
        let insts = &mut self.kernel.blocks[self.block].insts[first_new..];
        for def in insts
            .iter_mut()
            .flat_map(|inst| inst.defs.iter_mut().flatten())
        {
            let held = self.words[value]
                .iter()
                .position(|word| word.temp() == Some(def.temp));
            def.origin = held.map(|index| Origin {
                part: Some(Part {
                    word: part.word + index as u8,
                    ..part
                }),
                ..origin
            });
        }
    }

    fn word_count(&self, ty: Type) -> usize {
        self.setting.types.store_size(ty).div_ceil(4) as usize
    }

    /// The words of `value`, of which an undefined one is [`Source::NONE`].
    fn get(&self, value: Value) -> Sources {
        let inst = &self.function[value];
        match inst.op {
            IrOp::Constant(Constant::Bits(bits)) if inst.ty == Type::BOOL => {
                smallvec![(bits as u32).wrapping_neg().into()]
            }
            IrOp::Constant(Constant::Bits(bits)) => (0..self.word_count(inst.ty))
                .map(|index| ((bits >> (32 * index)) as u32).into())
                .collect(),
            IrOp::Constant(Constant::Address(id, _)) => {
                smallvec![Source::new(Operand::Address(id))]
            }
            IrOp::Constant(_) => smallvec![Source::NONE; self.word_count(inst.ty)],
            _ => self.words[value].clone(),
        }
    }

    /// The lowest word of `value`.
    fn word(&self, value: Value) -> Source {
        defined(self.get(value)[0])
    }

    /// The operands of `value`, if it is this operation and may be merged into its user.
    fn operands(&self, value: Value, op: BinaryOp) -> Option<[Value; 2]> {
        let inst = &self.function[value];
        (self.setting.optimize && inst.op == IrOp::Binary(op)).then(|| [inst.args[0], inst.args[1]])
    }

    fn with_constant(&self, value: Value, op: BinaryOp) -> Option<(Value, u32)> {
        let [left, right] = self.operands(value, op)?;
        Some((left, self.function.bits(right)? as u32))
    }

    fn number(&self, value: Value) -> Option<u32> {
        self.function.bits(value).map(|bits| bits as u32)
    }

    fn known(&self, value: Value) -> Known {
        (self.function.bits(value)).map_or(self.known[value], |bits| Known::constant(bits, 32))
    }

    /// Adds an instruction with `count` results.
    fn emit(&mut self, op: Op, count: usize, sources: &[Source]) -> &mut Inst {
        let sources = self.within_constant_ports(sources);
        let temps: Vec<_> = (0..count).map(|_| self.kernel.add_temp()).collect();
        let insts = &mut self.kernel.blocks[self.block].insts;
        insts.push_mut(Inst::new(op, &temps, &sources, self.location))
    }

    /// A group reads two halves of constants at most, so a third argument goes through a register.
    fn within_constant_ports(&mut self, sources: &[Source]) -> Sources {
        let mut sources = Sources::from_slice(sources);
        let half = |source: &Source| match source.operand {
            Operand::Argument(word) => Some(word / 2),
            _ => None,
        };
        if let [Some(x), Some(y), Some(z)] = sources.iter().map(half).collect::<Vec<_>>()[..]
            && x != y
            && y != z
            && x != z
        {
            sources[2].operand = self
                .alu(AluOp::Mov, &[Source::new(sources[2].operand)])
                .operand;
        }
        sources
    }

    fn alu(&mut self, op: AluOp, sources: &[Source]) -> Source {
        let key = (op, Sources::from_slice(sources));
        if let Some(&earlier) = self.computed.get(&key) {
            return earlier;
        }
        let result = results(self.emit(Op::Alu(op), 1, sources))[0];
        self.computed
            .extend(self.setting.optimize.then_some((key, result)));
        result
    }

    fn inst(&mut self, value: Value) -> Result<Sources> {
        let inst = &self.function[value];
        let args = &inst.args[..];
        Ok(smallvec![match inst.op {
            IrOp::Phi(_) => {
                let words = 0..self.word_count(inst.ty);
                let temps: Vec<_> = words.map(|_| self.kernel.add_temp()).collect();
                self.kernel.blocks[self.block].phis.extend(&temps);
                return Ok(temps.into_iter().map(Source::from).collect());
            }
            IrOp::Join => return Ok(args.iter().map(|&arg| self.get(arg)[0]).collect()),
            IrOp::Word(index) => self.get(args[0])[usize::from(index)],
            IrOp::Cast(CastOp::Bitcast | CastOp::IntToPtr | CastOp::PtrToInt | CastOp::Trunc)
            | IrOp::ExtractValue(_) => return Ok(self.get(args[0])),
            // Only the access that takes it reads its operands.
            IrOp::Offset { .. } => Source::NONE,
            IrOp::Cast(CastOp::ZExt) => self.zero_extend(args[0]),
            IrOp::Cast(op) => self.convert(op, args[0]),
            IrOp::Binary(BinaryOp::Mul) if inst.ty == Type::I64 => {
                return Ok(self.widening_product(args[0], args[1]));
            }
            IrOp::Binary(op) if inst.ty == Type::F32 => self.float_binary(op, args[0], args[1]),
            IrOp::Binary(op) => self.integer_binary(op, args[0], args[1])?,
            IrOp::FNeg => self.alu(AluOp::XorInt, &[self.word(args[0]), (1 << 31).into()]),
            IrOp::ICmp(_) | IrOp::FCmp(_) => self.compare(value),
            IrOp::Select => self.choose(args[0], [args[1], args[2]]),
            IrOp::Load(_) | IrOp::Store(_) | IrOp::Atomic(..) | IrOp::CompareExchange(_) => {
                return self.access(value);
            }
            IrOp::Fence(..) => return Ok(results(self.emit(Op::Fence, 0, &[]))),
            IrOp::Intrinsic(Intrinsic::Barrier) =>
                return Ok(results(self.emit(Op::Barrier, 0, &[]))),
            IrOp::Intrinsic(intrinsic) if let Some(&input) = self.inputs.get(&intrinsic) => input,
            IrOp::Intrinsic(Intrinsic::VectorInput) => self.word(value),
            IrOp::Intrinsic(Intrinsic::ScalarInput) => return self.buffer_length(value),
            IrOp::Intrinsic(Intrinsic::Image(call)) => return self.image(value, call),
            IrOp::Intrinsic(intrinsic) if intrinsic.is_of_buffer() => {
                return self.buffer_intrinsic(value, intrinsic);
            }
            IrOp::Intrinsic(intrinsic) if intrinsic.is_graphics() => {
                let what = format_args!("this form of `{}`", intrinsic.name());
                return (self.graphics(value, intrinsic)).ok_or_else(|| self.unsupported(what));
            }
            IrOp::Intrinsic(intrinsic) => (self.integer_intrinsic(intrinsic, args))
                .or_else(|| self.float_intrinsic(intrinsic, args))
                .ok_or_else(|| self.unsupported(format_args!("`{}`", intrinsic.name())))?,
            ref op => {
                let what = format_args!("`{}` reached instruction selection", op.name());
                return Err(CompileError::internal(what));
            }
        }])
    }
}

fn defined(source: Source) -> Source {
    if source == Source::NONE {
        0.into()
    } else {
        source
    }
}

fn results(inst: &Inst) -> Sources {
    inst.defined().map(Source::from).collect()
}
