//! Binds a launch: of a kernel, of an `amdgpu_cs`, or of code with no header.

use wavestep_emulator::{ShaderState, State, Window};
use wavestep_interpreter as interpreter;
use wavestep_isa::object::{Abi, KernelInfo, Resources as Family};
use wavestep_isa::si::{self, BufferDescriptor, UserSgpr, UserSgprs};
use wavestep_job::addresses::SCRATCH;
use wavestep_shaders::{Binding, Interface};

use super::layout::Layout;
use super::resources::Held;
use super::signature::Signature;
use super::{Bound, Buffers, Call, Resources, Table, Target, registers};
use crate::launch::{Argument, ArgumentValue, BufferSpec, Bytes, Launch};
use crate::program::{Function, check_runs_kernels};
use crate::{Chip, ElementType, Error, Place};

/// Bytes added for each work-item of a kernel whose stack has no known bound.
const DYNAMIC_STACK: u32 = 16 << 10;

/// On the R600 family, the fetch resource of a kernel's arguments.
const ARGUMENT_RESOURCE: u8 = 3;

/// The arguments of a kernel. For a compute shader argument K is binding K, and the launch's `args`
/// take in order the bindings that nothing else has.
pub(crate) fn arguments(
    launch: &Launch,
    interface: Option<&Interface>,
    resources: &mut Resources,
    place: &Place,
    chip: Chip,
) -> Result<Vec<Argument>, Error> {
    let Some(interface) = interface else {
        return Ok(launch.arguments.clone());
    };
    let ty = if chip.is_r600_family() {
        ElementType::U32
    } else {
        ElementType::U64
    };
    let null = ArgumentValue::Bytes(Bytes {
        bytes: vec![0; ty.size()],
        align: ty.size(),
        shape: Some((ty, 1)),
    });
    let mut in_order = launch.arguments.iter().cloned();
    let mut arguments = Vec::new();
    for binding in (0..interface.bindings).map(Binding::new) {
        let argument = |value| Argument {
            value,
            place: place.clone(),
        };
        if let Some(Held::Buffer(spec)) = resources.held.get(&binding) {
            arguments.push(argument(ArgumentValue::Buffer(spec.clone(), None)));
        } else if resources.held.contains_key(&binding) || resources.samplers.contains_key(&binding)
        {
            arguments.push(argument(null.clone()));
        } else if let Some(next) = in_order.next() {
            if let ArgumentValue::Buffer(spec, _) = &next.value {
                resources.held.insert(binding, Held::Buffer(spec.clone()));
            }
            arguments.push(next);
        } else if !resources.given.is_empty()
            || interface.resources.values().any(|it| it.slot.is_some())
        {
            arguments.push(argument(null.clone()));
        } else if resources.held.keys().any(|it| *it > binding) {
            return Err(Error::invalid(format!(
                "`args` has no buffer for {binding}"
            )));
        }
    }
    Ok(arguments.into_iter().chain(in_order).collect())
}

/// Unless it `interprets`, the source is only consulted.
pub(crate) fn bind_launch(
    launch: &Launch,
    arguments: &[Argument],
    function: &Function<'_>,
    resources: &Resources,
    buffers: &Buffers,
    target: &Target,
    interprets: bool,
) -> Result<Bound, Error> {
    let (chip, given) = (target.chip, &launch.registers);
    let described = function.source.map(|(ir, id)| Signature::of_ir(ir, id));
    // `amdgcn--` does not tell a compute shader from a kernel.
    let is_shader = |info: &KernelInfo| {
        info.shader.is_some() || function.abi() == Some(Abi::Bare) && given.place.is_some()
    };
    let header = function.info().filter(|it| !is_shader(it));
    let of_binary = header
        .zip(function.abi())
        .map(|(info, abi)| Signature::of_object(abi, info, described.as_ref()));
    let of_source =
        described.filter(|_| function.ir().is_some_and(|it| !it.convention.is_shader()));
    if function.source.is_some() && function.is_bare() && given.place.is_none() {
        let error = Error::invalid("the binary has no kernel to compare with the IR");
        return Err(error.help("for code with no header, give the launch `registers`"));
    }
    if let Some(kernel) = of_source.as_ref().or(of_binary.as_ref()) {
        if let Some(place) = given.place.as_ref().filter(|_| !function.is_bare()) {
            let message = format!(
                "`{}` sets up its own registers; this is for code with no header",
                kernel.name
            );
            return Err(Error::invalid(message).at(place.clone()));
        }
        check_runs_kernels(chip)?;
    }
    let signatures = of_source.iter().filter(|_| interprets).chain(&of_binary);
    let layout = Layout::new(
        &launch.grid,
        arguments,
        resources,
        chip,
        &Vec::from_iter(signatures),
    )?;
    if let Some(interface) = function.interface() {
        resources.check(interface)?;
    }
    let address_of = |spec: &BufferSpec| layout.addresses[buffers.position(spec)];
    let has_slots = function
        .interface()
        .is_some_and(|it| it.resources.values().any(|it| it.slot.is_some()));
    let table = (has_slots || !resources.given.is_empty()).then(|| {
        Table::new(
            resources,
            function.interface(),
            true,
            address_of,
            buffers,
            chip,
        )
    });
    let table_words = table.as_ref().map_or(&[][..], |it| &it.words);
    let table_blocks = table.as_ref().map_or(Vec::new(), Table::blocks);
    // Under Mesa the first two user SGPRs of an `amdgpu_cs` start the descriptor of scratch memory.
    let user_sgprs = |is_mesa: bool| {
        let scratch = BufferDescriptor::scratch(SCRATCH).to_words();
        registers::user_sgprs(
            given,
            scratch[..2 * usize::from(is_mesa)].to_vec(),
            table_words,
        )
    };
    let source = function.source.map(|(ir, id)| {
        let mut dispatch = interpreter::Dispatch::new(id, layout.job.clone());
        dispatch.program_area = target.area.clone();
        dispatch.kernarg = layout.kernarg;
        dispatch.dispatch_packet = layout.dispatch_packet;
        dispatch.queue = layout.queue;
        dispatch.sgprs = user_sgprs(ir.module.abi == wavestep_ir::Abi::Mesa);
        let words = of_source
            .as_ref()
            .map(|it| layout.argument_words(it))
            .transpose()?;
        let mut blocks = words.map_or(Vec::new(), |it| layout.blocks(it));
        blocks.extend(table_blocks.iter().cloned());
        dispatch.textures = table
            .as_ref()
            .map(|it| it.textures.clone())
            .unwrap_or_default();
        Ok::<_, Error>(Call { dispatch, blocks })
    });
    let binary = function.placed.map(|_| {
        let dimensions = launch.grid.dimensions;
        let (state, mut blocks) = match (header.zip(of_binary.as_ref()), function.header) {
            (Some((info, signature)), _) => {
                let words = layout.argument_words(signature)?;
                (
                    kernel_state(info, &layout, &words, chip)?,
                    layout.blocks(words),
                )
            }
            (None, Some(_)) => {
                let sgprs = user_sgprs(function.abi() == Some(Abi::Mesa3d));
                let function = Function {
                    source: None,
                    ..*function
                };
                (
                    registers::of_shader(given, &function, &sgprs, chip, dimensions)?,
                    Vec::new(),
                )
            }
            (None, None) => (
                registers::of_words(given, table_words, chip, dimensions)?,
                Vec::new(),
            ),
        };
        let mut dispatch = registers::dispatch(function, layout.job.clone(), state, target)?;
        if let Some(table) = &table {
            table.complete(&mut dispatch);
        }
        blocks.extend(table_blocks.iter().cloned());
        Ok::<_, Error>(Call { dispatch, blocks })
    });
    Ok(Bound {
        source: source.filter(|it| interprets || it.is_ok()).transpose()?,
        binary: binary.transpose()?,
        addresses: layout.addresses,
        stored: None,
    })
}

