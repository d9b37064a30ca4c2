//! Assembles SPIR-V, so that tests of its reader need no outside tool.

use std::collections::HashMap;

use spirv::{Decoration, ExecutionMode, GlslStd450Op, Op, StorageClass};

/// A kernel `main` of one work-item, whose binding 0 is `%buffer`: an array of `%uint`.
const FRAME: &str = r#"
    OpCapability 1
    %std = OpExtInstImport "GLSL.std.450"
    OpMemoryModel 0 1
    OpEntryPoint 5 %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %array ArrayStride 4
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    OpDecorate %buffer Binding 0
    DECORATIONS
    %void = OpTypeVoid
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %array = OpTypeRuntimeArray %uint
    %block = OpTypeStruct %array
    %to_block = OpTypePointer StorageBuffer %block
    %to_uint = OpTypePointer StorageBuffer %uint
    %buffer = OpVariable %to_block StorageBuffer
    %procedure = OpTypeFunction %void
    %0 = OpConstant %uint 0
    %1 = OpConstant %uint 1
    GLOBALS
    %main = OpFunction %void 0 %procedure
    %start = OpLabel
    %first = OpAccessChain %to_uint %buffer %0 %0
    %second = OpAccessChain %to_uint %buffer %0 %1
    %x = OpLoad %uint %first
    %y = OpLoad %uint %second
    BODY
    OpStore %first %result
    OpReturn
    OpFunctionEnd"#;

/// Its `body` makes `%result` of the buffer's first two words, `%x` and `%y`. A `;` also ends a line.
pub fn kernel(decorations: &str, globals: &str, body: &str) -> Vec<u8> {
    assemble(
        &FRAME
            .replace("DECORATIONS", decorations)
            .replace("GLOBALS", globals)
            .replace("BODY", body),
    )
}

fn named<T: std::fmt::Debug>(name: &str, decode: fn(u32) -> Option<T>) -> Option<u32> {
    (0..6000).find(|&number| decode(number).is_some_and(|it| format!("{it:?}") == name))
}

pub fn assemble(text: &str) -> Vec<u8> {
    let mut ids = HashMap::new();
    let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0300, 0, 1 << 10, 0];
    for line in text.split(['\n', ';']) {
        let mut tokens: Vec<_> = line.split_whitespace().collect();
        if let [result, "=", op, ..] = tokens[..] {
            let has_type =
                !op.starts_with("OpType") && !["OpLabel", "OpExtInstImport"].contains(&op);
            tokens.drain(..2);
            tokens.insert(1 + usize::from(has_type), result);
        }
        let Some((op, operands)) = tokens.split_first() else {
            continue;
        };
        let start = words.len();
        words.push(named(&op[2..], Op::from_u32).expect(op));
        for &operand in operands {
            if operand.starts_with('%') {
                let next = ids.len() as u32 + 1;
                words.push(*ids.entry(operand).or_insert(next));
            } else if operand.starts_with('"') {
                let bytes = [operand.trim_matches('"').as_bytes(), &[0; 4]].concat();
                words.extend(bytes.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)));
            } else {
                let number = operand.parse().ok().or_else(|| match *op {
                    "OpExecutionMode" => named(operand, ExecutionMode::from_u32),
                    "OpDecorate" | "OpMemberDecorate" => named(operand, Decoration::from_u32),
                    "OpExtInst" => named(operand, GlslStd450Op::from_u32),
                    "OpSpecConstantOp" => named(operand, Op::from_u32),
                    _ => named(operand, StorageClass::from_u32),
                });
                words.push(number.expect(operand));
            }
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
