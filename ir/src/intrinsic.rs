//! The intrinsics that the IR knows, one row each.

use crate::image::ImageCall;
use crate::{AtomicOp, Effect};

/// What sets an intrinsic apart, beside its effect. An atomic has its [`BufferAtomic::op`].
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Buffer,
    RawAtomic(Option<AtomicOp>),
    StructAtomic(Option<AtomicOp>),
    FormatLoad,
    FormatStore,
    Graphics,
    Internal,
}

macro_rules! intrinsics {
    ($($variant:ident $name:literal $effect:ident $($class:expr)?,)*) => {
        /// An intrinsic of LLVM's. The types of its operands and result select the overload.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic {
            $(#[doc = concat!("`llvm.", $name, "`.")] $variant,)*
            /// `llvm.amdgcn.image.*`.
            Image(ImageCall),
        }

        impl Intrinsic {
            /// Every intrinsic but those of [`ImageCall::all`].
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name, without the suffixes of an overload.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!("llvm.", $name),)*
                    Self::Image(call) => call.name(),
                }
            }

            fn class(self) -> Option<Class> {
                use AtomicOp::*;
                use Class::*;
                match self {
                    $(Self::$variant => None $(.or(Some($class)))?,)*
                    Self::Image(_) => Some(Graphics),
                }
            }

            /// What it does besides giving its result.
            pub fn effect(self) -> Effect {
                match self {
                    $(Self::$variant => Effect::$effect,)*
                    Self::Image(call) => call.effect(),
                }
            }
        }
    };
}

