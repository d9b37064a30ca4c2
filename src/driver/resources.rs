//! What a launch or a draw binds. A kernel gets its buffers as arguments, and a shader all else
//! through a [table](super::Table).

use std::collections::BTreeMap;
use std::sync::Arc;

use wavestep_interpreter::stage;
use wavestep_isa::texture::{Image, NamedFormat, Packing};
use wavestep_shaders::{Binding, Channels, Interface, Resource, ResourceKind, TextureType};

use super::addresses::{BLOCKS, Taken};
use super::surface::{Surface, channels_of, plain_format};
use super::{Block, Buffers, Target, link, texture};
use crate::launch::texture::{Dimension, Pixels, TextureSpec, element_type, label};
use crate::launch::{Bindings, BufferSpec, Expectation, SamplerSpec, Task};
use crate::{Buffer, Chip, ElementType, Error, Place};

/// What is at a binding.
#[derive(Clone)]
pub(super) enum Held {
    Buffer(Arc<BufferSpec>),
    Texels(Arc<BufferSpec>, &'static NamedFormat),
    Image(Image, Arc<stage::Texture>),
}

/// A buffer of the launch file that the job may store to, or of which something is expected.
pub(crate) struct Output {
    /// There is none for a storage image from a picture's file.
    pub buffer: Option<Arc<BufferSpec>>,
    pub expectation: Option<Expectation>,
    /// Its position among a kernel's arguments, if it is one.
    pub argument: Option<usize>,
    /// For a storage image, the copy that the job works on.
    copy: Option<(Arc<BufferSpec>, Surface)>,
}

pub(crate) struct Resources {
    /// Every buffer that the job can reach, by id.
    pub buffers: Vec<Arc<BufferSpec>>,
    /// The ids of those that a draw may store to.
    pub stored: Vec<usize>,
    pub outputs: Vec<Output>,
    /// With each name's place filled in.
    pub(super) given: Bindings,
    pub(super) held: BTreeMap<Binding, Held>,
    /// Each with whether its border is of integers.
    pub(super) samplers: BTreeMap<Binding, (SamplerSpec, bool)>,
    /// The textures that are only read.
    pub(super) blocks: Vec<Arc<Block>>,
    /// With the loose `uniforms`.
    pub push: Vec<u8>,
    pub(super) taken: Taken,
    place: Place,
}

impl Output {
    /// What the job has left in it.
    pub fn contents(&self, buffers: &Buffers) -> Result<Arc<Buffer>, Error> {
        let Some((copy, surface)) = &self.copy else {
            return Ok(Arc::clone(
                buffers.get(self.buffer.as_ref().expect("it is a buffer or an image")),
            ));
        };
        let bytes = surface.gathered(buffers.get(copy).bytes());
        let (ty, count) = self
            .buffer
            .as_ref()
            .map_or((copy.ty, bytes.len() / copy.ty.size()), |it| {
                (it.ty, it.count)
            });
        Ok(Buffer::repeating(ty, count, &bytes)?.into())
    }

    /// The named buffer that its [`Self::contents`] must be copied to.
    pub fn original(&self) -> Option<&BufferSpec> {
        self.buffer
            .as_deref()
            .filter(|it| self.copy.is_some() && it.name.is_some())
    }
}

fn declarations<'i>(
    interfaces: &[&'i Interface],
    binding: Binding,
) -> impl Iterator<Item = &'i Resource> {
    interfaces
        .iter()
        .filter_map(move |it| it.resources.get(&binding))
}

impl Resources {
    /// With its buffers and samplers bound, and the blocks that hold its `uniforms`.
    pub fn new(task: &Task, interfaces: &[&Interface], target: &Target) -> Result<Self, Error> {
        let blocks = task.named.lay_out(interfaces, &task.push)?;
        let given = link::resolve(task.bindings(), interfaces)?;
        if let Some(site) = given
            .sites()
            .find(|it| blocks.buffers.contains_key(&it.binding))
        {
            return Err(Error::invalid(format!(
                "the shaders' uniforms need {}, which `args` or `textures` has taken",
                site.binding
            )));
        }
        let taken = task.buffers.iter().map(|it| it.addresses());
        let mut resources = Self {
            buffers: task.buffers.clone(),
            stored: Vec::new(),
            outputs: Vec::new(),
            held: BTreeMap::new(),
            samplers: given
                .samplers
                .iter()
                .map(|(site, it)| (site.binding, (*it, false)))
                .collect(),
            given: Bindings::default(),
            blocks: Vec::new(),
            push: blocks.push,
            taken: Taken(taken.chain([target.area.clone()]).collect()),
            place: task.place.clone(),
        };
        for (binding, bytes) in blocks.buffers {
            let block = resources.add_block(format!("the uniforms at {binding}"), bytes);
            resources.held.insert(binding, Held::Buffer(block));
        }
        for it in &given.buffers {
            let is_written =
                it.is_writable || declarations(interfaces, it.site.binding).any(|it| it.is_written);
            resources
                .held
                .insert(it.site.binding, Held::Buffer(Arc::clone(&it.buffer)));
            resources.note_buffer(&it.buffer, is_written, &it.expectation);
        }
        resources.given = given;
        Ok(resources)
    }

