//! Binds a vertex or pixel shader to the family's registers and numbered resources.
//!
//! Needs: a scalarized shader whose descriptors come from the table, at constant offsets.
//! Ensures: `VectorInput` counts the channels of the registers below, descriptors are as
//! [`descriptors`] leaves them, and a difference across a quad is a `Derivative`.
//!
//! ```text
//! vertex             T0.x index; T0.w instance; attribute k in T(k+1), from the fetch shader
//! pixel, Evergreen   T0 weights; T1 position; T2 facing, coverage and sample; T3, T4 more weights
//! pixel, earlier     each parameter, already interpolated; then position; then facing and so on
//! ```

use wavestep_ir::shader::{
    Input, InputLayout, derivative_patterns, pixel, r600_pixel, table, vertex,
};
use wavestep_ir::{
    Abi, AddressSpace, BinaryOp, CallingConvention, CastOp, Function, Intrinsic as I, Module, Op,
    Type, Value,
};
use wavestep_isa::Chip;
use wavestep_isa::r600::{AluOp, Opcode, PixelInputs};

use super::descriptors;
use super::legalizer::refuse_first;
use crate::builder::rewrite::{Copier, rewrite_insts};
use crate::builder::{Builder, Context, Expr, Exprs};
use crate::error::Result;
use crate::passes::fold::fold;

/// Stands for an input that the family does not give. It is refused only if it is used.
const MISSING: u32 = u32::MAX;
/// Likewise, for weights that only the early chips lack.
const MISSING_WEIGHTS: u32 = MISSING - 1;

/// One more than the last register that holds an input.
pub fn input_rows(function: &Function) -> u32 {
    let numbers = function
        .insts()
        .filter_map(|value| input_number(function, value));
    numbers.map(|number| number / 4 + 1).max().unwrap_or(1)
}

pub fn input_number(function: &Function, value: Value) -> Option<u32> {
    let is_input = function[value].op == Op::Intrinsic(I::VectorInput);
    Some(function.bits(*function[value].args.first().filter(|_| is_input)?)? as u32)
}

struct Binder {
    abi: Abi,
    /// For a pixel shader, the bit of each VGPR's input, and its word within that.
    pixel_inputs: Option<Vec<Option<(usize, u32)>>>,
    /// Before Evergreen, what the interpolator must do.
    interpolated: PixelInputs,
}

/// `source` is what has become of `shader`.
pub fn bind(
    context: Context,
    module: &Module,
    [shader, source]: [&Function; 2],
    chip: Chip,
) -> Result<(Function, PixelInputs)> {
    let is_pixel = source.convention == CallingConvention::Pixel && module.abi != Abi::R600;
    let mut binder = Binder {
        abi: module.abi,
        pixel_inputs: is_pixel.then(|| pixel_inputs(module, shader)),
        interpolated: PixelInputs::default(),
    };
    if is_pixel && !AluOp::InterpXy.exists_on(chip) {
        let attributes = source.insts().filter_map(|value| parameter(source, value));
        binder.interpolated.count = attributes.map(|it| it[1] as u8 + 1).max().unwrap_or(0);
        binder.interpolated.recorded = true;
    }
    let context = context.optimizing();
    let builder = Builder::new(context, source);
    let bound = rewrite_insts(&builder, source, |copier, value| {
        match binder.replace(copier, value) {
            Some(replacement) => copier.substitute(value, replacement),
            None => copier.copy(value),
        }
    })?;
    let bound = fold(context, &bound)?;
    refuse_first(&bound, |value| missing(&bound, value))?;
    Ok((bound, binder.interpolated))
}

fn missing(function: &Function, value: Value) -> Option<&'static str> {
    let inst = &function[value];
    match input_number(function, value) {
        Some(MISSING) => Some("this input of a shader"),
        Some(MISSING_WEIGHTS) => {
            Some("centroid or sample weights, or computing with any weights, before Evergreen")
        }
        _ if inst.op.access().is_some()
            && function[inst.args[0]].ty.address_space() != Some(AddressSpace::PRIVATE) =>
        {
            Some("a shader that reaches memory through a pointer")
        }
        _ => descriptors::missing(function, value),
    }
}

