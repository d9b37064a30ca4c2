//! Lays a launch's arguments out, and gives its pointers their addresses.

use std::sync::Arc;

use wavestep_job::Job;

use super::signature::{Parameter, ParameterKind, Signature};
use super::{Block, Resources, addresses, arguments, hidden};
use crate::launch::addresses::low_span;
use crate::launch::{Argument, ArgumentValue, Grid};
use crate::program::images;
use crate::{Chip, Error};

/// The largest group that is chosen for a launch without `local`: what OpenCL C compiles for.
const DEFAULT_GROUP_SIZE: u32 = 256;

/// Everything about a launch that both engines must agree on.
pub(super) struct Layout<'a> {
    pub grid: &'a Grid,
    arguments: &'a [Argument],
    resources: &'a Resources,
    chip: Chip,
    pub job: Job,
    pub static_lds_bytes: u32,
    pub scratch_bytes: u32,
    /// The address of each buffer.
    pub addresses: Vec<u64>,
    /// For each argument, the address that it holds if it is a pointer.
    pointers: Vec<Option<u64>>,
    /// The addresses of the argument bytes, the dispatch packet and the queue.
    pub kernarg: u64,
    pub dispatch_packet: u64,
    pub queue: u64,
}

impl<'a> Layout<'a> {
    /// A layout that suits each of `signatures`: none for bare words, and two for a diff.
    pub fn new(
        grid: &'a Grid,
        arguments: &'a [Argument],
        resources: &'a Resources,
        chip: Chip,
        signatures: &[&Signature],
    ) -> Result<Self, Error> {
        let most =
            |of: fn(&Signature) -> u32| signatures.iter().map(|it| of(it)).max().unwrap_or(0);
        let mut layout = Self {
            grid,
            arguments,
            resources,
            chip,
            job: Job::new(grid.global, group_size(grid, chip, signatures)?),
            static_lds_bytes: most(|it| it.lds_bytes),
            scratch_bytes: most(|it| it.scratch_bytes),
            addresses: resources.buffers.iter().map(|spec| spec.address).collect(),
            pointers: Vec::new(),
            kernarg: 0,
            dispatch_packet: 0,
            queue: 0,
        };
        layout.job.lds_bytes = layout.static_lds_bytes;
        layout.job.wave_size = chip.info().wave_size;
        let parameters = signatures.first().map(|it| arguments::bind(arguments, it));
        layout.place_pointers(&parameters.transpose()?.unwrap_or_default())?;
        let mut placed: Vec<_> = layout
            .addresses
            .iter()
            .copied()
            .zip(&resources.buffers)
            .collect();
        placed.sort_by_key(|&(address, _)| address);
        for [(start, first), (next, second)] in placed.array_windows() {
            if start + first.size() as u64 > *next {
                let message = format!("{} overlaps {} at {next:#x}", second.label, first.label);
                return Err(Error::invalid(message).at(second.place.clone()));
            }
        }
        let mut taken = resources.taken.clone();
        (taken.0).extend(placed.iter().map(|(at, spec)| *at..at + spec.size() as u64));
        let most = 2 * arguments::MAX_ARGUMENT_BYTES + resources.push.len();
        layout.kernarg = taken.claim(addresses::of_arguments(chip), most as u64);
        layout.dispatch_packet = taken.claim(addresses::DISPATCH_PACKET, 0);
        layout.queue = taken.claim(addresses::QUEUE, 0);
        Ok(layout)
    }

    fn place_pointers(&mut self, parameters: &[Parameter]) -> Result<(), Error> {
        let (chip, buffers) = (self.chip, &self.resources.buffers);
        let low = addresses::low_range(chip);
        let named = buffers
            .iter()
            .filter_map(|it| Some(it.low_offset? + low_span(it.size())));
        let mut next = named.max().unwrap_or(0);
        for (index, argument) in self.arguments.iter().enumerate() {
            let fail = |why: String| Error::invalid(why).at(argument.place.clone());
            let pointer = match (&argument.value, parameters.get(index)) {
                (ArgumentValue::Buffer(spec, _), parameter) => {
                    let address =
                        &mut self.addresses[buffers.partition_point(|it| it.id < spec.id)];
                    let is_narrow = parameter.is_some_and(|it| it.size == 4);
                    if is_narrow && !spec.is_pinned() {
                        let offset = spec.low_offset.unwrap_or(next);
                        next = next.max(offset + low_span(spec.size()));
                        *address = low.start + offset;
                    }
                    if is_narrow && *address + spec.size() as u64 > low.end {
                        let limit = low.end >> 30;
                        let why = format!("this is a 32-bit pointer to a buffer above {limit} GiB");
                        return Err(fail(why).help(if spec.is_pinned() {
                            "give the buffer a low address, such as `address = 0x2000_0000`"
                        } else {
                            "use smaller buffers"
                        }));
                    }
                    Some(*address)
                }
                (ArgumentValue::Local(size), Some(parameter)) => {
                    let start = local_start(self.job.lds_bytes, *size, parameter);
                    let (end, limit) = (start + u64::from(*size), chip.info().lds_bytes);
                    if end > limit.into() {
                        return Err(fail(format!(
                            "the launch needs {end} bytes of local memory, but a group on {chip} has {limit}"
                        )));
                    }
                    self.job.lds_bytes = end as u32;
                    Some(start)
                }
                (&ArgumentValue::Image(slot), Some(_)) => Some(images::address(slot).into()),
                (&ArgumentValue::Sampler(flags), Some(_)) => Some(flags.into()),
                (_, Some(_)) => None,
                (_, None) => {
                    let error = fail("code with no header takes only buffers as arguments".into());
                    return Err(error.help("give values in `registers`, and local memory as `lds`"));
                }
            };
            self.pointers.push(pointer);
        }
        Ok(())
    }

