//! One shader's resources as descriptors: in a table in memory, and as the R600 family's state.

use std::collections::BTreeMap;
use std::sync::Arc;

use wavestep_emulator::{self as emulator, FetchResource, RandomAccessTarget, ShaderState, State};
use wavestep_interpreter::stage::Textures;
use wavestep_ir::shader::table;
use wavestep_isa::si::BufferDescriptor;
use wavestep_isa::texture::{Border, Texels};
use wavestep_job::addresses::SCRATCH;
use wavestep_shaders::{Binding, Interface};

use super::resources::Held;
use super::texture::described_sampler;
use super::{Block, Buffers, Resources};
use crate::Chip;
use crate::launch::{BufferSpec, SamplerSpec};

/// Where `s[0:1]` points under Mesa: at the start of the descriptor for scratch memory.
pub(super) const SCRATCH_POINTER: u32 = table::ADDRESS + table::BYTES;
/// The dwords of a buffer that the constant cache can reach, and how many buffers it has.
const CONSTANT_WORDS: usize = 16 << 10;
const CONSTANT_BUFFERS: u32 = 16;
/// On the R600 family, the fetch resource of attribute 0. Later slots have none.
pub(super) const FIRST_ATTRIBUTE_RESOURCE: u32 = 32;

/// Elements of a format that lie so many bytes apart.
pub(super) struct Elements {
    pub address: u64,
    pub count: u32,
    pub stride: u32,
    pub texels: Texels,
    pub select: [u8; 4],
}

pub(crate) struct Table {
    chip: Chip,
    /// With gfx6's descriptors, whatever the chip: the interpreter reads it too.
    pub(super) words: Vec<u32>,
    /// The textures that are only read.
    blocks: Vec<Arc<Block>>,
    /// The textures and samplers, for the interpreter.
    pub(super) textures: Textures,
    /// The same for the R600 family, with its buffers.
    state: ShaderState,
    /// By slot.
    border_colors: Vec<[u32; 4]>,
}

impl Elements {
    fn descriptor(&self) -> BufferDescriptor {
        let [data_format, num_format] = self
            .texels
            .buffer_formats()
            .expect("a launch file refuses other formats");
        BufferDescriptor {
            stride: self.stride,
            data_format,
            num_format,
            // gfx6 numbers zero and one before the channels.
            dst_sel: self.select.map(|it| it ^ 4),
            ..BufferDescriptor::raw(self.address, self.count)
        }
    }

    fn fetch_resource(&self) -> FetchResource {
        let bytes = self
            .count
            .checked_sub(1)
            .map_or(0, |last| last * self.stride + self.texels.bytes());
        FetchResource {
            address: self.address,
            bytes,
            stride: self.stride,
        }
    }
}

impl Table {
    /// What has a number in set 0 is in the slot of that number, unless the `interface` says
    /// otherwise. A kernel keeps its first slots, and `address_of` says where it has a buffer.
    pub fn new(
        resources: &Resources,
        interface: Option<&Interface>,
        is_kernel: bool,
        address_of: impl Fn(&BufferSpec) -> u64,
        buffers: &Buffers,
        chip: Chip,
    ) -> Self {
        let bound = resources.held.keys().chain(resources.samplers.keys());
        let is_plain = |it: &&Binding| **it == Binding::new(it.number) && it.number < table::SLOTS;
        let mut slots: BTreeMap<_, _> = bound.filter(is_plain).map(|it| (it.number, *it)).collect();
        if let Some(interface) = interface {
            slots.retain(|_, _| !is_kernel);
            let own = interface.resources.iter();
            slots.extend(
                own.filter_map(|(&binding, it)| Some((it.slot?, resources.stand_in(binding, it)))),
            );
        }
        let mut table = Self {
            chip,
            words: vec![0; table::BYTES as usize / 4],
            blocks: resources.blocks.clone(),
            textures: Textures::default(),
            state: ShaderState::default(),
            border_colors: Vec::new(),
        };
        for (slot, binding) in slots {
            let target = match resources.held.get(&binding) {
                Some(Held::Buffer(spec)) => Some(table.bind_buffer(
                    slot,
                    address_of(spec),
                    buffers.get(spec).words(),
                    spec.size(),
                )),
                Some(Held::Texels(spec, format)) => {
                    let stride = format.texels.bytes();
                    let (address, count) = (address_of(spec), spec.size() as u32 / stride);
                    let elements = Elements {
                        address,
                        count,
                        stride,
                        texels: format.texels,
                        select: format.select,
                    };
                    table.bind_elements(
                        table::resource(slot),
                        (slot < FIRST_ATTRIBUTE_RESOURCE).then_some(slot),
                        &elements,
                    );
                    Some(RandomAccessTarget::Buffer {
                        address,
                        bytes: count * stride,
                        format: Some((format.texels, format.select)),
                    })
                }
                Some(Held::Image(image, described)) => {
                    let words = image.to_words(Chip::Tahiti);
                    table.put(table::resource(slot), &words);
                    table.textures.images.push((words, Arc::clone(described)));
                    table.state.images.push((slot as u8, image.to_words(chip)));
                    Some(RandomAccessTarget::Image(image.to_words(chip)))
                }
                None => None,
            };
            table
                .state
                .targets
                .extend(target.map(|it| (slot as u8 + 1, it)));
            if let Some(&(sampler, is_integer)) = resources.samplers.get(&binding) {
                table.bind_sampler(slot, sampler, is_integer);
            }
        }
        if is_kernel {
            let is_free = |number: u8| u32::from(number) >= table::FIRST_OF_KERNEL;
            table.state.constant_buffers.retain(|it| is_free(it.0));
            table.state.fetch_resources.retain(|it| is_free(it.0));
        }
        table
    }

