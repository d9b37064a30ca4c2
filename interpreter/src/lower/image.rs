//! The steps for images, and for buffers with a format.

use smallvec::smallvec;

use super::{Lowering, Scalars};
use crate::memory::atomics::Update;
use crate::program::{Action, BufferAccess, Graphics, Operand, Transfer, image_args};
use wavestep_ir::image::{ImageCall, ImageOp};
use wavestep_ir::{AddressSpace, AtomicOp, Inst, Type, Value};

impl Lowering<'_> {
    /// The address of an element, and the last word of the descriptor that starts `args`.
    fn element(&mut self, args: &[Value]) -> Scalars {
        let (mut operands, indexed) = (self.scalars(args[0]), args.len() == 5);
        operands.extend((!indexed).then(|| self.number(0u8)));
        operands.extend(args[1..args.len() - 1].iter().map(|&arg| self.scalar(arg)));
        let access = BufferAccess {
            offset: 0,
            size: 1,
            indexed,
            scalar: false,
        };
        smallvec![
            self.produce(Action::BufferAddress(access), &operands),
            operands[3]
        ]
    }

    pub(super) fn load_format(&mut self, inst: &Inst) -> Option<Scalars> {
        let args = self.element(&inst.args);
        self.perform(Action::Graphics(Graphics::LoadFormat), &args);
        self.texel_channels(0xf, inst.ty)
    }

    pub(super) fn store_format(&mut self, inst: &Inst) -> Option<Scalars> {
        let count = self.function[inst.args[0]].ty.elements();
        let data = self.data_channels((count <= 4).then(|| (1 << count) - 1)?, inst.args[0])?;
        let mut args = self.element(&inst.args[1..]);
        args.extend(data);
        self.perform(
            Action::StoreFormat(Transfer::plain(AddressSpace::GLOBAL)),
            &args,
        );
        Some(Scalars::new())
    }

    /// Fails with what it is about the call that has no meaning here.
    pub(super) fn image(&mut self, inst: &Inst, call: ImageCall) -> Result<Scalars, &'static str> {
        const NOT_WORDS: &str = "data that does not have 32 bits";
        let operands = call.operands(&inst.args).ok_or("these operands")?;
        if self.field(*operands.fault_control) != Some(0) {
            return Err("a report of texels that are not resident (`texfailctrl`)");
        }
        let mut constants = operands.mask.iter().chain(operands.sampler.get(1));
        if constants.any(|&it| self.field(it).is_none()) {
            return Err("a mask or a flag that is not a constant");
        }
        let mask = operands
            .mask
            .first()
            .and_then(|&it| self.field(it))
            .unwrap_or(0);
        let zero = self.number(0u8);
        let mut args = vec![zero; image_args::OPERANDS.start];
        args[image_args::IMAGE].copy_from_slice(&self.scalars(*operands.image));
        if let Some(&sampler) = operands.sampler.first() {
            args[image_args::SAMPLER].copy_from_slice(&self.scalars(sampler));
        }
        args.extend(inst.args.iter().map(|&arg| self.scalar(arg)));
        let to = Transfer {
            is_in_image: true,
            range_checked: true,
            ..Transfer::plain(AddressSpace::GLOBAL)
        };
        let mask = match call.op {
            ImageOp::Store | ImageOp::StoreMip => {
                let data = self
                    .data_channels(mask, operands.data[0])
                    .ok_or(NOT_WORDS)?;
                args[image_args::DATA].copy_from_slice(&data);
                self.perform(Action::StoreImage(call, to), &args);
                return Ok(Scalars::new());
            }
            ImageOp::Atomic(op) => {
                let kind = self.kind(inst.ty);
                let address = self.produce(Action::TexelAddress(call, kind.width), &args);
                // The new value comes before the expected one.
                let mut args = vec![address];
                args.extend(operands.data.iter().rev().map(|&it| self.scalar(it)));
                let update = op.map_or(Update::CompareExchange, Update::Modify);
                let is_float = matches!(op, Some(AtomicOp::FMin | AtomicOp::FMax));
                if op.is_some_and(|it| it != AtomicOp::Xchg) && is_float != kind.scalar.is_float() {
                    return Err("data of this type");
                }
                let action = Action::Atomic(to.of(kind), update, kind, self.environment);
                return Ok(smallvec![self.produce(action, &args)]);
            }
            ImageOp::Sample(it) if it.gathers && !matches!(mask, 1 | 2 | 4 | 8) => {
                return Err("a mask that does not choose one channel");
            }
            ImageOp::Sample(it) if it.gathers => 0xf,
            _ => mask,
        };
        self.perform(Action::Image(call), &args);
        self.texel_channels(mask, inst.ty).ok_or(NOT_WORDS)
    }

    /// The elements of `data` in the channels of `mask`, and zeros in the others.
    fn data_channels(&mut self, mask: u32, data: Value) -> Option<[Operand; 4]> {
        let mut elements = self.scalars(data).into_iter();
        let channels = [0, 1, 2, 3].map(|channel| {
            if mask >> channel & 1 == 0 {
                self.number(0u8)
            } else {
                elements.next().unwrap_or_else(|| self.poison())
            }
        });
        (self.kind(self.function[data].ty).width == 32).then_some(channels)
    }

    /// The channels of `mask` from the last texel, as the elements of a `ty`.
    fn texel_channels(&mut self, mask: u32, ty: Type) -> Option<Scalars> {
        let mut channels = (0..4).filter(|channel| mask >> channel & 1 != 0);
        let element = |_| match channels.next() {
            Some(channel) => self.produce(Action::Graphics(Graphics::Channel(channel)), &[]),
            None => self.poison(),
        };
        let scalars = (0..ty.elements()).map(element).collect();
        (self.kind(ty).width == 32).then_some(scalars)
    }
}
