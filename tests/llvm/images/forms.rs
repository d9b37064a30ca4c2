//! A kernel and a launch for each image intrinsic.

use std::collections::BTreeSet;

use wavestep_ir::AtomicOp;
use wavestep_ir::image::{Dim, ImageCall, ImageOp, Lod};
use wavestep_ir::shader::table;

use super::inputs::{self, ITEMS, ROW, Word};

const SLOT: u32 = table::FIRST_OF_KERNEL;
/// 3, -2 and 1.
const CONSTANT_OFFSETS: &str = "i32 81411";

/// How a kernel differs from the plain one.
#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Plain,
    ConstantOffsets,
    /// The first word of the address changes places with the last.
    SwappedAddress,
    /// Each channel of the mask moves up by one.
    WrongMask,
}

#[derive(Clone, Copy)]
pub struct Form {
    pub call: ImageCall,
    /// Whether it is an atomic on 64 bits.
    pub is_wide: bool,
    mask: u32,
}

impl Form {
    pub fn all() -> Vec<Self> {
        let narrow = ImageCall::all().map(|call| (call, false));
        let wide = ImageCall::all().filter(|it| matches!(it.op, ImageOp::Atomic(_)));
        let wide = wide.filter(|it| it.dim == Dim::D2 && !is_float_atomic(*it));
        let form = |(number, (call, is_wide)): (usize, (ImageCall, _))| {
            let dim = call.dim;
            let mask = match call.op {
                ImageOp::Atomic(_) => 0,
                ImageOp::Sample(it) if it.compares => 1,
                ImageOp::Sample(it) if it.gathers => 1 << (number % 4),
                ImageOp::QueryLod => 3,
                ImageOp::Size => 8 | ((1 << (dim.axes() + usize::from(dim.is_layered()))) - 1),
                _ => [15, 7, 15, 10, 4][number % 5],
            };
            Self {
                call,
                is_wide,
                mask,
            }
        };
        let calls = narrow.chain(wide.map(|call| (call, true)));
        calls.enumerate().map(form).collect()
    }

    pub fn name(self) -> String {
        let name = self.call.name().trim_start_matches("llvm.amdgcn.image.");
        format!("i{}.{name}", if self.is_wide { 64 } else { 32 }).replace('.', "_")
    }

    pub fn writes(self) -> bool {
        self.call.effect() == wavestep_ir::Effect::Writes
    }

    /// Its operands from the offset to the level, in the order of LLVM's `IntrinsicsAMDGPU.td`.
    pub fn address(self) -> Vec<Word> {
        let (op, dim) = (self.call.op, self.call.dim);
        let coordinates = (0..dim.coordinates()).map(Word::Coordinate);
        let it = match op {
            ImageOp::Sample(sampling) => sampling,
            ImageOp::Size => return vec![Word::Level],
            ImageOp::LoadMip | ImageOp::StoreMip => {
                return coordinates.chain([Word::Level]).collect();
            }
            _ => return coordinates.collect(),
        };
        let has_gradients = matches!(it.lod, Lod::Gradients | Lod::CoarseGradients);
        (it.offsets.then_some(Word::Offset).into_iter())
            .chain((it.lod == Lod::Bias).then_some(Word::Bias))
            .chain(it.compares.then_some(Word::Reference))
            .chain((0..2 * dim.axes() * usize::from(has_gradients)).map(Word::Gradient))
            .chain(coordinates)
            .chain((it.lod == Lod::Level).then_some(Word::Level))
            .chain(it.clamps.then_some(Word::Clamp))
            .collect()
    }

    /// Whether `variant` is sure to be wrong.
    pub fn is_broken_by(self, variant: Variant) -> bool {
        match (variant, self.call.op) {
            // Offsets take it beyond its face, where a sample has no bound.
            (_, ImageOp::Sample(it)) if it.offsets && self.call.dim == Dim::Cube => false,
            (Variant::SwappedAddress, _) => self.address().len() > 1,
            // A gather that compares always reads red.
            (_, ImageOp::Sample(it)) if it.gathers && it.compares => false,
            _ => !matches!(self.mask, 0 | 15),
        }
    }

    /// The type of its result or of what it writes, and how that is spelled in its name.
    fn data_type(self) -> (String, String) {
        let channels = match self.call.op {
            ImageOp::Atomic(_) if self.is_wide => return ("i64".into(), "i64".into()),
            ImageOp::Atomic(_) if !is_float_atomic(self.call) => {
                return ("i32".into(), "i32".into());
            }
            ImageOp::Sample(it) if it.gathers => 4,
            _ => self.mask.count_ones(),
        };
        match channels {
            0 | 1 => ("float".into(), "f32".into()),
            _ => (format!("<{channels} x float>"), format!("v{channels}f32")),
        }
    }

