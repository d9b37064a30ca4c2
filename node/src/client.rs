//! One opening of the node: its handles, its address space and its rings.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustix::io::Errno;
use wavestep_isa::Chip;
use wavestep_job::{Region, addresses};
use wavestep_processor::{Host, Processor, Submission};

use crate::caller::Answer;
use crate::fence::Fence;
use crate::memory::Buffer;
use crate::sync::SyncObject;

/// Numbers things from 1, and never uses a number again.
pub(crate) struct Handles<T> {
    items: BTreeMap<u32, T>,
    last: u32,
}

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self {
            items: BTreeMap::new(),
            last: 0,
        }
    }
}

impl<T> Handles<T> {
    pub fn add(&mut self, item: T) -> u32 {
        self.last += 1;
        self.items.insert(self.last, item);
        self.last
    }

    pub fn get(&self, handle: u32) -> Answer<&T> {
        Ok(self.items.get(&handle).ok_or(Errno::NOENT)?)
    }

    pub fn remove(&mut self, handle: u32) -> Answer<T> {
        Ok(self.items.remove(&handle).ok_or(Errno::INVAL)?)
    }

    pub fn find(&self, is_wanted: impl Fn(&T) -> bool) -> Option<u32> {
        self.items.iter().find(|it| is_wanted(it.1)).map(|it| *it.0)
    }
}

/// A part of a buffer at a GPU address.
#[derive(Clone)]
pub(crate) struct Mapping {
    pub buffer: Arc<Buffer>,
    pub offset: u64,
    pub bytes: u64,
    pub writable: bool,
}

/// A client's mappings, by address.
#[derive(Clone, Default)]
pub(crate) struct Mappings(BTreeMap<u64, Mapping>);

impl Mappings {
    pub fn map(&mut self, address: u64, mapping: Mapping) -> Answer {
        let Mapping { offset, bytes, .. } = mapping;
        let end = address.saturating_add(bytes);
        let below = self.0.range(..end).next_back();
        let is_taken = below.is_some_and(|(start, other)| start + other.bytes > address);
        let is_whole = bytes > 0 && (address | offset | bytes).is_multiple_of(4096);
        let fits = offset.saturating_add(bytes) <= mapping.buffer.bytes && end <= addresses::END;
        if is_taken || !is_whole || !fits {
            return Err(Errno::INVAL.into());
        }
        self.0.insert(address, mapping);
        Ok(())
    }

    pub fn unmap(&mut self, address: u64) -> Answer {
        Ok(self.0.remove(&address).map(drop).ok_or(Errno::NOENT)?)
    }

    /// Removes every mapping of a buffer.
    pub fn forget(&mut self, buffer: &Arc<Buffer>) {
        self.0.retain(|_, it| !Arc::ptr_eq(&it.buffer, buffer));
    }

    fn regions(&self) -> Vec<Region<'_>> {
        let all = self.0.iter();
        all.map(|(&address, mapping)| Region {
            name: "a buffer of the driver's",
            address,
            bytes: mapping.bytes as u32,
            words: &mapping.buffer.words()[mapping.offset as usize / 4..]
                [..mapping.bytes as usize / 4],
            writable: mapping.writable,
            executable: true,
            journal: None,
        })
        .collect()
    }
}

/// What a client holds. It is locked only briefly, so other threads go on during a submission.
#[derive(Default)]
pub(crate) struct Objects {
    pub buffers: Handles<Arc<Buffer>>,
    pub mappings: Mappings,
    pub sync_objects: Handles<Arc<SyncObject>>,
    /// Contexts and lists of buffers, which have nothing but their numbers here.
    pub names: Handles<()>,
    /// Whether a submission was stopped, after which no other runs.
    pub is_lost: bool,
    /// The number of the last submission.
    pub submitted: u64,
    pub unwritten_fences: Vec<Fence>,
}

/// What runs a client's submissions, one at a time.
pub(crate) struct Engine {
    chip: Chip,
    host: Box<dyn Host + Send>,
    /// Each ring has registers of its own.
    rings: BTreeMap<u32, Processor>,
}

impl Engine {
    pub fn new(chip: Chip, host: Box<dyn Host + Send>) -> Self {
        Self {
            chip,
            host,
            rings: BTreeMap::new(),
        }
    }

    /// Says whether it ran to its end.
    pub fn run(&mut self, ring: u32, mappings: &Mappings, submission: Submission<'_>) -> bool {
        let processor = self
            .rings
            .entry(ring)
            .or_insert_with(|| Processor::new(self.chip));
        processor.submit(submission, &mappings.regions(), &mut *self.host)
    }
}
