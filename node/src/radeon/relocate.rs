//! Turns the offsets in packets into addresses, as the kernel's checker does.
//!
//! A NOP follows a packet for each offset in it, and names an entry in the list of buffers.

use wavestep_isa::Generation::{self, *};

use crate::caller::{Answer, unsupported};

/// The size of an entry in the list of buffers. NOPs count in dwords.
pub(super) const ENTRY_DWORDS: usize = 4;

/// A NOP with one dword, less the flags in its low byte.
const NOP: u32 = 0xc000_1000;

/// What takes a buffer's address, by its place in a packet's body.
#[derive(Clone, Copy)]
enum Patch {
    /// The low dword, and the one whose low byte has the rest.
    Address(usize, usize),
    /// It counts in units of 256 bytes.
    Base(usize),
    /// The kernel wants a buffer named, but changes nothing.
    Nothing,
}

const ALL: &[Generation] = &[R600, R700, Evergreen, Cayman];
const EARLY: &[Generation] = &[R600, R700];
const LATE: &[Generation] = &[Evergreen, Cayman];

/// The registers that hold bases: the first, how many there are, the bytes between them, and who has them.
const BASES: &[(u32, u32, u32, &[Generation])] = &[
    (0x85f8, 1, 4, ALL),      // CP_COHER_BASE
    (0x8c40, 6, 8, ALL),      // SQ_*_RING_BASE
    (0x8c70, 2, 8, EARLY),    // SQ_FBUF_RING_BASE and SQ_REDUC_RING_BASE
    (0x8e10, 2, 8, LATE),     // SQ_LSTMP_RING_BASE and SQ_HSTMP_RING_BASE
    (0x9010, 1, 4, ALL),      // SX_MEMORY_EXPORT_BASE
    (0x2800c, 1, 4, EARLY),   // DB_DEPTH_BASE
    (0x28014, 1, 4, ALL),     // DB_HTILE_DATA_BASE
    (0x28040, 8, 4, EARLY),   // CB_COLORn_BASE
    (0x28048, 4, 4, LATE),    // DB_Z_READ_BASE to DB_STENCIL_WRITE_BASE
    (0x280c0, 16, 4, EARLY),  // CB_COLORn_TILE and CB_COLORn_FRAG
    (0x28840, 1, 4, ALL),     // SQ_PGM_START_PS
    (0x28858, 4, 20, EARLY),  // SQ_PGM_START_VS, GS, ES and FS
    (0x2885c, 4, 24, LATE),   // The same
    (0x288b8, 2, 24, LATE),   // SQ_PGM_START_HS and LS
    (0x28940, 48, 4, ALL),    // SQ_ALU_CONST_CACHE_PS, VS and GS
    (0x28ad8, 4, 16, ALL),    // VGT_STRMOUT_BUFFER_BASE_n
    (0x28b9c, 12, 4, LATE),   // CB_IMMEDn_BASE
    (0x28c60, 8, 0x3c, LATE), // CB_COLORn_BASE
    (0x28c7c, 8, 0x3c, LATE), // CB_COLORn_CMASK
    (0x28c84, 8, 0x3c, LATE), // CB_COLORn_FMASK
    (0x28e40, 4, 0x1c, LATE), // CB_COLOR8_BASE on
    (0x28f00, 32, 4, LATE),   // SQ_ALU_CONST_CACHE_HS and LS
];

/// `CB_COLORn_ATTRIB`, likewise. It would take the buffer's tile mode.
const ATTRIBUTES: &[(u32, u32, u32, &[Generation])] =
    &[(0x28c74, 8, 0x3c, LATE), (0x28e54, 4, 0x1c, LATE)];

/// For a packet that sets registers, whose offset counts from `start`.
fn of_registers(start: u32, body: &[u32], generation: Generation) -> Vec<Patch> {
    let patch = |at: usize| {
        let address = start + 4 * ((body[0] & 0xffff) + at as u32 - 1);
        let has_it = |&(first, count, step, generations): &(u32, u32, u32, &[Generation])| {
            let offset = address.wrapping_sub(first);
            offset < count * step
                && offset.is_multiple_of(step)
                && generations.contains(&generation)
        };
        let base = BASES.iter().any(has_it).then_some(Patch::Base(at));
        base.or_else(|| ATTRIBUTES.iter().any(has_it).then_some(Patch::Nothing))
    };
    (1..body.len()).filter_map(patch).collect()
}

