//! Straight-line code, decoded and translated once.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::Arc;

use smallvec::SmallVec;
use wavestep_isa::si::{Encoding, File, Instruction, Opcode, Register, Trait, decode};
use wavestep_isa::texture::Shape;

use super::check::{Segment, registers};
use super::mode::Mode;
use super::translate::{Branch, Constants, Translator};
use super::wave::Step;
use super::{Variant, image};
use crate::FindingKind;
use crate::device::code_cache::{Cache, Fetched, Fetcher};
use crate::exec::problem::Problem;
use crate::exec::scheduler::Exit;
use crate::native::Plan;

/// The most instructions in a block. The budget is tested between blocks.
const MAX_LENGTH: usize = 256;

/// An instruction at its place in the program. Two are equal if their places are.
#[derive(Clone, Debug)]
pub(super) struct Site(Arc<Decoded>);

#[derive(Debug)]
pub(super) struct Decoded {
    pub instruction: Instruction,
    pub address: u64,
    /// Bytes from the start of its section.
    pub offset: u64,
    /// For an image instruction, the shape in its descriptor.
    pub shape: Option<Shape>,
    pub reads: SmallVec<[Register; 8]>,
    pub writes: SmallVec<[Register; 4]>,
    /// Why this launch cannot run it, if it cannot.
    pub refusal: Option<Box<Problem>>,
}

impl Site {
    /// The address of the next instruction.
    pub fn end(&self) -> u64 {
        self.address + 4 * self.instruction.dwords() as u64
    }

    pub fn branch_target(&self) -> Option<u64> {
        let distance = self.instruction.branch_distance()?;
        Some(self.end().wrapping_add_signed(4 * i64::from(distance)))
    }

    /// Whether it can see what another work-group has just stored.
    fn may_poll(&self) -> bool {
        let is_shared =
            self.instruction.encoding() != Encoding::Ds || self.instruction.modifiers.gds;
        let is_coherent = self.instruction.modifiers.glc || self.opcode().atomic().is_some();
        is_shared && is_coherent && !self.writes.is_empty() || self.opcode().has(Trait::NeedsGds)
    }

    pub fn opcode(&self) -> Opcode {
        self.instruction.opcode
    }

    /// The bits of an immediate source.
    pub fn immediate(&self, position: usize) -> u32 {
        let operand = self.instruction.uses[position].operand;
        let bits = operand.constant_bits(self.opcode().uses()[position]);
        bits.unwrap_or_default() as u32
    }

    pub fn reads(&self, register: Register) -> bool {
        self.reads.iter().any(|read| read.overlaps(register))
    }

    pub fn writes(&self, register: Register) -> bool {
        self.writes.iter().any(|write| write.overlaps(register))
    }

    /// Whether it is neither refused nor skipped.
    pub fn runs(&self, mode: Mode) -> bool {
        self.refusal.is_none() && !(mode.skips_vectors() && self.instruction.encoding().is_vector())
    }

    fn ends_block(&self) -> bool {
        use Opcode::{SBarrier, SIcacheInv, SSetregB32, SSetregImm32B32, SSetvskip};
        let opcode = self.opcode();
        self.refusal.is_some()
            || opcode.has(Trait::Jumps)
            || opcode.has(Trait::NeedsGds)
            || matches!(
                opcode,
                SBarrier | SIcacheInv | SSetregB32 | SSetregImm32B32 | SSetvskip
            )
    }
}

impl Deref for Site {
    type Target = Decoded;

