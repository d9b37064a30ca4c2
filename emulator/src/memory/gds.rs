//! The global data share.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};

pub(crate) const GDS_BYTES: u32 = 64 << 10;

/// The global data share, which is allocated when it is first used. Its clones are the same memory.
#[derive(Clone, Debug, Default)]
pub struct Gds(Arc<OnceLock<Box<[AtomicU32]>>>);

impl Gds {
    /// They start as zeros.
    pub fn words(&self) -> &[AtomicU32] {
        let zeros = || (0..GDS_BYTES / 4).map(|_| AtomicU32::new(0)).collect();
        self.0.get_or_init(zeros)
    }

    /// Its words, if anything has used them.
    pub fn used(&self) -> Option<&[AtomicU32]> {
        self.0.get().map(|it| &**it)
    }
}
