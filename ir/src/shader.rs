//! Where a shader finds its inputs, and where its exports go.

use rustc_hash::FxHashSet;

use crate::{Abi, CallingConvention, Function, Module, Type, Types};

/// The table of descriptors that each shader is given. A resource takes one of its *slots*.
///
/// On the R600 family slot K is fetch resource K, texture K, sampler K and random-access target
/// K + 1, and below 16 also constant buffer K.
pub mod table {
    /// Where it lies. A draw's first `inreg` argument holds this, as a pointer in address space 6.
    pub const ADDRESS: u32 = 0x1e00_0000;
    /// How many slots there are.
    pub const SLOTS: u32 = 128;
    /// The slot that holds the push constants.
    pub const PUSH_CONSTANTS: u32 = 15;
    /// The slot of a buffer with three words: the first instance, the base vertex, and the samples
    /// in a pixel.
    pub const DRAW_PARAMETERS: u32 = 16;
    /// The first slot that a kernel may use. On the R600 family it has its own uses for the others.
    pub const FIRST_OF_KERNEL: u32 = 4;
    /// How many vertex attributes there can be.
    pub const ATTRIBUTES: u32 = 16;
    /// Its size.
    pub const BYTES: u32 = resource(SLOTS);
    const SLOT_BYTES: u32 = 64;
    /// The attributes lie between the push constants and the later slots.
    const FIRST_ATTRIBUTE: u32 = SLOT_BYTES * (PUSH_CONSTANTS + 1);

    /// The offset of a slot's buffer or image descriptor.
    pub const fn resource(slot: u32) -> u32 {
        SLOT_BYTES * slot
            + if slot > PUSH_CONSTANTS {
                16 * ATTRIBUTES
            } else {
                0
            }
    }

    /// The offset of a slot's sampler descriptor.
    pub const fn sampler(slot: u32) -> u32 {
        resource(slot) + 32
    }

    /// The offset of the buffer descriptor for a vertex attribute.
    pub const fn attribute(location: u32) -> u32 {
        FIRST_ATTRIBUTE + 16 * location
    }

    /// The slot that has the byte at `offset`.
    pub fn slot_at(offset: u32) -> Option<u32> {
        (0..SLOTS).find(|&it| offset.wrapping_sub(resource(it)) < SLOT_BYTES)
    }
}

/// The VGPRs of `amdgpu_vs`, which on the R600 family are the channels of T0.
pub mod vertex {
    /// The vertex's index, with the base vertex added.
    pub const INDEX: u32 = 0;
    /// The number of its instance, from 0.
    pub const INSTANCE: u32 = 3;
}

/// The targets of `llvm.amdgcn.exp`.
pub mod target {
    /// The first of the colour targets.
    pub const COLOR: u32 = 0;
    /// Depth in channel x, the stencil reference in y, and the mask of samples in z.
    pub const DEPTH: u32 = 8;
    /// Nothing but the valid mask.
    pub const NULL: u32 = 9;
    /// The vertex's position.
    pub const POSITION: u32 = 12;
    /// A point's size, in channel x.
    pub const POINT_SIZE: u32 = 13;
    /// The first of two with the clip distances, which the cull distances follow. The hardware
    /// allows no gap among the positions, so [`POINT_SIZE`] is then exported too.
    pub const DISTANCES: u32 = 14;
    /// The first of the values that are interpolated.
    pub const PARAMETER: u32 = 32;
    /// How many of those there can be.
    pub const PARAMETERS: u32 = 32;
}

/// The arguments of `amdgpu_ps` that are not `inreg`, by their bits in `SPI_PS_INPUT_ADDR`.
pub mod pixel {
    /// The VGPRs of each.
    pub const WIDTHS: [u32; 16] = [2, 2, 2, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1];
    /// I and J with perspective, at the pixel's centre. Its neighbours are for sample and centroid.
    pub const PERSPECTIVE: usize = 1;
    /// I / W, J / W and 1 / W.
    pub const PULL: usize = 3;
    /// I and J without perspective, likewise.
    pub const LINEAR: usize = 5;
    /// X, which Y, Z and W follow.
    pub const POSITION: usize = 8;
    /// Not zero where the triangle faces front.
    pub const FACE: usize = 12;
    /// The number of the sample, in bits 8 to 11.
    pub const ANCILLARY: usize = 13;
    /// A bit for each sample that the triangle covers.
    pub const COVERAGE: usize = 14;
    /// X and Y as two 16-bit integers.
    pub const FIXED_POSITION: usize = 15;
}

/// The `llvm.amdgcn.ds.swizzle` patterns whose results, less those of the second, give a derivative.
pub const fn derivative_patterns(is_vertical: bool, is_fine: bool) -> [u32; 2] {
    let quads = match (is_vertical, is_fine) {
        (false, false) => [0x55, 0x00],
        (true, false) => [0xaa, 0x00],
        (false, true) => [0xf5, 0xa0],
        (true, true) => [0xee, 0x44],
    };
    [0x8000 | quads[0], 0x8000 | quads[1]]
}

