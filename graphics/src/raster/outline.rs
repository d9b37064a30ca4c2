//! Scan conversion of a convex polygon, which serves triangles, points and multisampled lines.

use std::ops::Range;

use smallvec::SmallVec;

use super::window::Bounds;
use super::{Coverage, MAX_SAMPLES, Point, Quad, SUBPIXELS};

pub(super) struct Outline {
    /// They may run either way round.
    pub corners: SmallVec<[Point; 4]>,
    pub bounds: Bounds,
}

impl Outline {
    /// The pixels of row `y` whose `sample` it covers. Each edge that crosses the row bounds them.
    fn span(&self, y: i64, sample: Point) -> Range<i64> {
        if !self.bounds.pixels(1, sample).contains(&y) {
            return 0..0;
        }
        let level = y * SUBPIXELS + sample[1];
        let mut span = [i64::MAX, i64::MIN];
        let [mut ax, mut ay] = self.corners[self.corners.len() - 1];
        for &[bx, by] in &self.corners {
            if (ay <= level) != (by <= level) {
                // The first pixel whose sample is on the edge or to its right.
                let height = (by - ay).abs();
                let run = (bx - ax) * (level - ay) * (by - ay).signum();
                let crossing = (ax - sample[0]) * height + run;
                let first = -(-crossing).div_euclid(height * SUBPIXELS);
                span = [span[0].min(first), span[1].max(first)];
            }
            [ax, ay] = [bx, by];
        }
        let columns = self.bounds.pixels(0, sample);
        span[0].max(columns.start)..span[1].min(columns.end)
    }

    /// The rows in which it may cover a sample.
    fn rows(&self, samples: &[Point]) -> Range<i64> {
        let rows = self.corners.iter().map(|it| it[1].div_euclid(SUBPIXELS));
        let own = hull(rows.map(|row| row..row + 1));
        let allowed = hull(samples.iter().map(|&it| self.bounds.pixels(1, it)));
        own.start.max(allowed.start)..own.end.min(allowed.end)
    }

    /// Row by row.
    pub fn quads<E>(
        &self,
        samples: &[Point],
        mut visit: impl FnMut(Quad) -> Result<(), E>,
    ) -> Result<(), E> {
        let whole = Coverage::of_samples((1 << samples.len()) - 1);
        // The upper and the lower row of each sample.
        let mut spans = [const { [0..0, 0..0] }; MAX_SAMPLES];
        let spans = &mut spans[..samples.len()];
        for y in pairs(self.rows(samples)) {
            for (rows, &sample) in spans.iter_mut().zip(samples) {
                *rows = [self.span(y, sample), self.span(y + 1, sample)];
            }
            let all = spans.as_flattened();
            let narrow = |a: Range<i64>, b: &Range<i64>| a.start.max(b.start)..a.end.min(b.end);
            let interior = all.iter().fold(0..i64::MAX, narrow);
            for x in pairs(hull(all.iter().cloned())) {
                let is_interior = interior.start <= x && x + 1 < interior.end;
                let covered = if is_interior {
                    whole
                } else {
                    coverage(spans, x)
                };
                if !covered.is_empty() {
                    let corner = [x as u32, y as u32];
                    visit(Quad { corner, covered })?;
                }
            }
        }
        Ok(())
    }
}

/// Of the quad whose left column is `x`.
fn coverage(spans: &[[Range<i64>; 2]], x: i64) -> Coverage {
    let mut covered = Coverage::default();
    for (sample, rows) in spans.iter().enumerate() {
        for pixel in 0..4 {
            covered.set(
                pixel,
                sample,
                rows[pixel / 2].contains(&(x + pixel as i64 % 2)),
            );
        }
    }
    covered
}

/// The least range that holds all of `ranges`.
fn hull(ranges: impl Iterator<Item = Range<i64>>) -> Range<i64> {
    let filled = ranges.filter(|it| !it.is_empty());
    filled
        .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
        .unwrap_or(0..0)
}

/// The even number at which each pair starts that reaches into `range`.
pub(super) fn pairs(range: Range<i64>) -> impl Iterator<Item = i64> {
    (range.start >> 1..(range.end + 1) >> 1).map(|pair| 2 * pair)
}
