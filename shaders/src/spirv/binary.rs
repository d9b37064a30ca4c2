//! A module's instructions, parsed by `rspirv`, and the tables by which they are looked up.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use rspirv::binary::{Consumer, Disassemble, ParseAction, parse_words};
use rspirv::dr;
use spirv::{Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use wavestep_ir::Location;

use super::shape::MAX_NESTING;
use super::{Problem, Result, malformed};
use crate::{Constants, ReadError, Stage};

pub type Id = u32;

const HEADER_WORDS: usize = 5;
const LAST_VERSION: u32 = 0x1_0600;

#[derive(Debug)]
pub struct Instruction {
    pub op: Op,
    /// Its result's type, or 0.
    pub ty: Id,
    /// Its result, or 0.
    pub id: Id,
    /// The words after those two.
    pub operands: Vec<u32>,
    /// Its first string.
    pub text: Option<String>,
    pub location: Option<Location>,
    /// Whether it stands before the first function.
    pub is_global: bool,
}

impl Instruction {
    pub(super) fn word(&self, at: usize) -> Result<u32> {
        let word = self.operands.get(at).copied();
        word.map_or_else(|| malformed(format!("it lacks operand {}", at + 1)), Ok)
    }

    /// The operands from `at` on.
    pub fn rest(&self, at: usize) -> &[u32] {
        self.operands.get(at..).unwrap_or_default()
    }
}

#[derive(Debug)]
pub struct Entry {
    pub name: String,
    /// `None` for a stage that no launch or draw has.
    pub stage: Option<Stage>,
    pub function: Id,
    pub variables: Vec<Id>,
    pub location: Option<Location>,
}

/// What is known of a module that was made from GLSL.
#[derive(Debug, Default)]
pub struct Provenance {
    /// What to add to the lines of each included file, by its path.
    pub line_bases: HashMap<String, u32>,
    /// The rank of each variable among the declarations of its kind.
    pub order: HashMap<Id, u32>,
    /// The variables for which a binding of 0 stands for none.
    pub false_zeros: Vec<Id>,
}

#[derive(Debug, Default)]
pub struct Binary {
    pub instructions: Vec<Instruction>,
    pub entries: Vec<Entry>,
    /// Each result's position among the instructions.
    definitions: HashMap<Id, usize>,
    /// The instructions between each `OpFunction` and its end.
    pub functions: HashMap<Id, Range<usize>>,
    /// By target and member, each decoration's first literal, or 0.
    decorations: HashMap<(Id, Option<u32>), HashMap<u32, u32>>,
    names: HashMap<(Id, Option<u32>), String>,
    /// The bits of the scalar constants, as they are specialized.
    pub scalar_constants: HashMap<Id, u64>,
    pub constant_names: Vec<String>,
    pub keeps_signed_zeros: bool,
    /// Each word that a function has as an operand, which the variables that it uses are among.
    pub mentioned: HashSet<Id>,
    pub order: HashMap<Id, u32>,
}

#[derive(Default)]
struct Collector(Vec<dr::Instruction>);

impl Consumer for Collector {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: dr::Instruction) -> ParseAction {
        self.0.push(instruction);
        ParseAction::Continue
    }
}

/// Each instruction's words. The last may be cut short.
fn split(words: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let count = (*rest.first()? as usize >> 16).clamp(1, rest.len());
        rest.split_off(..count)
    })
}

/// The instructions as far as they can be parsed, each with its words, and why no more can.
///
/// An `OpSpecConstantOp` becomes the instruction that it holds: `rspirv` misreads its operands.
fn parse(words: &[u32]) -> (Vec<(dr::Instruction, Vec<u32>)>, Option<String>) {
    let unwrapped = |own: &[u32]| match *own {
        [head, ty, id, op, ref operands @ ..] if head & 0xffff == Op::SpecConstantOp as u32 => {
            let op = if op == Op::SpecConstantOp as u32 {
                0xffff
            } else {
                op.min(0xffff)
            };
            [&[(own.len() as u32 - 1) << 16 | op, ty, id], operands].concat()
        }
        _ => own.to_vec(),
    };
    let all: Vec<_> = split(words).map(unwrapped).collect();
    let whole = all.iter().take_while(|it| it[0] as usize >> 16 <= it.len());
    let header = words.iter().take(HEADER_WORDS);
    let body: Vec<_> = header.chain(whole.flatten()).copied().collect();
    let mut collector = Collector::default();
    let problem = parse_words(body, &mut collector)
        .err()
        .map(|it| it.to_string());
    let is_cut = collector.0.len() < all.len();
    let problem = problem.or(is_cut.then(|| "the file ends within an instruction".into()));
    (collector.0.into_iter().zip(all).collect(), problem)
}

