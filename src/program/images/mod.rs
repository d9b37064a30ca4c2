//! OpenCL's images and samplers, which libclc leaves to the driver.
//!
//! An image is the address of its descriptor: a kernel's images take the [`slots`] of the table in
//! turn. A sampler is its `CLK_` flags, which choose among the [`samplers`] in that table.

mod builtins;

use std::collections::HashMap;

use wavestep_ir::image::Dim;
use wavestep_ir::shader::table;
use wavestep_isa::texture::{Filter, Wrap};

/// The slot of a buffer with each image's channel order and type, at [`format_offset`].
pub(crate) const FORMATS_SLOT: u32 = table::DRAW_PARAMETERS;

/// Each addressing mode with its flags.
const ADDRESSING: [(Wrap, u32); 4] = [
    (Wrap::Clamp, 2),
    (Wrap::Border, 4),
    (Wrap::Repeat, 6),
    (Wrap::Mirror, 8),
];
const FILTERS: [(Filter, u32); 2] = [(Filter::Nearest, 0x10), (Filter::Linear, 0x20)];

/// Each type with its name in a mangled function. A buffer of texels has no [`Dim`].
const SHAPES: [(&str, &str, Option<Dim>); 6] = [
    ("image1d_t", "image1d", Some(Dim::D1)),
    ("image1d_array_t", "image1d_array", Some(Dim::D1Array)),
    ("image1d_buffer_t", "image1d_buffer", None),
    ("image2d_t", "image2d", Some(Dim::D2)),
    ("image2d_array_t", "image2d_array", Some(Dim::D2Array)),
    ("image3d_t", "image3d", Some(Dim::D3)),
];

/// A kernel's parameter of an opaque type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Handle {
    Image { dim: Option<Dim>, is_written: bool },
    Sampler,
}

/// Those of each kernel that has any, by position.
pub(super) type Handles = HashMap<String, Vec<Option<Handle>>>;

/// One of the samplers that every kernel with images has.
#[derive(Clone, Copy)]
pub(crate) struct FixedSampler {
    pub slot: u32,
    pub wrap: Wrap,
    pub filter: Filter,
    flags: u32,
}

impl FixedSampler {
    /// Its `CLK_` flags, if OpenCL allows it with such coordinates.
    pub fn flags(self, is_normalized: bool) -> Option<u32> {
        let clamps = matches!(self.wrap, Wrap::Clamp | Wrap::Border);
        (clamps || is_normalized).then_some(self.flags | u32::from(is_normalized))
    }
}

pub(crate) fn samplers() -> impl Iterator<Item = FixedSampler> {
    let pairs = ADDRESSING
        .into_iter()
        .flat_map(|wrap| FILTERS.map(|filter| (wrap, filter)));
    (pairs.zip(table::FIRST_OF_KERNEL..)).map(|((wrap, filter), slot)| FixedSampler {
        slot,
        wrap: wrap.0,
        filter: filter.0,
        flags: wrap.1 | filter.1,
    })
}

pub(crate) fn slots() -> impl Iterator<Item = u32> {
    (table::FIRST_OF_KERNEL..table::SLOTS).filter(|&it| it != FORMATS_SLOT)
}

/// What the argument for the image in `slot` holds.
pub(crate) const fn address(slot: u32) -> u32 {
    table::ADDRESS + table::resource(slot)
}

/// An image's offset in the table is shifted by this, for the place of its format.
const FORMAT_SHIFT: u32 = 3;

pub(crate) const fn format_offset(slot: u32) -> usize {
    (table::resource(slot) >> FORMAT_SHIFT) as usize
}

/// The name in a line that declares or defines a function, and each parameter's text.
fn header(line: &str) -> Option<(&str, Vec<&str>)> {
    let (name, rest) = line.split_once('@')?.1.split_once('(')?;
    let mut parameters = Vec::new();
    let mut depth = 0;
    let mut start = 0;
    for (at, letter) in rest.char_indices() {
        match letter {
            ',' | ')' if depth == 0 => {
                parameters.push(rest[start..at].trim());
                start = at + 1;
                if letter == ')' {
                    return Some((name.trim_matches('"'), parameters));
                }
            }
            '(' | '{' | '[' | '<' => depth += 1,
            ')' | '}' | ']' | '>' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Reads them from the metadata that clang gives a kernel.
pub(super) fn handles(text: &str) -> Handles {
    if !text.contains("!\"image") && !text.contains("!\"sampler_t") {
        return Handles::new();
    }
    let nodes = text.lines().filter(|it| it.starts_with('!'));
    let nodes: HashMap<_, _> = nodes.filter_map(|it| it.split_once(" = ")).collect();
    let of_kernel = |line: &str| {
        let strings = |kind: &str| {
            let node = line.split_once(kind)?.1.split_whitespace().next()?;
            Some(nodes.get(node)?.split('"').skip(1).step_by(2))
        };
        let described = strings("!kernel_arg_base_type")?.zip(strings("!kernel_arg_access_qual")?);
        let handles = described.map(|(ty, access)| {
            let image = SHAPES.iter().find(|it| it.0 == ty).map(|it| Handle::Image {
                dim: it.2,
                is_written: access != "read_only",
            });
            image.or((ty == "sampler_t").then_some(Handle::Sampler))
        });
        Some((header(line)?.0.to_owned(), handles.collect()))
    };
    let definitions = text.lines().filter(|it| it.starts_with("define "));
    definitions.filter_map(of_kernel).collect()
}

/// `text` with a body for each function on images that it declares, unless it declares none. Its
/// lines keep their numbers.
///
/// This follows clang's passes, which could merge two calls into one whose descriptor varies.
pub(super) fn link(text: &str) -> Option<String> {
    if !text.contains("ocl_image") && !text.contains(builtins::SAMPLER_INITIALIZER) {
        return None;
    }
    let handles = handles(text);
    let mut library = builtins::Library::default();
    let mut constants = HashMap::new();
    let mut linked = String::new();
    for line in text.lines() {
        let keyword = line.split(' ').next().unwrap_or_default();
        match (keyword, header(line)) {
            ("declare", Some((name, parameters))) if library.define(line, name, &parameters) => {
                linked += &format!("; {line}");
            }
            ("define", Some((name, parameters))) => {
                constants = image_constants(&parameters, handles.get(name).map_or(&[], |it| it));
                linked += line;
            }
            _ => linked += &substitute(line, &constants),
        }
        if keyword == "}" {
            constants.clear();
        }
        linked.push('\n');
    }
    library.finish(text).map(|it| linked + &it)
}

/// The constant that each image parameter holds, since the R600 family names a resource in the instruction.
fn image_constants<'t>(
    parameters: &[&'t str],
    handles: &[Option<Handle>],
) -> HashMap<&'t str, String> {
    let images = (parameters.iter().zip(handles))
        .filter(|it| matches!(it.1, Some(Handle::Image { .. })))
        .filter_map(|it| it.0.rsplit_once('%'));
    let constant = |slot| format!("inttoptr (i32 {} to {})", address(slot), builtins::HANDLE);
    (images.map(|it| it.1).zip(slots().map(constant))).collect()
}

/// `line` with the `constants` in place of the values of those names.
fn substitute(line: &str, constants: &HashMap<&str, String>) -> String {
    let mut parts = line.split('%');
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|it: char| it.is_alphanumeric() || "-$._".contains(it));
        match constants.get(&part[..part.len() - rest.len()]) {
            Some(constant) => result.extend([constant, rest]),
            None => result.extend(["%", part]),
        }
    }
    result
}
