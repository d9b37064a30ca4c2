//! The ioctls of the kernel's `amdgpu` driver, for gfx6 and gfx7.

mod info;
mod submit;

use bytemuck::{bytes_of, pod_read_unaligned};
use rustix::io::Errno;

use crate::caller::{Answer, records, unsupported};
use crate::client::Mapping;
use crate::server::Call;

const GEM_CREATE: u8 = 0x00;
const GEM_METADATA: u8 = 0x06;

records! {
    struct Create { bytes: u64, alignment: u64, domains: u64, flags: u64 }
    struct Metadata { handle: u32, operation: u32, data: [u32; 70] }
    struct Operation { handle: u32, operation: u32, value: u64 }
    struct Map { handle: u32, pad: u32, operation: u32, flags: u32, address: u64, offset: u64, bytes: u64 }
}

impl Call<'_> {
    pub fn amdgpu(&mut self, number: u8) -> Answer {
        match number {
            GEM_CREATE => self.create_buffer(),
            0x01 => {
                let handle = self.caller.argument()?;
                self.caller.reply(self.buffer(handle)?.offset())
            }
            0x02 => self.context(),
            0x03 => self.buffer_list(),
            0x04 => self.submit(),
            0x05 => self.info(),
            GEM_METADATA => self.metadata(),
            // Waits for a buffer or a submission, whose work is over.
            0x07 | 0x09 => {
                self.write_fences();
                self.caller.reply(0u64)
            }
            0x08 => self.map_buffer(),
            0x10 => self.buffer_operation(),
            0x11 => unsupported("AMDGPU_GEM_USERPTR, a buffer in the program's own memory"),
            0x12 => {
                self.write_fences();
                self.caller.reply([1u32, 0])
            }
            // To reserve a VMID changes nothing here.
            0x13 => Ok(()),
            0x14 => self.fence_to_handle(),
            _ => unsupported(format!("amdgpu's ioctl {number:#04x}")),
        }
    }

    fn create_buffer(&mut self) -> Answer {
        const GDS_GWS_OR_OA: u64 = 0x38;
        const ENCRYPTED: u64 = 1 << 10;
        let create: Create = self.caller.argument()?;
        if create.domains & GDS_GWS_OR_OA != 0 {
            return unsupported("a buffer in the global data share");
        } else if create.flags & ENCRYPTED != 0 {
            return Err(Errno::INVAL.into());
        }
        let buffer = self.server.memory.allocate(create.bytes)?;
        buffer.set_note(GEM_CREATE, bytes_of(&create));
        let handle = self.objects().buffers.add(buffer);
        self.caller.reply([handle, 0])
    }

    fn buffer_operation(&mut self) -> Answer {
        const GET_CREATE_INFO: u32 = 0;
        let asked: Operation = self.caller.argument()?;
        let create = self
            .buffer(asked.handle)?
            .note(GEM_CREATE)
            .unwrap_or_default();
        if asked.operation == GET_CREATE_INFO {
            self.caller.write(asked.value, &create)?;
        }
        Ok(())
    }

    fn metadata(&mut self) -> Answer {
        const SET: u32 = 1;
        let asked: Metadata = self.caller.argument()?;
        let buffer = self.buffer(asked.handle)?;
        if asked.operation == SET {
            buffer.set_note(GEM_METADATA, bytes_of(&asked.data));
            return Ok(());
        }
        let data = buffer
            .note(GEM_METADATA)
            .map_or([0; _], |it| pod_read_unaligned(&it));
        self.caller.reply(Metadata { data, ..asked })
    }

    fn map_buffer(&mut self) -> Answer {
        const MAP: u32 = 1;
        const UNMAP: u32 = 2;
        const WRITABLE: u32 = 1 << 2;
        const SPARSE: u32 = 1 << 4;
        let Map {
            handle,
            operation,
            flags,
            address,
            offset,
            bytes,
            ..
        } = self.caller.argument()?;
        match operation {
            MAP if flags & SPARSE == 0 => {
                let mapping = Mapping {
                    buffer: self.buffer(handle)?,
                    offset,
                    bytes,
                    writable: flags & WRITABLE != 0,
                };
                self.objects().mappings.map(address, mapping)
            }
            UNMAP => self.objects().mappings.unmap(address),
            _ => unsupported("sparse memory"),
        }
    }

    fn context(&mut self) -> Answer {
        const GUILTY: u64 = 1;
        const RESET_AND_GUILTY: u64 = 0b101;
        let [operation, _, context] = self.caller.argument::<[u32; 3]>()?;
        let mut objects = self.objects();
        let is_lost = u64::from(objects.is_lost);
        let reply = match operation {
            1 => [objects.names.add(()).into(), 0],
            2 => return objects.names.remove(context),
            3 => [0, (is_lost * GUILTY) << 32],
            4 => [is_lost * RESET_AND_GUILTY, 0],
            // The clocks are always stable.
            5 | 6 => [0, 0],
            _ => return unsupported(format!("operation {operation} of AMDGPU_CTX")),
        };
        drop(objects);
        self.caller.reply(reply)
    }

    /// Every buffer is always resident, so a list needs no contents.
    fn buffer_list(&mut self) -> Answer {
        let [operation, list] = self.caller.argument::<[u32; 2]>()?;
        let handle = match operation {
            0 => self.objects().names.add(()),
            1 => return self.objects().names.remove(list),
            _ => list,
        };
        self.caller.reply([handle, 0])
    }

    fn fence_to_handle(&mut self) -> Answer {
        let [.., wanted] = self.caller.argument::<[u32; 7]>()?;
        let handle = match wanted {
            0 => self.new_sync_object(true),
            2 => self.signalled_file()?,
            _ => return unsupported("a fence as the descriptor of a sync object"),
        };
        self.caller.reply(handle)
    }
}