fn of_resources(body: &[u32], generation: Generation) -> Vec<Patch> {
    const TEXTURE: u32 = 2;
    const BUFFER: u32 = 3;
    let is_late = LATE.contains(&generation);
    let size = if is_late { 8 } else { 7 };
    let mut patches = Vec::new();
    for (first, words) in (1..).step_by(size).zip(body[1..].chunks_exact(size)) {
        // A multisampled texture has FMASK in place of later levels, or nothing.
        let has_one_base = is_late && words[0] & 7 >= 6 && words[3] == 0;
        match words[size - 1] >> 30 {
            TEXTURE if has_one_base => patches.push(Patch::Base(first + 2)),
            TEXTURE => patches.extend([2, 3].map(|at| Patch::Base(first + at))),
            BUFFER => patches.push(Patch::Address(first, first + 2)),
            _ => {}
        }
    }
    patches
}

fn of_packet(opcode: u8, body: &[u32], generation: Generation) -> Vec<Patch> {
    let has = |at: usize, mask: u32, value: u32| body.get(at).is_some_and(|it| it & mask == value);
    let addresses = |all: &[(usize, bool)]| {
        all.iter()
            .filter(|it| it.1)
            .map(|it| Patch::Address(it.0, it.0 + 1))
            .collect()
    };
    match opcode {
        // SET_BASE, DRAW_INDEX_2, EVENT_WRITE_EOP and EVENT_WRITE_EOS
        0x11 | 0x27 | 0x47 | 0x48 => addresses(&[(1, true)]),
        // SET_PREDICATION, unless it clears the predicate
        0x20 => addresses(&[(0, !has(1, 7 << 16, 0))]),
        // INDEX_BASE, DRAW_INDEX and MEM_WRITE
        0x26 | 0x2b | 0x3d => addresses(&[(0, true)]),
        // STRMOUT_BUFFER_UPDATE, where it stores or loads the offset
        0x34 => addresses(&[(1, has(0, 1, 1)), (3, has(0, 6, 4))]),
        // COPY_DW, from memory and to it
        0x3b => addresses(&[(1, has(0, 1, 1)), (3, has(0, 2, 2))]),
        // WAIT_REG_MEM, for memory
        0x3c => addresses(&[(1, has(0, 0x10, 0x10))]),
        // CP_DMA, from memory and to it
        0x41 => addresses(&[
            (0, has(1, 3 << 29, 0) && has(4, 1 << 26, 0)),
            (2, has(1, 3 << 20, 0) && has(4, 1 << 27, 0)),
        ]),
        // SURFACE_SYNC, unless it is for all memory
        0x43 if !(has(1, u32::MAX, u32::MAX) && has(2, u32::MAX, 0)) => vec![Patch::Base(2)],
        // EVENT_WRITE
        0x46 => addresses(&[(1, body.len() > 1)]),
        0x68 => of_registers(0x8000, body, generation),
        0x69 => of_registers(0x2_8000, body, generation),
        0x6d => of_resources(body, generation),
        // STRMOUT_BASE_UPDATE
        0x72 => vec![Patch::Base(1)],
        // SET_APPEND_CNT, from memory
        0x75 => addresses(&[(1, has(0, 3, 3))]),
        _ => Vec::new(),
    }
}

impl Patch {
    /// A packet that is too short is left for the command processor to refuse.
    fn apply(self, body: &mut [u32], address: u64) {
        match self {
            Self::Address(low, high) if high < body.len() => {
                let sum = address + (u64::from(body[high] & 0xff) << 32 | u64::from(body[low]));
                body[low] = sum as u32;
                body[high] = body[high] & !0xff | (sum >> 32) as u32 & 0xff;
            }
            Self::Base(at) if at < body.len() => {
                body[at] = body[at].wrapping_add((address >> 8) as u32)
            }
            _ => {}
        }
    }
}

/// `addresses` has one for each entry in the list of buffers.
pub(super) fn relocate(
    mut packets: &mut [u32],
    addresses: &[u64],
    generation: Generation,
) -> Answer {
    while let Some(&mut header) = packets.split_off_first_mut() {
        if header >> 30 == 2 {
            continue;
        }
        // The command processor stops where this does, and says why.
        let Some(body) = packets
            .split_off_mut(..(header >> 16 & 0x3fff) as usize + 1)
            .filter(|_| header >> 30 == 3)
        else {
            break;
        };
        let opcode = (header >> 8) as u8;
        let nops = packets
            .as_chunks()
            .0
            .iter()
            .take_while(|[header, _]| header & !0xff == NOP);
        let mut named = nops.map(|&[_, entry]| addresses.get(entry as usize / ENTRY_DWORDS));
        for patch in of_packet(opcode, body, generation) {
            let Some(Some(&address)) = named.next() else {
                return unsupported(format!(
                    "the packet with opcode {opcode:#04x} and first dword {:#x}, with no buffer named for it",
                    body[0]
                ));
            };
            patch.apply(body, address);
        }
    }
    Ok(())
}
