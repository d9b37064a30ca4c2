//! What the vertex shader has exported, and the parameters that a primitive takes from that.

use wavestep_ir::shader::target;
use wavestep_job::{WaveOutputs, each_lane};

use crate::{Conventions, PrimitiveKind, Route, clip};

/// One parameter of a primitive: P0, P10 and P20.
pub(crate) type Parameter = [[u32; 4]; 3];

/// The exports of some whole instances.
pub(crate) struct Vertices {
    count: usize,
    /// By target from [`target::POSITION`] on, and then by vertex. Empty where nothing is exported.
    outputs: Vec<Vec<[f32; 4]>>,
}

/// What an output is until it is exported.
fn initial(output: u32) -> [f32; 4] {
    [f32::from(output == target::POINT_SIZE), 0.0, 0.0, 0.0]
}

impl Vertices {
    pub fn new(count: usize) -> Self {
        let outputs = Vec::new();
        Self { count, outputs }
    }

    /// Keeps the exports of a wavefront whose lane 0 has the vertex `first`.
    pub fn store(&mut self, first: usize, wave_size: usize, result: &WaveOutputs) {
        for export in &result.exports {
            let Some(at) = export.target.checked_sub(target::POSITION) else {
                continue;
            };
            let at = at as usize;
            self.outputs
                .resize(self.outputs.len().max(at + 1), Vec::new());
            self.outputs[at].resize(self.count, initial(export.target));
            let vertices = &mut self.outputs[at][first..self.count.min(first + wave_size)];
            for lane in each_lane(export.lanes) {
                if let Some(vertex) = vertices.get_mut(lane) {
                    vertex[export.channel] = f32::from_bits(export.values[lane]);
                }
            }
        }
    }

    /// One more than the last parameter that is exported.
    pub fn exported(&self) -> usize {
        let positions = (target::PARAMETER - target::POSITION) as usize;
        self.outputs.len().saturating_sub(positions)
    }

    fn output(&self, output: u32, vertex: usize) -> [f32; 4] {
        let all = self.outputs.get((output - target::POSITION) as usize);
        all.and_then(|it| it.get(vertex))
            .map_or(initial(output), |&it| it)
    }

    pub fn point_size(&self, vertex: usize) -> f32 {
        self.output(target::POINT_SIZE, vertex)[0]
    }

    pub fn edge_flag(&self, vertex: usize) -> bool {
        self.output(target::POINT_SIZE, vertex)[1].to_bits() & 1 != 0
    }

    pub fn layer_and_viewport(&self, vertex: usize) -> [u32; 2] {
        let [.., layer, viewport] = self.output(target::POINT_SIZE, vertex);
        [layer, viewport].map(f32::to_bits)
    }

    /// A vertex as clipping takes it.
    pub fn corner(&self, vertex: usize, conventions: Conventions) -> clip::Vertex {
        let [x, y, mut z, w] = self.output(target::POSITION, vertex).map(f64::from);
        if conventions.is_depth_signed {
            z = (z + w) / 2.0;
        }
        let distances = [0, 1].map(|at| self.output(target::DISTANCES + at, vertex));
        // An infinite distance cannot be interpolated.
        let distance = |at: usize| distances[at / 4][at % 4].clamp(f32::MIN, f32::MAX).into();
        clip::Vertex {
            position: [x, y, z, w],
            distances: std::array::from_fn(distance),
        }
    }

    /// A parameter of the primitive with this `number` and these `corners`.
    pub fn parameter(
        &self,
        route: Route,
        kind: PrimitiveKind,
        number: u32,
        corners: [usize; 3],
    ) -> Parameter {
        let constant = |bits| [bits, [0; 4], [0; 4]];
        let (location, kind) = match route {
            Route::Smooth(location) => (location, kind),
            Route::Flat(location) => (location, PrimitiveKind::Point),
            Route::Constant(values) => return constant(values.map(f32::to_bits)),
            Route::PrimitiveNumber => return constant([number, 0, 0, 0]),
            Route::PointCoordinate(is_flipped) => {
                // A point's I and J are its coordinate.
                let step = f32::from(kind == PrimitiveKind::Point);
                let [top, down] = if is_flipped {
                    [step, -step]
                } else {
                    [0.0, step]
                };
                let corners = [
                    [0.0, top, 0.0, 1.0],
                    [step, 0.0, 0.0, 0.0],
                    [0.0, down, 0.0, 0.0],
                ];
                return corners.map(|it| it.map(f32::to_bits));
            }
        };
        let at = |corner: usize| self.output(target::PARAMETER + location, corners[corner]);
        let first = at(0);
        let towards = |corner| {
            let other = at(corner);
            std::array::from_fn(|channel| (other[channel] - first[channel]).to_bits())
        };
        let first = first.map(f32::to_bits);
        match kind {
            PrimitiveKind::Point => constant(first),
            PrimitiveKind::Line => [first, towards(1), [0; 4]],
            PrimitiveKind::Triangle => [first, towards(1), towards(2)],
        }
    }
}
