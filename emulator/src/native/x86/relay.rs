//! The way into routines.
//!
//! Many virtual machines predict an indirect jump only by where it last went, so one call for all
//! entries would always miss. Branches on the entry's number are predicted well, and lead to a jump
//! that few entries share.

use iced_x86::Code::{Jmp_rm64, Jne_rel32_64, Mov_r64_rm64, Test_rm64_imm32};
use iced_x86::Register::{R8, R9, RAX, RCX, RDX, RSI};

use super::assembler::Operand::Dword;
use super::assembler::{Assembler, put};
use super::{CONSTANTS, ROWS, WORDS};

const JUMPS: i32 = 256;

/// A function that takes the pad, the constants, the rows, the words, and an entry's address and number.
pub(in crate::native) fn relay() -> Vec<u8> {
    let mut code = Assembler::new();
    for (to, from) in [
        (CONSTANTS, RSI),
        (RAX, R8),
        (RSI, R9),
        (ROWS, RDX),
        (WORDS, RCX),
    ] {
        put!(code, Mov_r64_rm64, to, from);
    }
    choose(&mut code, 1);
    code.finish()
}

fn choose(code: &mut Assembler, bit: i32) {
    if bit == JUMPS {
        return put!(code, Jmp_rm64, RAX);
    }
    let if_set = code.label();
    put!(code, Test_rm64_imm32, RSI, Dword(bit));
    code.jump(Jne_rel32_64, if_set);
    choose(code, 2 * bit);
    code.place(if_set);
    choose(code, 2 * bit);
}