    fn put(&mut self, offset: u32, words: &[u32]) {
        self.words[offset as usize / 4..][..words.len()].copy_from_slice(words);
    }

    pub(super) fn bind_buffer(
        &mut self,
        slot: u32,
        address: u64,
        words: &[u32],
        size: usize,
    ) -> RandomAccessTarget {
        let bytes = size as u32;
        self.put(
            table::resource(slot),
            &BufferDescriptor::raw(address, bytes).to_words(),
        );
        if slot < CONSTANT_BUFFERS && self.chip.is_r600_family() {
            self.state
                .constant_buffers
                .push((slot as u8, words[..CONSTANT_WORDS.min(size / 4)].to_vec()));
        }
        if slot < FIRST_ATTRIBUTE_RESOURCE {
            self.state.fetch_resources.push((
                slot as u8,
                FetchResource {
                    address,
                    bytes,
                    stride: 1,
                },
            ));
        }
        RandomAccessTarget::Buffer {
            address,
            bytes,
            format: None,
        }
    }

    /// At `offset` in the table, and as the R600 family's fetch `resource`.
    pub(super) fn bind_elements(
        &mut self,
        offset: u32,
        resource: Option<u32>,
        elements: &Elements,
    ) {
        self.put(offset, &elements.descriptor().to_words());
        if let Some(number) = resource {
            self.state
                .fetch_resources
                .push((number as u8, elements.fetch_resource()));
            self.state
                .fetch_formats
                .push((number as u8, elements.texels, elements.select));
        }
    }

    fn bind_sampler(
        &mut self,
        slot: u32,
        SamplerSpec {
            mut sampler,
            border_color,
        }: SamplerSpec,
        is_integer: bool,
    ) {
        let bits = |it: f64| {
            if is_integer {
                it as i64 as u32
            } else {
                (it as f32).to_bits()
            }
        };
        let color = border_color.unwrap_or_default().map(bits);
        if border_color.is_some() {
            sampler.border = Border::Register(slot as u16);
            self.border_colors.resize(slot as usize, [0; 4]);
            self.border_colors.push(color);
        }
        let words = sampler.to_words(Chip::Tahiti);
        self.put(table::sampler(slot), &words);
        self.textures
            .samplers
            .push((words, described_sampler(sampler, color)));
        self.state
            .samplers
            .push((slot as u8, sampler.to_words(self.chip)));
    }

    /// Its textures, and itself.
    pub(super) fn blocks(&self) -> Vec<Arc<Block>> {
        let words = [
            &self.words,
            &BufferDescriptor::scratch(SCRATCH).to_words()[..],
        ]
        .concat();
        let own = Block::new("the table of descriptors", table::ADDRESS.into(), words);
        self.blocks.iter().cloned().chain([own.into()]).collect()
    }

    /// Adds the resources to a dispatch, under those that it has or that the launch file gives by hand.
    pub(super) fn complete(&self, dispatch: &mut emulator::Dispatch) {
        dispatch.border_colors.clone_from(&self.border_colors);
        if let State::R600(state) = &mut dispatch.state {
            let own = self.state.clone();
            state.constant_buffers.splice(0..0, own.constant_buffers);
            state.fetch_resources.splice(0..0, own.fetch_resources);
            state.fetch_formats = own.fetch_formats;
            state.images = own.images;
            state.samplers = own.samplers;
            state.targets = own.targets;
        }
    }
}
