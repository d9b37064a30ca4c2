//! `RADEON_CS`, which runs packets from the program's memory on the buffers that it lists.

use rustix::io::Errno;
use wavestep_processor::Submission;

use super::relocate::{ENTRY_DWORDS, relocate};
use crate::caller::{Answer, records, unsupported};
use crate::client::{Mapping, Mappings};
use crate::server::Call;

records! {
    struct Submit { chunk_count: u32, id: u32, chunks: u64 }
    struct Chunk { kind: u32, dwords: u32, data: u64 }
}

impl Call<'_> {
    pub(super) fn submit_relocated(&mut self) -> Answer {
        const KEEP_TILING_FLAGS: u32 = 1;
        const USE_VM: u32 = 2;
        /// That for compute is the same as that for graphics.
        const RINGS: [u32; 2] = [0, 1];
        let submit: Submit = self.caller.argument()?;
        let [mut entries, mut packets, mut options] = [const { Vec::new() }; 3];
        for address in self.caller.read::<u64>(submit.chunks, submit.chunk_count)? {
            let chunk = self.caller.read::<Chunk>(address, 1)?[0];
            let data = self.caller.read::<u32>(chunk.data, chunk.dwords)?;
            match chunk.kind {
                1 => entries = data,
                2 => packets = data,
                3 => options = data,
                kind => return unsupported(format!("chunk {kind} of RADEON_CS")),
            }
        }
        let [flags, ring] = [0, 1].map(|at| options.get(at).copied().unwrap_or(0));
        if !RINGS.contains(&ring) {
            return unsupported(format!(
                "ring {ring} of RADEON_CS, which is for DMA or video"
            ));
        } else if flags & USE_VM != 0 {
            return Err(Errno::INVAL.into());
        } else if flags & KEEP_TILING_FLAGS == 0 {
            return unsupported("RADEON_CS with the tile modes left to the kernel");
        }
        let mut mappings = Mappings::default();
        let mut addresses = Vec::new();
        for entry in entries.chunks_exact(ENTRY_DWORDS) {
            let buffer = self.buffer(entry[0])?;
            let address = buffer.offset();
            if !addresses.contains(&address) {
                mappings.map(
                    address,
                    Mapping {
                        offset: 0,
                        bytes: buffer.bytes,
                        writable: true,
                        buffer,
                    },
                )?;
            }
            addresses.push(address);
        }
        relocate(
            &mut packets,
            &addresses,
            self.server.board.chip.generation(),
        )?;
        self.with_engine(|engine| engine.run(0, &mappings, Submission::Inline(&packets)))
    }
}
