//! What a driver would bind for a draw: memory, the table of descriptors, and the R600 family's state.

use std::collections::HashMap;
use std::sync::Arc;

use wavestep_emulator::{FetchResource, SCRATCH_ADDRESS, ShaderState};
use wavestep_interpreter::stage::Stage;
use wavestep_ir::shader::table;
use wavestep_isa::r600::{
    self, Control, ControlOp, DataFormat as F, Fetch, FetchClause, FetchClauseOp, FetchType, Gpr,
    NumberFormat, Opcode, ProgramBuilder, Select, VertexFetch,
};
use wavestep_isa::si::BufferDescriptor;
use wavestep_shaders::{Interface, Resource};

use super::texture::{Texture, abstract_sampler};
use crate::launch::{Attribute, Blocks, Draw, UniformBuffer};
use crate::layout::{Region, addresses};
use crate::{Buffer, Chip, ElementType, Error};

/// Where `s[0:1]` points under Mesa: at the start of the descriptor for scratch memory.
pub(super) const SCRATCH_POINTER: u32 = table::ADDRESS + table::BYTES;
/// On the R600 family, the fetch resource of attribute 0.
const FIRST_ATTRIBUTE_RESOURCE: u8 = 32;
/// What the constant cache can reach of a buffer.
const CONSTANT_BYTES: usize = 64 << 10;

/// An attribute's bytes and width; its data format on gfx6; and on the R600 family for integers and floats.
const FORMATS: [(usize, usize, u8, [F; 2]); 10] = [
    (1, 1, 1, [F::Bits8; 2]),
    (1, 2, 3, [F::Bits8_8; 2]),
    (1, 4, 10, [F::Bits8_8_8_8; 2]),
    (2, 1, 2, [F::Bits16, F::Float16]),
    (2, 2, 5, [F::Bits16_16, F::Float16_16]),
    (2, 4, 12, [F::Bits16_16_16_16, F::Float16_16_16_16]),
    (4, 1, 4, [F::Bits32, F::Float32]),
    (4, 2, 11, [F::Bits32_32, F::Float32_32]),
    (4, 3, 13, [F::Bits32_32_32, F::Float32_32_32]),
    (4, 4, 14, [F::Bits32_32_32_32, F::Float32_32_32_32]),
];

pub(super) struct Bindings<'d> {
    pub draw: &'d Draw,
    pub chip: Chip,
    /// The draw's own.
    pub buffers: Vec<Buffer>,
    /// The table, the push constants and the textures, each with its name and address.
    extra: Vec<(String, u64, Buffer)>,
    /// The bytes of the buffer at each binding.
    sizes: HashMap<u32, usize>,
    /// With gfx6's descriptors, whatever the chip: the interpreter reads it too.
    pub table: Vec<u32>,
    /// The textures and samplers, for the interpreter.
    pub stage: Stage,
    /// The same for the R600 family, with its buffers.
    state: ShaderState,
}

impl<'d> Bindings<'d> {
    pub fn new(
        draw: &'d Draw,
        buffers: Vec<Buffer>,
        blocks: Blocks,
        chip: Chip,
    ) -> Result<Self, Error> {
        let mut bindings = Self {
            draw,
            chip,
            buffers,
            extra: Vec::new(),
            sizes: HashMap::new(),
            table: vec![0; table::BYTES as usize / 4],
            stage: Stage::default(),
            state: ShaderState::new(Default::default()),
        };
        for UniformBuffer {
            buffer, binding, ..
        } in &draw.uniforms
        {
            let bytes = bindings.buffers[draw.position(buffer)].bytes();
            let constants = bytes[..bytes.len().min(CONSTANT_BYTES)].to_vec();
            bindings.bind_buffer(*binding, buffer.address, buffer.size(), &constants);
        }
        bindings.add_block(
            "the push constants".into(),
            table::PUSH_CONSTANTS,
            &blocks.push,
        )?;
        for (&binding, bytes) in &blocks.buffers {
            if bindings.sizes.contains_key(&binding)
                || draw.textures.iter().any(|it| it.binding == binding)
            {
                let message = format!(
                    "the shaders' uniforms need binding {binding}, which `args` or `textures` has taken"
                );
                return Err(Error::invalid(message));
            }
            bindings.add_block(format!("the uniforms at binding {binding}"), binding, bytes)?;
        }
        (0..)
            .zip(&draw.attributes)
            .for_each(|(location, it)| bindings.bind_attribute(location, it));
        for spec in &draw.textures {
            let texture = Texture::load(spec, draw, &bindings.buffers)
                .map_err(|it| it.at(spec.place.clone()))?;
            let (image, bytes) = texture.image(bindings.next_address())?;
            let (sampler_binding, sampler) = spec.sampler;
            bindings.add(format!("texture {}", spec.binding), bytes);
            let (image_words, sampler_words) =
                (image.to_words(Chip::Tahiti), sampler.to_words(Chip::Tahiti));
            bindings.put(table::resource(spec.binding), &image_words);
            bindings
                .stage
                .textures
                .push((image_words, Arc::new(texture.numbers)));
            bindings
                .stage
                .samplers
                .push((sampler_words, abstract_sampler(sampler)));
            bindings
                .state
                .images
                .push((spec.binding as u8, image.to_words(chip)));
            for binding in [spec.binding, sampler_binding] {
                bindings.put(table::sampler(binding), &sampler_words);
                bindings
                    .state
                    .samplers
                    .push((binding as u8, sampler.to_words(chip)));
            }
        }
        let words = [
            &bindings.table,
            &BufferDescriptor::scratch(SCRATCH_ADDRESS).to_words()[..],
        ]
        .concat();
        let memory = Buffer::of_bytes(bytemuck::cast_slice(&words))?;
        bindings.extra.push((
            "the table of descriptors".into(),
            table::ADDRESS.into(),
            memory,
        ));
        Ok(bindings)
    }

