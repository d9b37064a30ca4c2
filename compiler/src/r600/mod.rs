//! The backend for the R600 family.

mod allocate;
mod array_access;
mod arrays;
mod bundles;
mod coalesce;
mod colour;
mod control;
mod description;
mod descriptors;
mod emit;
mod graph;
mod group;
mod inject;
mod legalizer;
mod live_intervals;
mod machine;
mod packer;
mod pipeline;
mod proof;
mod resources;
mod schedule;
mod select;
mod spill;
mod stage;

use wavestep_ir::{CallingConvention, Function, Module};
use wavestep_isa::Chip;
use wavestep_isa::object::Abi;

pub use pipeline::PASS_NAMES;

use crate::data::Data;
use crate::error::{CompileError, Result};
use crate::{Compilation, Options, object};

pub fn compile(module: &Module, options: &Options) -> Result<Compilation> {
    let chip = options.chip;
    let limits = allocate::Limits::of(options)?;
    let data = Data::tables(resources::TABLE_TAG);
    object::compile_all(
        module,
        options,
        Abi::R600,
        data,
        |kernel, context, watch| {
            admit(module, &module.functions[kernel], chip)?;
            let limits = limits.for_kernel(&module.functions[kernel], chip);
            pipeline::run(module, kernel, context, limits, watch)
        },
    )
}

/// A vertex or pixel shader may be written for either family.
fn admit(module: &Module, function: &Function, chip: Chip) -> Result<()> {
    let what = match function.convention {
        convention if convention.is_graphics() => return Ok(()),
        _ if module.abi != wavestep_ir::Abi::R600 => {
            let message = format!("IR for `amdgcn` cannot be compiled for {chip}");
            return Err(CompileError::invalid(message, None));
        }
        CallingConvention::Compute => {
            "`amdgpu_cs` on the R600 family; make it an `amdgpu_kernel`".into()
        }
        _ if chip.r600().runs_kernels => return Ok(()),
        _ => format!("kernels on {chip}, which cannot store to memory; try cypress or cayman"),
    };
    Err(CompileError::unsupported(what, None))
}
