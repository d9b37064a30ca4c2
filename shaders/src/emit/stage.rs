//! An entry point's parameters and built-in inputs, and what else depends on its stage.

use std::cell::Cell;

use wavestep_ir::shader::{derivative_patterns, pixel, vertex};
use wavestep_ir::{
    Access, AddressSpace, BinaryOp, CastOp, IntPredicate, Intrinsic as I, Op, Terminator, Type,
    Value,
};

use super::inputs::{POINT_COORDINATE, PRIMITIVE_NUMBER};
use super::subgroup::LANES;
use super::{Pointer, Position, Result, Shader, Weights, floats, variant};
use crate::Stage;

/// The table and the mask of primitives come before a pixel shader's inputs.
pub(super) const PRIMITIVE_MASK: u32 = 1;
/// The words of the draw's parameters.
const FIRST_INSTANCE: u32 = 0;
const BASE_VERTEX: u32 = 1;
const SAMPLES: u32 = 2;

#[derive(Clone, Copy, Debug)]
pub enum BuiltIn {
    VertexIndex,
    BaseVertex,
    /// It counts from the first instance.
    InstanceIndex,
    /// It counts from 0.
    InstanceNumber,
    FirstInstance,
    /// The number of the view, the layer, the viewport or the draw, of each of which there is one.
    Zero,
    FragmentPosition,
    FrontFacing,
    PointCoordinate,
    PrimitiveNumber,
    Barycentrics(Weights, Position),
    IsHelper,
    SampleNumber,
    SamplePosition,
    SampleCount,
    SampleMask,
    LocalId,
    LocalIndex,
    GroupId,
    GroupSize,
    GroupCount,
    GlobalId,
    SubgroupSize,
    SubgroupCount,
    SubgroupNumber,
    Lane,
    /// The lanes whose numbers compare so with this one's.
    LaneMask(IntPredicate),
}

