//! The passes that one kernel goes through, in order.

use wavestep_ir::{Cfg, FunctionId, Module};

use super::allocate::{Limits, allocate};
use super::legalizer::{R600Legalizer, refuse_denormals, refuse_missing};
use super::machine::{Inst, Op, Source};
use super::select::{Setting, select};
use super::{arrays, coalesce, control, description, descriptors, emit, inject, resources, stage};
use crate::Reached;
use crate::builder::Context;
use crate::error::Result;
use crate::object::Finished;
use crate::passes::{self, licm};
use crate::watcher::Watcher;

pub const PASS_NAMES: &[&str] = &[
    "inline",
    "reducible",
    "scalarize",
    "promote",
    "resources",
    "arrays",
    "legalize",
    "merge",
    "structurize",
    "select",
    "coalesce",
    "spill",
    "pack",
];

pub fn run(
    module: &Module,
    kernel: FunctionId,
    context: Context,
    limits: Limits,
    watch: &mut Watcher,
) -> Result<Finished> {
    let (options, chip, optimize) = (watch.options, watch.options.chip, context.optimize);
    // An array with a variable index goes on the register stack instead of being promoted.
    let scalar = passes::to_scalars(module, kernel, context, 0, watch)?;
    refuse_missing(&scalar.function)?;
    refuse_denormals(&scalar.function, chip)?;
    let source = &module.functions[kernel];
    let (function, pixel_inputs) = if source.convention.is_shader() {
        stage::bind(context, module, [source, &scalar.function], chip)?
    } else {
        let mut function = scalar.function;
        if scalar.has_descriptors {
            function = descriptors::bind_kernel(context, &function)?;
        }
        (
            resources::assign_resources(context, module, &function)?,
            Default::default(),
        )
    };
    let limits = limits.with_inputs(&function)?;
    watch.ir("resources", &function)?;
    let (function, arrays) = arrays::place_arrays(context, function, limits.stack())?;
    watch.ir("arrays", &function)?;
    let legalizer = R600Legalizer {
        chip: options.chip,
        strict_fp: options.strict_fp,
    };
    let context = Context {
        legalizer: Some(&legalizer),
        ..context
    };
    let (mut structured, _) = passes::to_structured(context, &function, &scalar.calls, watch)?;
    if optimize {
        licm::hoist(
            &mut structured.function,
            &structured.region,
            limits.hoisted_values(),
        );
    }

    let setting = Setting {
        chip,
        types: context.types,
        arrays: &arrays,
        optimize,
    };
    let mut code = select(setting, &structured)?;
    watch.text("select", || code.to_string());
    if let Some(fault) = options.inject {
        inject::plant(&mut code, fault);
    }
    let copy_cycles = coalesce::coalesce(
        &mut code,
        &Cfg::new(&structured.function),
        &structured.region,
        options.inject,
    );
    watch.text("coalesce", || code.to_string());
    let allocated = allocate(&code, &structured, &arrays, limits, watch)?;
    let layout = control::lay_out(&allocated, &structured.region, source.convention, chip);
    let needs = description::Needs::new(&allocated, &arrays, &layout, scalar.lds_bytes, chip)?;
    let binary = emit::emit(&layout.lines, &allocated, source.convention, chip)?;
    let is_relative = |inst: &Inst| {
        matches!(inst.op, Op::ReadStack(_) | Op::WriteStack(_)) && inst.sources[0] != Source::NONE
    };
    Ok(Finished {
        reached: Reached {
            spills: allocated.spill_slots > 0,
            copy_cycles,
            overlapping_tuples: false,
            indirect_addressing: code
                .blocks
                .values()
                .flat_map(|it| &it.insts)
                .any(is_relative),
        },
        info: needs.describe(module, source, pixel_inputs),
        resources: needs.resources(source, &binary, chip),
        binary,
        calls: scalar.calls,
    })
}
