//! Selects machine instructions.
//!
//! Needs: structured form, legal operations.
//! Ensures: a value is in SGPRs where it is uniform and the scalar unit can compute it, and else in
//! VGPRs. A boolean is a lane mask, of which only the active lanes' bits mean anything.
//! Method: every instruction is selected, and may read its operands' operands instead of them.
//! What that leaves unused is swept afterwards.

mod analysis;
mod buffers;
mod conditions;
mod control;
mod emit;
mod float;
mod graphics;
mod images;
mod inputs;
mod integer;
mod intrinsics;
mod local;
mod memory;
mod opcodes;
mod vector_alu;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::{SmallVec, smallvec};
use wavestep_ir::{
    Abi, BinaryOp, CastOp, Constant, Function, Location, Op, Origin, Part, Scalar, Type, Types,
    Value,
};
use wavestep_isa::Chip;

pub use inputs::Inputs;

use super::machine::{Kernel, Machine};
use crate::error::{CompileError, Result};
use crate::passes::structurize::Structured;
use crate::regalloc::{Bank, Kind, Program, Temp, Word};
use analysis::Analysis;

/// A value's words, lowest first.
type Words = SmallVec<[Word; 4]>;

/// What selection needs to know besides the function.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub chip: Chip,
    pub abi: Abi,
    pub types: &'a Types,
    pub optimize: bool,
    pub has_scratch: bool,
    /// The most words in one scalar load.
    pub scalar_load_words: usize,
    /// For a shader, how many SGPRs its parameters take.
    pub shader_sgprs: Option<u16>,
    /// Whether the module, as it was read, has anything that needs helper lanes.
    pub source_reads_quads: bool,
}

struct Selector<'a> {
    setting: Setting<'a>,
    function: &'a Function,
    analysis: Analysis<'a>,
    kernel: Kernel,
    words: SecondaryMap<Value, Words>,
    location: Option<Location>,
    /// The IR block being selected.
    source_block: wavestep_ir::Block,
    flow: control::Flow,
    copies: emit::Copies,
    /// The condition that SCC holds.
    scc: Option<(Value, Temp)>,
    /// The index that M0 holds, where it is not the bound for local memory.
    m0: Option<intrinsics::M0>,
    /// In a pixel shader that runs whole quads, the lanes that were active at its start.
    covered: Option<Words>,
    /// Reads of local memory that a later one may still join.
    unpaired: Vec<local::Unpaired>,
    /// By block, base and number: the start of each window of local memory whose reads are paired.
    windows: rustc_hash::FxHashMap<(usize, Value, u32), Temp>,
}

pub fn select(setting: Setting, structured: &Structured) -> Result<(Kernel, Inputs)> {
    let function = &structured.function;
    let mut selector = Selector {
        setting,
        function,
        analysis: Analysis::new(setting, structured),
        kernel: Kernel {
            program: Program {
                temps: PrimaryMap::new(),
                blocks: Vec::new(),
            },
            next: Vec::new(),
        },
        words: SecondaryMap::with_capacity(function.values.len()),
        location: None,
        source_block: function.entry(),
        flow: control::Flow::default(),
        copies: emit::Copies::default(),
        scc: None,
        m0: None,
        covered: None,
        unpaired: Vec::new(),
        windows: Default::default(),
    };
    selector.start_block(&[], &[]);
    let inputs = match setting.shader_sgprs {
        Some(count) => selector.shader_prologue(count)?,
        None => selector.prologue()?,
    };
    selector.region(&structured.region)?;
    selector.kernel.program.sweep();
    Ok((selector.kernel, inputs))
}

