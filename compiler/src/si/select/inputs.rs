//! The registers that a wavefront starts with, and the code that sets up scratch and M0.

use wavestep_ir::shader::InputLayout;
use wavestep_ir::{Abi, CallingConvention, Effect, Intrinsic, Op};
use wavestep_isa::si::{BufferDescriptor, Opcode, Operand, Register, UserSgpr, UserSgprs};

use super::emit::{Draft, as_words};
use super::intrinsics::M0;
use super::{Selector, Words};
use crate::error::Result;
use crate::regalloc::{Bank, Constraint, Kind, Tuple, Word};
use crate::si::machine::{Inst, Machine, SCRATCH};

const POINTERS: [(Intrinsic, UserSgpr); 3] = [
    (Intrinsic::DispatchPtr, UserSgpr::DispatchPtr),
    (Intrinsic::QueuePtr, UserSgpr::QueuePtr),
    (Intrinsic::KernargSegmentPtr, UserSgpr::KernargSegmentPtr),
];
const GROUP_IDS: [Intrinsic; 3] = [
    Intrinsic::WorkGroupIdX,
    Intrinsic::WorkGroupIdY,
    Intrinsic::WorkGroupIdZ,
];
const ITEM_IDS: [Intrinsic; 3] = [
    Intrinsic::WorkItemIdX,
    Intrinsic::WorkItemIdY,
    Intrinsic::WorkItemIdZ,
];

/// What a kernel asks the launch to put in its first registers.
#[derive(Clone, Copy)]
pub struct Inputs {
    pub user: UserSgprs,
    pub group_ids: [bool; 3],
    pub item_ids: u32,
    pub has_scratch: bool,
}

impl Inputs {
    /// The SGPRs that the hardware takes from a kernel's share: VCC, and `flat_scratch` where it is set.
    pub fn special_sgprs(&self) -> u16 {
        if self.user.contains(UserSgpr::FlatScratchInit) {
            4
        } else {
            2
        }
    }
}

/// The instructions that define the SGPRs and the VGPRs.
fn arrivals() -> [Inst; 2] {
    [(); 2].map(|()| Inst {
        has_effect: true,
        ..Inst::new(Kind::Inputs, None)
    })
}

