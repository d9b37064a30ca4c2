//! What a driver would do: keep buffers, lay out arguments and descriptors, and program registers.
//!
//! It binds a launch or a draw once, so that both engines see the same addresses and the same bytes.

mod addresses;
mod arguments;
mod buffers;
mod epilog;
mod frame;
mod hidden;
mod kernel;
mod layout;
pub(crate) mod link;
mod opencl;
pub(crate) mod picture_files;
mod registers;
mod resources;
mod signature;
mod stage;
mod surface;
mod table;
pub(crate) mod texture;
mod vertex;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use wavestep_emulator as emulator;
use wavestep_interpreter as interpreter;
use wavestep_job::{Job, Region};

use crate::Chip;
pub(crate) use addresses::{low_range, program_area};
pub(crate) use buffers::Buffers;
pub(crate) use epilog::{append_end, append_epilog};
pub(crate) use frame::Framebuffer;
pub(crate) use kernel::{arguments as kernel_arguments, bind_launch};
pub(crate) use resources::Resources;
pub(crate) use stage::{DrawBlocks, Shader};
use table::Table;
pub(crate) use vertex::geometry;

/// What a program is loaded for.
#[derive(Clone)]
pub(crate) struct Target {
    pub chip: Chip,
    /// Where its code and variables lie.
    pub area: Range<u64>,
}

/// Read-only memory that the driver fills in.
pub(crate) struct Block {
    name: String,
    address: u64,
    words: Vec<AtomicU32>,
    is_code: bool,
}

impl Block {
    fn new(name: impl Into<String>, address: u64, words: Vec<u32>) -> Self {
        Self {
            name: name.into(),
            address,
            words: words.into_iter().map(AtomicU32::new).collect(),
            is_code: false,
        }
    }

    pub fn region(&self) -> Region<'_> {
        Region {
            name: &self.name,
            address: self.address,
            bytes: size_of_val(&*self.words) as u32,
            words: &self.words,
            writable: false,
            executable: self.is_code,
            journal: None,
        }
    }
}

/// What one engine is given beside the buffers.
#[derive(Clone)]
pub(crate) struct Call<D> {
    pub dispatch: D,
    pub blocks: Vec<Arc<Block>>,
}

/// A job that is ready for the engines.
pub(crate) struct Bound {
    /// The address of each buffer, by position.
    pub addresses: Vec<u64>,
    /// In a draw, the ids of those that it may store to. A launch may store to any that is not read-only.
    pub stored: Option<Vec<usize>>,
    pub source: Option<Call<interpreter::Dispatch>>,
    pub binary: Option<Call<emulator::Dispatch>>,
}

impl Bound {
    /// Its grid. The inputs of its wavefronts are the binary's, if it has one.
    pub fn job(&self) -> &Job {
        let of_source = self.source.as_ref().map(|it| &it.dispatch.job);
        let job = self
            .binary
            .as_ref()
            .map(|it| &it.dispatch.job)
            .or(of_source);
        job.expect("a job is bound for an engine")
    }
}