    fn next_address(&self) -> u64 {
        let end = |(_, address, buffer): &(String, u64, Buffer)| {
            address + addresses::low_span(buffer.len())
        };
        self.extra.last().map_or(addresses::TEXTURES, end)
    }

    fn add(&mut self, name: String, buffer: Buffer) -> u64 {
        let address = self.next_address();
        self.extra.push((name, address, buffer));
        address
    }

    fn add_block(&mut self, name: String, binding: u32, bytes: &[u8]) -> Result<(), Error> {
        let address = self.add(name, Buffer::of_bytes(bytes)?);
        self.bind_buffer(
            binding,
            address,
            bytes.len(),
            &bytes[..bytes.len().min(CONSTANT_BYTES)],
        );
        Ok(())
    }

    fn put(&mut self, offset: u32, words: &[u32]) {
        self.table[offset as usize / 4..][..words.len()].copy_from_slice(words);
    }

    fn bind_buffer(&mut self, binding: u32, address: u64, size: usize, constants: &[u8]) {
        let bytes = size as u32;
        self.sizes.insert(binding, size);
        self.put(
            table::resource(binding),
            &BufferDescriptor::raw(address, bytes).to_words(),
        );
        let words = constants
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| u32::from_le_bytes(bytes));
        self.state
            .constant_buffers
            .push((binding as u8, words.collect()));
        self.state.fetch_resources.push((
            binding as u8,
            FetchResource {
                address,
                bytes,
                stride: 1,
            },
        ));
    }

    fn bind_attribute(&mut self, location: u32, attribute: &Attribute) {
        let (address, stride, ty) = (
            attribute.buffer.address,
            attribute.stride(),
            attribute.buffer.ty,
        );
        let descriptor = BufferDescriptor {
            stride,
            data_format: format_of(attribute).0,
            num_format: match ty.letter() {
                'f' => 7,
                letter => u8::from(letter == 'i') + if attribute.normalized { 0 } else { 4 },
            },
            dst_sel: [0, 1, 2, 3].map(|at| {
                if usize::from(at) < attribute.width {
                    4 + at
                } else {
                    u8::from(at == 3)
                }
            }),
            ..BufferDescriptor::raw(address, attribute.vertices() as u32)
        };
        self.put(table::attribute(location), &descriptor.to_words());
        let (number, bytes) = (
            FIRST_ATTRIBUTE_RESOURCE + location as u8,
            attribute.buffer.size() as u32,
        );
        self.state.fetch_resources.push((
            number,
            FetchResource {
                address,
                bytes,
                stride,
            },
        ));
    }

    /// Adds the draw's resources to `state`, under those that the launch file gives it by hand.
    pub fn complete(&self, state: &mut ShaderState) {
        state
            .constant_buffers
            .splice(0..0, self.state.constant_buffers.iter().cloned());
        state
            .fetch_resources
            .splice(0..0, self.state.fetch_resources.iter().copied());
        (state.images, state.samplers) = (self.state.images.clone(), self.state.samplers.clone());
    }

    /// Fetches attribute k into T(k+1), as far as a shader with these `gprs` has them.
    pub fn fetch_shader(&self, gprs: u8) -> Result<Vec<u32>, Error> {
        let fetch = |(gpr, attribute): (u8, &Attribute)| {
            let (ty, missing) = (
                attribute.buffer.ty,
                [Select::Zero, Select::Zero, Select::Zero, Select::One],
            );
            let format = r600::Format {
                number: match attribute.normalized {
                    true => NumberFormat::Normalized,
                    false if ty.is_float() => NumberFormat::Scaled,
                    false => NumberFormat::Integer,
                },
                signed: ty.letter() == 'i',
                no_zero: false,
                ..r600::Format::integer(format_of(attribute).1[usize::from(ty.is_float())])
            };
            Some(Fetch::Vertex(VertexFetch {
                dst: Gpr::new(gpr),
                dst_swizzle: [0, 1, 2, 3].map(|at| {
                    if at < attribute.width {
                        Select::XYZW[at]
                    } else {
                        missing[at]
                    }
                }),
                buffer: FIRST_ATTRIBUTE_RESOURCE + gpr - 1,
                fetch_type: FetchType::Vertex,
                format,
                ..VertexFetch::load(attribute.stride() as u8, self.chip)?
            }))
        };
        let fetches: Vec<_> = (1..gprs)
            .zip(&self.draw.attributes)
            .filter_map(fetch)
            .collect();
        let op = if FetchClauseOp::Vtx.exists_on(self.chip) {
            FetchClauseOp::Vtx
        } else {
            FetchClauseOp::Tex
        };
        let mut builder = ProgramBuilder::new(self.chip);
        for clause in fetches.chunks(self.chip.r600().max_fetches.into()) {
            builder.fetch(FetchClause::new(op), clause.to_vec());
        }
        builder.push(Control::new(ControlOp::Return));
        Ok(builder
            .finish()
            .map_err(|error| Error::invalid(error.to_string()))?
            .words)
    }

    /// What an attribute gives a register: a float, or else an integer. It is 0, 0, 0, 1 where there is none.
    pub fn attribute(&self, location: usize, channel: usize, vertex: u32) -> u32 {
        let Some(attribute) = self.draw.attributes.get(location) else {
            return 0;
        };
        let (ty, index) = (
            attribute.buffer.ty,
            vertex as usize * attribute.width + channel,
        );
        let (buffer, range) = (
            &self.buffers[self.draw.position(&attribute.buffer)],
            ty.range(),
        );
        let bits = (channel < attribute.width && index < buffer.len()).then(|| buffer.get(index));
        let number = |bits: u64| {
            i128::from(bits)
                - if i128::from(bits) > *range.end() {
                    1 << (8 * ty.size())
                } else {
                    0
                }
        };
        match bits {
            Some(bits) if ty == ElementType::F16 => (ty.decode_float(bits) as f32).to_bits(),
            Some(bits) if attribute.normalized => (number(bits) as f32 / *range.end() as f32)
                .max(-1.0)
                .to_bits(),
            Some(bits) => number(bits) as u32,
            None if ty.is_float() || attribute.normalized => f32::from(channel == 3).to_bits(),
            None => (channel == 3).into(),
        }
    }

    /// Refuses a shader that needs something which the draw does not bind.
    pub fn check(&self, interface: &Interface) -> Result<(), Error> {
        for (&binding, (name, resource)) in &interface.resources {
            let mut textures = self.draw.textures.iter();
            let buffer = self.sizes.get(&binding);
            let (what, help) = match *resource {
                Resource::Buffer(bytes) if buffer.is_none_or(|&size| size < bytes as usize) => (
                    format!("a buffer of {bytes} bytes"),
                    format!("give one in `args`, with `binding = {binding}`"),
                ),
                Resource::Texture if !textures.any(|it| it.binding == binding) => (
                    "a texture".into(),
                    format!("give one in `textures`, with `binding = {binding}`"),
                ),
                Resource::Sampler if !textures.any(|it| it.sampler.0 == binding) => (
                    "a sampler".into(),
                    format!("add `sampler = {binding}` to its texture"),
                ),
                _ => continue,
            };
            return Err(
                Error::invalid(format!("`{name}` needs {what} at binding {binding}")).help(help),
            );
        }
        crate::layout::check_push(interface, self.sizes[&table::PUSH_CONSTANTS])
    }

    pub fn regions(&mut self) -> impl Iterator<Item = Region<'_>> {
        let own = self
            .draw
            .buffers
            .iter()
            .zip(&mut self.buffers)
            .map(|(spec, buffer)| Region {
                name: &spec.label,
                address: spec.address,
                bytes: buffer.bytes_mut(),
                writable: false,
            });
        own.chain(self.extra.iter_mut().map(|(name, address, buffer)| Region {
            name,
            address: *address,
            bytes: buffer.bytes_mut(),
            writable: false,
        }))
    }
}

fn format_of(attribute: &Attribute) -> (u8, [F; 2]) {
    let row = FORMATS
        .iter()
        .find(|it| (it.0, it.1) == (attribute.buffer.ty.size(), attribute.width));
    row.map(|it| (it.2, it.3))
        .expect("a launch file refuses other shapes")
}