impl Selector<'_> {
    fn arrive(&mut self, arrival: &mut Inst, bank: Bank, start: u16, length: usize) -> Words {
        let temps = self.fresh(bank, length);
        arrival.defs.push(Tuple {
            constraint: Constraint::Fixed(start),
            ..Tuple::new(&temps)
        });
        as_words(&temps)
    }

    /// The offset into scratch memory follows the `count` SGPRs of the parameters.
    pub(super) fn shader_prologue(&mut self, count: u16) -> Result<Inputs> {
        let (function, has_scratch) = (self.function, self.setting.has_scratch);
        // A pixel shader gets the mask of primitives even if it has no parameter for it.
        let lacks_mask = function.convention == CallingConvention::Pixel
            && count == InputLayout::first_sgpr(self.setting.abi) as u16;
        let count = count + u16::from(lacks_mask);
        let moved = u16::from(has_scratch) * u16::from(SCRATCH.count);
        if has_scratch {
            self.make_scratch_descriptor(count + 1);
        }
        let ([mut scalars, mut vectors], mut needs_quads) = (arrivals(), false);
        for value in function.insts() {
            let Op::Intrinsic(intrinsic) = function[value].op else {
                continue;
            };
            let number = function[value]
                .args
                .first()
                .and_then(|&arg| function.bits(arg));
            let number = number.unwrap_or(0) as u16;
            let words = match intrinsic {
                Intrinsic::ScalarInput => {
                    self.arrive(&mut scalars, Bank::Scalar, moved + number, 1)
                }
                Intrinsic::VectorInput => self.arrive(&mut vectors, Bank::Vector, number, 1),
                _ if POINTERS.iter().any(|it| it.0 == intrinsic)
                    || [GROUP_IDS, ITEM_IDS].as_flattened().contains(&intrinsic) =>
                {
                    self.location = function[value].location;
                    return Err(
                        self.unsupported(format_args!("`{}` in a shader", intrinsic.name()))
                    );
                }
                _ => {
                    // A ballot sees the helper lanes, even if what needed them has been removed.
                    needs_quads |= intrinsic.reads_quad()
                        || intrinsic.effect() == Effect::CrossLane
                            && self.setting.source_reads_quads;
                    continue;
                }
            };
            self.set(value, words);
        }
        let wave_offset =
            has_scratch.then(|| self.arrive(&mut scalars, Bank::Scalar, moved + count, 1));
        self.push(scalars);
        if let Some(wave_offset) = wave_offset {
            self.open_scratch(&wave_offset, None);
        }
        // Before any VGPR is moved, which must happen in the helper lanes too.
        if needs_quads && function.convention == CallingConvention::Pixel {
            self.covered = Some(
                self.finish_scalar(Draft::new(Opcode::SMovB64).fixed(Register::EXEC))
                    .0,
            );
            self.finish(
                Draft::new(Opcode::SWqmB64)
                    .fixed(Register::EXEC)
                    .writing(Register::EXEC),
            );
        }
        self.push(vectors);
        self.m0 = Some(M0::Unknown);
        Ok(Inputs {
            user: UserSgprs::default(),
            group_ids: [false; 3],
            item_ids: 1,
            has_scratch,
        })
    }

    pub(super) fn prologue(&mut self) -> Result<Inputs> {
        let function = self.function;
        let has_scratch = self.setting.has_scratch;
        let is_bare = self.setting.abi == Abi::Bare;
        let calls: Vec<_> = function
            .insts()
            .filter(|&value| {
                matches!(function[value].op, Op::Intrinsic(_)) && function[value].args.is_empty()
            })
            .collect();
        let calls_of = |intrinsic| {
            calls
                .iter()
                .copied()
                .filter(move |&value| function[value].op == Op::Intrinsic(intrinsic))
        };
        let is_used = |intrinsic| calls_of(intrinsic).next().is_some();
        let mut user: UserSgprs = POINTERS
            .iter()
            .filter(|pointer| is_used(pointer.0))
            .map(|pointer| pointer.1)
            .collect();
        if is_bare {
            if let Some(call) = POINTERS[..2]
                .iter()
                .find_map(|pointer| calls_of(pointer.0).next())
            {
                self.location = function[call].location;
                return Err(self.unsupported(
                    "the dispatch packet or flat addresses under `amdgcn--`, which has neither",
                ));
            }
            user = user.with(UserSgpr::KernargSegmentPtr);
        } else if has_scratch {
            user = user.with(UserSgpr::PrivateSegmentBuffer);
            user = if self.analysis.has_flat {
                user.with(UserSgpr::FlatScratchInit)
            } else {
                user
            };
        }
        let last_id = ITEM_IDS.iter().rposition(|&id| is_used(id)).unwrap_or(0);
        let inputs = Inputs {
            user,
            group_ids: GROUP_IDS.map(is_used),
            item_ids: last_id as u32 + 1,
            has_scratch,
        };
        let system =
            inputs.group_ids.iter().filter(|&&used| used).count() as u16 + u16::from(has_scratch);
        let count = user.dwords() as u16 + system;
        // `amdgcn--` brings no descriptor, so the inputs make way for one.
        let moved = if is_bare && has_scratch {
            u16::from(SCRATCH.count)
        } else {
            0
        };
        if moved > 0 {
            self.make_scratch_descriptor(count);
        }
        let [mut scalars, mut vectors] = arrivals();
        let pointers = POINTERS.iter().filter_map(|&(call, input)| {
            Some((call, Bank::Scalar, moved + user.position(input)? as u16, 2))
        });
        let group_ids = GROUP_IDS
            .into_iter()
            .filter(|&id| is_used(id))
            .zip(moved + user.dwords() as u16..)
            .map(|(id, at)| (id, Bank::Scalar, at, 1));
        let item_ids = ITEM_IDS
            .into_iter()
            .zip(0..=last_id as u16)
            .map(|(id, at)| (id, Bank::Vector, at, 1));
        for (intrinsic, bank, start, length) in pointers.chain(group_ids).chain(item_ids) {
            let words = self.arrive(
                if bank == Bank::Scalar {
                    &mut scalars
                } else {
                    &mut vectors
                },
                bank,
                start,
                length,
            );
            calls_of(intrinsic).for_each(|call| self.set(call, words.clone()));
        }
        let flat_init = user
            .position(UserSgpr::FlatScratchInit)
            .map(|start| self.arrive(&mut scalars, Bank::Scalar, start as u16, 2));
        let wave_offset =
            has_scratch.then(|| self.arrive(&mut scalars, Bank::Scalar, moved + count - 1, 1));
        self.push(scalars);
        if let Some(wave_offset) = wave_offset {
            self.open_scratch(&wave_offset, flat_init);
        }
        // An id may be spilled where it arrives, so scratch must be open by then.
        self.push(vectors);
        self.m0 = Some(M0::Unknown);
        Ok(inputs)
    }

    fn make_scratch_descriptor(&mut self, inputs: u16) {
        for index in (0..inputs).rev() {
            self.finish(
                Draft::new(Opcode::SMovB32)
                    .fixed(Register::sgpr(index))
                    .writing(Register::sgpr(index + u16::from(SCRATCH.count))),
            );
        }
        self.push(Inst {
            has_effect: true,
            ..Inst::new(Kind::Target(Machine::ScratchBase), None)
        });
        for (index, word) in (0..).zip(BufferDescriptor::scratch(0).to_words()).skip(2) {
            self.finish(
                Draft::new(Opcode::SMovB32)
                    .fixed(Operand::constant32(word))
                    .writing(SCRATCH.dword(index)),
            );
        }
    }

    /// Points the descriptor, and flat addresses, at this wavefront's part of scratch memory.
    fn open_scratch(&mut self, wave_offset: &[Word], flat_init: Option<Words>) {
        for (half, opcode, step) in [
            (0, Opcode::SAddU32, wave_offset),
            (1, Opcode::SAddcU32, &[Word::Constant(0)]),
        ] {
            let add = self
                .scalar_draft(opcode, &[step])
                .fixed(SCRATCH.dword(half));
            self.finish(add.writing(SCRATCH.dword(half)));
        }
        if let Some(init) = flat_init {
            let start = self.scalar(Opcode::SAddU32, &[&init[..1], wave_offset]);
            let size = self.scalar_draft(Opcode::SMovB32, &[&init[1..]]);
            self.finish(size.writing(Register::FLAT_SCRATCH.dword(0)));
            let offset = self.scalar_draft(Opcode::SLshrB32, &[&start, &[Word::Constant(8)]]);
            self.finish(offset.writing(Register::FLAT_SCRATCH.dword(1)));
        }
    }
}
