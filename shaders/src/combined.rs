//! Splits each combined image sampler, which `naga` does not take, into a texture and a stand-in.
//!
//! All share one stand-in sampler, in a set of its own. Where it is used, the lowering takes the
//! sampler from the texture's own binding.

use std::collections::HashSet;
use std::ops::Range;

use spirv::{Decoration, Op, StorageClass};

use crate::words::{is_word, words};

/// The descriptor set of the stand-in.
pub const STAND_IN_SET: u32 = 0xffff;

const STAND_IN: &str = "wavestep_sampler";

const SAMPLING: [&str; 13] = [
    "texture",
    "textureLod",
    "textureGrad",
    "textureProj",
    "textureProjLod",
    "textureProjGrad",
    "textureOffset",
    "textureLodOffset",
    "textureGather",
    "textureSize",
    "textureQueryLevels",
    "texelFetch",
    "texelFetchOffset",
];

/// The text with its lines in their places but for one more, and the number of the line before that.
/// The error is the place of a combined sampler of another kind.
pub fn split_glsl(text: &str) -> Result<(String, usize), Range<usize>> {
    // For each open bracket, whether it holds a texture that is still to be paired.
    let (mut split, mut open, mut pairs_next) = (String::new(), Vec::new(), false);
    for (start, token) in words(text) {
        let end = start + token.len();
        let after = Some(&text[end..]).filter(|_| token.starts_with(is_word));
        let arguments = after.and_then(|it| it.trim_start().strip_prefix('('));
        match token {
            "sampler2D" if arguments.is_none() => split += "texture2D",
            _ if arguments.is_none() && is_combined(token) => {
                return Err(start..end);
            }
            "(" => {
                split += if pairs_next { "(sampler2D(" } else { token };
                open.push(std::mem::take(&mut pairs_next));
            }
            "," | ")" => {
                if open.pop() == Some(true) {
                    split += &format!(", {STAND_IN})");
                }
                open.extend((token == ",").then_some(false));
                split += token;
            }
            _ => {
                let is_paired = |arguments: &str| {
                    let constructor = arguments.trim_start().strip_prefix("sampler");
                    constructor.is_some_and(|it| {
                        it.trim_start_matches(is_word).trim_start().starts_with('(')
                    })
                };
                pairs_next |=
                    SAMPLING.contains(&token) && arguments.is_some_and(|it| !is_paired(it));
                split += token;
            }
        }
    }
    let mut lines: Vec<_> = split.lines().collect();
    let version = lines
        .iter()
        .position(|line| line.trim_start().starts_with("#version"));
    let place = version.map_or(0, |line| line + 1);
    let declaration =
        format!("layout(set = {STAND_IN_SET}, binding = 0) uniform sampler {STAND_IN};");
    lines.insert(place, &declaration);
    Ok((lines.join("\n") + "\n", place))
}

fn is_combined(word: &str) -> bool {
    let kind = word.trim_start_matches(['i', 'u']).strip_prefix("sampler");
    let shape = ["Shadow", "Array", "MS", "Rect"]
        .iter()
        .fold(kind.unwrap_or(""), |rest, end| rest.trim_end_matches(end));
    matches!(shape, "1D" | "2D" | "3D" | "Cube" | "Buffer")
}

/// Words that are not well formed are left for `naga` to refuse.
pub fn split_spirv(words: &[u32]) -> Vec<u32> {
    let Some((&[magic, version, generator, bound @ ..0x40_0000, schema], mut rest)) =
        words.split_first_chunk()
    else {
        return words.to_vec();
    };
    let [sampler, pointer, variable] = [0, 1, 2].map(|step| bound + step);
    let (mut split, mut next) = (vec![magic, version, generator, 0, schema], bound + 3);
    let (mut combined, mut has_types, mut has_functions) = (HashSet::new(), false, false);
    let emit = |split: &mut Vec<u32>, op: Op, operands: &[u32]| {
        split.push((operands.len() as u32 + 1) << 16 | op as u32);
        split.extend(operands);
    };
    while let Some(inst) = rest
        .first()
        .and_then(|first| rest.split_off(..(*first as usize >> 16).max(1)))
    {
        let (code, space) = (inst[0] & 0xffff, StorageClass::UniformConstant as u32);
        let is_type = (Op::TypeVoid as u32..=Op::TypeFunction as u32).contains(&code);
        if is_type && !std::mem::replace(&mut has_types, true) {
            emit(
                &mut split,
                Op::Decorate,
                &[variable, Decoration::DescriptorSet as u32, STAND_IN_SET],
            );
            emit(
                &mut split,
                Op::Decorate,
                &[variable, Decoration::Binding as u32, 0],
            );
        }
        match (Op::from_u32(code), &inst[1..]) {
            (Some(Op::TypeSampledImage), &[id, _]) => _ = combined.insert(id),
            (Some(Op::Function), _) if !std::mem::replace(&mut has_functions, true) => {
                emit(&mut split, Op::TypeSampler, &[sampler]);
                emit(&mut split, Op::TypePointer, &[pointer, space, sampler]);
                emit(&mut split, Op::Variable, &[pointer, variable, space]);
            }
            (Some(Op::Load), &[ty, id, from, ..]) if combined.contains(&ty) => {
                emit(&mut split, Op::Load, &[ty, next, from]);
                emit(&mut split, Op::Load, &[sampler, next + 1, variable]);
                emit(&mut split, Op::SampledImage, &[ty, id, next, next + 1]);
                next += 2;
                continue;
            }
            _ => {}
        }
        split.extend(inst);
    }
    split[3] = next;
    [&split, rest].concat()
}
