//! The families of opcodes that differ only in a size, a relation or an update.

use wavestep_ir::{AtomicOp, IntPredicate};
use wavestep_isa::si::Opcode::{self, *};

/// An encoding that reaches device memory with an address for each lane.
#[derive(Clone, Copy)]
pub enum VectorMemory {
    Buffer,
    Flat,
}

/// By the bytes that it moves.
fn sized([byte, short, one, two, three, four]: [Opcode; 6], bytes: usize) -> Opcode {
    match bytes {
        1 => byte,
        2 => short,
        _ => [one, two, three, four][bytes / 4 - 1],
    }
}

impl VectorMemory {
    #[rustfmt::skip]
    pub fn load(self, bytes: usize) -> Opcode {
        sized(match self {
            Self::Buffer => [BufferLoadUbyte, BufferLoadUshort, BufferLoadDword, BufferLoadDwordx2, BufferLoadDwordx3, BufferLoadDwordx4],
            Self::Flat => [FlatLoadUbyte, FlatLoadUshort, FlatLoadDword, FlatLoadDwordx2, FlatLoadDwordx3, FlatLoadDwordx4],
        }, bytes)
    }

    #[rustfmt::skip]
    pub fn store(self, bytes: usize) -> Opcode {
        sized(match self {
            Self::Buffer => [BufferStoreByte, BufferStoreShort, BufferStoreDword, BufferStoreDwordx2, BufferStoreDwordx3, BufferStoreDwordx4],
            Self::Flat => [FlatStoreByte, FlatStoreShort, FlatStoreDword, FlatStoreDwordx2, FlatStoreDwordx3, FlatStoreDwordx4],
        }, bytes)
    }

    pub fn atomic(self, op: Option<AtomicOp>, words: usize) -> Opcode {
        atomics(op)[self as usize][words - 1]
    }
}

/// Of a buffer, flat, of LDS, and of LDS with a result; each of one word and of two. With no `op`
/// it is a compare-and-swap.
#[rustfmt::skip]
fn atomics(op: Option<AtomicOp>) -> [[Opcode; 2]; 4] {
    match op {
        None => [[BufferAtomicCmpswap, BufferAtomicCmpswapX2], [FlatAtomicCmpswap, FlatAtomicCmpswapX2], [DsCmpstB32, DsCmpstB64], [DsCmpstRtnB32, DsCmpstRtnB64]],
        Some(AtomicOp::Xchg) => [[BufferAtomicSwap, BufferAtomicSwapX2], [FlatAtomicSwap, FlatAtomicSwapX2], [DsWrxchgRtnB32, DsWrxchgRtnB64], [DsWrxchgRtnB32, DsWrxchgRtnB64]],
        Some(AtomicOp::Add) => [[BufferAtomicAdd, BufferAtomicAddX2], [FlatAtomicAdd, FlatAtomicAddX2], [DsAddU32, DsAddU64], [DsAddRtnU32, DsAddRtnU64]],
        Some(AtomicOp::Sub) => [[BufferAtomicSub, BufferAtomicSubX2], [FlatAtomicSub, FlatAtomicSubX2], [DsSubU32, DsSubU64], [DsSubRtnU32, DsSubRtnU64]],
        Some(AtomicOp::And) => [[BufferAtomicAnd, BufferAtomicAndX2], [FlatAtomicAnd, FlatAtomicAndX2], [DsAndB32, DsAndB64], [DsAndRtnB32, DsAndRtnB64]],
        Some(AtomicOp::Or) => [[BufferAtomicOr, BufferAtomicOrX2], [FlatAtomicOr, FlatAtomicOrX2], [DsOrB32, DsOrB64], [DsOrRtnB32, DsOrRtnB64]],
        Some(AtomicOp::Xor) => [[BufferAtomicXor, BufferAtomicXorX2], [FlatAtomicXor, FlatAtomicXorX2], [DsXorB32, DsXorB64], [DsXorRtnB32, DsXorRtnB64]],
        Some(AtomicOp::Max) => [[BufferAtomicSmax, BufferAtomicSmaxX2], [FlatAtomicSmax, FlatAtomicSmaxX2], [DsMaxI32, DsMaxI64], [DsMaxRtnI32, DsMaxRtnI64]],
        Some(AtomicOp::Min) => [[BufferAtomicSmin, BufferAtomicSminX2], [FlatAtomicSmin, FlatAtomicSminX2], [DsMinI32, DsMinI64], [DsMinRtnI32, DsMinRtnI64]],
        Some(AtomicOp::UMax) => [[BufferAtomicUmax, BufferAtomicUmaxX2], [FlatAtomicUmax, FlatAtomicUmaxX2], [DsMaxU32, DsMaxU64], [DsMaxRtnU32, DsMaxRtnU64]],
        Some(AtomicOp::UMin) => [[BufferAtomicUmin, BufferAtomicUminX2], [FlatAtomicUmin, FlatAtomicUminX2], [DsMinU32, DsMinU64], [DsMinRtnU32, DsMinRtnU64]],
        Some(AtomicOp::UIncWrap) => [[BufferAtomicInc, BufferAtomicIncX2], [FlatAtomicInc, FlatAtomicIncX2], [DsIncU32, DsIncU64], [DsIncRtnU32, DsIncRtnU64]],
        Some(AtomicOp::UDecWrap) => [[BufferAtomicDec, BufferAtomicDecX2], [FlatAtomicDec, FlatAtomicDecX2], [DsDecU32, DsDecU64], [DsDecRtnU32, DsDecRtnU64]],
        Some(op) => unreachable!("{op:?} is a loop by now"),
    }
}

