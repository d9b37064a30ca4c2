//! The keys of a draw that choose its vertices and set the fixed-function steps.

use crate::draws::with_edited_assembly;
use crate::scenes::{are_invalid, folder, pass};

const PLAIN: &str = "void main() { color = flat_value; }";

/// Each launch file passes with [`PLAIN`].
#[track_caller]
fn pass_plainly(launches: &[&str]) {
    for launches in launches {
        pass(&[[PLAIN, launches]]);
    }
}

#[test]
fn vertices_make_each_kind_of_primitive() {
    // Corner K has the value K + 1. The first four are those of the left pixel.
    let corners = "attributes = [
      { type = 'f32', width = 2, data = [-1, -1,  -1, 1.5,  0, -1,  0, 1.5,  1, -1,  1, 1.5,  -1, 0.1,  1, 0.1] },
      { type = 'f32', width = 1, data = [1, 2, 3, 4, 5, 6, 7, 8] },
    ]";
    let cases = [
        ["first = 2\ncount = 3", "0, 3"],
        ["indices = [0, 1, 2]\nbase_vertex = 2", "0, 3"],
        ["count = 3\nconventions = 'opengl'", "3, 0"],
        ["topology = 'triangle-strip'\ncount = 6", "1, 3"],
        [
            "topology = 'triangle-strip'\nindices = { type = 'u16', data = [0, 1, 2, 0xffff, 3, 2, 4] }",
            "1, 4",
        ],
        [
            "topology = 'triangle-fan'\nindices = [2, 0, 1, 3, 4]",
            "1, 4",
        ],
        ["topology = 'line-list'\nfirst = 6", "7, 7"],
        ["topology = 'line-strip'\nindices = [7, 6]", "8, 8"],
        ["count = 3\nviewport = [1, 0, 2, 1]", "0, 1"],
        ["indices = [0, 1, 2, 3, 2, 4]\ncull = 'back'", "1, 0"],
        [
            "indices = [0, 1, 2, 4, 3, 2]\ncull = 'back'\nfront_face = 'cw'",
            "0, 5",
        ],
    ];
    for [keys, pixels] in cases {
        pass_plainly(&[&format!(
            "PAIR\n{corners}\n{keys}\nexpect = {{ data = [{pixels}] }}"
        )]);
    }
}

#[test]
fn attributes_have_formats_matrices_and_instances() {
    let cases = [
        [
            "format = 'unorm8x4-bgra', type = 'u8', data = [0, 51, 255, 102]",
            "1, 0.2, 0, 0.4",
        ],
        [
            "format = 'unorm10-10-10-2', type = 'u32', data = [0x400003ff]",
            "1, 0, 0, 0.333",
        ],
        [
            "format = 'sscaled16x2', type = 'i16', data = [-300, 2]",
            "-300, 2, 0, 1",
        ],
        [
            "format = 'float16x2', type = 'f16', data = [0, 0, 5, 6], offset = 4, stride = 8",
            "5, 6, 0, 1",
        ],
    ];
    for [keys, color] in cases {
        pass_plainly(&[&format!(
            "PAIR
             attributes = [{{ location = 1, step = 'instance', {keys} }}, {{ location = 0, type = 'f32', width = 2, data = [-1, -1, 3, -1, -1, 3] }}]
             expect = {{ color = [{color}] }}"
        )]);
    }
    pass(&[[
        "void main() { color = vec4(flat_value.xy, gl_PointCoord.x, 0); }
== v.vert
         layout(location = 3) in mat2 m;
         layout(location = 2) flat out vec4 value;
         void main() { gl_Position = vec4(m[0].x, 0, 0, 1); gl_PointSize = 1; value = vec4(m[1].y, gl_InstanceIndex, 0, 0); }",
        "PAIR
         topology = 'point-list'
         count = 1
         first_instance = 1
         attributes = [{ input = 'm', location = 3, type = 'f32', width = 2, columns = 2, step = 'instance', data = [0, 0, 0, 0,  -0.5, 0, 0, 5,  0.5, 0, 0, 6] }]
         expect = { data = [5, 1, 0.5,  6, 2, 0.5] }",
    ]]);
}

