//! The numbers that a slot of the table has as a resource, a sampler and a random-access target (RAT).

use wavestep_ir::shader::table;
use wavestep_ir::{CallingConvention, Value};

use super::Selector;
use crate::error::{CompileError, Result};
use crate::r600::descriptors::slot_of;

/// The vertex attributes follow these.
const FETCH_RESOURCES: u32 = 32;
const SAMPLERS: u32 = 18;
const RATS: u32 = 12;

impl Selector<'_> {
    fn slot(&self, descriptor: Value) -> Result<u32> {
        slot_of(self.function, descriptor)
            .ok_or_else(|| CompileError::internal("a descriptor has no slot"))
    }

    fn numbered(&self, what: &str, number: u32, count: u32) -> Result<u8> {
        if number >= count {
            let last = count - 1;
            return Err(self.unsupported(format_args!("{what} {number}, or any past {last},")));
        }
        Ok(number as u8)
    }

    /// The fetch resource or texture of `slot`.
    pub(super) fn resource_in(&self, slot: u32) -> Result<u8> {
        if slot < table::FIRST_OF_KERNEL && !self.function.convention.is_shader() {
            let what = format_args!("a resource in slot {slot} of a kernel, which keeps that one,");
            return Err(self.unsupported(what));
        }
        self.numbered("fetch resource", slot, FETCH_RESOURCES)
    }

    pub(super) fn resource(&self, descriptor: Value) -> Result<u8> {
        self.resource_in(self.slot(descriptor)?)
    }

    pub(super) fn sampler(&self, descriptor: Value) -> Result<u8> {
        self.numbered("sampler", self.slot(descriptor)?, SAMPLERS)
    }

    pub(super) fn rat_of(&self, descriptor: Value) -> Result<u8> {
        if !self.setting.chip.r600().runs_kernels {
            return Err(self.lacks("random-access targets (RATs) for stores and atomics"));
        } else if self.function.convention == CallingConvention::Vertex {
            return Err(self.unsupported("a store or an atomic (RAT) in a vertex shader"));
        }
        self.numbered(
            "random-access target (RAT)",
            self.slot(descriptor)? + 1,
            RATS,
        )
    }
}
