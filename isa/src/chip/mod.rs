//! The supported chips, and the facts that set them apart.

mod table;

use std::fmt;
use std::str::FromStr;

pub use table::Chip;

/// A generation of the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Generation {
    /// The Radeon HD 2000 and 3000 series.
    R600,
    /// The Radeon HD 4000 series.
    R700,
    /// The Radeon HD 5000 series.
    Evergreen,
    /// The Radeon HD 6900 series, with four slots to a group.
    Cayman,
    /// Southern Islands, or GCN 1.0.
    Gfx6,
    /// Sea Islands, or GCN 1.1.
    Gfx7,
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::R600 => "R600",
            Self::R700 => "R700",
            Self::Evergreen => "Evergreen",
            Self::Cayman => "Cayman",
            Self::Gfx6 => "gfx6",
            Self::Gfx7 => "gfx7",
        })
    }
}

/// What sets a chip apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChipInfo {
    /// The code name, in lower case.
    pub name: &'static str,
    /// Other names that compilers have for it.
    pub aliases: &'static [&'static str],
    /// The reference chip that it is most like.
    pub reference: Chip,
    /// The instruction set.
    pub generation: Generation,
    /// The machine field of an ELF header's `e_flags`.
    pub elf_machine: u32,
    /// The most LDS that one work-group may have, in bytes.
    pub lds_bytes: u32,
    /// LDS is allocated in multiples of this many bytes.
    pub lds_granule: u32,
    /// Work-items in a wavefront.
    pub wave_size: u32,
    /// The most work-items in a work-group.
    pub max_group_size: u32,
    /// The facts that only its family has.
    pub family: Family,
}

/// A chip's family, with the facts that mean something only there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// R600 to Cayman, which issue VLIW groups.
    R600(R600Info),
    /// gfx6 and gfx7.
    Si(SiInfo),
}

/// What sets a chip of the R600 family apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct R600Info {
    /// Four-channel registers that an instruction can name.
    pub gprs: u8,
    /// Whether groups have a fifth slot, t, and with it `PS`.
    pub trans_slot: bool,
    /// The kcache sets that an ALU clause can lock.
    pub kcache_sets: u8,
    /// The ports through which a group reads constants.
    pub constant_ports: u8,
    /// Neighbouring channels of one constant that a port supplies.
    pub constant_port_channels: u8,
    /// The most instructions in a fetch clause.
    pub max_fetches: u8,
    /// The elements that a loop takes on the control stack.
    pub loop_stack_elements: u32,
    /// Whether it has the stores and the LDS that kernels need.
    pub runs_kernels: bool,
    /// Whether a group must pass between a relative write and a read of that register.
    pub relative_write_hazard: bool,
    /// Whether one must also pass between any write and a relative read of that register.
    pub relative_read_hazard: bool,
    /// Whether a shift reads all of its count, and not just five bits.
    pub shifts_saturate: bool,
    /// Whether `ALU_PUSH_BEFORE` fails in nested loops, where `PUSH` and `ALU` must replace it.
    pub nested_push_fault: bool,
    /// Whether `ALU_PUSH_BEFORE` fails where a push is the last of a stack entry or the first of the next.
    pub boundary_push_fault: bool,
    /// Whether it has the opcodes for doubles, and with them `FMA`.
    pub doubles: bool,
}

/// What sets a gfx6 or gfx7 chip apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SiInfo {
    /// LLVM's `gfxNNN` name.
    pub gfx_name: &'static str,
    /// Major, minor and stepping.
    pub version: [u16; 3],
    /// Whether `v_fma_f32` runs at full rate.
    pub fast_fma: bool,
    /// Numbered SGPRs that an instruction can name.
    pub sgprs: u16,
    /// VGPRs that an instruction can name, which are all that the wavefronts of a SIMD share.
    pub vgprs: u16,
    /// SIMDs in a compute unit.
    pub simds: u32,
    /// Whether flat instructions and the `flat_scratch` register exist.
    pub flat: bool,
    /// Whether a buffer store holds its data registers until `expcnt` drops.
    pub store_holds_data: bool,
    /// Whether a DS access is out of bounds when its base is, whatever its offset.
    pub ds_checks_base: bool,
    /// Whether buffer and flat accesses to device memory may be unaligned.
    pub unaligned_access: bool,
    /// Whether a scalar load needs wait states after a vector instruction writes its address.
    pub scalar_load_hazard: bool,
    /// Whether `v_fract_f64` can give 1, and `v_frexp` mishandles infinities and NaNs.
    pub fract_fault: bool,
    /// Whether the flag that `v_div_scale_f64` gives is unusable.
    pub div_scale_fault: bool,
    /// Whether a scalar load can have a literal for its offset.
    pub literal_scalar_offset: bool,
    /// Banks of LDS. With 16, `v_interp_p1_f32` takes two passes, and must not overwrite its source.
    pub lds_banks: u32,
}

