//! Tells one compiler from another, and from its own rebuild.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Llc};

/// A hash of the files that make up `llc`, or else of this program, which holds our backend.
pub fn fingerprint(llc: Option<&Llc>) -> Result<String, Error> {
    let mut hash = Xxh3::new();
    let files = match llc {
        Some(llc) => {
            let (version, loader_log) = llc.version()?;
            // The host's processor, which follows, is no part of the compiler.
            hash.update(version.split("Host CPU").next().unwrap_or("").as_bytes());
            llc.executable()
                .into_iter()
                .chain(loaded_files(&loader_log))
                .collect()
        }
        None => {
            let own = std::env::current_exe();
            BTreeSet::from([own.map_err(|why| Error::unreadable("wavestep".as_ref(), why))?])
        }
    };
    let of_file = |path: &PathBuf| {
        let bytes = fs::read(path).map_err(|why| Error::unreadable(path, why))?;
        Ok(xxhash_rust::xxh3::xxh3_64(&bytes))
    };
    for file in files
        .iter()
        .map(of_file)
        .collect::<Result<BTreeSet<_>, Error>>()?
    {
        hash.update(&file.to_le_bytes());
    }
    Ok(format!("{:016x}", hash.digest()))
}

/// LLVM's programs and libraries in the dynamic loader's log: what a script or a thin llc stands for.
fn loaded_files(log: &str) -> impl Iterator<Item = PathBuf> {
    let is_llvm = |path: &&str| {
        let name = Path::new(path)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        name.contains("LLVM") || name.contains("llc")
    };
    log.lines().filter_map(move |line| {
        let library = line
            .split_once("calling init: ")
            .map(|it| it.1)
            .filter(is_llvm);
        let program = line
            .split_once("initialize program: ")
            .map(|it| it.1)
            .filter(is_llvm);
        library
            .map(PathBuf::from)
            .or_else(|| which::which(program?).ok())
    })
}
