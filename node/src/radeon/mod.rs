//! The ioctls of the kernel's `radeon` driver, for the R600 family.
//!
//! It offers no virtual memory. A buffer's GPU address is its place in the node's file.

mod relocate;
mod submit;

use bytemuck::{bytes_of, pod_read_unaligned};
use rustix::io::Errno;
use wavestep_processor::{CLOCK_KHZ, timestamp};

use crate::caller::{Answer, records, unsupported};
use crate::memory::HEAP_BYTES;
use crate::server::Call;

const GEM_CREATE: u8 = 0x1d;
const GEM_SET_TILING: u8 = 0x28;

records! {
    struct Create { bytes: u64, alignment: u64, handle: u32, domain: u32 }
    struct Map { handle: u32, pad: u32, offset: u64, bytes: u64, address: u64 }
    struct Query { kind: u32, pad: u32, pointer: u64 }
}

impl Call<'_> {
    pub fn radeon(&mut self, number: u8) -> Answer {
        match number {
            // GEM_INFO
            0x1c => self.caller.reply([HEAP_BYTES; 3]),
            GEM_CREATE => {
                let create: Create = self.caller.argument()?;
                let buffer = self.server.memory.allocate(create.bytes)?;
                buffer.set_note(GEM_CREATE, bytes_of(&create.domain));
                let handle = self.objects().buffers.add(buffer);
                self.caller.reply(Create { handle, ..create })
            }
            // GEM_MMAP
            0x1e => {
                let map: Map = self.caller.argument()?;
                self.caller.reply(Map {
                    address: self.buffer(map.handle)?.offset(),
                    ..map
                })
            }
            // GEM_SET_DOMAIN and GEM_WAIT_IDLE only wait, and no buffer is ever busy.
            0x23 | 0x24 => {
                let handle = self.caller.argument()?;
                self.buffer(handle).map(drop)
            }
            0x26 => self.submit_relocated(),
            0x27 => self.radeon_info(),
            GEM_SET_TILING => {
                let [handle, flags, pitch] = self.caller.argument::<[u32; 3]>()?;
                self.buffer(handle)?
                    .set_note(GEM_SET_TILING, bytes_of(&[flags, pitch]));
                Ok(())
            }
            // GEM_GET_TILING
            0x29 => {
                let handle = self.caller.argument()?;
                let note = self.buffer(handle)?.note(GEM_SET_TILING);
                let [flags, pitch] = note.map_or([0; 2], |it| pod_read_unaligned(&it));
                self.caller.reply([handle, flags, pitch])
            }
            // GEM_BUSY
            0x2a => {
                let handle = self.caller.argument()?;
                self.caller.reply([handle, self.domain(handle)?])
            }
            0x2b => unsupported("RADEON_GEM_VA, virtual memory"),
            // GEM_OP. Where a buffer prefers to be changes nothing here.
            0x2c => {
                let [handle, operation] = self.caller.argument::<[u32; 2]>()?;
                self.caller
                    .reply([handle, operation, self.domain(handle)?, 0])
            }
            // GEM_USERPTR. A driver asks with no memory to learn whether the kernel has it.
            0x2d if self.caller.argument::<[u64; 2]>()? == [0; 2] => Err(Errno::INVAL.into()),
            0x2d => unsupported("RADEON_GEM_USERPTR, a buffer in the program's own memory"),
            _ => unsupported(format!("radeon's ioctl {number:#04x}")),
        }
    }

    fn domain(&self, handle: u32) -> Answer<u32> {
        Ok(self
            .buffer(handle)?
            .note(GEM_CREATE)
            .map_or(0, |it| pod_read_unaligned(&it)))
    }

    /// The chip has one shader engine and one render backend, whatever the real one has. An unknown
    /// query fails as on an older kernel.
    fn radeon_info(&mut self) -> Answer {
        let query: Query = self.caller.argument()?;
        let board = self.server.board;
        let value = match query.kind {
            0x00 => board.pci_id,
            // ACCEL_WORKING twice, and the counts of backends, tile pipes, engines, arrays and units.
            0x03 | 0x05 | 0x0a | 0x0b | 0x12 | 0x13 | 0x20 => 1,
            // TILING_CONFIG: one pipe, four banks and groups of 256 bytes. BACKEND_MAP: all to the first.
            0x06 | 0x0d => 0,
            0x09 => CLOCK_KHZ,
            // MAX_PIPES, each of which takes four quads of a wavefront.
            0x10 => board.chip.info().wave_size / 16,
            0x11 => return self.caller.write(query.pointer, &[timestamp()]),
            // RING_WORKING, which is asked of the rings for video.
            0x15 => 0,
            // MAX_SCLK, in kHz.
            0x1a => 1_000_000,
            // Counts of moves and of use.
            0x1d..=0x1f => return self.caller.write(query.pointer, &[0u64]),
            // GPU_RESET_COUNTER
            0x26 => self.objects().is_lost.into(),
            _ => return Err(Errno::INVAL.into()),
        };
        self.caller.write(query.pointer, &[value])
    }
}
