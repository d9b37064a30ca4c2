//! What the fixed-function hardware puts in each of a shader's first registers.

use std::cell::OnceCell;
use std::cmp::Ordering;

use wavestep_ir::shader::{pixel, r600_pixel, vertex};
use wavestep_isa::r600::PixelInputs;
use wavestep_job::LANES;

use crate::Row;
use crate::interpolate::{Location, Quantity, each, evaluate};
use crate::quads::{PendingQuad, Wave};

/// What one VGPR, or one channel of a register, starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// Nothing of use.
    Zero,
    /// The vertex's index.
    VertexIndex,
    /// The number of its instance.
    Instance,
    /// A location and a channel.
    Attribute(usize, usize),
    /// A word of the input with this bit in `SPI_PS_INPUT_ADDR`.
    Pixel(usize, usize),
    /// 1.0 for a primitive that faces front, and else -1.0.
    Facing,
    /// In per-sample shading, the number of the sample.
    SampleNumber,
    /// The pixel's column or row, as an integer.
    Coordinate(usize),
    /// The layer of the targets.
    Layer,
    /// An attribute and a channel, with the weights of this bit, or flat.
    Parameter(usize, usize, Option<usize>),
}

impl Input {
    /// The vertex's index, two that are unused and its instance; then these `attributes`, already fetched.
    pub fn of_vertex(attributes: usize) -> Vec<Input> {
        let mut inputs = vec![Input::Zero; 4];
        inputs[vertex::INDEX as usize] = Input::VertexIndex;
        inputs[vertex::INSTANCE as usize] = Input::Instance;
        inputs.extend((0..4 * attributes).map(|at| Input::Attribute(at / 4, at % 4)));
        inputs
    }

    /// For a pixel shader of gfx6 or gfx7, from `SPI_PS_INPUT_ENA` and `SPI_PS_INPUT_ADDR`.
    pub fn of_si_pixel([enabled, allocated]: [u32; 2]) -> Vec<Input> {
        let bits = (0..pixel::WIDTHS.len()).filter(|bit| allocated >> bit & 1 != 0);
        let words =
            bits.flat_map(|bit| (0..pixel::WIDTHS[bit] as usize).map(move |word| (bit, word)));
        words
            .map(|(bit, word)| {
                if enabled >> bit & 1 != 0 {
                    Input::Pixel(bit, word)
                } else {
                    Input::Zero
                }
            })
            .collect()
    }

    /// For a pixel shader of the R600 family that has so many `registers`. Before Evergreen the
    /// `interpolated` parameters come first, and from then on there are weights.
    pub fn of_r600_pixel(interpolated: Option<PixelInputs>, registers: usize) -> Vec<Input> {
        let mut inputs = Vec::new();
        let mut put = |first: u32, values: &[Input]| {
            let channels = first as usize..first as usize + values.len();
            inputs.resize(inputs.len().max(channels.end), Input::Zero);
            inputs[channels].copy_from_slice(values);
        };
        let position = if let Some(given) = interpolated {
            let count = u32::from(given.count.min(32));
            for at in 0..count {
                let is_linear = given.linear >> at & 1 != 0;
                let bit = if is_linear {
                    pixel::LINEAR
                } else {
                    pixel::PERSPECTIVE
                };
                let weights = (given.flat >> at & 1 == 0).then_some(bit);
                put(
                    4 * at,
                    &each(|channel| Input::Parameter(at as usize, channel, weights)),
                );
            }
            4 * count
        } else {
            let centre = [pixel::PERSPECTIVE, pixel::LINEAR];
            let weights = |bits: [usize; 2]| each(|at| Input::Pixel(bits[at / 2], at % 2));
            put(r600_pixel::CENTRE, &weights(centre));
            put(r600_pixel::CENTROID, &weights(centre.map(|bit| bit + 1)));
            put(r600_pixel::SAMPLE, &weights(centre.map(|bit| bit - 1)));
            r600_pixel::POSITION
        };
        put(
            position,
            &each(|axis| Input::Pixel(pixel::POSITION + axis, 0)),
        );
        put(position + r600_pixel::FACING, &[Input::Facing]);
        put(
            position + r600_pixel::COVERAGE,
            &[Input::Pixel(pixel::COVERAGE, 0)],
        );
        put(position + r600_pixel::SAMPLE_NUMBER, &[Input::SampleNumber]);
        inputs.truncate(registers.saturating_mul(4));
        inputs
    }
}

/// The inputs that are weights, whose bits come first.
const WEIGHTS: usize = pixel::LINEAR + 2;

/// Computes the rows of one wavefront of pixels.
pub(crate) struct PixelRows<'a> {
    wave: Wave<'a>,
    /// I and J by their bit, kept for the parameters that share them.
    weights: [OnceCell<[[f32; LANES]; 2]>; WEIGHTS],
}