    fn note_buffer(
        &mut self,
        buffer: &Arc<BufferSpec>,
        is_written: bool,
        expectation: &Option<Expectation>,
    ) {
        self.stored.extend(is_written.then_some(buffer.id));
        if is_written || expectation.is_some() {
            self.outputs.push(Output {
                buffer: Some(Arc::clone(buffer)),
                expectation: expectation.clone(),
                argument: None,
                copy: None,
            });
        }
    }

    /// Read-only bytes.
    pub(super) fn add_block(&mut self, label: String, bytes: Vec<u8>) -> Arc<BufferSpec> {
        let address = self.taken.claim(BLOCKS, bytes.len() as u64);
        let spec = BufferSpec::of_block(
            self.buffers.len(),
            label,
            ElementType::U8,
            bytes,
            self.place.clone(),
            address,
        );
        Arc::clone(self.buffers.push_mut(spec.into()))
    }

    /// Binds the textures, from what `buffers` hold now. Each storage image adds a buffer.
    pub fn load_textures(
        &mut self,
        interfaces: &[&Interface],
        buffers: &Buffers,
        chip: Chip,
    ) -> Result<(), Error> {
        let mut of_arguments = Vec::new();
        for spec in self.given.textures.clone() {
            let earlier_outputs = self.outputs.len();
            let binding = spec.site.binding;
            let declared = declarations(interfaces, binding).find_map(|it| match it.kind {
                ResourceKind::Texture(ty) => Some(ty),
                _ => None,
            });
            let is_written =
                spec.is_writable || declarations(interfaces, binding).any(|it| it.is_written);
            let format = if spec.dimension.or(declared.map(texture::dimension_of))
                == Some(Dimension::Buffer)
            {
                self.bind_texels(&spec, declared, is_written)
            } else {
                self.bind_image(&spec, declared, is_written, buffers, chip)
            };
            let format = format.map_err(|it| it.at(spec.place.clone()))?;
            of_arguments.extend(spec.argument.map(|_| (binding.number, format)));
            for output in &mut self.outputs[earlier_outputs..] {
                output.argument = spec.argument;
            }
            let is_integer = channels_of(format) != Channels::Float;
            for site in [&spec.site].into_iter().chain(&spec.sampler_site) {
                self.samplers
                    .insert(site.binding, (spec.sampler, is_integer));
            }
        }
        self.support_images(&of_arguments);
        Ok(())
    }

