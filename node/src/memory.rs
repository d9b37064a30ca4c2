//! The GPU's memory: one sparse file, which is also the node. Programs map their buffers from it.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};

use memmap2::{MmapOptions, MmapRaw};
use range_alloc::RangeAllocator;
use rustix::fs::{FallocateFlags, MemfdFlags, SealFlags};
use rustix::io::Errno;
use rustix::process::{Flock, FlockOffsetType, FlockType};

use crate::caller::Answer;
use crate::server::lock;

/// Room for the buffers of all clients. Only the pages that are touched take memory.
const FILE_BYTES: u64 = 1 << 36;

/// Buffers start at multiples of the largest page of any host.
const GRANULE: u64 = 1 << 16;

/// What a driver is told of video memory, and again of system memory. No buffer is larger.
pub(crate) const HEAP_BYTES: u64 = 1 << 31;

pub(crate) struct Memory {
    pub file: File,
    free: Mutex<RangeAllocator<u64>>,
}

/// What the kernel calls a buffer object.
pub(crate) struct Buffer {
    memory: Arc<Memory>,
    /// Its part of the file.
    place: Range<u64>,
    /// Only that part is mapped, since test runners often limit a process's address space.
    map: MmapRaw,
    pub bytes: u64,
    /// What the driver has asked the kernel to remember of it, by the number of the ioctl.
    notes: Mutex<Vec<(u8, Vec<u8>)>>,
}

impl Memory {
    pub fn new() -> io::Result<Arc<Self>> {
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let file = File::from(rustix::fs::memfd_create("wavestep-node", flags)?);
        file.set_len(FILE_BYTES)?;
        rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW)?;
        Ok(Arc::new(Self {
            file,
            free: Mutex::new(RangeAllocator::new(GRANULE..FILE_BYTES)),
        }))
    }

    /// A buffer of zeros.
    pub fn allocate(self: &Arc<Self>, bytes: u64) -> Answer<Arc<Buffer>> {
        if !(1..=HEAP_BYTES).contains(&bytes) {
            return Err(Errno::NOMEM.into());
        }
        let place = lock(&self.free).allocate_range(bytes.next_multiple_of(GRANULE));
        let place = place.map_err(|_| Errno::NOMEM)?;
        let mapped = MmapOptions::new()
            .offset(place.start)
            .len((place.end - place.start) as usize)
            .map_raw(&self.file);
        Ok(Arc::new(Buffer {
            memory: Arc::clone(self),
            map: mapped.inspect_err(|_| lock(&self.free).free_range(place.clone()))?,
            place,
            bytes: bytes.next_multiple_of(4096),
            notes: Mutex::default(),
        }))
    }

    /// Whether a client still has the node open or mapped, by the lock that it holds.
    pub fn is_open(&self, client: u64) -> bool {
        let probe = Flock {
            start: client,
            length: 1,
            pid: None,
            typ: FlockType::WriteLock,
            offset_type: FlockOffsetType::Set,
        };
        !matches!(rustix::process::fcntl_getlk(&self.file, &probe), Ok(None))
    }
}

impl Buffer {
    /// What a program gives `mmap` for it.
    pub fn offset(&self) -> u64 {
        self.place.start
    }

    #[expect(unsafe_code, reason = "the words are shared with other processes")]
    pub fn words(&self) -> &[AtomicU32] {
        // SAFETY: the mapping starts at a page, has at least `bytes`, and lives as long as `self`. The
        // file is sealed against shrinking. Any bits are valid, and this process has no other view.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), self.bytes as usize / 4) }
    }

    pub fn note(&self, ioctl: u8) -> Option<Vec<u8>> {
        lock(&self.notes)
            .iter()
            .find(|it| it.0 == ioctl)
            .map(|it| it.1.clone())
    }

    pub fn set_note(&self, ioctl: u8, bytes: &[u8]) {
        let mut notes = lock(&self.notes);
        notes.retain(|it| it.0 != ioctl);
        notes.push((ioctl, bytes.to_vec()));
    }
}

impl Drop for Buffer {
    /// A part that cannot be zeroed is never used again.
    fn drop(&mut self) {
        let Range { start, end } = self.place;
        let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        if rustix::fs::fallocate(&self.memory.file, flags, start, end - start).is_ok() {
            lock(&self.memory.free).free_range(start..end);
        }
    }
}
