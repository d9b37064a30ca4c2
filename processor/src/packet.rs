//! PM4 packets: their headers and opcodes.

use wavestep_isa::{Chip, Generation};

use crate::host::{Done, invalid, unsupported};

/// The chips that have an opcode.
const SI: u8 = 1;
/// R600 and R700.
const EARLY: u8 = 2;
/// Evergreen and Cayman.
const LATE: u8 = 4;
const R600: u8 = EARLY | LATE;
const SINCE_LATE: u8 = SI | LATE;
const BOTH: u8 = SI | R600;

fn chips(generation: Generation) -> u8 {
    match generation {
        Generation::R600 | Generation::R700 => EARLY,
        Generation::Evergreen | Generation::Cayman => LATE,
        _ => SI,
    }
}

macro_rules! opcodes {
    ($($name:ident = $number:literal, $families:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "they are AMD's")]
        pub(crate) enum Opcode { $($name),* }

        const OPCODES: &[(Opcode, u32, u8)] = &[$((Opcode::$name, $number, $families)),*];
    };
}

opcodes! {
    NOP = 0x10, BOTH;
    SET_BASE = 0x11, SINCE_LATE;
    CLEAR_STATE = 0x12, SI;
    INDEX_BUFFER_SIZE = 0x13, SINCE_LATE;
    DEALLOC_STATE = 0x14, LATE;
    DISPATCH_DIRECT = 0x15, SINCE_LATE;
    DISPATCH_INDIRECT = 0x16, SI;
    SET_PREDICATION = 0x20, BOTH;
    COND_EXEC = 0x22, SI;
    START_3D_CMDBUF = 0x24, EARLY;
    DRAW_INDIRECT = 0x24, SINCE_LATE;
    DRAW_INDEX_INDIRECT = 0x25, SINCE_LATE;
    INDEX_BASE = 0x26, BOTH;
    DRAW_INDEX_2 = 0x27, BOTH;
    CONTEXT_CONTROL = 0x28, BOTH;
    INDEX_TYPE = 0x2a, BOTH;
    DRAW_INDEX = 0x2b, R600;
    DRAW_INDIRECT_MULTI = 0x2c, SI;
    DRAW_INDEX_AUTO = 0x2d, BOTH;
    DRAW_INDEX_IMMD = 0x2e, R600;
    NUM_INSTANCES = 0x2f, BOTH;
    INDIRECT_BUFFER_SI = 0x32, SI;
    STRMOUT_BUFFER_UPDATE = 0x34, BOTH;
    DRAW_INDEX_OFFSET_2 = 0x35, SI;
    WRITE_DATA = 0x37, SI;
    DRAW_INDEX_INDIRECT_MULTI = 0x38, SI;
    COPY_DW = 0x3b, R600;
    WAIT_REG_MEM = 0x3c, BOTH;
    MEM_WRITE = 0x3d, R600;
    INDIRECT_BUFFER = 0x3f, SI;
    COPY_DATA = 0x40, SI;
    CP_DMA = 0x41, BOTH;
    PFP_SYNC_ME = 0x42, BOTH;
    SURFACE_SYNC = 0x43, BOTH;
    EVENT_WRITE = 0x46, BOTH;
    EVENT_WRITE_EOP = 0x47, BOTH;
    EVENT_WRITE_EOS = 0x48, BOTH;
    RELEASE_MEM = 0x49, SI;
    DMA_DATA = 0x50, SI;
    ACQUIRE_MEM = 0x58, SI;
    SET_CONFIG_REG = 0x68, BOTH;
    SET_CONTEXT_REG = 0x69, BOTH;
    SET_BOOL_CONST = 0x6b, R600;
    SET_LOOP_CONST = 0x6c, R600;
    SET_RESOURCE = 0x6d, R600;
    SET_SAMPLER = 0x6e, R600;
    SET_CTL_CONST = 0x6f, R600;
    STRMOUT_BASE_UPDATE = 0x72, EARLY;
    SURFACE_BASE_UPDATE = 0x73, EARLY;
    SET_APPEND_CNT = 0x75, LATE;
    SET_SH_REG = 0x76, SI;
    SET_UCONFIG_REG = 0x79, SI;
}

