//! `AMDGPU_INFO`: what a driver is told of the chip.
//!
//! It has one shader engine and one render backend, whatever the real one has.

use bytemuck::{Zeroable, bytes_of, cast_slice};
use rustix::io::Errno;
use wavestep_isa::Generation;
use wavestep_isa::texture::tiling;
use wavestep_job::addresses;
use wavestep_processor::{CLOCK_KHZ, timestamp};

use super::submit::RINGS;
use crate::caller::{Answer, records};
use crate::memory::HEAP_BYTES;
use crate::server::Call;

const COMPUTE_UNITS: u32 = 4;

records! {
    struct Query { pointer: u64, bytes: u32, kind: u32, arguments: [u32; 4] }
    struct Device {
        pci_id: u32, chip_revision: u32, external_revision: u32, pci_revision: u32, family: u32,
        shader_engines: u32, arrays_per_engine: u32, counter_khz: u32, engine_khz: u64, memory_khz: u64,
        active_units: u32, always_on_units: u32, unit_masks: [u32; 16], backend_mask: u32, backends: u32,
        contexts: u32, pad: u32, flags: u64, first_address: u64, last_address: u64, address_alignment: u32,
        fragment_bytes: u32, page_bytes: u32, constant_ram_bytes: u32, memory_type: u32, memory_bits: u32,
        later_chips: [u32; 14], wave_size: u32, vgprs: u32, units_per_array: u32, l2_slices: u32,
    }
}

impl Call<'_> {
    /// An unknown query fails as on an older kernel, which every driver is ready for.
    pub(super) fn info(&mut self) -> Answer {
        let query: Query = self.caller.argument()?;
        let [first, second, ..] = query.arguments;
        let words = |values: &[u32]| cast_slice(values).to_vec();
        let longs = |values: &[u64]| cast_slice(values).to_vec();
        let version = if self.server.board.chip.generation() == Generation::Gfx6 {
            6
        } else {
            7
        };
        let mut answer: Vec<u8> = match query.kind {
            // ACCEL_WORKING
            0x00 => words(&[1]),
            // HW_IP_INFO and HW_IP_COUNT
            0x02 => words(&[version, 0, 0, 0, 32, 32, RINGS.contains(&first).into()]),
            0x03 => words(&[RINGS.contains(&first).into()]),
            0x05 => longs(&[timestamp()]),
            // FW_VERSION: new enough for every packet.
            0x0e => words(&[1000, 1000]),
            // Counts of moves, use, evictions, faults and lost memory.
            0x0f..=0x11 | 0x17 | 0x18 | 0x1e | 0x1f => Vec::new(),
            // GDS_CONFIG: none of it is offered.
            0x13 => Vec::new(),
            // VRAM_GTT and MEMORY
            0x14 => longs(&[HEAP_BYTES; 3]),
            0x19 => longs([[HEAP_BYTES, HEAP_BYTES, 0, HEAP_BYTES]; 3].as_flattened()),
            0x15 => words(&self.read_registers(first, second)?),
            0x16 => bytes_of(&self.device()).to_vec(),
            _ => return Err(Errno::INVAL.into()),
        };
        answer.resize(query.bytes.min(4096) as usize, 0);
        self.caller.write(query.pointer, &answer)
    }

    fn read_registers(&self, first: u32, count: u32) -> Answer<Vec<u32>> {
        const MC_ARB_RAMCFG: u32 = 0x9d8;
        const CC_RB_BACKEND_DISABLE: u32 = 0x263d;
        const GB_ADDR_CONFIG: u32 = 0x263e;
        const GB_TILE_MODE: u32 = 0x2644;
        const GB_MACROTILE_MODE: u32 = 0x2664;
        const PA_SC_RASTER_CONFIG: u32 = 0xa0d4;
        let chip = self.server.board.chip;
        let read = |number: u32| match number {
            GB_ADDR_CONFIG => Ok(tiling::ADDRESS_CONFIG),
            GB_TILE_MODE..GB_MACROTILE_MODE => Ok(tiling::tile_mode(chip, number - GB_TILE_MODE)),
            GB_MACROTILE_MODE..=0x2673 => Ok(tiling::MACRO_TILE_MODE),
            MC_ARB_RAMCFG | CC_RB_BACKEND_DISABLE | PA_SC_RASTER_CONFIG..=0xa0d5 => Ok(0),
            _ => Err(Errno::FAULT.into()),
        };
        (first..first.saturating_add(count)).map(read).collect()
    }

    fn device(&self) -> Device {
        const GDDR5: u32 = 5;
        let board = self.server.board;
        let mut unit_masks = [0; _];
        unit_masks[0] = (1 << COMPUTE_UNITS) - 1;
        Device {
            pci_id: board.pci_id,
            family: board.revision[0],
            external_revision: board.revision[1],
            shader_engines: 1,
            arrays_per_engine: 1,
            counter_khz: CLOCK_KHZ,
            engine_khz: 1_000_000,
            memory_khz: 1_000_000,
            active_units: COMPUTE_UNITS,
            unit_masks,
            backend_mask: 1,
            backends: 1,
            contexts: 8,
            first_address: 1 << 21,
            // The emulator keeps the addresses above for itself.
            last_address: addresses::SCRATCH,
            address_alignment: 4096,
            fragment_bytes: 1 << 21,
            page_bytes: 4096,
            memory_type: GDDR5,
            memory_bits: 256,
            wave_size: board.chip.info().wave_size,
            vgprs: board.chip.si().vgprs.into(),
            units_per_array: COMPUTE_UNITS,
            l2_slices: 2,
            ..Device::zeroed()
        }
    }
}
