//! Takes a draw through the pipeline, once for each layer and viewport that its vertices name.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use wavestep_emulator::StreamElement;
use wavestep_graphics::{
    Batch, Frame, Geometry, Input, Item, PolygonMode, PrimitiveKind, Shaders, State, render,
};
use wavestep_ir::shader::{pixel, target};
use wavestep_job::{Export, Job, LANES, WaveInputs, WaveOutputs, each_lane};

use super::targets::Targets;
use super::vertices::Vertices;
use super::{Colors, Setup, positions, state};
use crate::host::{Done, Stop, unsupported};
use crate::processor::Run;
use crate::registers::*;
use crate::surface::{Layer, Surface};
use crate::{r600, si};

const VIEWPORTS: u32 = 16;

struct Pass<'r, 'a> {
    run: &'r mut Run<'a>,
    setup: Setup<'a>,
    vertices: &'r Vertices,
    /// Where it draws. There are none while only vertices are shaded.
    targets: Option<Targets<'a>>,
    /// What a resolve or a copy of depth reads.
    sources: [Option<Layer<'a>>; 2],
    /// The batches of vertices, where there are several passes, and how many this one has had.
    kept: Option<(Vec<Vec<WaveOutputs>>, usize)>,
    /// How many more vertices streamout has room for.
    room: Option<u32>,
}

impl<'a> Run<'a> {
    pub(super) fn draw(&mut self, indices: Vec<u32>, instances: u32) -> Done {
        let setup = if self.processor.chip.is_r600_family() {
            r600::draw(self)?
        } else {
            si::draw(self)?
        };
        let registers = &self.processor.registers;
        let streams = registers.is_set(STREAMOUT_0_EN);
        let mut assembly = state::assembly(registers)?;
        let counters = &mut self.processor.counters.statistics;
        counters.indices += indices.len() as u64 * u64::from(instances);
        let vertices = Vertices::new(
            Geometry { indices, instances },
            &assembly,
            streams || registers.is_set(PRIMITIVEID_EN),
        );
        assembly.topology = vertices.topology;
        let primitives = vertices.primitives as u64 * u64::from(instances);
        counters.primitives += primitives;
        let room = streams.then(|| {
            let written = primitives.min(
                self.processor
                    .streamout
                    .room(registers, vertices.corner_count())
                    .into(),
            );
            counters.streamed = [
                counters.streamed[0] + primitives,
                counters.streamed[1] + written,
            ];
            written as u32 * vertices.corner_count()
        });
        // The first generation has only the second way to drop all primitives.
        let is_killed = registers.is_set(DX_RASTERIZATION_KILL)
            || self.processor.chip.is_r600_family() && registers.is_set(MULTIPASS);
        let is_parted =
            registers.is_set(USE_VTX_RENDER_TARGET_INDX) || registers.is_set(USE_VTX_VIEWPORT_INDX);
        let mut pass = Pass {
            run: self,
            setup,
            vertices: &vertices,
            targets: None,
            sources: [None; 2],
            kept: None,
            room,
        };
        if is_killed {
            return pass.shade_vertices_alone(assembly);
        } else if !is_parted {
            return pass.render(None);
        }
        pass.kept = Some((Vec::new(), 0));
        pass.shade_vertices_alone(assembly)?;
        pass.layers_and_viewports()
            .into_iter()
            .try_for_each(|it| pass.render(Some(it)))
    }
}

impl<'a> Pass<'_, 'a> {
    /// A target with no pixels shows nothing.
    fn shade_vertices_alone(&mut self, assembly: State) -> Done {
        render(&assembly, &self.vertices.geometry, Frame::default(), self).map(drop)
    }

    fn layers_and_viewports(&self) -> BTreeSet<[u32; 2]> {
        let waves = self.kept.iter().flat_map(|it| &it.0).flatten();
        let pairs = waves.flat_map(|wave| {
            let row = |channel| {
                wave.exports
                    .iter()
                    .find(|it| it.target == target::POINT_SIZE && it.channel == channel)
            };
            let rows = [2, 3].map(row);
            each_lane(wave.live)
                .map(move |lane| rows.map(|row| row.map_or(0, |it| it.values[lane])))
        });
        pairs.collect()
    }

