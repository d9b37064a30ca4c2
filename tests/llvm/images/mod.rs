//! Every `llvm.amdgcn.image.*` form. llc is the witness for opcodes, flags and the order of addresses.

mod forms;
mod inputs;

use serde_json::Value;
use wavestep_ir::image::{ImageCall, ImageOp, Lod};

use crate::support::Folder;
use crate::tool;
use forms::{Form, Variant};
use inputs::{ITEMS, Word};

fn folder_with(forms: &[Form], variant: Variant) -> Folder {
    let folder = Folder::new();
    folder.write("p.ll", forms::module(forms, variant));
    folder.write("l.toml", forms::launch_file(forms, "p.ll"));
    folder
}

/// `diff` must give each form the status that is `wanted`.
fn check(folder: &Folder, forms: &[Form], flags: &str, wanted: impl Fn(Form) -> &'static str) {
    let run = folder.wavestep(&format!("diff l.toml --json {flags}"));
    let document: Value = serde_json::from_str(&run.stdout).unwrap();
    let launches = document["launches"].as_array().expect(&run.stdout);
    assert_eq!(launches.len(), forms.len(), "{run}");
    let mut wrong = Vec::new();
    for (&form, launch) in forms.iter().zip(launches) {
        let has_evidence =
            launch["compared"].as_u64() >= Some(ITEMS as u64) && launch["left_out"] == 0;
        if launch["status"] != wanted(form) || wanted(form) == "passed" && !has_evidence {
            wrong.push(format!("{}: {launch}", form.name()));
        }
    }
    assert!(wrong.is_empty(), "with {flags}:\n{}", wrong.join("\n"));
}

#[test]
fn llc_s_code_agrees_with_the_interpreter() {
    let forms = Form::all();
    let folder = folder_with(&forms, Variant::Plain);
    for flags in [
        "--target tahiti --llc llc-19",
        "--target bonaire --llc llc-22",
    ] {
        // The module is large, and the machine may be busy.
        let flags = format!("{flags} --llc-time 120");
        check(&folder, &forms, &flags, |_| "passed");
    }
}

/// As "Refused on the R600 family" in `docs/compiler.md` says.
fn cypress_refuses(call: ImageCall) -> bool {
    match call.op {
        ImageOp::Sample(it) if it.gathers => it.lod != Lod::Zero,
        ImageOp::Sample(it) => {
            let is_full = call.dim.coordinates() == 3;
            let takes_w = matches!(it.lod, Lod::Bias | Lod::Level);
            it.clamps || it.lod == Lod::CoarseGradients || it.compares && is_full && takes_w
        }
        ImageOp::StoreMip => true,
        ImageOp::Store | ImageOp::Atomic(_) => {
            call.dim.is_multisampled() || forms::is_float_atomic(call)
        }
        _ => false,
    }
}

#[test]
fn our_code_agrees_or_is_refused() {
    let forms = Form::all();
    let folder = folder_with(&forms, Variant::Plain);
    check(&folder, &forms, "--target tahiti --verify", |_| "passed");
    let folder = folder_with(&forms, Variant::ConstantOffsets);
    check(&folder, &forms, "--target cypress --verify", |it| {
        if it.is_wide || cypress_refuses(it.call) {
            "unsupported"
        } else {
            "passed"
        }
    });
}

#[test]
fn each_word_of_an_address_changes_what_is_read() {
    let forms = Vec::from_iter(Form::all().into_iter().filter(|it| !it.writes()));
    let folder = folder_with(&forms, Variant::Plain);
    folder
        .wavestep("run l.toml --engine interpreter --out o")
        .exits(0);
    let mut idle = Vec::new();
    for (number, form) in forms.into_iter().enumerate() {
        let file = std::fs::read(folder.path(&format!("o/{number}/arg0.npy"))).unwrap();
        let quads = file[file.len() - 16 * ITEMS..].as_chunks::<64>().0;
        let (op, dim) = (form.call.op, form.call.dim);
        for word in form.address() {
            let counts = match op {
                ImageOp::Size => !dim.is_multisampled(),
                ImageOp::QueryLod => word != Word::Coordinate(dim.axes()),
                _ => true,
            };
            if counts && quads.chunks(16).all(|it| it[0] == it[word.column() + 1]) {
                idle.push(format!("{word:?} of {}", form.name()));
            }
        }
    }
    assert!(idle.is_empty(), "{idle:#?}");
}

#[test]
fn a_swapped_address_or_a_wrong_mask_fails() {
    for variant in [Variant::SwappedAddress, Variant::WrongMask] {
        let changed = Form::all()
            .into_iter()
            .filter(|it| it.is_broken_by(variant));
        let forms = Vec::from_iter(changed.step_by(5));
        let folder = folder_with(&forms, Variant::Plain);
        folder.write("wrong.ll", forms::module(&forms, variant));
        tool(
            &folder,
            "llc-19 -mtriple=amdgcn-mesa-mesa3d -mcpu=tahiti -filetype=obj wrong.ll -o wrong.o",
        );
        check(&folder, &forms, "--object wrong.o", |_| "failed");
    }
}
