//! Operations.

use smallvec::SmallVec;

use crate::{Block, Constant, FunctionId, Intrinsic};

/// What an instruction does. Arithmetic applies to each element of a vector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The parameter with this index.
    Param(u32),
    /// A constant.
    Constant(Constant),
    /// The operand that stands beside the block that control came from. Each predecessor appears once.
    Phi(SmallVec<[Block; 4]>),
    /// `[left, right]`.
    Binary(BinaryOp),
    /// `[x]` with its sign bit flipped.
    FNeg,
    /// `[left, right]`, integers or pointers.
    ICmp(IntPredicate),
    /// `[left, right]`.
    FCmp(FloatPredicate),
    /// `[condition, if_true, if_false]`.
    Select,
    /// `[x]` as the result type.
    Cast(CastOp),
    /// `[x]`, with undefined bits fixed to some value.
    Freeze,
    /// `[pointer, index]`: the pointer plus `stride` bytes times the index, which is signed and of
    /// any width. `getelementptr` is read as a chain of these. Either operand may be a vector.
    Offset {
        /// Bytes for each step of the index.
        stride: u64,
    },
    /// `[vector, index]`.
    ExtractElement,
    /// `[vector, element, index]`.
    InsertElement,
    /// `[first, second]`: each index picks from the two joined; `None` gives poison.
    Shuffle(Box<[Option<u32>]>),
    /// `[aggregate]`: the member at this path.
    ExtractValue(SmallVec<[u32; 4]>),
    /// `[aggregate, member]`: the aggregate with the member at this path replaced.
    InsertValue(SmallVec<[u32; 4]>),
    /// `[low, .., high]`: `i32` words as one wider number or vector. Only passes make it.
    Join,
    /// `[x]`: this `i32` word of a wider number or vector, 0 being the lowest. Only passes make it.
    Word(u16),
    /// `[count]`: private memory for that many elements, until the function returns.
    Alloca {
        /// The bytes in one element.
        size: u64,
        /// The alignment in bytes.
        align: u64,
    },
    /// `[pointer]`.
    Load(Access),
    /// `[pointer, value]`.
    Store(Access),
    /// `[pointer, operand]`: updates memory at once, and gives what it held.
    Atomic(AtomicOp, Access),
    /// `[pointer, expected, new]`: gives `{ old, i1 stored }`.
    CompareExchange(Access),
    /// Orders memory accesses.
    Fence(Ordering, Scope),
    /// Calls a function with the operands.
    Call(FunctionId),
    /// A call of an intrinsic, with LLVM's operands.
    Intrinsic(Intrinsic),
    /// Something that was read but has no meaning here, by its name: inline assembly, an indirect
    /// call, an unknown intrinsic. It fails only the kernels that hold it.
    Unsupported(Box<str>),
}

/// What an operation does besides giving its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing: the result depends on the operands and the work-item alone.
    Pure,
    /// The result also depends on which lanes run it.
    CrossLane,
    /// The result also depends on memory.
    Reads,
    /// It must run even if its result is unused.
    Writes,
}

impl Op {
    /// What messages call it: LLVM's opcode, or the name of an intrinsic.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Param(_) => "parameter",
            Self::Constant(_) => "constant",
            Self::Phi(_) => "phi",
            Self::Binary(op) => op.keyword(),
            Self::FNeg => "fneg",
            Self::ICmp(_) => "icmp",
            Self::FCmp(_) => "fcmp",
            Self::Select => "select",
            Self::Cast(op) => op.keyword(),
            Self::Freeze => "freeze",
            Self::Offset { .. } => "getelementptr",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::Shuffle(_) => "shufflevector",
            Self::ExtractValue(_) => "extractvalue",
            Self::InsertValue(_) => "insertvalue",
            Self::Join => "join",
            Self::Word(_) => "word",
            Self::Alloca { .. } => "alloca",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::Atomic(..) => "atomicrmw",
            Self::CompareExchange(_) => "cmpxchg",
            Self::Fence(..) => "fence",
            Self::Call(_) | Self::Unsupported(_) => "call",
            Self::Intrinsic(intrinsic) => intrinsic.name(),
        }
    }

    /// What it does besides giving its result.
    pub fn effect(&self) -> Effect {
        match self {
            Self::Load(access) if access.is_plain() => Effect::Reads,
            Self::Alloca { .. } => Effect::Reads,
            Self::Load(_)
            | Self::Store(_)
            | Self::Atomic(..)
            | Self::CompareExchange(_)
            | Self::Fence(..)
            | Self::Call(_)
            | Self::Unsupported(_) => Effect::Writes,
            Self::Intrinsic(intrinsic) => intrinsic.effect(),
            _ => Effect::Pure,
        }
    }

    /// How it accesses the memory behind its first operand, if it does.
    pub fn access(&self) -> Option<Access> {
        match *self {
            Self::Load(access)
            | Self::Store(access)
            | Self::Atomic(_, access)
            | Self::CompareExchange(access) => Some(access),
            _ => None,
        }
    }
}

