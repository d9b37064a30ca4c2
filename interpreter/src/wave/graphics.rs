//! The steps that only a shader has.

use super::Wave;
use crate::group::Group;
use crate::program::{Graphics, Operand};
use crate::report::Stop;
use wavestep_job::{Export, WaveInputs};

impl<'a> Wave<'a> {
    pub(super) fn inputs(&self, group: &Group) -> Option<&'a WaveInputs> {
        let wavefronts = self.launch.dispatch.job.wavefronts.as_ref()?;
        wavefronts.get(group.number as usize)
    }

    pub(super) fn graphics(
        &mut self,
        group: &Group,
        step: Graphics,
        args: &[Operand],
    ) -> Result<(), Stop> {
        let (active, [first, ..]) = (self.frame.active, self.registers.first_three(args));
        match step {
            Graphics::IsLive => self.result.fill(|lane| self.outputs.live >> lane & 1),
            Graphics::Parameter {
                attribute,
                corner,
                channel,
            } => {
                let quads = self.inputs(group).map_or(&[][..], |it| &it.quads);
                let read =
                    |lane: usize| Some(quads.get(lane / 4)?.get(attribute)?[corner][channel]);
                self.result.fill(|lane| read(lane).unwrap_or(0).into());
            }
            Graphics::Export { target, channel } => {
                self.outputs.exports.push(Export {
                    target,
                    channel,
                    lanes: active,
                    values: *first.bits.view(&mut None),
                });
                let marked = (first.marks.any() & active != 0).then(|| Box::new(first.clone()));
                self.marks.exports.push(marked);
            }
            Graphics::Discard { ends } => {
                self.steer_by(group, first, "a discard")?;
                let discarded = active & !first.bits.truth();
                let open = first.marks.open_bits() & active;
                self.marks.uncertain |= open;
                for &extent in &self.launch.program.shared_stores {
                    self.open_memory(group, extent, open & self.outputs.live, "a discard");
                }
                self.outputs.live &= !discarded;
                for frame in self
                    .callers
                    .iter_mut()
                    .chain([&mut self.frame])
                    .filter(|_| ends)
                {
                    frame.active &= !discarded;
                }
            }
            Graphics::Channel(channel) => self.result.copy(&self.texel[channel], u64::MAX),
            Graphics::LoadFormat => self.load_format(group, args)?,
        }
        Ok(())
    }
}
