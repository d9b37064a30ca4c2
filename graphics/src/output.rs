//! The output merger: takes a wavefront's exports through coverage and the late tests into the frame.
//!
//! Lanes are taken in order, which is that of their primitives.

use std::borrow::Cow;

use wavestep_ir::shader::target;
use wavestep_job::{Export, LANES, WaveOutputs, each_lane};

use crate::depth_stencil::Fragment;
use crate::interpolate::{Location, Quantity, each, evaluate};
use crate::quads::Wave;
use crate::raster::Coverage;
use crate::{COLOR_TARGETS, Frame, MAX_SAMPLES, Row, State, TargetKind};

/// The channels of [`target::DEPTH`].
const DEPTH: usize = 0;
const STENCIL_REFERENCE: usize = 1;
const SAMPLE_MASK: usize = 2;

/// All that was exported to one channel of a target.
struct Channel<'a> {
    lanes: u64,
    values: Cow<'a, Row>,
}

/// One wavefront that has been shaded.
struct Shaded<'a> {
    state: &'a State,
    wave: Wave<'a>,
    exports: &'a [Export],
    /// The covered lanes that were not discarded.
    live: u64,
    /// Where each lane's pixel is in a picture.
    offsets: [usize; LANES],
}

impl Channel<'_> {
    fn get(&self, lane: usize) -> Option<u32> {
        (self.lanes >> lane & 1 != 0).then(|| self.values[lane])
    }

    /// Those of `lanes` that have exported nothing, or a value that `holds`.
    fn keep(&self, lanes: u64, holds: impl Fn(u32) -> bool) -> u64 {
        let failed = each_lane(lanes & self.lanes).filter(|&lane| !holds(self.values[lane]));
        failed.fold(lanes, |lanes, lane| lanes & !(1 << lane))
    }
}

impl Frame {
    /// Tests and writes one wavefront's pixels.
    pub(crate) fn write(&mut self, state: &State, wave: Wave<'_>, result: &WaveOutputs) {
        let mut shaded = Shaded {
            state,
            wave,
            exports: &result.exports,
            live: result.live & wave.lanes(Coverage::pixels),
            offsets: [0; LANES],
        };
        for (lanes, it) in shaded.offsets.as_chunks_mut().0.iter_mut().zip(wave.quads) {
            *lanes = each(|pixel| state.offset(it.quad.pixel(pixel), 0));
        }
        // By sample, the lanes that write it.
        let mut writers = [0; MAX_SAMPLES];
        let writers = &mut writers[..state.samples as usize];
        for (sample, lanes) in writers.iter_mut().enumerate() {
            *lanes = shaded.covering(sample);
            if *lanes != 0 && state.has_tests() && !state.needs.tests_early {
                *lanes = shaded.test(self, sample, *lanes);
            }
            self.passed += u64::from(lanes.count_ones());
        }
        let count = if state.needs.has_second_source {
            1
        } else {
            COLOR_TARGETS
        };
        for (number, plane) in self.targets[..count].iter_mut().enumerate() {
            shaded.write_color(number, plane, writers);
        }
    }
}

impl Shaded<'_> {
    /// A later export replaces an earlier one. The lanes with none have `default`.
    fn channel(&self, target: u32, channel: usize, default: u32) -> Channel<'_> {
        let all = self.exports.iter();
        let exports = all.filter(|it| it.target == target && it.channel == channel);
        if let Some(last) = exports
            .clone()
            .next_back()
            .filter(|it| self.live & !it.lanes == 0)
        {
            return Channel {
                lanes: last.lanes,
                values: Cow::Borrowed(&last.values),
            };
        }
        let mut values = [default; LANES];
        let mut lanes = 0;
        for export in exports {
            lanes |= export.lanes;
            for lane in each_lane(export.lanes) {
                values[lane] = export.values[lane];
            }
        }
        Channel {
            lanes,
            values: Cow::Owned(values),
        }
    }

    /// A missing alpha is one, and any other missing channel zero.
    fn color(&self, number: usize) -> [Channel<'_>; 4] {
        let is_integer = self.state.targets[number].kind == TargetKind::Integer;
        let defaults = [0, 0, 0, if is_integer { 1 } else { 1f32.to_bits() }];
        each(|at| self.channel(target::COLOR + number as u32, at, defaults[at]))
    }

    fn lanes_exporting(&self, target: u32) -> u64 {
        let exports = self.exports.iter().filter(|it| it.target == target);
        exports.fold(0, |lanes, it| lanes | it.lanes)
    }

    /// The lanes that still cover `sample` after the shader's mask and alpha to coverage.
    fn covering(&self, sample: usize) -> u64 {
        let state = self.state;
        let mut lanes = self.live & self.wave.lanes(|it| it.pixels_with(sample));
        if !state.masks_samples() {
            return lanes;
        }
        if self.lanes_exporting(target::DEPTH) != 0 {
            let masks = self.channel(target::DEPTH, SAMPLE_MASK, 0);
            lanes = masks.keep(lanes, |mask| mask >> sample & 1 != 0);
        }
        if state.alpha_to_coverage && state.targets[0].kind != TargetKind::Integer {
            let threshold = match state.samples {
                1 => 0.5,
                samples => sample as f32 / samples as f32,
            };
            let alphas = self.channel(target::COLOR, 3, 0);
            lanes = alphas.keep(lanes, |alpha| f32::from_bits(alpha) > threshold);
        }
        lanes
    }

    /// Those of `lanes` whose `sample` passes the tests of stencil and depth.
    fn test(&self, frame: &mut Frame, sample: usize, lanes: u64) -> u64 {
        let interpolated = evaluate(self.wave, Quantity::Depth, Location::Sample(sample));
        let depths = self.channel(target::DEPTH, DEPTH, 0);
        let references = self.channel(target::DEPTH, STENCIL_REFERENCE, 0);
        let first = self.state.offset([0, 0], sample);
        let mut passed = 0;
        for lane in each_lane(lanes) {
            let fragment = Fragment {
                offset: first + self.offsets[lane],
                depth: depths.get(lane).map_or(interpolated[lane], f32::from_bits),
                faces_front: self
                    .wave
                    .pending
                    .source(&self.wave.quads[lane / 4])
                    .faces_front,
                reference: references.get(lane).map(|it| it as u8),
            };
            passed |= u64::from(frame.test(self.state, &fragment)) << lane;
        }
        passed
    }

    fn write_color(&self, number: usize, plane: &mut Option<Vec<[u32; 4]>>, writers: &[u64]) {
        let state = self.state;
        let settings = &state.targets[number];
        let exporting = self.lanes_exporting(target::COLOR + number as u32);
        if settings.write_mask & 0xf == 0 || writers.iter().all(|it| it & exporting == 0) {
            return;
        }
        let plane = plane.get_or_insert_with(|| vec![[0; 4]; state.area() * writers.len()]);
        let color = self.color(number);
        let [red, green, blue, alpha] = each(|at| &*color[at].values);
        let source = |lane: usize| [red[lane], green[lane], blue[lane], alpha[lane]];
        let second = settings.blend.map(|_| self.color(1));
        for (picture, writers) in plane.chunks_mut(state.area()).zip(writers) {
            let lanes = each_lane(writers & exporting);
            if settings.is_plain() {
                lanes.for_each(|lane| picture[self.offsets[lane]] = source(lane));
                continue;
            }
            for lane in lanes {
                let second = second
                    .as_ref()
                    .map_or([0; 4], |it| each(|at| it[at].values[lane]));
                let stored = &mut picture[self.offsets[lane]];
                *stored = settings.merge([source(lane), second], *stored, state.blend_constant);
            }
        }
    }
}