    fn deref(&self) -> &Decoded {
        &self.0
    }
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl Eq for Site {}

impl Hash for Site {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address.hash(state);
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` at {:#x}", self.instruction, self.offset)
    }
}

/// Why no block starts at an address.
#[derive(Debug)]
pub(super) enum Unreadable {
    NoCode,
    /// The words at this offset are no instruction.
    Words(u64, Box<Problem>),
}

/// By their address, the value of MODE, and the shape of their first instruction's image.
pub(crate) type Blocks = Cache<(Variant, u64, u32, Option<Shape>), Block>;

/// Instructions that run in order, under one MODE. Only the first can be an image instruction.
#[derive(Default)]
pub(crate) struct Block {
    pub(super) steps: Vec<Step>,
    /// Each instruction, with its steps.
    pub(super) sites: Vec<(Site, Range<usize>)>,
    /// The address after the last instruction.
    pub(super) end: u64,
    pub(super) exit: Exit,
    /// What the last step does, where that needs no call.
    pub(super) branch: Option<Branch>,
    pub(super) segments: Vec<Segment>,
    /// All of it as one.
    pub(super) whole: Segment,
    pub(super) may_poll: bool,
    pub(super) mode: Mode,
    pub(super) plan: Plan,
}

impl Block {
    pub(super) fn new(
        variant: &Variant,
        code: &Fetcher<'_>,
        address: u64,
        mode: Mode,
        shape: Option<Shape>,
        constants: &mut Constants,
    ) -> Result<Self, Unreadable> {
        let read = |address| read(variant, address, code.fetch(address, 2), shape);
        let longest = if variant.is_stepped { 1 } else { MAX_LENGTH };
        let mut sites = vec![read(address)?];
        // What cannot be read is reported when it is reached, as the start of the next block.
        while let [.., last] = &sites[..]
            && !last.ends_block()
            && sites.len() < longest
            && let Ok(next) = read(last.end())
            && next.instruction.encoding() != Encoding::Mimg
        {
            sites.push(next);
        }
        let mut block = Self {
            mode,
            ..Self::default()
        };
        let mut translator = Translator::new(variant, mode, constants, &sites);
        for (index, site) in sites.iter().enumerate() {
            let first = block.steps.len();
            block.steps.extend(translator.translate(index));
            block.sites.push((site.clone(), first..block.steps.len()));
            block.end = site.end();
            block.exit = match site.opcode() {
                Opcode::SBarrier => Exit::Barrier,
                Opcode::SEndpgm => Exit::End,
                _ => Exit::Continue,
            };
        }
        block.branch = translator.branch;
        (block.segments, block.whole) = Segment::split(&block.sites, variant.declared, mode);
        block.may_poll = sites.iter().any(Site::may_poll);
        Ok(block)
    }

    /// The registers of the descriptor, if it starts with an image instruction.
    pub(super) fn descriptor(&self) -> Option<Register> {
        image::descriptor(&self.sites.first()?.0.instruction)
    }

    /// The position of the instruction that a step belongs to.
    pub(super) fn owner(&self, step: usize) -> usize {
        self.sites.partition_point(|(_, steps)| steps.end <= step)
    }
}

/// Decodes what was `fetched` from `address`.
pub(super) fn read(
    variant: &Variant,
    address: u64,
    fetched: Option<Fetched>,
    shape: Option<Shape>,
) -> Result<Site, Unreadable> {
    let (offset, words) = fetched.ok_or(Unreadable::NoCode)?;
    let instruction = decode(&words, variant.chip).map_err(|error| {
        let predicate = format!("is no instruction: {error}");
        let problem = Problem::new(FindingKind::IllegalInstruction, predicate);
        Unreadable::Words(offset, problem)
    })?;
    let (mut reads, writes) = (instruction.reads(), instruction.writes());
    image::correct_reads(&instruction, shape, &mut reads);
    if variant.may_export_anything && instruction.opcode == Opcode::Exp {
        // ACO names v128 for an undefined channel. That is only another never-written register.
        reads.retain(|it| it.file != File::Vector || it.index < variant.declared.vgprs);
    }
    let refusal = match instruction.check(variant.chip) {
        Ok(()) => registers::undeclared(writes.iter().chain(&reads).copied(), variant.declared),
        Err(error) => Some(Problem::new(
            FindingKind::IllegalInstruction,
            format!("cannot run: {error}"),
        )),
    };
    Ok(Site(Arc::new(Decoded {
        instruction,
        address,
        offset,
        shape,
        reads,
        writes,
        refusal,
    })))
}
