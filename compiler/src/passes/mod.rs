//! Passes over the IR that do not depend on the chip. Every pipeline starts with [`to_scalars`],
//! and gets to [`to_structured`] with its own legalizer.

pub mod addresses;
pub mod contract;
pub mod dce;
pub mod exits;
pub mod fold;
pub mod inline;
pub mod legalize;
pub mod licm;
pub mod local_memory;
pub mod mem2reg;
pub mod merge;
pub mod reducible;
pub mod scalarize;
pub mod schedule;
pub mod stage;
pub mod structurize;
pub mod switches;

use wavestep_ir::{AddressSpace, Function, FunctionId, Module, Op, Origin};

use crate::builder::Context;
use crate::error::Result;
use crate::watcher::Watcher;
use structurize::Structured;

/// A kernel as one function of scalars.
pub struct Scalarized {
    pub function: Function,
    /// The call that each inlined copy stands for.
    pub calls: Vec<Origin>,
    pub lds_bytes: u32,
    pub has_descriptors: bool,
}

/// Whether `function` takes a descriptor anywhere, or may load one from the table.
fn has_descriptors(function: &Function) -> bool {
    let mut insts = function.insts().map(|value| &function[value]);
    insts.any(|inst| match inst.op {
        Op::Intrinsic(intrinsic) => intrinsic.is_of_buffer() || intrinsic.image().is_some(),
        Op::Load(_) => {
            function[inst.args[0]].ty.address_space() == Some(AddressSpace::CONSTANT_32BIT)
        }
        _ => false,
    })
}

/// `indexed_words` is how much of arrays with a variable index may become vectors.
pub fn to_scalars(
    module: &Module,
    kernel: FunctionId,
    context: Context,
    indexed_words: u64,
    watch: &mut Watcher,
) -> Result<Scalarized> {
    let (mut function, calls) = inline::inline(module, kernel)?;
    stage::gather_outputs(context.types, &mut function)?;
    if context.optimize && !watch.options.strict_fp {
        contract::contract(&mut function);
    }
    watch.ir("inline", &function)?;
    let has_descriptors = has_descriptors(&function);
    let local =
        local_memory::LocalMemory::of(module, &function, watch.options.chip.info().lds_bytes)?;
    switches::lower_switches(&mut function);
    reducible::make_reducible(&mut function);
    exits::gather_exits(&mut function);
    watch.ir("reducible", &function)?;
    function = scalarize::scalarize(context, module, &function, &local)?;
    watch.ir("scalarize", &function)?;
    // A shader's outputs are in variables, for which it may have no memory. A descriptor that
    // passed through memory would no longer be known to be uniform.
    if context.optimize || function.convention.is_shader() || has_descriptors {
        let context = context.optimizing();
        function = fold::fold(
            context,
            &mem2reg::promote(context, function, indexed_words)?,
        )?;
        watch.ir("promote", &function)?;
    }
    Ok(Scalarized {
        function,
        calls,
        lds_bytes: local.bytes,
        has_descriptors,
    })
}

/// The function in legal operations and structured form, and the bytes that its `alloca`s take.
pub fn to_structured(
    context: Context,
    function: &Function,
    calls: &[Origin],
    watch: &mut Watcher,
) -> Result<(Structured, u64)> {
    let (mut function, frame_bytes) = legalize::legalize(context, function, calls)?;
    watch.ir("legalize", &function)?;
    if context.optimize {
        function = addresses::shape_addresses(context, &fold::fold(context, &function)?)?;
        function = fold::fold(context, &merge::merge_accesses(context, &function)?)?;
        watch.ir("merge", &function)?;
    }
    let structured = structurize::structurize(context, &function)?;
    watch.ir("structurize", &structured.function)?;
    Ok((structured, frame_bytes))
}
