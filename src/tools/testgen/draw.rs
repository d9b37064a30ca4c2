//! The rest of a made-up draw: the other stage, and the state of the pipeline.

use wavestep_ir::shader::{table, target};
use wavestep_ir::{CallingConvention, Function, Intrinsic, Op};
use wavestep_shaders::Interface;

pub(super) const FRAGMENT_PARTNER: &str =
    "@fragment fn main() -> @location(0) vec4f { return vec4f(1); }\n";

/// A vertex shader that passes attributes on as `count` parameters, and how many attributes that
/// takes beside the position.
pub(super) fn vertex_partner(count: u32, is_integer: impl Fn(u32) -> bool) -> (String, u32) {
    let attributes = count.min(table::ATTRIBUTES - 1);
    let inputs = (0..attributes).map(|it| format!(", @location({}) v{it}: vec4f", it + 1));
    let parameter = |it| {
        let source = it % attributes;
        if is_integer(it) {
            (
                format!(", @location({it}) @interpolate(flat) v{it}: vec4i"),
                format!(", vec4i(v{source})"),
            )
        } else {
            (
                format!(", @location({it}) v{it}: vec4f"),
                format!(", v{source}"),
            )
        }
    };
    let (outputs, passed): (String, String) = (0..count).map(parameter).unzip();
    let text = format!(
        "struct Out {{ @builtin(position) position: vec4f{outputs} }}\n@vertex fn main(@location(0) position: vec4f{}) -> Out {{ return Out(position{passed}); }}\n",
        String::from_iter(inputs)
    );
    (text, attributes)
}

/// What a shader in a shading language needs of the pipeline to show all that it does.
#[derive(Default)]
pub(super) struct State {
    is_per_sample: bool,
    /// A fragment shader with no colour shows only which pixels it keeps.
    is_for_depth: bool,
    has_instances: bool,
    has_point_size: bool,
}

impl State {
    pub fn of(shader: &Function, interface: &Interface) -> Self {
        let insts = shader.insts().map(|it| &shader[it]);
        let exports = insts.filter(|it| {
            matches!(
                it.op,
                Op::Intrinsic(Intrinsic::Export | Intrinsic::ExportPacked)
            )
        });
        let targets = Vec::from_iter(exports.filter_map(|it| shader.bits(it.args[0])));
        let is_vertex = shader.convention == CallingConvention::Vertex;
        Self {
            is_per_sample: interface.is_per_sample,
            is_for_depth: !is_vertex && targets.iter().all(|&it| it >= target::DEPTH.into()),
            has_instances: is_vertex,
            has_point_size: targets.contains(&target::POINT_SIZE.into()),
        }
    }

    /// The lines of the draw with this number.
    pub fn keys(&self, number: usize) -> String {
        let lines = [
            (self.is_per_sample, "samples = 4\n"),
            (
                self.is_for_depth,
                "depth = { compare = \"always\", name = \"depth\" }\n",
            ),
            (
                self.has_instances && number % 4 == 2,
                "first_instance = 1\ninstances = 2\n",
            ),
            (
                self.has_point_size && number % 8 == 4,
                "topology = \"point-list\"\n",
            ),
        ];
        lines.iter().filter(|it| it.0).map(|it| it.1).collect()
    }
}
