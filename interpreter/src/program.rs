//! A kernel as the interpreter runs it: the instructions as they were read, with each vector and
//! aggregate taken apart into scalars, and each scalar given a register.

use std::sync::OnceLock;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::influence::Influence;
use super::lane::quick::Computation;
use super::lane::{Environment, Kind, Operation};
use super::memory::Direction;
use super::memory::atomics::Update;
use super::register::Register;
use super::samples::Subject;
use wavestep_ir::image::ImageCall;
use wavestep_ir::{AddressSpace, FunctionId, GlobalId, Location, Promise, Value};

/// One of a wavefront's registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Slot(u32);
entity_impl!(Slot, "slot");

/// One of a program's constants.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Literal(u32);
entity_impl!(Literal, "literal");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Slot(Slot),
    Literal(Literal),
}

pub(crate) struct Program {
    pub routines: SecondaryMap<FunctionId, Routine>,
    pub literals: PrimaryMap<Literal, Register>,
    /// How many slots there are. Nothing recurses, so each function has its own.
    pub slots: usize,
    /// How many ways lead out of its branches and switches.
    pub branches: usize,
    /// Whether the order of atomic operations could show, so that their history must be kept.
    pub order_may_show: bool,
    /// Each level of each storage image.
    pub storage_images: Vec<Extent>,
    /// All the shared memory that it may store to, which a discard keeps a lane from.
    pub shared_stores: FxHashSet<Extent>,
}

/// A function. It has no nodes where it is only declared.
#[derive(Clone, Default)]
pub(crate) struct Routine {
    pub params: Vec<Slot>,
    pub results: Vec<Slot>,
    /// In the order in which waiting lanes get their turn.
    pub nodes: Vec<Node>,
}

/// A block, or the end of a loop, where the lanes that will go round again wait for each other.
#[derive(Clone)]
pub(crate) struct Node {
    pub steps: Vec<Step>,
    pub exit: Exit,
    /// Where the terminator was read.
    pub location: Option<Location>,
    /// How many instructions of the IR it stands for.
    pub instructions: u64,
    pub phis: Vec<Slot>,
    /// What its exit decides, worked out when the condition is first found open.
    pub influence: OnceLock<Influence>,
}

#[derive(Clone)]
pub(crate) enum Exit {
    Jump(Edge),
    Branch(Operand, [Edge; 2]),
    /// Each case in order with the index of its edge, and the edges with the default first.
    Switch(Operand, Vec<(u128, usize)>, Vec<Edge>),
    Return(Moves),
    Unreachable,
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Switch(_, _, edges) => edges,
            Self::Return(_) | Self::Unreachable => &[],
        }
    }
}

/// Copies to be made in order, each as its destination and source.
pub(crate) type Moves = Vec<(Slot, Operand)>;

#[derive(Clone)]
pub(crate) struct Edge {
    /// The index of the node.
    pub target: usize,
    pub moves: Moves,
    /// Its number, unless it is the only way on.
    pub branch: Option<usize>,
}

#[derive(Clone)]
pub(crate) struct Step {
    pub action: Action,
    pub args: SmallVec<[Operand; 3]>,
    pub result: Option<Slot>,
    /// Other nodes read the result.
    pub escapes: bool,
    pub location: Option<Location>,
}

#[derive(Clone)]
pub(crate) enum Action {
    Compute(Computation),
    /// The operands, each `from` bits wide, joined; and `to` bits of that from bit `start`.
    Repack {
        from: u32,
        start: u32,
        to: u32,
    },
    Id(Id),
    /// `[count]`.
    Alloca {
        size: u64,
        align: u64,
    },
    /// `[pointer, the variable's start, length]`: the bytes must lie within the variable.
    CheckBounds(Bounds),
    /// `[pointer]`.
    Load(Transfer),
    /// `[pointer, value]`.
    Store(Transfer),
    /// `[pointer, operand, new]`. It has a result only where that is used.
    Atomic(Transfer, Update, Kind, Environment),
    /// `[destination, source, length]`.
    CopyBytes {
        to: Transfer,
        from: AddressSpace,
    },
    /// `[destination, byte, length]`.
    FillBytes(Transfer),
    /// `[descriptor's four words, index, offset, scalar offset]`: an address, or 0 if out of range.
    BufferAddress(BufferAccess),
    /// `[address, the descriptor's last word, four channels]`.
    StoreFormat(Transfer),
    /// It leaves a texel, whose channels the next steps take. These three have [`image_args`].
    Image(ImageCall),
    StoreImage(ImageCall, Transfer),
    /// The address of a texel of this width, or 0 outside the image.
    TexelAddress(ImageCall, u32),
    Lanes(CrossLane),
    Graphics(Graphics),
    Barrier,
    EndWave,
    /// The operands are the arguments; the results are then read from the callee's slots.
    Call(FunctionId),
    Trap,
    /// `[condition]`.
    Assume,
    /// `[scalar]`. Where breaking the promise makes poison, the result is the scalar or that.
    Promise(Promise, Kind),
    /// `[scalar]`, of this width.
    Sample(Subject, u32),
    Unsupported(Box<str>),
}

