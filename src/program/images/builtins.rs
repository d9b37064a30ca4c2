//! `read_image*`, `write_image*` and `get_image_*`, as LLVM IR over the `llvm.amdgcn` intrinsics.

use std::collections::BTreeMap;

use wavestep_ir::image::{Dim, ImageCall, ImageOp, Lod, Sampling};
use wavestep_ir::shader::table;
use wavestep_isa::texture::{Filter, Wrap};

use super::{FORMAT_SHIFT, FORMATS_SLOT, FixedSampler, SHAPES, address, samplers};

/// What clang calls to make a constant sampler.
pub(super) const SAMPLER_INITIALIZER: &str = "__translate_sampler_initializer";
/// The type of an image or a sampler.
pub(super) const HANDLE: &str = "ptr addrspace(4)";

const TEXEL: &str = "<4 x float>";
const ZERO: &str = "i32 0";
const ALL_CHANNELS: &str = "i32 15";
/// Among a sampler's flags.
const NORMALIZED: u32 = 1;
const ADDRESSING_MASK: u32 = 0xe;
const LINEAR: u32 = 0x20;
/// Where a buffer's descriptor has its length.
const LENGTH_OFFSET: u32 = 8;

/// The functions that a module needs. Every value here is text that starts with its type.
#[derive(Default)]
pub(super) struct Library {
    definitions: String,
    /// By name.
    intrinsics: BTreeMap<String, String>,
    /// Of the function that is being written.
    body: String,
    values: usize,
}

fn type_of(value: &str) -> &str {
    value.rsplit_once(' ').map_or(value, |it| it.0)
}

fn name_of(value: &str) -> &str {
    value.rsplit_once(' ').map_or(value, |it| it.1)
}

