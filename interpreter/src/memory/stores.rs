//! Which bytes of a buffer a launch has stored to.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

/// For each byte of a word, a low bit if it was stored to, and a high bit if ever with an undefined value.
#[derive(Default)]
pub(super) struct WordStores(AtomicU8);

impl WordStores {
    /// Reading first keeps threads from fighting over the cache line.
    #[inline]
    pub fn note(&self, flags: u8) {
        match self.0.load(Relaxed) {
            old if old & flags == flags => {}
            // Only a data race can share a word that is stored whole.
            old if flags & 0xf == 0xf => self.0.store(old | flags, Relaxed),
            _ => _ = self.0.fetch_or(flags, Relaxed),
        }
    }

    /// A bit for each byte that was stored to.
    pub fn written(&self) -> u8 {
        self.0.load(Relaxed) & 0xf
    }

    /// A bit for each byte that has held an undefined value.
    pub fn once_undefined(&self) -> u8 {
        self.0.load(Relaxed) >> 4
    }
}

pub(super) struct Stores {
    words: usize,
    plane: OnceLock<Vec<WordStores>>,
}

impl Stores {
    pub fn new(words: usize) -> Self {
        Self {
            words,
            plane: OnceLock::new(),
        }
    }

    /// One for each word, or none if nothing was stored.
    pub fn so_far(&self) -> &[WordStores] {
        self.plane.get().map_or(&[], Vec::as_slice)
    }

    /// One for each word, made at the first store.
    pub fn plane(&self) -> &[WordStores] {
        let none = || std::iter::repeat_with(WordStores::default);
        self.plane.get_or_init(|| none().take(self.words).collect())
    }

    pub fn note_byte(&self, index: usize, is_undefined: bool) {
        let flags = if is_undefined { 0x11 } else { 0x01 };
        self.plane()[index / 4].note(flags << (index % 4));
    }
}
