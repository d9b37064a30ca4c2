//! Attributes, and the values that are interpolated.

use wavestep_ir::shader::{pixel, table, target, vertex};
use wavestep_ir::{Intrinsic as I, Type, Value};

use super::stage::PRIMITIVE_MASK;
use super::{Result, Shader, floats};
use crate::{Channels, Stage, Varying};

// The built-ins that reach a fragment shader at a location, by their names among its varyings.
pub(super) const POINT_COORDINATE: &str = "gl_PointCoord";
pub(super) const PRIMITIVE_NUMBER: &str = "gl_PrimitiveID";
pub(super) const DISTANCES: [&str; 2] = ["gl_ClipDistance", "gl_CullDistance"];

/// How a pixel's input is interpolated.
#[derive(Clone, Copy, Debug)]
pub enum Weights {
    Flat,
    Linear,
    Perspective,
}

/// Where in the pixel it is.
#[derive(Clone, Copy, Debug)]
pub enum Position {
    Centre,
    Centroid,
    /// At the sample that the shader runs for.
    OwnSample,
    Sample(Value),
    /// So many pixels from the centre.
    Offset([Value; 2]),
}

impl Shader<'_> {
    /// The first `count` channels of an attribute or of an interpolated value, as floats.
    pub fn input(
        &mut self,
        location: u32,
        count: u32,
        channels: Channels,
        weights: Weights,
        position: Position,
    ) -> Result<Vec<Value>> {
        let limit = if self.stage == Stage::Vertex {
            table::ATTRIBUTES
        } else {
            target::PARAMETERS
        };
        if location >= limit || count > 4 {
            return Err(format!(
                "an input beyond location {}, or wider than a vector",
                limit - 1
            ));
        } else if !self.interface.inputs.contains(&location) {
            self.interface.inputs.push(location);
        }
        if channels != Channels::Float {
            self.interface.integer_inputs.insert(location, channels);
        }
        if self.stage != Stage::Vertex {
            let weights = self.weights(weights, position)?;
            return Ok(self.interpolate(weights, location, count));
        }
        Ok(self.attribute(location, count))
    }

    /// An input of a narrow or wide type, from the floats of its channels.
    pub fn input_scalar(&self, channels: &[Value], ty: Type) -> Value {
        match ty {
            Type::F16 => self.code.resize(channels[0], ty, false),
            _ => self.code.repack(channels, ty)[0],
        }
    }

    fn attribute(&mut self, location: u32, count: u32) -> Vec<Value> {
        let descriptor = self.descriptor(table::attribute(location), 4);
        let index = self.vertex_input(if self.linkage.instanced >> location & 1 != 0 {
            vertex::INSTANCE
        } else {
            vertex::INDEX
        });
        self.load_format(descriptor, index, count as usize)
    }

    /// The first `count` channels of a buffer's record, as floats.
    pub(super) fn load_format(&self, descriptor: Value, index: Value, count: usize) -> Vec<Value> {
        let (code, zero) = (&self.code, self.code.word(0));
        let args = [descriptor, index, zero, zero, zero];
        code.elements(code.call(I::StructBufferLoadFormat, &args, floats(count)))
    }

    /// I and J, which a flat input does without.
    pub(super) fn weights(
        &mut self,
        weights: Weights,
        position: Position,
    ) -> Result<Option<[Value; 2]>> {
        self.interface.is_per_sample |= matches!(position, Position::OwnSample);
        let centre = match weights {
            Weights::Flat => return Ok(None),
            Weights::Linear => pixel::LINEAR,
            Weights::Perspective => pixel::PERSPECTIVE,
        };
        let (bit, offset) = match position {
            Position::Centre => (centre, None),
            Position::Centroid => (centre + 1, None),
            Position::OwnSample => (centre - 1, None),
            Position::Offset(offset) => (centre, Some(offset)),
            Position::Sample(number) => {
                let (place, code) = (self.sample_position(number)?, &self.code);
                (centre, Some(place.map(|it| code.sub(it, code.float(0.5)))))
            }
        };
        let code = &self.code;
        let pair = code.at_start(|| code.elements(self.pixel_input(bit)));
        Ok(Some([pair[0], pair[1]].map(|weight| {
            offset.map_or(weight, |offset| {
                // Only at the start is the whole quad sure to run.
                let slopes =
                    code.at_start(|| [false, true].map(|it| self.derivative(weight, it, true)));
                code.add(weight, code.dot(&slopes, &offset))
            })
        })))
    }

    pub(super) fn interpolate(
        &self,
        weights: Option<[Value; 2]>,
        location: u32,
        count: u32,
    ) -> Vec<Value> {
        let code = &self.code;
        let channel = |channel| {
            let place = [
                code.word(channel),
                code.word(location),
                self.parameter(PRIMITIVE_MASK),
            ];
            let step =
                |intrinsic, own: &[Value]| code.call(intrinsic, &[own, &place].concat(), Type::F32);
            match weights {
                Some([i, j]) => step(I::InterpP2, &[step(I::InterpP1, &[i]), j]),
                None => step(I::InterpMov, &[code.word(2)]),
            }
        };
        (0..count).map(channel).collect()
    }

    /// The first of `count` locations for a built-in, above those of the fragment shader's own inputs.
    pub(super) fn reserve(&mut self, name: &str, count: u32) -> Result<u32> {
        if let Some(varying) = self.interface.varyings.get(name) {
            return Ok(varying.locations.start);
        }
        let start = self.spare_location;
        self.spare_location = start.saturating_add(count);
        if self.spare_location > target::PARAMETERS {
            return Err(format!("`{name}` with no location to spare"));
        }
        let varying = Varying {
            locations: start..self.spare_location,
            is_explicit: false,
            is_read: true,
        };
        self.interface.varyings.insert(name.into(), varying);
        Ok(start)
    }

    /// The first `count` clip or cull distances in a pixel. They are passed as one more varying.
    pub fn distances(&mut self, is_cull: bool, count: u32) -> Result<Vec<Value>> {
        let first = self.reserve(DISTANCES[usize::from(is_cull)], count.div_ceil(4))?;
        let mut values = Vec::new();
        for (location, done) in (first..).zip((0..count).step_by(4)) {
            values.extend(self.input(
                location,
                (count - done).min(4),
                Channels::Float,
                Weights::Perspective,
                Position::Centre,
            )?);
        }
        Ok(values)
    }
}