/// What a kernel's header asks for.
fn kernel_state(
    info: &KernelInfo,
    layout: &Layout<'_>,
    arguments: &[u32],
    chip: Chip,
) -> Result<State, Error> {
    match (info.resources, chip.is_r600_family()) {
        (Family::Si(resources, user_sgprs), false) => {
            si_state(info, resources, user_sgprs, layout, chip)
        }
        (Family::R600(resources), true) => {
            let mut state = ShaderState::new(resources);
            state.lds_bytes = info.lds_bytes;
            state.scratch_bytes = info.scratch_bytes;
            state.constant_buffers.push((0, arguments.to_vec()));
            let window = Window {
                name: "the kernel's arguments",
                start: layout.kernarg,
                end: layout.kernarg + size_of_val(arguments) as u64,
            };
            state.windows.push((ARGUMENT_RESOURCE, window));
            Ok(State::R600(state.into()))
        }
        _ => Err(Error::invalid(format!(
            "`{}` is not for {chip}'s family",
            info.name
        ))),
    }
}

fn si_state(
    info: &KernelInfo,
    resources: si::Resources,
    user_sgprs: UserSgprs,
    layout: &Layout<'_>,
    chip: Chip,
) -> Result<State, Error> {
    let mut registers = wavestep_emulator::InitialRegisters::new(resources);
    // A work-group's wavefronts must all be resident in one compute unit.
    let (sgprs, vgprs) = registers.allocated();
    let most = chip.si().vgpr_share(layout.job.waves_per_group() as u32);
    if vgprs > most {
        let items: u32 = layout.job.group.iter().product();
        return Err(Error::invalid(format!(
            "`{}` declares {vgprs} VGPRs, but a work-group of {items} fits a compute unit only \
             with {most} or fewer; use smaller groups, or compile it for this size",
            info.name
        )));
    }
    registers.resources.lds_bytes = info.lds_bytes.max(resources.lds_bytes);
    let scratch =
        (info.scratch_bytes).saturating_add(u32::from(info.dynamic_stack) * DYNAMIC_STACK);
    registers.scratch_bytes = scratch;
    let counts = layout.job.group_counts();
    let pair = |value: u64| [value as u32, (value >> 32) as u32, 0, 0];
    let values = user_sgprs.iter().flat_map(|sgpr| {
        let words = match sgpr {
            UserSgpr::PrivateSegmentBuffer => BufferDescriptor::scratch(SCRATCH).to_words(),
            UserSgpr::DispatchPtr => pair(layout.dispatch_packet),
            UserSgpr::QueuePtr => pair(layout.queue),
            UserSgpr::KernargSegmentPtr => pair(layout.kernarg),
            UserSgpr::DispatchId => pair(0),
            UserSgpr::FlatScratchInit => [0, scratch, 0, 0],
            UserSgpr::PrivateSegmentSize => [scratch; 4],
            UserSgpr::GroupCountX => [counts[0]; 4],
            UserSgpr::GroupCountY => [counts[1]; 4],
            UserSgpr::GroupCountZ => [counts[2]; 4],
        };
        words.into_iter().take(sgpr.dwords() as usize)
    });
    // llc enables values that it neither reads nor counts among its SGPRs.
    registers.sgprs = (0..resources.user_sgpr_count.min(sgprs))
        .zip(values)
        .collect();
    Ok(State::Si(registers))
}
