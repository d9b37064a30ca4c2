//! Lays a launch out once, so that every engine sees the same addresses and the same bytes.

pub(crate) mod addresses;
mod arguments;
mod bindings;
mod hidden;
mod signature;

use wavestep_isa::Chip;

pub(crate) use bindings::{check_bindings, check_push, with_uniforms};
pub(crate) use signature::Signature;
use signature::{Parameter, ParameterKind};

use crate::launch::{ArgumentValue, BufferSpec, Launch};
use crate::{Buffer, Error};

/// The largest group that is chosen for a launch without `local`: what OpenCL C compiles for.
const DEFAULT_GROUP_SIZE: u32 = 256;

/// Everything about a launch that both engines must agree on.
pub(crate) struct Layout<'a> {
    pub launch: &'a Launch,
    pub chip: Chip,
    pub grid: [u32; 3],
    pub group: [u32; 3],
    /// Local memory for each group, with the arguments'.
    pub lds_bytes: u32,
    static_lds_bytes: u32,
    scratch_bytes: u32,
    /// The address of each of the launch's buffers.
    addresses: Vec<u64>,
    /// For each argument, the address that it holds if it is a pointer.
    pointers: Vec<Option<u64>>,
}

/// Memory that an engine may reach.
pub(crate) struct Region<'a> {
    pub name: &'a str,
    pub address: u64,
    pub bytes: &'a mut [u8],
    pub writable: bool,
}

