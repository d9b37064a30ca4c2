//! Makes up launches of one entry until one fails, or enough have passed.

use std::num::NonZeroUsize;

use super::Sample;
use super::entry::Harness;
use super::inputs::Storage;
use super::plan::{Fill, Grid, Plan};
use super::values::{TUPLES_FOR_EDGES, TUPLES_FOR_PAIRS};
use crate::judge::{Engines, Loaded, Session, no_evidence};
use crate::options::Causes;
use crate::{Error, Finding, LaunchReport, Options, Status};

/// The instructions that a wavefront of the interpreter may run. A made-up count is then taken to
/// be too large. The emulator may need hundreds for each.
const SOURCE_BUDGET: u64 = 50_000;
const BINARY_BUDGET: u64 = 20_000_000;
/// Both are so many times as large for a shader in a shading language that needs it on tame inputs.
/// Its launches are then small.
const LONG_LOOPS: u64 = 20;
/// What an entry may cost, in units of about a microsecond, and twice that while a branch is not covered.
const EFFORT: u64 = 100_000;
/// How often one launch is changed in the hope that the program is then defined.
const MAX_REPAIRS: usize = 24;
/// After so many launches that all give no verdict, no later one is likely to.
const PATIENCE: u64 = 2 * TUPLES_FOR_EDGES;
const DRAWS: u64 = 8;

/// The interpreter's complaint about the program on these inputs.
fn complaint(report: &LaunchReport) -> Option<&Finding> {
    report
        .findings
        .iter()
        .find(|it| it.is_about_source && it.status != Status::Unsupported)
}

/// What a launch says of the binary.
pub(super) fn verdict(report: &LaunchReport) -> Status {
    let status = |it: &Finding| match it.status {
        Status::Failed if it.is_about_source => Status::Inconclusive,
        status => status,
    };
    report
        .findings
        .iter()
        .map(status)
        .max()
        .unwrap_or(Status::Passed)
}

pub(super) struct Search<'h> {
    harness: &'h Harness,
    options: Options,
    engines: Engines,
    loaded: Loaded,
    cost: u64,
    has_long_loops: bool,
    /// By object, how often it was wild, and how often that left the program undefined.
    record: Vec<[u32; 2]>,
    /// The choices of the launches that took a branch for the first time.
    pioneers: Vec<Vec<Fill>>,
    pub tally: Tally,
}

/// What the launches so far come to.
#[derive(Default)]
pub(super) struct Tally {
    /// The counts of those that passed.
    pub sum: LaunchReport,
    pub passed: usize,
    /// Those on which the program is defined, and the engines differ with no verdict.
    pub in_doubt: usize,
}

