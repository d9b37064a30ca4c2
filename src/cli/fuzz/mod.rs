//! `fuzz`.

mod compiler;
mod journal;
mod summary;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use crate::{Approximations, Case, Chip, Error, Extension, Options, Status};
use clap::Args;
use serde_json::{Value, json};

use crate::cli::arguments::{Backend, Emulation, OtherCompiler, range};
use crate::cli::idle::refuse_idle_flags;
use crate::cli::{json, output};
use crate::judge::Parts;
use journal::{Journal, Origin, children};
use summary::Summary;

/// A run that is killed loses about this much work.
const SAVE_EVERY: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Arguments {
    /// The seeds to try; the end is not among them
    #[arg(long, value_name = "A..B", value_parser = range, default_value = "0..1000")]
    seeds: Range<u64>,
    /// Keep results and failures here; seeds that it already has are not run again
    #[arg(long, value_name = "DIR", default_value = "fuzz-results")]
    out: PathBuf,
    /// Run the seeds even if the folder has them, as after a change to the emulator
    #[arg(long)]
    again: bool,
    /// Run nothing, but add the results in these folders to `--out`, and sum them all up
    #[arg(long, value_name = "DIR", num_args = 1.., conflicts_with = "seeds")]
    merge: Vec<PathBuf>,
    /// How many programs to try at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Print one JSON document instead of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    emulation: Emulation,
    #[command(flatten)]
    llc: OtherCompiler,
    #[command(flatten)]
    backend: Backend,
}

pub fn command(arguments: &Arguments, target: Option<Chip>) -> Result<Status, Error> {
    let mut options = arguments.backend.options(Some(target.unwrap_or_default()));
    options.llc = arguments.llc.llc();
    arguments.emulation.apply(&mut options);
    let runs = arguments.merge.is_empty();
    let parts = Parts {
        interpreter: runs,
        emulator: runs,
        backend: runs && options.llc.is_none(),
        chip: options.target,
        ..Parts::default()
    };
    refuse_idle_flags(&options, parts)?;
    let (journals, seeds) = if arguments.merge.is_empty() {
        (vec![run(arguments, &options)?], arguments.seeds.clone())
    } else {
        (merge(arguments)?, 0..u64::MAX)
    };
    let summaries: Vec<_> = journals
        .iter()
        .map(|it| Summary::new(it, seeds.clone()))
        .collect();
    let status = if summaries.iter().any(|it| it.failed() > 0) {
        Status::Failed
    } else {
        Status::Passed
    };
    if arguments.json {
        json::print(
            json!({ "campaigns": summaries.iter().map(Summary::json).collect::<Value>() }),
            status,
            None,
        )?
    } else {
        output::print(summaries.iter().map(Summary::text).collect::<String>())?
    }
    Ok(status)
}

/// The options that decide what a seed gives, as a folder's name.
fn campaign(options: &Options) -> String {
    let backend = &options.backend;
    let limit = |name: &str, value: Option<u32>| value.map(|it| format!("{name}{it}"));
    let parts = [
        options.target.map(|it| it.to_string()),
        options
            .llc
            .as_ref()
            .and_then(|it| Some(it.path.file_name()?.to_string_lossy().into())),
        (options.llc.as_ref().filter(|it| !it.flags.is_empty())).map(|it| {
            let hash = xxhash_rust::xxh3::xxh3_64(it.flags.join("\0").as_bytes());
            format!("flags{:08x}", hash as u32)
        }),
        backend.inject.map(|it| it.to_string()),
        (!backend.optimize).then(|| "O0".into()),
        backend.verify.then(|| "verify".into()),
        options.strict_fp.then(|| "strict".into()),
        (options.approximations != Approximations::default())
            .then(|| format!("{:?}", options.approximations).to_lowercase()),
        options.portable.then(|| "portable".into()),
        options.translation.is_forced.then(|| "translated".into()),
        (options.translation.widest == Extension::Avx2).then(|| "avx2".into()),
        limit("v", backend.max_vgprs),
        limit("s", backend.max_sgprs),
        limit("t", backend.max_gprs),
        limit("width", backend.stack_width),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("-")
}

fn run(arguments: &Arguments, options: &Options) -> Result<Journal, Error> {
    let origin = Origin {
        generator: Case::GENERATOR,
        compiler: Some(compiler::fingerprint(options.llc.as_ref())?),
    };
    let mut journal = Journal::find(&arguments.out, &campaign(options), origin)?;
    if arguments.again {
        journal.forget(&arguments.seeds)?;
    }
    let known: BTreeSet<u64> = journal
        .entries
        .range(arguments.seeds.clone())
        .map(|it| *it.0)
        .collect();
    let total = arguments.seeds.end - arguments.seeds.start - known.len() as u64;
    if !known.is_empty() {
        let folder = journal.folder.display();
        output::diagnostic(format_args!(
            "{folder} has {} of these seeds already; `--again` runs them anew",
            known.len()
        ));
    }
    let pending = Mutex::new(arguments.seeds.clone().filter(|it| !known.contains(it)));
    let replay = options
        .llc
        .as_ref()
        .map(|it| format!(" {}", it.command_line()));
    let replay = replay.unwrap_or_default().replace(char::is_control, " ");
    let threads = arguments
        .threads
        .or(std::thread::available_parallelism().ok());
    let (start, mut saved, mut failed) = (Instant::now(), Instant::now(), 0);
    let outcome = std::thread::scope(|scope| {
        let (sender, results) = mpsc::sync_channel(64);
        for _ in 0..threads.map_or(1, usize::from).min(1024) {
            let (sender, pending) = (sender.clone(), &pending);
            scope.spawn(move || {
                let next = || pending.lock().ok()?.next();
                std::iter::from_fn(next).try_for_each(|seed| {
                    let case = Case::generate(seed, options);
                    sender.send((seed, case.judge(options), case)).ok()
                })
            });
        }
        drop(sender);
        for (done, (seed, verdict, case)) in (1u64..).zip(results) {
            let verdict = verdict?;
            failed += u64::from(verdict.failure.is_some());
            journal.add(seed, &case, verdict, &replay)?;
            if saved.elapsed() > SAVE_EVERY {
                (saved, ()) = (Instant::now(), journal.save()?);
            }
            if done % 16 == 0 {
                let rate = done as f64 / start.elapsed().as_secs_f64();
                output::progress(format_args!(
                    "{done} of {total} programs, {rate:.0} a second, {failed} failed"
                ));
            }
        }
        Ok(())
    });
    output::progress("");
    outcome.and(journal.save())?;
    if total > 0 {
        let seconds = start.elapsed().as_secs_f64();
        output::diagnostic(format_args!(
            "ran {total} programs in {seconds:.1} s, {:.0} a second",
            total as f64 / seconds
        ));
    }
    Ok(journal)
}

fn merge(arguments: &Arguments) -> Result<Vec<Journal>, Error> {
    let campaigns = |folder: &PathBuf| {
        let folders = children(folder)?
            .into_iter()
            .filter(|it| it.join("done").is_dir());
        Ok::<_, Error>(BTreeSet::from_iter(folders))
    };
    for from in &arguments.merge {
        let found = campaigns(from)?;
        if found.is_empty() {
            return Err(Error::invalid(format!(
                "{} holds no results of `fuzz`",
                from.display()
            )));
        }
        for folder in found {
            let other = Journal::open(folder)?;
            Journal::find(&arguments.out, &other.campaign(), other.origin.clone())?
                .absorb(other)?;
        }
    }
    campaigns(&arguments.out)?
        .into_iter()
        .map(Journal::open)
        .collect()
}
