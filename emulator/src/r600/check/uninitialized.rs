//! Never-written values that reach a result, an address or a branch.
//!
//! Copying such bits is no fault, and neither is spilling them to scratch memory.

use smallvec::SmallVec;
use wavestep_isa::r600::AluOp::{self, *};
use wavestep_isa::r600::Channel;
use wavestep_isa::si::AtomicOp;

use crate::FindingKind;
use crate::check::excuses::Excuses;
use crate::check::shadow::{Footprint, MemoryShadow, Shadows, Unwritten};
use crate::check::taint::{Bits, all_if, upward};
use crate::exec::lanes::each_lane;
use crate::exec::problem::Problem;
use crate::exec::rows::{Input, Row};
use crate::math::integer::extract;
use crate::memory::access::{Space, Touch};
use crate::memory::transfer::{Action, extend};
use crate::r600::Setup;
use crate::r600::effect::Effect;
use crate::r600::node::Site;
use crate::r600::wave::{Mask, Target, Wave, rows};

/// The instruction that first read an undefined value, and from where.
#[derive(Clone, Debug)]
struct Origin {
    site: Site,
    source: Source,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Row(Row),
    Memory(&'static str),
}

/// What a piece of a clause does, as far as that can show at once that it meets no undefined bit.
#[derive(Default)]
pub(in crate::r600) struct Summary {
    footprint: Footprint,
    /// Whether it touches other rows than its footprint says.
    is_irregular: bool,
    touches_memory: bool,
}

impl Summary {
    pub fn add(&mut self, effect: &Effect) {
        let mut read = |input: &Input| {
            if let Input::Row(row) = input {
                self.footprint.read(row.0.into(), false);
            }
        };
        match effect {
            Effect::Issue(_) => {}
            Effect::Compute {
                sources, target, ..
            } => {
                sources.iter().for_each(&mut read);
                // The lanes that the predicate leaves out keep what a register held.
                if !matches!(target.lanes, Mask::All | Mask::Active) {
                    read(&Input::Row(target.row));
                }
                self.footprint.write(target.row.0.into(), false);
            }
            Effect::Gather(..) | Effect::Scatter(..) => self.is_irregular = true,
            Effect::Steer(_, input, _) | Effect::Export { input, .. } => read(input),
            Effect::Sample(..) | Effect::Locate(..) => {
                effect
                    .place(None)
                    .iter()
                    .for_each(|&row| read(&Input::Row(row)));
            }
            Effect::Memory { data, results } => {
                data.iter().for_each(|&row| read(&Input::Row(row)));
                for row in results {
                    self.footprint.write(row.0.into(), false);
                }
                self.touches_memory = true;
            }
        }
    }
}

/// The undefined bits of one wavefront.
#[derive(Default)]
struct WaveShadows {
    rows: Shadows<Origin>,
    scratch: MemoryShadow<Origin>,
    /// The lanes in which the current fetch samples at an undefined place, and why.
    sampled: Option<(u64, Origin)>,
}

/// The check for one work-group.
pub(in crate::r600) struct Uninitialized<'a> {
    excuses: Excuses<'a>,
    /// The rows that a wavefront starts without.
    unwritten: Unwritten,
    waves: Vec<WaveShadows>,
    lds: MemoryShadow<Origin>,
}

impl<'a> Uninitialized<'a> {
    pub fn new(setup: &Setup<'a>) -> Self {
        let mut excuses = Excuses::new(&setup.launch);
        // Other checks report a read of anything else before its write.
        let others = (0..rows::gpr(0, Channel::X).0).map(Row);
        let others = others.filter(|&row| rows::all_kept().all(|kept| kept != row));
        let written = others.chain(setup.initialized());
        let count = rows::gpr(setup.variant.gprs, Channel::X).0.into();
        let mut unwritten = Unwritten::all_but(count, written.map(|row| row.0.into()));
        if excuses.cover_everything() {
            unwritten = Unwritten::none(count);
            excuses.follows_memory = false;
        }
        Self {
            excuses,
            unwritten,
            waves: (0..setup.launch.grid.waves_per_group)
                .map(|_| WaveShadows::default())
                .collect(),
            lds: MemoryShadow::default(),
        }
    }

    pub fn start_group(&mut self, lds_bytes: usize) {
        self.lds
            .reset(usize::from(self.excuses.follows_memory) * lds_bytes);
    }

    pub fn start_wave(&mut self, wave: &Wave) {
        let shadows = &mut self.waves[wave.index as usize];
        shadows.rows.reset(&self.unwritten);
        let bytes = 4 * wave.scratch.words.len();
        (shadows.scratch).reset(usize::from(self.excuses.follows_memory) * bytes);
    }