/// The memory that a runtime fills in, each part with its name and address.
#[derive(Default)]
pub(crate) struct RuntimeMemory(Vec<(&'static str, u64, Vec<u8>)>);

impl<'a> Layout<'a> {
    /// A layout that suits each of `signatures`: none for bare words, and two for a diff.
    pub fn new(launch: &'a Launch, chip: Chip, signatures: &[&Signature]) -> Result<Self, Error> {
        let most = |of: fn(&Signature) -> u32| signatures.iter().map(|it| of(it)).max();
        let static_lds_bytes = most(|it| it.lds_bytes).unwrap_or(0);
        let mut layout = Self {
            launch,
            chip,
            grid: launch.grid.global,
            group: group_size(launch, chip, signatures)?,
            lds_bytes: static_lds_bytes,
            static_lds_bytes,
            scratch_bytes: most(|it| it.scratch_bytes).unwrap_or(0),
            addresses: launch.buffers.iter().map(|spec| spec.address).collect(),
            pointers: Vec::new(),
        };
        let parameters = match signatures.first() {
            Some(signature) => arguments::bind(launch, signature)?,
            None => Vec::new(),
        };
        layout.place_pointers(&parameters, chip)?;
        layout.check_overlaps()?;
        Ok(layout)
    }

    /// Where the buffer at `position` starts.
    pub fn address(&self, position: usize) -> u64 {
        self.addresses[position]
    }

    /// Where `spec` is among the launch's buffers.
    pub fn position(&self, spec: &BufferSpec) -> usize {
        let found = self.launch.buffers.iter().position(|it| it.id == spec.id);
        found.expect("a launch's buffers include its arguments")
    }

    fn place_pointers(&mut self, parameters: &[Parameter], chip: Chip) -> Result<(), Error> {
        let low = addresses::low_range(chip);
        let named = self
            .launch
            .buffers
            .iter()
            .filter_map(|spec| Some(spec.low_offset? + addresses::low_span(spec.size())));
        let mut next = named.max().unwrap_or(0);
        for (index, argument) in self.launch.arguments.iter().enumerate() {
            let fail = |why: String| Error::invalid(why).at(argument.place.clone());
            let pointer = match (&argument.value, parameters.get(index)) {
                (ArgumentValue::Buffer(spec, _), parameter) => {
                    let position = self.position(spec);
                    let is_narrow = parameter.is_some_and(|it| it.size == 4);
                    if is_narrow && !spec.is_pinned() {
                        let offset = spec.low_offset.unwrap_or(next);
                        next = next.max(offset + addresses::low_span(spec.size()));
                        self.addresses[position] = low.start + offset;
                    }
                    let address = self.addresses[position];
                    if is_narrow && address + spec.size() as u64 > low.end {
                        let limit = low.end >> 30;
                        let why = format!("this is a 32-bit pointer to a buffer above {limit} GiB");
                        return Err(fail(why).help(match spec.is_pinned() {
                            true => {
                                "give the buffer a low address, such as `address = 0x2000_0000`"
                            }
                            false => "use smaller buffers",
                        }));
                    }
                    Some(address)
                }
                (ArgumentValue::Local(size), Some(parameter)) => {
                    let start = local_start(self.lds_bytes, *size, parameter);
                    let (end, limit) = (start + u64::from(*size), chip.info().lds_bytes);
                    if end > limit.into() {
                        return Err(fail(format!(
                            "the launch needs {end} bytes of local memory, but a group on {chip} has {limit}"
                        )));
                    }
                    self.lds_bytes = end as u32;
                    Some(start)
                }
                (_, Some(_)) => None,
                (_, None) => {
                    return Err(
                        fail("code with no header takes only buffers as arguments".into())
                            .help("give values in `registers`, and local memory as `lds`"),
                    );
                }
            };
            self.pointers.push(pointer);
        }
        Ok(())
    }

    fn check_overlaps(&self) -> Result<(), Error> {
        let mut placed: Vec<_> = self.addresses.iter().zip(&self.launch.buffers).collect();
        placed.sort_by_key(|&(address, _)| address);
        for [(start, first), (next, second)] in placed.array_windows() {
            if *start + first.size() as u64 > **next {
                let message = format!("{} overlaps {} at {next:#x}", second.label, first.label);
                return Err(Error::invalid(message).at(second.place.clone()));
            }
        }
        Ok(())
    }

    /// The argument bytes, dispatch packet and queue for a kernel with `signature`.
    pub fn runtime_memory(&self, signature: &Signature) -> Result<RuntimeMemory, Error> {
        let parameters = arguments::bind(self.launch, signature)?;
        let hidden_start = arguments::hidden_start(signature.abi, &parameters);
        // The slack is a runtime's too: llc widens scalar loads past the last argument.
        let listed = signature
            .hidden
            .iter()
            .map(|it| (it.offset + it.size) as usize);
        let end = listed
            .chain(signature.declared_bytes)
            .fold(hidden_start, usize::max);
        let (block, block_start) = (
            self.launch_block(),
            hidden_start + wavestep_shaders::LAUNCH_BLOCK as usize,
        );
        let mut bytes = vec![0; (end + hidden::HIDDEN_BYTES + block.len()).next_multiple_of(64)];
        bytes[block_start..][..block.len()].copy_from_slice(&block);
        self.put_hidden(&mut bytes, signature, hidden_start);
        for (index, Parameter { offset, size, .. }) in parameters.into_iter().enumerate() {
            if let Some(pointer) = self.pointers[index] {
                put(&mut bytes, offset, size, pointer);
            } else if let ArgumentValue::Bytes(value) = &self.launch.arguments[index].value {
                bytes[offset..][..size].copy_from_slice(&value.bytes);
            }
        }
        let address = addresses::of_arguments(self.chip);
        let mut parts = vec![("the kernel's arguments", address, bytes)];
        if !self.chip.is_r600_family() {
            let packet = self.dispatch_packet();
            parts.push(("the dispatch packet", addresses::DISPATCH_PACKET, packet));
            parts.push(("the queue", addresses::QUEUE, hidden::queue()));
        }
        Ok(RuntimeMemory(parts))
    }

    /// All that an engine may reach: the launch's `buffers` in order, and then `runtime`.
    pub fn regions<'m>(
        &'m self,
        buffers: &'m mut [Buffer],
        runtime: &'m mut RuntimeMemory,
    ) -> impl Iterator<Item = Region<'m>> {
        let buffers = buffers.iter_mut().enumerate().map(|(position, buffer)| {
            let spec = &self.launch.buffers[position];
            Region {
                name: &spec.label,
                address: self.addresses[position],
                bytes: buffer.bytes_mut(),
                writable: spec.writable,
            }
        });
        buffers.chain(runtime.0.iter_mut().map(|(name, address, bytes)| Region {
            name,
            address: *address,
            bytes,
            writable: false,
        }))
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

fn group_size(launch: &Launch, chip: Chip, signatures: &[&Signature]) -> Result<[u32; 3], Error> {
    let required = signatures
        .iter()
        .find_map(|it| Some((it.required_group_size?, &it.name)));
    let limits = signatures
        .iter()
        .filter_map(|it| Some((it.max_group_size?, it.name.as_str())));
    let chip_limit = (chip.info().max_group_size, chip.name());
    let (limit, owner) = limits.fold(chip_limit, |a, b| if b.0 < a.0 { b } else { a });
    let (group, place) = match (&launch.grid.local, required) {
        (Some((group, place)), _) => (*group, place),
        (None, Some((group, _))) => (group, &launch.place),
        (None, None) => {
            let mut room = limit.clamp(1, DEFAULT_GROUP_SIZE);
            return Ok(launch.grid.global.map(|global| {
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
    Err(Error::invalid(message).at(place.clone()))
}

/// Stores the low `size` bytes of `value`.
fn put(bytes: &mut [u8], at: usize, size: usize, value: u64) {
    bytes[at..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
}