    fn bind_texels(
        &mut self,
        spec: &TextureSpec,
        declared: Option<TextureType>,
        is_written: bool,
    ) -> Result<&'static NamedFormat, Error> {
        texture::check_dimension(Dimension::Buffer, declared)?;
        let Pixels::Buffer(buffer, extent) = &spec.pixels else {
            return Err(Error::invalid(
                "a buffer of texels cannot come from a picture's file",
            ));
        };
        let channels = if extent.texels() > 1 {
            buffer.count / extent.texels() as usize
        } else {
            1
        };
        let named = extent
            .format
            .or(declared.and_then(|it| NamedFormat::named(it.format?)));
        let format = named.map_or_else(
            || plain_format(buffer.ty, channels.clamp(1, 4), declared),
            Ok,
        )?;
        if format.texels.buffer_formats().is_none() {
            return Err(Error::unsupported(format!(
                "these chips have no buffers of {}",
                format.name
            )));
        }
        texture::check_channels(format, declared)?;
        self.held
            .insert(spec.site.binding, Held::Texels(Arc::clone(buffer), format));
        self.note_buffer(buffer, is_written, &spec.expectation);
        Ok(format)
    }

    fn bind_image(
        &mut self,
        spec: &TextureSpec,
        declared: Option<TextureType>,
        is_written: bool,
        buffers: &Buffers,
        chip: Chip,
    ) -> Result<&'static NamedFormat, Error> {
        let own = [&spec.sampler].into_iter();
        let has_mips = own
            .chain(self.given.samplers.iter().map(|it| &it.1))
            .any(|it| it.sampler.mip_filter.is_some());
        let surface = texture::load(spec, declared, has_mips && !is_written, buffers)?;
        let format = surface.format;
        let unplaced = surface.image(0, spec.swizzle);
        unplaced
            .check(chip)
            .map_err(|what| Error::unsupported(format!("cannot bind {what}")))?;
        let bytes = surface.laid_out();
        let buffer = match &spec.pixels {
            Pixels::Buffer(buffer, _) => Some(buffer),
            Pixels::File(..) => None,
        };
        let shared = self.earlier_copy(buffer.filter(|_| is_written), &surface)?;
        let address = match &shared {
            Some(copy) => copy.addresses().start,
            None => self.taken.claim(BLOCKS, bytes.len() as u64),
        };
        let image = surface.image(address, spec.swizzle);
        self.held.insert(
            spec.site.binding,
            Held::Image(image, surface.described(&image, is_written)),
        );
        let label = label(&spec.site, spec.argument);
        if !is_written {
            self.blocks
                .push(Block::new(label, address, bytemuck::pod_collect_to_vec(&bytes)).into());
            buffer.inspect(|it| self.note_buffer(it, false, &spec.expectation));
            return Ok(format);
        } else if !matches!(format.texels.packing, Packing::Channels(_)) {
            return Err(Error::unsupported(format!(
                "nothing can be stored in {}",
                format.name
            )));
        } else if buffer.is_some_and(|it| it.size() != surface.bytes.len()) {
            return Err(Error::invalid(
                "a storage image's buffer must hold all its levels, and 1, 2 or 4 channels of its format",
            ));
        }
        let copy = shared.unwrap_or_else(|| {
            let label = buffer.map_or(label, |it| it.label.clone());
            let mut copy = BufferSpec::of_block(
                self.buffers.len(),
                label,
                element_type(format),
                bytes,
                spec.place.clone(),
                address,
            );
            copy.writable = buffer.is_none_or(|it| it.writable);
            copy.image = Some(image);
            self.stored.push(copy.id);
            Arc::clone(self.buffers.push_mut(copy.into()))
        });
        self.outputs.push(Output {
            buffer: buffer.cloned(),
            expectation: spec.expectation.clone(),
            argument: None,
            copy: Some((copy, surface)),
        });
        Ok(format)
    }

    /// Storage images of one buffer share a copy, or the last would undo what the others store.
    fn earlier_copy(
        &self,
        buffer: Option<&Arc<BufferSpec>>,
        surface: &Surface,
    ) -> Result<Option<Arc<BufferSpec>>, Error> {
        let layout = |it: &Surface| (it.extent.size, it.extent.samples, it.levels);
        let mut copies = self
            .outputs
            .iter()
            .filter(|it| matches!((&it.buffer, buffer), (Some(a), Some(b)) if a.id == b.id))
            .filter_map(|it| it.copy.as_ref());
        match copies.next() {
            Some((_, earlier)) if layout(earlier) != layout(surface) => Err(Error::unsupported(
                "storage images that share a buffer must have one size",
            )),
            earlier => Ok(earlier.map(|it| Arc::clone(&it.0))),
        }
    }

    /// Where a resource is found. An element that need not be bound is the first.
    pub(super) fn stand_in(&self, binding: Binding, resource: &Resource) -> Binding {
        let is_bound = self.held.contains_key(&binding) || self.samplers.contains_key(&binding);
        if is_bound || !resource.is_optional {
            binding
        } else {
            Binding {
                element: 0,
                ..binding
            }
        }
    }

    /// Refuses a shader that needs something which is not bound.
    pub fn check(&self, interface: &Interface) -> Result<(), Error> {
        for (&binding, resource) in &interface.resources {
            let (name, found) = (&resource.name, self.stand_in(binding, resource));
            let keys = link::keys(binding);
            let (what, help) = match (resource.kind, self.held.get(&found)) {
                (ResourceKind::Buffer(bytes), Some(Held::Buffer(spec)))
                    if spec.size() < bytes as usize =>
                {
                    let message = format!(
                        "`{name}` needs {bytes} bytes, but {} has {}",
                        spec.label,
                        spec.size()
                    );
                    return Err(Error::invalid(message).at(spec.place.clone()));
                }
                (ResourceKind::Buffer(_), Some(Held::Buffer(_)))
                | (ResourceKind::Texture(_), Some(Held::Image(..) | Held::Texels(..))) => continue,
                (ResourceKind::Sampler(_), _) if self.samplers.contains_key(&found) => continue,
                (ResourceKind::Buffer(bytes), _) if binding == Binding::new(binding.number) => (
                    format!("a buffer of {bytes} bytes"),
                    "give one in `args`".into(),
                ),
                (ResourceKind::Buffer(bytes), _) => (
                    format!("a buffer of {bytes} bytes"),
                    format!("give one in `args`, with `{keys}`"),
                ),
                (ResourceKind::Texture(_), _) => (
                    "a texture".into(),
                    format!("give one in `textures`, with `{keys}`"),
                ),
                (ResourceKind::Sampler(_), _) => (
                    "a sampler".into(),
                    format!(
                        "add `sampler = {}` to its texture, or give one in `samplers` with `{keys}`",
                        binding.number
                    ),
                ),
            };
            return Err(Error::invalid(format!("`{name}` needs {what} at {binding}")).help(help));
        }
        let (wanted, given) = (interface.push_bytes as usize, self.push.len());
        if given < wanted {
            let error = Error::invalid(format!(
                "the shader has {wanted} bytes of push constants, but `push` gives {given}"
            ));
            return Err(
                error.help("write, for example, `push = { type = \"f32\", data = [1.0, 2.0] }`")
            );
        }
        Ok(())
    }
}