/// The first register of a parameter. Each 32 bits take one, with no alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// An SGPR.
    Scalar(u32),
    /// A VGPR. Under `r600--`, four times a register's number.
    Vector(u32),
    /// None: it is a pixel input that nothing uses.
    Skipped,
}

/// The registers in which a shader's parameters arrive, as llc assigns them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputLayout {
    /// By parameter.
    pub inputs: Vec<Input>,
    /// One more than the last SGPR.
    pub sgprs: u32,
    /// One more than the last VGPR.
    pub vgprs: u32,
    /// `SPI_PS_INPUT_ENA`: the pixel inputs that are loaded.
    pub enabled: u32,
    /// `SPI_PS_INPUT_ADDR`: those that take registers.
    pub allocated: u32,
}

/// How many registers a value of this type takes, if its scalars have 32 or 64 bits.
pub fn registers(types: &Types, ty: Type) -> Option<u32> {
    let bits = types.bits(ty.scalar()?);
    matches!(bits, 32 | 64).then(|| bits / 32 * ty.elements() as u32)
}

impl InputLayout {
    /// The SGPR of the first `inreg` argument. Mesa keeps two for the address of scratch memory.
    pub const fn first_sgpr(abi: Abi) -> u32 {
        if matches!(abi, Abi::Mesa) { 2 } else { 0 }
    }

    /// `None` where a parameter's type has no [`registers`].
    pub fn of(module: &Module, shader: &Function) -> Option<Self> {
        let is_r600 = module.abi == Abi::R600;
        let is_pixel = shader.convention == CallingConvention::Pixel && !is_r600;
        let mut layout = Self {
            inputs: Vec::new(),
            sgprs: Self::first_sgpr(module.abi),
            vgprs: 0,
            enabled: 0,
            allocated: 0,
        };
        if is_pixel {
            layout.enable_pixel_inputs(shader);
        }
        let mut number = 0;
        for param in &shader.params {
            let count = registers(&module.types, shader[param.value].ty)?;
            let take = |next: &mut u32, count| std::mem::replace(next, *next + count);
            let input = if is_r600 {
                Input::Vector(take(&mut layout.vgprs, count.next_multiple_of(4)))
            } else if param.in_reg {
                Input::Scalar(take(&mut layout.sgprs, count))
            } else if is_pixel && take(&mut number, 1) < 16 && !layout.has(number - 1) {
                Input::Skipped
            } else {
                Input::Vector(take(&mut layout.vgprs, count))
            };
            layout.inputs.push(input);
        }
        Some(layout)
    }

    fn has(&self, input: u32) -> bool {
        self.allocated >> input & 1 != 0
    }

    fn enable_pixel_inputs(&mut self, shader: &Function) {
        let operands = shader
            .insts()
            .flat_map(|it| shader[it].args.iter().copied());
        let ends = (shader.blocks.values()).filter_map(|block| block.terminator.operand());
        let used: FxHashSet<_> = operands.chain(ends).collect();
        let inputs = shader.params.iter().filter(|param| !param.in_reg);
        for (bit, param) in (0..16).zip(inputs) {
            self.enabled |= u32::from(used.contains(&param.value)) << bit;
        }
        self.allocated = self.enabled | shader.allocated_pixel_inputs & 0xffff;
        // The hardware hangs without a pair of barycentrics, and W needs one with perspective.
        let has_w = self.has(pixel::POSITION as u32 + 3);
        if self.allocated & 0x7f == 0 || self.allocated & 0xf == 0 && has_w {
            // llc reserves v0 and v1, and goes on as if the first argument were skipped.
            self.vgprs = 2;
        }
    }

    /// The two registers as the hardware needs them.
    pub fn pixel_registers(&self) -> [u32; 2] {
        let mut inputs = self.inputs.iter();
        let has_first = inputs.any(|input| matches!(input, Input::Vector(..2)));
        [self.enabled, self.allocated].map(|bits| bits | u32::from(!has_first))
    }
}

/// Where a pixel shader of the R600 family has its inputs, in channels of registers.
pub mod r600_pixel {
    /// From Evergreen on: I and J at the pixel's centre with perspective, and then without.
    pub const CENTRE: u32 = 0;
    /// From Evergreen on, the position. Earlier chips have it after their parameters.
    pub const POSITION: u32 = 4;
    /// So many channels after the position: 1.0 for a triangle that faces front, and else -1.0.
    pub const FACING: u32 = 4;
    /// Likewise, as [`super::pixel::COVERAGE`].
    pub const COVERAGE: u32 = 6;
    /// Likewise, the number of the sample.
    pub const SAMPLE_NUMBER: u32 = 7;
    /// From Evergreen on, the four weights at the centroid.
    pub const CENTROID: u32 = 12;
    /// The same at the sample.
    pub const SAMPLE: u32 = 16;
}