    /// Takes `lanes` of a row as written.
    pub fn define_row(&mut self, wave: &Wave, row: Row, lanes: u64) {
        (self.waves[wave.index as usize].rows).define(row.0.into(), lanes);
    }

    /// Takes a dword of LDS or scratch memory as written.
    pub fn define(&mut self, wave: &Wave, is_lds: bool, offset: u32) {
        let scratch = &mut self.waves[wave.index as usize].scratch;
        if is_lds { &mut self.lds } else { scratch }.set(offset, 4, 0);
    }

    /// Moves past a piece at once, unless its effects must be followed one by one.
    #[inline(always)]
    pub fn pass(&mut self, summary: &Summary, wave: &Wave) -> bool {
        let shadows = &mut self.waves[wave.index as usize];
        !summary.is_irregular
            && (!summary.touches_memory || self.lds.is_clear() && shadows.scratch.is_clear())
            && shadows
                .rows
                .pass(&summary.footprint, wave.masks[Mask::Active])
    }

    pub fn follow(
        &mut self,
        site: &Site,
        effect: &Effect,
        wave: &Wave,
        touches: &[Touch],
    ) -> Option<Box<Problem>> {
        let shadows = &mut self.waves[wave.index as usize];
        let active = wave.masks[Mask::Active];
        match effect {
            Effect::Compute {
                op,
                sources,
                target,
            } => shadows.compute(site, *op, sources, *target, wave),
            Effect::Gather(from, to) => {
                let (numbers, lanes) = from.numbers(wave).ok()?;
                for (row, lanes) in from.rows(&numbers, lanes) {
                    shadows.copy(site, row, *to, lanes);
                }
            }
            Effect::Scatter(from, to) => {
                let (numbers, lanes) = to.numbers(wave).ok()?;
                for (row, lanes) in to.rows(&numbers, lanes) {
                    shadows.copy(site, *from, row, lanes);
                }
            }
            Effect::Steer(what, Input::Row(row), lanes) => {
                let lane = each_lane(wave.masks[*lanes] & active & shadows.lanes(*row)).next()?;
                return Some(shadows.problem(what, *row, lane));
            }
            &Effect::Export {
                input: Input::Row(row),
                target,
                channel,
            } => {
                let excused = self.excuses.export_lanes(wave.number, target, channel);
                let lane =
                    each_lane(active & wave.stack.valid & shadows.lanes(row) & !excused).next()?;
                return Some(shadows.problem("exports", row, lane));
            }
            Effect::Sample(..) => {
                let rows = effect.place(Some(wave));
                let lanes = active & rows.iter().fold(0, |all, &it| all | shadows.lanes(it));
                let culprit = rows.into_iter().find(|&it| lanes & shadows.lanes(it) != 0);
                shadows.sampled = culprit.map(|row| (lanes, shadows.origin(site, row)));
            }
            Effect::Locate(..) => {
                return effect.place(Some(wave)).into_iter().find_map(|row| {
                    let lane = each_lane(active & shadows.lanes(row)).next()?;
                    Some(shadows.problem("takes an address from", row, lane))
                });
            }
            Effect::Steer(..) | Effect::Export { .. } | Effect::Issue(_) => {}
            Effect::Memory { data, results } => {
                let sampled = shadows.sampled.take();
                for row in results {
                    shadows.rows.define(row.0.into(), active);
                    if let Some((lanes, origin)) = &sampled {
                        shadows
                            .rows
                            .set(row.0.into(), *lanes, u32::MAX, Some(origin));
                    }
                }
                let mut problem = None;
                for touch in touches {
                    if let Some(&row) = results.first() {
                        self.load(site, touch, row, wave);
                    }
                    if touch.action.writes() {
                        problem = problem.or(self.store(site, touch, data, wave));
                    }
                }
                return problem;
            }
        }
        None
    }

    fn load(&mut self, site: &Site, touch: &Touch, row: Row, wave: &Wave) {
        let shadows = &mut self.waves[wave.index as usize];
        let (memory, name) = match touch.space {
            Space::Lds => (&self.lds, "LDS"),
            Space::Scratch => (&shadows.scratch, "scratch memory"),
            Space::Device(_) | Space::Gds => return,
        };
        let stored = memory
            .origin
            .clone()
            .filter(|_| !self.excuses.follows_memory);
        let origin = stored.unwrap_or_else(|| Origin {
            site: site.clone(),
            source: Source::Memory(name),
        });
        let signed = touch.action == Action::Load { signed: true };
        let bytes = touch.element.bytes.min(4);
        for lane in each_lane(touch.lanes).filter(|_| !memory.is_clear()) {
            let undefined = extend(memory.get(touch.offsets[lane], bytes), 8 * bytes, signed);
            (shadows.rows).set(row.0.into(), 1 << lane, undefined, Some(&origin));
        }
    }

