//! Good inputs of each kind, made from the examples and the bug reports.

#[path = "../support/spirv.rs"]
mod assembler;

use std::fs;
use std::path::Path;

use wavestep::{Chip, Compiled, Input, Options};
use wavestep_isa::object::CodeObject;

type Seeds = Vec<Vec<u8>>;

fn files(root: &Path, extension: &str) -> Seeds {
    let folders = ["examples", "tests/reports", "interpreter/tests/programs"];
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

pub fn spirv(_: &Path) -> Vec<Vec<u8>> {
    let globals =
        "%vec2 = OpTypeVector %float 2; %mat2 = OpTypeMatrix %vec2 2; %long = OpTypeInt 64 1
        %n = OpSpecConstant %uint 2; %more = OpSpecConstantOp %uint IAdd %n %1
        %list = OpTypeArray %mat2 %more; %to_list = OpTypePointer Private %list
        %to_vec2 = OpTypePointer Private %vec2; %zeros = OpConstantNull %list
        %own = OpVariable %to_list Private %zeros; %pair = OpTypeStruct %uint %uint";
    let bodies = [
        "%f = OpConvertUToF %float %x; %v = OpCompositeConstruct %vec2 %f %f
         %column = OpAccessChain %to_vec2 %own %1 %0; OpStore %column %v
         %all = OpLoad %list %own; %m = OpCompositeExtract %mat2 %all 1
         %w = OpMatrixTimesVector %vec2 %m %v; %u = OpVectorShuffle %vec2 %v %w 3 0
         %r = OpExtInst %vec2 %std Reflect %u %w; %result = OpExtInst %uint %std PackHalf2x16 %r",
        "%wide = OpSConvert %long %x; %rest = OpSMod %long %wide %wide; %low = OpUConvert %uint %rest
         %both = OpUMulExtended %pair %low %y; %high = OpCompositeExtract %uint %both 1
         %old = OpAtomicIAdd %uint %second %1 %0 %high; %result = OpBitFieldUExtract %uint %old %1 %n",
        "OpBranch %loop; %loop = OpLabel; %i = OpPhi %uint %0 %start %next %again
         OpLoopMerge %end %again 0; OpSwitch %i %again 5 %end; %again = OpLabel
         %next = OpIAdd %uint %i %1; %goes_on = OpULessThan %bool %next %y
         OpBranchConditional %goes_on %loop %end; %end = OpLabel; %result = OpArrayLength %uint %buffer 0",
    ];
    bodies
        .map(|body| assembler::kernel("OpDecorate %n SpecId 0", globals, body))
        .into()
}