fn pixel_inputs(module: &Module, shader: &Function) -> Vec<Option<(usize, u32)>> {
    let (mut by_register, mut bits) = (Vec::new(), 0..pixel::WIDTHS.len());
    for input in InputLayout::of(module, shader)
        .into_iter()
        .flat_map(|layout| layout.inputs)
    {
        let bit = (!matches!(input, Input::Scalar(_)))
            .then(|| bits.next())
            .flatten();
        if let (Input::Vector(first), Some(bit)) = (input, bit) {
            by_register.resize(first as usize, None);
            by_register.extend((0..pixel::WIDTHS[bit]).map(|word| Some((bit, word))));
        }
    }
    by_register
}

/// The channel and the attribute of an interpolation.
pub fn parameter(function: &Function, value: Value) -> Option<[u32; 2]> {
    let inst = &function[value];
    matches!(
        inst.op,
        Op::Intrinsic(I::InterpP1 | I::InterpP2 | I::InterpMov)
    )
    .then_some(())?;
    let [channel, attribute, _] = inst.args.last_chunk()?.map(|arg| function.bits(arg));
    Some([
        channel.filter(|&it| it < 4)? as u32,
        attribute.filter(|&it| it < 32)? as u32,
    ])
}

fn register<'b>(builder: &'b Builder<'b>, number: u32) -> Expr<'b> {
    builder.intrinsic(I::VectorInput, &[builder.word(number)], Type::I32)
}

fn without_casts(function: &Function, value: Value) -> Value {
    match function[value].op {
        Op::Cast(CastOp::Bitcast) => without_casts(function, function[value].args[0]),
        _ => value,
    }
}

impl Binder {
    fn replace<'b>(&mut self, copier: &Copier<'_, 'b>, value: Value) -> Option<Expr<'b>> {
        let (builder, inst, args) = (copier.builder, &copier.source[value], copier.args(value));
        let number = |at: usize| args[at].bits().map(|bits| bits as u32);
        Some(match inst.op {
            Op::Intrinsic(I::ScalarInput) if number(0)? == InputLayout::first_sgpr(self.abi) => {
                builder.word(table::ADDRESS)
            }
            Op::Intrinsic(I::VectorInput) if self.abi != Abi::R600 => {
                self.input(builder, number(0)?)
            }
            Op::Intrinsic(I::StructBufferLoadFormat)
                if self.pixel_inputs.is_none()
                    && let Some(attribute) = attribute(builder, &args, inst.ty) =>
            {
                attribute
            }
            // A helper lane has no sample.
            Op::Intrinsic(I::IsLive) if self.pixel_inputs.is_some() => {
                register(builder, self.position() + r600_pixel::COVERAGE).differs(0)
            }
            Op::Intrinsic(I::InterpP1 | I::InterpP2 | I::InterpMov)
                if self.interpolated.recorded
                    && let Some(number) = self.interpolation(copier.source, value) =>
            {
                register(builder, number).bitcast(Type::F32)
            }
            // The hardware finds each quad's triangle with no mask of primitives.
            Op::Intrinsic(I::InterpP1 | I::InterpP2 | I::InterpMov) => {
                let args = [&args[..args.len() - 1], &[builder.word(0)]].concat();
                copier.emit(value, &args)
            }
            Op::Binary(BinaryOp::FSub) => derivative(copier, &inst.args)?,
            _ => descriptors::replace(copier, value)?,
        })
    }

    /// The first channel of a pixel's position.
    fn position(&self) -> u32 {
        if self.interpolated.recorded {
            4 * u32::from(self.interpolated.count)
        } else {
            r600_pixel::POSITION
        }
    }