    fn store(
        &mut self,
        site: &Site,
        touch: &Touch,
        data: &[Row],
        wave: &Wave,
    ) -> Option<Box<Problem>> {
        let shadows = &mut self.waves[wave.index as usize];
        let culprit = data
            .iter()
            .find(|&&row| shadows.lanes(row) & touch.lanes != 0);
        let origin = culprit.map(|&row| shadows.origin(site, row));
        if origin.is_none() && self.lds.is_clear() && shadows.scratch.is_clear() {
            return None;
        }
        // Any atomic but a swap leaves an undefined word undefined.
        let replaces = matches!(touch.action, Action::Store | Action::Atomic(AtomicOp::Swap));
        let (bytes, mut problem) = (touch.element.bytes.min(4), None);
        for lane in each_lane(touch.lanes) {
            let of = |row: Row| match shadows.undefined(row, lane) {
                1.. if touch.converted.is_some() => extend(u32::MAX, 8 * bytes, false),
                bits => extend(bits, 8 * bytes, false),
            };
            let sources: [_; 4] = std::array::from_fn(|dword| {
                let is_stored = |at| dword < touch.element.dwords() && touch.takes(dword, at);
                let taken = (0..data.len()).filter(|&at| is_stored(at));
                taken.map(|at| data[at]).find(|&row| of(row) != 0)
            });
            let undefined = sources.map(|it| it.map_or(0, of));
            let bad = self.excuses.first_bad_dword(touch, lane, undefined);
            let row = bad.and_then(|dword| sources[dword]);
            problem = problem.or_else(|| Some(shadows.problem("stores", row?, lane)));
            let memory = match touch.space {
                Space::Lds => &mut self.lds,
                Space::Scratch => &mut shadows.scratch,
                Space::Device(_) | Space::Gds => continue,
            };
            let kept = if replaces {
                0
            } else {
                memory.get(touch.offsets[lane], bytes)
            };
            // What has been reported need not be again.
            memory.set(
                touch.offsets[lane],
                bytes,
                kept | if bad.is_some() { 0 } else { undefined[0] },
            );
            memory.origin = origin.clone().or(memory.origin.take());
        }
        problem
    }
}

impl WaveShadows {
    fn lanes(&self, row: Row) -> u64 {
        self.rows.lanes(row.0.into())
    }

    fn undefined(&self, row: Row, lane: usize) -> u32 {
        self.rows.undefined(row.0.into(), lane)
    }

    fn origin(&self, site: &Site, row: Row) -> Origin {
        let known = self.rows.origin(row.0.into()).cloned();
        known.unwrap_or_else(|| Origin {
            site: site.clone(),
            source: Source::Row(row),
        })
    }

    /// Gives the `tainted` among `lanes` the undefined bits that come from `culprit`, and defines the rest.
    fn write(
        &mut self,
        site: &Site,
        (row, lanes): (Row, u64),
        (culprit, tainted): (Row, u64),
        undefined: impl Fn(&Self, usize) -> u32,
    ) {
        let origin = self.origin(site, culprit);
        let mut results = SmallVec::<[(u64, u32); 2]>::new();
        results.push((lanes & !tainted, 0));
        for lane in each_lane(tainted) {
            let bits = undefined(self, lane);
            match results.iter_mut().rfind(|it| it.1 == bits) {
                Some((alike, _)) => *alike |= 1 << lane,
                None => results.push((1 << lane, bits)),
            }
        }
        for (lanes, bits) in results {
            self.rows.set(row.0.into(), lanes, bits, Some(&origin));
        }
    }

    fn copy(&mut self, site: &Site, from: Row, to: Row, lanes: u64) {
        match self.lanes(from) & lanes {
            0 => self.rows.define(to.0.into(), lanes),
            tainted => self.write(site, (to, lanes), (from, tainted), |this, lane| {
                this.undefined(from, lane)
            }),
        }
    }

