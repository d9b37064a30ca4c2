//! The fixed-function steps around the two shaders.

use std::cmp::Ordering;

use wavestep_ir::interpreter::Certainty;
use wavestep_ir::interpreter::stage::{Export, Parameters, WaveInputs, WaveOutputs};
use wavestep_ir::shader::target;
use wavestep_raster::{Quad, Triangle};

use super::Picture;
use super::inputs::{Fragment, Input};
use super::runner::Runner;
use crate::Error;
use crate::launch::Draw;

const LANES: usize = 64;
/// The wavefronts that an engine is given at a time, which bounds the memory that a draw takes.
const BATCH: usize = 512;
const MAX_INDEX: u64 = 1 << 24;

/// One channel of what a shader exports. It is undefined until it is written.
pub(super) type Output = (u32, Certainty);
const UNWRITTEN: [Output; 4] = [(0, Certainty::Undefined); 4];

/// All that one engine makes of a draw.
pub(super) struct Frame {
    /// The position and then each parameter, by vertex.
    pub vertices: Vec<Vec<[Output; 4]>>,
    pub picture: Picture,
    /// For each pixel, how far the source fixes it, and the triangle that wrote it last.
    /// Empty unless the frame is to be compared.
    pub origins: Vec<(Certainty, Option<u32>)>,
}

/// A quad on its way to the pixel shader.
struct Pending {
    quad: Quad,
    triangle: u32,
    depths: [f32; 4],
}

struct Shading<'s, 'r, 'd> {
    runner: &'s mut Runner<'r, 'd>,
    frame: Frame,
    depths: Vec<f32>,
    waves: Vec<WaveInputs>,
    pending: Vec<Pending>,
}

fn lanes_of(export: &Export) -> impl Iterator<Item = (usize, Output)> {
    let certainty = |lane: usize| match (export.undefined >> lane & 1, export.open >> lane & 1) {
        (1, _) => Certainty::Undefined,
        (_, 1) => Certainty::Open,
        _ => Certainty::Exact,
    };
    let active = (0..LANES).filter(|lane| export.lanes >> lane & 1 != 0);
    active.map(move |lane| (lane, (export.values[lane], certainty(lane))))
}

/// `None` where a shader was stopped.
pub(super) fn render(
    draw: &Draw,
    runner: &mut Runner<'_, '_>,
    is_compared: bool,
) -> Result<Option<Frame>, Error> {
    let indices = indices(draw, runner)?;
    let count = indices.iter().max().map_or(0, |&last| last as usize + 1);
    let Some(vertices) = shade_vertices(runner, count)? else {
        return Ok(None);
    };
    let area = draw.size[0] as usize * draw.size[1] as usize;
    let mut shading = Shading {
        runner,
        frame: Frame {
            vertices,
            picture: Picture {
                size: draw.size,
                pixels: vec![[0.0; 4]; area],
            },
            origins: vec![(Certainty::Exact, None); if is_compared { area } else { 0 }],
        },
        depths: draw
            .depth
            .map_or(Vec::new(), |[nearer, ..]| vec![f32::from(nearer); area]),
        waves: Vec::new(),
        pending: Vec::new(),
    };
    Ok(shading.triangles(&indices)?.then_some(shading.frame))
}

fn indices(draw: &Draw, runner: &Runner<'_, '_>) -> Result<Vec<u32>, Error> {
    let Some(spec) = &draw.indices else {
        return Ok((0..draw.count).collect());
    };
    let buffer = &runner.bindings.buffers[draw.position(spec)];
    let end = draw
        .attributes
        .iter()
        .map(|it| it.vertices() as u64)
        .fold(MAX_INDEX, u64::min);
    let index = |at| match buffer.get(at) {
        index if index < end => Ok(index as u32),
        bits => {
            let message = format!(
                "index {at} is {}, but there are {end} vertices",
                spec.ty.show(bits)
            );
            Err(Error::invalid(message).at(spec.place.clone()))
        }
    };
    (0..draw.count as usize).map(index).collect()
}

