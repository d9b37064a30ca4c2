//! The tests of stencil and depth, and what they write.

use std::cmp::Ordering;

use crate::interpolate::{Quantity, points};
use crate::raster::{Coverage, Point, Primitive, Quad};
use crate::{Compare, Frame, State, StencilOp};

/// One sample of a primitive.
pub(crate) struct Fragment {
    /// In the frame's planes.
    pub offset: usize,
    pub depth: f32,
    pub faces_front: bool,
    /// The stencil reference, where the shader has exported one.
    pub reference: Option<u8>,
}

/// A NaN passes only a test that any unequal value passes.
#[inline]
fn passes<T: PartialOrd>([less, equal, greater]: Compare, new: T, stored: T) -> bool {
    match new.partial_cmp(&stored) {
        Some(Ordering::Less) => less,
        Some(Ordering::Equal) => equal,
        Some(Ordering::Greater) => greater,
        None => less && greater,
    }
}

impl StencilOp {
    fn apply(self, stored: u8, reference: u8) -> u8 {
        match self {
            Self::Keep => stored,
            Self::Zero => 0,
            Self::Replace => reference,
            Self::Invert => !stored,
            Self::IncrementClamp => stored.saturating_add(1),
            Self::DecrementClamp => stored.saturating_sub(1),
            Self::IncrementWrap => stored.wrapping_add(1),
            Self::DecrementWrap => stored.wrapping_sub(1),
        }
    }
}

impl State {
    pub(crate) fn has_tests(&self) -> bool {
        self.depth.is_some() || self.stencil.is_some()
    }

    /// What the buffer would hold of a depth.
    #[inline]
    fn stored_depth(&self, depth: f32) -> f32 {
        let [least, greatest] = self.depth_limits;
        let depth = if depth < least {
            least
        } else if depth > greatest {
            greatest
        } else {
            depth
        };
        self.quantize(depth)
    }

    #[inline]
    fn quantize(&self, depth: f32) -> f32 {
        self.depth_bits.map_or(depth, |bits| {
            let steps = f64::from(u32::MAX >> (32 - bits));
            ((f64::from(depth.clamp(0.0, 1.0)) * steps).round() / steps) as f32
        })
    }
}

impl Frame {
    /// Whether a fragment passes the tests of depth bounds, stencil and depth.
    #[inline]
    pub(crate) fn test(&mut self, state: &State, fragment: &Fragment) -> bool {
        if let Some([least, greatest]) = state
            .depth_bounds
            .map(|ends| ends.map(|it| state.quantize(it)))
            && !(least..=greatest).contains(&self.depths[fragment.offset])
        {
            return false;
        }
        let Some(tests) = &state.stencil else {
            return self.test_depth(state, fragment);
        };
        let test = &tests[usize::from(fragment.faces_front)];
        let reference = fragment.reference.unwrap_or(test.reference);
        let stored = self.stencils[fragment.offset];
        let passes_stencil = passes(
            test.compare,
            reference & test.read_mask,
            stored & test.read_mask,
        );
        let passes_both = passes_stencil && self.test_depth(state, fragment);
        let op = test.ops[usize::from(passes_stencil) + usize::from(passes_both)];
        self.stencils[fragment.offset] =
            stored & !test.write_mask | op.apply(stored, reference) & test.write_mask;
        passes_both
    }

    #[inline]
    fn test_depth(&mut self, state: &State, fragment: &Fragment) -> bool {
        let Some(test) = &state.depth else {
            return true;
        };
        let depth = state.stored_depth(fragment.depth);
        let stored = &mut self.depths[fragment.offset];
        let has_passed = passes(test.compare, depth, *stored);
        if has_passed && test.writes {
            *stored = depth;
        }
        has_passed
    }

    /// The samples of a quad that pass before it is shaded.
    pub(crate) fn test_early(
        &mut self,
        state: &State,
        primitive: &Primitive,
        quad: Quad,
        samples: &[Point],
    ) -> Coverage {
        let mut passed = Coverage::default();
        for (sample, &place) in samples.iter().enumerate() {
            let depths = primitive
                .planes
                .at(Quantity::Depth, points(quad, |_| place));
            for pixel in wavestep_job::each_lane(quad.covered.pixels_with(sample)) {
                let fragment = Fragment {
                    offset: state.offset(quad.pixel(pixel), sample),
                    depth: depths[pixel],
                    faces_front: primitive.faces_front,
                    reference: None,
                };
                passed.set(pixel, sample, self.test(state, &fragment));
            }
        }
        passed
    }
}
