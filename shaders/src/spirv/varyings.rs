//! The locations of an entry point's inputs and outputs, and what their decorations say.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use spirv::{Decoration, Op, StorageClass};
use wavestep_ir::Type;
use wavestep_ir::shader::target;

use super::binary::{Entry, Id, Instruction};
use super::shape::{Form, Rule, Shape, VEC4};
use super::{Lowering, Result, unsupported};
use crate::emit::{Pointer, Position, Weights};
use crate::{Stage, Varying};

/// More than any stage has, and few enough that no sum of them overflows.
const MAX_LOCATIONS: u32 = 1 << 10;

/// A variable, and perhaps a member of it.
type Key = (Id, Option<u32>);

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Attribute,
    Varying,
    Color,
}

#[derive(Default)]
pub struct Places {
    /// From the first location to the last one that may be written.
    pub locations: HashMap<Key, Range<u32>>,
    pub outputs: Vec<Id>,
    /// The private copy of each input that has been read.
    pub inputs: Vec<(Pointer, Id)>,
    /// Each variable that a chain starts at, with its first index if that is constant.
    pub accessed: HashSet<(Id, Option<u32>)>,
}

/// A variable, or a member of a block, with decorations of its own.
pub struct Part {
    pub member: Option<u32>,
    pub built_in: Option<u32>,
    /// Those of its variable or of itself. A built-in has none.
    pub locations: Option<Range<u32>>,
    pub weights: Weights,
    pub position: Position,
    /// Whether it is the second source for blending.
    pub is_second: bool,
    /// For each scalar: its first channel, counted through all locations, and its type.
    pub channels: Vec<(u32, Type)>,
}

/// The name under which the fragment shader finds an output of OpenGL's fixed pipeline.
fn linked_name(name: &str) -> &str {
    match name {
        "gl_FrontColor" => "gl_Color",
        "gl_FrontSecondaryColor" => "gl_SecondaryColor",
        _ => name,
    }
}

/// A variable that needs locations, or a member of one of OpenGL's own blocks.
struct Wish {
    key: Key,
    name: String,
    /// The location that its declaration gives it.
    stated: Option<u32>,
    count: u32,
}

