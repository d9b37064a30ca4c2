//! A folder of results, which outlives a run.
//!
//! Each campaign has a folder in it, with the files of each failure and a `done` folder of JSON
//! Lines. Every file appears whole, and is named after a seed that no other holds.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::{Case, Error, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cli::output;

const VERSION: u32 = 1;

/// The hard cases that are counted: a key in JSON, and its name in the summary.
pub const REACHED: [(&str, &str); 4] = [
    ("spills", "spills"),
    ("copy_cycles", "copy cycles"),
    ("overlapping_tuples", "overlapping tuples"),
    ("indirect_addressing", "indirect addressing"),
];

/// What came of one seed: a line of JSON.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    version: u32,
    generator: u32,
    /// The fingerprint of the compiler. Folders of 0.1.0 have none.
    compiler: Option<String>,
    seed: u64,
    pub size: usize,
    /// Keys of [`REACHED`].
    pub reached: Vec<String>,
    pub inconclusive: bool,
    pub failure: Option<Failed>,
}

#[derive(Serialize, Deserialize)]
pub struct Failed {
    pub signature: String,
    /// The stem of its files.
    pub name: String,
    pub points_at_planted: bool,
}

/// What decides a seed's result, beside the campaign. A folder has the results of only one.
#[derive(Clone, Default, PartialEq)]
pub struct Origin {
    pub generator: u32,
    /// The compiler's fingerprint, where the results have one.
    pub compiler: Option<String>,
}

pub struct Journal {
    pub folder: PathBuf,
    pub origin: Origin,
    pub entries: BTreeMap<u64, Entry>,
    unsaved: Vec<u64>,
}

/// The files in `folder`, of which there are none if it does not exist.
pub fn children(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let paths = fs::read_dir(folder).and_then(|all| all.map(|it| Ok(it?.path())).collect());
    match paths {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        paths => paths.map_err(|why| Error::unreadable(folder, why)),
    }
}

impl Failed {
    fn files(&self) -> [String; 3] {
        ["ll", "toml", "txt"].map(|it| format!("{}.{it}", self.name))
    }
}

impl Entry {
    /// Its texts go into names of files and onto terminals, so they are checked.
    fn read(line: &str) -> Option<Self> {
        let mut entry: Self = serde_json::from_str(line).ok()?;
        if let Some(Failed {
            signature, name, ..
        }) = &mut entry.failure
        {
            *signature = signature.replace(char::is_control, " ");
            (name
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || it == '-'))
            .then_some(())?;
        }
        let mut fingerprint = entry.compiler.iter().flat_map(|it| it.chars());
        (entry.version == VERSION && fingerprint.all(|it| it.is_ascii_hexdigit())).then_some(entry)
    }
}

impl Origin {
    /// What follows a campaign's name where another's results have that name already.
    fn suffix(&self) -> String {
        let compiler = self.compiler.as_deref().unwrap_or("unknown");
        match self.generator {
            1 => format!("-{compiler}"),
            generator => format!("-g{generator}-{compiler}"),
        }
    }
}

impl Journal {
    /// The journal in `out` for the results of one origin in a campaign.
    pub fn find(out: &Path, campaign: &str, origin: Origin) -> Result<Self, Error> {
        let apart = Self::open(out.join(campaign.to_owned() + &origin.suffix()))?;
        let plain = Self::open(out.join(campaign))?;
        let is_free = plain.entries.is_empty() && apart.entries.is_empty();
        let is_own = !plain.entries.is_empty() && plain.origin == origin;
        let journal = if is_free || is_own { plain } else { apart };
        Ok(Self { origin, ..journal })
    }

    pub fn campaign(&self) -> String {
        let name = self
            .folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let suffix = self.origin.suffix();
        name.strip_suffix(&suffix).unwrap_or(&name).into()
    }

