//! What the commands do beyond judging a launch file.

pub(crate) mod assembler;
pub(crate) mod blame;
pub(crate) mod compile;
pub(crate) mod debug;
#[cfg(target_os = "linux")]
pub(crate) mod exec;
pub(crate) mod fuzz;
pub(crate) mod reduce;
pub(crate) mod testgen;
