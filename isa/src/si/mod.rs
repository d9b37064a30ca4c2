//! The gfx6 (Southern Islands) and gfx7 (Sea Islands) instruction set.
//!
//! ```
//! use wavestep_isa::Chip;
//! use wavestep_isa::si::{Instruction, Opcode, Operand, Register, decode};
//!
//! let uses = [Operand::constant32(1.0f32.to_bits()), Register::sgpr(4).into()];
//! let mut add = Instruction::new(Opcode::VAddF32, [Register::vgpr(0)], uses);
//! add.choose_encoding(Chip::Tahiti)?;
//! assert_eq!(add.to_string(), "v_add_f32_e64 v0, 1.0, s4");
//! assert_eq!(decode(&add.encode(Chip::Tahiti)?, Chip::Tahiti), Ok(add));
//! # Ok::<(), wavestep_isa::si::IllegalInstruction>(())
//! ```

mod decode;
mod encode;
mod immediates;
mod instruction;
mod layout;
mod legality;
mod opcode;
mod operand;
pub(crate) mod parse;
mod print;
mod resources;
mod table;

pub use decode::{DecodeError, decode};
pub use immediates::{Hwreg, Waitcnt};
pub use instruction::{Instruction, Modifiers, Omod};
pub use legality::IllegalInstruction;
pub use opcode::{AtomicOp, Encoding, Opcode, Rate, Reference, Trait, Type};
pub use operand::{File, Inline, Operand, Register, Source};
pub use resources::{BufferDescriptor, Resources, Shader, UserSgpr, UserSgprs};
