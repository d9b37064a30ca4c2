use wavestep_shaders::Stage;

use crate::{Lowered, glsl};

fn using(stage: Stage, expression: &str) -> Lowered {
    let khr = [
        "vote",
        "ballot",
        "arithmetic",
        "shuffle",
        "shuffle_relative",
        "clustered",
        "quad",
        "rotate",
    ];
    let extensions = khr.map(|it| format!("#extension GL_KHR_shader_subgroup_{it} : require\n"));
    let text = format!(
        "{}#extension GL_ARB_shader_ballot : require
         #extension GL_ARB_gpu_shader_int64 : require
         #extension GL_ARB_shader_group_vote : require
         layout(binding = 0) buffer Data {{ uint n; bool b; vec2 v; double d; uvec4 mask; }};
         void main() {{ {expression}; }}",
        extensions.concat()
    );
    glsl(stage, &text)
}

#[test]
fn every_kind_of_operation_lowers_in_every_stage() {
    let all = "b = subgroupElect() && subgroupAll(b) || subgroupAny(b) || subgroupAllEqual(v);
        b = allInvocationsEqualARB(b) && subgroupInverseBallot(mask) && subgroupBallotBitExtract(mask, n);
        mask = subgroupBallot(b) & gl_SubgroupGtMask;
        n = subgroupBallotExclusiveBitCount(mask) + subgroupBallotFindMSB(mask) + gl_SubgroupInvocationID;
        n = uint(ballotARB(b) & gl_SubGroupLtMaskARB) + readInvocationARB(n, n);
        d = subgroupBroadcastFirst(d) + subgroupShuffle(d, n) + subgroupInclusiveMin(d);
        v = subgroupShuffleUp(v, n) + subgroupClusteredMul(v, 4) + subgroupRotate(v, n);
        b = subgroupExclusiveXor(b) && subgroupShuffleDown(b, 1);
        subgroupBarrier()";
    for stage in [Stage::Vertex, Stage::Fragment, Stage::Compute] {
        assert_eq!(using(stage, all).refusal(), None);
    }
}

#[test]
fn fixed_permutations_are_swizzles() {
    let cases = [
        ("subgroupQuadSwapHorizontal(n)", 0x80b1),
        ("subgroupQuadSwapVertical(n)", 0x804e),
        ("subgroupQuadSwapDiagonal(n)", 0x801b),
        ("subgroupQuadBroadcast(n, 2)", 0x80aa),
        ("subgroupShuffleXor(n, 16)", 0x401f),
    ];
    for (expression, pattern) in cases {
        assert_eq!(
            using(Stage::Compute, expression).operands("ds.swizzle", 1),
            [pattern]
        );
    }
    // A swizzle stays within half a wavefront.
    assert!(
        using(Stage::Compute, "subgroupShuffleXor(n, 32)")
            .names("ds.swizzle")
            .is_empty()
    );
}
