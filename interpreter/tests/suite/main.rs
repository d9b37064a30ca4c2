//! The reader, the printer and the interpreter, through the crate's public interface.

mod atomics;
mod control;
mod images;
mod lanes;
mod memory;
mod operations;
mod printer;
mod races;
mod reader;
#[path = "../support/mod.rs"]
mod support;
mod undefined;