#[test]
fn pixels_are_tested_blended_and_masked() {
    // The shader gives 0.5, 0.25, 0 and 0.5, at a depth of 0.5.
    let cases = [
        [
            "targets = [{ clear = [1, 1, 1, 1], write_mask = 'ga' }]",
            "1, 0.25, 1, 0.5",
        ],
        [
            "targets = [{ format = 'rgba8unorm-srgb' }]",
            "0.737, 0.537, 0, 0.502",
        ],
        ["targets = [{ format = 'r8unorm' }]", "0.5, 0, 0, 1"],
        [
            "targets = [{ clear = [1, 1, 1, 1], blend = { src = 'src-alpha', dst = 'one-minus-src-alpha' } }]",
            "0.75, 0.625, 0.5, 0.75",
        ],
        [
            "targets = [{ clear = [1, 1, 1, 1], blend = { operation = 'reverse-subtract', dst = 'one', alpha = { operation = 'max' } } }]",
            "0.5, 0.75, 1, 1",
        ],
        [
            "targets = [{ blend = { src = 'constant' } }]\nblend_constant = [2, 8, 0, 0]",
            "1, 2, 0, 0",
        ],
        ["samples = 4\nsample_mask = 8", "0.125"],
        ["samples = 4\nalpha_to_coverage = true", "0.25"],
        ["depth = { compare = 'equal', clear = 0.5 }", "0.5"],
        [
            "depth = { compare = 'equal', clear = 0.25 }\ndepth_range = [0, 0.5]",
            "0.5",
        ],
        [
            "depth = { compare = 'greater', clear = 0.5, bias = 1 }",
            "0.5",
        ],
        [
            "depth = { compare = 'greater', clear = 0.51, bias = 1e6, bias_clamp = 0.001 }",
            "0",
        ],
        [
            "stencil = { compare = 'equal', clear = 0x13, reference = 3, read_mask = 0xf }",
            "0.5",
        ],
        [
            "stencil = { compare = 'always', back = { compare = 'never' } }",
            "0",
        ],
    ];
    for [keys, color] in cases {
        pass_plainly(&[&format!(
            "PAIR
             attributes = [
               {{ type = 'f32', width = 3, data = [-1, -1, 0.5,  3, -1, 0.5,  -1, 3, 0.5] }},
               {{ type = 'f32', width = 4, count = 12, data = [0.5, 0.25, 0, 0.5] }},
             ]
             {keys}
             expect = {{ color = [{color}] }}"
        )]);
    }
}

#[test]
fn depth_and_stencil_last_from_draw_to_draw() {
    pass(&[[
        "void main() { color = vec4(1); }",
        "FULL
         scissor = [0, 0, 1, 1]
         stencil = { name = 's', reference = 0xff, write_mask = 6, pass = 'replace' }
         depth = { name = 'd', write = false }
         FULL
         stencil = { buffer = 's', compare = 'equal', reference = 6, fail = 'increment-clamp' }
         depth = { buffer = 'd' }
         expect = { data = [1, 0] }
         FULL
         stencil = { buffer = 's', depth_fail = 'zero' }
         depth = { buffer = 'd' }
         expect = { data = [0, 1] }
         FULL
         stencil = { buffer = 's', compare = 'equal', reference = 0 }
         expect = { data = [1, 0] }",
    ]]);
}

const INTEGERS: &str = "layout(location = 1) out ivec4 whole;
    void main() { color = vec4(1); whole = ivec4(0x7fc00001, -200, 0, 0); }";

#[test]
fn a_target_of_integers_holds_them() {
    pass(&[[
        "layout(location = 1) out ivec4 whole; void main() { color = vec4(1); whole = ivec4(7, -200, 0, 0); }",
        "FULL
         targets = [{}, { format = 'rg16sint' }]
         expect = [{ color = [1] }, { target = 1, color = [7, -200] }]",
    ]]);
    are_invalid(
        INTEGERS,
        &[[
            "FULL\ntargets = [{}, { format = 'r8unorm' }]",
            "gives target 1 integers",
        ]],
    );
}