fn shade_vertices(
    runner: &mut Runner<'_, '_>,
    count: usize,
) -> Result<Option<Vec<Vec<[Output; 4]>>>, Error> {
    let shader = &runner.shaders[0];
    runner.check(shader, runner.bindings.draw.attributes.len())?;
    let (inputs, mut outputs) = (runner.inputs(shader, 0), vec![vec![UNWRITTEN; count]]);
    for start in (0..count).step_by(BATCH * LANES) {
        let wave = |first: usize| {
            let value = |input, vertex| match input {
                Input::VertexIndex => vertex,
                Input::Attribute(location, channel) => {
                    runner.bindings.attribute(location, channel, vertex)
                }
                _ => 0,
            };
            let live = u64::MAX >> LANES.saturating_sub(count - first);
            WaveInputs {
                lanes: live,
                live,
                rows: inputs
                    .iter()
                    .map(|&it| std::array::from_fn(|lane| value(it, (first + lane) as u32)))
                    .collect(),
                quads: Vec::new(),
            }
        };
        let waves = (start..count)
            .step_by(LANES)
            .take(BATCH)
            .map(wave)
            .collect();
        let subject = |wave, lane| Some(format!("vertex {}", start + wave * LANES + lane));
        let Some(results) = runner.run(shader, waves, &subject)? else {
            return Ok(None);
        };
        for (first, result) in (start..).step_by(LANES).zip(results) {
            for export in &result.exports {
                let number = match export.target {
                    target::POSITION => 0,
                    parameter @ target::PARAMETER.. => (parameter - target::PARAMETER) as usize + 1,
                    _ => continue,
                };
                outputs.resize_with(outputs.len().max(number + 1), || vec![UNWRITTEN; count]);
                for (lane, output) in lanes_of(export).filter(|it| first + it.0 < count) {
                    outputs[number][first + lane][export.channel] = output;
                }
            }
        }
    }
    Ok(Some(outputs))
}