/// Defines an enum whose variants are LLVM's keywords.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $keyword:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $keyword, "`.")] $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How LLVM spells it.
            pub fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => $keyword,)*
                }
            }

            /// The variant that LLVM spells so.
            pub fn from_keyword(keyword: &str) -> Option<Self> {
                match keyword {
                    $($keyword => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

keywords! {
    /// An operation on two numbers of one type.
    BinaryOp {
        Add "add", Sub "sub", Mul "mul", UDiv "udiv", SDiv "sdiv", URem "urem", SRem "srem",
        Shl "shl", LShr "lshr", AShr "ashr", And "and", Or "or", Xor "xor",
        FAdd "fadd", FSub "fsub", FMul "fmul", FDiv "fdiv", FRem "frem",
    }
}

keywords! {
    /// A conversion.
    CastOp {
        Trunc "trunc", ZExt "zext", SExt "sext", FpTrunc "fptrunc", FpExt "fpext",
        FpToUi "fptoui", FpToSi "fptosi", UiToFp "uitofp", SiToFp "sitofp",
        PtrToInt "ptrtoint", IntToPtr "inttoptr", Bitcast "bitcast", AddrSpaceCast "addrspacecast",
    }
}

keywords! {
    /// A comparison of integers.
    IntPredicate {
        Eq "eq", Ne "ne", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule",
        Sgt "sgt", Sge "sge", Slt "slt", Sle "sle",
    }
}

keywords! {
    /// A comparison of floats. As a number, its bits 0 to 3 accept equal, greater, less and unordered.
    FloatPredicate {
        False "false", Oeq "oeq", Ogt "ogt", Oge "oge", Olt "olt", Ole "ole", One "one", Ord "ord",
        Uno "uno", Ueq "ueq", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Une "une", True "true",
    }
}

keywords! {
    /// The update that `atomicrmw` makes.
    AtomicOp {
        Xchg "xchg", Add "add", Sub "sub", And "and", Nand "nand", Or "or", Xor "xor",
        Max "max", Min "min", UMax "umax", UMin "umin",
        FAdd "fadd", FSub "fsub", FMax "fmax", FMin "fmin",
        UIncWrap "uinc_wrap", UDecWrap "udec_wrap", USubCond "usub_cond", USubSat "usub_sat",
    }
}

keywords! {
    /// How an atomic operation orders other accesses.
    Ordering {
        Unordered "unordered", Monotonic "monotonic", Acquire "acquire", Release "release",
        AcqRel "acq_rel", SeqCst "seq_cst",
    }
}

keywords! {
    /// Whom an atomic operation synchronizes with.
    Scope {
        WorkItem "singlethread", Wavefront "wavefront", WorkGroup "workgroup", Agent "agent",
        System "",
    }
}

/// How memory is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The address is a multiple of this many bytes.
    pub align: u32,
    /// The access happens as written.
    pub volatile: bool,
    /// Its ordering and scope, where it is atomic.
    pub atomic: Option<(Ordering, Scope)>,
}

impl Access {
    /// An access that is neither volatile nor atomic.
    pub fn aligned(align: u32) -> Self {
        Self {
            align,
            volatile: false,
            atomic: None,
        }
    }

    /// Whether it is neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        !self.volatile && self.atomic.is_none()
    }
}

/// What an instruction may assume, and how exact it must be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    /// `nuw`.
    pub no_unsigned_wrap: bool,
    /// `nsw`.
    pub no_signed_wrap: bool,
    /// `exact`.
    pub exact: bool,
    /// `disjoint`.
    pub disjoint: bool,
    /// `nneg`.
    pub non_negative: bool,
    /// `samesign`.
    pub same_sign: bool,
    /// `inbounds`.
    pub in_bounds: bool,
    /// `nnan`.
    pub no_nans: bool,
    /// `ninf`.
    pub no_infinities: bool,
    /// `nsz`.
    pub no_signed_zeros: bool,
    /// `arcp`.
    pub reciprocal: bool,
    /// `contract`.
    pub contract: bool,
    /// `afn`.
    pub approximate: bool,
    /// `reassoc`.
    pub reassociate: bool,
    /// The error that `!fpmath` allows, in half ulps rounded down; 0 asks for correct rounding.
    pub half_ulps: u16,
    /// For `llvm.memcpy`, `memmove` and `memset`: each pointer is a multiple of 2 to this power.
    pub align_log2: u8,
}

impl Flags {
    /// `fast`: every fast-math flag.
    pub const FAST: Self = Self {
        no_unsigned_wrap: false,
        no_signed_wrap: false,
        exact: false,
        disjoint: false,
        non_negative: false,
        same_sign: false,
        in_bounds: false,
        no_nans: true,
        no_infinities: true,
        no_signed_zeros: true,
        reciprocal: true,
        contract: true,
        approximate: true,
        reassociate: true,
        half_ulps: 0,
        align_log2: 0,
    };
}
