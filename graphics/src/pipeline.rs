//! The order of the fixed-function steps around the two shaders.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Mutex;

use wavestep_job::{WaveOutputs, Workers};

use crate::assembly::{self, Named};
use crate::batch::{BATCH, Batch, VertexRun, Work};
use crate::clip::Vertex;
use crate::quads::{Pending, PendingQuad, Source};
use crate::raster::{Coverage, Point, Primitive, Quad, Window, sample_pattern};
use crate::vertices::Vertices;
use crate::{Frame, Geometry, PolygonMode, PrimitiveKind, State, TILE};

/// What runs a draw's two shaders.
pub trait Shaders {
    /// Why a draw cannot go on.
    type Error;

    /// The vertices or pixels of a wavefront.
    fn wave_size(&self) -> usize;

    /// How many host threads may build a batch's wavefronts. `None` is one for each core.
    fn threads(&self) -> Option<NonZeroUsize>;

    /// What each wavefront exports, unless one is stopped. Where there are many instances, batches
    /// of vertices may follow those of pixels.
    fn shade(&mut self, batch: &Batch<'_>) -> Result<Option<Vec<WaveOutputs>>, Self::Error>;

    /// Comes once, between the first vertices and the first pixels. Says how many parameters there
    /// are, if so many were `exported`.
    fn link(&mut self, exported: usize) -> Result<usize, Self::Error>;

    /// Comes before the first use of the [`TILE`] with this corner, so a frame can be filled as needed.
    fn prepare(&mut self, _frame: &mut Frame, _corner: [u32; 2]) {}
}

/// Why a draw ends early.
enum Halt<E> {
    Stopped,
    Failed(E),
}

/// The shaders, and what their batches are made with.
struct Dispatcher<'a, S> {
    shaders: &'a mut S,
    wave_size: usize,
    workers: Mutex<Workers>,
}

struct Pipeline<'a, S> {
    state: &'a State,
    dispatcher: Dispatcher<'a, S>,
    window: Window,
    samples: &'a [Point],
    /// The samples that may be written.
    enabled: Coverage,
    frame: Frame,
    /// For each of its tiles, row by row.
    is_prepared: Vec<bool>,
    pending: Pending,
    /// The pixels of line since the stipple's pattern started.
    stippled: u64,
}

/// A primitive before it is clipped.
struct Assembled<'v> {
    vertices: &'v Vertices,
    /// Among those, the provoking one first.
    corners: [usize; 3],
    /// Whether the edge from each corner bounds a polygon.
    boundary: [bool; 3],
    number: u32,
    instance: u32,
}

/// Draws into `frame`. There is no frame where a shader was stopped.
///
/// # Panics
///
/// If `state` does not say where its samples lie, or the planes of `frame` do not fit it.
pub fn render<S: Shaders>(
    state: &State,
    geometry: &Geometry,
    frame: Frame,
    shaders: &mut S,
) -> Result<Option<Frame>, S::Error> {
    let samples = sample_pattern(state).expect("each sample has a place");
    assert!(
        frame.fits(state),
        "a plane has a value for each sample of each pixel"
    );
    let mask = if state.masks_samples() {
        state.sample_mask
    } else {
        u32::MAX
    };
    let mut pipeline = Pipeline {
        state,
        dispatcher: Dispatcher {
            wave_size: shaders.wave_size(),
            shaders,
            workers: Mutex::default(),
        },
        window: Window::new(state, &samples),
        samples: &samples,
        enabled: Coverage::of_samples(mask),
        frame,
        is_prepared: vec![
            false;
            state
                .size
                .map(|it| it.div_ceil(TILE) as usize)
                .iter()
                .product()
        ],
        pending: Pending::new(state, samples.clone()),
        stippled: 0,
    };
    match pipeline.draw(geometry) {
        Ok(()) => Ok(Some(pipeline.frame)),
        Err(Halt::Stopped) => Ok(None),
        Err(Halt::Failed(error)) => Err(error),
    }
}

