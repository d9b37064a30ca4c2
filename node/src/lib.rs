//! A render node for an emulated GPU, so that Mesa's own drivers run on it unchanged.
//!
//! A small preloaded library sends each ioctl of a program here. This side plays the kernel's
//! `amdgpu` or `radeon` driver, and runs what is submitted before the call returns.
//!
//! This is a part of the `wavestep` crate, and can change in any release.

#![cfg(target_os = "linux")]

mod amdgpu;
mod board;
mod caller;
mod client;
mod drm;
mod fence;
mod folder;
mod memory;
mod radeon;
mod server;
mod sync;

pub use server::{Node, Owner};