#[test]
fn integers_that_differ_only_as_two_nans_would_are_wrong() {
    for (exported, status) in [("0x7fc00001", 0), ("0x7fc00002", 1)] {
        let folder = folder([INTEGERS, "FULL"]);
        with_edited_assembly(&folder, |line| line.replace("0x7fc00001", exported));
        folder.wavestep("diff l.toml").exits(status);
    }
}

#[test]
fn bad_keys_are_named() {
    are_invalid(
        PLAIN,
        &[
            ["FULL\ntopology = 'quads'", "`triangle-fan`"],
            ["FULL\ntopology = 'line-list'", "a multiple of 2"],
            ["FULL\nconventions = 'metal'", "`opengl`"],
            ["FULL\nfirst = 4", "0 to 3"],
            [
                "FULL\ninstances = 16777216",
                "in each of 16777216 instances",
            ],
            ["FULL\nbase_vertex = 1", "no `indices`"],
            ["FULL\nindices = [0, 1, 2]\nbase_vertex = -1", "vertex"],
            ["FULL\nfront_face = 'left'", "`ccw`"],
            ["FULL\nviewport = [0, 0, 1]", "4 finite numbers"],
            ["FULL\nviewport = [0, 0, 1e300, 1]", "4 finite numbers"],
            ["FULL\ndepth_range = [0, inf]", "2 finite numbers"],
            ["FULL\nscissor = [1, 0, 2, 1]", "1 to 1"],
            ["FULL\nsamples = 3", "1 or 4 samples"],
            ["FULL\nblend_constant = 1", "4 finite numbers"],
            ["FULL\ndepth = { compare = 'near' }", "`less`"],
            ["FULL\ndepth = { format = 'depth16unorm' }", "`format`"],
            ["FULL\nstencil = { reference = 256 }", "0 to 255"],
            ["FULL\nstencil = { clear = 256 }", "0 to 255"],
            [
                "FULL\nstencil = { back = { pass = 'add' } }",
                "`increment-wrap`",
            ],
            [
                "FULL\ntargets = [{}, {}, {}, {}, {}, {}, {}, {}, {}]",
                "room for 8",
            ],
            [
                "FULL\ntargets = [{ format = 'bc1-rgba-unorm' }]",
                "nothing can be drawn in this format",
            ],
            ["FULL\ntargets = [{ write_mask = 'xy' }]", "some of `r`"],
            [
                "FULL\ntargets = [{ blend = { src = 'two' } }]",
                "`one-minus-src`",
            ],
            [
                "FULL\ntargets = [{ buffer = 'none' }]",
                "no buffer is named `none`",
            ],
            ["FULL\ntargets = [{ layer = 1 }]", "`name`"],
            [
                "FULL\ntargets = [{ name = 't', layers = 2, layer = 2 }]",
                "0 to 1",
            ],
            [
                "buffers = [{ name = 't', type = 'u8', count = 4 }]\nFULL\ntargets = [{ buffer = 't' }]",
                "cannot take 2 × 1 pixels",
            ],
            [
                "PAIR\nattributes = [{ type = 'u8', count = 9, format = 'unorm8x3' }]",
                "cannot fetch",
            ],
            [
                "PAIR\nattributes = [{ type = 'f32', count = 9, width = 2, stride = 4 }]",
                "less than its 8 bytes",
            ],
            [
                "PAIR\nattributes = [{ type = 'f32', count = 9, width = 2, offset = 2 }]",
                "a multiple of 4 bytes",
            ],
            [
                "PAIR\nattributes = [{ type = 'f32', count = 6, width = 1, columns = 2, location = 15 }]",
                "location 16 is not free",
            ],
            [
                "PAIR\nattributes = [{ type = 'f32', count = 3, width = 1, step = 'pixel' }]",
                "`instance`",
            ],
        ],
    );
}