    fn compute(
        &mut self,
        site: &Site,
        op: Option<AluOp>,
        sources: &[Input],
        target: Target,
        wave: &Wave,
    ) {
        let lanes = wave.masks[target.lanes] & wave.masks[Mask::Active];
        let rows = sources.iter().filter_map(|source| match *source {
            Input::Row(row) => Some(row),
            Input::Constant(_) => None,
        });
        // This is a way to clear a register.
        let cancels = matches!((op, sources), (Some(XorInt | SubInt), [Input::Row(a), Input::Row(b)]) if a == b);
        let Some(culprit) = rows
            .clone()
            .find(|&row| self.lanes(row) & lanes != 0 && !cancels)
        else {
            return self.rows.define(target.row.0.into(), lanes);
        };
        let tainted = rows.fold(0, |all, row| all | self.lanes(row)) & lanes;
        let is_copied_whole =
            op == Some(Mov) && self.rows.is_wholly_undefined(culprit.0.into(), tainted);
        if is_copied_whole || propagate(op, Default::default()).is_none() {
            let origin = self.origin(site, culprit);
            self.rows.define(target.row.0.into(), lanes);
            return (self.rows).set(target.row.0.into(), tainted, u32::MAX, Some(&origin));
        }
        self.write(
            site,
            (target.row, lanes),
            (culprit, tainted),
            |this, lane| {
                let mut bits = [Bits::default(); 6];
                for (bits, source) in bits.iter_mut().zip(sources) {
                    bits.value = source.lanes(&wave.rows)[lane].into();
                    if let Input::Row(row) = *source {
                        bits.undefined = this.undefined(row, lane).into();
                    }
                }
                propagate(op, bits).unwrap_or(u32::MAX)
            },
        );
    }

    fn problem(&self, what: &str, row: Row, lane: usize) -> Box<Problem> {
        let name = |row: Row| rows::register(row).map_or("a value".into(), |it| it.to_string());
        let origin = self.rows.origin(row.0.into());
        let why = match origin {
            None => "which was never written; write it first".into(),
            Some(Origin { site, source }) => {
                let source = match *source {
                    Source::Row(row) => name(row),
                    Source::Memory(name) => name.into(),
                };
                format!(
                    "which depends on {source}, never written when {site} read it; write that first"
                )
            }
        };
        let predicate = format!("{what} {}, {why}", name(row));
        let problem = Problem::new(FindingKind::Uninitialized, predicate).lane(lane);
        let problem = rows::register(row)
            .into_iter()
            .fold(problem, Problem::register);
        origin.iter().fold(problem, |problem, origin| {
            problem.earlier(origin.site.offset)
        })
    }
}

/// The undefined bits of a result. The rules are exact where compilers mask or select a
/// never-written value away. Elsewhere there is none: one undefined bit makes the whole result undefined.
fn propagate(op: Option<AluOp>, sources: [Bits; 6]) -> Option<u32> {
    let [a, b, c, ..] = sources;
    let any = sources.iter().fold(0, |all, bits| all | bits.undefined);
    let (count, signed) = (b.value as u32 % 32, a.undefined as i32);
    let field = |taken: u32| u64::from(taken) | all_if(b.undefined | c.undefined);
    let choose = |first: bool| if first { b } else { c }.undefined | all_if(a.undefined);
    let (integer, float) = (a.value as i32, f32::from_bits(a.value as u32));
    let undefined = match op {
        Some(Mov | NotInt) => a.undefined,
        Some(AndInt) => a.and(b).undefined,
        Some(OrInt) => a.or(b).undefined,
        Some(XorInt) => a.xor(b).undefined,
        Some(BfiInt) => a.and(b).or(a.not().and(c)).undefined,
        Some(LshlInt) => a.undefined << count | all_if(b.undefined),
        Some(LshrInt) => a.undefined >> count | all_if(b.undefined),
        Some(AshrInt) => (signed >> count) as u64 | all_if(b.undefined),
        Some(BitAlignInt) => {
            (a.undefined << 32 | b.undefined) >> (c.value % 32) | all_if(c.undefined)
        }
        Some(BfeUint) => field(extract(signed as u32, count, c.value as u32 % 32)),
        Some(BfeInt) => field(extract(signed, count, c.value as u32 % 32) as u32),
        Some(CndeInt) => choose(integer == 0),
        Some(CndgtInt) => choose(integer > 0),
        Some(CndgeInt) => choose(integer >= 0),
        Some(Cnde) => choose(float == 0.0),
        Some(Cndgt) => choose(float > 0.0),
        Some(Cndge) => choose(float >= 0.0),
        Some(Flt16ToFlt32) => all_if(a.undefined & 0xffff),
        Some(Mul | MulloInt | MulloUint | MulhiInt | MulhiUint | MulUint24 | MulInt24)
            if a.is_zero() || b.is_zero() =>
        {
            0
        }
        Some(MulUint24 | MulInt24 | MuladdUint24 | MuladdInt24) => {
            upward((a.undefined | b.undefined) & 0xff_ffff | c.undefined)
        }
        Some(AddInt) => a.undefined_in_sum(b, Bits::ZERO),
        Some(SubInt) => a.undefined_in_difference(b, Bits::ZERO),
        Some(MulloInt | MulloUint) => upward(any),
        _ => return None,
    };
    Some(undefined as u32)
}
