//! Small scenes as two strings, for tables of cases.

use wavestep::{Chip, LaunchFile, Options};

use crate::draws::{INPUTS, SCREEN, VERTEX};
use crate::support::Folder;

/// The shaders start with `f.frag`, and `== NAME` starts another file. In the launch file `DRAW`
/// starts a draw, `PAIR` one of 2 × 1 pixels, and `FULL` one that covers those.
pub fn folder([shaders, launches]: [&str; 2]) -> Folder {
    let folder = Folder::new();
    let mut files = shaders.split("\n== ");
    folder.write("v.vert", VERTEX);
    folder.write("f.frag", [INPUTS, files.next().unwrap()].concat());
    for (name, text) in files.filter_map(|it| it.split_once('\n')) {
        folder.write(name, format!("#version 450\n{text}"));
    }
    let launches = (launches.replace("FULL", &format!("PAIR\n{SCREEN}")))
        .replace("PAIR", "DRAW\nsize = [2, 1]")
        .replace("DRAW", "[[draw]]\nvertex = 'v.vert'\nfragment = 'f.frag'");
    folder.write("l.toml", launches);
    folder
}

/// The emulator gives what `l.toml` expects, and the interpreter agrees with it.
#[track_caller]
pub fn passes_on(folder: &Folder, chips: &[Chip]) {
    let text = std::fs::read_to_string(folder.path("l.toml")).unwrap();
    let file = LaunchFile::read(folder.path("l.toml")).unwrap();
    for &chip in chips {
        let mut options = Options::default();
        options.target = Some(chip);
        options.backend.verify = true;
        for report in [
            wavestep::run(&file, &options),
            wavestep::diff(&file, &options),
        ] {
            let report = report.unwrap();
            assert!(report.passed(), "{chip}\n{text}\n{report}");
        }
    }
}

#[track_caller]
pub fn pass(scenes: &[[&str; 2]]) {
    for &scene in scenes {
        passes_on(&folder(scene), &[Chip::Tahiti, Chip::Cypress]);
    }
}

/// Each launch file is invalid with these `shaders`, and gets its message.
#[track_caller]
pub fn are_invalid(shaders: &str, cases: &[[&str; 2]]) {
    for [launches, message] in cases {
        folder([shaders, launches])
            .wavestep("run l.toml")
            .exits(2)
            .says(message);
    }
}
