//! The reference interpreter: what a kernel's source says that it computes.
//!
//! It runs the IR as it was read, 64 work-items at a time under a mask, and keeps beside every
//! value how far the source fixes it. It shares no arithmetic with the emulator or the compiler.
//!
//! This is a part of the `wavestep` crate, and can change in any release.

mod bounds;
mod group;
mod influence;
mod lane;
mod launch;
mod lower;
mod memory;
mod program;
mod register;
mod report;
mod samples;
mod sampling;
pub mod stage;
mod wave;

use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, PoisonError};

pub use bounds::{Bound, Bounding};
pub use launch::{Dispatch, Options, PRIVATE_APERTURE, REGION_ADDRESSES, Region, SHARED_APERTURE};
pub use memory::contents::Contents;
pub use register::Datum;
pub use report::{Certainty, Fault, FaultKind, Outcome, Report};
pub use samples::{Sample, Subject};

use self::group::Launch;
use self::memory::cells::Cells;
use self::memory::globals::Placement;
use self::memory::{Allocation, Global};
use self::report::Earliest;
use wavestep_ir::{FunctionId, Module};

/// Limits on a work-group, which are above any chip's.
const MAX_GROUP_ITEMS: u128 = 2048;
const MAX_LDS_BYTES: u64 = 1 << 20;

/// The bytes of local memory that the variables of `kernel` take, rounded up to 16.
///
/// Local-memory arguments are offsets at or past this.
pub fn static_lds_size(module: &Module, kernel: FunctionId) -> u32 {
    Placement::of(module, kernel)
        .lds_bytes
        .try_into()
        .unwrap_or(u32::MAX)
}

/// Runs one launch of a verified module, and leaves its results in `regions`.
pub fn run(
    module: &Module,
    dispatch: &Dispatch,
    regions: &mut [Region<'_>],
    options: &Options,
) -> Report {
    try_run(module, dispatch, regions, options).unwrap_or_else(|why| Report {
        outcome: Outcome::Invalid(why),
        instructions: 0,
        contents: Vec::new(),
        froze_undefined: false,
        open_control: None,
        poison_use: None,
        outputs: Vec::new(),
        samples: None,
    })
}

fn check(module: &Module, dispatch: &Dispatch, regions: &[Region<'_>]) -> Result<(), String> {
    let product = |sizes: [u32; 3]| sizes.map(u128::from).iter().product::<u128>();
    if !module.kernels().any(|(id, _)| id == dispatch.kernel) {
        return Err("the function to launch is not a kernel with a body".into());
    }
    if !(1..=MAX_GROUP_ITEMS).contains(&product(dispatch.group)) {
        return Err(format!(
            "a work-group has 1 to {MAX_GROUP_ITEMS} work-items"
        ));
    }
    if product(dispatch.grid) > 1 << 44 {
        return Err("a grid has at most 2^44 work-items".into());
    }
    let mut sorted: Vec<_> = regions.iter().collect();
    sorted.sort_by_key(|region| region.address);
    let mut free = REGION_ADDRESSES.start;
    for region in sorted {
        let end = region.address.saturating_add(region.bytes.len() as u64);
        if region.address < free || end > REGION_ADDRESSES.end {
            return Err(format!(
                "{} overlaps another region, or lies outside the addresses for regions",
                region.name
            ));
        }
        free = end.max(region.address + 1);
    }
    Ok(())
}

fn try_run(
    module: &Module,
    dispatch: &Dispatch,
    regions: &mut [Region<'_>],
    options: &Options,
) -> Result<Report, String> {
    check(module, dispatch, regions)?;
    let placement = Placement::of(module, dispatch.kernel);
    let lds_bytes = placement.lds_bytes.max(dispatch.lds_bytes.into());
    if lds_bytes > MAX_LDS_BYTES {
        return Err(format!(
            "{lds_bytes} bytes of local memory are more than any chip has"
        ));
    }
    let program = lower::lower(module, dispatch, &placement, options);
    let program = program.map_err(|what| format!("{what} is past the interpreter's limits"))?;
    // The first work-item at an atomic cannot know that another will come. If one does, all runs again.
    let mut distrusts_atomics = false;
    loop {
        let mut global = Global::default();
        placement.allocate(module, &mut global);
        for region in &*regions {
            let (length, cells) = (region.bytes.len() as u64, Cells::from_bytes(region.bytes));
            global.insert(Allocation::new(
                region.name.into(),
                region.address,
                length,
                region.writable,
                cells,
            ));
        }
        let launch = Launch {
            module,
            program: &program,
            dispatch,
            options,
            global: &global,
            lds_bytes: lds_bytes as u32,
            distrusts_atomics,
            misjudged: AtomicBool::new(false),
            froze_undefined: AtomicBool::new(false),
            has_fault: AtomicBool::new(false),
            open_control: Earliest::new(),
            poison_use: Earliest::new(),
            outputs: Mutex::default(),
            samples: Default::default(),
            races: options.find_races.then(Default::default),
            next_group: AtomicU64::new(0),
            end_group: AtomicU64::new(
                dispatch
                    .group_counts()
                    .iter()
                    .fold(1, |all, &n| n.saturating_mul(all)),
            ),
        };
        let (instructions, fault) = launch.run();
        if launch.must_repeat() {
            distrusts_atomics = true;
            continue;
        }
        let poison_use = launch.poison_use.into_fault();
        if poison_use.is_some() {
            global.open();
        }
        let mut report = Report {
            outcome: fault.map_or(Outcome::Finished, |fault| match fault.kind {
                FaultKind::Unsupported => Outcome::Unsupported(*fault),
                FaultKind::Budget => Outcome::BudgetExhausted(*fault),
                _ => Outcome::UndefinedBehavior(*fault),
            }),
            instructions,
            contents: Vec::new(),
            froze_undefined: launch.froze_undefined.into_inner(),
            open_control: launch.open_control.into_fault(),
            poison_use,
            samples: launch.samples.into_complete(),
            outputs: (launch.outputs.into_inner())
                .unwrap_or_else(PoisonError::into_inner)
                .into_values()
                .collect(),
        };
        for region in regions {
            let allocation = global.remove(region.address);
            let contents = allocation.map(|it| Contents::give_back(it, region.bytes));
            report.contents.extend(contents.map(Arc::new));
        }
        return Ok(report);
    }
}
