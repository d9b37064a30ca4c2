//! Calls of the image intrinsics. A work-item touches only its own texels of a storage image.
//!
//! A branch on a value that the IR leaves open would open all that follows, and so hide wrong code.
//! Only exact results therefore go to variables. The others are added up in `%sum`.

use wavestep_ir::AtomicOp;
use wavestep_ir::image::{Dim, ImageCall, ImageOp, Lod, Sampling};
use wavestep_ir::shader::table;

use super::texture::{STORED_FACE, Texture};
use super::writer::{BOOL, F32, I32, Type, Writer};
use crate::ElementType;
use crate::launch::texture::element_type;

pub const COLOR: Type = Type { length: 4, ..F32 };
/// A coordinate is a multiple of 1 / this prime. No side is as long, so none comes within 1/256 of a
/// texel's edge or centre.
const STEPS: u32 = 37;

type Args = Vec<(Type, String)>;

fn float(value: f32) -> String {
    F32.splat(value.to_bits().into())
}

/// Whether the IR fixes all that `op` gives.
fn is_exact(op: ImageOp, texture: &Texture) -> bool {
    let sampling = match op {
        ImageOp::Size => return true,
        ImageOp::QueryLod => return false,
        ImageOp::Sample(sampling) => sampling,
        _ => return texture.has_exact_texels(),
    };
    let sampler = texture.sampler;
    let takes_texels = if sampling.gathers {
        // At a corner one of the four is a blend.
        texture.dim != Dim::Cube
    } else {
        !sampler.blends_texels
    };
    let takes_level = (sampler.blends_levels).is_none_or(|it| !it && sampling.lod == Lod::Level);
    texture.has_exact_texels() && takes_texels && takes_level && !sampling.compares
}

impl Writer {
    /// Defines `%sum`, in the entry block.
    pub fn open_sum(&mut self) {
        self.lines.extend([
            format!("  %sum = alloca {COLOR}, addrspace(5)"),
            format!("  store {COLOR} zeroinitializer, ptr addrspace(5) %sum"),
        ]);
    }

    pub fn sum(&mut self) -> String {
        self.value(format!("load {COLOR}, ptr addrspace(5) %sum"))
    }

    /// Whether our backend compiles this for the chip.
    fn chip_has(&self, call: ImageCall) -> bool {
        match call.op {
            _ if !self.chip.is_r600_family() => true,
            ImageOp::Sample(it) if it.gathers => it.lod == Lod::Zero && self.runs_kernels(),
            ImageOp::Sample(it) => {
                let takes_z = call.dim == Dim::D3 || call.dim.is_layered();
                let takes_w = matches!(it.lod, Lod::Bias | Lod::Level);
                !(it.clamps || it.lod == Lod::CoarseGradients || it.compares && takes_z && takes_w)
            }
            ImageOp::StoreMip | ImageOp::Atomic(Some(AtomicOp::FMin | AtomicOp::FMax)) => false,
            _ => true,
        }
    }

    fn suits(&self, op: ImageOp, texture: &Texture) -> bool {
        let (ty, bytes) = (element_type(texture.format), texture.format.texels.bytes());
        match op {
            ImageOp::Load | ImageOp::LoadMip | ImageOp::Size => true,
            ImageOp::Store | ImageOp::StoreMip => texture.is_storage,
            ImageOp::Atomic(Some(AtomicOp::FMin | AtomicOp::FMax)) => {
                texture.is_storage && ty == ElementType::F32 && bytes == 4
            }
            ImageOp::Atomic(_) => {
                let has_words = texture.is_integer() && ty.size() == 4;
                texture.is_storage && has_words && 8 * bytes <= self.widest()
            }
            _ if texture.is_storage => false,
            ImageOp::Sample(it) if texture.sampler.counts_texels => it == Sampling::new(Lod::Zero),
            ImageOp::Sample(it) => !it.compares || texture.sampler.may_compare,
            ImageOp::QueryLod => texture.sampler.blends_levels.is_some(),
        }
    }

    fn choose_call(&mut self, texture: &Texture, has_quads: bool) -> ImageCall {
        let fits = |it: &ImageCall| {
            it.dim == texture.dim
                && (has_quads || !it.reads_quad())
                && self.chip_has(*it)
                && self.suits(it.op, texture)
        };
        let calls = Vec::from_iter(ImageCall::all().filter(fits));
        // Most forms are samples or atomics, which must not crowd out the rest.
        let is_rare = |it: &&ImageCall| !matches!(it.op, ImageOp::Sample(_) | ImageOp::Atomic(_));
        if self.one_in(3) {
            self.pick(&Vec::from_iter(calls.iter().filter(is_rare).copied()))
        } else {
            self.pick(&calls)
        }
    }

