//! The command processor's own view of GPU memory. Every access is checked.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use wavestep_job::{Memory, Region};

use crate::host::{Done, Stop, invalid};

/// What a submission can reach.
pub(crate) struct AddressSpace<'a>(Memory<'a>);

/// Bytes that are known to be mapped.
#[derive(Clone, Copy)]
pub(crate) struct Bytes<'a> {
    region: &'a Region<'a>,
    /// Within the region.
    start: usize,
}

/// An address from its two dwords. Packets keep flags above the sixteen bits of the second.
pub(crate) fn address(low: u32, high: u32) -> u64 {
    u64::from(high & 0xffff) << 32 | u64::from(low)
}

pub(crate) fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

impl<'a> AddressSpace<'a> {
    pub fn new(regions: &[Region<'a>]) -> Done<Self> {
        Memory::new(regions.to_vec())
            .map(Self)
            .map_err(Stop::Invalid)
    }

    pub fn regions(&self) -> &[Region<'a>] {
        self.0.regions()
    }

    /// The same with one that starts at `entry`, so that a finding counts from a shader's start.
    pub fn regions_from(&self, entry: u64) -> Vec<Region<'a>> {
        let mut regions = self.regions().to_vec();
        if let Some(whole) = regions
            .iter_mut()
            .find(|it| it.address < entry && entry < it.end())
        {
            let bytes = (entry - whole.address) as u32;
            let (before, words) = whole.words.split_at(bytes as usize / 4);
            let rest = Region {
                address: entry,
                bytes: whole.bytes - bytes,
                words,
                journal: None,
                ..*whole
            };
            (whole.bytes, whole.words) = (bytes, before);
            regions.push(rest);
        }
        regions
    }

    /// The dwords from `address` to the end of its buffer, if it has one.
    pub fn rest(&self, address: u64) -> &'a [AtomicU32] {
        self.0.words_at(address).map_or(&[], |it| it.1)
    }

    /// So many bytes of one buffer.
    pub fn bytes(&self, address: u64, count: u64, writes: bool) -> Done<Bytes<'_>> {
        let verb = if writes { "writes" } else { "reads" };
        let found = self
            .0
            .below(address)
            .filter(|it| address.saturating_add(count) <= it.end());
        match found {
            None => invalid(format!(
                "it {verb} {count} bytes at {address:#x}, where no buffer has them"
            )),
            Some(region) if writes && !region.writable => {
                invalid(format!("it writes {address:#x}, which is read-only"))
            }
            Some(region) => Ok(Bytes {
                region,
                start: (address - region.address) as usize,
            }),
        }
    }

    pub fn dwords(&self, address: u64, count: u32) -> Done<Vec<u32>> {
        let bytes = self.bytes(address, 4 * u64::from(count), false)?;
        Ok((0..count as usize).map(|at| bytes.dword(4 * at)).collect())
    }

    pub fn read<const N: usize>(&self, address: u64) -> Done<[u32; N]> {
        let bytes = self.bytes(address, 4 * N as u64, false)?;
        Ok(std::array::from_fn(|at| bytes.dword(4 * at)))
    }

    pub fn read_long(&self, address: u64) -> Done<u64> {
        self.read(address)
            .map(|[low, high]| u64::from(high) << 32 | u64::from(low))
    }

    pub fn write(&self, address: u64, values: &[u32]) -> Done {
        let bytes = self.bytes(address, size_of_val(values) as u64, true)?;
        for (at, value) in values.iter().enumerate() {
            bytes.store(4 * at, &value.to_le_bytes());
        }
        Ok(())
    }
}

impl Bytes<'_> {
    pub fn dword(self, offset: usize) -> u32 {
        let mut bytes = [0; 4];
        self.load(offset, &mut bytes);
        u32::from_le_bytes(bytes)
    }

    #[inline]
    pub fn load(self, offset: usize, bytes: &mut [u8]) {
        let start = self.start + offset;
        let word = |at: usize| self.region.words[at / 4].load(Relaxed).to_le_bytes();
        if (start | bytes.len()).is_multiple_of(4) {
            for (dword, at) in bytes.as_chunks_mut().0.iter_mut().zip((start..).step_by(4)) {
                *dword = word(at);
            }
        } else {
            for (byte, at) in bytes.iter_mut().zip(start..) {
                *byte = word(at)[at % 4];
            }
        }
    }

    #[inline]
    pub fn store(self, offset: usize, bytes: &[u8]) {
        let start = self.start + offset;
        let word = |at: usize| {
            self.region.before_store(at / 4);
            &self.region.words[at / 4]
        };
        if (start | bytes.len()).is_multiple_of(4) {
            for (dword, at) in bytes.as_chunks().0.iter().zip((start..).step_by(4)) {
                word(at).store(u32::from_le_bytes(*dword), Relaxed);
            }
        } else {
            // The program may be writing the neighbouring bytes.
            for (&byte, at) in bytes.iter().zip(start..) {
                let shift = 8 * (at % 4);
                word(at).update(Relaxed, Relaxed, |old| {
                    old & !(0xff << shift) | u32::from(byte) << shift
                });
            }
        }
    }
}
