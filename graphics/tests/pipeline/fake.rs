//! Shaders that are closures, and a record of what they were given.

use std::convert::Infallible;
use std::num::NonZeroUsize;

use wavestep_graphics::{Batch, Frame, Geometry, Input, Item, Shaders, State, render};
use wavestep_ir::shader::target;
use wavestep_job::{Export, LANES, WaveOutputs, each_lane};

/// What a lane exports: targets, each with its first channels.
pub type Exports = Vec<(u32, Vec<u32>)>;

/// A triangle that covers the whole viewport, clockwise with row 0 on top.
pub const WHOLE: [[f32; 4]; 3] = [
    [-1.0, -1.0, 0.5, 1.0],
    [3.0, -1.0, 0.5, 1.0],
    [-1.0, 3.0, 0.5, 1.0],
];

/// What a live lane was given.
#[derive(Clone, Debug, PartialEq)]
pub struct Lane {
    pub item: Item,
    pub inputs: Vec<u32>,
    pub parameters: Vec<[[u32; 4]; 3]>,
}

pub struct Fake<'f> {
    pub vertex: Box<dyn Fn(u32, u32) -> Exports + 'f>,
    /// It discards a pixel by exporting nothing.
    pub pixel: Box<dyn Fn(&Lane) -> Exports + 'f>,
    pub inputs: Vec<Input>,
    pub wave_size: usize,
    pub threads: usize,
    /// By stage.
    pub lanes: [Vec<Lane>; 2],
    /// The stage and the wavefronts of each batch.
    pub batches: Vec<[usize; 2]>,
    /// How many batches came before each call of `link`.
    pub links: Vec<usize>,
}

pub fn floats(target: u32, values: &[f32]) -> (u32, Vec<u32>) {
    (target, values.iter().map(|it| it.to_bits()).collect())
}

/// The position of a place in a picture of `size` by `size` pixels.
pub fn at(size: u32, [x, y]: [f32; 2]) -> [f32; 4] {
    [
        2.0 * x / size as f32 - 1.0,
        2.0 * y / size as f32 - 1.0,
        0.5,
        1.0,
    ]
}

impl Lane {
    pub fn floats(&self) -> Vec<f32> {
        self.inputs.iter().map(|&it| f32::from_bits(it)).collect()
    }

    /// Its x and y, and its primitive's number.
    pub fn place(&self) -> [u32; 3] {
        let Item::Pixel {
            at: [x, y],
            primitive,
            ..
        } = self.item
        else {
            panic!("{} is no pixel", self.item);
        };
        [x, y, primitive]
    }
}

impl<'f> Fake<'f> {
    /// Vertices with these positions, and their index as parameter 0. Pixels are white.
    pub fn new(positions: &'f [[f32; 4]]) -> Self {
        Self::with(positions, |index| {
            vec![floats(target::PARAMETER, &[index as f32])]
        })
    }

    /// The same with `more` exports in place of that parameter.
    pub fn with(positions: &'f [[f32; 4]], more: impl Fn(usize) -> Exports + 'f) -> Self {
        Self {
            vertex: Box::new(move |index, _| {
                let position = floats(
                    target::POSITION,
                    &positions[index as usize % positions.len()],
                );
                [vec![position], more(index as usize)].concat()
            }),
            pixel: Box::new(|_| vec![floats(target::COLOR, &[1.0; 4])]),
            inputs: Vec::new(),
            wave_size: LANES,
            threads: 1,
            lanes: Default::default(),
            batches: Vec::new(),
            links: Vec::new(),
        }
    }

    pub fn reading(mut self, inputs: &[Input]) -> Self {
        self.inputs = inputs.to_vec();
        self
    }

    pub fn shading(mut self, pixel: impl Fn(&Lane) -> Exports + 'f) -> Self {
        self.pixel = Box::new(pixel);
        self
    }

    pub fn render(
        &mut self,
        state: &State,
        indices: &[u32],
        instances: u32,
        frame: Frame,
    ) -> Frame {
        let indices = indices.to_vec();
        let Ok(frame) = render(state, &Geometry { indices, instances }, frame, self);
        frame.unwrap()
    }

    /// Draws the first `count` vertices.
    pub fn draw(&mut self, state: &State, count: u32, frame: Frame) -> Frame {
        self.render(state, &Vec::from_iter(0..count), 1, frame)
    }

    /// The pixels that the first `count` vertices shade, in rising order of x and then y.
    pub fn pixels(mut self, state: &State, count: u32) -> Vec<Lane> {
        let length = (state.size[0] * state.size[1] * state.samples) as usize;
        let depths = vec![1.0; length];
        self.draw(
            state,
            count,
            Frame {
                depths,
                ..Frame::default()
            },
        );
        let [_, mut pixels] = self.lanes;
        pixels.sort_by_key(Lane::place);
        pixels
    }

    /// Their x and y.
    pub fn places(self, state: &State, count: u32) -> Vec<[u32; 2]> {
        let pixels = self.pixels(state, count);
        pixels
            .iter()
            .map(Lane::place)
            .map(|[x, y, _]| [x, y])
            .collect()
    }
}

/// Joins a lane's exports to those of the lanes before it.
fn export(outputs: &mut WaveOutputs, lane: usize, exports: Exports) {
    outputs.live |= u64::from(!exports.is_empty()) << lane;
    for (target, values) in exports {
        for (channel, value) in values.into_iter().enumerate() {
            let all = &mut outputs.exports;
            let found = all
                .iter()
                .position(|it| it.target == target && it.channel == channel);
            let position = found.unwrap_or_else(|| {
                all.push(Export {
                    target,
                    channel,
                    lanes: 0,
                    values: [0xdead; LANES],
                });
                all.len() - 1
            });
            all[position].lanes |= 1 << lane;
            all[position].values[lane] = value;
        }
    }
}

impl Shaders for Fake<'_> {
    type Error = Infallible;

    fn wave_size(&self) -> usize {
        self.wave_size
    }

    fn threads(&self) -> Option<NonZeroUsize> {
        NonZeroUsize::new(self.threads)
    }

    fn shade(&mut self, batch: &Batch<'_>) -> Result<Option<Vec<WaveOutputs>>, Infallible> {
        let stage = batch.stage();
        let inputs = if stage == 0 {
            Input::of_vertex(1)
        } else {
            self.inputs.clone()
        };
        let waves = batch.waves(&inputs, |_, channel, index, instance| {
            [index, instance, 0, 1][channel]
        });
        self.batches.push([stage, waves.len()]);
        let mut results = vec![WaveOutputs::default(); waves.len()];
        for (number, wave) in waves.iter().enumerate() {
            for at in each_lane(wave.live) {
                let lane = Lane {
                    item: batch.item(number, at).unwrap(),
                    inputs: wave.rows.iter().map(|row| row[at]).collect(),
                    parameters: wave.quads.get(at / 4).map_or(Vec::new(), |it| it.to_vec()),
                };
                assert_eq!(lane.parameters.len(), batch.parameters());
                let exports = if stage == 0 {
                    (self.vertex)(lane.inputs[0], lane.inputs[3])
                } else {
                    (self.pixel)(&lane)
                };
                export(&mut results[number], at, exports);
                self.lanes[stage].push(lane);
            }
        }
        Ok(Some(results))
    }

    fn link(&mut self, exported: usize) -> Result<usize, Infallible> {
        self.links.push(self.batches.len());
        Ok(exported)
    }
}