    pub fn open(folder: PathBuf) -> Result<Self, Error> {
        let mut entries = BTreeMap::new();
        let mut origin = Origin::default();
        for path in children(&folder.join("done"))? {
            if path.extension().is_none_or(|it| it != "jsonl") {
                continue;
            }
            let text = fs::read_to_string(&path).map_err(|why| Error::unreadable(&path, why))?;
            for (number, line) in (1..).zip(text.lines()) {
                let entry = Entry::read(line).ok_or_else(|| {
                    Error::unreadable(&path, format!("line {number} is no result"))
                })?;
                let own = Origin {
                    generator: entry.generator,
                    compiler: entry.compiler.clone(),
                };
                if !entries.is_empty() && own != origin {
                    let why = "another compiler or generator made the results beside it";
                    return Err(Error::unreadable(&path, why));
                }
                origin = own;
                entries.insert(entry.seed, entry);
            }
        }
        let unsaved = Vec::new();
        Ok(Self {
            folder,
            origin,
            entries,
            unsaved,
        })
    }

    fn write(&self, name: &str, contents: &[u8]) -> Result<(), Error> {
        let path = self.folder.join(name);
        let folder = path.parent().unwrap_or(&self.folder);
        fs::create_dir_all(folder).map_err(|error| output::unwritable(folder, &error))?;
        output::save(&path, contents)
    }

    /// `replay` is what `diff` needs after the launch file.
    pub fn add(
        &mut self,
        seed: u64,
        case: &Case,
        verdict: Verdict,
        replay: &str,
    ) -> Result<(), Error> {
        let name = &case.name;
        if let Some(failure) = &verdict.failure {
            let launch = format!("# wavestep diff {name}.toml{replay}\n{}", case.launch);
            for (extension, text) in [
                ("ll", &case.program),
                ("toml", &launch),
                ("txt", &failure.report),
            ] {
                self.write(&format!("{name}.{extension}"), text.as_bytes())?;
            }
        }
        let it = verdict.reached;
        let reached = [
            it.spills,
            it.copy_cycles,
            it.overlapping_tuples,
            it.indirect_addressing,
        ];
        let entry = Entry {
            version: VERSION,
            generator: self.origin.generator,
            compiler: self.origin.compiler.clone(),
            seed,
            size: verdict.size,
            inconclusive: verdict.is_inconclusive,
            reached: (REACHED.iter().zip(reached).filter(|it| it.1))
                .map(|it| it.0.0.into())
                .collect(),
            failure: verdict.failure.map(|it| Failed {
                signature: it.signature,
                name: name.clone(),
                points_at_planted: it.points_at_planted,
            }),
        };
        self.entries.insert(seed, entry);
        self.unsaved.push(seed);
        Ok(())
    }

    /// Removes what it has of these seeds.
    pub fn forget(&mut self, seeds: &Range<u64>) -> Result<(), Error> {
        let mut stale = children(&self.folder.join("done"))?;
        for (_, entry) in self.entries.extract_if(seeds.clone(), |_, _| true) {
            let names = entry.failure.iter().flat_map(Failed::files);
            stale.extend(
                names
                    .map(|it| self.folder.join(it))
                    .filter(|it| it.exists()),
            );
        }
        for path in stale {
            fs::remove_file(&path).map_err(|error| output::unwritable(&path, &error))?;
        }
        self.unsaved = self.entries.keys().copied().collect();
        self.save()
    }

    /// Takes the seeds that only `other` has, with the files of their failures.
    pub fn absorb(&mut self, other: Self) -> Result<(), Error> {
        for (seed, entry) in other.entries {
            if self.entries.contains_key(&seed) {
                continue;
            }
            for name in entry.failure.iter().flat_map(Failed::files) {
                let from = other.folder.join(&name);
                self.write(
                    &name,
                    &fs::read(&from).map_err(|why| Error::unreadable(&from, why))?,
                )?;
            }
            self.entries.insert(seed, entry);
            self.unsaved.push(seed);
        }
        self.save()
    }

    pub fn save(&mut self) -> Result<(), Error> {
        let seeds = std::mem::take(&mut self.unsaved);
        let Some((first, last)) = seeds.iter().min().zip(seeds.iter().max()) else {
            return Ok(());
        };
        let line = |seed| format!("{}\n", json!(self.entries[seed]));
        let text: String = seeds.iter().map(line).collect();
        self.write(&format!("done/{first}-{last}.jsonl"), text.as_bytes())
    }
}
