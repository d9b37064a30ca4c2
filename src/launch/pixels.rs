//! What a draw's `expect` says of a rectangle of pixels.

use std::path::PathBuf;

use wavestep_ir::shader::target;

use super::expect::margin;
use super::files::Files;
use crate::data::npy;
use crate::data::toml_node::{Node, Table};
use crate::{ElementType, Error, Place};

#[derive(Clone, Debug)]
pub(crate) struct ExpectedPixels {
    pub place: Place,
    /// The number of the colour target.
    pub target: usize,
    /// Its left, top, width and height.
    pub rect: [u32; 4],
    pub colors: ExpectedColors,
    pub tolerance: f64,
    /// Whether the draw's channels count as they would in a target of bytes: from 0 to 1, and NaN as 0.
    pub clamps: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum ExpectedColors {
    /// The channels of one pixel for all, or of each, and how many a pixel has. `None` accepts anything.
    Listed(Vec<Option<f32>>, usize),
    Array(npy::Array),
    Png(PathBuf),
}

impl ExpectedPixels {
    pub(super) fn read(
        table: &Table<'_>,
        size: [u32; 2],
        files: &Files<'_>,
    ) -> Result<Self, Error> {
        let keys = [
            "color",
            "data",
            "file",
            "rect",
            "target",
            "tolerance",
            "clamp",
        ];
        table.allow("an expectation of pixels", &keys)?;
        let rect = table.optional("rect", |node| read_rect(node, size))?;
        let rect = rect.unwrap_or([0, 0, size[0], size[1]]);
        let area = rect[2] as usize * rect[3] as usize;
        let colors = match table.one_of(&keys[..3])? {
            Some(("color", node)) => read_listed(node, 1)?,
            Some(("data", node)) => read_listed(node, area)?,
            Some((_, node)) => read_file(node, rect, files)?,
            None => return Err(table.error("an expectation needs `color`, `data` or `file`")),
        };
        let is_of_bytes = match &colors {
            ExpectedColors::Listed(..) => false,
            ExpectedColors::Array(array) => array.ty == ElementType::U8,
            ExpectedColors::Png(_) => true,
        };
        let last_target = target::DEPTH as usize - 1;
        Ok(Self {
            place: table.place(),
            target: table
                .optional("target", |node| node.integer(0..=last_target))?
                .unwrap_or(0),
            rect,
            colors,
            tolerance: table.optional("tolerance", margin)?.unwrap_or(1.0 / 255.0),
            clamps: table
                .optional("clamp", Node::boolean)?
                .unwrap_or(is_of_bytes),
        })
    }
}

pub(super) fn read_rect(node: Node<'_>, [right, bottom]: [u32; 2]) -> Result<[u32; 4], Error> {
    let [x, y, width, height] = node.list()?[..] else {
        return Err(node.error("expected x, y, a width and a height"));
    };
    let (x, y) = (x.integer(0..=right - 1)?, y.integer(0..=bottom - 1)?);
    Ok([
        x,
        y,
        width.integer(1..=right - x)?,
        height.integer(1..=bottom - y)?,
    ])
}

fn read_listed(node: Node<'_>, pixels: usize) -> Result<ExpectedColors, Error> {
    let mut channels = Vec::new();
    for pixel in node.items()? {
        for item in pixel.items()? {
            channels.push(
                (item.as_str() != Some("_"))
                    .then(|| item.float())
                    .transpose()?
                    .map(|it| it as f32),
            );
        }
    }
    let Some(width) = (1..=4).find(|width| width * pixels == channels.len()) else {
        let error = node.error(format!(
            "{} numbers are not 1 to 4 channels for each of {pixels} pixels",
            channels.len()
        ));
        return Err(error);
    };
    Ok(ExpectedColors::Listed(channels, width))
}

fn read_file(
    node: Node<'_>,
    [.., width, height]: [u32; 4],
    files: &Files<'_>,
) -> Result<ExpectedColors, Error> {
    let path = files.path(node)?;
    if path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("png"))
    {
        return Ok(ExpectedColors::Png(path));
    }
    let array = npy::Array::open(&path).map_err(|error| error.at(node.place()))?;
    let sides = [height, width].map(|it| it as usize);
    let fits = matches!(array.shape.strip_prefix(&sides), Some([] | [1..=4]));
    if !fits || !array.ty.is_float() && array.ty != ElementType::U8 {
        let error = node.error(format!(
            "{} holds {:?} {}",
            node.string()?,
            array.shape,
            array.ty
        ));
        return Err(error.help(format!(
            "it must hold [{height}, {width}, 1 to 4 channels], of floats or `u8`"
        )));
    }
    Ok(ExpectedColors::Array(array))
}
