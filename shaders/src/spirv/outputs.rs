//! An entry point's outputs. Each is a private variable that is exported at the end.

use spirv::BuiltIn as B;
use wavestep_ir::Value;
use wavestep_ir::shader::target;

use super::binary::Instruction;
use super::varyings::Part;
use super::{Item, Lowering, Result, malformed, unsupported};
use crate::Stage;
use crate::emit::Output;

impl Lowering<'_, '_> {
    /// A parameter that is never written is undefined, but the fragment shader may read it.
    fn is_exported(&self, variable: &Instruction) -> bool {
        let is_touched = self.globals.contains_key(&variable.id) || variable.operands.len() > 1;
        let own = self.varyings.locations.get(&(variable.id, None));
        let Some(own) = own.filter(|_| self.shader.stage == Stage::Vertex) else {
            return is_touched;
        };
        let theirs = &self.shader.linkage.varyings;
        let may_be_read =
            theirs.is_empty() || theirs.values().any(|it| it.locations.start == own.start);
        may_be_read || is_touched && own.start < target::PARAMETERS
    }

    fn output(&mut self, variable: &Instruction, part: &Part, values: &[Value]) -> Result<()> {
        let accessed = &self.varyings.accessed;
        let is_accessed = |index| accessed.contains(&(variable.id, index));
        if let Some(number) = part.built_in {
            let output = match B::from_u32(number) {
                Some(B::Position) => Output::Position,
                // A block has all the built-ins, whichever the shader writes.
                _ if part.member.is_some() && !is_accessed(part.member) => return Ok(()),
                Some(B::PointSize) => Output::PointSize,
                Some(B::ClipDistance) => Output::ClipDistances,
                Some(B::CullDistance) => Output::CullDistances,
                Some(B::FragDepth) => Output::Depth,
                Some(B::FragStencilRefEXT) => Output::Stencil,
                Some(B::SampleMask) => Output::SampleMask,
                Some(other) => return unsupported(format!("writing the built-in `{other:?}`")),
                None => return malformed("this is no built-in"),
            };
            return Ok(self.shader.output(output, values)?);
        }
        let channels = self.binary.channels(self.binary.pointee(variable)?)?;
        let end = part.locations.as_ref().map_or(0, |it| it.end);
        let has_spares = self.binary.name(variable.id, None) == "gl_FragData";
        for (&(first, _), &value) in part.channels.iter().zip(values) {
            let at = first / 4;
            let may_be_written = is_accessed(Some(at)) || is_accessed(None) && at < target::DEPTH;
            let output = if part.is_second {
                Output::SecondSource(first)
            } else {
                Output::Located(first, channels)
            };
            if at < end && (may_be_written || !has_spares) {
                self.shader.output(output, &[value])?;
            }
        }
        Ok(())
    }

    pub(super) fn export_outputs(&mut self) -> Result<()> {
        for id in std::mem::take(&mut self.varyings.outputs) {
            let variable = self.binary.definition(id)?;
            let item = self.is_exported(variable).then(|| self.item(id));
            let Some(Item::Pointer(reference)) = item.transpose()? else {
                continue;
            };
            let mut values = self.load(&reference)?.into_iter();
            for part in self.parts(variable)? {
                let own: Vec<_> = values.by_ref().take(part.channels.len()).collect();
                self.output(variable, &part, &own)?;
            }
        }
        Ok(self.shader.export()?)
    }
}