pub fn disassemble(words: &[u32]) -> String {
    let (instructions, problem) = parse(words);
    let lines = instructions
        .iter()
        .map(|it| it.0.disassemble().replace(char::is_control, " "));
    let offset = HEADER_WORDS
        + split(words)
            .take(instructions.len())
            .map(<[_]>::len)
            .sum::<usize>();
    let rest = problem.map(|_| format!("; the words from byte {} on", 4 * offset));
    lines.chain(rest).map(|line| line + "\n").collect()
}

fn line(number: usize) -> Option<Location> {
    Some(Location {
        line: number as u32,
        column: 0,
    })
}

impl Binary {
    /// With a `provenance` locations are those of `OpLine`, and otherwise lines of the disassembly.
    pub fn read(
        words: &[u32],
        constants: &Constants,
        provenance: Option<Provenance>,
    ) -> std::result::Result<Self, ReadError> {
        if words.len() < HEADER_WORDS || words[0] != spirv::MAGIC_NUMBER {
            return Err(ReadError::new(
                "it does not start with SPIR-V's header",
                None,
            ));
        } else if words[1] > LAST_VERSION {
            return Err(ReadError {
                is_unsupported: true,
                ..ReadError::new("SPIR-V after version 1.6 is not supported", None)
            });
        }
        let (parsed, problem) = parse(words);
        if let Some(why) = problem {
            let location = line(parsed.len() + 1).filter(|_| provenance.is_none());
            return Err(ReadError::new(
                format!("this is no instruction of SPIR-V: {why}"),
                location,
            ));
        }
        let mut binary = Self::default();
        let (mut location, mut function) = (None, None);
        for (position, (parsed, words)) in parsed.into_iter().enumerate() {
            let skipped = 1 + parsed.result_type.iter().chain(&parsed.result_id).count();
            let text = parsed.operands.into_iter().find_map(|it| match it {
                dr::Operand::LiteralString(text) => Some(text),
                _ => None,
            });
            let op = parsed.class.opcode;
            match (&provenance, op, &words[1..]) {
                (None, ..) => location = line(position + 1),
                (Some(provenance), Op::Line, &[file, number, ..]) => {
                    let path = binary.definition(file).ok().and_then(|it| it.text.as_ref());
                    let base = path.and_then(|it| provenance.line_bases.get(it));
                    location = line(base.unwrap_or(&0).saturating_add(number) as usize);
                }
                _ => {}
            }
            if op == Op::Function {
                function = parsed.result_id.map(|id| (id, position + 1));
            } else if let Some((id, start)) = function.take_if(|_| op == Op::FunctionEnd) {
                binary.functions.insert(id, start..position);
            }
            binary.instructions.push(Instruction {
                op,
                ty: parsed.result_type.unwrap_or(0),
                id: parsed.result_id.unwrap_or(0),
                operands: words.get(skipped..).unwrap_or_default().to_vec(),
                text,
                location,
                is_global: function.is_none() && binary.functions.is_empty(),
            });
            binary.index(position, constants).map_err(|problem| {
                let (Problem::Malformed(why) | Problem::Unsupported(why)) = problem;
                ReadError::new(why, location)
            })?;
        }
        let code = binary
            .instructions
            .iter()
            .filter(|it| !it.is_global && it.op != Op::Line);
        binary.mentioned = code.flat_map(|it| it.operands.iter().copied()).collect();
        let provenance = provenance.unwrap_or_default();
        for id in provenance.false_zeros {
            let own = binary.decorations.entry((id, None)).or_default();
            own.retain(|&decoration, &mut value| {
                (decoration, value) != (Decoration::Binding as u32, 0)
            });
        }
        binary.order = provenance.order;
        Ok(binary)
    }