impl<S: Shaders> Dispatcher<'_, S> {
    fn shade(&mut self, work: Work<'_>) -> Result<Vec<WaveOutputs>, Halt<S::Error>> {
        let batch = Batch {
            work,
            wave_size: self.wave_size,
            threads: self.shaders.threads(),
            workers: &self.workers,
        };
        self.shaders
            .shade(&batch)
            .map_err(Halt::Failed)?
            .ok_or(Halt::Stopped)
    }

    fn shade_vertices(
        &mut self,
        indices: &[u32],
        instances: Range<u32>,
    ) -> Result<Vertices, Halt<S::Error>> {
        let count = indices.len() * instances.len();
        let mut vertices = Vertices::new(count);
        for start in (0..count).step_by(BATCH) {
            let part = start..count.min(start + BATCH);
            let results = self.shade(Work::Vertices(VertexRun {
                indices,
                first_instance: instances.start,
                part: part.clone(),
            }))?;
            for (first, result) in part.step_by(self.wave_size).zip(&results) {
                vertices.store(first, self.wave_size, result);
            }
        }
        Ok(vertices)
    }
}

impl<S: Shaders> Pipeline<'_, S> {
    /// Takes as many whole instances at a time as fit a batch, and at least one.
    fn draw(&mut self, geometry: &Geometry) -> Result<(), Halt<S::Error>> {
        let named = Named::new(&geometry.indices);
        let count = named.indices().len();
        if count == 0 || geometry.instances == 0 {
            return self.link(0);
        }
        let chunk = (BATCH / count).max(1);
        for first in (0..geometry.instances).step_by(chunk) {
            let instances = first..geometry.instances.min(first.saturating_add(chunk as u32));
            let vertices = self
                .dispatcher
                .shade_vertices(named.indices(), instances.clone())?;
            if first == 0 {
                self.link(vertices.exported())?;
            }
            for (start, instance) in (0..).step_by(count).zip(instances) {
                for (number, joined) in (0..).zip(assembly::join(self.state, &geometry.indices)) {
                    if joined.starts_strip {
                        self.stippled = 0;
                    }
                    self.rasterize(&Assembled {
                        vertices: &vertices,
                        corners: joined.indices.map(|it| start + named.position(it)),
                        boundary: joined.boundary,
                        number,
                        instance,
                    })?;
                }
            }
        }
        self.flush()
    }

    fn link(&mut self, exported: usize) -> Result<(), Halt<S::Error>> {
        let linked = self
            .dispatcher
            .shaders
            .link(exported)
            .map_err(Halt::Failed)?;
        let needs = &self.state.needs;
        let last = needs.point_coordinate.max(needs.primitive_number);
        self.pending.parameter_count = linked.max(last.map_or(0, |it| it as usize + 1));
        Ok(())
    }

    /// Draws what clipping and culling leave of a primitive.
    fn rasterize(&mut self, assembled: &Assembled<'_>) -> Result<(), Halt<S::Error>> {
        let Assembled {
            vertices, corners, ..
        } = *assembled;
        let state = self.state;
        let only = state.layer_and_viewport;
        if only.is_some_and(|it| it != vertices.layer_and_viewport(corners[0])) {
            return Ok(());
        }
        let corner = |at: usize| vertices.corner(corners[at], state.conventions);
        let primitive = match self.pending.kind {
            PrimitiveKind::Point => self
                .window
                .point(&corner(0), vertices.point_size(corners[0])),
            PrimitiveKind::Line => {
                if (state.line_rules.stipple).is_some_and(|it| it.restarts_each_line) {
                    self.stippled = 0;
                }
                self.window.line(&[corner(0), corner(1)])
            }
            PrimitiveKind::Triangle => {
                return self.rasterize_triangle(assembled, &[0, 1, 2].map(corner));
            }
        };
        primitive.map_or(Ok(()), |it| self.scan(assembled, &it))
    }

    /// One with no area faces back, and may still show its edges.
    fn rasterize_triangle(
        &mut self,
        assembled: &Assembled<'_>,
        corners: &[Vertex; 3],
    ) -> Result<(), Halt<S::Error>> {
        let state = self.state;
        let triangle = self.window.triangle(corners);
        let faces_front = triangle.as_ref().is_some_and(|it| it.faces_front);
        let mode = state.polygon_modes[usize::from(faces_front)];
        if state.culls[usize::from(faces_front)] {
            self.frame.culled += usize::from(triangle.is_some());
            return Ok(());
        } else if mode == PolygonMode::Fill {
            return triangle.map_or(Ok(()), |it| self.scan(assembled, &it));
        }
        if assembled.boundary[0] {
            self.stippled = 0;
        }
        let has_flags = state.needs.has_edge_flags && state.topology.takes_edge_flags();
        for (at, vertex) in assembled.corners.into_iter().enumerate() {
            let vertices = assembled.vertices;
            let part = if !assembled.boundary[at] || has_flags && !vertices.edge_flag(vertex) {
                None
            } else if mode == PolygonMode::Line {
                self.window.edge(corners, at)
            } else {
                (self.window).corner(corners, at, vertices.point_size(vertex))
            };
            if let Some(mut part) = part {
                part.faces_front = faces_front;
                part.planes.bias += triangle.as_ref().map_or(0.0, |it| it.planes.bias);
                self.scan(assembled, &part)?;
            }
        }
        Ok(())
    }

    /// Sends the quads that a primitive covers on their way to the pixel shader.
    fn scan(
        &mut self,
        assembled: &Assembled<'_>,
        primitive: &Primitive,
    ) -> Result<(), Halt<S::Error>> {
        let state = self.state;
        let samples = self.samples;
        let stipple = state.line_rules.stipple.zip(primitive.run);
        let stippled = self.stippled;
        self.stippled += stipple.map_or(0, |(_, run)| run.length());
        let tests_early = state.needs.tests_early && state.has_tests();
        let is_per_sample = state.needs.is_per_sample && state.samples > 1;
        // Whether the batch has this primitive among its sources.
        let mut is_listed = false;
        primitive.quads(samples, |Quad { corner, covered }| {
            let mut quad = Quad {
                corner,
                covered: covered.and(self.enabled),
            };
            if let Some(rectangles) = &state.clip_rectangles {
                quad.retain(|pixel| rectangles.admit(pixel));
            }
            if let Some((stipple, run)) = stipple {
                quad.retain(|pixel| stipple.admits(run, stippled, pixel));
            }
            self.prepare(corner);
            let passed = if tests_early {
                (self.frame).test_early(state, primitive, quad, samples)
            } else {
                quad.covered
            };
            if passed.is_empty() {
                return Ok(());
            } else if self.pending.quads.len() >= BATCH / 4 {
                self.flush()?;
                is_listed = false;
            }
            if !std::mem::replace(&mut is_listed, true) {
                self.list(assembled, primitive);
            }
            let source = self.pending.sources.len() as u32 - 1;
            let whole = PendingQuad {
                quad,
                passed,
                sample: None,
                source,
            };
            if is_per_sample {
                self.pending.quads.extend(whole.by_sample());
            } else {
                self.pending.quads.push(whole);
            }
            Ok(())
        })
    }

    fn prepare(&mut self, pixel: [u32; 2]) {
        let [column, row] = pixel.map(|it| it / TILE);
        let tile = row * self.state.size[0].div_ceil(TILE) + column;
        if !std::mem::replace(&mut self.is_prepared[tile as usize], true) {
            (self.dispatcher.shaders).prepare(&mut self.frame, [column * TILE, row * TILE]);
        }
    }

    /// Makes a primitive the batch's last source.
    fn list(&mut self, assembled: &Assembled<'_>, primitive: &Primitive) {
        let Assembled {
            vertices,
            corners,
            number,
            instance,
            ..
        } = *assembled;
        let pending = &mut self.pending;
        pending.sources.push(Source {
            planes: primitive.planes,
            faces_front: primitive.faces_front,
            number,
            instance,
        });
        let parameter =
            |at| vertices.parameter(self.state.route(at), pending.kind, number, corners);
        (pending.parameters).extend((0..pending.parameter_count as u32).map(parameter));
    }

    /// Shades and writes the quads that wait.
    fn flush(&mut self) -> Result<(), Halt<S::Error>> {
        if !self.pending.quads.is_empty() {
            let results = self.dispatcher.shade(Work::Quads(&self.pending))?;
            for (wave, result) in self.pending.waves(self.dispatcher.wave_size).zip(&results) {
                self.frame.write(self.state, wave, result);
            }
            self.pending.clear();
        }
        Ok(())
    }
}
