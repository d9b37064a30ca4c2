//! What a wavefront exports on the emulator against what it exports on the interpreter.

use std::collections::{BTreeMap, BTreeSet};

use wavestep_interpreter::Datum;
use wavestep_interpreter::stage::WaveMarks;
use wavestep_ir::shader::target;
use wavestep_job::{Export, WaveOutputs};

use super::value::Rule;
use super::{Judgement, Verdict};
use crate::ElementType;
use wavestep_job::each_lane;

/// Of full scale, for colours that depend on an open choice.
const COLOR_TOLERANCE: f64 = 2.0 / 255.0;
/// What stands in for the channels that an export of a colour leaves out.
const BLACK: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

/// One target of one lane, which is wrong or inconclusive.
#[derive(Clone, Debug)]
pub(crate) struct Disagreement {
    pub lane: usize,
    pub target: u32,
    pub verdict: Verdict,
    pub expected: String,
    pub actual: String,
    /// What the IR allows the first channel that differs, where it is bounded.
    pub bound: Option<String>,
    /// What the binary exports in that channel.
    pub word: Option<u32>,
}

/// The exports to one channel, each with its position among all.
type Channel<'a> = Vec<(usize, &'a Export)>;

/// The exports of one wavefront to one target.
struct Target<'a>([Channel<'a>; 4], &'a WaveMarks);

impl<'a> Target<'a> {
    fn new(outputs: &'a WaveOutputs, marks: &'a WaveMarks, target: u32) -> Self {
        let exports = || {
            outputs
                .exports
                .iter()
                .enumerate()
                .filter(move |it| it.1.target == target)
        };
        Self(
            [0, 1, 2, 3].map(|at| exports().filter(|it| it.1.channel == at).collect()),
            marks,
        )
    }

    /// `None` where the lane exports no channel.
    fn lane(&self, lane: usize) -> Option<[Option<Datum>; 4]> {
        let channels = self.0.each_ref().map(|exports| {
            let last = exports.iter().rfind(|it| it.1.lanes >> lane & 1 != 0);
            last.map(|&(at, export)| self.1.datum(at, export, lane))
        });
        channels.iter().any(Option::is_some).then_some(channels)
    }

    /// Of `wanted`, lanes in which each channel is certainly defined and the same as in `other`.
    fn same_lanes(&self, other: &Self, wanted: u64) -> u64 {
        let same = |(own, other): (&Channel<'_>, &Channel<'_>)| match (&own[..], &other[..]) {
            ([], []) => u64::MAX,
            (&[(position, own)], [(_, other)]) => {
                let equal = each_lane(wanted).filter(|&at| own.values[at] == other.values[at]);
                let equal = equal.fold(0, |mask, at| mask | 1 << at);
                equal & own.lanes & other.lanes & !self.1.undefined(position)
            }
            _ => 0,
        };
        self.0
            .iter()
            .zip(&other.0)
            .map(same)
            .fold(wanted, |a, b| a & b)
    }
}

fn is_color(target: u32) -> bool {
    target < target::DEPTH
}

fn is_of_pixel(target: u32) -> bool {
    target < target::POSITION
}

impl Judgement {
    /// Compares the lanes that were `live` when the wavefront started. `integers` has a bit for each
    /// channel of a target that is no float.
    pub fn of_exports(
        [expected, actual]: [&WaveOutputs; 2],
        marks: &WaveMarks,
        live: u64,
        tolerance: Option<f64>,
        integers: &BTreeMap<u32, u8>,
    ) -> Self {
        let mut judgement = Self::default();
        if !actual.is_unfinished {
            judgement.discards([expected, actual], live, marks.uncertain);
        }
        let exact = WaveMarks::default();
        // A binary may export parameters that the source lacks: no pixel shader of the source reads them.
        let extra = actual.exports.iter().filter(|it| is_of_pixel(it.target));
        let targets: BTreeSet<_> = (expected.exports.iter().chain(extra))
            .map(|it| it.target)
            .filter(|&it| it != target::NULL)
            .collect();
        let kept = live & expected.live & actual.live;
        for target in targets {
            let mut rule = Rule::of_element(ElementType::F32, tolerance);
            if is_color(target) {
                rule.usual_tolerance = COLOR_TOLERANCE;
            }
            if is_color(target) || tolerance.is_some() {
                rule.full_scale = 1.0;
            }
            let usual = if target == target::DEPTH { 0b110 } else { 0 };
            let mask = integers.get(&target).unwrap_or(&usual);
            let rules = [0, 1, 2, 3].map(|at| {
                if mask >> at & 1 != 0 {
                    Rule::of_element(ElementType::U32, tolerance)
                } else {
                    rule
                }
            });
            let [wanted, given] =
                [(expected, marks), (actual, &exact)].map(|it| Target::new(it.0, it.1, target));
            let same = wanted.same_lanes(&given, kept);
            let channels = wanted.0.iter().filter(|it| !it.is_empty()).count();
            (judgement.tally).add(Verdict::Same, channels * same.count_ones() as usize);
            for lane in each_lane(kept & !same) {
                let is_uncertain = marks.uncertain >> lane & 1 != 0;
                let pair = [wanted.lane(lane), given.lane(lane)];
                judgement.lane(lane, target, pair, rules, is_uncertain);
            }
        }
        judgement
    }

