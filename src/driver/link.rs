//! Joins a draw and its two shaders by their names, as OpenGL does.

use std::collections::{BTreeMap, HashSet};

use wavestep_graphics::Topology;
use wavestep_shaders::{Binding, Interface, Linkage};

use crate::diagnostic::quoted_list;
use crate::launch::{Bindings, Draw, Site, Task};
use crate::{Error, Place};

/// The keys of an entry at this binding.
pub(crate) fn keys(
    Binding {
        set,
        number,
        element,
    }: Binding,
) -> String {
    let set = if set == 0 {
        String::new()
    } else {
        format!("set = {set}, ")
    };
    let element = if element == 0 {
        String::new()
    } else {
        format!(", element = {element}")
    };
    format!("{set}binding = {number}{element}")
}

/// Where a launch or a draw has what it names. A shader's own declaration may say otherwise.
pub(crate) fn wishes(task: &Task) -> Linkage {
    let mut linkage = Linkage::default();
    for Site { binding, name } in task.bindings().sites() {
        let first = Binding {
            element: 0,
            ..*binding
        };
        linkage
            .bindings
            .extend(name.as_ref().map(|it| (it.0.clone(), first)));
        if binding.element > 0 {
            let length = linkage.lengths.entry(first).or_default();
            *length = (binding.element + 1).max(*length);
        }
    }
    if let Some(draw) = task.draw() {
        for it in &draw.attributes {
            linkage
                .attributes
                .extend(it.input.as_ref().map(|name| (name.0.clone(), it.location)));
            linkage.instanced |= u32::from(it.is_instanced) << it.location;
        }
        linkage.ignores_point_size = draw.pipeline.state.topology != Topology::PointList;
    }
    linkage
}

/// Whether one binding has a different name in each.
pub(crate) fn share_a_binding(vertex: &Interface, fragment: &Interface) -> bool {
    let mut own = fragment
        .named_bindings
        .iter()
        .filter(|it| !vertex.named_bindings.contains_key(it.0));
    own.any(|(_, binding)| vertex.named_bindings.values().any(|it| it == binding))
}

fn look_up<T: Copy>(
    kind: &str,
    (name, place): &(String, Place),
    known: &BTreeMap<String, T>,
) -> Result<T, Error> {
    known.get(name).copied().ok_or_else(|| {
        let error = Error::invalid(format!("no shader here has {kind} `{name}`"));
        error
            .at(place.clone())
            .note(format!("they have: {}", quoted_list(known.keys())))
    })
}

/// Refuses a draw whose attributes or varyings do not meet by their names.
pub(crate) fn check_names(draw: &Draw, interfaces: [Option<&Interface>; 2]) -> Result<(), Error> {
    if let [Some(vertex), Some(fragment)] = interfaces {
        check_varyings(vertex, fragment).map_err(|it| it.at(draw.stages[1].program.1.clone()))?;
    }
    let attributes = interfaces[0]
        .map(|it| it.attributes.clone())
        .unwrap_or_default();
    for (position, name) in draw
        .attributes
        .iter()
        .filter_map(|it| Some((it.location, it.input.as_ref()?)))
    {
        let location = look_up("an attribute", name, &attributes)?;
        if location != position {
            let message = format!(
                "`{}` has location {location}, so it must be attribute {location}, not {position}",
                name.0
            );
            return Err(Error::invalid(message).at(name.1.clone()));
        }
    }
    Ok(())
}

/// The same bindings, with each that has a name where the shaders have that.
pub(crate) fn resolve(given: &Bindings, interfaces: &[&Interface]) -> Result<Bindings, Error> {
    let known = interfaces
        .iter()
        .flat_map(|it| it.named_bindings.clone())
        .collect();
    let resolve = |site: &mut Site| {
        if let Some(name) = &site.name {
            let found: Binding = look_up("a block or a texture", name, &known)?;
            site.binding = Binding {
                element: found.element + site.binding.element,
                ..found
            };
        }
        Ok::<_, Error>(())
    };
    let mut bindings = given.clone();
    bindings
        .buffers
        .iter_mut()
        .try_for_each(|it| resolve(&mut it.site))?;
    bindings
        .samplers
        .iter_mut()
        .try_for_each(|it| resolve(&mut it.0))?;
    for texture in &mut bindings.textures {
        resolve(&mut texture.site)?;
        if let Some(site) = &mut texture.sampler_site {
            site.binding.set = texture.site.binding.set;
            resolve(site)?;
        }
    }
    let mut taken = HashSet::new();
    let repeated = bindings
        .sites()
        .find(|it| !taken.insert(it.binding))
        .map(|it| it.binding);
    repeated.map_or(Ok(bindings), |it| {
        Err(Error::invalid(format!("{it} is not free")))
    })
}

/// A varying that no location joins needs its name in both shaders. OpenGL's own need not be written.
fn check_varyings(vertex: &Interface, fragment: &Interface) -> Result<(), Error> {
    for (name, read) in fragment
        .varyings
        .iter()
        .filter(|it| it.1.is_read && !it.0.starts_with("gl_"))
    {
        let message = match vertex.varyings.get(name) {
            _ if read.is_explicit => continue,
            None => format!(
                "the fragment shader reads `{name}`, which the vertex shader does not declare"
            ),
            Some(written) if written.locations.len() != read.locations.len() => {
                format!("`{name}` has another size in the vertex shader")
            }
            Some(_) => continue,
        };
        return Err(Error::invalid(message));
    }
    Ok(())
}