    fn render(&mut self, layer_and_viewport: Option<[u32; 2]>) -> Done {
        let [layer, viewport] = layer_and_viewport.unwrap_or_default();
        let viewport = if viewport < VIEWPORTS { viewport } else { 0 };
        let mut state = state::state(self.run.registers(), &self.setup, viewport)?;
        let has_outlines = state.polygon_modes != [PolygonMode::Fill; 2]
            && state.topology.kind() == PrimitiveKind::Triangle;
        if state.topology != self.vertices.topology
            && (has_outlines || state.line_rules.stipple.is_some())
        {
            return unsupported(
                "outlines or stipples of strips and polygons, with stream output or primitive numbers",
            );
        }
        state.topology = self.vertices.topology;
        state.layer_and_viewport = layer_and_viewport;
        self.run.processor.drawn = self.setup.targets[0].map(|it| (it, layer, state.size));
        let memory = self.run.memory;
        let open = |surface: Option<Surface>| {
            surface
                .map(|it| it.layer(memory, layer, state.size[1]))
                .transpose()
        };
        self.sources = match self.setup.colors {
            Colors::Shader => [None; 2],
            Colors::Resolve(source) => [open(Some(source))?, None],
            Colors::CopyDepth(_) => [open(self.setup.depth)?, open(self.setup.stencil)?],
        };
        let frame = self
            .targets
            .insert(Targets::new(memory, &self.setup, &state, layer)?)
            .frame(std::mem::take(&mut self.run.processor.frame))?;
        if let Some((_, taken)) = &mut self.kept {
            *taken = 0;
        }
        if let Some((frame, targets)) =
            render(&state, &self.vertices.geometry, frame, self)?.zip(self.targets.take())
        {
            targets.store(&frame);
            self.run.count_passed_samples(frame.passed);
            self.run.processor.frame = frame;
        }
        Ok(())
    }

    fn shade_vertices(&mut self, batch: &Batch<'_>) -> Done<Vec<WaveOutputs>> {
        if let Some((batches, taken)) = &mut self.kept {
            *taken += 1;
            if let Some(outputs) = batches.get(*taken - 1) {
                return Ok(outputs.clone());
            }
        }
        let waves = self
            .vertices
            .waves(self.run.registers(), batch, &self.setup.inputs[0]);
        let mut outputs = if self.room.is_some() {
            let each = waves.iter().map(|wave| self.stream(wave));
            each.collect::<Done<Vec<_>>>()?.concat()
        } else {
            self.run
                .shade(&mut self.setup.vertex, Job::of_stage(waves))?
        };
        for wave in &mut outputs {
            wave.exports
                .retain(|it| StreamElement::of_target(it.target).is_none());
            positions::translate(self.run.registers(), wave);
        }
        if let Some((batches, _)) = &mut self.kept {
            batches.push(outputs.clone());
        }
        Ok(outputs)
    }

    /// Runs one wavefront alone, since each is told where in the buffers its vertices go.
    fn stream(&mut self, wave: &WaveInputs) -> Done<Vec<WaveOutputs>> {
        let count = wave.live.count_ones().min(self.room.unwrap_or(0));
        self.room = self.room.map(|it| it - count);
        let is_r600 = self.run.processor.chip.is_r600_family();
        if !is_r600 {
            si::aim_streamout(self.run, &mut self.setup.vertex, count);
        }
        let outputs = self
            .run
            .shade(&mut self.setup.vertex, Job::of_stage([wave.clone()].into()))?;
        if is_r600 {
            outputs
                .iter()
                .try_for_each(|it| r600::stream_out(self.run, it, count))?;
        }
        let processor = &mut *self.run.processor;
        processor.streamout.advance(&processor.registers, count);
        Ok(outputs)
    }

