//! `fuzz` and `reduce`.

use crate::support::{Folder, Run};

#[test]
fn a_campaign_resumes_and_merges() {
    let folder = Folder::new();
    folder
        .wavestep("fuzz --seeds 0..6 --out a")
        .exits(0)
        .prints("tahiti: 6 programs, 0 failed");
    folder
        .wavestep("fuzz --seeds 0..8 --out a")
        .exits(0)
        .says("ran 2 programs")
        .prints("8 programs");
    folder
        .wavestep("fuzz --seeds 0..3 --out a --again")
        .exits(0)
        .says("ran 3 programs");
    folder.wavestep("fuzz --seeds 6..10 --out b").exits(0);
    folder
        .wavestep("fuzz --seeds 0..8 --out b --inject drop-waitcnt")
        .exits(1);
    (folder.wavestep("fuzz --merge a b --out all").exits(1))
        .prints("tahiti: 10 programs, 0 failed")
        .prints("tahiti-drop-waitcnt: 8 programs")
        .prints("missing-wait");
    folder
        .wavestep("diff all/tahiti-drop-waitcnt/tahiti-0.toml")
        .exits(1)
        .says("missing-wait");
    folder.write("a/tahiti/done/bad.jsonl", "{");
    folder
        .wavestep("fuzz --out a")
        .exits(2)
        .says("line 1 is no result");
}

#[test]
fn what_cannot_be_fuzzed_or_reduced_is_refused() {
    let folder = Folder::new();
    folder
        .wavestep("fuzz --seeds 0..2 --inject stack-index")
        .exits(2)
        .says("does not apply to tahiti");
    folder
        .wavestep("fuzz --seeds 0..2 --llc ./missing")
        .exits(2)
        .says("cannot run ./missing");
    folder.wavestep("fuzz --seeds 5..2").exits(2);
    folder
        .wavestep("fuzz --target rv770 --llc ./missing")
        .exits(3)
        .says("cannot run kernels");
    folder
        .wavestep("reduce {}/examples/saxpy.toml -o r.toml")
        .exits(2)
        .says("nothing to reduce");
    assert!(!folder.path("r.ll").exists());
}

#[cfg(unix)]
#[test]
fn an_llc_that_hangs_or_crashes_is_a_failure_of_its_own() {
    let folder = Folder::new();
    for (name, body, signature) in [
        ("slow", "exec sleep 60", "runs for more than"),
        (
            "broken",
            "echo 'LLVM ERROR: Cannot select' >&2; exit 1",
            "Cannot select",
        ),
    ] {
        // Another process writes it, since a file that a thread here holds open cannot be run.
        folder.write("text", format!("#!/bin/sh\n{body}\n"));
        Run::of(&mut folder.command("install", &format!("text {name}"))).exits(0);
        let run = folder.wavestep(&format!("fuzz --seeds 0..2 --llc ./{name} --llc-time 1"));
        run.exits(1).prints("2  compiler-failure").prints(signature);
    }
}

#[test]
fn no_compiler_inherits_the_results_of_another() {
    let folder = Folder::new();
    let build = |status: u8| {
        folder.write("llc", format!("#!/bin/sh\nexit {status}\n"));
        Run::of(&mut folder.command("chmod", "+x llc")).exits(0);
    };
    let fuzz = || {
        folder
            .wavestep("fuzz --seeds 0..2 --llc ./llc --out a")
            .exits(1)
    };
    build(1);
    fuzz().says("ran 2 programs");
    build(2);
    fuzz().says("ran 2 programs").prints("tahiti-llc-");
    fuzz().says("has 2 of these seeds");
    build(1);
    fuzz()
        .says("has 2 of these seeds")
        .prints("tahiti-llc: 2 programs");
    let merged = folder.wavestep("fuzz --merge a a --out all").exits(1);
    assert_eq!(
        merged.stdout.matches("2 programs, 2 failed").count(),
        2,
        "{merged}"
    );
}

#[test]
fn a_folder_that_names_no_compiler_opens_whole_and_vouches_for_none() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("old/tahiti/done")).unwrap();
    let line = r#"{"failure":null,"generator":1,"inconclusive":false,"reached":[],"seed":0,"size":90,"version":1}"#;
    folder.write("old/tahiti/done/0-0.jsonl", line);
    folder
        .wavestep("fuzz --seeds 0..2 --out old")
        .exits(0)
        .says("ran 2 programs");
    let merged = folder.wavestep("fuzz --merge old --out all").exits(0);
    merged.prints("tahiti: 1 programs").prints(": 2 programs");
}

#[test]
fn no_generator_inherits_the_results_of_another() {
    let folder = Folder::new();
    let fuzz = || folder.wavestep("fuzz --seeds 0..2 --out a").exits(0);
    fuzz();
    let path = "a/tahiti/done/0-1.jsonl";
    let lines = std::fs::read_to_string(folder.path(path)).unwrap();
    folder.write(path, lines.replace("\"generator\":2", "\"generator\":1"));
    fuzz().says("ran 2 programs").prints("tahiti-g2-");
    let merged = folder.wavestep("fuzz --merge a --out all").exits(0);
    assert_eq!(merged.stdout.matches("2 programs").count(), 2, "{merged}");
}

#[test]
fn samples_pass_under_each_model_and_as_host_code() {
    let folder = Folder::new();
    for (flags, campaign) in [
        ("--translate-all", "tahiti-translated"),
        (
            "--target cypress --translate-all --avx2",
            "cypress-translated-avx2",
        ),
        ("--approximations down", "tahiti-down"),
        ("--target r600 --approximations up", "r600-up"),
        ("--target rv770", "rv770"),
    ] {
        (folder
            .wavestep(&format!("fuzz --seeds 0..20 {flags}"))
            .exits(0))
        .prints(&format!("{campaign}: 20 programs, 0 failed"));
    }
}