impl<'a> PixelRows<'a> {
    pub fn new(wave: Wave<'a>) -> Self {
        let weights = Default::default();
        Self { wave, weights }
    }

    pub fn row(&self, input: Input) -> Row {
        let pending = self.wave.pending;
        let faces_front = |quad: &PendingQuad| pending.source(quad).faces_front;
        let sample = |quad: &PendingQuad| u32::from(quad.sample.unwrap_or(0));
        match input {
            Input::Pixel(pixel::PULL, word) => bits(self.pull(word)),
            Input::Pixel(bit, word) if bit < WEIGHTS => bits(self.weight(bit, word)),
            Input::Pixel(bit @ pixel::POSITION..pixel::FACE, _) => {
                let axes = [Quantity::X, Quantity::Y, Quantity::Depth, Quantity::W];
                bits(evaluate(
                    self.wave,
                    axes[bit - pixel::POSITION],
                    pending.needs.position,
                ))
            }
            Input::Pixel(pixel::FACE, _) => self.by_quad(|it, _| [faces_front(it).into(); 4]),
            Input::Pixel(pixel::ANCILLARY, _) => {
                self.by_quad(|it, _| [pending.layer << 16 | sample(it) << 8; 4])
            }
            Input::Pixel(pixel::COVERAGE, _) => {
                self.by_quad(|it, _| each(|at| it.quad.covered.samples_of(at)))
            }
            Input::Pixel(pixel::FIXED_POSITION, _) => {
                self.by_quad(|it, _| each(|at| it.quad.pixel(at)).map(|[x, y]| y << 16 | x))
            }
            Input::Facing => {
                self.by_quad(|it, _| [[-1f32, 1.0][usize::from(faces_front(it))].to_bits(); 4])
            }
            Input::SampleNumber => self.by_quad(|it, _| [sample(it); 4]),
            Input::Coordinate(axis) => self.by_quad(|it, _| each(|at| it.quad.pixel(at)[axis])),
            Input::Layer => [pending.layer; LANES],
            Input::Parameter(attribute, channel, bit) => self.parameter(attribute, channel, bit),
            _ => [0; LANES],
        }
    }

    /// `values` is given each quad, and its first lane.
    fn by_quad(&self, values: impl Fn(&PendingQuad, usize) -> [u32; 4]) -> Row {
        let mut row = [0; LANES];
        let places = row.as_chunks_mut::<4>().0.iter_mut();
        for (number, (lanes, quad)) in places.zip(self.wave.quads).enumerate() {
            *lanes = values(quad, 4 * number);
        }
        row
    }

    /// Unless shading is per sample, the weights at the sample are those at the centre.
    fn weight(&self, bit: usize, word: usize) -> [f32; LANES] {
        let (centre, quantity) = if bit < pixel::PULL {
            (pixel::PERSPECTIVE, Quantity::Perspective(word))
        } else {
            (pixel::LINEAR, Quantity::Linear(word))
        };
        let location = match bit.cmp(&centre) {
            Ordering::Less => Location::Shaded,
            Ordering::Equal => self.centre(),
            Ordering::Greater => Location::Centroid,
        };
        evaluate(self.wave, quantity, location)
    }

    fn centre(&self) -> Location {
        if self.wave.pending.needs.keeps_centres {
            Location::Centre
        } else {
            Location::Shaded
        }
    }

    fn pull(&self, word: usize) -> [f32; LANES] {
        let w = evaluate(self.wave, Quantity::W, self.centre());
        let above = if word < 2 {
            self.weight(pixel::PERSPECTIVE, word)
        } else {
            [1.0; LANES]
        };
        let used = 4 * self.wave.quads.len();
        std::array::from_fn(|lane| {
            if lane < used {
                above[lane] / w[lane]
            } else {
                0.0
            }
        })
    }

    fn parameter(&self, attribute: usize, channel: usize, weights: Option<usize>) -> Row {
        let corners = |quad: &PendingQuad| {
            let found = self.wave.pending.parameters(quad).get(attribute);
            found.map_or([0; 3], |it| {
                [it[0][channel], it[1][channel], it[2][channel]]
            })
        };
        let Some(bit) = weights else {
            return self.by_quad(|quad, _| [corners(quad)[0]; 4]);
        };
        let [i, j] = self.weights[bit].get_or_init(|| [0, 1].map(|word| self.weight(bit, word)));
        self.by_quad(|quad, lane| {
            let [first, second, third] = corners(quad).map(f32::from_bits);
            each(|at| (first + i[lane + at] * second + j[lane + at] * third).to_bits())
        })
    }
}

fn bits(values: [f32; LANES]) -> Row {
    values.map(f32::to_bits)
}