    fn shade_pixels(&mut self, batch: &Batch<'_>) -> Done<Vec<WaveOutputs>> {
        let inputs = &self.setup.inputs[1];
        let mut waves = batch.waves(inputs, |_, _, _, _| 0);
        let is_place = |input: &Input| {
            [0, 1]
                .map(|axis| Input::Pixel(pixel::POSITION + axis, 0))
                .contains(input)
        };
        if self.setup.has_whole_positions && inputs.iter().any(is_place) {
            let rows = Arc::make_mut(&mut waves)
                .iter_mut()
                .flat_map(|it| it.rows.iter_mut().zip(inputs));
            for (row, _) in rows.filter(|it| is_place(it.1)) {
                *row = row.map(|it| (f32::from_bits(it) - 0.5).to_bits());
            }
        }
        let mut outputs = self
            .run
            .shade(&mut self.setup.pixel, Job::of_stage(waves))?;
        for wave in &mut outputs {
            if self.run.processor.chip.is_r600_family() {
                r600::test_alpha(self.run.registers(), wave);
            }
            self.route_exports(wave);
        }
        Ok(outputs)
    }

    /// Sends each colour to the targets that take it, and drops what the depth block is not told to use.
    fn route_exports(&self, wave: &mut WaveOutputs) {
        let registers = self.run.registers();
        let mut copies = Vec::new();
        wave.exports.retain_mut(|export| {
            match self.setup.destinations.get(export.target as usize) {
                Some(&targets) => {
                    let mut targets = each_lane(targets.into()).map(|it| it as u32);
                    let first = targets.next();
                    copies.extend(targets.map(|target| Export {
                        target,
                        ..export.clone()
                    }));
                    first.map(|it| export.target = it).is_some()
                }
                None => {
                    let enables = [Z_EXPORT_ENABLE, STENCIL_EXPORT_ENABLE, MASK_EXPORT_ENABLE];
                    export.target == target::DEPTH
                        && enables
                            .get(export.channel)
                            .is_some_and(|&it| registers.is_set(it))
                }
            }
        });
        wave.exports.append(&mut copies);
    }

    /// What stands in for the pixel shader in a resolve, or in a copy of depth.
    fn copy_pixels(&self, batch: &Batch<'_>) -> Vec<WaveOutputs> {
        let color = |at: [u32; 2]| match (self.setup.colors, &self.sources) {
            (Colors::CopyDepth(sample), sources) => {
                let [depth, stencil] =
                    sources.map(|it| it.map_or(0, |layer| layer.load(at, sample)[0]));
                // Beside a normalized depth, the stencil's byte is stored as normalized too.
                let is_normalized =
                    self.setup.targets[0].is_some_and(|it| it.depth_bits() == Some(24));
                [
                    depth,
                    if is_normalized {
                        (stencil as f32 / 255.0).to_bits()
                    } else {
                        stencil
                    },
                    0,
                    0,
                ]
            }
            (_, [Some(source), _]) => source.resolve(at),
            _ => [0; 4],
        };
        let waves = batch.waves(&[], |_, _, _, _| 0);
        let outputs = waves.iter().enumerate().map(|(number, wave)| {
            let mut rows = [[0; LANES]; 4];
            for lane in each_lane(wave.live) {
                if let Some(Item::Pixel { at, .. }) = batch.item(number, lane) {
                    rows.iter_mut()
                        .zip(color(at))
                        .for_each(|(row, value)| row[lane] = value);
                }
            }
            let export = |(channel, values)| Export {
                target: target::COLOR,
                channel,
                lanes: wave.live,
                values,
            };
            WaveOutputs {
                exports: rows.into_iter().enumerate().map(export).collect(),
                live: wave.live,
                is_unfinished: false,
            }
        });
        outputs.collect()
    }
}

impl Shaders for Pass<'_, '_> {
    type Error = Stop;

    fn wave_size(&self) -> usize {
        self.run.processor.chip.info().wave_size as usize
    }

    fn threads(&self) -> Option<NonZeroUsize> {
        Some(NonZeroUsize::MIN)
    }

    fn shade(&mut self, batch: &Batch<'_>) -> Done<Option<Vec<WaveOutputs>>> {
        Ok(Some(match self.setup.colors {
            _ if batch.stage() == 0 => self.shade_vertices(batch)?,
            Colors::Shader => self.shade_pixels(batch)?,
            _ => self.copy_pixels(batch),
        }))
    }

    fn link(&mut self, _: usize) -> Done<usize> {
        Ok(self.setup.routes.len())
    }

    fn prepare(&mut self, frame: &mut Frame, corner: [u32; 2]) {
        if let Some(targets) = &mut self.targets {
            targets.load(frame, corner);
        }
    }
}
