//! The fences that a driver reads from memory, and when they are written.
//!
//! On a real chip a fence comes well after the call that submits its work. Where it does not, radeonsi
//! can finish a wait while its submitting thread still counts the buffers as busy.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::time::Duration;

use rustix::io::Errno;

use crate::caller::Answer;
use crate::memory::Buffer;
use crate::server::Call;

const DELAY: Duration = Duration::from_millis(1);

/// The number of a submission that is over, and its place in a buffer.
pub(crate) struct Fence {
    buffer: Arc<Buffer>,
    dword: usize,
    number: u64,
}

impl Fence {
    pub fn new(buffer: Arc<Buffer>, offset: u32, number: u64) -> Answer<Self> {
        let dword = offset as usize / 4;
        if dword + 2 > buffer.words().len() {
            return Err(Errno::INVAL.into());
        }
        Ok(Self {
            buffer,
            dword,
            number,
        })
    }

    fn write(self) {
        let words = self.buffer.words();
        words[self.dword + 1].store((self.number >> 32) as u32, Release);
        words[self.dword].store(self.number as u32, Release);
    }
}

impl Call<'_> {
    /// Writes those that are due, after a delay. It follows each call, and precedes the end of a wait.
    pub fn write_fences(&self) {
        if !self.objects().unwritten_fences.is_empty() {
            std::thread::sleep(DELAY);
            self.objects()
                .unwritten_fences
                .drain(..)
                .for_each(Fence::write);
        }
    }
}