    /// One call. It `has_quads` only where all four pixels of each quad are sure to run it.
    pub fn use_image(&mut self, has_quads: bool) {
        let texture = self.textures[self.rng.usize(..self.textures.len())];
        let target = self.rng.usize(..self.variables.len());
        let call = self.choose_call(&texture, has_quads);
        let is_exact = is_exact(call.op, &texture);
        self.is_uniform =
            self.variables[target].is_uniform && !texture.is_storage && self.one_in(2);
        let Some((ty, result)) = self.image_call(call, &texture) else {
            return;
        };
        let has_integers =
            call.op == ImageOp::Size || call.op != ImageOp::QueryLod && texture.is_integer();
        let own = Type {
            is_float: !has_integers,
            ..ty
        };
        let result = self.value(format!("bitcast {ty} {result} to {own}"));
        if !is_exact {
            return self.add_to_sum(own, result);
        }
        let variable = self.variables[target].clone();
        self.variables[target].value = self.convert(result, own, variable.ty);
    }

    fn add_to_sum(&mut self, ty: Type, value: String) {
        let mut sum = self.sum();
        let first = self.rng.u32(..4);
        for at in 0..ty.length {
            let mut term = value.clone();
            if ty.length > 1 {
                term = self.value(format!("extractelement {ty} {value}, i32 {at}"));
            }
            if !ty.is_float {
                term = self.value(format!("sitofp i32 {term} to float"));
            }
            let channel = (first + at) % 4;
            let old = self.value(format!("extractelement {COLOR} {sum}, i32 {channel}"));
            let new = self.value(format!("fadd float {old}, {term}"));
            sum = self.value(format!(
                "insertelement {COLOR} {sum}, float {new}, i32 {channel}"
            ));
        }
        self.lines
            .push(format!("  store {COLOR} {sum}, ptr addrspace(5) %sum"));
    }

    /// The channels that it moves, and their type.
    fn channels(&mut self, call: ImageCall, texture: &Texture) -> (Option<u32>, Type) {
        let any = self.rng.u32(1..16);
        let mask = match call.op {
            ImageOp::Atomic(_) if !texture.is_integer() => return (None, F32),
            ImageOp::Atomic(_) => return (None, Type::int(8 * texture.format.texels.bytes())),
            ImageOp::Sample(it) if it.gathers => {
                return (Some(if it.compares { 1 } else { 1 << (any % 4) }), COLOR);
            }
            ImageOp::Sample(it) if it.compares => 1,
            ImageOp::QueryLod => 1 + any % 3,
            ImageOp::Size => {
                let sides = call.dim.axes() + usize::from(call.dim.is_layered());
                (any & (8 | ((1 << sides) - 1))).max(1)
            }
            _ => self.pick(&[any, 15]),
        };
        let length = mask.count_ones();
        (Some(mask), Type { length, ..F32 })
    }

    fn image_call(&mut self, call: ImageCall, texture: &Texture) -> Option<(Type, String)> {
        let (mask, ty) = self.channels(call, texture);
        let is_store = matches!(call.op, ImageOp::Store | ImageOp::StoreMip);
        let mut args = Args::new();
        if is_store && texture.is_integer() {
            let words = self.operand(ty.ints(32));
            args.push((
                ty,
                self.value(format!("bitcast {} {words} to {ty}", ty.ints(32))),
            ));
        } else if is_store || mask.is_none() {
            for _ in 0..1 + usize::from(call.op == ImageOp::Atomic(None)) {
                let value = self.operand(ty);
                let bits = self.bits_of(value, ty);
                args.push((ty, self.with_bits(bits, ty)));
            }
        }
        args.extend(mask.map(|it| (I32, it.to_string())));
        args.extend(match call.op {
            ImageOp::Sample(sampling) => self.sample_address(sampling, texture),
            ImageOp::QueryLod => self.sample_address(Sampling::new(Lod::Implicit), texture),
            _ => self.texel_address(call.op, texture),
        });
        args.push(self.descriptor(table::resource(texture.slot), 8));
        if call.is_sampled() {
            args.push(self.descriptor(table::sampler(texture.slot), 4));
            args.push((BOOL, texture.sampler.counts_texels.to_string()));
        }
        args.extend([(I32, "0".into()), (I32, "0".into())]);
        let has_two_types = matches!(call.op, ImageOp::Sample(it)
            if matches!(it.lod, Lod::Bias | Lod::Gradients | Lod::CoarseGradients));
        let number = if call.is_sampled() { ".f32" } else { ".i32" };
        let name = format!(
            "{}.{}{}",
            call.name().trim_start_matches("llvm."),
            ty.suffix(),
            number.repeat(1 + usize::from(has_two_types))
        );
        let args = Vec::from_iter(args.iter().map(|(ty, value)| (*ty, value.as_str())));
        if is_store {
            let call = self.declared_call("void", &name, &args);
            self.lines.push(format!("  {call}"));
            return None;
        }
        Some((ty, self.call(ty, &name, &args)))
    }

    fn descriptor(&mut self, offset: u32, length: u32) -> (Type, String) {
        let (ty, address) = (Type { length, ..I32 }, table::ADDRESS + offset);
        let pointer = format!("ptr addrspace(6) inttoptr (i32 {address} to ptr addrspace(6))");
        (ty, self.value(format!("load {ty}, {pointer}")))
    }

