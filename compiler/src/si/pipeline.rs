//! The passes that one kernel goes through, in order.

use wavestep_ir::shader::InputLayout;
use wavestep_ir::{FunctionId, Module};
use wavestep_isa::object::Abi;

use super::allocate::{Limits, select_and_allocate};
use super::description::{Memory, describe, describe_shader, resources};
use super::emit::emit;
use super::legalizer::SiLegalizer;
use super::select::Setting;
use super::{hazards, inject, loop_waits, lower, tidy, waits};
use crate::Fault;
use crate::builder::Context;
use crate::error::Result;
use crate::object::Finished;
use crate::passes::{self, licm, schedule};
use crate::watcher::Watcher;

pub const PASS_NAMES: &[&str] = &[
    "inline",
    "reducible",
    "scalarize",
    "promote",
    "legalize",
    "merge",
    "structurize",
    "schedule",
    "select",
    "allocate",
    "lower",
    "tidy",
    "waits",
    "hazards",
];

pub fn run(
    module: &Module,
    kernel: FunctionId,
    abi: Abi,
    context: Context,
    limits: Limits,
    watch: &mut Watcher,
) -> Result<Finished> {
    let (options, chip, optimize) = (watch.options, watch.options.chip, context.optimize);
    let scalar = passes::to_scalars(
        module,
        kernel,
        context,
        limits.indexed_words().into(),
        watch,
    )?;
    let legalizer = SiLegalizer {
        chip,
        strict_fp: options.strict_fp,
        indexed_words: limits.indexed_words().into(),
    };
    let context = Context {
        legalizer: Some(&legalizer),
        ..context
    };
    let (mut structured, frame_bytes) =
        passes::to_structured(context, &scalar.function, &scalar.calls, watch)?;
    if optimize {
        licm::hoist(
            &mut structured.function,
            &structured.region,
            limits.hoisted_values(),
        );
        schedule::schedule_loads(
            context.types,
            &mut structured.function,
            limits.clustered_words(),
        );
        watch.ir("schedule", &structured.function)?;
    }

    let source = &module.functions[kernel];
    let layout = InputLayout::of(module, source).filter(|_| source.convention.is_shader());
    layout
        .iter()
        .try_for_each(|layout| limits.admit(context.types, source, layout))?;
    let setting = Setting {
        shader_sgprs: layout.as_ref().map(|layout| layout.sgprs as u16),
        source_reads_quads: layout.is_some() && module.reads_quads(),
        chip,
        abi: module.abi,
        types: context.types,
        optimize,
        has_scratch: frame_bytes > 0,
        scalar_load_words: limits.scalar_load_words(),
    };
    let allocated = select_and_allocate(setting, &structured, limits, watch)?;
    let memory = Memory::new(scalar.lds_bytes, frame_bytes, &allocated)?;
    let (mut code, reached) = lower::lower(&allocated, &memory, options)?;
    watch.text("lower", || code.to_string());
    // Moves in a wrong order would look redundant, and vanish.
    tidy::tidy(
        &mut code,
        optimize && options.inject != Some(Fault::CopyOrder),
    );
    watch.text("tidy", || code.to_string());
    waits::insert_waits(&mut code, chip);
    if optimize {
        loop_waits::hoist_waits(&mut code);
    }
    watch.text("waits", || code.to_string());
    hazards::insert_wait_states(&mut code, chip);
    watch.text("hazards", || code.to_string());
    if let Some(fault) = options.inject {
        inject::plant(&mut code, fault);
    }
    let emitted = emit(code, allocated.reserved.sgprs, chip)?;
    let mut info = describe(module, source, abi, &allocated, &memory, &emitted);
    layout
        .iter()
        .for_each(|layout| describe_shader(&mut info, source, layout));
    Ok(Finished {
        resources: resources(source, &info, &allocated, &emitted, chip),
        binary: emitted.binary,
        info,
        calls: scalar.calls,
        reached,
    })
}