    /// The argument bytes of a kernel with `signature`, as dwords.
    pub fn argument_words(&self, signature: &Signature) -> Result<Vec<u32>, Error> {
        let parameters = arguments::bind(self.arguments, signature)?;
        let hidden_start = arguments::hidden_start(signature.abi, &parameters);
        // The slack is a runtime's too: llc widens scalar loads past the last argument.
        let listed = signature
            .hidden
            .iter()
            .map(|it| (it.offset + it.size) as usize);
        let end = listed
            .chain(signature.declared_bytes)
            .fold(hidden_start, usize::max);
        let block = self.launch_block();
        let mut words =
            vec![0; (end + hidden::HIDDEN_BYTES + block.len()).next_multiple_of(64) / 4];
        let bytes = bytemuck::cast_slice_mut(&mut words);
        bytes[hidden_start + wavestep_shaders::LAUNCH_BLOCK as usize..][..block.len()]
            .copy_from_slice(&block);
        self.put_hidden(bytes, signature, hidden_start);
        for (index, Parameter { offset, size, .. }) in parameters.into_iter().enumerate() {
            if let Some(pointer) = self.pointers[index] {
                put(bytes, offset, size, pointer);
            } else if let ArgumentValue::Bytes(value) = &self.arguments[index].value {
                bytes[offset..][..size].copy_from_slice(&value.bytes);
            }
        }
        Ok(words)
    }

    /// What a compute shader finds at [`wavestep_shaders::LAUNCH_BLOCK`].
    fn launch_block(&self) -> Vec<u8> {
        let sizes = self.arguments.iter().map(|argument| match &argument.value {
            ArgumentValue::Buffer(spec, _) => spec.size() as u32,
            _ => 0,
        });
        let words = self.job.group_counts().into_iter().chain(sizes);
        words
            .flat_map(u32::to_le_bytes)
            .chain(self.resources.push.iter().copied())
            .collect()
    }

    /// A kernel's `arguments` in memory, with the dispatch packet and the queue.
    pub fn blocks(&self, arguments: Vec<u32>) -> Vec<Arc<Block>> {
        let mut blocks = vec![Block::new(
            "the kernel's arguments",
            self.kernarg,
            arguments,
        )];
        if !self.chip.is_r600_family() {
            blocks.push(Block::new(
                "the dispatch packet",
                self.dispatch_packet,
                self.packet_words(),
            ));
            blocks.push(Block::new("the queue", self.queue, hidden::queue_words()));
        }
        blocks.into_iter().map(Arc::new).collect()
    }
}

/// Where a local-memory argument of `size` bytes starts, if `used` bytes come before it.
fn local_start(used: u32, size: u32, parameter: &Parameter) -> u64 {
    // Where nothing says, allow for the widest type that the memory could hold.
    let assumed = 1 << size.trailing_zeros().min(7);
    let align = match parameter.kind {
        ParameterKind::Local { align: Some(align) } => align,
        _ => assumed,
    };
    u64::from(used).next_multiple_of(align.max(16).into())
}

fn group_size(grid: &Grid, chip: Chip, signatures: &[&Signature]) -> Result<[u32; 3], Error> {
    let required = signatures
        .iter()
        .find_map(|it| Some((it.required_group_size?, &it.name)));
    let limits = signatures
        .iter()
        .filter_map(|it| Some((it.max_group_size?, it.name.as_str())));
    let chip_limit = (chip.info().max_group_size, chip.name());
    let (limit, owner) = limits.fold(chip_limit, |a, b| if b.0 < a.0 { b } else { a });
    let (group, place) = match (&grid.local, required) {
        (Some((group, place)), _) => (*group, Some(place.clone())),
        (None, Some((group, _))) => (group, None),
        (None, None) => {
            let mut room = limit.clamp(1, DEFAULT_GROUP_SIZE);
            return Ok(grid.global.map(|global| {
                let size = (1..=room)
                    .rfind(|&size| global.is_multiple_of(size))
                    .unwrap_or(1);
                room /= size;
                size
            }));
        }
    };
    let items: u128 = group.iter().map(|&size| u128::from(size)).product();
    let message = match required {
        Some((required, name)) if required != group => {
            format!("`{name}` requires groups of {required:?}")
        }
        _ if !(1..=limit.into()).contains(&items) => {
            format!(
                "a group of {items} work-items is outside the 1 to {limit} that `{owner}` allows"
            )
        }
        _ => return Ok(group),
    };
    Err(place.into_iter().fold(Error::invalid(message), Error::at))
}

/// Stores the low `size` bytes of `value`.
pub(super) fn put(bytes: &mut [u8], at: usize, size: usize, value: u64) {
    bytes[at..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
}