/// A mangled name's first identifier, and what follows it.
fn identifier(mangled: &str) -> Option<(&str, &str)> {
    let (length, rest) = mangled.split_at(mangled.find(|it: char| !it.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// The type of a colour in a function whose name has this suffix.
fn color_type(suffix: &str) -> Option<&'static str> {
    match suffix {
        "f" => Some(TEXEL),
        "h" => Some("<4 x half>"),
        "i" | "ui" => Some("<4 x i32>"),
        _ => None,
    }
}

fn place_type(dim: Option<Dim>, scalar: &str) -> String {
    match dim.map_or(1, Dim::coordinates) {
        1 => scalar.into(),
        count => format!("<{} x {scalar}>", count.next_power_of_two()),
    }
}

impl Library {
    /// Adds the function that `line` declares, if it is one of ours.
    pub fn define(&mut self, line: &str, name: &str, parameters: &[&str]) -> bool {
        self.body.clear();
        self.values = 0;
        let Some((result, parameters)) = self.write_body(line, name, parameters) else {
            return false;
        };
        let (ty, parameters) = (type_of(&result), parameters.join(", "));
        self.definitions += &format!(
            "\ndefine internal {ty} @{name}({parameters}) alwaysinline {{\n{}  ret {result}\n}}\n",
            self.body
        );
        true
    }

    /// The definitions, and the declarations that they need and `module` lacks.
    pub fn finish(self, module: &str) -> Option<String> {
        let lacking = (self.intrinsics.into_iter())
            .filter(|(name, _)| !module.contains(&format!("@{name}(")))
            .map(|it| it.1);
        (!self.definitions.is_empty()).then(|| self.definitions + &lacking.collect::<String>())
    }

    /// Gives what it returns, and its parameters.
    fn write_body(
        &mut self,
        line: &str,
        name: &str,
        declared: &[&str],
    ) -> Option<(String, Vec<String>)> {
        if name == SAMPLER_INITIALIZER {
            let flags = "i32 %flags";
            return Some((self.cast("inttoptr", flags, HANDLE), vec![flags.into()]));
        }
        let (function, rest) = identifier(name.strip_prefix("_Z")?)?;
        let (shape, rest) = identifier(rest)?;
        let shape = shape.strip_prefix("ocl_")?.rsplit_once('_')?.0;
        let dim = SHAPES.iter().find(|it| it.1 == shape)?.2;
        let mut parameters = vec![format!("{HANDLE} %image")];
        let image = self.cast("ptrtoint", &parameters[0], "i32");
        let result = if let Some(suffix) = function.strip_prefix("read_image") {
            let is_sampled = rest.starts_with("11ocl_sampler");
            let is_float = declared.last()?.contains("float");
            let place = place_type(dim, if is_float { "float" } else { "i32" }) + " %place";
            parameters.extend(is_sampled.then(|| format!("{HANDLE} %sampler")));
            let coordinates = self.coordinates(dim, &place);
            parameters.push(place);
            let texel = if is_sampled {
                self.sample(dim?, &image, &parameters[1], &coordinates)
            } else {
                self.load(dim, &image, &coordinates)
            };
            let conversion = if suffix == "h" { "fptrunc" } else { "bitcast" };
            self.cast(conversion, &texel, color_type(suffix)?)
        } else if let Some(suffix) = function.strip_prefix("write_image") {
            parameters.push(place_type(dim, "i32") + " %place");
            parameters.push(format!("{} %color", color_type(suffix)?));
            let coordinates = self.coordinates(dim, &parameters[1]);
            let conversion = if suffix == "h" { "fpext" } else { "bitcast" };
            let texel = self.cast(conversion, &parameters[2], TEXEL);
            self.store(dim, &image, &coordinates, &texel)
        } else {
            let answer = self.query(function.strip_prefix("get_image_")?, dim, &image)?;
            // A `size_t`.
            if line.contains("i64 @") {
                self.cast("zext", &answer, "i64")
            } else {
                answer
            }
        };
        // The forms with a level of detail have more.
        (parameters.len() == declared.len()).then_some((result, parameters))
    }

    fn emit(&mut self, ty: &str, instruction: String) -> String {
        if ty == "void" {
            self.body += &format!("  {instruction}\n");
            return ty.into();
        }
        self.values += 1;
        self.body += &format!("  %v{} = {instruction}\n", self.values);
        format!("{ty} %v{}", self.values)
    }

    fn cast(&mut self, op: &str, value: &str, ty: &str) -> String {
        if type_of(value) == ty {
            return value.into();
        }
        self.emit(ty, format!("{op} {value} to {ty}"))
    }

    fn binary(&mut self, op: &str, value: &str, constant: impl std::fmt::Display) -> String {
        self.emit(type_of(value), format!("{op} {value}, {constant}"))
    }

    fn call(&mut self, ty: &str, name: &str, operands: &[&str]) -> String {
        let types = Vec::from_iter(operands.iter().map(|it| type_of(it))).join(", ");
        (self.intrinsics).insert(name.into(), format!("\ndeclare {ty} @{name}({types})\n"));
        self.emit(ty, format!("call {ty} @{name}({})", operands.join(", ")))
    }

    /// A value of the table.
    fn load_at(&mut self, address: &str, ty: &str) -> String {
        let pointer = self.cast("inttoptr", address, "ptr addrspace(6)");
        self.emit(ty, format!("load {ty}, {pointer}, align 4"))
    }

    fn coordinates(&mut self, dim: Option<Dim>, place: &str) -> Vec<String> {
        let count = dim.map_or(1, Dim::coordinates);
        let scalar = if place.contains("float") {
            "float"
        } else {
            "i32"
        };
        if count == 1 {
            return vec![place.into()];
        }
        (0..count)
            .map(|at| self.emit(scalar, format!("extractelement {place}, i32 {at}")))
            .collect()
    }

    /// `first` and the `coordinates` come before the image's descriptor, and `sampler` after it.
    fn call_image(
        &mut self,
        call: ImageCall,
        first: &[&str],
        coordinates: &[String],
        image: &str,
        sampler: &[&str],
    ) -> String {
        let descriptor = self.load_at(image, "<8 x i32>");
        let coordinates = Vec::from_iter(coordinates.iter().map(String::as_str));
        let operands = [first, &coordinates, &[&descriptor], sampler, &[ZERO; 2]].concat();
        let ty = if call.op == ImageOp::Store {
            "void"
        } else {
            TEXEL
        };
        let scalar = if call.is_sampled() { "f32" } else { "i32" };
        self.call(ty, &format!("{}.v4f32.{scalar}", call.name()), &operands)
    }

    fn load(&mut self, dim: Option<Dim>, image: &str, place: &[String]) -> String {
        let Some(dim) = dim else {
            let descriptor = self.load_at(image, "<4 x i32>");
            let name = "llvm.amdgcn.struct.buffer.load.format.v4f32";
            return self.call(TEXEL, name, &[&descriptor, &place[0], ZERO, ZERO, ZERO]);
        };
        let op = ImageOp::Load;
        self.call_image(ImageCall { op, dim }, &[ALL_CHANNELS], place, image, &[])
    }

    fn store(&mut self, dim: Option<Dim>, image: &str, place: &[String], texel: &str) -> String {
        let Some(dim) = dim else {
            let descriptor = self.load_at(image, "<4 x i32>");
            let name = "llvm.amdgcn.struct.buffer.store.format.v4f32";
            let operands = [texel, &descriptor, &place[0], ZERO, ZERO, ZERO];
            return self.call("void", name, &operands);
        };
        let (op, first) = (ImageOp::Store, [texel, ALL_CHANNELS]);
        self.call_image(ImageCall { op, dim }, &first, place, image, &[])
    }

    /// Branches on the sampler's flags, which a constant sampler folds away.
    fn sample(&mut self, dim: Dim, image: &str, sampler: &str, place: &[String]) -> String {
        let is_float = type_of(&place[0]) == "float";
        let mask = ADDRESSING_MASK | if is_float { NORMALIZED | LINEAR } else { 0 };
        let flags = self.cast("ptrtoint", sampler, "i32");
        let flags = self.binary("and", &flags, mask);
        let case = |it: FixedSampler, is_normalized| {
            let flags = it.flags(is_normalized)?;
            (is_float || flags & (NORMALIZED | LINEAR) == 0).then_some((
                it,
                is_normalized,
                flags & mask,
            ))
        };
        let cases = Vec::from_iter(
            samplers()
                .flat_map(|it| [case(it, false), case(it, true)])
                .flatten(),
        );
        self.body += &format!("  switch {flags}, label %case0 [\n");
        for (number, &(it, _, value)) in cases.iter().enumerate() {
            self.body += &format!("    i32 {value}, label %case{number}\n");
            // `CLK_ADDRESS_NONE` promises a place within the image, which a filter may still leave.
            if it.wrap == Wrap::Clamp {
                let value = value & !ADDRESSING_MASK;
                self.body += &format!("    i32 {value}, label %case{number}\n");
            }
        }
        self.body += "  ]\n";
        let mut texels = Vec::new();
        for (number, &(it, is_normalized, _)) in cases.iter().enumerate() {
            self.body += &format!("case{number}:\n");
            let texel = self.sample_with(dim, image, it, is_normalized, place);
            texels.push(format!("[{}, %case{number}]", name_of(&texel)));
            self.body += "  br label %end\n";
        }
        self.body += "end:\n";
        self.emit(TEXEL, format!("phi {TEXEL} {}", texels.join(", ")))
    }

    fn sample_with(
        &mut self,
        dim: Dim,
        image: &str,
        sampler: FixedSampler,
        is_normalized: bool,
        place: &[String],
    ) -> String {
        let mut place = Vec::from_iter(place.iter().map(|it| self.cast("sitofp", it, "float")));
        // OpenCL fixes the nearest texel exactly, but the hardware rounds a coordinate first.
        if !is_normalized && sampler.filter == Filter::Nearest {
            for axis in &mut place[..dim.axes()] {
                let whole = self.call("float", "llvm.floor.f32", &[axis]);
                *axis = self.binary("fadd", &whole, "0.5");
            }
        }
        let address = format!("i32 {}", table::ADDRESS + table::sampler(sampler.slot));
        let descriptor = self.load_at(&address, "<4 x i32>");
        let counts_texels = format!("i1 {}", !is_normalized);
        let op = ImageOp::Sample(Sampling::new(Lod::Zero));
        let sampler = [&*descriptor, &counts_texels];
        self.call_image(
            ImageCall { op, dim },
            &[ALL_CHANNELS],
            &place,
            image,
            &sampler,
        )
    }

    fn query(&mut self, what: &str, dim: Option<Dim>, image: &str) -> Option<String> {
        if let Some(word) = ["channel_order", "channel_data_type"]
            .iter()
            .position(|it| *it == what)
        {
            let offset = self.binary("sub", image, table::ADDRESS);
            let offset = self.binary("lshr", &offset, FORMAT_SHIFT);
            let offset = self.binary("add", &offset, 4 * word);
            let formats = self.load_at(&format!("i32 {}", address(FORMATS_SLOT)), "<4 x i32>");
            let name = "llvm.amdgcn.s.buffer.load.i32";
            return Some(self.call("i32", name, &[&formats, &offset, ZERO]));
        }
        let Some(dim) = dim else {
            let length = self.binary("add", image, LENGTH_OFFSET);
            return (what == "width").then(|| self.load_at(&length, "i32"));
        };
        let (op, first) = (ImageOp::Size, [ALL_CHANNELS, ZERO]);
        let size = self.call_image(ImageCall { op, dim }, &first, &[], image, &[]);
        let size = self.cast("bitcast", &size, "<4 x i32>");
        let channel = match what {
            "width" => 0,
            "height" => 1,
            "depth" => 2,
            "array_size" => dim.axes(),
            "dim" if dim == Dim::D3 => {
                return Some(self.emit("<4 x i32>", format!("insertelement {size}, i32 0, i32 3")));
            }
            "dim" => {
                let pair = "<4 x i32> poison, <2 x i32> <i32 0, i32 1>";
                return Some(self.emit("<2 x i32>", format!("shufflevector {size}, {pair}")));
            }
            _ => return None,
        };
        Some(self.emit("i32", format!("extractelement {size}, i32 {channel}")))
    }
}
