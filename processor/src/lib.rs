//! The command processor: it runs a driver's PM4 packets, and turns its registers into dispatches
//! for the emulator and into the state of the fixed-function pipeline.
//!
//! Each packet is over before the next starts, and there are no caches to flush. The packets and
//! registers are those of AMD's register guides, as Mesa uses them.
//!
//! This is a part of the `wavestep` crate, and can change in any release.

mod draw;
mod events;
mod host;
mod memory;
mod packet;
mod processor;
mod r600;
mod registers;
mod si;
mod surface;
mod transfer;
mod work;

pub use events::{CLOCK_KHZ, timestamp};
pub use host::{Host, Shader, Stage, Stop, Work};
pub use processor::{Processor, Submission};
