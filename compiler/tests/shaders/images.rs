//! Every image intrinsic, on both families.

use wavestep_compiler::Options;
use wavestep_ir::image::{Dim, ImageCall, ImageOp, Lod};
use wavestep_isa::Chip;

use crate::{Stage, compile_with, output};

/// A use of `call` on the image and the sampler in slot 5, whose numbers all differ.
fn body(stage: Stage, call: ImageCall) -> String {
    let places = Vec::from_iter(0..24);
    let operands = (0..places.len()).find_map(|count| call.operands(&places[..count]));
    let operands = operands.unwrap();
    let is_atomic = matches!(call.op, ImageOp::Atomic(_));
    let (mut text, mut args) = (String::new(), Vec::new());
    for at in 0..=*operands.cache_policy {
        text += &format!("%i{at} = add i32 %n, {at}\n %f{at} = bitcast i32 %i{at} to float\n");
        args.push(match at {
            _ if operands.data.contains(&at) => format!("i32 %i{at}"),
            _ if operands.mask.contains(&at) => "i32 1".into(),
            _ if operands.offset.contains(&at) => "i32 1".into(),
            _ if operands.address.contains(&at) && call.is_sampled() => format!("float %f{at}"),
            _ if operands.address.contains(&at) => format!("i32 %i{at}"),
            _ if at == *operands.image => "<8 x i32> %image5".into(),
            _ if operands.sampler.first() == Some(&at) => "<4 x i32> %sampler5".into(),
            _ if operands.sampler.contains(&at) => "i1 0".into(),
            _ => "i32 0".into(),
        });
    }
    let call_of = |ty| format!("call {ty} @{}({})\n", call.name(), args.join(", "));
    if is_atomic {
        text += &format!("%old = {} %r = bitcast i32 %old to float", call_of("i32"));
    } else if operands.data.is_empty() {
        text += &format!("%v = {}", call_of("<4 x float>"));
        text += "%r = extractelement <4 x float> %v, i32 0";
    } else {
        return text + &call_of("void");
    }
    text + &output(stage, "%r")
}

/// Each call in each stage in turn, and one in five with no optimization.
fn each_call(chip: Chip, mut check: impl FnMut(ImageCall, Stage, Result<String, String>)) {
    let stages = [Stage::Pixel, Stage::Kernel, Stage::Vertex];
    for (index, call) in ImageCall::all().enumerate() {
        let stage = stages[index % 3];
        let mut options = Options::new(chip);
        options.optimize = index % 5 != 0;
        check(
            call,
            stage,
            compile_with(&options, stage, &body(stage, call)),
        );
    }
}

#[test]
fn every_call_is_one_instruction_on_tahiti() {
    each_call(Chip::Tahiti, |call, _, listing| {
        let listing = listing.unwrap();
        let lines = Vec::from_iter(listing.lines().filter(|it| it.starts_with("image_")));
        let [line] = lines[..] else {
            panic!("{listing}");
        };
        let words = Vec::from_iter(line.split(' '));
        let letters = |name: &str| name.replace(['.', '_'], "");
        assert_eq!(
            letters(&words[0]["image_".len()..]),
            letters(&call.operation())
        );
        let is_array = call.name().ends_with("cube") || call.name().contains("array");
        assert_eq!(words.contains(&"da"), is_array, "{line}");
        assert_eq!(words.contains(&"unorm"), !call.is_sampled(), "{line}");
        let is_atomic = call.name().contains("atomic");
        assert_eq!(words.contains(&"glc"), is_atomic, "{line}");
    });
}

/// A word of the refusal that `call` must get.
fn refusal(chip: Chip, stage: Stage, call: ImageCall) -> Option<&'static str> {
    let is_early = !chip.r600().runs_kernels;
    let writes = call.name().contains("store") || call.name().contains("atomic");
    let has_z = !matches!(call.dim, Dim::D1 | Dim::D2 | Dim::D1Array);
    Some(match call.op {
        _ if is_early && stage == Stage::Kernel => "kernels",
        _ if writes && (is_early || stage == Stage::Vertex) => "RAT",
        _ if writes && call.dim.is_multisampled() => "multisampled",
        _ if call.name().contains("atomic.f") => "floats",
        ImageOp::StoreMip => "level",
        ImageOp::Sample(it) if it.gathers && is_early => "gathers",
        ImageOp::Sample(it) if it.clamps => "clamp",
        ImageOp::Sample(it) if it.gathers && it.lod != Lod::Zero => "gather from a level",
        ImageOp::Sample(it) => match it.lod {
            Lod::CoarseGradients => "coarse",
            Lod::Level | Lod::Bias if it.compares && has_z => "comparison",
            _ => return None,
        },
        _ => return None,
    })
}

#[test]
fn every_call_compiles_or_is_refused_by_name_on_the_r600_family() {
    for chip in [Chip::Cypress, Chip::Rv770] {
        each_call(chip, |call, stage, listing| {
            match (listing, refusal(chip, stage, call)) {
                (Ok(listing), None) => {
                    assert!(
                        listing.contains("RID:5") || listing.contains("RAT(6)"),
                        "{listing}"
                    )
                }
                (Err(message), Some(word)) if message.contains(word) => {}
                other => panic!("{} in {stage:?} on {chip}: {other:?}", call.name()),
            }
        });
    }
}

#[test]
fn the_longest_address_needs_room() {
    let call = ImageCall::named("llvm.amdgcn.image.sample.c.d.cl.o.3d").unwrap();
    let mut options = Options::new(Chip::Tahiti);
    options.max_vgprs = Some(12);
    let compile =
        |options: &Options| compile_with(options, Stage::Kernel, &body(Stage::Kernel, call));
    assert!(compile(&options).unwrap_err().contains("registers"));
    options.max_vgprs = Some(16);
    compile(&options).unwrap();
    let call = ImageCall::named("llvm.amdgcn.image.sample.c.d.o.3d").unwrap();
    options = Options::new(Chip::Cypress);
    options.max_gprs = Some(6);
    compile_with(&options, Stage::Kernel, &body(Stage::Kernel, call)).unwrap();
}
