//! Gathers an entry point's outputs by target, and exports them.

use std::collections::BTreeMap;

use wavestep_ir::shader::target;
use wavestep_ir::{Constant, Intrinsic as I, Type, Value};

use super::inputs::{DISTANCES, POINT_COORDINATE, PRIMITIVE_NUMBER};
use super::{Result, Shader, is_float, variant, width};
use crate::{Channels, Stage};

const MAX_DISTANCES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub enum Output {
    Position,
    PointSize,
    ClipDistances,
    CullDistances,
    Depth,
    Stencil,
    SampleMask,
    /// A varying or a colour, by its first channel counted through all locations.
    Located(u32, Channels),
    /// Likewise, what colour 0 is blended with.
    SecondSource(u32),
}

#[derive(Default)]
pub(super) struct Outputs {
    targets: BTreeMap<u32, [Option<Value>; 4]>,
    /// Those that clip, and those that cull.
    distances: [Vec<Value>; 2],
}

impl Shader<'_> {
    /// The floats in which a scalar leaves for an export or a texel.
    pub(super) fn output_channels(&self, value: Value, channels: Channels) -> Vec<Value> {
        let (code, ty) = (&self.code, self.code.ty(value));
        let is_signed = channels == Channels::Signed;
        match ty {
            Type::F16 => vec![code.resize(value, Type::F32, false)],
            _ if width(ty) < 32 => {
                code.repack(&[code.resize(value, Type::I32, is_signed)], Type::F32)
            }
            _ => code.repack(&[value], Type::F32),
        }
    }

    /// Puts `values` in the channels from `first` on, which are counted through all targets.
    fn place(&mut self, first: u32, values: &[Value], channels: Channels) {
        let mut at = first;
        for &value in values {
            for word in self.output_channels(value, channels) {
                self.outputs.targets.entry(at / 4).or_default()[at as usize % 4] = Some(word);
                if !is_float(self.code.ty(value)) {
                    *self.interface.integer_outputs.entry(at / 4).or_default() |= 1 << (at % 4);
                }
                at += 1;
            }
        }
    }

    /// Whether the fragment shader has a built-in at a location, and so reads no varying there.
    fn is_reserved(&self, location: u32) -> bool {
        let names = [POINT_COORDINATE, PRIMITIVE_NUMBER]
            .into_iter()
            .chain(DISTANCES);
        let mut theirs = names.filter_map(|it| self.linkage.varyings.get(it));
        theirs.any(|it| it.locations.contains(&location))
    }

    pub fn output(&mut self, output: Output, values: &[Value]) -> Result<()> {
        let words: u32 = (values
            .iter()
            .map(|&it| width(self.code.ty(it)).div_ceil(32)))
        .sum();
        let fits = |first: u32, locations: u32| first.saturating_add(words) <= 4 * locations;
        let first = match (self.stage, output) {
            (Stage::Vertex, Output::Position) if words == 4 => 4 * target::POSITION,
            (Stage::Vertex, Output::PointSize) if self.linkage.ignores_point_size => return Ok(()),
            (Stage::Vertex, Output::PointSize) if words == 1 => 4 * target::POINT_SIZE,
            (Stage::Vertex, Output::ClipDistances | Output::CullDistances) => {
                let is_cull = matches!(output, Output::CullDistances);
                self.outputs.distances[usize::from(is_cull)] = values.to_vec();
                return Ok(());
            }
            (Stage::Vertex, Output::Located(first, channels))
                if fits(first, target::PARAMETERS) =>
            {
                if !self.is_reserved(first / 4) {
                    self.place(4 * target::PARAMETER + first, values, channels);
                }
                return Ok(());
            }
            (Stage::Fragment, Output::Depth) if words == 1 => 4 * target::DEPTH,
            (Stage::Fragment, Output::Stencil) if words == 1 => 4 * target::DEPTH + 1,
            (Stage::Fragment, Output::SampleMask) if words == 1 => 4 * target::DEPTH + 2,
            (Stage::Fragment, Output::Located(..)) if words as usize > values.len() => {
                return Err("a colour of 64-bit numbers".into());
            }
            (Stage::Fragment, Output::Located(first, channels)) if fits(first, target::DEPTH) => {
                if channels == Channels::Signed {
                    self.interface.signed_targets.insert(first / 4);
                }
                self.place(4 * target::COLOR + first, values, channels);
                return Ok(());
            }
            (Stage::Fragment, Output::SecondSource(first)) if fits(first, 1) => {
                self.interface.has_second_source = true;
                4 * (target::COLOR + 1) + first
            }
            (_, Output::Located(first, _) | Output::SecondSource(first)) => {
                return Err(format!("an output at location {}", first / 4));
            }
            _ => {
                let name = variant(&output);
                return Err(format!(
                    "the output `{name}` in this stage, or of this size"
                ));
            }
        };
        self.place(first, values, Channels::Float);
        Ok(())
    }

    fn place_distances(&mut self) -> Result<()> {
        let distances = std::mem::take(&mut self.outputs.distances);
        let all = distances.concat();
        if all.len() > MAX_DISTANCES {
            return Err(format!("more than {MAX_DISTANCES} clip and cull distances"));
        } else if !all.is_empty() {
            let size = [Some(self.code.float(1.0)), None, None, None];
            self.outputs
                .targets
                .entry(target::POINT_SIZE)
                .or_insert(size);
            self.place(4 * target::DISTANCES, &all, Channels::Float);
        }
        self.interface.distances = distances.each_ref().map(|it| it.len() as u32);
        for (name, mut values) in DISTANCES.into_iter().zip(distances) {
            let theirs = self.linkage.varyings.get(name).map(|it| &it.locations);
            if let Some(locations) =
                theirs.filter(|it| it.end <= target::PARAMETERS && !it.is_empty())
            {
                values.resize(4 * locations.len(), self.code.float(0.0));
                self.place(
                    4 * (target::PARAMETER + locations.start),
                    &values,
                    Channels::Float,
                );
            }
        }
        Ok(())
    }

    /// Ends the shader with its outputs.
    pub fn export(&mut self) -> Result<()> {
        let is_pixel = self.stage == Stage::Fragment;
        if self.code.block.get().is_none() || self.stage == Stage::Compute {
            return Ok(());
        } else if !is_pixel {
            self.place_distances()?;
            let undefined = (self.code.function.get_mut()).constant(Type::F32, Constant::Undef);
            let position = self.outputs.targets.entry(target::POSITION);
            position.or_insert([Some(undefined); 4]);
        } else if self.outputs.targets.is_empty() {
            self.outputs.targets.insert(target::NULL, [None; 4]);
        }
        let (code, targets) = (&self.code, &self.outputs.targets);
        let last = targets.keys().rfind(|&&it| it < target::PARAMETER);
        for (number, channels) in targets {
            let mask = channels
                .iter()
                .rfold(0, |mask, it| mask << 1 | u32::from(it.is_some()));
            let mut args = vec![code.word(*number), code.word(mask)];
            args.extend(channels.map(|it| it.unwrap_or(code.float(0.0))));
            let is_last = Some(number) == last;
            args.extend([is_last, is_last && is_pixel].map(|it| code.boolean(it)));
            code.call(I::Export, &args, Type::Void);
        }
        Ok(())
    }
}
