//! SPIR-V that no GLSL gives.

use crate::spirv::{assemble, kernel};
use crate::support::Folder;

fn folder(binary: &[u8], operands: [i64; 2], result: i64, more: &str) -> Folder {
    let [x, y, result] = [operands[0], operands[1], result].map(|it| it as u32);
    let launch = format!(
        "program = 'p.spv'\n[[launch]]\nglobal = [1]\n{more}
         args = [{{ type = 'u32', data = [{x}, {y}], expect = [{result}, '_'] }}]"
    );
    let folder = Folder::new();
    folder.write("p.spv", binary).write("l.toml", launch);
    folder
}

#[track_caller]
fn gives(globals: &str, body: &str, operands: [i64; 2], result: i64) {
    crate::shader_passes(&folder(&kernel("", globals, body), operands, result, ""));
}

#[test]
fn signedness_comes_from_the_opcode() {
    for (instruction, result) in [
        ("OpSDiv %uint", -2),
        ("OpSRem %uint", -1),
        ("OpSMod %uint", 2),
        ("OpShiftRightArithmetic %uint", -1),
        ("OpExtInst %uint %std SMin", -7),
        ("OpExtInst %uint %std UMin", 3),
    ] {
        gives(
            "",
            &format!("%result = {instruction} %x %y"),
            [-7, 3],
            result,
        );
    }
}

#[test]
fn an_unordered_comparison_holds_for_a_nan() {
    for (opcode, result) in [
        ("OpFUnordLessThan", 1),
        ("OpFOrdLessThan", 0),
        ("OpFUnordEqual", 1),
        ("OpFOrdNotEqual", 0),
    ] {
        let body = format!(
            "%a = OpBitcast %float %x; %b = OpBitcast %float %y; %holds = {opcode} %bool %a %b
             %result = OpSelect %uint %holds %1 %0"
        );
        gives("", &body, [0x7fc0_0000, 0], result);
    }
}

/// Two phis trade places on each of `%x` turns.
const SWAPS: &str = "OpBranch %loop
    %loop = OpLabel
    %a = OpPhi %uint %0 %start %b %next
    %b = OpPhi %uint %y %start %a %next
    %turns = OpPhi %uint %x %start %fewer %next
    OpLoopMerge %end %next 0
    OpSwitch %turns %next 0 %end
    %next = OpLabel
    %fewer = OpISub %uint %turns %1
    OpBranch %loop
    %end = OpLabel
    %result = OpCopyObject %uint %a";

#[test]
fn phis_take_their_values_at_once_and_a_switch_can_leave_a_loop() {
    gives("", SWAPS, [3, 9], 9);
    gives("", SWAPS, [4, 9], 0);
}

#[test]
fn narrow_and_wide_numbers_wrap_at_their_own_width() {
    let types = "%byte = OpTypeInt 8 0; %long = OpTypeInt 64 0; %32 = OpConstant %uint 32";
    let narrow = "%a = OpUConvert %byte %x; %b = OpIAdd %byte %a %a; %result = OpSConvert %uint %b";
    gives(types, narrow, [0x1c1, 0], -126);
    let wide = "%a = OpSConvert %long %x; %b = OpUConvert %long %y; %c = OpIMul %long %a %b
        %high = OpShiftRightLogical %long %c %32; %result = OpUConvert %uint %high";
    gives(types, wide, [-4, 1 << 31], -2);
}

#[test]
fn a_launch_sets_specialization_constants() {
    let globals = "%n = OpSpecConstant %uint 5; %twice = OpSpecConstantOp %uint IAdd %n %n";
    let binary = kernel(
        "OpDecorate %n SpecId 7",
        globals,
        "%result = OpIAdd %uint %x %twice",
    );
    crate::shader_passes(&folder(&binary, [1, 0], 11, ""));
    crate::shader_passes(&folder(&binary, [1, 0], 41, "constants = { 7 = 20 }"));
    let misspelt = folder(&binary, [1, 0], 11, "constants = { 8 = 20 }");
    misspelt
        .wavestep("run l.toml")
        .exits(2)
        .says("no shader here has a constant `8`");
}

#[test]
fn what_vulkan_leaves_undefined_is_marked() {
    for (opcode, y) in [("OpUDiv", 0), ("OpShiftLeftLogical", 32)] {
        let binary = kernel("", "", &format!("%result = {opcode} %uint %x %y"));
        crate::shader_passes(&folder(&binary, [6, y], 6, ""));
        crate::misses_an_undefined_value(&folder(&binary, [6, y], 7, ""));
    }
}

#[test]
fn a_malformed_module_is_refused_at_its_instruction() {
    for (body, message) in [
        ("%result = OpIAdd %uint %x %nothing", "is not defined"),
        (
            "%result = OpIAdd %float %x %y",
            "do not give a result of its type",
        ),
    ] {
        let folder = folder(&kernel("", "", body), [0, 0], 0, "");
        folder
            .wavestep("run l.toml")
            .exits(2)
            .says(message)
            .says("OpIAdd");
    }
    let whole = assemble("OpCapability 1; OpMemoryModel 0 1");
    let cut = folder(&whole[..whole.len() - 4], [0, 0], 0, "");
    cut.wavestep("run l.toml")
        .exits(2)
        .says("ends within an instruction");
}