    /// It may be just outside the image.
    fn texel_address(&mut self, op: ImageOp, texture: &Texture) -> Args {
        let dim = texture.dim;
        let mut limits = texture.size[..dim.axes()].to_vec();
        limits.extend(dim.is_layered().then_some(texture.size[2]));
        limits.extend(dim.is_multisampled().then_some(4));
        let mut words = Vec::new();
        if op == ImageOp::Size {
            limits.clear();
        } else if texture.is_storage && dim == Dim::Cube {
            words.extend(
                ["urem", "udiv"].map(|op| self.value(format!("{op} i32 %id, {STORED_FACE}"))),
            );
        } else if texture.is_storage {
            words.push("%id".into());
        }
        let has_level = matches!(op, ImageOp::LoadMip | ImageOp::StoreMip | ImageOp::Size);
        limits.extend(has_level.then_some(texture.levels));
        for limit in limits.split_off(words.len()) {
            let beyond = self.one_in(4);
            words.push(self.index(limit + u32::from(beyond)));
        }
        words.into_iter().map(|it| (I32, it)).collect()
    }

    /// `first`, or one of the next `count - 1` numbers that are `step` apart.
    fn stepped(&mut self, first: f32, step: f32, count: u32) -> String {
        let index = self.index(count);
        let number = self.value(format!("uitofp i32 {index} to float"));
        self.line(&number, step, &float(first))
    }

    fn line(&mut self, x: &str, slope: f32, start: &str) -> String {
        let product = self.value(format!("fmul float {x}, {}", float(slope)));
        self.value(format!("fadd float {product}, {start}"))
    }

    fn offsets(&mut self, sampling: Sampling) -> String {
        let may_vary = !self.chip.is_r600_family() || sampling.gathers;
        if may_vary && self.one_in(2) {
            let word = self.operand(I32);
            return self.value(format!("and i32 {word}, {}", 0x3f_3f3f));
        }
        let [x, y, z] = [(); 3].map(|()| self.rng.i32(-8..8) & 0x3f);
        (x | y << 8 | z << 16).to_string()
    }

    fn coordinate(&mut self, sampling: Sampling, texture: &Texture) -> String {
        let (is_cube, step) = (texture.dim == Dim::Cube, 1.0 / STEPS as f32);
        let start = if is_cube {
            1.0
        } else {
            self.pick(&[-2.0, -1.0, 0.0, 0.0, 0.0, 0.0, 1.0])
        };
        // Where neighbours are far apart, only the last level is read.
        let is_smooth = matches!(sampling.lod, Lod::Implicit | Lod::Bias)
            && texture.sampler.blends_levels.is_some();
        if is_smooth {
            let most = if is_cube { 1.0 / 16.0 } else { 0.5 };
            let [across, down] = [(); 2].map(|()| most * self.rng.f32());
            let row = self.line("%y", down, &float(start));
            return self.line("%x", across, &row);
        }
        let scale = if texture.sampler.counts_texels {
            8.0
        } else {
            1.0
        };
        self.stepped(scale * (start + step), scale * step, STEPS - 1)
    }

    fn sample_address(&mut self, sampling: Sampling, texture: &Texture) -> Args {
        let (dim, layers) = (texture.dim, texture.size[2]);
        let offsets = sampling.offsets.then(|| (I32, self.offsets(sampling)));
        let mut words = Vec::new();
        words.extend((sampling.lod == Lod::Bias).then(|| self.stepped(-2.0, 0.375, 10)));
        words.extend(sampling.compares.then(|| self.stepped(-0.11, 0.13, 10)));
        if matches!(sampling.lod, Lod::Gradients | Lod::CoarseGradients) {
            let step = self.pick(&[0.01, 0.04, 0.1]);
            words.extend((0..2 * dim.axes()).map(|_| self.stepped(-5.0 * step, step, 11)));
        }
        words.extend((0..dim.axes()).map(|_| self.coordinate(sampling, texture)));
        if dim == Dim::Cube {
            // A quad on opposite faces has no level of detail.
            let faces = if matches!(sampling.lod, Lod::Implicit | Lod::Bias) {
                1
            } else {
                6
            };
            let first = self.rng.u32(..=6 - faces) as f32;
            let face = self.stepped(first, 1.0, faces);
            let cube = self.stepped(0.0, 1.0, layers / 6);
            words.push(self.line(&cube, 8.0, &face));
        } else if dim.is_layered() {
            words.push(self.stepped(-0.75, 0.5, 2 * layers + 3));
        }
        if sampling.lod == Lod::Level || sampling.clamps {
            words.push(self.stepped(-0.75, 0.5, 2 * texture.levels + 2));
        }
        let floats = words.into_iter().map(|it| (F32, it));
        offsets.into_iter().chain(floats).collect()
    }
}
