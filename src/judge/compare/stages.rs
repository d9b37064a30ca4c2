//! Gathers the verdicts on a draw's wavefronts into findings and a picture of the differences.

use std::collections::BTreeMap;

use wavestep_ir::shader::target;

use wavestep_graphics::{Batch, Item};
use wavestep_job::WaveInputs;

use super::{Disagreement, Judgement, Tally, Verdict};
use crate::launch::Draw;
use crate::{Diagnostic, Finding, Mismatch, Picture, Status};

/// The disagreements of one stage that have one verdict.
struct Group {
    /// The one in the lowest target, and then the first vertex or pixel.
    first: (Item, Disagreement),
    count: usize,
}

pub(crate) struct StageVerdicts<'d> {
    draw: &'d Draw,
    /// By stage.
    pub tallies: [Tally; 2],
    /// How many vertices were shaded, and how many pixels.
    pub shaded: [usize; 2],
    groups: BTreeMap<(usize, Verdict), Group>,
    /// The worst verdict on each pixel. Empty while all is well.
    pixels: Vec<Verdict>,
}

impl<'d> StageVerdicts<'d> {
    pub fn new(draw: &'d Draw) -> Self {
        Self {
            draw,
            tallies: Default::default(),
            shaded: [0; 2],
            groups: BTreeMap::new(),
            pixels: Vec::new(),
        }
    }

    pub fn worst(&self) -> Verdict {
        self.tally().worst()
    }

    /// Of both stages.
    pub fn tally(&self) -> Tally {
        let [mut tally, of_pixels] = self.tallies;
        tally += of_pixels;
        tally
    }

    /// Takes the judgement on each of a batch's `waves`.
    pub fn add(&mut self, batch: &Batch<'_>, waves: &[WaveInputs], judgements: Vec<Judgement>) {
        for (wave, judgement) in judgements.into_iter().enumerate() {
            self.tallies[batch.stage()] += judgement.tally;
            self.shaded[batch.stage()] += waves[wave].live.count_ones() as usize;
            for disagreement in judgement.disagreements {
                if let Some(item) = batch.item(wave, disagreement.lane) {
                    self.disagree(item, disagreement);
                }
            }
        }
    }

    fn disagree(&mut self, item: Item, disagreement: Disagreement) {
        let width = self.draw.size()[0];
        let is_pixel = matches!(item, Item::Pixel { .. });
        if is_pixel {
            (self.pixels).resize(width as usize * self.draw.size()[1] as usize, Verdict::Same);
            let pixel = &mut self.pixels[item.index(width)];
            *pixel = disagreement.verdict.max(*pixel);
        }
        let order = |(item, it): &(Item, Disagreement)| (it.target, item.index(width));
        let key = (is_pixel.into(), disagreement.verdict);
        let new = (item, disagreement);
        let group = self.groups.entry(key).or_insert_with(|| Group {
            first: new.clone(),
            count: 0,
        });
        group.count += 1;
        if order(&new) < order(&group.first) {
            group.first = new;
        }
    }

    fn worst_group(&self, stage: usize) -> Option<&Group> {
        self.groups.get(&(stage, self.tallies[stage].worst()))
    }

    /// One for each stage that has a wrong or an inconclusive value.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        (0..2).filter_map(|stage| Some(self.finding(stage, self.worst_group(stage)?)))
    }

    fn finding(&self, stage: usize, Group { first, count }: &Group) -> Finding {
        let (
            item,
            Disagreement {
                target,
                expected,
                actual,
                ..
            },
        ) = first;
        let (buffer, output) = names(*target);
        let comma = if stage == 0 { "" } else { "," };
        let message = if *target == target::NULL {
            format!("{item:#}{comma} is {actual}, but by the interpreter it is {expected}")
        } else {
            format!("{output}{item:#}{comma} is {actual}, but the interpreter gives {expected}")
        };
        let (shaded, noun) = (self.shaded[stage], ["vertices", "pixels"][stage]);
        let spec = &self.draw.stages[stage];
        let place = spec.object.as_ref().unwrap_or(&spec.program).1.clone();
        let differ = if *count == 1 {
            "output differs"
        } else {
            "outputs differ"
        };
        let mut diagnostic = Diagnostic::new(message)
            .at(Some(place), "")
            .note(format!("{count} {differ}, in {shaded} {noun}"))
            .help("`--out DIR` writes both pictures, and one of their differences");
        diagnostic.notes.extend(first.1.bound.clone());
        let mut finding = if first.1.verdict == Verdict::Wrong {
            Finding::new("wrong-value", Status::Failed, diagnostic)
        } else {
            let note = "they depend on a choice that the IR leaves open, so both may be right; see `--tolerance`";
            Finding::new("inconclusive", Status::Inconclusive, diagnostic.note(note))
        };
        finding.mismatch = Some(Mismatch {
            buffer,
            index: item.index(self.draw.size()[0]),
            expected: expected.clone(),
            actual: actual.clone(),
            count: *count,
        });
        finding
    }

    /// The colour target that shows the first difference.
    pub fn shown_target(&self) -> usize {
        let target = self.worst_group(1).map(|it| it.first.1.target);
        target.filter(|&it| it < target::DEPTH).unwrap_or(0) as usize
    }

    /// Wrong pixels in red and inconclusive ones in yellow, over a dim copy of the picture.
    ///
    /// A pixel that visibly differs, though its shader was right, has the verdict on the vertices.
    pub fn differences(&self, expected: &Picture, actual: &Picture) -> Picture {
        let mark = |(at, (wanted, given)): (usize, (&[f32; 4], &[f32; 4]))| {
            let has_moved = wanted
                .iter()
                .zip(given)
                .any(|(a, b)| (a - b).abs() > 1.0 / 255.0);
            let of_vertices = has_moved.then(|| self.tallies[0].worst());
            let gray = (wanted[..3].iter().sum::<f32>() / 3.0).clamp(0.0, 1.0) * 0.4;
            match self.pixels.get(at).copied().max(of_vertices) {
                Some(Verdict::Wrong) => [1.0, 0.0, 0.0, 1.0],
                Some(Verdict::Inconclusive) => [1.0, 1.0, 0.0, 1.0],
                _ => [gray, gray, gray, 1.0],
            }
        };
        let pairs = expected.pixels.iter().zip(&actual.pixels);
        Picture {
            size: expected.size,
            pixels: pairs.enumerate().map(mark).collect(),
        }
    }
}

/// What [`Mismatch::buffer`] calls an export target, and what a message puts before its vertex or pixel.
fn names(target: u32) -> (String, String) {
    let of_vertex = |output: String| ("the vertices".into(), output + " of ");
    match target {
        target::COLOR | target::NULL => ("color0".into(), String::new()),
        target::DEPTH => ("depth".into(), "the depth of ".into()),
        target::POSITION => of_vertex("the position".into()),
        target::PARAMETER.. => of_vertex(format!("parameter {}", target - target::PARAMETER)),
        _ if target > target::POSITION => {
            of_vertex(format!("position export {}", target - target::POSITION))
        }
        _ => (format!("color{target}"), format!("color{target} of ")),
    }
}
