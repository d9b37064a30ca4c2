//! Binds one stage of a draw, a batch at a time.

use std::sync::Arc;

use wavestep_emulator::State;
use wavestep_graphics::{Batch, Input};
use wavestep_interpreter as interpreter;
use wavestep_ir::shader::{InputLayout, pixel, table};
use wavestep_ir::{Abi, AddressSpace, Type};
use wavestep_isa::r600::{AluOp, Opcode, PixelInputs};
use wavestep_isa::{object, si};
use wavestep_job::Job;

use super::addresses::BLOCKS;
use super::table::{FIRST_ATTRIBUTE_RESOURCE, SCRATCH_POINTER};
use super::{Block, Bound, Buffers, Call, Resources, Table, Target, registers, vertex};
use crate::Error;
use crate::launch::{BufferSpec, Draw, StageSpec};
use crate::program::Function;

/// More than any fetch shader takes.
const FETCH_SHADER_BYTES: u64 = 256 << 20;

/// What the driver adds to the resources of every draw.
pub(crate) struct DrawBlocks {
    /// Each with its slot.
    constants: [(u32, Arc<BufferSpec>); 2],
    fetch_shader_address: u64,
}

impl DrawBlocks {
    pub fn new(draw: &Draw, resources: &mut Resources) -> Self {
        let base_vertex = if draw.indices.is_some() {
            draw.base_vertex as u32
        } else {
            draw.first
        };
        let parameters = [
            draw.first_instance,
            base_vertex,
            draw.pipeline.state.samples,
        ];
        let push = resources.add_block("the push constants".into(), resources.push.clone());
        let parameters = resources.add_block(
            "the draw's parameters".into(),
            bytemuck::cast_slice(&parameters).into(),
        );
        Self {
            constants: [
                (table::PUSH_CONSTANTS, push),
                (table::DRAW_PARAMETERS, parameters),
            ],
            fetch_shader_address: resources.taken.claim(BLOCKS, FETCH_SHADER_BYTES),
        }
    }
}

/// A vertex or a pixel shader, with all that it is bound to.
pub(crate) struct Shader<'d> {
    pub function: Function<'d>,
    pub spec: &'d StageSpec,
    pub is_pixel: bool,
    pub target: &'d Target,
    draw: &'d Draw,
    table: Table,
    blocks: Vec<Arc<Block>>,
    fetch_shader_address: u64,
    /// The ids of the buffers that it may store to.
    pub stored: &'d [usize],
}