intrinsics! {
    // Integers.
    Abs "abs" Pure,
    SMax "smax" Pure,
    SMin "smin" Pure,
    UMax "umax" Pure,
    UMin "umin" Pure,
    SCmp "scmp" Pure,
    UCmp "ucmp" Pure,
    BitReverse "bitreverse" Pure,
    Bswap "bswap" Pure,
    Ctlz "ctlz" Pure,
    Cttz "cttz" Pure,
    Ctpop "ctpop" Pure,
    Fshl "fshl" Pure,
    Fshr "fshr" Pure,
    SAddSat "sadd.sat" Pure,
    UAddSat "uadd.sat" Pure,
    SSubSat "ssub.sat" Pure,
    USubSat "usub.sat" Pure,
    SShlSat "sshl.sat" Pure,
    UShlSat "ushl.sat" Pure,
    SAddOverflow "sadd.with.overflow" Pure,
    UAddOverflow "uadd.with.overflow" Pure,
    SSubOverflow "ssub.with.overflow" Pure,
    USubOverflow "usub.with.overflow" Pure,
    SMulOverflow "smul.with.overflow" Pure,
    UMulOverflow "umul.with.overflow" Pure,
    PtrMask "ptrmask" Pure,

    // Floats.
    Fabs "fabs" Pure,
    CopySign "copysign" Pure,
    Canonicalize "canonicalize" Pure,
    Fma "fma" Pure,
    FMulAdd "fmuladd" Pure,
    Sqrt "sqrt" Pure,
    MinNum "minnum" Pure,
    MaxNum "maxnum" Pure,
    Minimum "minimum" Pure,
    Maximum "maximum" Pure,
    MinimumNum "minimumnum" Pure,
    MaximumNum "maximumnum" Pure,
    Floor "floor" Pure,
    Ceil "ceil" Pure,
    Trunc "trunc" Pure,
    Rint "rint" Pure,
    NearbyInt "nearbyint" Pure,
    Round "round" Pure,
    RoundEven "roundeven" Pure,
    LRound "lround" Pure,
    LLRound "llround" Pure,
    LRint "lrint" Pure,
    LLRint "llrint" Pure,
    Ldexp "ldexp" Pure,
    Frexp "frexp" Pure,
    IsFpClass "is.fpclass" Pure,
    FpToSiSat "fptosi.sat" Pure,
    FpToUiSat "fptoui.sat" Pure,
    Exp "exp" Pure,
    Exp2 "exp2" Pure,
    Exp10 "exp10" Pure,
    Log "log" Pure,
    Log2 "log2" Pure,
    Log10 "log10" Pure,
    Sin "sin" Pure,
    Cos "cos" Pure,
    Pow "pow" Pure,
    Powi "powi" Pure,
    ConvertFromFp16 "convert.from.fp16" Pure,
    ConvertToFp16 "convert.to.fp16" Pure,

    // Vector reductions.
    ReduceAdd "vector.reduce.add" Pure,
    ReduceMul "vector.reduce.mul" Pure,
    ReduceAnd "vector.reduce.and" Pure,
    ReduceOr "vector.reduce.or" Pure,
    ReduceXor "vector.reduce.xor" Pure,
    ReduceSMax "vector.reduce.smax" Pure,
    ReduceSMin "vector.reduce.smin" Pure,
    ReduceUMax "vector.reduce.umax" Pure,
    ReduceUMin "vector.reduce.umin" Pure,
    ReduceFAdd "vector.reduce.fadd" Pure,
    ReduceFMul "vector.reduce.fmul" Pure,
    ReduceFMax "vector.reduce.fmax" Pure,
    ReduceFMin "vector.reduce.fmin" Pure,
    ReduceFMaximum "vector.reduce.fmaximum" Pure,
    ReduceFMinimum "vector.reduce.fminimum" Pure,

    // Memory and control.
    Memcpy "memcpy" Writes,
    Memmove "memmove" Writes,
    Memset "memset" Writes,
    Trap "trap" Writes,
    Assume "assume" Pure,

    // The launch.
    WorkItemIdX "amdgcn.workitem.id.x" Pure,
    WorkItemIdY "amdgcn.workitem.id.y" Pure,
    WorkItemIdZ "amdgcn.workitem.id.z" Pure,
    WorkGroupIdX "amdgcn.workgroup.id.x" Pure,
    WorkGroupIdY "amdgcn.workgroup.id.y" Pure,
    WorkGroupIdZ "amdgcn.workgroup.id.z" Pure,
    DispatchPtr "amdgcn.dispatch.ptr" Pure,
    QueuePtr "amdgcn.queue.ptr" Pure,
    KernargSegmentPtr "amdgcn.kernarg.segment.ptr" Pure,
    ImplicitArgPtr "amdgcn.implicitarg.ptr" Pure,
    WavefrontSize "amdgcn.wavefrontsize" Pure,
    IsShared "amdgcn.is.shared" Pure,
    IsPrivate "amdgcn.is.private" Pure,

    // The launch, under `amdgcn--` and `r600--`.
    GroupCountX "r600.read.ngroups.x" Pure,
    GroupCountY "r600.read.ngroups.y" Pure,
    GroupCountZ "r600.read.ngroups.z" Pure,
    GlobalSizeX "r600.read.global.size.x" Pure,
    GlobalSizeY "r600.read.global.size.y" Pure,
    GlobalSizeZ "r600.read.global.size.z" Pure,
    LocalSizeX "r600.read.local.size.x" Pure,
    LocalSizeY "r600.read.local.size.y" Pure,
    LocalSizeZ "r600.read.local.size.z" Pure,

    // Synchronization.
    Barrier "amdgcn.s.barrier" Writes,
    WaveBarrier "amdgcn.wave.barrier" Writes,
    Waitcnt "amdgcn.s.waitcnt" Writes,
    Sleep "amdgcn.s.sleep" Writes,
    SendMsg "amdgcn.s.sendmsg" Writes,
    InvalidateL1 "amdgcn.buffer.wbinvl1" Writes,
    InvalidateScalarCache "amdgcn.s.dcache.inv" Writes,
    EndProgram "amdgcn.endpgm" Writes,

    // Across lanes.
    Ballot "amdgcn.ballot" CrossLane,
    ICmpMask "amdgcn.icmp" CrossLane,
    FCmpMask "amdgcn.fcmp" CrossLane,
    ReadFirstLane "amdgcn.readfirstlane" CrossLane,
    ReadLane "amdgcn.readlane" CrossLane,
    WriteLane "amdgcn.writelane" CrossLane,
    Swizzle "amdgcn.ds.swizzle" CrossLane,
    MbcntLo "amdgcn.mbcnt.lo" Pure,
    MbcntHi "amdgcn.mbcnt.hi" Pure,

    // The hardware's arithmetic.
    Rcp "amdgcn.rcp" Pure,
    Rsq "amdgcn.rsq" Pure,
    RsqClamp "amdgcn.rsq.clamp" Pure,
    HardwareSqrt "amdgcn.sqrt" Pure,
    HardwareExp2 "amdgcn.exp2" Pure,
    HardwareLog2 "amdgcn.log" Pure,
    HardwareSin "amdgcn.sin" Pure,
    HardwareCos "amdgcn.cos" Pure,
    Fract "amdgcn.fract" Pure,
    FrexpMant "amdgcn.frexp.mant" Pure,
    FrexpExp "amdgcn.frexp.exp" Pure,
    FMed3 "amdgcn.fmed3" Pure,
    FMulLegacy "amdgcn.fmul.legacy" Pure,
    FMadFtz "amdgcn.fmad.ftz" Pure,
    PackHalves "amdgcn.cvt.pkrtz" Pure,
    PackSNorm "amdgcn.cvt.pknorm.i16" Pure,
    PackUNorm "amdgcn.cvt.pknorm.u16" Pure,
    PackI16 "amdgcn.cvt.pk.i16" Pure,
    PackU16 "amdgcn.cvt.pk.u16" Pure,
    CubeFace "amdgcn.cubeid" Pure,
    CubeS "amdgcn.cubesc" Pure,
    CubeT "amdgcn.cubetc" Pure,
    CubeMajorAxis "amdgcn.cubema" Pure,
    Ubfe "amdgcn.ubfe" Pure,
    Sbfe "amdgcn.sbfe" Pure,
    Sffbh "amdgcn.sffbh" Pure,
    AlignByte "amdgcn.alignbyte" Pure,
    MulU24 "amdgcn.mul.u24" Pure,
    MulI24 "amdgcn.mul.i24" Pure,
    MulHiU24 "amdgcn.mulhi.u24" Pure,
    MulHiI24 "amdgcn.mulhi.i24" Pure,
    Lerp "amdgcn.lerp" Pure,
    SadU8 "amdgcn.sad.u8" Pure,
    SadHiU8 "amdgcn.sad.hi.u8" Pure,
    MaskedSadU8 "amdgcn.msad.u8" Pure,
    SadU16 "amdgcn.sad.u16" Pure,

    // Buffers, through a `<4 x i32>` descriptor.
    ScalarBufferLoad "amdgcn.s.buffer.load" Reads Buffer,
    RawBufferLoad "amdgcn.raw.buffer.load" Reads Buffer,
    RawBufferStore "amdgcn.raw.buffer.store" Writes Buffer,
    StructBufferLoad "amdgcn.struct.buffer.load" Reads Buffer,
    StructBufferStore "amdgcn.struct.buffer.store" Writes Buffer,
    RawBufferAtomicSwap "amdgcn.raw.buffer.atomic.swap" Writes RawAtomic(Some(Xchg)),
    RawBufferAtomicAdd "amdgcn.raw.buffer.atomic.add" Writes RawAtomic(Some(Add)),
    RawBufferAtomicSub "amdgcn.raw.buffer.atomic.sub" Writes RawAtomic(Some(Sub)),
    RawBufferAtomicSMin "amdgcn.raw.buffer.atomic.smin" Writes RawAtomic(Some(Min)),
    RawBufferAtomicUMin "amdgcn.raw.buffer.atomic.umin" Writes RawAtomic(Some(UMin)),
    RawBufferAtomicSMax "amdgcn.raw.buffer.atomic.smax" Writes RawAtomic(Some(Max)),
    RawBufferAtomicUMax "amdgcn.raw.buffer.atomic.umax" Writes RawAtomic(Some(UMax)),
    RawBufferAtomicAnd "amdgcn.raw.buffer.atomic.and" Writes RawAtomic(Some(And)),
    RawBufferAtomicOr "amdgcn.raw.buffer.atomic.or" Writes RawAtomic(Some(Or)),
    RawBufferAtomicXor "amdgcn.raw.buffer.atomic.xor" Writes RawAtomic(Some(Xor)),
    RawBufferAtomicInc "amdgcn.raw.buffer.atomic.inc" Writes RawAtomic(Some(UIncWrap)),
    RawBufferAtomicDec "amdgcn.raw.buffer.atomic.dec" Writes RawAtomic(Some(UDecWrap)),
    RawBufferAtomicCmpSwap "amdgcn.raw.buffer.atomic.cmpswap" Writes RawAtomic(None),
    StructBufferAtomicSwap "amdgcn.struct.buffer.atomic.swap" Writes StructAtomic(Some(Xchg)),
    StructBufferAtomicAdd "amdgcn.struct.buffer.atomic.add" Writes StructAtomic(Some(Add)),
    StructBufferAtomicSub "amdgcn.struct.buffer.atomic.sub" Writes StructAtomic(Some(Sub)),
    StructBufferAtomicSMin "amdgcn.struct.buffer.atomic.smin" Writes StructAtomic(Some(Min)),
    StructBufferAtomicUMin "amdgcn.struct.buffer.atomic.umin" Writes StructAtomic(Some(UMin)),
    StructBufferAtomicSMax "amdgcn.struct.buffer.atomic.smax" Writes StructAtomic(Some(Max)),
    StructBufferAtomicUMax "amdgcn.struct.buffer.atomic.umax" Writes StructAtomic(Some(UMax)),
    StructBufferAtomicAnd "amdgcn.struct.buffer.atomic.and" Writes StructAtomic(Some(And)),
    StructBufferAtomicOr "amdgcn.struct.buffer.atomic.or" Writes StructAtomic(Some(Or)),
    StructBufferAtomicXor "amdgcn.struct.buffer.atomic.xor" Writes StructAtomic(Some(Xor)),
    StructBufferAtomicInc "amdgcn.struct.buffer.atomic.inc" Writes StructAtomic(Some(UIncWrap)),
    StructBufferAtomicDec "amdgcn.struct.buffer.atomic.dec" Writes StructAtomic(Some(UDecWrap)),
    StructBufferAtomicCmpSwap "amdgcn.struct.buffer.atomic.cmpswap" Writes StructAtomic(None),
    MakeBufferResource "amdgcn.make.buffer.rsrc" Pure Buffer,

    // Graphics.
    RawBufferLoadFormat "amdgcn.raw.buffer.load.format" Reads FormatLoad,
    StructBufferLoadFormat "amdgcn.struct.buffer.load.format" Reads FormatLoad,
    RawBufferStoreFormat "amdgcn.raw.buffer.store.format" Writes FormatStore,
    StructBufferStoreFormat "amdgcn.struct.buffer.store.format" Writes FormatStore,
    InterpP1 "amdgcn.interp.p1" Pure Graphics,
    InterpP2 "amdgcn.interp.p2" Pure Graphics,
    InterpMov "amdgcn.interp.mov" Pure Graphics,
    Export "amdgcn.exp" Writes Graphics,
    ExportPacked "amdgcn.exp.compr" Writes Graphics,
    Kill "amdgcn.kill" Writes Graphics,
    Demote "amdgcn.wqm.demote" Writes Graphics,
    Wqm "amdgcn.wqm" CrossLane Graphics,
    IsLive "amdgcn.live.mask" Reads Graphics,

    // Only passes make these: a register as a shader starts, `[number]`; a derivative,
    // `[value, is_vertical, is_fine]`; and the values that a shader returns.
    ScalarInput "wavestep.sgpr" Pure Internal,
    VectorInput "wavestep.vgpr" Pure Internal,
    Derivative "wavestep.derivative" CrossLane Internal,
    Return "wavestep.return" Writes Internal,
}

