//! An entry point's inputs. Each is a private variable that is filled at the start.

use std::collections::{BTreeMap, HashMap};

use spirv::{BuiltIn as B, GlslStd450Op, Op};
use wavestep_ir::{IntPredicate as P, Type, Value};

use super::binary::Instruction;
use super::memory::Reference;
use super::varyings::Part;
use super::{Lowering, Result, malformed, unsupported};
use crate::emit::{BuiltIn, Position, Weights, width};
use crate::{Channels, Stage};

impl Lowering<'_, '_> {
    pub(super) fn input(&mut self, variable: &Instruction) -> Result<Reference> {
        let reference = self.copy_of_input(variable, None)?;
        self.varyings.inputs.push((reference.pointer, variable.id));
        let name = self.binary.interface_name(variable)?;
        if let Some(varying) = self.shader.interface.varyings.get_mut(name) {
            varying.is_read = self.shader.stage == Stage::Fragment;
        }
        Ok(reference)
    }

    /// With a `position`, it is interpolated there and not where it is declared to be.
    fn copy_of_input(
        &mut self,
        variable: &Instruction,
        position: Option<Position>,
    ) -> Result<Reference> {
        let ty = self.binary.pointee(variable)?;
        let channels = self.binary.channels(ty)?;
        let mut values = Vec::new();
        for mut part in self.parts(variable)? {
            part.position = position.unwrap_or(part.position);
            match part.built_in {
                Some(built_in) => values.extend(self.built_in(built_in, &part)?),
                None if part.locations.is_none() || self.shader.stage == Stage::Compute => {
                    return malformed(format!("%{} is no input of the entry point", variable.id));
                }
                None if self.is_idle(variable, &part) => {
                    values.extend(
                        part.channels
                            .iter()
                            .map(|it| self.shader.code.bits(it.1, 0)),
                    );
                }
                None => values.extend(self.fetch(&part, channels)?),
            }
        }
        let reference = self.private_variable(ty)?;
        self.store(&reference, &values)?;
        Ok(reference)
    }

    /// OpenGL's block has all the fixed pipeline's inputs, whichever the shader reads.
    fn is_idle(&self, variable: &Instruction, part: &Part) -> bool {
        let binary = self.binary;
        let reads_it = |it: &Instruction| match (it.op, &it.operands[..]) {
            (Op::AccessChain, [base, index, ..]) if *base == variable.id => {
                binary.scalar_constants.get(index).copied() == part.member.map(u64::from)
            }
            (Op::Load, [base, ..]) => *base == variable.id,
            _ => false,
        };
        matches!(binary.interface_name(variable), Ok("gl_PerFragment"))
            && !binary.instructions.iter().any(reads_it)
    }

    /// `interpolateAtCentroid`, `interpolateAtSample` or `interpolateAtOffset`.
    pub(super) fn interpolate_at(
        &mut self,
        instruction: &Instruction,
        op: GlslStd450Op,
    ) -> Result<Vec<Value>> {
        let mut place = self.reference(instruction, 2)?;
        let mut inputs = self.varyings.inputs.iter();
        let input = inputs.find(|it| place.pointer.is_within(it.0));
        let Some(&(_, id)) = input.filter(|_| self.shader.stage == Stage::Fragment) else {
            return malformed("only an input of a fragment shader can be interpolated");
        };
        let position = if op == GlslStd450Op::InterpolateAtCentroid {
            Position::Centroid
        } else {
            let (operand, code) = (self.scalars(instruction, 3)?, &self.shader.code);
            match (op, &operand[..]) {
                (GlslStd450Op::InterpolateAtSample, &[number]) => {
                    Position::Sample(code.resize(number, Type::I32, false))
                }
                (GlslStd450Op::InterpolateAtOffset, &[x, y]) => {
                    Position::Offset([x, y].map(|it| code.resize(it, Type::F32, false)))
                }
                _ => return malformed("its operands are not of the sizes that it takes"),
            }
        };
        let position = self.shader.rebased(position)?;
        let copy = self.copy_of_input(self.binary.definition(id)?, Some(position))?;
        place.pointer = place.pointer.moved_to(copy.pointer);
        self.load(&place)
    }

