//! Encodes instructions, and resolves labels.

use iced_x86::{Code, Encoder, Instruction, OpKind, Register};

/// A base, an index that is scaled, and a displacement.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address(pub Register, pub Option<(Register, u32)>, pub usize);

impl Address {
    pub fn plus(self, index: Register, scale: u32) -> Self {
        Self(self.0, Some((index, scale)), self.2)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    Register(Register),
    Memory(Address),
    Byte(u8),
    /// It is sign-extended to 64 bits.
    Dword(i32),
    Qword(u64),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<Address> for Operand {
    fn from(address: Address) -> Self {
        Self::Memory(address)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Label(usize);

pub(super) struct Assembler {
    encoder: Encoder,
    length: usize,
    labels: Vec<usize>,
    /// The end of each jump, and its target.
    jumps: Vec<(usize, Label)>,
}

/// Adds an instruction, under the mask register in braces if there is one.
macro_rules! put {
    ($assembler:expr, $code:expr $(, $operand:expr)* $(; $mask:expr)?) => {{
        let code = $code;
        let operands: &[$crate::native::x86::assembler::Operand] = &[$($operand.into()),*];
        $assembler.put(code, operands, Option::None$(.or(Some($mask)))?)
    }};
}
pub(super) use put;

impl Assembler {
    pub fn new() -> Self {
        Self {
            encoder: Encoder::new(64),
            length: 0,
            labels: Vec::new(),
            jumps: Vec::new(),
        }
    }

    pub fn put(&mut self, code: Code, operands: &[Operand], mask: Option<Register>) {
        let mut it = Instruction::new();
        it.set_code(code);
        it.set_op_mask(mask.unwrap_or(Register::None));
        for (position, &operand) in (0..).zip(operands) {
            let kind = match operand {
                Operand::Register(register) => {
                    it.set_op_register(position, register);
                    OpKind::Register
                }
                Operand::Memory(Address(base, index, displacement)) => {
                    let (index, scale) = index.unwrap_or((Register::None, 1));
                    it.set_memory_base(base);
                    it.set_memory_index(index);
                    it.set_memory_index_scale(scale);
                    it.set_memory_displacement64(displacement as u64);
                    it.set_memory_displ_size((displacement != 0).into());
                    OpKind::Memory
                }
                Operand::Byte(value) => {
                    it.set_immediate8(value);
                    OpKind::Immediate8
                }
                Operand::Dword(value) => {
                    it.set_immediate32to64(value.into());
                    OpKind::Immediate32to64
                }
                Operand::Qword(value) => {
                    it.set_immediate64(value);
                    OpKind::Immediate64
                }
            };
            it.set_op_kind(position, kind);
        }
        self.encode(&it);
    }

    fn encode(&mut self, instruction: &Instruction) {
        let length = self.encoder.encode(instruction, 0);
        self.length += length.unwrap_or_else(|error| panic!("{:?}: {error}", instruction.code()));
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(usize::MAX);
        Label(self.labels.len() - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label.0] = self.length;
    }

    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.place(label);
        label
    }

    /// `code` must end with a distance of 32 bits.
    pub fn jump(&mut self, code: Code, target: Label) {
        let mut it = Instruction::new();
        it.set_code(code);
        it.set_op0_kind(OpKind::NearBranch64);
        self.encode(&it);
        self.jumps.push((self.length, target));
    }

    pub fn finish(mut self) -> Vec<u8> {
        let mut bytes = self.encoder.take_buffer();
        for (end, Label(label)) in self.jumps {
            let target = i32::try_from(self.labels[label]).expect("every label is placed");
            bytes[end - 4..end].copy_from_slice(&(target - end as i32).to_le_bytes());
        }
        bytes
    }
}