impl Shader<'_> {
    pub fn declare_parameters(&mut self, group_size: [u32; 3]) {
        let function = self.code.function.get_mut();
        let mut add = |ty, name: &str, in_reg| {
            let value = function.add_param(ty);
            function[value].name = Some(name.into());
            function
                .params
                .iter_mut()
                .last()
                .into_iter()
                .for_each(|param| param.in_reg = in_reg);
        };
        if self.stage != Stage::Compute {
            add(Type::pointer(AddressSpace::CONSTANT_32BIT), "table", true);
        }
        match self.stage {
            Stage::Vertex => {
                for name in ["vertex", "input1", "input2", "instance"] {
                    add(Type::I32, name, false);
                }
            }
            Stage::Fragment => {
                add(Type::I32, "primitives", true);
                for (bit, &width) in pixel::WIDTHS[..=pixel::COVERAGE].iter().enumerate() {
                    let ty = if bit < pixel::FACE {
                        floats(width as usize)
                    } else {
                        Type::I32
                    };
                    add(ty, &format!("input{bit}"), false);
                }
            }
            Stage::Compute => {
                let pointer = Type::pointer(AddressSpace::GLOBAL);
                (0..self.interface.bindings)
                    .for_each(|at| add(pointer, &format!("binding{at}"), false));
                function.required_group_size = Some(group_size);
            }
        }
    }

    pub(super) fn parameter(&self, number: u32) -> Value {
        self.code.function.borrow().params[number as usize].value
    }

    pub(super) fn vertex_input(&self, register: u32) -> Value {
        self.parameter(1 + register)
    }

    pub(super) fn pixel_input(&self, bit: usize) -> Value {
        self.parameter(PRIMITIVE_MASK + 1 + bit as u32)
    }

    fn group_size(&self) -> [u32; 3] {
        self.code
            .function
            .borrow()
            .required_group_size
            .unwrap_or([1; 3])
    }

    fn local_ids(&self) -> [Value; 3] {
        let ids = [I::WorkItemIdX, I::WorkItemIdY, I::WorkItemIdZ];
        let size = self.group_size();
        [0, 1, 2].map(|axis| match size[axis] {
            1 => self.code.word(0),
            _ => self.code.call(ids[axis], &[], Type::I32),
        })
    }

    fn local_index(&self) -> Value {
        let [width, height, _] = self.group_size();
        let strides = [1, width, width.wrapping_mul(height)].map(|it| self.code.word(it));
        self.code.dot(&self.local_ids(), &strides)
    }

    fn draw_parameter(&mut self, number: u32) -> Result<Value> {
        Ok(self.load(Pointer::to_draw_parameter(number), Type::I32, 1)?[0])
    }

    pub(super) fn is_live(&self) -> Value {
        self.code.call(I::IsLive, &[], Type::BOOL)
    }

    fn sample_number(&mut self) -> Value {
        self.interface.is_per_sample = true;
        let code = &self.code;
        let field = code.binary(
            BinaryOp::LShr,
            self.pixel_input(pixel::ANCILLARY),
            code.word(8),
        );
        code.binary(BinaryOp::And, field, code.word(0xf))
    }

    /// Where a sample lies in its pixel: at Vulkan's standard place among four, or else at the centre.
    pub(super) fn sample_position(&mut self, number: Value) -> Result<[Value; 2]> {
        let samples = self.draw_parameter(SAMPLES)?;
        let code = &self.code;
        let has_four = code.icmp(IntPredicate::Eq, samples, code.word(4));
        let shift = code.mul(
            code.binary(BinaryOp::And, number, code.word(3)),
            code.word(4),
        );
        // Eighths of a pixel, with a digit for each sample from the right.
        Ok([0x5173, 0x7531].map(|digits| {
            let digits = code.select(has_four, code.word(digits), code.word(0x4444));
            let digit = code.binary(BinaryOp::LShr, digits, shift);
            let eighths = code.binary(BinaryOp::And, digit, code.word(0xf));
            code.mul(
                code.cast(CastOp::UiToFp, eighths, Type::F32),
                code.float(0.125),
            )
        }))
    }

    /// The same place. Where each sample is shaded, the weights that offsets start from are its own.
    pub fn rebased(&mut self, position: Position) -> Result<Position> {
        if !self.plan.is_per_sample {
            return Ok(position);
        }
        let place = match position {
            Position::Sample(number) => self.sample_position(number)?,
            Position::Offset(offset) => offset.map(|it| self.code.add(it, self.code.float(0.5))),
            _ => return Ok(position),
        };
        let number = self.sample_number();
        let own = self.sample_position(number)?;
        Ok(Position::Offset(
            [0, 1].map(|axis| self.code.sub(place[axis], own[axis])),
        ))
    }

    pub fn built_in(&mut self, built_in: BuiltIn) -> Result<Vec<Value>> {
        let code = &self.code;
        let groups = || {
            [I::WorkGroupIdX, I::WorkGroupIdY, I::WorkGroupIdZ]
                .map(|id| code.call(id, &[], Type::I32))
        };
        let sizes = self.group_size().map(|size| code.word(size));
        Ok(match (self.stage, built_in) {
            (_, BuiltIn::Zero) => vec![code.word(0)],
            (_, BuiltIn::SubgroupSize) => vec![code.word(LANES)],
            (_, BuiltIn::Lane) => vec![self.lane()],
            (_, BuiltIn::LaneMask(predicate)) => self.ballot_words(self.lane_mask(predicate)),
            (Stage::Vertex, BuiltIn::VertexIndex) => vec![self.vertex_input(vertex::INDEX)],
            (Stage::Vertex, BuiltIn::BaseVertex) => vec![self.draw_parameter(BASE_VERTEX)?],
            (Stage::Vertex, BuiltIn::InstanceNumber) => vec![self.vertex_input(vertex::INSTANCE)],
            (Stage::Vertex, BuiltIn::FirstInstance) => vec![self.draw_parameter(FIRST_INSTANCE)?],
            (Stage::Vertex, BuiltIn::InstanceIndex) => {
                let first = self.draw_parameter(FIRST_INSTANCE)?;
                vec![self.code.add(self.vertex_input(vertex::INSTANCE), first)]
            }
            (Stage::Fragment, BuiltIn::PointCoordinate) => {
                let location = self.reserve(POINT_COORDINATE, 1)?;
                self.interface.point_coordinate = Some(location);
                let weights = self.weights(Weights::Perspective, Position::Centre)?;
                self.interpolate(weights, location, 2)
            }
            (Stage::Fragment, BuiltIn::PrimitiveNumber) => {
                let location = self.reserve(PRIMITIVE_NUMBER, 1)?;
                self.interface.primitive_number = Some(location);
                self.code
                    .repack(&self.interpolate(None, location, 1), Type::I32)
            }
            (Stage::Fragment, BuiltIn::Barycentrics(weights, position)) => {
                let [i, j] = self
                    .weights(weights, position)?
                    .ok_or("flat barycentrics")?;
                let code = &self.code;
                vec![code.sub(code.sub(code.float(1.0), i), j), i, j]
            }
            (Stage::Fragment, BuiltIn::IsHelper) => vec![code.not(self.is_live())],
            (Stage::Fragment, BuiltIn::SampleNumber) => vec![self.sample_number()],
            (Stage::Fragment, BuiltIn::SampleCount) => vec![self.draw_parameter(SAMPLES)?],
            (Stage::Fragment, BuiltIn::SamplePosition) => {
                let number = self.sample_number();
                self.sample_position(number)?.into()
            }
            (Stage::Fragment, BuiltIn::SampleMask) if self.plan.is_per_sample => {
                let (number, code) = (self.sample_number(), &self.code);
                let own = code.binary(BinaryOp::Shl, code.word(1), number);
                vec![code.binary(BinaryOp::And, self.pixel_input(pixel::COVERAGE), own)]
            }
            (Stage::Fragment, BuiltIn::SampleMask) => vec![self.pixel_input(pixel::COVERAGE)],
            (Stage::Compute, BuiltIn::SubgroupCount) => {
                let items = self.group_size().into_iter().fold(1, u32::wrapping_mul);
                vec![code.word(items.div_ceil(LANES))]
            }
            (Stage::Compute, BuiltIn::SubgroupNumber) => {
                vec![code.binary(BinaryOp::UDiv, self.local_index(), code.word(LANES))]
            }
            (Stage::Fragment, BuiltIn::FragmentPosition) => {
                let [x, y, z, w] =
                    [0, 1, 2, 3].map(|axis| self.pixel_input(pixel::POSITION + axis));
                vec![x, y, z, code.apply(I::Rcp, &[w])]
            }
            (Stage::Fragment, BuiltIn::FrontFacing) => {
                vec![code.icmp(
                    IntPredicate::Ne,
                    self.pixel_input(pixel::FACE),
                    code.word(0),
                )]
            }
            (Stage::Compute, BuiltIn::LocalId) => self.local_ids().into(),
            (Stage::Compute, BuiltIn::LocalIndex) => vec![self.local_index()],
            (Stage::Compute, BuiltIn::GroupId) => groups().into(),
            (Stage::Compute, BuiltIn::GroupSize) => sizes.into(),
            (Stage::Compute, BuiltIn::GroupCount) => (0..3)
                .map(|axis| self.launch_word(axis))
                .collect::<Result<_>>()?,
            (Stage::Compute, BuiltIn::GlobalId) => {
                let (groups, locals) = (groups(), self.local_ids());
                (0..3)
                    .map(|axis| code.add(code.mul(groups[axis], sizes[axis]), locals[axis]))
                    .collect()
            }
            _ => {
                return Err(format!(
                    "the built-in `{}` in this stage",
                    variant(&built_in)
                ));
            }
        })
    }

    /// The work-items take the `words` of a group's variable in turn.
    pub(super) fn clear_shared(&self, variable: Value, words: u32) {
        let (code, first, before) = (&self.code, self.local_index(), self.code.block.get());
        let [header, body, after] = [(); 3].map(|()| code.add_block());
        code.end(Terminator::Jump(header));
        code.block.set(Some(header));
        let index = code.emit(
            Op::Phi(before.into_iter().chain([body]).collect()),
            &[first],
            Type::I32,
        );
        code.end(Terminator::Branch(
            code.icmp(IntPredicate::Ult, index, code.word(words)),
            [body, after],
        ));
        code.block.set(Some(body));
        let address = code.emit(
            Op::Offset { stride: 4 },
            &[variable, index],
            code.ty(variable),
        );
        code.emit(
            Op::Store(Access::aligned(4)),
            &[address, code.word(0)],
            Type::Void,
        );
        let next = code.add(
            index,
            code.word(self.group_size().into_iter().fold(1, u32::wrapping_mul)),
        );
        code.function.borrow_mut()[index].args.push(next);
        code.jump(&Cell::new(Some(header)));
        code.block.set(Some(after));
        self.barrier();
    }

    pub fn derivative(&self, x: Value, is_vertical: bool, is_fine: bool) -> Value {
        let code = &self.code;
        let bits = code.bitcast(code.resize(x, Type::F32, false), Type::I32);
        let of_neighbour = |pattern| {
            code.bitcast(
                code.apply(I::Swizzle, &[bits, code.word(pattern)]),
                Type::F32,
            )
        };
        let [to, from] = derivative_patterns(is_vertical, is_fine).map(of_neighbour);
        code.resize(code.apply(I::Wqm, &[code.sub(to, from)]), code.ty(x), false)
    }

    /// `fwidth`.
    pub fn width_of(&self, x: Value, is_fine: bool) -> Value {
        let [across, down] =
            [false, true].map(|it| self.code.apply(I::Fabs, &[self.derivative(x, it, is_fine)]));
        self.code.add(across, down)
    }

    /// `how` is `Kill` or `Demote`.
    pub fn discard(&self, how: I) -> Result<()> {
        if self.stage != Stage::Fragment {
            return Err("`discard` outside a fragment shader".into());
        }
        self.code.call(how, &[self.code.boolean(false)], Type::Void);
        Ok(())
    }
}
