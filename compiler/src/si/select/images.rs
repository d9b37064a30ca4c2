//! The image instructions.

use wavestep_ir::Value;
use wavestep_ir::image::{ImageCall, ImageOp};
use wavestep_isa::si::{Modifiers, Opcode};

use super::emit::Draft;
use super::{Selector, Words};
use crate::error::Result;
use crate::regalloc::{Bank, Constraint};

fn opcode(call: ImageCall) -> Option<Opcode> {
    match call.op {
        ImageOp::Size => Some(Opcode::ImageGetResinfo),
        ImageOp::QueryLod => Some(Opcode::ImageGetLod),
        _ => Opcode::from_mnemonic(&format!("image_{}", call.operation().replace('.', "_"))),
    }
}

impl Selector<'_> {
    pub(super) fn image(&mut self, value: Value, call: ImageCall) -> Result<Words> {
        let inst = &self.function[value];
        let (Some(opcode), Some(operands)) = (opcode(call), call.operands(&inst.args)) else {
            return Err(self.unsupported(format_args!("`{}`", call.name())));
        };
        let [data, address] = [operands.data, operands.address].map(|args| {
            args.iter()
                .flat_map(|&arg| self.get(arg))
                .collect::<Words>()
        });
        let is_atomic = matches!(call.op, ImageOp::Atomic(_));
        let returns = is_atomic && !self.analysis.users[value].is_empty();
        let policy = self.function.bits(*operands.cache_policy).unwrap_or(0);
        let mut draft = Draft::new(opcode);
        draft.template.modifiers = Modifiers {
            dmask: match *operands.mask {
                [mask] => self.field(mask, 16)? as u8,
                _ => (1 << data.len()) - 1,
            },
            unorm: match *operands.sampler {
                [_, counts_texels] => self.field(counts_texels, 2)? == 1,
                _ => true,
            },
            da: call.dim.is_layered(),
            glc: if is_atomic { returns } else { policy & 1 != 0 },
            slc: policy & 2 != 0,
            ..Modifiers::default()
        };
        if !data.is_empty() {
            draft = draft.read(&self.in_vgprs(&data)).with_effect();
        }
        draft = draft.read(&self.in_vgprs(&address));
        for &descriptor in [operands.image].into_iter().chain(operands.sampler.first()) {
            if !self.analysis.is_uniform(descriptor) {
                return Err(self.unsupported("an image or sampler that differs among lanes"));
            }
            draft = draft.read(&self.in_sgprs(&self.get(descriptor)));
        }
        let count = self.word_count(inst.ty);
        let words = if returns {
            self.overwrite_data(&mut draft, count)
        } else if data.is_empty() {
            self.define(&mut draft, Bank::Vector, count, Constraint::Any)
        } else {
            Words::new()
        };
        self.finish(draft);
        Ok(words)
    }
}