impl Selector<'_> {
    fn unsupported(&self, what: impl std::fmt::Display) -> CompileError {
        CompileError::unsupported(what, self.location)
    }

    fn word_count(&self, ty: Type) -> usize {
        if ty == Type::BOOL {
            2
        } else {
            self.setting.types.store_size(ty).div_ceil(4) as usize
        }
    }

    fn get(&self, value: Value) -> Words {
        let inst = &self.function[value];
        match inst.op {
            Op::Constant(Constant::Bits(bits)) if inst.ty == Type::BOOL => {
                smallvec![Word::Constant((bits as u32).wrapping_neg()); 2]
            }
            Op::Constant(Constant::Bits(bits)) => (0..self.word_count(inst.ty))
                .map(|index| Word::Constant((bits >> (32 * index)) as u32))
                .collect(),
            Op::Constant(_) => smallvec![Word::Undefined; self.word_count(inst.ty)],
            _ => self.words[value].clone(),
        }
    }

    fn word(&self, value: Value) -> Word {
        self.get(value)[0]
    }

    fn set(&mut self, value: Value, words: Words) {
        if let Some(
            origin @ Origin {
                part: Some(part), ..
            },
        ) = self.function[value].origin
        {
            for (word, held) in (part.word..=u8::MAX).zip(&words) {
                if let Word::Temp(temp) = *held {
                    self.kernel.program.temps[temp]
                        .origin
                        .get_or_insert(Origin {
                            part: Some(Part { word, ..part }),
                            ..origin
                        });
                }
            }
        }
        self.words[value] = words;
    }

    fn is_in(&self, word: Word, bank: Bank) -> bool {
        matches!(word, Word::Temp(temp) if self.kernel.program.temps[temp].bank == bank)
    }

    /// Whether the scalar unit can read all of `words`.
    fn is_scalar(&self, words: &[Word]) -> bool {
        !words.iter().any(|&word| self.is_in(word, Bank::Vector))
    }

    /// The operands of `value`, if it is this operation and may be merged into its user.
    fn operands(&self, value: Value, op: BinaryOp) -> Option<[Value; 2]> {
        let inst = &self.function[value];
        (self.setting.optimize && inst.op == Op::Binary(op)).then(|| [inst.args[0], inst.args[1]])
    }

    fn with_constant(&self, value: Value, op: BinaryOp) -> Option<(Value, u32)> {
        let [left, right] = self.operands(value, op)?;
        Some((left, self.function.bits(right)? as u32))
    }

    /// Whether `value` disappears if the instruction being selected does its work too.
    fn is_only_used_here(&self, value: Value) -> bool {
        self.analysis.users[value].len() == 1 && self.analysis.homes[value] == self.source_block
    }

    fn inst(&mut self, value: Value) -> Result<()> {
        let inst = &self.function[value];
        self.location = inst.location;
        let first = inst.args.first().map(|&arg| &self.function[arg]);
        let is_float = inst.ty.scalar().is_some_and(Scalar::is_float);
        let words = match inst.op {
            _ if !self.words[value].is_empty() => return Ok(()),
            Op::Join => inst.args.iter().map(|&arg| self.word(arg)).collect(),
            Op::Word(index) => smallvec![self.get(inst.args[0])[usize::from(index)]],
            Op::Cast(CastOp::PtrToInt)
                if let Some(&Op::Constant(Constant::Address(global, _))) =
                    first.map(|first| &first.op) =>
            {
                let temps = self.fresh(Bank::Scalar, 2);
                let mut address = super::machine::Inst::new(
                    Kind::Target(Machine::Address(global)),
                    self.location,
                );
                address.defs.push(crate::regalloc::Tuple::new(&temps));
                self.scc = None;
                self.push(address);
                emit::as_words(&temps)
            }
            Op::Cast(CastOp::Bitcast | CastOp::IntToPtr | CastOp::PtrToInt | CastOp::Trunc)
            | Op::ExtractValue(_) => self.get(inst.args[0]),
            Op::Cast(CastOp::ZExt) => self.zero_extend(inst.args[0]),
            Op::Cast(op) => self.convert(op, inst.args[0], inst.ty)?,
            Op::Binary(op) if inst.ty == Type::BOOL => self.logic(op, inst.args[0], inst.args[1]),
            Op::Binary(op) if is_float => self.float_binary(op, inst.args[0], inst.args[1]),
            Op::Binary(op) => self.integer_binary(value, op),
            Op::FNeg => self.change_sign(inst.args[0], BinaryOp::Xor, 1 << 31),
            Op::ICmp(predicate) => self.compare_integers(value, predicate),
            Op::FCmp(predicate) => self.compare_floats(predicate, inst.args[0], inst.args[1]),
            Op::Select => self.choose(value, inst.args[0], [inst.args[1], inst.args[2]]),
            Op::ExtractElement => self.extract(inst.args[0], inst.args[1]),
            Op::InsertElement => self.insert(inst.args[0], inst.args[1], inst.args[2]),
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::CompareExchange(_) => {
                self.access(value)?
            }
            Op::Fence(ordering, scope) => {
                self.release(scope);
                self.acquire(ordering, scope);
                Words::new()
            }
            Op::Intrinsic(intrinsic) => self.intrinsic(value, intrinsic)?,
            ref op => {
                return Err(CompileError::internal(format_args!(
                    "`{}` reached instruction selection",
                    op.name()
                )));
            }
        };
        self.set(value, words);
        Ok(())
    }
}