    /// Each work-item takes its address from a row of `%rows`, and what it writes from its four
    /// words of `%data`. It leaves its result there.
    fn kernel(self, variant: Variant) -> String {
        let (op, is_sampled) = (self.call.op, self.call.is_sampled());
        let (ty, suffix) = self.data_type();
        let mut body = format!(
            "  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr [4 x i32], ptr addrspace(1) %data, i32 %id
  %next = getelementptr i64, ptr addrspace(1) %own, i32 1
  %image = load <8 x i32>, ptr addrspace(6) inttoptr (i32 {} to ptr addrspace(6))
  %sampler = load <4 x i32>, ptr addrspace(6) inttoptr (i32 {} to ptr addrspace(6))\n",
            table::ADDRESS + table::resource(SLOT),
            table::ADDRESS + table::sampler(SLOT),
        );
        let mut args = Vec::new();
        let written = usize::from(self.writes()) + usize::from(op == ImageOp::Atomic(None));
        for place in &["own", "next"][..written] {
            body += &format!("  %{place}.value = load {ty}, ptr addrspace(1) %{place}\n");
            args.push(format!("{ty} %{place}.value"));
        }
        let mask = if variant == Variant::WrongMask {
            self.mask << 1 & 15 | self.mask >> 3
        } else {
            self.mask
        };
        args.extend((mask != 0).then(|| format!("i32 {mask}")));
        let address = self.address();
        let mut columns = Vec::from_iter(address.iter().map(|it| it.column()));
        if variant == Variant::SwappedAddress {
            columns.swap(0, address.len() - 1);
        }
        for (word, column) in address.into_iter().zip(columns) {
            let is_offset = word == Word::Offset;
            let ty = if is_sampled && !is_offset {
                "float"
            } else {
                "i32"
            };
            body += &format!(
                "  %at{column} = getelementptr [{ROW} x i32], ptr addrspace(1) %rows, i32 %id, i32 {column}
  %word{column} = load {ty}, ptr addrspace(1) %at{column}\n"
            );
            args.push(if is_offset && variant == Variant::ConstantOffsets {
                CONSTANT_OFFSETS.into()
            } else {
                format!("{ty} %word{column}")
            });
        }
        args.push("<8 x i32> %image".into());
        args.extend(is_sampled.then(|| "<4 x i32> %sampler, i1 false".into()));
        let number = if is_sampled { ".f32" } else { ".i32" };
        let has_second = matches!(op, ImageOp::Sample(it)
            if matches!(it.lod, Lod::Bias | Lod::Gradients | Lod::CoarseGradients));
        let call = format!(
            "@{}.{suffix}{}({}, i32 0, i32 0)",
            self.call.name(),
            number.repeat(1 + usize::from(has_second)),
            args.join(", ")
        );
        body += &if matches!(op, ImageOp::Store | ImageOp::StoreMip) {
            format!("  call void {call}")
        } else {
            format!("  %result = call {ty} {call}\n  store {ty} %result, ptr addrspace(1) %own")
        };
        format!(
            "define amdgpu_kernel void @{}(ptr addrspace(1) %data, ptr addrspace(1) %rows) {{\n{body}\n  ret void\n}}\n",
            self.name()
        )
    }

    /// `defined` has the names of the rows that earlier launches have defined.
    fn launch(self, defined: &mut BTreeSet<String>) -> String {
        let (op, dim) = (self.call.op, self.call.dim);
        // Small integers are often equal, which a compare-and-swap needs.
        let integers = "type = 'i32', random = { min = -2, max = 2, seed";
        let (format, channels, contents) = match op {
            ImageOp::Atomic(_) if self.is_wide => ("rg32sint", 2, integers),
            ImageOp::Atomic(_) if !is_float_atomic(self.call) => ("r32sint", 1, integers),
            ImageOp::Atomic(_) => (
                "r32float",
                1,
                "type = 'f32', random = { min = -1, max = 1, seed",
            ),
            _ => ("rgba32float", 4, "type = 'f32', random = { seed"),
        };
        let (kind, rows): (_, fn(_) -> _) = match op {
            _ if self.call.is_sampled() => ("sampled", inputs::sampled),
            ImageOp::StoreMip => ("levels", |dim| inputs::distinct(dim, inputs::LEVELS)),
            _ if self.writes() => ("written", |dim| inputs::distinct(dim, 1)),
            _ => ("loaded", inputs::loaded),
        };
        let name = format!("{kind}{dim:?}");
        let rows = if defined.insert(name.clone()) {
            format!("name = '{name}', type = 'u32', data = {:?}", rows(dim))
        } else {
            format!("buffer = '{name}'")
        };
        let data = match op {
            ImageOp::Size => "type = 'u32'".into(),
            _ if self.writes() => format!("{contents} = 1 }}"),
            _ => "type = 'f32'".into(),
        };
        let keys = match op {
            _ if self.writes() => "writable = true",
            // A gather may take either of two levels that a filter would blend.
            ImageOp::Sample(it) if it.gathers => "mip = 'nearest'",
            _ if dim.is_multisampled() => "filter = 'nearest'",
            _ => "mip = 'linear'",
        };
        format!(
            "[[launch]]\nkernel = '{}'\nglobal = [{ITEMS}]\nlocal = [{ITEMS}]
args = [{{ {data}, count = {} }}, {{ {rows} }}]
textures = [{{ binding = {SLOT}, format = '{format}', {}, {contents} = 2 }}, {keys} }}]\n",
            self.name(),
            4 * ITEMS,
            inputs::shape_keys(dim, channels),
        )
    }
}

pub fn is_float_atomic(call: ImageCall) -> bool {
    matches!(
        call.op,
        ImageOp::Atomic(Some(AtomicOp::FMin | AtomicOp::FMax))
    )
}

pub fn module(forms: &[Form], variant: Variant) -> String {
    forms.iter().map(|it| it.kernel(variant)).collect()
}

pub fn launch_file(forms: &[Form], program: &str) -> String {
    let mut defined = BTreeSet::new();
    let launches: String = forms.iter().map(|it| it.launch(&mut defined)).collect();
    format!("program = '{program}'\n{launches}")
}