/// What one of the atomic buffer intrinsics does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferAtomic {
    /// The update, or `None` for a compare-and-swap, whose new value comes before the expected one.
    pub op: Option<AtomicOp>,
    /// Whether a record's index comes before the offsets.
    pub indexed: bool,
}

impl BufferAtomic {
    /// How many operands come before the descriptor.
    pub fn data_operands(self) -> usize {
        if self.op.is_some() { 1 } else { 2 }
    }
}

impl Intrinsic {
    /// Whether it is for shaders.
    pub fn is_graphics(self) -> bool {
        matches!(
            self.class(),
            Some(Class::FormatLoad | Class::FormatStore | Class::Graphics | Class::Internal)
        )
    }

    /// Whether LLVM lacks it, so that no text can hold it.
    pub fn is_internal(self) -> bool {
        self.class() == Some(Class::Internal)
    }

    /// Whether it takes or makes a buffer's descriptor.
    pub fn is_of_buffer(self) -> bool {
        !matches!(self.class(), None | Some(Class::Graphics | Class::Internal))
    }

    /// Whether it reads the other lanes of a quad, which in a pixel shader must then run.
    pub fn reads_quad(self) -> bool {
        matches!(self, Self::Swizzle | Self::Derivative)
            || self.image().is_some_and(ImageCall::reads_quad)
    }

    /// Whether it loads from a buffer in the format that the descriptor names.
    pub fn loads_format(self) -> bool {
        self.class() == Some(Class::FormatLoad)
    }

    /// Whether it stores so.
    pub fn stores_format(self) -> bool {
        self.class() == Some(Class::FormatStore)
    }

    /// What it does, if that is to an image.
    pub fn image(self) -> Option<ImageCall> {
        match self {
            Self::Image(call) => Some(call),
            _ => None,
        }
    }

    /// What it does, if it is an atomic on a buffer.
    pub fn buffer_atomic(self) -> Option<BufferAtomic> {
        match self.class()? {
            Class::RawAtomic(op) => Some(BufferAtomic { op, indexed: false }),
            Class::StructAtomic(op) => Some(BufferAtomic { op, indexed: true }),
            _ => None,
        }
    }
}
