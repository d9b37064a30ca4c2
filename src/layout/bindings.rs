//! What a launch gives a compute shader in WGSL, GLSL or SPIR-V, beside its buffers.

use std::borrow::Cow;
use std::sync::Arc;

use wavestep_shaders::{Interface, Resource};

use super::Layout;
use crate::Error;
use crate::launch::{Argument, ArgumentValue, BufferSpec, Launch};

/// The launch with its `uniforms` among its push constants and its arguments.
pub(crate) fn with_uniforms<'l>(
    launch: &'l Launch,
    interface: Option<&Interface>,
) -> Result<Cow<'l, Launch>, Error> {
    let blocks = launch.named.lay_out(interface.as_slice(), &launch.push)?;
    if blocks.buffers.is_empty() && blocks.push == launch.push {
        return Ok(Cow::Borrowed(launch));
    }
    let mut launch = launch.clone();
    launch.push = blocks.push;
    for (binding, bytes) in blocks.buffers {
        let place = launch.place.clone();
        let spec = Arc::new(BufferSpec::of_block(
            binding,
            bytes,
            place.clone(),
            &launch.buffers,
        ));
        launch.buffers.push(Arc::clone(&spec));
        let value = ArgumentValue::Buffer(spec, None);
        let position = launch.arguments.len().min(binding as usize);
        if position < binding as usize {
            return Err(Error::invalid(format!(
                "`args` has no buffer for binding {position}"
            )));
        }
        launch.arguments.insert(position, Argument { value, place });
    }
    Ok(Cow::Owned(launch))
}

pub(crate) fn check_push(interface: &Interface, given: usize) -> Result<(), Error> {
    let wanted = interface.push_bytes as usize;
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

pub(crate) fn check_bindings(interface: &Interface, launch: &Launch) -> Result<(), Error> {
    for (&binding, (name, resource)) in &interface.resources {
        if let (&Resource::Buffer(bytes), Some(argument)) =
            (resource, launch.arguments.get(binding as usize))
            && let ArgumentValue::Buffer(spec, _) = &argument.value
            && spec.size() < bytes as usize
        {
            let message = format!(
                "`{name}` needs {bytes} bytes, but argument {binding} has {}",
                spec.size()
            );
            return Err(Error::invalid(message).at(argument.place.clone()));
        }
    }
    check_push(interface, launch.push.len())
}

impl Layout<'_> {
    /// The bytes at [`wavestep_shaders::LAUNCH_BLOCK`].
    pub(super) fn launch_block(&self) -> Vec<u8> {
        let counts = [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.group[axis]));
        let sizes = self
            .launch
            .arguments
            .iter()
            .map(|argument| match &argument.value {
                ArgumentValue::Buffer(spec, _) => spec.size() as u32,
                _ => 0,
            });
        let words = counts.into_iter().chain(sizes).flat_map(u32::to_le_bytes);
        words.chain(self.launch.push.iter().copied()).collect()
    }
}
