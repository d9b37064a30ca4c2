//! What a routine does: its tests, its branch, and the operations of its spans in SSA form.

use crate::check::shadow::Footprint;
use crate::exec::rows::Row;

/// A dword for each lane. What inactive lanes hold is of no account.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Value(pub(super) u32);

/// 64 bits for the whole wavefront.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scalar(pub(super) u32);

/// A shift by more than 31 leaves nothing of its operand. A float operation rounds to nearest, and
/// gives its first NaN operand, quieted, or else the default NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    MultiplyHigh,
    MultiplyHighSigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Min,
    Max,
    MinSigned,
    MaxSigned,
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
}

impl Binary {
    pub(super) fn is_float(self) -> bool {
        use Binary::{FloatAdd, FloatDivide, FloatMultiply, FloatSubtract};
        matches!(self, FloatAdd | FloatSubtract | FloatMultiply | FloatDivide)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Round {
    Nearest,
    Down,
    Up,
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Unary {
    Root,
    /// Computed in doubles.
    ReciprocalRoot,
    Round(Round),
    SignedToFloat,
    /// What does not fit, and a NaN, gives `i32::MIN`.
    Truncate,
    /// Turns a denormal into a zero of its sign.
    Flush,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Unsigned,
    Signed,
    Float,
}

// A comparison names the set of relations for which it holds.
pub(crate) const LESS: u8 = 1;
pub(crate) const EQUAL: u8 = 2;
pub(crate) const GREATER: u8 = 4;
pub(super) const UNORDERED: u8 = 8;

impl Kind {
    pub(crate) fn relations(self) -> u8 {
        LESS | EQUAL | GREATER | if self == Self::Float { UNORDERED } else { 0 }
    }
}

/// A bit for each lane. It takes no register, and is computed where it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Test {
    Compare(Kind, u8, [Value; 2]),
    /// The bits of a mask that is known before the strips run.
    Bits(Scalar),
}

impl Test {
    pub(super) fn operands(&self) -> &[Value] {
        match self {
            Self::Compare(_, _, operands) => operands,
            Self::Bits(_) => &[],
        }
    }
}

/// Memory that no other thread reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Private {
    Lds,
    Scratch,
}

/// Each lane's byte `offset` plus `extra` in private memory. The sum does not wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct PrivateAddress {
    pub memory: Private,
    pub offset: Value,
    pub extra: u32,
    /// What an access must end within. It is no more than the memory has.
    pub size: Scalar,
}

/// A load reads an aligned dword. Its guard fails unless that is in bounds in every active lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum VectorOp {
    Row(Row),
    Constant(u32),
    LaneId,
    /// The low dword.
    Broadcast(Scalar),
    Unary(Unary, Value),
    Binary(Binary, [Value; 2]),
    FusedMultiplyAdd([Value; 3]),
    Select(Test, [Value; 2]),
    LoadPrivate(PrivateAddress),
    /// From the address with these low and high dwords, plus so many bytes.
    LoadGlobal([Value; 2], u32),
}

/// A shift reads six bits of its count, and a comparison gives 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScalarOp {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Below,
    Equal,
    NotEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ScalarNode {
    Constant(u64),
    /// One of the wavefront's words, or it and the next, as they were before the span.
    Word(u16),
    Pair(u16),
    /// In bytes.
    Size(Private),
    Copy(Scalar),
    Binary(ScalarOp, [Scalar; 2]),
    /// The second operand, or the third if the first is zero.
    Select([Scalar; 3]),
    /// Its bits for inactive lanes are of no account.
    Mask(Test),
    /// The host's address of so many bytes of global memory, if they are aligned and in bounds.
    Locate(Scalar, u32),
    /// The dword that lies so many bytes into what a `Locate` has found.
    Load(Scalar, u32),
}

impl ScalarNode {
    pub fn operands(&self) -> &[Scalar] {
        match self {
            Self::Copy(one) | Self::Locate(one, _) | Self::Load(one, _) => {
                std::slice::from_ref(one)
            }
            Self::Binary(_, operands) => operands,
            Self::Select(operands) => operands,
            _ => &[],
        }
    }
}

/// What a store does to its element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Update {
    /// Replaces 1, 2 or 4 bytes.
    Replace(u32),
    /// Adds to a dword.
    Add,
}

impl Update {
    pub(super) fn bytes(self) -> u32 {
        match self {
            Self::Replace(bytes) => bytes,
            Self::Add => 4,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Store {
    pub address: PrivateAddress,
    pub update: Update,
    pub data: Value,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RowWrite {
    pub row: Row,
    pub value: Value,
    /// Whether inactive lanes keep what they had.
    pub is_masked: bool,
}

/// A write of one word, or of two.
#[derive(Clone, Copy, Debug)]
pub(super) struct WordWrite {
    pub word: u16,
    pub is_pair: bool,
    pub value: Scalar,
}

/// Operands come before their users.
#[derive(Debug, Default)]
pub(super) struct Span {
    pub vectors: Vec<VectorOp>,
    pub scalars: Vec<ScalarNode>,
    /// For each scalar, whether it depends on a `Mask`, and so is known only after the strips.
    pub is_late: Vec<bool>,
    /// For each vector, one that a host which takes denormal operands for zeros may read instead.
    pub unflushed: Vec<Value>,
    /// Whether a float operation may be given a denormal, and must see it.
    pub needs_denormals: bool,
    /// The pair of words that has the active lanes.
    pub active: u16,
    /// Guards: scalars that must not be zero, and tests that no active lane may pass.
    pub required: Vec<Scalar>,
    pub forbidden: Vec<Test>,
    pub stores: Vec<Store>,
    pub rows: Vec<RowWrite>,
    pub words: Vec<WordWrite>,
    /// The rings that get an entry, in turn, and whether that is the active lanes or none.
    pub rings: Vec<(u8, bool)>,
}

/// Goes on only if no register or memory that is read may be never-written, and notes the writes.
pub(crate) struct Screen<'a> {
    pub footprint: &'a Footprint,
    /// Whether each kind of [`Private`] memory may be reached.
    pub memories: [bool; 2],
}

/// The end of a routine, which goes one of two ways.
#[derive(Clone, Copy)]
pub(crate) struct Branch {
    /// The pair of words that decides.
    pub tested: u16,
    pub is_taken_if_zero: bool,
    /// What the whole routine counts for.
    pub instructions: u16,
}

/// The host code for one part of a routine.
#[allow(clippy::large_enum_variant, reason = "most are spans")]
pub(super) enum Work<'a> {
    Screen(Screen<'a>),
    Span(Span),
    Branch(Branch),
    /// There is none.
    Steps,
}