    fn discards(&mut self, [expected, actual]: [&WaveOutputs; 2], live: u64, uncertain: u64) {
        for lane in each_lane(live & (expected.live ^ actual.live)) {
            let verdict = if uncertain >> lane & 1 != 0 {
                Verdict::Inconclusive
            } else {
                Verdict::Wrong
            };
            let fate = |it: &WaveOutputs| ["discarded", "kept"][(it.live >> lane & 1) as usize];
            self.tally.add(verdict, 1);
            self.disagreements.push(Disagreement {
                lane,
                target: target::NULL,
                verdict,
                expected: fate(expected).into(),
                actual: fate(actual).into(),
                bound: None,
                word: None,
            });
        }
    }

    /// `is_uncertain` where an open choice decides whether the lane's exports run.
    fn lane(
        &mut self,
        lane: usize,
        target: u32,
        [expected, actual]: [Option<[Option<Datum>; 4]>; 2],
        rules: [Rule; 4],
        is_uncertain: bool,
    ) {
        let filler = if is_color(target) { BLACK } else { [0.0; 4] };
        let filled = |channels: Option<[Option<Datum>; 4]>| {
            let filler = filler.map(|it| Datum::exact(it.to_bits().into()));
            [0, 1, 2, 3].map(|at| channels.and_then(|it| it[at]).unwrap_or(filler[at]))
        };
        let floats = |channels| filled(channels).map(|it| f32::from_bits(it.bits as u32));
        let largest = || {
            let finite = floats(expected).into_iter().filter(|it| it.is_finite());
            finite.fold(0.0, |largest, it| it.abs().max(largest)).into()
        };
        let (mut worst, mut bound) = (Verdict::Same, None);
        for at in 0..4 {
            let [is_wanted, is_given] =
                [expected, actual].map(|it| it.is_some_and(|it| it[at].is_some()));
            if !(is_wanted || is_given && is_of_pixel(target)) {
                continue;
            }
            let mut wanted = filled(expected)[at];
            if is_uncertain {
                wanted.open = true;
                wanted.bound = None;
            }
            // No value stands in for a pixel's colour that is not exported at all, or for its depth.
            let is_absent = if is_color(target) {
                expected.is_none() || actual.is_none()
            } else {
                is_of_pixel(target) && is_wanted != is_given
            };
            let verdict = match rules[at].judge(wanted, filled(actual)[at].bits as u64, largest) {
                verdict if !is_absent || verdict < Verdict::Same => verdict,
                _ if is_uncertain => Verdict::Inconclusive,
                _ => Verdict::Wrong,
            };
            self.tally
                .add(verdict, usize::from(is_wanted || verdict > Verdict::Same));
            if verdict > worst {
                (worst, bound) = (verdict, Some((at, wanted)));
            }
        }
        if worst >= Verdict::Inconclusive {
            let show = |channels: Option<_>| match channels {
                None => "nothing".into(),
                Some(_)
                    if rules.iter().any(|it| it.float.is_none())
                        && (target != target::DEPTH || bound.is_some_and(|it| it.0 > 0)) =>
                {
                    let channel = |(value, rule): (f32, Rule)| match rule.float {
                        Some(_) => format!("{value:?}"),
                        None => format!("{:#x}", value.to_bits()),
                    };
                    format!(
                        "[{}]",
                        Vec::from_iter(floats(channels).into_iter().zip(rules).map(channel))
                            .join(", ")
                    )
                }
                Some(_) if target == target::DEPTH => format!("{:?}", floats(channels)[0]),
                Some(_) => format!("{:?}", floats(channels)),
            };
            let word = bound.and_then(|(at, _)| Some(actual?[at]?.bits as u32));
            let bound = bound.and_then(|(at, wanted)| {
                let bound = rules[at].show_bound(wanted)?;
                Some(format!(
                    "for its {} the IR allows {bound}",
                    ["x", "y", "z", "w"][at]
                ))
            });
            self.disagreements.push(Disagreement {
                lane,
                target,
                verdict: worst,
                expected: show(expected),
                actual: show(actual),
                bound,
                word,
            });
        }
    }

    /// The lanes that have a value with this verdict, which is inconclusive or wrong.
    pub fn lanes_with(&self, verdict: Verdict) -> u64 {
        let alike = self.disagreements.iter().filter(|it| it.verdict == verdict);
        alike.fold(0, |mask, it| mask | 1 << it.lane)
    }
}
