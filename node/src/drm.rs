//! The ioctls that every DRM driver has.

use std::sync::Arc;

use rustix::io::Errno;

use crate::caller::{Answer, records, unsupported};
use crate::server::{Call, Exported};

/// The numbers that are left to each driver.
pub(crate) const DRIVER_IOCTLS: std::ops::Range<u8> = 0x40..0xa0;

records! {
    /// The texts are the name, the date and the description: each a length and a pointer.
    struct Version { numbers: [i32; 4], texts: [[u64; 2]; 3] }
}

impl Call<'_> {
    pub fn drm(&mut self) -> Answer {
        match self.caller.number() {
            0x00 => self.version(),
            // A render node has no authentication and no global names.
            0x02 | 0x05 | 0x0a | 0x0b | 0x11 => Err(Errno::ACCESS.into()),
            0x09 => self.close_buffer(),
            0x0c => self.capability(),
            0x2d => self.export_buffer(),
            0x2e => self.import_buffer(),
            0xbf => self.create_sync_object(),
            0xc0 => self.destroy_sync_object(),
            0xc1 => self.export_sync_object(),
            0xc2 => self.import_sync_object(),
            0xc3 => self.wait_for_sync_objects(),
            0xc4 => self.set_sync_objects(false),
            0xc5 => self.set_sync_objects(true),
            0xca => self.wait_for_timelines(),
            0xcb => self.query_timelines(),
            0xcc => self.transfer_fence(),
            0xcd => self.signal_timelines(),
            // Nor has it a display.
            0x0d | 0xa0..0xbf => Err(Errno::ACCESS.into()),
            number => unsupported(format!("DRM's ioctl {number:#04x}")),
        }
    }

    fn version(&mut self) -> Answer {
        let mut version: Version = self.caller.argument()?;
        let (name, [major, minor]) = self.server.board.driver();
        version.numbers = [major, minor, 0, 0];
        for ([length, pointer], text) in version.texts.iter_mut().zip([name, "0", "Wavestep"]) {
            let shown = text.len().min(*length as usize);
            self.caller.write(*pointer, &text.as_bytes()[..shown])?;
            *length = text.len() as u64;
        }
        self.caller.reply(version)
    }

    fn capability(&mut self) -> Answer {
        const PRIME: u64 = 0x5;
        const MONOTONIC_TIMESTAMPS: u64 = 0x6;
        const SYNC_OBJECTS: u64 = 0x13;
        const TIMELINES: u64 = 0x14;
        let capability = self.caller.argument()?;
        let value = match capability {
            PRIME => 3,
            MONOTONIC_TIMESTAMPS => 1,
            SYNC_OBJECTS | TIMELINES => (!self.server.board.chip.is_r600_family()).into(),
            _ => return Err(Errno::OPNOTSUPP.into()),
        };
        self.caller.reply([capability, value])
    }

    fn close_buffer(&mut self) -> Answer {
        let handle = self.caller.argument()?;
        let mut objects = self.objects();
        let buffer = objects.buffers.remove(handle)?;
        objects.mappings.forget(&buffer);
        Ok(())
    }

    fn export_buffer(&mut self) -> Answer {
        let [handle, flags] = self.caller.argument::<[u32; 2]>()?;
        let buffer = self.buffer(handle)?;
        let bytes = buffer.bytes;
        let descriptor = self.export(Exported::Buffer(buffer), bytes)?;
        self.caller.reply([handle, flags, descriptor])
    }

    /// A client has one handle for a buffer, however often it imports it.
    fn import_buffer(&mut self) -> Answer {
        let [_, _, descriptor] = self.caller.argument::<[u32; 3]>()?;
        let Exported::Buffer(buffer) = self.import(descriptor)? else {
            return Err(Errno::INVAL.into());
        };
        let mut objects = self.objects();
        let known = objects.buffers.find(|it| Arc::ptr_eq(it, &buffer));
        let handle = known.unwrap_or_else(|| objects.buffers.add(buffer));
        drop(objects);
        self.caller.reply(handle)
    }
}
