//! The keys of a draw that set the fixed-function pipeline.

use wavestep_graphics::{
    Blend, BlendOp, COLOR_TARGETS, Conventions, DepthTest, Factor, State, StencilOp, StencilTest,
    Topology, Viewport,
};
use wavestep_isa::texture::Image;

use super::attachment::{Attachment, Canvas};
use super::binding::tables;
use super::buffer::Buffers;
use super::pixels::read_rect;
use super::sampler::{COMPARISONS, numbers};
use super::texture::read_samples;
use crate::Error;
use crate::data::toml_node::{Node, Table};

const TOPOLOGIES: [(&str, Topology); 6] = [
    ("triangle-list", Topology::TriangleList),
    ("triangle-strip", Topology::TriangleStrip),
    ("triangle-fan", Topology::TriangleFan),
    ("line-list", Topology::LineList),
    ("line-strip", Topology::LineStrip),
    ("point-list", Topology::PointList),
];

const STENCIL_OPS: [(&str, StencilOp); 8] = [
    ("keep", StencilOp::Keep),
    ("zero", StencilOp::Zero),
    ("replace", StencilOp::Replace),
    ("invert", StencilOp::Invert),
    ("increment-clamp", StencilOp::IncrementClamp),
    ("decrement-clamp", StencilOp::DecrementClamp),
    ("increment-wrap", StencilOp::IncrementWrap),
    ("decrement-wrap", StencilOp::DecrementWrap),
];

const BLEND_OPS: [(&str, BlendOp); 5] = [
    ("add", BlendOp::Add),
    ("subtract", BlendOp::Subtract),
    ("reverse-subtract", BlendOp::ReverseSubtract),
    ("min", BlendOp::Min),
    ("max", BlendOp::Max),
];

const ZERO: (Factor, bool) = (Factor::Zero, false);
const ONE: (Factor, bool) = (Factor::Zero, true);

const FACTORS: [(&str, (Factor, bool)); 19] = [
    ("zero", ZERO),
    ("one", ONE),
    ("src", (Factor::Source, false)),
    ("one-minus-src", (Factor::Source, true)),
    ("src-alpha", (Factor::SourceAlpha, false)),
    ("one-minus-src-alpha", (Factor::SourceAlpha, true)),
    ("dst", (Factor::Destination, false)),
    ("one-minus-dst", (Factor::Destination, true)),
    ("dst-alpha", (Factor::DestinationAlpha, false)),
    ("one-minus-dst-alpha", (Factor::DestinationAlpha, true)),
    ("src-alpha-saturated", (Factor::SourceAlphaSaturated, false)),
    ("constant", (Factor::Constant, false)),
    ("one-minus-constant", (Factor::Constant, true)),
    ("constant-alpha", (Factor::ConstantAlpha, false)),
    ("one-minus-constant-alpha", (Factor::ConstantAlpha, true)),
    ("src1", (Factor::SecondSource, false)),
    ("one-minus-src1", (Factor::SecondSource, true)),
    ("src1-alpha", (Factor::SecondSourceAlpha, false)),
    ("one-minus-src1-alpha", (Factor::SecondSourceAlpha, true)),
];

/// The pipeline, with what it draws into. The shaders' part of its state is still to be set.
#[derive(Clone, Debug)]
pub(crate) struct Pipeline {
    pub state: State,
    pub colors: Vec<Attachment>,
    pub depth: Attachment,
    pub stencil: Attachment,
}

fn choose<T: Copy>(table: &Table<'_>, key: &str, choices: &[(&str, T)]) -> Result<T, Error> {
    Ok(table
        .optional(key, |node| node.choice(choices))?
        .unwrap_or(choices[0].1))
}

fn floats<const N: usize>(node: Node<'_>) -> Result<[f32; N], Error> {
    Ok(numbers(node)?.map(|it| it as f32))
}

impl Pipeline {
    pub(super) const KEYS: [&str; 15] = [
        "size",
        "topology",
        "conventions",
        "viewport",
        "depth_range",
        "scissor",
        "cull",
        "front_face",
        "samples",
        "sample_mask",
        "alpha_to_coverage",
        "targets",
        "blend_constant",
        "depth",
        "stencil",
    ];