impl<'d> Shader<'d> {
    pub fn new(
        function: Function<'d>,
        draw: &'d Draw,
        is_pixel: bool,
        (resources, own): (&'d Resources, &DrawBlocks),
        buffers: &Buffers,
        target: &'d Target,
    ) -> Self {
        let interface = function.interface();
        let mut table = Table::new(
            resources,
            interface,
            false,
            |it| it.address,
            buffers,
            target.chip,
        );
        for (slot, spec) in &own.constants {
            table.bind_buffer(*slot, spec.address, buffers.get(spec).words(), spec.size());
        }
        for it in &draw.attributes {
            table.bind_elements(
                table::attribute(it.location),
                Some(FIRST_ATTRIBUTE_RESOURCE + it.location),
                &vertex::elements(it, draw),
            );
        }
        let stores = interface.is_none_or(|it| it.resources.values().any(|it| it.is_written));
        Self {
            function,
            spec: &draw.stages[usize::from(is_pixel)],
            is_pixel,
            target,
            draw,
            blocks: table.blocks(),
            table,
            fetch_shader_address: own.fetch_shader_address,
            stored: if stores { &resources.stored } else { &[] },
        }
    }

    /// What the source's first registers hold, or the binary's. There are so many `parameters`.
    fn inputs(&self, of_source: bool, parameters: usize) -> Vec<Input> {
        let (chip, info) = (self.target.chip, self.function.info());
        let source = self.function.source.filter(|_| of_source);
        let is_r600 = source.map_or(chip.is_r600_family(), |it| it.0.module.abi == Abi::R600);
        if !self.is_pixel {
            let locations = self
                .draw
                .attributes
                .iter()
                .map(|it| it.location as usize + 1)
                .max();
            return Input::of_vertex(locations.filter(|_| is_r600 && of_source).unwrap_or(0));
        } else if is_r600 {
            let recorded = info.and_then(|it| Some(it.resources.r600()?.inputs));
            let inputs = recorded.filter(|it| it.recorded).unwrap_or(PixelInputs {
                count: parameters as u8,
                ..PixelInputs::default()
            });
            let gprs = info
                .filter(|_| !of_source)
                .and_then(|it| Some(it.resources.r600()?.gprs));
            return Input::of_r600_pixel(
                (!AluOp::InterpXy.exists_on(chip)).then_some(inputs),
                gprs.unwrap_or(u8::MAX).into(),
            );
        }
        Input::of_si_pixel(
            match (
                self.layout().filter(|_| of_source),
                info.and_then(|it| it.shader),
            ) {
                (Some(layout), _) => layout.pixel_registers(),
                (_, Some(si::Shader::Pixel { enabled, allocated })) => [enabled, allocated],
                _ => [self.spec.inputs.unwrap_or(1 << pixel::PERSPECTIVE); 2],
            },
        )
    }

    fn layout(&self) -> Option<InputLayout> {
        InputLayout::of(&self.function.source?.0.module, self.function.ir()?)
    }

    /// The table's address, in the first `inreg` argument, and whatever `registers` adds.
    fn user_sgprs(&self, of_source: bool) -> Vec<u32> {
        let (function, given) = (&self.function, &self.spec.registers);
        let is_mesa = match function.source {
            Some((ir, _)) => ir.module.abi == Abi::Mesa,
            None => function.header.is_some() && function.abi() == Some(object::Abi::Mesa3d),
        };
        let mut sgprs = [SCRATCH_POINTER, 0, table::ADDRESS][2 * usize::from(!is_mesa)..].to_vec();
        let has_sgprs = function
            .ir()
            .is_some_and(|it| it.params.iter().any(|it| it.in_reg));
        let masks = u32::from(self.is_pixel && has_sgprs);
        let declared = self.layout().map(|it| it.sgprs.saturating_sub(masks));
        let recorded = function
            .info()
            .and_then(|it| Some(it.resources.si()?.0.user_sgpr_count));
        if let Some(count) = declared.or(recorded.filter(|&it| it > 0)) {
            sgprs.resize(count as usize, 0);
        }
        // Bare words come from a compiler that had a convention of its own.
        if function.is_bare() && self.takes_only_table() {
            if of_source {
                return sgprs;
            }
            let last = registers::user_sgprs(given, Vec::new(), &[]).len();
            sgprs.truncate(if last == 0 { usize::MAX } else { last });
        }
        registers::user_sgprs(given, sgprs, &self.table.words)
    }

    /// Whether the source's SGPRs are the table's address and the mask of primitives.
    fn takes_only_table(&self) -> bool {
        self.function.ir().is_some_and(|shader| {
            let mut types = shader
                .params
                .iter()
                .filter(|it| it.in_reg)
                .map(|it| shader[it.value].ty);
            types.next() == Some(Type::pointer(AddressSpace::CONSTANT_32BIT))
                && types.count() <= self.is_pixel.into()
        })
    }

    fn job(&self, batch: &Batch<'_>, buffers: &Buffers, of_source: bool) -> Job {
        let fetch = |location: usize, channel: usize, vertex: u32, instance: u32| {
            let attribute = self
                .draw
                .attributes
                .iter()
                .find(|it| it.location as usize == location);
            attribute.map_or(0, |it| {
                let index = if it.is_instanced {
                    self.draw.first_instance + instance
                } else {
                    vertex
                };
                vertex::fetch(it, buffers, index)[channel]
            })
        };
        Job::of_stage(batch.waves(&self.inputs(of_source, batch.parameters()), fetch))
    }

    /// For the interpreter if it has a source, and for the emulator if it `emulates`.
    pub fn bind(
        &self,
        batch: &Batch<'_>,
        buffers: &Buffers,
        emulates: bool,
    ) -> Result<Bound, Error> {
        let chip = self.target.chip;
        let source = self.function.source.map(|(_, id)| {
            let mut dispatch = interpreter::Dispatch::new(id, self.job(batch, buffers, true));
            dispatch.program_area = self.target.area.clone();
            dispatch.sgprs = self.user_sgprs(true);
            dispatch.textures = self.table.textures.clone();
            let blocks = self.blocks.clone();
            Call { dispatch, blocks }
        });
        let binary = emulates.then(|| {
            let mut blocks = self.blocks.clone();
            let sgprs = self.user_sgprs(false);
            let mut state =
                registers::of_shader(&self.spec.registers, &self.function, &sgprs, chip, 1)?;
            if let State::R600(state) = &mut state {
                state.fetch_shader = Some(self.fetch_shader_address);
                let made =
                    || vertex::fetch_shader(&self.draw.attributes, state.resources.gprs, chip);
                let words = self.spec.fetch_shader.clone().map_or_else(made, Ok)?;
                let mut code = Block::new("the fetch shader", self.fetch_shader_address, words);
                code.is_code = true;
                blocks.push(code.into());
            }
            let job = self.job(batch, buffers, false);
            let mut dispatch = registers::dispatch(&self.function, job, state, self.target)?;
            self.table.complete(&mut dispatch);
            Ok::<_, Error>(Call { dispatch, blocks })
        });
        Ok(Bound {
            addresses: buffers.specs().map(|it| it.address).collect(),
            stored: Some(self.stored.into()),
            source,
            binary: binary.transpose()?,
        })
    }
}