    fn input<'b>(&self, builder: &'b Builder<'b>, number: u32) -> Expr<'b> {
        let Some(inputs) = &self.pixel_inputs else {
            let is_given = matches!(number, vertex::INDEX | vertex::INSTANCE);
            return register(builder, if is_given { number } else { MISSING });
        };
        let after_position = |channels| register(builder, self.position() + channels);
        let float = |channels| after_position(channels).bitcast(Type::F32);
        let whole = |axis| float(axis).cast(CastOp::FpToUi, Type::I32);
        match inputs.get(number as usize).copied().flatten() {
            Some((0..=2 | 4..=6, _)) if self.interpolated.recorded => {
                register(builder, MISSING_WEIGHTS)
            }
            Some((bit @ (0..=2 | 4..=6), word)) => {
                let first = [r600_pixel::SAMPLE, r600_pixel::CENTRE, r600_pixel::CENTROID][bit % 4];
                register(builder, first + 2 * u32::from(bit > pixel::PULL) + word)
            }
            Some((bit @ pixel::POSITION..pixel::FACE, _)) => {
                after_position((bit - pixel::POSITION) as u32)
            }
            Some((pixel::FACE, _)) => float(r600_pixel::FACING)
                .above(0.0)
                .resize(Type::I32, false),
            Some((pixel::ANCILLARY, _)) => after_position(r600_pixel::SAMPLE_NUMBER) << 8,
            Some((pixel::COVERAGE, _)) => after_position(r600_pixel::COVERAGE),
            Some((pixel::FIXED_POSITION, _)) => whole(0) | whole(1) << 16,
            _ => register(builder, MISSING),
        }
    }

    /// The input that the interpolator of the early chips leaves a whole interpolation in.
    fn interpolation(&mut self, function: &Function, value: Value) -> Option<u32> {
        let ([channel, attribute], args) = (parameter(function, value)?, &function[value].args);
        let weight = |value| {
            let number = input_number(function, without_casts(function, value))?;
            *self.pixel_inputs.as_ref()?.get(number as usize)?
        };
        match function[value].op {
            Op::Intrinsic(I::InterpMov) if function.bits(args[0]) == Some(2) => {
                self.interpolated.flat |= 1 << attribute
            }
            Op::Intrinsic(I::InterpP2)
                if parameter(function, args[0]) == Some([channel, attribute]) =>
            {
                let (bit @ (pixel::PERSPECTIVE | pixel::LINEAR), 1) = weight(args[1])? else {
                    return None;
                };
                (weight(function[args[0]].args[0]) == Some((bit, 0))).then_some(())?;
                self.interpolated.linear |= u32::from(bit > pixel::PULL) << attribute;
            }
            _ => return None,
        }
        Some(4 * attribute + channel)
    }
}

/// What the fetch shader has loaded, if these are the operands of a load of a vertex's own attribute.
fn attribute<'b>(builder: &'b Builder<'b>, args: &[Expr<'b>], ty: Type) -> Option<Expr<'b>> {
    let first = table::ADDRESS + table::attribute(0);
    let location = descriptors::address_of(args[0])?.checked_sub(first)? / 16;
    let indices = [vertex::INDEX, vertex::INSTANCE].map(|it| register(builder, it));
    let is_own = indices.contains(&args[1]) && args[2].is_zero() && args[3].is_zero();
    (is_own && location < table::ATTRIBUTES).then_some(())?;
    let words = (0..builder.width(ty) / 32).map(|at| register(builder, 4 * (location + 1) + at));
    Some(builder.join(&words.collect::<Exprs>(), ty))
}

fn derivative<'b>(copier: &Copier<'_, 'b>, terms: &[Value]) -> Option<Expr<'b>> {
    let (builder, source) = (copier.builder, copier.source);
    let [to, from] = [0, 1].map(|at| &source[without_casts(source, terms[at])]);
    let is_swizzle = [to, from]
        .iter()
        .all(|it| it.op == Op::Intrinsic(I::Swizzle));
    (is_swizzle && to.args[0] == from.args[0]).then_some(())?;
    let patterns = [to, from].map(|it| source.bits(it.args[1]).unwrap_or(0) as u32);
    let kinds = [[false, false], [true, false], [false, true], [true, true]];
    let kind = kinds
        .into_iter()
        .find(|it| derivative_patterns(it[0], it[1]) == patterns)?;
    let [is_vertical, is_fine] = kind.map(|it| builder.boolean(it));
    let args = [
        copier.get(to.args[0]).bitcast(Type::F32),
        is_vertical,
        is_fine,
    ];
    Some(builder.intrinsic(I::Derivative, &args, Type::F32))
}
