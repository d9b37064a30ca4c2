//! A shader's parameters, and the intrinsics of graphics.

use smallvec::smallvec;
use wavestep_ir::image::{ImageCall, ImageOp};
use wavestep_ir::shader::{Input, InputLayout};
use wavestep_ir::{Inst, Intrinsic, Type};

use super::{Scalarize, fields, mark_pointer};
use crate::builder::{Exprs, words_type};
use crate::error::Result;

impl<'b> Scalarize<'_, 'b> {
    pub(super) fn read_registers(&mut self) -> Result<()> {
        let (builder, layout) = (self.builder, InputLayout::of(self.module, self.source));
        let what = "a shader's parameter whose scalars do not have 32 or 64 bits";
        let layout = layout.ok_or_else(|| self.unsupported(what))?;
        for (param, input) in self.source.params.iter().zip(layout.inputs) {
            let ty = self.source[param.value].ty;
            let read = |intrinsic, number| {
                builder.intrinsic(intrinsic, &[builder.word(number)], Type::I32)
            };
            let word = |word| match input {
                Input::Scalar(first) => read(Intrinsic::ScalarInput, first + word),
                Input::Vector(first) => read(Intrinsic::VectorInput, first + word),
                Input::Skipped => builder.undef(Type::I32),
            };
            let words: Exprs = (0..builder.width(ty) / 32).map(word).collect();
            let fields = self.fields(ty)?;
            let leaves = fields
                .iter()
                .map(|it| mark_pointer(it.scalar, it.unpack(&words, 0)));
            self.leaves[param.value] = leaves.collect();
        }
        Ok(())
    }

    /// A descriptor, a pair of halves and a texel each stay one value, made of words.
    pub(super) fn graphics(
        &self,
        intrinsic: Intrinsic,
        inst: &Inst,
        args: &[Exprs<'b>],
    ) -> Result<Exprs<'b>> {
        let (builder, results) = (self.builder, self.fields(inst.ty)?);
        let refusal = || self.unsupported(format_args!("this form of `{}`", intrinsic.name()));
        let mut operands = Exprs::new();
        for (&arg, leaves) in inst.args.iter().zip(args) {
            let ty = self.source[arg].ty;
            let fields = self.fields(ty)?;
            match intrinsic {
                // The whole of a pixel shader runs in whole quads, if any of it needs to.
                Intrinsic::Wqm => return Ok(leaves.clone()),
                Intrinsic::Return if fields.iter().any(|field| field.bits != 32) => {
                    return Err(refusal());
                }
                _ if intrinsic == Intrinsic::Return || leaves.len() == 1 => {
                    operands.extend_from_slice(leaves)
                }
                _ => operands.push(builder.join(&fields::pack(builder, &fields, leaves), ty)),
            }
        }
        if let Some(call) = intrinsic.image() {
            return self.image(call, inst, operands)?.ok_or_else(refusal);
        }
        let result = builder.intrinsic(intrinsic, &operands, inst.ty);
        Ok(results.iter().map(|_| result).collect())
    }

    /// A texel has as many words as its mask has bits, whatever the type that it was given.
    /// `None` where its scalars are not words, its mask is wrong, or it asks for a report of faults.
    fn image(
        &self,
        call: ImageCall,
        inst: &Inst,
        mut args: Exprs<'b>,
    ) -> Result<Option<Exprs<'b>>> {
        let (builder, intrinsic) = (self.builder, Intrinsic::Image(call));
        let Some(operands) = call.operands(&args).filter(|it| it.fault_control.is_zero()) else {
            return Ok(None);
        };
        let [mask] = *operands.mask else {
            return Ok(Some(smallvec![
                builder.intrinsic(intrinsic, &args, inst.ty)
            ]));
        };
        let is_store = inst.ty == Type::Void;
        let fields = self.fields(if is_store {
            self.source[inst.args[0]].ty
        } else {
            inst.ty
        })?;
        let channels = mask.bits().filter(|&mask| mask < 16).map(u128::count_ones);
        let count = match (call.op, channels) {
            _ if fields[0].bits != 32 => return Ok(None),
            (ImageOp::Sample(it), Some(1)) if it.gathers => 4,
            (ImageOp::Sample(it), _) if it.gathers => return Ok(None),
            (_, Some(count @ 1..)) => count as usize,
            _ => return Ok(None),
        };
        if is_store {
            let mut words = args[0].words();
            words.resize(count, builder.word(0));
            args[0] = builder.join_words(&words);
            builder.intrinsic(intrinsic, &args, Type::Void);
            return Ok(Some(Exprs::new()));
        }
        let mut words = builder
            .intrinsic(intrinsic, &args, words_type(count))
            .words();
        words.resize(4, builder.undef(Type::I32));
        Ok(Some(fields.iter().map(|it| it.unpack(&words, 0)).collect()))
    }
}