impl SiInfo {
    /// The most VGPRs with which a work-group of this many wavefronts fits one compute unit.
    pub const fn vgpr_share(&self, waves: u32) -> u32 {
        self.vgprs as u32 / waves.div_ceil(self.simds) / 4 * 4
    }
}

impl Chip {
    /// The chips that have timing figures of their own. Each other one is like one of these.
    #[doc(hidden)]
    pub const REFERENCE: &'static [Chip] = Self::ALL.split_at(8).0;

    /// The reference chips of the R600 family.
    #[doc(hidden)]
    pub const R600_FAMILY: &'static [Chip] = Self::REFERENCE.split_at(4).0;

    /// The reference chips of gfx6 and gfx7.
    #[doc(hidden)]
    pub const SI_FAMILY: &'static [Chip] = Self::REFERENCE.split_at(Self::R600_FAMILY.len()).1;

    /// Whether it is of the R600 family.
    pub const fn is_r600_family(self) -> bool {
        matches!(self.info().family, Family::R600(_))
    }

    /// Its R600 facts, for code that serves that family alone.
    ///
    /// # Panics
    ///
    /// If the chip is of another family.
    #[track_caller]
    #[doc(hidden)]
    pub const fn r600(self) -> &'static R600Info {
        match &self.info().family {
            Family::R600(facts) => facts,
            Family::Si(_) => panic!("the chip is not of the R600 family"),
        }
    }

    /// Its gfx6 and gfx7 facts, for code that serves that family alone.
    ///
    /// # Panics
    ///
    /// If the chip is of another family.
    #[track_caller]
    #[doc(hidden)]
    pub const fn si(self) -> &'static SiInfo {
        match &self.info().family {
            Family::Si(facts) => facts,
            Family::R600(_) => panic!("the chip is neither gfx6 nor gfx7"),
        }
    }

    /// What LLVM calls it: `gfxNNN` where it has such a name.
    pub const fn llvm_name(self) -> &'static str {
        match &self.info().family {
            Family::Si(facts) => facts.gfx_name,
            Family::R600(_) => self.name(),
        }
    }

    /// The code name, in lower case.
    pub const fn name(self) -> &'static str {
        self.info().name
    }

    /// The instruction set.
    #[doc(hidden)]
    pub const fn generation(self) -> Generation {
        self.info().generation
    }

    /// Whether it has a float mode. Before Evergreen, denormals are always flushed.
    pub fn can_keep_denormals(self) -> bool {
        !self.predates_evergreen()
    }

    /// Whether it is of the R600 or the R700 generation.
    #[doc(hidden)]
    pub const fn predates_evergreen(self) -> bool {
        matches!(self.generation(), Generation::R600 | Generation::R700)
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A name that is not one of [`Chip::ALL`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown chip `{0}`; the chips are {known}", known = known_chips())]
pub struct UnknownChip(String);

fn known_chips() -> String {
    let mut chips = Chip::ALL.to_vec();
    chips.sort_by_key(|chip| (chip.generation(), chip.llvm_name()));
    let describe = |chip: Chip| match chip.llvm_name() {
        same if same == chip.name() => same.to_owned(),
        other => format!("{chip} ({other})"),
    };
    Vec::from_iter(chips.into_iter().map(describe)).join(", ")
}

impl FromStr for Chip {
    type Err = UnknownChip;

    fn from_str(text: &str) -> Result<Self, UnknownChip> {
        let is_named = |chip: &&Chip| {
            let names = [chip.name(), chip.llvm_name()];
            names
                .iter()
                .chain(chip.info().aliases)
                .any(|name| text.eq_ignore_ascii_case(name))
        };
        let chip = Self::ALL.iter().find(is_named);
        chip.copied().ok_or_else(|| UnknownChip(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::Chip;

    #[test]
    fn both_spellings_parse_in_any_case() {
        assert_eq!("TAHITI".parse(), Ok(Chip::Tahiti));
        assert_eq!("Gfx704".parse(), Ok(Chip::Bonaire));
        assert_eq!("mullins".parse(), Ok(Chip::Kabini));
        let error = "fiji".parse::<Chip>().unwrap_err().to_string();
        assert!(error.contains("`fiji`") && error.contains("hawaii (gfx701)"));
    }

    #[test]
    fn no_two_chips_share_a_name_or_a_number() {
        for &chip in Chip::ALL {
            let info = chip.info();
            for name in [chip.name(), chip.llvm_name()].iter().chain(info.aliases) {
                assert_eq!(name.parse(), Ok(chip));
            }
            let same_number = |other: &&Chip| other.info().elf_machine == info.elf_machine;
            assert_eq!(Chip::ALL.iter().find(same_number), Some(&chip));
            assert!(Chip::REFERENCE.contains(&info.reference));
        }
    }

    #[test]
    fn each_chip_is_listed_with_its_family() {
        assert!(Chip::R600_FAMILY.iter().all(|chip| chip.is_r600_family()));
        assert!(!Chip::SI_FAMILY.iter().any(|chip| chip.is_r600_family()));
    }
}
