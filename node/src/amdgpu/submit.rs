//! `AMDGPU_CS`, which runs indirect buffers and then signals their fences.

use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use rustix::io::Errno;
use wavestep_processor::Submission;

use crate::caller::{Answer, records, unsupported};
use crate::fence::Fence;
use crate::server::Call;

/// The rings for graphics and for compute.
pub(super) const RINGS: [u32; 2] = [0, 1];

records! {
    struct Submit { context: u32, buffer_list: u32, chunk_count: u32, flags: u32, chunks: u64 }
    struct Chunk { kind: u32, dwords: u32, data: u64 }
    struct IndirectBuffer { pad: u32, flags: u32, address: u64, bytes: u32, engine: u32, instance: u32, ring: u32 }
    struct UserFence { handle: u32, offset: u32 }
    struct SyncPoint { handle: u32, flags: u32, point: u64 }
}

/// What the chunks of a submission say.
#[derive(Default)]
struct Contents {
    buffers: Vec<IndirectBuffer>,
    fences: Vec<UserFence>,
    signals: Vec<SyncPoint>,
}

fn items<T: Pod>(dwords: &[u32]) -> impl Iterator<Item = T> {
    cast_slice::<_, u8>(dwords)
        .chunks_exact(size_of::<T>())
        .map(pod_read_unaligned)
}

impl Call<'_> {
    fn contents(&mut self) -> Answer<Contents> {
        const CONSTANT_ENGINE: u32 = 1;
        let submit: Submit = self.caller.argument()?;
        let mut contents = Contents::default();
        for address in self.caller.read::<u64>(submit.chunks, submit.chunk_count)? {
            let chunk = self.caller.read::<Chunk>(address, 1)?[0];
            // Whatever it depends on is over, and all buffers are resident.
            if matches!(chunk.kind, 3 | 4 | 6 | 7 | 8) {
                continue;
            }
            let data = self.caller.read::<u32>(chunk.data, chunk.dwords)?;
            match chunk.kind {
                1 => contents.buffers.extend(items::<IndirectBuffer>(&data)),
                2 => contents.fences.extend(items::<UserFence>(&data)),
                5 => contents
                    .signals
                    .extend(data.iter().map(|&handle| SyncPoint {
                        handle,
                        flags: 0,
                        point: 0,
                    })),
                9 => contents.signals.extend(items::<SyncPoint>(&data)),
                kind => return unsupported(format!("chunk {kind} of AMDGPU_CS")),
            }
        }
        if contents
            .buffers
            .iter()
            .any(|it| !RINGS.contains(&it.engine))
        {
            return Err(Errno::INVAL.into());
        } else if contents
            .buffers
            .iter()
            .any(|it| it.flags & CONSTANT_ENGINE != 0)
        {
            return unsupported("the constant engine");
        }
        Ok(contents)
    }

    /// The fences are signalled even where the work is stopped, as after a reset.
    pub(super) fn submit(&mut self) -> Answer {
        let contents = self.contents()?;
        let mappings = self.objects().mappings.clone();
        self.with_engine(|engine| {
            contents.buffers.iter().all(|it| {
                let submission = Submission::Indirect {
                    address: it.address,
                    dwords: it.bytes / 4,
                };
                engine.run(it.engine, &mappings, submission)
            })
        })?;
        let number = {
            let mut objects = self.objects();
            objects.submitted += 1;
            objects.submitted
        };
        for fence in contents.fences {
            let fence = Fence::new(self.buffer(fence.handle)?, fence.offset, number)?;
            self.objects().unwritten_fences.push(fence);
        }
        for signal in contents.signals {
            self.server
                .signals
                .signal(&*self.sync_object(signal.handle)?, signal.point);
        }
        self.caller.reply(number)
    }
}
