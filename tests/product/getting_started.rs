//! What a newcomer meets: the manual's commands, `--help`, `example` and `completions`.

use std::fs;

use crate::manual::{run_blocks, shell};
use crate::support::{Folder, stems};

/// A folder with every example, as `wavestep example` writes them.
pub fn examples() -> Folder {
    let folder = Folder::new();
    for name in stems("examples", "toml") {
        folder.wavestep(&format!("example {name}")).exits(0);
    }
    folder
}

#[test]
fn the_manual_is_true() {
    assert!(run_blocks(false) >= 15);
}

#[test]
fn the_help_of_each_command_has_examples_that_work() {
    let (folder, overview) = (examples(), Folder::new().wavestep("--help").exits(0).stdout);
    let list = overview.lines().skip_while(|it| *it != "Commands:").skip(1);
    let commands: Vec<_> = list.map_while(|it| it.split_whitespace().next()).collect();
    assert!(commands.len() > 10, "{overview}");
    for command in commands.iter().map(|it| it.replace("help", "")) {
        let help = folder
            .wavestep(&format!("{command} --help"))
            .exits(0)
            .stdout;
        let lines: Vec<_> = help
            .lines()
            .filter(|it| it.starts_with("  wavestep "))
            .collect();
        assert!(!lines.is_empty(), "no example in {help}");
        for line in lines {
            shell(&folder, line, "").exits(0);
        }
    }
}

#[test]
fn each_example_is_listed_and_runs_alone() {
    let list = Folder::new().wavestep("example").exits(0).stdout;
    for name in stems("examples", "toml") {
        let line = list.lines().find(|it| it.starts_with(&format!("{name} ")));
        assert!(line.is_some_and(|it| it.ends_with('.')), "{name} in {list}");
        let folder = Folder::new();
        let next = format!("run own/{name}.toml");
        folder
            .wavestep(&format!("example {name} --out own"))
            .exits(0)
            .prints(&next);
        folder
            .wavestep(&next)
            .exits((name == "missing_wait").into());
    }
}

#[test]
fn an_example_does_not_replace_what_the_user_has_changed() {
    let folder = Folder::new();
    folder.write("sum.toml", "mine");
    folder
        .wavestep("example sum")
        .exits(2)
        .says("sum.toml exists already");
    assert_eq!(fs::read(folder.path("sum.toml")).unwrap(), b"mine");
    assert!(!folder.path("sum.ll").exists());
    folder
        .wavestep("example knot/../sum")
        .exits(2)
        .says("`collatz`");
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "PowerShell"] {
        let run = Folder::new().wavestep(&format!("completions {shell}"));
        run.exits(0).prints("disasm").prints("against-llc");
    }
}