impl<'h> Search<'h> {
    pub fn new(harness: &'h Harness, options: &Options, engines: Engines) -> Self {
        let mut options = options.clone();
        options.threads = Some(NonZeroUsize::MIN);
        options.source_budget = options.budget.is_none().then_some(SOURCE_BUDGET);
        options.budget.get_or_insert(BINARY_BUDGET);
        options.seeks_causes = Causes::Never;
        let record = vec![[0; 2]; harness.inputs.objects.len()];
        Self {
            harness,
            options,
            engines,
            loaded: Loaded::default(),
            cost: 0,
            has_long_loops: false,
            record,
            pioneers: Vec::new(),
            tally: Tally::default(),
        }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn sample(&self, plan: &Plan<'_>) -> Sample {
        Sample {
            launch: self.harness.template.write(plan),
            programs: self.harness.programs.clone(),
        }
    }

    fn run(&mut self, plan: &Plan<'_>) -> Result<LaunchReport, Error> {
        let sample = self.sample(plan);
        let file = sample.launch_file()?;
        let mut session = Session::resume(
            &file,
            &self.options,
            self.engines,
            std::mem::take(&mut self.loaded),
        )?;
        let mut report = session.next().expect("a made-up file has one launch");
        self.loaded = session.into_loaded();
        // The vertices are evidence, wherever they lie.
        let has_vertices = self.harness.template.tests_vertices() && report.compared_vertices > 0;
        if has_vertices || self.harness.cannot_write && report.left_out == Some(0) {
            report.findings.retain(|it| it.kind != "no-evidence");
        }
        if self.harness.lacks_last_export
            && self.harness.template.is_draw()
            && self.engines == Engines::Both
        {
            report.findings.retain(|it| it.kind != "missing-export");
            if report.compared == 0 && report.findings.is_empty() {
                report
                    .findings
                    .push(no_evidence("the shader exports nothing", ""));
            }
        }
        let bytes: usize = file.tasks[0].buffers.iter().map(|it| it.size()).sum();
        let budget = report
            .findings
            .iter()
            .any(|it| it.kind == "budget-exceeded");
        self.cost += 100
            + (sample.launch.len() / 16 + bytes / 1024) as u64
            + report.instructions / if self.has_long_loops { 1 } else { 4 }
            + u64::from(budget) * self.options.source_budget.unwrap_or(SOURCE_BUDGET) / 8;
        Ok(report)
    }

    /// The same, with a failure explained.
    pub fn explain(&mut self, plan: &Plan<'_>) -> Result<LaunchReport, Error> {
        self.options.seeks_causes = Causes::OfFailures;
        let report = self.run(plan);
        self.options.seeks_causes = Causes::Never;
        report
    }

    /// The launch with this number. Its rows start with the tuple `first_row`.
    pub fn plan(&self, number: u64, first_row: u64) -> Plan<'h> {
        let harness = self.harness;
        let is_draw = harness.template.is_draw();
        let mut rng = fastrand::Rng::with_seed(self.options.seed ^ number);
        let model = rng
            .choice(&self.pioneers)
            .filter(|_| self.pioneers.len() > 1 && number.is_multiple_of(3));
        let fill = |(object, &[wild, undefined]): (usize, &[u32; 2])| match model {
            Some(model) if rng.bool() => model[object].clone(),
            _ => Fill {
                tuples: [number, first_row],
                is_tame: number == 0
                    || is_draw && number.is_multiple_of(2)
                    || wild >= 4 && 2 * undefined > wild && number % 8 != 7,
                room: [0; 2],
            },
        };
        Plan {
            inputs: &harness.inputs,
            chip: harness.chip,
            seed: self.options.seed,
            number: number as usize,
            has_signs: is_draw && number % 4 == 2,
            is_small: self.has_long_loops,
            grid: if is_draw {
                Grid::row(harness.template.vertices() as u32)
            } else if self.has_long_loops {
                Grid {
                    groups: [1; 3],
                    ..harness.grids.get(number)
                }
            } else {
                harness.grids.get(number)
            },
            fills: self.record.iter().enumerate().map(fill).collect(),
            tame_rows: Vec::new(),
        }
    }