impl Shading<'_, '_, '_> {
    /// Says whether every wavefront ran to its end.
    fn triangles(&mut self, indices: &[u32]) -> Result<bool, Error> {
        let (shader, draw, parameters) = (
            &self.runner.shaders[1],
            self.runner.bindings.draw,
            self.frame.vertices.len() - 1,
        );
        self.runner.check(
            shader,
            if indices.is_empty() {
                usize::MAX
            } else {
                parameters
            },
        )?;
        let (inputs, needs_quads) = (
            self.runner.inputs(shader, parameters),
            self.runner.needs_quads(shader),
        );
        for (number, corners) in (0..).zip(indices.as_chunks::<3>().0) {
            let floats = |output: &Vec<[Output; 4]>| {
                corners.map(|at| output[at as usize].map(|it| f32::from_bits(it.0)))
            };
            let triangle = Triangle::new(floats(&self.frame.vertices[0]), draw.size);
            let Some(triangle) = triangle.filter(|it| !draw.culls[usize::from(it.faces_front)])
            else {
                continue;
            };
            let steps = |[first, second, third]: [[f32; 4]; 3]| {
                let towards = |other: [f32; 4]| [0, 1, 2, 3].map(|at| other[at] - first[at]);
                [first, towards(second), towards(third)].map(|corner| corner.map(f32::to_bits))
            };
            let parameters: Parameters = self.frame.vertices[1..]
                .iter()
                .map(floats)
                .map(steps)
                .collect();
            for quad in triangle.quads() {
                if self.pending.len() == BATCH * LANES / 4 && !self.flush()? {
                    return Ok(false);
                }
                let fragments = [0, 1, 2, 3].map(|at| Fragment {
                    pixel: quad.pixel(at),
                    sample: triangle.sample(quad.pixel(at)),
                    faces_front: triangle.faces_front,
                    is_covered: quad.covered >> at & 1 != 0,
                    parameters: &parameters,
                });
                let first = 4 * self.pending.len() % LANES;
                if first == 0 {
                    self.waves.push(WaveInputs {
                        rows: vec![[0; LANES]; inputs.len()],
                        ..WaveInputs::default()
                    });
                }
                let wave = &mut self.waves[4 * self.pending.len() / LANES];
                wave.live |= u64::from(quad.covered) << first;
                wave.lanes |= u64::from(if needs_quads { 0xf } else { quad.covered }) << first;
                wave.quads.push(parameters.clone());
                for (row, &input) in wave.rows.iter_mut().zip(&inputs) {
                    row[first..first + 4]
                        .copy_from_slice(&fragments.each_ref().map(|it| it.value(input)));
                }
                self.pending.push(Pending {
                    quad,
                    triangle: number,
                    depths: fragments.map(|it| it.sample.z),
                });
            }
        }
        Ok(self.pending.is_empty() || self.flush()?)
    }

    fn flush(&mut self) -> Result<bool, Error> {
        let (waves, pending) = (
            std::mem::take(&mut self.waves),
            std::mem::take(&mut self.pending),
        );
        let subject = |wave: usize, lane: usize| {
            let Pending { quad, triangle, .. } = pending.get((wave * LANES + lane) / 4)?;
            let [x, y] = quad.pixel(lane % 4);
            Some(format!("pixel ({x}, {y}) of triangle {triangle}"))
        };
        let Some(results) = self.runner.run(&self.runner.shaders[1], waves, &subject)? else {
            return Ok(false);
        };
        (results.iter().zip(pending.chunks(LANES / 4)))
            .for_each(|(result, quads)| self.write(result, quads));
        Ok(true)
    }

    /// Tests and writes one wavefront's pixels. Of a colour that is exported, a missing alpha is one.
    fn write(&mut self, result: &WaveOutputs, quads: &[Pending]) {
        let (mut colors, mut depths) = ([None; LANES], [None; LANES]);
        let black = [0.0, 0.0, 0.0, 1.0].map(|it: f32| (it.to_bits(), Certainty::Exact));
        for export in &result.exports {
            for (lane, output) in lanes_of(export) {
                match (export.target, export.channel) {
                    (target::COLOR, channel) => colors[lane].get_or_insert(black)[channel] = output,
                    (target::DEPTH, 0) => depths[lane] = Some(output),
                    _ => {}
                }
            }
        }
        let draw = self.runner.bindings.draw;
        for (lane, pending) in (0..LANES).zip(quads.iter().flat_map(|it| [it; 4])) {
            if pending.quad.covered >> (lane % 4) & 1 == 0 {
                continue;
            }
            let [x, y] = pending.quad.pixel(lane % 4);
            let (at, own) = ((y * draw.size[0] + x) as usize, pending.depths[lane % 4]);
            let depth = depths[lane]
                .map_or(own, |it| f32::from_bits(it.0))
                .clamp(0.0, 1.0);
            let passes = draw.depth.is_none_or(|[nearer, as_far, further]| {
                match depth.partial_cmp(&self.depths[at]) {
                    Some(Ordering::Less) => nearer,
                    Some(Ordering::Equal) => as_far,
                    order => order.is_some() && further,
                }
            });
            let mut unkept = Default::default();
            let origin = self.frame.origins.get_mut(at).unwrap_or(&mut unkept);
            if result.live >> lane & 1 != 0 && passes {
                self.depths
                    .get_mut(at)
                    .into_iter()
                    .for_each(|kept| *kept = depth);
                if let Some(color) = colors[lane] {
                    self.frame.picture.pixels[at] = color.map(|it| f32::from_bits(it.0));
                    *origin = (
                        color.iter().map(|it| it.1).max().unwrap_or_default(),
                        Some(pending.triangle),
                    );
                }
            }
            let is_doubtful = result.uncertain >> lane & 1 != 0
                || depths[lane].is_some_and(|it| it.1 != Certainty::Exact);
            if is_doubtful {
                origin.0 = origin.0.max(Certainty::Open);
            }
        }
    }
}