pub fn local_atomic(op: Option<AtomicOp>, words: usize, returns: bool) -> Opcode {
    atomics(op)[2 + usize::from(returns)][words - 1]
}

/// A pair has two elements, each of half the `bytes`.
pub fn local_load(bytes: usize, is_pair: bool) -> Opcode {
    if is_pair {
        return [DsRead2B32, DsRead2B64][bytes / 16];
    }
    sized(
        [
            DsReadU8, DsReadU16, DsReadB32, DsReadB64, DsReadB96, DsReadB128,
        ],
        bytes,
    )
}

pub fn local_store(bytes: usize, is_pair: bool) -> Opcode {
    if is_pair {
        return [DsWrite2B32, DsWrite2B64][bytes / 16];
    }
    sized(
        [
            DsWriteB8,
            DsWriteB16,
            DsWriteB32,
            DsWriteB64,
            DsWriteB96,
            DsWriteB128,
        ],
        bytes,
    )
}

/// The load that extends the sign where this one adds zeros.
pub fn signed_load(unsigned: Opcode) -> Opcode {
    match unsigned {
        BufferLoadUbyte => BufferLoadSbyte,
        BufferLoadUshort => BufferLoadSshort,
        FlatLoadUbyte => FlatLoadSbyte,
        FlatLoadUshort => FlatLoadSshort,
        DsReadU8 => DsReadI8,
        DsReadU16 => DsReadI16,
        whole_words => whole_words,
    }
}

#[rustfmt::skip]
pub fn format_load(channels: usize) -> Opcode {
    [BufferLoadFormatX, BufferLoadFormatXy, BufferLoadFormatXyz, BufferLoadFormatXyzw][channels - 1]
}

#[rustfmt::skip]
pub fn format_store(channels: usize) -> Opcode {
    [BufferStoreFormatX, BufferStoreFormatXy, BufferStoreFormatXyz, BufferStoreFormatXyzw][channels - 1]
}

/// `words` is a power of two.
pub fn scalar_load(words: usize) -> Opcode {
    [
        SLoadDword,
        SLoadDwordx2,
        SLoadDwordx4,
        SLoadDwordx8,
        SLoadDwordx16,
    ][words.ilog2() as usize]
}

#[rustfmt::skip]
pub fn scalar_buffer_load(words: usize) -> Opcode {
    [SBufferLoadDword, SBufferLoadDwordx2, SBufferLoadDwordx4, SBufferLoadDwordx8, SBufferLoadDwordx16][words.ilog2() as usize]
}

/// Of the scalar unit, and of the vector unit on one word and on two.
pub fn integer_comparisons(predicate: IntPredicate) -> [Opcode; 3] {
    match predicate {
        IntPredicate::Eq => [SCmpEqU32, VCmpEqU32, VCmpEqU64],
        IntPredicate::Ne => [SCmpLgU32, VCmpNeU32, VCmpNeU64],
        IntPredicate::Ult => [SCmpLtU32, VCmpLtU32, VCmpLtU64],
        IntPredicate::Ule => [SCmpLeU32, VCmpLeU32, VCmpLeU64],
        IntPredicate::Ugt => [SCmpGtU32, VCmpGtU32, VCmpGtU64],
        IntPredicate::Uge => [SCmpGeU32, VCmpGeU32, VCmpGeU64],
        IntPredicate::Slt => [SCmpLtI32, VCmpLtI32, VCmpLtI64],
        IntPredicate::Sle => [SCmpLeI32, VCmpLeI32, VCmpLeI64],
        IntPredicate::Sgt => [SCmpGtI32, VCmpGtI32, VCmpGtI64],
        IntPredicate::Sge => [SCmpGeI32, VCmpGeI32, VCmpGeI64],
    }
}

/// Of floats and of doubles, in the order of `FloatPredicate`.
pub const FLOAT_COMPARISONS: [[Opcode; 2]; 16] = [
    [VCmpFF32, VCmpFF64],
    [VCmpEqF32, VCmpEqF64],
    [VCmpGtF32, VCmpGtF64],
    [VCmpGeF32, VCmpGeF64],
    [VCmpLtF32, VCmpLtF64],
    [VCmpLeF32, VCmpLeF64],
    [VCmpLgF32, VCmpLgF64],
    [VCmpOF32, VCmpOF64],
    [VCmpUF32, VCmpUF64],
    [VCmpNlgF32, VCmpNlgF64],
    [VCmpNleF32, VCmpNleF64],
    [VCmpNltF32, VCmpNltF64],
    [VCmpNgeF32, VCmpNgeF64],
    [VCmpNgtF32, VCmpNgtF64],
    [VCmpNeqF32, VCmpNeqF64],
    [VCmpTruF32, VCmpTruF64],
];
