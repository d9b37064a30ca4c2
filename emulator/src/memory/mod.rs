//! How instructions reach memory.

pub(crate) mod access;
pub(crate) mod gds;
pub(crate) mod transfer;

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

/// A dword of memory, private to a thread or shared.
pub(crate) trait Word {
    fn load(&self) -> u32;
    fn store(&self, value: u32);
    /// Replaces the value in one indivisible step, and returns the old one.
    fn update(&self, new: impl Fn(u32) -> u32) -> u32;
    /// The same for two neighbours, as one 64-bit value.
    fn update_pair(low: &Self, high: &Self, new: impl Fn(u64) -> u64) -> u64 {
        replace_pair(low, high, new)
    }
}

fn replace_pair<W: Word + ?Sized>(low: &W, high: &W, new: impl Fn(u64) -> u64) -> u64 {
    let old = u64::from(low.load()) | u64::from(high.load()) << 32;
    let value = new(old);
    if value != old {
        low.store(value as u32);
        high.store((value >> 32) as u32);
    }
    old
}

impl Word for Cell<u32> {
    #[inline(always)]
    fn load(&self) -> u32 {
        self.get()
    }

    #[inline(always)]
    fn store(&self, value: u32) {
        self.set(value);
    }

    #[inline(always)]
    fn update(&self, new: impl Fn(u32) -> u32) -> u32 {
        self.replace(new(self.get()))
    }
}

// Acquire and release cost nothing on x86, and give other hosts the order that a guest's
// `s_waitcnt` promises.
impl Word for AtomicU32 {
    #[inline(always)]
    fn load(&self) -> u32 {
        self.load(std::sync::atomic::Ordering::Acquire)
    }

    #[inline(always)]
    fn store(&self, value: u32) {
        self.store(value, std::sync::atomic::Ordering::Release);
    }

    #[inline(always)]
    fn update(&self, new: impl Fn(u32) -> u32) -> u32 {
        Self::update(self, SeqCst, SeqCst, new)
    }

    fn update_pair(low: &Self, high: &Self, new: impl Fn(u64) -> u64) -> u64 {
        static PAIRS: Mutex<()> = Mutex::new(());
        let _guard = PAIRS.lock().unwrap_or_else(PoisonError::into_inner);
        replace_pair(low, high, new)
    }
}
