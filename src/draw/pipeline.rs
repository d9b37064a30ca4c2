//! The fixed-function steps around the two shaders.

use std::cmp::Ordering;

use wavestep_interpreter::stage::{Parameters, WaveOutputs};
use wavestep_ir::shader::target;
use wavestep_raster::Triangle;

use super::Picture;
use super::batch::{BATCH, Batch, LANES, PendingQuad};
use super::runner::Runner;
use super::verdicts::Verdicts;
use crate::Error;
use crate::launch::Draw;
use crate::registers::lanes;

const MAX_INDEX: u64 = 1 << 24;
const COLOR_TARGETS: usize = target::DEPTH as usize;

/// What a draw makes.
pub(super) struct Frame {
    /// The first colour target, and each later one that is written.
    pub targets: [Option<Picture>; COLOR_TARGETS],
    /// The triangles that `cull` removed.
    pub culled: usize,
}

struct Pipeline<'p, 'r, 'd> {
    draw: &'d Draw,
    runner: &'p mut Runner<'r, 'd>,
    /// Where both engines run.
    verdicts: Option<&'p mut Verdicts<'d>>,
    /// The position and then each parameter, by vertex.
    vertices: Vec<Vec<[f32; 4]>>,
    frame: Frame,
    depths: Vec<f32>,
    pending: Vec<PendingQuad>,
}