    /// Enters the newest instruction in the tables.
    fn index(&mut self, position: usize, constants: &Constants) -> Result<()> {
        let instruction = &self.instructions[position];
        if instruction.id != 0 && self.definitions.insert(instruction.id, position).is_some() {
            return malformed(format!("%{} is defined twice", instruction.id));
        }
        let text = instruction.text.clone().unwrap_or_default();
        let mut decorate = |target, member, decoration, literals: &[u32]| {
            let own = self.decorations.entry((target, member)).or_default();
            own.insert(decoration, literals.first().copied().unwrap_or(0));
        };
        match (instruction.op, &instruction.operands[..]) {
            (Op::Name, &[target, ..]) => _ = self.names.insert((target, None), text),
            (Op::MemberName, &[target, member, ..]) => {
                _ = self.names.insert((target, Some(member)), text)
            }
            (Op::Decorate, &[target, decoration, ref rest @ ..]) => {
                decorate(target, None, decoration, rest)
            }
            (Op::MemberDecorate, &[target, member, decoration, ref rest @ ..]) => {
                decorate(target, Some(member), decoration, rest)
            }
            (op @ (Op::GroupDecorate | Op::GroupMemberDecorate), &[group, ref targets @ ..]) => {
                let shared = self
                    .decorations
                    .get(&(group, None))
                    .cloned()
                    .unwrap_or_default();
                for target in targets.chunks(1 + usize::from(op == Op::GroupMemberDecorate)) {
                    let own = self.decorations.entry((target[0], target.get(1).copied()));
                    own.or_default().extend(&shared);
                }
            }
            (Op::ExecutionMode, &[_, mode, ..]) => {
                self.keeps_signed_zeros |= mode == ExecutionMode::SignedZeroInfNanPreserve as u32;
            }
            (Op::EntryPoint, &[model, function, ..]) => self.entries.push(Entry {
                stage: match ExecutionModel::from_u32(model) {
                    Some(ExecutionModel::Vertex) => Some(Stage::Vertex),
                    Some(ExecutionModel::Fragment) => Some(Stage::Fragment),
                    Some(ExecutionModel::GLCompute) => Some(Stage::Compute),
                    _ => None,
                },
                function,
                variables: instruction.rest(3 + text.len() / 4).to_vec(),
                location: instruction.location,
                name: text,
            }),
            _ if instruction.is_global => self.specialize(position, constants)?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn definition(&self, id: Id) -> Result<&Instruction> {
        match self.definitions.get(&id) {
            Some(&position) => Ok(&self.instructions[position]),
            None => malformed(format!("%{id} is not defined")),
        }
    }

    /// The first literal of a decoration of `id`, or of a member of it.
    pub fn decoration(&self, id: Id, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        self.decorations
            .get(&(id, member))?
            .get(&(decoration as u32))
            .copied()
    }

    pub fn name(&self, id: Id, member: Option<u32>) -> &str {
        self.names.get(&(id, member)).map_or("", String::as_str)
    }

    pub fn globals(&self) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().take_while(|it| it.is_global)
    }

    /// The module's variables of some storage classes, in the order of their declarations.
    pub fn variables(&self, classes: &[StorageClass]) -> Vec<&Instruction> {
        let is_wanted = |it: &&Instruction| {
            it.op == Op::Variable
                && classes
                    .iter()
                    .any(|&class| it.operands.first() == Some(&(class as u32)))
        };
        let mut variables: Vec<_> = self.globals().filter(is_wanted).collect();
        variables.sort_by_key(|it| self.order.get(&it.id).copied().unwrap_or(u32::MAX));
        variables
    }

    /// The type that a variable holds.
    pub(super) fn pointee(&self, variable: &Instruction) -> Result<Id> {
        let pointer = self.definition(variable.ty)?;
        match pointer.op {
            Op::TypePointer => pointer.word(1),
            _ => malformed("a variable's type must be a pointer"),
        }
    }

    /// The type within all that `wrappers` make of it, such as an array's element.
    pub(super) fn innermost(&self, ty: Id, wrappers: &[Op]) -> Result<&Instruction> {
        let mut inner = self.definition(ty)?;
        for _ in 0..MAX_NESTING {
            if !wrappers.contains(&inner.op) {
                return Ok(inner);
            }
            inner = self.definition(inner.word(0)?)?;
        }
        malformed(format!(
            "%{ty} holds itself, or passes the limit of {MAX_NESTING} nested types"
        ))
    }

    pub fn has_mode(&self, entry: &Entry, mode: ExecutionMode) -> bool {
        let operands = [entry.function, mode as u32];
        (self.globals()).any(|it| it.op == Op::ExecutionMode && it.operands.starts_with(&operands))
    }

    /// A block goes by its type's name, and any other variable by its own.
    pub(super) fn interface_name(&self, variable: &Instruction) -> Result<&str> {
        let arrays = [Op::TypeArray, Op::TypeRuntimeArray];
        let ty = self.innermost(self.pointee(variable)?, &arrays)?.id;
        let blocks = [Decoration::Block, Decoration::BufferBlock];
        let is_block = blocks
            .iter()
            .any(|&it| self.decoration(ty, None, it).is_some());
        let names = [self.name(ty, None), self.name(variable.id, None)];
        Ok(names[usize::from(!is_block || names[0].is_empty())])
    }
}