impl<'b> Lowering<'b, '_> {
    pub(super) fn place_varyings(&mut self, entry: &Entry) -> Result<()> {
        let own: HashSet<_> = entry.variables.iter().collect();
        for class in [StorageClass::Input, StorageClass::Output] {
            let mut wishes = Vec::new();
            for variable in self
                .binary
                .variables(&[class])
                .into_iter()
                .filter(|it| own.contains(&it.id))
            {
                self.varyings
                    .outputs
                    .extend((class == StorageClass::Output).then_some(variable.id));
                wishes.extend(self.wishes(variable)?);
            }
            let role = match (class, self.shader.stage) {
                (StorageClass::Input, Stage::Fragment) | (StorageClass::Output, Stage::Vertex) => {
                    Role::Varying
                }
                (StorageClass::Input, _) => Role::Attribute,
                _ => Role::Color,
            };
            // What the shader never mentions must not crowd out what it does, but an attribute keeps its turn.
            wishes.sort_by_key(|it| {
                role != Role::Attribute && !self.binary.mentioned.contains(&it.key.0)
            });
            self.grant(wishes, role);
        }
        for variable in self.binary.variables(&[StorageClass::Input]) {
            if own.contains(&variable.id) && self.binary.mentioned.contains(&variable.id) {
                let parts = self.parts(variable)?.into_iter();
                let plain = parts.filter(|it| it.built_in.is_none() && it.locations.is_some());
                let last = plain
                    .flat_map(|it| it.channels)
                    .map(|it| it.0 / 4 + 1)
                    .max();
                self.shader.spare_location = self.shader.spare_location.max(last.unwrap_or(0));
            }
        }
        Ok(())
    }

    fn wishes(&mut self, variable: &Instruction) -> Result<Vec<Wish>> {
        let (binary, ty) = (self.binary, self.binary.pointee(variable)?);
        let (parts, name) = (self.parts(variable)?, binary.interface_name(variable)?);
        let shape = self.shapes.of(ty, Rule::Locations)?;
        let wish = |member, name, stated, shape: &Shape| Wish {
            key: (variable.id, member),
            name: linked_name(name).into(),
            stated,
            count: shape.locations().min(MAX_LOCATIONS),
        };
        Ok(match &shape.form {
            Form::Struct(members) if name.starts_with("gl_Per") => {
                let plain = parts
                    .iter()
                    .zip(members)
                    .filter(|it| it.0.built_in.is_none());
                plain
                    .map(|(part, member)| wish(part.member, &member.name, None, &member.shape))
                    .collect()
            }
            _ if parts.iter().any(|it| it.built_in.is_some()) => Vec::new(),
            _ => {
                let stated = binary.decoration(variable.id, None, Decoration::Location);
                vec![wish(
                    None,
                    name,
                    stated.or(binary.decoration(ty, Some(0), Decoration::Location)),
                    &shape,
                )]
            }
        })
    }

    fn grant(&mut self, wishes: Vec<Wish>, role: Role) {
        let linkage = self.shader.linkage;
        let theirs = |wish: &Wish| {
            linkage
                .varyings
                .get(&wish.name)
                .filter(|_| role == Role::Varying)
        };
        let fixed = |wish: &Wish| {
            let start = match theirs(wish) {
                Some(theirs) if wish.stated.is_none() || !theirs.is_explicit => {
                    Some(theirs.locations.start)
                }
                _ if role == Role::Attribute => {
                    wish.stated.or(linkage.attributes.get(&wish.name).copied())
                }
                _ => wish.stated,
            };
            start.map(|it| it.min(MAX_LOCATIONS))
        };
        let linked = linkage
            .varyings
            .values()
            .filter(|_| role == Role::Varying)
            .map(|it| it.locations.clone());
        let mut taken: Vec<_> = linked
            .chain(
                wishes
                    .iter()
                    .filter_map(|wish| fixed(wish).map(|it| it..it + wish.count)),
            )
            .collect();
        for wish in wishes {
            let is_unread_member = wish.key.1.is_some()
                && self.shader.stage == Stage::Vertex
                && theirs(&wish).is_none();
            if is_unread_member {
                continue;
            }
            let start = fixed(&wish).unwrap_or_else(|| first_free(&mut taken, wish.count));
            // Each stage gives `gl_TexCoord` the length that it needs.
            let end = theirs(&wish)
                .filter(|_| wish.name.starts_with("gl_"))
                .map_or(u32::MAX, |it| it.locations.end);
            self.varyings.locations.insert(wish.key, start..end);
            let varying = Varying {
                locations: start..start + wish.count,
                is_explicit: wish.stated.is_some(),
                is_read: false,
            };
            match role {
                _ if wish.name.is_empty() => {}
                Role::Varying => _ = self.shader.interface.varyings.insert(wish.name, varying),
                Role::Attribute => _ = self.shader.interface.attributes.insert(wish.name, start),
                Role::Color => {}
            }
        }
    }

    pub(super) fn parts(&mut self, variable: &Instruction) -> Result<Vec<Part>> {
        let (binary, whole) = (self.binary, self.binary.pointee(variable)?);
        let scalars = self.shape(whole)?.scalars;
        let ty = binary.innermost(whole, &[Op::TypeArray])?.id;
        let shape = self.shapes.of(whole, Rule::Locations)?;
        let element = self.shapes.of(ty, Rule::Locations)?;
        let members = match &element.form {
            Form::Struct(members) => {
                let once: Vec<_> = (0..)
                    .map(Some)
                    .zip(members.iter().map(|it| &it.shape))
                    .filter(|it| it.1.scalars > 0)
                    .collect();
                once.repeat((scalars / element.scalars.max(1)) as usize)
            }
            _ => vec![(None, &shape)],
        };
        let placed = |member| self.varyings.locations.get(&(variable.id, member)).cloned();
        let mut next = placed(None).map_or(0, |it| it.start);
        let mut parts = Vec::new();
        for (member, shape) in members {
            let of_member =
                |decoration| member.and_then(|_| binary.decoration(ty, member, decoration));
            let stated = |decoration| {
                of_member(decoration).or(binary.decoration(variable.id, None, decoration))
            };
            let own = member.and_then(|_| placed(member));
            let location = of_member(Decoration::Location)
                .or(own.as_ref().map(|it| it.start))
                .unwrap_or(next)
                .min(MAX_LOCATIONS);
            next = location.saturating_add(shape.locations());
            let first = 4 * location + stated(Decoration::Component).unwrap_or(0) % 4;
            let weights = if stated(Decoration::Flat).is_some() {
                Weights::Flat
            } else if stated(Decoration::NoPerspective).is_some() {
                Weights::Linear
            } else {
                Weights::Perspective
            };
            let position = if stated(Decoration::Sample).is_some() {
                Position::OwnSample
            } else if stated(Decoration::Centroid).is_some() {
                Position::Centroid
            } else {
                Position::Centre
            };
            if stated(Decoration::PerVertexKHR).is_some() {
                return unsupported("inputs for each vertex");
            }
            parts.push(Part {
                member,
                built_in: stated(Decoration::BuiltIn),
                locations: own.or(placed(None)),
                weights,
                position,
                is_second: stated(Decoration::Index).is_some_and(|it| it > 0),
                channels: shape
                    .leaves()
                    .iter()
                    .map(|&(at, ty)| (first + at / (VEC4 / 4), ty))
                    .collect(),
            });
        }
        Ok(parts)
    }
}

/// Takes the first `count` locations in a row that are free.
fn first_free(taken: &mut Vec<Range<u32>>, count: u32) -> u32 {
    let is_free = |start: &u32| {
        taken
            .iter()
            .all(|it| it.end <= *start || start + count <= it.start)
    };
    let start = (0..target::PARAMETERS).find(is_free);
    taken.extend(start.map(|it| it..it + count));
    start.unwrap_or(target::PARAMETERS)
}
