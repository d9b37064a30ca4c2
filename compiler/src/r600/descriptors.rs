//! Turns descriptors into their places in the table, since the family only numbers its resources.
//!
//! Needs: a scalarized function, and a builder that folds.
//! Ensures: a descriptor from a constant place is a constant, whose elements are its address. No load
//! from such a place is left, and a buffer's length is a `ScalarInput` of that word's address.

use std::ops::Range;

use wavestep_ir::shader::table;
use wavestep_ir::{CastOp, Constant, Function, Intrinsic as I, Op, Type, Value};

use crate::builder::rewrite::{Copier, rewrite_insts};
use crate::builder::{Builder, Context, Expr, Exprs};
use crate::error::Result;
use crate::passes::fold::fold;

/// Where a buffer's descriptor has its length.
const LENGTH_OFFSET: u32 = 8;

/// The slot of a descriptor that this pass has replaced.
pub fn slot_of(function: &Function, descriptor: Value) -> Option<u32> {
    let Op::Constant(Constant::Elements(elements)) = &function[descriptor].op else {
        return None;
    };
    let [Constant::Bits(address), ..] = **elements else {
        return None;
    };
    table::slot_at((address as u32).checked_sub(table::ADDRESS)?)
}

/// The slot of the buffer whose length the `ScalarInput` `value` is.
pub fn measured_slot(function: &Function, value: Value) -> Option<u32> {
    let offset = table_offset(function.bits(function[value].args[0])?)?;
    table::slot_at(offset).filter(|&slot| offset == table::resource(slot) + LENGTH_OFFSET)
}

fn table_offset(address: u128) -> Option<u32> {
    let offset = (address as u32).checked_sub(table::ADDRESS)?;
    (offset < table::BYTES).then_some(offset)
}

/// Where in the table `descriptor` was loaded from, once [`replace`] has seen that load.
pub fn address_of(descriptor: Expr<'_>) -> Option<u32> {
    let address = descriptor.word(0).args_of(&Op::Intrinsic(I::ScalarInput))?[0].bits()?;
    table_offset(address)
        .filter(|it| it % 16 == 0)
        .map(|it| table::ADDRESS + it)
}

/// A shader's binding does the same by itself, with [`replace`] and [`missing`].
pub fn bind_kernel(context: Context, source: &Function) -> Result<Function> {
    let context = context.optimizing();
    let builder = Builder::new(context, source);
    let bound = rewrite_insts(&builder, source, |copier, value| {
        match replace(copier, value) {
            Some(replacement) => copier.substitute(value, replacement),
            None => copier.copy(value),
        }
    })?;
    let bound = fold(context, &bound)?;
    super::legalizer::refuse_first(&bound, |value| missing(&bound, value))?;
    Ok(bound)
}

/// What replaces a load from the table, or an intrinsic that takes descriptors.
pub fn replace<'b>(copier: &Copier<'_, 'b>, value: Value) -> Option<Expr<'b>> {
    let (builder, inst, mut args) = (copier.builder, &copier.source[value], copier.args(value));
    match inst.op {
        Op::Load(_) => {
            let offset = table_offset(args[0].args_of(&Op::Cast(CastOp::IntToPtr))?[0].bits()?)?;
            let word = |at| {
                let address = builder.word(table::ADDRESS + offset + 4 * at);
                builder.intrinsic(I::ScalarInput, &[address], Type::I32)
            };
            let words: Exprs = (0..builder.width(inst.ty).div_ceil(32)).map(word).collect();
            Some(builder.join_loaded(&words, inst.ty))
        }
        Op::Intrinsic(intrinsic) => {
            let positions = descriptor_operands(intrinsic, args.len())?;
            for descriptor in &mut args[positions] {
                let address = address_of(*descriptor)?.into();
                let elements = vec![Constant::Bits(address); descriptor.ty().elements()];
                *descriptor =
                    builder.constant(descriptor.ty(), Constant::Elements(elements.into()));
            }
            Some(copier.emit(value, &args))
        }
        _ => None,
    }
}

/// Which of an intrinsic's `count` operands are descriptors.
fn descriptor_operands(intrinsic: I, count: usize) -> Option<Range<usize>> {
    let first = match intrinsic {
        I::Image(call) if call.is_sampled() => return Some(count - 5..count - 3),
        I::Image(_) => count - 3,
        _ if let Some(atomic) = intrinsic.buffer_atomic() => atomic.data_operands(),
        I::RawBufferStore | I::StructBufferStore => 1,
        _ if intrinsic.is_of_buffer() => intrinsic.stores_format().into(),
        _ => return None,
    };
    Some(first..first + 1)
}

/// What `value` asks of descriptors that the family cannot give.
pub fn missing(function: &Function, value: Value) -> Option<&'static str> {
    let inst = &function[value];
    let Op::Intrinsic(intrinsic) = inst.op else {
        return None;
    };
    if intrinsic == I::ScalarInput {
        return match function.bits(inst.args[0]).and_then(table_offset) {
            None => Some("an `inreg` parameter other than the table of descriptors"),
            Some(_) if measured_slot(function, value).is_some() => None,
            Some(_) => Some("reading a descriptor, or choosing one as the program runs,"),
        };
    }
    let descriptors = &inst.args[descriptor_operands(intrinsic, inst.args.len())?];
    (descriptors
        .iter()
        .any(|&it| slot_of(function, it).is_none()))
    .then_some("a descriptor other than one from a constant slot of the table")
}