impl Action {
    pub fn compute(operation: Operation) -> Self {
        Self::Compute(Computation::new(operation))
    }

    /// The memory that it writes, if any.
    pub fn writes(&self) -> Option<&Transfer> {
        match self {
            Self::Atomic(_, Update::Load, ..) => None,
            Self::Store(to)
            | Self::Atomic(to, ..)
            | Self::CopyBytes { to, .. }
            | Self::FillBytes(to)
            | Self::StoreFormat(to)
            | Self::StoreImage(_, to) => Some(to),
            _ => None,
        }
    }
}

/// Something that differs between wavefronts or lanes.
#[derive(Clone, Copy)]
pub(crate) enum Id {
    WorkItem(usize),
    Group(usize),
    Lane,
    /// One of a shader's first VGPRs.
    Row(usize),
}

/// An access to one scalar.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub space: AddressSpace,
    /// Bytes past the pointer.
    pub offset: u64,
    pub width: u32,
    /// What the pointer must be a multiple of.
    pub align: u32,
    /// The variable or buffer that the access stays within, where that is plain to see.
    pub object: Option<Object>,
    /// In a function with a `noalias` parameter, what the pointer is derived from.
    pub basis: Option<Basis>,
    /// The space of the value, where that is a pointer.
    pub points_into: Option<AddressSpace>,
    /// Whether a null address means that a buffer's range check failed.
    pub range_checked: bool,
    pub is_volatile: bool,
    /// Whether it stays within one of the storage images.
    pub is_in_image: bool,
}

/// An object by its start, or else a whole space.
pub(crate) type Extent = (AddressSpace, Option<Operand>);

impl Transfer {
    /// All that it could reach by another address.
    pub fn extents(&self, program: &Program) -> SmallVec<[Extent; 2]> {
        match self.object {
            _ if self.is_in_image => program.storage_images.as_slice().into(),
            Some(it) => smallvec![(it.space, Some(it.start))],
            None => smallvec![(self.space, None)],
        }
    }
}

/// What a pointer is derived from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Root {
    /// A parameter or an `alloca`.
    Value(Value),
    Global(GlobalId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Basis {
    pub root: Root,
    pub is_noalias: bool,
}

/// A variable or buffer.
#[derive(Clone, Copy)]
pub(crate) struct Object {
    pub space: AddressSpace,
    /// Its address in that space, which is the same in every lane.
    pub start: Operand,
    /// Its bytes, where the function knows them.
    pub size: Option<u64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub variable: Root,
    pub size: u64,
    /// What the pointer's space adds to an address in the variable's.
    pub aperture: u64,
    pub direction: Direction,
}

#[derive(Clone, Copy)]
pub(crate) struct BufferAccess {
    /// Bytes past the offset.
    pub offset: u32,
    pub size: u32,
    pub indexed: bool,
    pub scalar: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum CrossLane {
    /// `[condition]`, as a mask of this width.
    Ballot(u32),
    /// `[value]`.
    ReadFirst,
    /// `[value, lane]`.
    Read,
    /// `[value, lane, others]`.
    Write,
    /// `[value, pattern]`.
    Swizzle,
}

#[derive(Clone, Copy)]
pub(crate) enum Graphics {
    IsLive,
    /// The first corner of the lane's triangle, or how another differs from it.
    Parameter {
        attribute: usize,
        corner: usize,
        channel: usize,
    },
    /// `[value]`.
    Export {
        target: u32,
        channel: usize,
    },
    /// `[stays]`. The other lanes are no longer live, and if it `ends` them they run no further.
    Discard {
        ends: bool,
    },
    /// `[address, the descriptor's last word]`. It leaves a texel, as [`Action::Image`] does.
    LoadFormat,
    /// One channel of the last texel.
    Channel(usize),
}

/// Where the steps for an image have their operands. What a call lacks is zeros.
pub(crate) mod image_args {
    use std::ops::{Range, RangeFrom};

    pub const IMAGE: Range<usize> = 0..8;
    pub const SAMPLER: Range<usize> = 8..12;
    pub const DESCRIPTORS: Range<usize> = IMAGE.start..SAMPLER.end;
    /// The four channels of a store.
    pub const DATA: Range<usize> = 12..16;
    /// The first scalar of each of the call's operands.
    pub const OPERANDS: RangeFrom<usize> = 16..;
}
