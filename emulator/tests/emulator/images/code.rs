//! Each family's code for an operation. An operand that is not given is never written.

use wavestep_isa::Chip;
use wavestep_isa::r600::{Opcode as _, RatOp, TextureOp};
use wavestep_isa::si::Opcode;
use wavestep_isa::texture::Shape;

use super::scene::{Program, Registers};
use crate::case::bits;

/// The lanes of each dword.
type Values = Vec<Vec<u32>>;

const R600_ATOMICS: &str = "swap=XCHG cmpswap=CMPXCHG_INT add=ADD sub=SUB rsub=RSUB smin=MIN_INT \
    umin=MIN_UINT smax=MAX_INT umax=MAX_UINT and=AND or=OR xor=XOR inc=INC_UINT dec=DEC_UINT \
    fcmpswap=CMPXCHG_FLT";

pub struct Operation<'a> {
    name: &'a str,
    operands: Vec<&'a str>,
}

pub fn values(text: &str) -> Values {
    let lanes = |list: &str| list.split('/').map(|it| bits(it, false) as u32).collect();
    text.split(',').map(lanes).collect()
}

impl<'a> Operation<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut words = text.split_whitespace();
        Self {
            name: words.next().expect(text),
            operands: words.collect(),
        }
    }

    fn has(&self, part: &str) -> bool {
        self.name.split('_').any(|it| it == part)
    }

    fn get(&self, name: &str) -> Values {
        let mut pairs = self.operands.iter().filter_map(|it| it.split_once('='));
        pairs
            .find(|it| it.0 == name)
            .map_or(Vec::new(), |it| values(it.1))
    }

    fn channel(&self) -> u32 {
        self.get("channel").first().map_or(0, |it| it[0])
    }

    pub fn program(&self, shape: Shape, chip: Chip) -> Option<Program> {
        let (code, registers) = if chip.is_r600_family() {
            self.r600(chip)?
        } else {
            self.si(shape, chip)?
        };
        let items = if self.get("data").is_empty() { 4 } else { 1 };
        Some(Program {
            code,
            registers,
            items,
        })
    }

    fn si(&self, shape: Shape, chip: Chip) -> Option<(String, Registers)> {
        let opcode = Opcode::from_mnemonic(&format!("image_{}", self.name)).expect(self.name);
        opcode.exists_on(chip).then_some(())?;
        let offset = (self.get("offset").iter().rev()).fold(0, |high, it| high << 8 | it[0] & 63);
        let mut address = Vec::from_iter(self.has("o").then(|| vec![offset]));
        for name in "bias reference across down at layer sample level clamp".split(' ') {
            address.extend(self.get(name));
        }
        let last = address.len().max(4);
        let data = self.get("data");
        let dwords = if self.has("atomic") { data.len() } else { 4 };
        let dmask = if self.has("gather4") {
            1 << self.channel()
        } else {
            (1 << dwords) - 1
        };
        let flags = [
            (self.operands.contains(&"unnormalized"), " unorm"),
            (self.has("atomic"), " glc"),
            (shape.is_layered(), " da"),
        ];
        let flags: String = flags.iter().filter(|it| it.0).map(|it| it.1).collect();
        let is_sampled = ["sample", "gather4", "lod"].iter().any(|it| self.has(it));
        let sampler = if is_sampled { ", s[8:11]" } else { "" };
        let mut code = format!(
            "{opcode} v[16:{}], v[1:{last}], s[0:7]{sampler} dmask:{dmask}{flags}; s_waitcnt 0",
            15 + dwords
        );
        for dword in (0..dwords).filter(|_| !self.has("store")) {
            let (register, offset) = (16 + dword, 4 * dword);
            code += &format!(
                "; buffer_store_dword v{register}, v31, s[12:15], 0 offen offset:{offset}"
            );
        }
        Some((code, (1..).zip(address).chain((16..).zip(data)).collect()))
    }

    /// The place is in `T2`, data and results in `T3`, gradients in `T4` and `T5`, and offsets in `T6`.
    fn r600(&self, chip: Chip) -> Option<(String, Registers)> {
        let can_store = RatOp::StoreRaw.exists_on(chip);
        let reference = if self.has("l") || self.has("b") {
            10
        } else {
            11
        };
        let mut registers = Vec::new();
        if self.name == "load" {
            registers.push((11, vec![0]));
        }
        let level = if self.has("resinfo") { 8 } else { 11 };
        let places = [
            ("at", 8),
            ("layer", 10),
            ("level", level),
            ("bias", 11),
            ("sample", 11),
            ("reference", reference),
            ("data", 12),
            ("across", 16),
            ("down", 20),
            ("offset", 24),
        ];
        for (name, first) in places {
            registers.extend((first..).zip(self.get(name)));
        }
        let mut code = if self.name == "store" {
            let code = "MEM_RAT STORE_TYPED RAT(2) T3.XYZW, T2.X".to_owned();
            return can_store.then_some((code, registers));
        } else if let Some(name) = self.name.strip_prefix("atomic_") {
            let mut pairs = R600_ATOMICS.split(' ').filter_map(|it| it.split_once('='));
            let op = pairs.find(|it| it.0 == name && can_store)?.1;
            // The comparand is in Z or W, and Y has the lane's place in the return buffer.
            let comparand = self.get("data").pop()?;
            registers.extend([(13, vec![64]), (14, comparand.clone()), (15, comparand)]);
            format!(
                "MEM_RAT ATOMIC_{op}_RTN RAT(2) T3.XYZW, T2.X ACK MARK; WAIT_ACK; \
                 TEX {{ VTX_READ_32 T3.X, T3.Y, 0, #160 }}"
            )
        } else {
            self.r600_fetch(chip)?
        };
        if can_store {
            code += "; MEM_RAT STORE_RAW T3.X, T7.X";
        }
        Some((code, registers))
    }

    fn r600_fetch(&self, chip: Chip) -> Option<String> {
        let (mut before, mut options, mut swizzle) = (String::new(), String::new(), "XYZW");
        let mnemonic = match self.name {
            "load" | "load_mip" => "LD".to_owned(),
            "get_resinfo" => "GET_TEXTURE_RESINFO".to_owned(),
            "get_lod" => {
                swizzle = "YXZW";
                "GET_LOD".to_owned()
            }
            _ if self.has("gather4") && self.has("lz") => {
                before += "TEX_SET_TEXTURE_OFFSETS T0.____, T6.XYZW;";
                options += &format!(" MOD:{}", self.channel());
                if chip.generation() == wavestep_isa::Generation::Evergreen {
                    swizzle = "YZXW";
                }
                self.name.replace("_lz", "").to_uppercase()
            }
            _ if self.has("sample") => {
                if self.has("d") {
                    before += "TEX_SET_GRADIENTS_H T0.____, T4.XYZW; TEX_SET_GRADIENTS_V T0.____, T5.XYZW;";
                }
                for (axis, offset) in "XYZ".chars().zip(self.get("offset")) {
                    options += &format!(" OFFSET_{axis}:{}", 2 * offset[0] as i32);
                }
                let name = self.name.replace("_o", "").replace("_b", "_lb");
                name.replace("_d", "_g").to_uppercase()
            }
            _ => return None,
        };
        let mnemonic = format!("TEX_{mnemonic}");
        TextureOp::all().find(|it| it.mnemonic() == mnemonic && it.exists_on(chip))?;
        if self.operands.contains(&"unnormalized") {
            options += " CT:UUUU";
        }
        Some(format!(
            "TEX {{; {before} {mnemonic} T3.{swizzle}, T2.XYZW RID:2 SID:2{options}; }}"
        ))
    }
}