/// `None` where a shader was stopped.
pub(super) fn render<'d>(
    runner: &mut Runner<'_, 'd>,
    verdicts: Option<&mut Verdicts<'d>>,
) -> Result<Option<Frame>, Error> {
    let draw = runner.bindings.draw;
    let indices = indices(draw, runner)?;
    let count = indices.iter().max().map_or(0, |&last| last as usize + 1);
    let area = draw.size[0] as usize * draw.size[1] as usize;
    let mut pipeline = Pipeline {
        draw,
        runner,
        verdicts,
        vertices: vec![vec![[0.0; 4]; count]],
        frame: Frame {
            targets: std::array::from_fn(|at| (at == 0).then(|| Picture::blank(draw.size))),
            culled: 0,
        },
        depths: (draw.depth).map_or(Vec::new(), |[nearer, ..]| vec![f32::from(nearer); area]),
        pending: Vec::new(),
    };
    let is_whole = pipeline.shade_vertices(count)? && pipeline.shade_triangles(&indices)?;
    Ok(is_whole.then_some(pipeline.frame))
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

impl Pipeline<'_, '_, '_> {
    fn shade(&mut self, batch: &Batch<'_>) -> Result<Option<Vec<WaveOutputs>>, Error> {
        match &mut self.verdicts {
            Some(verdicts) => self.runner.diff(batch, verdicts),
            None => self.runner.run(batch),
        }
    }

    /// Says whether every wavefront ran to its end.
    fn shade_vertices(&mut self, count: usize) -> Result<bool, Error> {
        (self.runner).check(&self.runner.shaders[0], self.draw.attributes.len())?;
        for start in (0..count).step_by(BATCH * LANES) {
            let batch = Batch::Vertices(start..count.min(start + BATCH * LANES));
            let Some(results) = self.shade(&batch)? else {
                return Ok(false);
            };
            for (first, result) in (start..).step_by(LANES).zip(results) {
                for export in &result.exports {
                    let number = match export.target {
                        target::POSITION => 0,
                        parameter @ target::PARAMETER.. => {
                            (parameter - target::PARAMETER) as usize + 1
                        }
                        _ => continue,
                    };
                    let outputs = self.vertices.len().max(number + 1);
                    self.vertices.resize_with(outputs, || vec![[0.0; 4]; count]);
                    for lane in lanes(export.lanes).filter(|lane| first + lane < count) {
                        self.vertices[number][first + lane][export.channel] =
                            f32::from_bits(export.values[lane]);
                    }
                }
            }
        }
        // A binary need not export a parameter that its source leaves undefined.
        let outputs = self.vertices.len().max(1 + self.runner.source_parameters);
        self.vertices.resize_with(outputs, || vec![[0.0; 4]; count]);
        Ok(true)
    }

    /// Says whether every wavefront ran to its end.
    fn shade_triangles(&mut self, indices: &[u32]) -> Result<bool, Error> {
        let given = if indices.is_empty() {
            usize::MAX
        } else {
            self.vertices.len() - 1
        };
        self.runner.check(&self.runner.shaders[1], given)?;
        for (number, corners) in (0..).zip(indices.as_chunks::<3>().0) {
            let at_corners = |output: &Vec<[f32; 4]>| corners.map(|at| output[at as usize]);
            let Some(triangle) = Triangle::new(at_corners(&self.vertices[0]), self.draw.size)
            else {
                continue;
            };
            if self.draw.culls[usize::from(triangle.faces_front)] {
                self.frame.culled += 1;
                continue;
            }
            let steps = |[first, second, third]: [[f32; 4]; 3]| {
                let towards = |other: [f32; 4]| [0, 1, 2, 3].map(|at| other[at] - first[at]);
                [first, towards(second), towards(third)].map(|corner| corner.map(f32::to_bits))
            };
            let parameters: Parameters = self.vertices[1..]
                .iter()
                .map(at_corners)
                .map(steps)
                .collect();
            for quad in triangle.quads() {
                if self.pending.len() == BATCH * LANES / 4 && !self.flush()? {
                    return Ok(false);
                }
                self.pending.push(PendingQuad {
                    quad,
                    triangle: number,
                    faces_front: triangle.faces_front,
                    samples: [0, 1, 2, 3].map(|at| triangle.sample(quad.pixel(at))),
                    parameters: parameters.clone(),
                });
            }
        }
        Ok(self.pending.is_empty() || self.flush()?)
    }

    fn flush(&mut self) -> Result<bool, Error> {
        let mut pending = std::mem::take(&mut self.pending);
        let Some(results) = self.shade(&Batch::Quads(&pending, self.vertices.len() - 1))? else {
            return Ok(false);
        };
        for (result, quads) in results.iter().zip(pending.chunks(LANES / 4)) {
            self.write(result, quads);
        }
        pending.clear();
        self.pending = pending;
        Ok(true)
    }

    /// Tests and writes one wavefront's pixels. Of a colour that is exported, a missing alpha is one.
    fn write(&mut self, result: &WaveOutputs, quads: &[PendingQuad]) {
        let mut colors = Vec::new();
        let mut depths = [None; LANES];
        for export in &result.exports {
            let values =
                lanes(export.lanes).map(|lane| (lane, f32::from_bits(export.values[lane])));
            let number = export.target as usize;
            if number < COLOR_TARGETS {
                colors.resize(colors.len().max(number + 1), [None; LANES]);
                for (lane, value) in values {
                    colors[number][lane].get_or_insert([0.0, 0.0, 0.0, 1.0])[export.channel] =
                        value;
                }
            } else if (export.target, export.channel) == (target::DEPTH, 0) {
                values.for_each(|(lane, value)| depths[lane] = Some(value));
            }
        }
        let size = self.draw.size;
        for (lane, pending) in (0..LANES).zip(quads.iter().flat_map(|it| [it; 4])) {
            let [x, y] = pending.quad.pixel(lane % 4);
            let at = (y * size[0] + x) as usize;
            let depth = depths[lane].unwrap_or(pending.samples[lane % 4].z);
            let is_live =
                pending.quad.covered >> (lane % 4) & 1 != 0 && result.live >> lane & 1 != 0;
            if !is_live || !self.passes_depth_test(at, depth.clamp(0.0, 1.0)) {
                continue;
            }
            for (target, colors) in self.frame.targets.iter_mut().zip(&colors) {
                if let Some(color) = colors[lane] {
                    target.get_or_insert_with(|| Picture::blank(size)).pixels[at] = color;
                }
            }
        }
    }

    /// A depth that passes is kept.
    fn passes_depth_test(&mut self, at: usize, depth: f32) -> bool {
        let Some([nearer, as_far, further]) = self.draw.depth else {
            return true;
        };
        let passes = match depth.partial_cmp(&self.depths[at]) {
            Some(Ordering::Less) => nearer,
            Some(Ordering::Equal) => as_far,
            order => order.is_some() && further,
        };
        if passes {
            self.depths[at] = depth;
        }
        passes
    }
}