    fn fetch(&mut self, part: &Part, mut channels: Channels) -> Result<Vec<Value>> {
        let words = |&(first, ty): &(u32, Type)| first..first + width(ty).div_ceil(32);
        let mut counts = BTreeMap::new();
        for channel in part.channels.iter().flat_map(words) {
            counts.insert(channel / 4, channel % 4 + 1);
        }
        // No format converts a double, so it is fetched as two words.
        if part.channels.iter().any(|it| it.1 == Type::F64) {
            channels = Channels::Unsigned;
        }
        let mut fetched = HashMap::new();
        for (location, count) in counts {
            let values =
                (self.shader).input(location, count, channels, part.weights, part.position)?;
            fetched.extend((4 * location..).zip(values));
        }
        let scalar = |leaf: &(u32, Type)| {
            let channels: Vec<_> = words(leaf).map(|it| fetched[&it]).collect();
            self.shader.input_scalar(&channels, leaf.1)
        };
        Ok(part.channels.iter().map(scalar).collect())
    }

    fn built_in(&mut self, number: u32, part: &Part) -> Result<Vec<Value>> {
        let Some(name) = B::from_u32(number) else {
            return malformed("this is no built-in");
        };
        let built_in = match name {
            B::VertexIndex | B::VertexId => BuiltIn::VertexIndex,
            B::BaseVertex => BuiltIn::BaseVertex,
            B::InstanceIndex => BuiltIn::InstanceIndex,
            B::InstanceId => BuiltIn::InstanceNumber,
            B::BaseInstance => BuiltIn::FirstInstance,
            B::DrawIndex
            | B::ViewIndex
            | B::DeviceIndex
            | B::Layer
            | B::ViewportIndex
            | B::ShadingRateKHR => BuiltIn::Zero,
            B::FragCoord => BuiltIn::FragmentPosition,
            B::FrontFacing => BuiltIn::FrontFacing,
            B::PointCoord => BuiltIn::PointCoordinate,
            B::PrimitiveId => BuiltIn::PrimitiveNumber,
            B::BaryCoordKHR => BuiltIn::Barycentrics(Weights::Perspective, part.position),
            B::BaryCoordNoPerspKHR => BuiltIn::Barycentrics(Weights::Linear, part.position),
            B::HelperInvocation => BuiltIn::IsHelper,
            B::SampleId => BuiltIn::SampleNumber,
            B::SamplePosition => BuiltIn::SamplePosition,
            B::SampleMask => BuiltIn::SampleMask,
            B::ClipDistance | B::CullDistance if self.shader.stage == Stage::Fragment => {
                let count = part.channels.len() as u32;
                return Ok(self.shader.distances(name == B::CullDistance, count)?);
            }
            B::LocalInvocationId => BuiltIn::LocalId,
            B::LocalInvocationIndex => BuiltIn::LocalIndex,
            B::WorkgroupId => BuiltIn::GroupId,
            B::WorkgroupSize => BuiltIn::GroupSize,
            B::NumWorkgroups => BuiltIn::GroupCount,
            B::GlobalInvocationId => BuiltIn::GlobalId,
            B::SubgroupSize => BuiltIn::SubgroupSize,
            B::NumSubgroups => BuiltIn::SubgroupCount,
            B::SubgroupId => BuiltIn::SubgroupNumber,
            B::SubgroupLocalInvocationId => BuiltIn::Lane,
            B::SubgroupEqMask => BuiltIn::LaneMask(P::Eq),
            B::SubgroupGeMask => BuiltIn::LaneMask(P::Uge),
            B::SubgroupGtMask => BuiltIn::LaneMask(P::Ugt),
            B::SubgroupLeMask => BuiltIn::LaneMask(P::Ule),
            B::SubgroupLtMask => BuiltIn::LaneMask(P::Ult),
            other => return unsupported(format!("the built-in `{other:?}`")),
        };
        Ok(self.shader.built_in(built_in)?)
    }
}