impl Opcode {
    /// For one that sets registers, the addresses of those that it reaches.
    pub fn registers(self, generation: Generation) -> Option<std::ops::Range<u32>> {
        let is_early = chips(generation) == EARLY;
        Some(match self {
            Self::SET_CONFIG_REG => 0x8000..0xb000,
            Self::SET_SH_REG => 0xb000..0xc000,
            Self::SET_CONTEXT_REG => 0x2_8000..0x2_a000,
            Self::SET_UCONFIG_REG => 0x3_0000..0x4_0000,
            Self::SET_RESOURCE if is_early => 0x3_8000..0x3_c000,
            Self::SET_RESOURCE => 0x3_0000..0x3_8000,
            Self::SET_LOOP_CONST if is_early => 0x3_e200..0x3_e380,
            Self::SET_LOOP_CONST => 0x3_a200..0x3_a500,
            Self::SET_BOOL_CONST if is_early => 0x3_e380..0x3_e38c,
            Self::SET_BOOL_CONST => 0x3_a500..0x3_a518,
            Self::SET_SAMPLER => 0x3_c000..0x3_c600,
            Self::SET_CTL_CONST => 0x3_cff0..0x3_cff8,
            _ => return None,
        })
    }

    /// Those of `chip`.
    pub fn all(chip: Chip) -> impl Iterator<Item = (Self, u32)> {
        let family = chips(chip.generation());
        OPCODES
            .iter()
            .filter(move |it| it.2 & family != 0)
            .map(|it| (it.0, it.1))
    }

    /// A whole packet.
    pub fn with(self, body: &[u32]) -> impl Iterator<Item = u32> {
        let number = OPCODES[self as usize].1;
        let header = 3 << 30 | (body.len() as u32 - 1) << 16 | number << 8;
        [header].into_iter().chain(body.iter().copied())
    }
}

/// A packet of type 3.
#[derive(Clone, Copy)]
pub(crate) struct Packet<'a> {
    pub opcode: Opcode,
    /// Whether it is skipped where the predicate is false.
    pub is_predicated: bool,
    /// Whether it is meant for dispatches, and not for draws.
    pub is_compute: bool,
    pub body: &'a [u32],
}

/// `width` bits of a dword, from bit `low` up.
pub(crate) fn bits(dword: u32, low: u32, width: u32) -> u32 {
    dword >> low & u32::MAX >> (32 - width)
}

impl<'a> Packet<'a> {
    /// Takes one from the front of `stream`. There is none for padding.
    pub fn take(stream: &mut &'a [u32], chip: Chip) -> Done<Option<Self>> {
        /// A NOP with the greatest count is only its header.
        const PADDING: u32 = 0xffff_1000;
        let Some(&header) = stream.split_off_first() else {
            return Ok(None);
        };
        if header >> 30 == 2 || header == PADDING {
            return Ok(None);
        } else if header >> 30 != 3 {
            return unsupported(format!(
                "the packet {header:#010x}, of type {}",
                header >> 30
            ));
        }
        let number = bits(header, 8, 8);
        let Some((opcode, _)) = Opcode::all(chip).find(|it| it.1 == number) else {
            return unsupported(format!("the packet with opcode {number:#04x}"));
        };
        let Some(body) = stream.split_off(..bits(header, 16, 14) as usize + 1) else {
            return invalid(format!("{opcode:?} runs past the end of its buffer"));
        };
        Ok(Some(Self {
            opcode,
            is_predicated: header & 1 != 0,
            is_compute: header & 2 != 0,
            body,
        }))
    }

    /// The first dwords of its body.
    pub fn fields<const N: usize>(self) -> Done<[u32; N]> {
        match self.body.first_chunk() {
            Some(&fields) => Ok(fields),
            None => invalid(format!("it has {} dwords, but needs {N}", self.body.len())),
        }
    }
}
