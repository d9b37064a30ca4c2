//! Blending, logic operations, clamping and write masks: what a colour makes of the one that is stored.

use crate::{Blend, BlendOp, Factor, LogicOp, Target, TargetKind};

const ALPHA: usize = 3;

/// The colours that a factor can name.
struct Operands {
    source: [f32; 4],
    second_source: [f32; 4],
    destination: [f32; 4],
    constant: [f32; 4],
}

impl TargetKind {
    /// Brings a value within what the target holds. A normalized one has zero for a NaN.
    fn clamp(self, value: f32) -> f32 {
        match self {
            Self::Float | Self::Integer => value,
            _ if value.is_nan() => 0.0,
            Self::Unorm => value.clamp(0.0, 1.0),
            Self::Snorm => value.clamp(-1.0, 1.0),
        }
    }
}

impl Operands {
    fn factor(&self, factor: Factor, channel: usize) -> f32 {
        match factor {
            Factor::Zero => 0.0,
            Factor::Source => self.source[channel],
            Factor::SourceAlpha => self.source[ALPHA],
            Factor::Destination => self.destination[channel],
            Factor::DestinationAlpha => self.destination[ALPHA],
            Factor::SourceAlphaSaturated if channel == ALPHA => 1.0,
            Factor::SourceAlphaSaturated => self.source[ALPHA].min(1.0 - self.destination[ALPHA]),
            Factor::Constant => self.constant[channel],
            Factor::ConstantAlpha => self.constant[ALPHA],
            Factor::SecondSource => self.second_source[channel],
            Factor::SecondSourceAlpha => self.second_source[ALPHA],
        }
    }

    fn blend(&self, Blend { op, factors }: Blend, channel: usize) -> f32 {
        let values = [self.source[channel], self.destination[channel]];
        let product = |at: usize| match factors[at] {
            // Even of an infinity.
            (Factor::Zero, false) => 0.0,
            (factor, false) => values[at] * self.factor(factor, channel),
            // In a signed target this can reach two, as on the chips and in llvmpipe.
            (factor, true) => values[at] * (1.0 - self.factor(factor, channel)),
        };
        match op {
            BlendOp::Add => product(0) + product(1),
            BlendOp::Subtract => product(0) - product(1),
            BlendOp::ReverseSubtract => product(1) - product(0),
            BlendOp::Min => values[0].min(values[1]),
            BlendOp::Max => values[0].max(values[1]),
        }
    }
}

impl LogicOp {
    fn apply(self, kind: TargetKind, channel: usize, source: u32, stored: u32) -> u32 {
        let combine = |new: u32, old: u32| {
            let minterms = [!new & !old, !new & old, new & !old, new & old];
            let chosen = (0..4).filter(|at| self.table >> at & 1 != 0);
            chosen.fold(0, |all, at| all | minterms[at])
        };
        let greatest = self.greatest[channel];
        let one = f64::from(greatest);
        let quantize = |bits| {
            let value = f64::from(kind.clamp(f32::from_bits(bits)));
            (value * one).round_ties_even() as i64 as u32
        };
        let steps = match kind {
            TargetKind::Float => return source,
            TargetKind::Integer => return combine(source, stored) & greatest,
            TargetKind::Unorm => f64::from(combine(quantize(source), quantize(stored)) & greatest),
            TargetKind::Snorm => f64::from(combine(quantize(source), quantize(stored)) as i32),
        };
        kind.clamp((steps / one) as f32).to_bits()
    }
}

impl Target {
    /// Whether a colour's bits simply replace those that are stored.
    pub(crate) fn is_plain(&self) -> bool {
        let is_unchanged = self.kind == TargetKind::Float && self.blend.is_none();
        self.write_mask & 0xf == 0xf
            && self.logic.is_none()
            && (is_unchanged || self.kind == TargetKind::Integer)
    }

    /// What is stored in place of `stored`, for a colour and the second source.
    pub(crate) fn merge(
        &self,
        [source, second_source]: [[u32; 4]; 2],
        stored: [u32; 4],
        constant: [f32; 4],
    ) -> [u32; 4] {
        let kind = self.kind;
        let floats = |bits: [u32; 4]| bits.map(|it| kind.clamp(f32::from_bits(it)));
        let new = match (self.logic, self.blend) {
            (Some(logic), _) => {
                std::array::from_fn(|at| logic.apply(kind, at, source[at], stored[at]))
            }
            _ if kind == TargetKind::Integer => source,
            (_, None) => floats(source).map(f32::to_bits),
            (_, Some(blends)) => {
                let operands = Operands {
                    source: floats(source),
                    second_source: floats(second_source),
                    destination: floats(stored),
                    constant: constant.map(|it| kind.clamp(it)),
                };
                std::array::from_fn(|channel| {
                    let blend = blends[usize::from(channel == ALPHA)];
                    kind.clamp(operands.blend(blend, channel)).to_bits()
                })
            }
        };
        std::array::from_fn(|at| {
            if self.write_mask >> at & 1 != 0 {
                new[at]
            } else {
                stored[at]
            }
        })
    }
}
