//! Good inputs of each kind, made from the examples and the bug reports.

use std::fs;
use std::path::Path;

use wavestep::{Chip, Compiled, Input, Options};
use wavestep_isa::object::CodeObject;

type Seeds = Vec<Vec<u8>>;

fn files(root: &Path, extension: &str) -> Seeds {
    let folders = ["examples", "tests/reports", "ir/tests/programs"];
    let entries = folders
        .iter()
        .flat_map(|it| fs::read_dir(root.join(it)).unwrap());
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == extension));
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

fn compiled(root: &Path) -> Vec<Compiled> {
    let for_chip = |chip| {
        let mut options = Options::default();
        options.target = Some(chip);
        let scan = Input::from(root.join("examples/scan.wgsl"));
        let programs = ir(root).into_iter().map(|it| Input::memory("seed.ll", it));
        programs
            .chain([scan])
            .filter_map(move |it| wavestep::compile(it, &options).ok())
    };
    let chips = [Chip::Tahiti, Chip::Bonaire, Chip::Cypress, Chip::Cayman];
    chips.into_iter().flat_map(for_chip).collect()
}

pub fn ir(root: &Path) -> Seeds {
    files(root, "ll")
}

pub fn assembly(root: &Path) -> Seeds {
    let listings = compiled(root)
        .into_iter()
        .map(|it| it.assembly().into_bytes());
    listings.chain(files(root, "s")).collect()
}

pub fn objects(root: &Path) -> Seeds {
    compiled(root).iter().map(|it| it.elf().unwrap()).collect()
}

/// The instructions of the objects, at lengths that choose each chip.
pub fn words(root: &Path) -> Seeds {
    let mut seeds = Seeds::new();
    for elf in objects(root) {
        let object = CodeObject::read(&elf).unwrap();
        let entry = object.kernels()[0].entry;
        let code = &object.sections()[entry.section].data[entry.offset as usize..];
        seeds.extend((0..7).map(|padding| [code, &vec![0; 4 * padding]].concat()));
    }
    seeds
}

/// Their draws and grids are made small enough to run.
pub fn launch_files(root: &Path) -> Seeds {
    let shrink = |line: &str| match line.split_once(" = ") {
        Some(("size", _)) => "size = [8, 8]\n".to_owned(),
        Some(("global", _)) => "global = [256]\n".to_owned(),
        _ => format!("{line}\n"),
    };
    let texts = files(root, "toml")
        .into_iter()
        .map(|it| String::from_utf8(it).unwrap());
    texts
        .map(|text| text.lines().map(shrink).collect::<String>().into_bytes())
        .collect()
}