    /// Runs `plan`, and while the program is undefined on it gives it more room or tamer values.
    fn run_repaired(&mut self, plan: &mut Plan<'h>) -> Result<LaunchReport, Error> {
        let objects = &self.harness.inputs.objects;
        let is_wild = |plan: &Plan<'_>, it: usize| {
            !plan.fills[it].is_tame
                && objects[it].storage != Storage::Variable
                && (objects[it].fields.is_empty() || objects[it].read_fields().next().is_some())
        };
        let has_rows = objects
            .iter()
            .flat_map(|it| it.read_fields())
            .any(|it| it.stride != 0);
        (0..objects.len())
            .filter(|&it| is_wild(plan, it))
            .for_each(|it| self.record[it][0] += 1);
        let (mut report, mut last_tamed) = (self.run(plan)?, None::<usize>);
        for _ in 0..MAX_REPAIRS {
            let Some(fault) = complaint(&report).filter(|_| verdict(&report) != Status::Failed)
            else {
                break;
            };
            let first = plan.fills.first().map_or(0, |it| it.tuples[1]);
            let row = first + fault.wave.unwrap_or(0) * 64 + u64::from(fault.lane.unwrap_or(0));
            let turn = plan.fills.first().map_or(0, |it| it.tuples[0]) as usize;
            let mut wild = (0..objects.len())
                .map(|it| (it + turn) % objects.len())
                .filter(|&it| is_wild(plan, it));
            let next_wild = wild.next();
            let local_bytes = u64::from(plan.chip.info().lds_bytes) / 2;
            let tries_row = has_rows
                && plan.grid.items() > 1
                && fault.kind != "budget-exceeded"
                && plan.tame_rows.len() < MAX_REPAIRS / 2;
            if fault.stray.is_some_and(|it| plan.grow(it, local_bytes)) {
            } else if next_wild.is_some() && tries_row && !plan.tame_rows.contains(&row) {
                plan.tame_rows.push(row);
            } else if let Some(object) = next_wild {
                plan.fills[object].is_tame = true;
                last_tamed = Some(object);
            } else if fault.kind == "budget-exceeded"
                && self.harness.is_in_shading_language
                && plan.number == 0
                && self.options.source_budget == Some(SOURCE_BUDGET)
            {
                self.options.source_budget = Some(LONG_LOOPS * SOURCE_BUDGET);
                self.options.budget = Some(LONG_LOOPS * BINARY_BUDGET);
                self.has_long_loops = true;
                *plan = self.plan(0, 0);
            } else {
                break;
            }
            report = self.run(plan)?;
        }
        if let Some(object) = last_tamed.filter(|_| complaint(&report).is_none()) {
            self.record[object][1] += 1;
        }
        Ok(report)
    }

    /// How many launches it takes to try what there is to try.
    fn launches(&self) -> u64 {
        let objects = self
            .harness
            .inputs
            .objects
            .iter()
            .filter(|it| !matches!(it.storage, Storage::Variable | Storage::Local));
        let (rows, single): (Vec<_>, Vec<_>) = objects
            .clone()
            .flat_map(|it| it.read_fields())
            .filter(|it| it.scalar().is_some())
            .partition(|it| it.stride != 0);
        let has_unknown = objects.clone().any(|it| it.fields.is_empty());
        match (single.len(), rows.len()) {
            _ if self.harness.template.is_draw() => DRAWS,
            (0, 0) if !has_unknown => 6,
            (0, _) => 32,
            (1, _) => 4 * TUPLES_FOR_EDGES,
            _ => TUPLES_FOR_PAIRS,
        }
    }

    /// Gives the first launch that fails, or else the first of those that say most.
    pub fn search(&mut self) -> Result<(Plan<'h>, LaunchReport), Error> {
        let (launches, mut first_row) = (self.launches(), 0);
        let mut best: Option<(Plan<'h>, LaunchReport)> = None;
        let weight = |it: &LaunchReport| {
            (
                verdict(it) == Status::Passed,
                complaint(it).is_none(),
                it.compared > 0,
            )
        };
        for number in 0.. {
            let is_covered = self.tally.sum.branches.iter().all(|&it| it);
            let stretch = if is_covered { 1 } else { 2 };
            let is_exploring = !is_covered && !self.pioneers.is_empty();
            let is_hopeless =
                self.tally.passed == 0 && !is_exploring && number >= stretch * PATIENCE;
            let least = if self.has_long_loops { 1 } else { 3 };
            if number >= stretch * launches
                || is_hopeless
                || number >= least && self.cost > stretch * EFFORT
            {
                break;
            }
            let mut plan = self.plan(number, first_row);
            first_row += plan.grid.items();
            let report = self.run_repaired(&mut plan)?;
            if verdict(&report) > Status::Inconclusive {
                return Ok((plan, report));
            }
            self.add(&plan, &report);
            if best
                .as_ref()
                .is_none_or(|it| weight(&it.1) < weight(&report))
            {
                best = Some((plan, report));
            }
            if self.engines != Engines::Both && self.tally.passed > 0 {
                break;
            }
        }
        Ok(best.expect("there is a first launch"))
    }

    fn add(&mut self, plan: &Plan<'_>, report: &LaunchReport) {
        let Tally {
            sum,
            passed,
            in_doubt,
        } = &mut self.tally;
        sum.branches
            .resize(report.branches.len().max(sum.branches.len()), false);
        let mut is_pioneer = false;
        for (known, &taken) in sum
            .branches
            .iter_mut()
            .zip(&report.branches)
            .filter(|_| complaint(report).is_none())
        {
            is_pioneer |= taken && !*known;
            *known |= taken;
        }
        self.pioneers.extend(is_pioneer.then(|| plan.fills.clone()));
        if verdict(report) == Status::Passed {
            *passed += 1;
            sum.instructions += report.instructions;
            sum.compared += report.compared;
            sum.tolerated += report.tolerated;
            sum.left_out = report.left_out.map(|it| it + sum.left_out.unwrap_or(0));
            sum.copies = report.copies;
        } else if complaint(report).is_none()
            && report.findings.iter().any(|it| it.kind == "inconclusive")
        {
            *in_doubt += 1;
        }
    }

    /// A smaller launch that fails in the same way as `plan`.
    pub fn shrink(&mut self, mut plan: Plan<'h>, report: &LaunchReport) -> Result<Plan<'h>, Error> {
        let symptom = |it: &LaunchReport| {
            it.findings
                .iter()
                .find(|it| it.status == Status::Failed && !it.is_about_source)
                .map(|it| it.kind)
        };
        let wanted = symptom(report);
        'smaller: while !self.harness.template.is_draw() && plan.grid.items() > 1 {
            let items = plan.grid.items() as u32;
            let half = items.div_ceil(2);
            for skipped in [0, items - half]
                .into_iter()
                .filter(|_| self.harness.grids.allows(half))
            {
                let mut smaller = Plan {
                    grid: Grid::row(half),
                    ..plan.clone()
                };
                smaller
                    .fills
                    .iter_mut()
                    .for_each(|it| it.tuples[1] += u64::from(skipped));
                if symptom(&self.run(&smaller)?) == wanted {
                    plan = smaller;
                    continue 'smaller;
                }
            }
            break;
        }
        Ok(plan)
    }
}