    pub(super) fn read(draw: &Table<'_>, buffers: &mut Buffers<'_>) -> Result<Self, Error> {
        let size = read_size(draw.require("size")?)?;
        let rect = draw.optional("viewport", floats)?;
        let depths = draw.optional("depth_range", floats)?;
        let whole = [0.0, 0.0, size[0] as f32, size[1] as f32];
        let sides = [
            ("none", [false; 2]),
            ("back", [true, false]),
            ("front", [false, true]),
        ];
        let conventions = [
            ("vulkan", Conventions::VULKAN),
            ("opengl", Conventions::OPENGL),
        ];
        let mut state = State {
            samples: read_samples(draw)?.unwrap_or(1),
            conventions: choose(draw, "conventions", &conventions)?,
            topology: choose(draw, "topology", &TOPOLOGIES)?,
            viewport: (rect.is_some() || depths.is_some()).then(|| Viewport {
                rect: rect.unwrap_or(whole),
                depths: depths.unwrap_or([0.0, 1.0]),
            }),
            scissor: draw.optional("scissor", |node| read_rect(node, size))?,
            is_front_clockwise: choose(draw, "front_face", &[("ccw", false), ("cw", true)])?,
            culls: choose(draw, "cull", &sides)?,
            blend_constant: draw.optional("blend_constant", floats)?.unwrap_or_default(),
            sample_mask: draw
                .optional("sample_mask", |node| node.integer(0..=u32::MAX))?
                .unwrap_or(u32::MAX),
            alpha_to_coverage: draw
                .optional("alpha_to_coverage", Node::boolean)?
                .unwrap_or(false),
            ..State::new(size)
        };
        let canvas = Canvas {
            size,
            samples: state.samples,
        };
        let mut colors = Vec::new();
        for (entry, target) in tables(draw, "targets", COLOR_TARGETS as u32)?
            .iter()
            .zip(&mut state.targets)
        {
            entry.allow(
                "a target",
                &[
                    &Attachment::KEYS[..],
                    &["format", "resolve", "blend", "write_mask"],
                ]
                .concat(),
            )?;
            target.blend = entry.optional("blend", read_blend)?;
            target.write_mask = entry
                .optional("write_mask", read_write_mask)?
                .unwrap_or(target.write_mask);
            colors.push(Attachment::read_color(entry, canvas, buffers)?);
        }
        let mut pipeline = Self {
            state,
            colors,
            depth: Attachment::default(),
            stencil: Attachment::default(),
        };
        if let Some(node) = draw.get("depth") {
            pipeline.read_depth(node, canvas, buffers)?;
        }
        if let Some(entry) = draw.optional("stencil", Node::table)? {
            entry.allow(
                "`stencil`",
                &[&Attachment::KEYS[..], &STENCIL_KEYS, &["back"]].concat(),
            )?;
            let always = StencilTest {
                compare: [true; 3],
                reference: 0,
                read_mask: u8::MAX,
                write_mask: u8::MAX,
                ops: Default::default(),
            };
            let front = read_stencil(&entry, always)?;
            let back = entry.optional("back", |node| {
                let back = node.table()?;
                back.allow("the test for triangles that face back", &STENCIL_KEYS)?;
                read_stencil(&back, front)
            })?;
            pipeline.state.stencil = Some([back.unwrap_or(front), front]);
            pipeline.stencil = Attachment::read_plane(&entry, "stencil8", canvas, buffers)?;
        }
        Ok(pipeline)
    }

    fn read_depth(
        &mut self,
        node: Node<'_>,
        canvas: Canvas,
        buffers: &mut Buffers<'_>,
    ) -> Result<(), Error> {
        let mut test = DepthTest {
            compare: [false; 3],
            writes: true,
            bias: [0.0; 3],
        };
        if node.is_table() {
            let entry = node.table()?;
            let biases = ["bias", "slope_bias", "bias_clamp"];
            entry.allow(
                "`depth`",
                &[&Attachment::KEYS[..], &["compare", "write"], &biases].concat(),
            )?;
            test.compare = choose(&entry, "compare", &COMPARISONS)?;
            test.writes = entry.optional("write", Node::boolean)?.unwrap_or(true);
            for (bias, key) in test.bias.iter_mut().zip(biases) {
                [*bias] = entry.optional(key, floats)?.unwrap_or_default();
            }
            self.depth = Attachment::read_plane(&entry, "depth32float", canvas, buffers)?;
        } else {
            test.compare = node.choice(&COMPARISONS)?;
        }
        self.state.depth = Some(test);
        Ok(())
    }
}

fn read_size(node: Node<'_>) -> Result<[u32; 2], Error> {
    let [width, height] = node.list()?[..] else {
        return Err(node.error("expected a width and a height"));
    };
    Ok([
        width.integer(1..=Image::MAX_SIZE)?,
        height.integer(1..=Image::MAX_SIZE)?,
    ])
}

const STENCIL_KEYS: [&str; 7] = [
    "compare",
    "reference",
    "read_mask",
    "write_mask",
    "fail",
    "depth_fail",
    "pass",
];

/// What is not given is as in `test`.
fn read_stencil(entry: &Table<'_>, mut test: StencilTest) -> Result<StencilTest, Error> {
    test.compare = entry
        .optional("compare", |node| node.choice(&COMPARISONS))?
        .unwrap_or(test.compare);
    for (byte, key) in [
        &mut test.reference,
        &mut test.read_mask,
        &mut test.write_mask,
    ]
    .into_iter()
    .zip(&STENCIL_KEYS[1..])
    {
        *byte = entry
            .optional(key, |node| node.integer(0..=u8::MAX))?
            .unwrap_or(*byte);
    }
    for (op, key) in test.ops.iter_mut().zip(&STENCIL_KEYS[4..]) {
        *op = entry
            .optional(key, |node| node.choice(&STENCIL_OPS))?
            .unwrap_or(*op);
    }
    Ok(test)
}

fn read_blend(node: Node<'_>) -> Result<[Blend; 2], Error> {
    let keys = ["operation", "src", "dst", "alpha"];
    let one = |entry: &Table<'_>, keys: &[&str]| {
        entry.allow("`blend`", keys)?;
        let factor = |key| entry.optional(key, |node| node.choice(&FACTORS));
        Ok(Blend {
            op: choose(entry, "operation", &BLEND_OPS)?,
            factors: [
                factor("src")?.unwrap_or(ONE),
                factor("dst")?.unwrap_or(ZERO),
            ],
        })
    };
    let entry = node.table()?;
    let color = one(&entry, &keys)?;
    let alpha = entry.optional("alpha", |node| one(&node.table()?, &keys[..3]))?;
    Ok([color, alpha.unwrap_or(color)])
}

fn read_write_mask(node: Node<'_>) -> Result<u8, Error> {
    let mask = node
        .string()?
        .chars()
        .try_fold(0, |mask, it| Some(mask | 1 << "rgba".find(it)?));
    mask.ok_or_else(|| node.error("expected some of `r`, `g`, `b` and `a`"))
}
