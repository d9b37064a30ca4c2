//! How a draw's vertices are fetched: by descriptors, by a fetch shader, or for the interpreter.

use wavestep_emulator::texel;
use wavestep_graphics::{Geometry, RESTART, Topology};
use wavestep_isa::r600::{
    self, Channel, Control, ControlOp, Fetch, FetchClause, FetchClauseOp, FetchType, Gpr,
    NumberFormat, Opcode, ProgramBuilder, Select, VertexFetch,
};
use wavestep_isa::texture::{Number, Packing};

use super::Buffers;
use super::surface::select;
use super::table::{Elements, FIRST_ATTRIBUTE_RESOURCE};
use crate::launch::{Attribute, Draw};
use crate::{Chip, Error};

const MAX_INDEX: u32 = 1 << 24;

pub(crate) fn geometry(draw: &Draw, buffers: &Buffers) -> Result<Geometry, Error> {
    let positions = draw.first..draw.first + draw.count;
    let instances = draw.instances;
    let Some(spec) = &draw.indices else {
        return Ok(Geometry {
            indices: positions.collect(),
            instances,
        });
    };
    let buffer = buffers.get(spec);
    let end = draw
        .attributes
        .iter()
        .filter(|it| !it.is_instanced)
        .map(Attribute::count)
        .fold(MAX_INDEX, u32::min);
    let restarts = matches!(
        draw.pipeline.state.topology,
        Topology::LineStrip | Topology::TriangleStrip | Topology::TriangleFan
    );
    let all_ones = u64::MAX >> (64 - 8 * spec.ty.size());
    let index = |at: u32| match buffer.get(at as usize) {
        bits if restarts && bits == all_ones => Ok(RESTART),
        bits if let Some(index) = bits
            .checked_add_signed(draw.base_vertex.into())
            .filter(|&it| it < end.into()) =>
        {
            Ok(index as u32)
        }
        bits => {
            let base = if draw.base_vertex == 0 {
                String::new()
            } else {
                format!(" from vertex {}", draw.base_vertex)
            };
            let message = format!(
                "index {at} is {}{base}, but there are {end} vertices",
                spec.ty.show(bits)
            );
            Err(Error::invalid(message).at(spec.place.clone()))
        }
    };
    Ok(Geometry {
        indices: positions.map(index).collect::<Result<_, _>>()?,
        instances,
    })
}

/// A shader counts instances from 0, so those before the draw's first are left out.
pub(super) fn elements(attribute: &Attribute, draw: &Draw) -> Elements {
    let skipped = if attribute.is_instanced {
        draw.first_instance
    } else {
        0
    };
    Elements {
        address: attribute.buffer.address
            + u64::from(attribute.offset)
            + u64::from(skipped) * u64::from(attribute.stride),
        count: attribute.count() - skipped,
        stride: attribute.stride,
        texels: attribute.texels,
        select: attribute.select,
    }
}

/// Fetches attribute k into T(k+1), as far as a shader with these `gprs` has them.
pub(super) fn fetch_shader(
    attributes: &[Attribute],
    gprs: u8,
    chip: Chip,
) -> Result<Vec<u32>, Error> {
    let fetch = |attribute: &Attribute| {
        let (Packing::Channels(layout), number) =
            (attribute.texels.packing, attribute.texels.number)
        else {
            return None;
        };
        let format = r600::Format {
            number: match number {
                Number::Uint | Number::Sint => NumberFormat::Integer,
                Number::Unorm | Number::Snorm => NumberFormat::Normalized,
                _ => NumberFormat::Scaled,
            },
            signed: matches!(number, Number::Snorm | Number::Sint | Number::Sscaled),
            no_zero: false,
            ..r600::Format::integer(layout.r600(number == Number::Float))
        };
        let selects = [
            Select::X,
            Select::Y,
            Select::Z,
            Select::W,
            Select::Zero,
            Select::One,
        ];
        Some(Fetch::Vertex(VertexFetch {
            dst: Gpr::new(attribute.location as u8 + 1),
            dst_swizzle: attribute.select.map(|it| selects[usize::from(it)]),
            src_channel: if attribute.is_instanced {
                Channel::W
            } else {
                Channel::X
            },
            buffer: (FIRST_ATTRIBUTE_RESOURCE + attribute.location) as u8,
            fetch_type: if attribute.is_instanced {
                FetchType::Instance
            } else {
                FetchType::Vertex
            },
            format,
            ..VertexFetch::load(attribute.texels.bytes() as u8, chip)?
        }))
    };
    let fetches: Vec<_> = attributes
        .iter()
        .filter(|it| it.location + 1 < gprs.into())
        .filter_map(fetch)
        .collect();
    let op = if FetchClauseOp::Vtx.exists_on(chip) {
        FetchClauseOp::Vtx
    } else {
        FetchClauseOp::Tex
    };
    let mut builder = ProgramBuilder::new(chip);
    for clause in fetches.chunks(chip.r600().max_fetches.into()) {
        builder.fetch(FetchClause::new(op), clause.to_vec());
    }
    builder.push(Control::new(ControlOp::Return));
    Ok(builder
        .finish()
        .map_err(|error| Error::invalid(error.to_string()))?
        .words)
}

/// What an attribute gives a register for this vertex or instance: floats, or else integers.
pub(super) fn fetch(attribute: &Attribute, buffers: &Buffers, index: u32) -> [u32; 4] {
    let start = attribute.offset as usize + index as usize * attribute.stride as usize;
    let bytes = buffers
        .get(&attribute.buffer)
        .bytes()
        .get(start..start + attribute.texels.bytes() as usize);
    let channels = bytes.map_or([0; 4], |it| texel::decode(attribute.texels, it));
    select(
        channels,
        attribute.select,
        !matches!(attribute.texels.number, Number::Uint | Number::Sint),
    )
}
