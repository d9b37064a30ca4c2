//! The supported chips, one row of data each.

use std::fmt;
use std::str::FromStr;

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

/// A GPU. Parses from its name or LLVM's `gfxNNN` spelling, in any case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Chip {
    /// Radeon HD 2900.
    R600,
    /// Radeon HD 4870.
    Rv770,
    /// Radeon HD 5870.
    Cypress,
    /// Radeon HD 6970.
    Cayman,
    /// Radeon HD 7970, gfx600.
    #[default]
    Tahiti,
    /// Radeon HD 7870, gfx601.
    Pitcairn,
    /// Radeon HD 7790, gfx704.
    Bonaire,
    /// Radeon R9 290X, gfx701.
    Hawaii,
}

/// What sets a chip apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChipInfo {
    /// The code name, in lower case.
    pub name: &'static str,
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
    /// Whether `ALU_PUSH_BEFORE` fails in nested loops, where `PUSH` and `ALU` must replace it.
    pub nested_push_fault: bool,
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
}

impl SiInfo {
    /// The most VGPRs with which a work-group of this many wavefronts fits one compute unit.
    pub const fn vgpr_share(&self, waves: u32) -> u32 {
        self.vgprs as u32 / waves.div_ceil(self.simds) / 4 * 4
    }
}

const R600_FACTS: R600Info = R600Info {
    gprs: 128,
    trans_slot: true,
    kcache_sets: 2,
    constant_ports: 4,
    constant_port_channels: 1,
    max_fetches: 8,
    loop_stack_elements: 4,
    runs_kernels: false,
    relative_write_hazard: true,
    nested_push_fault: false,
};

const RV770_FACTS: R600Info = R600Info {
    constant_ports: 2,
    constant_port_channels: 2,
    max_fetches: 16,
    ..R600_FACTS
};

const CYPRESS_FACTS: R600Info = R600Info {
    kcache_sets: 4,
    runs_kernels: true,
    relative_write_hazard: false,
    ..RV770_FACTS
};

const R600: ChipInfo = ChipInfo {
    name: "r600",
    generation: Generation::R600,
    elf_machine: 0x01,
    lds_bytes: 0,
    lds_granule: 4,
    wave_size: 64,
    max_group_size: 256,
    family: Family::R600(R600_FACTS),
};

const RV770: ChipInfo = ChipInfo {
    name: "rv770",
    generation: Generation::R700,
    elf_machine: 0x07,
    family: Family::R600(RV770_FACTS),
    ..R600
};

const CYPRESS: ChipInfo = ChipInfo {
    name: "cypress",
    generation: Generation::Evergreen,
    elf_machine: 0x09,
    lds_bytes: 32 << 10,
    max_group_size: 1024,
    family: Family::R600(CYPRESS_FACTS),
    ..R600
};

const CAYMAN: ChipInfo = ChipInfo {
    name: "cayman",
    generation: Generation::Cayman,
    elf_machine: 0x0f,
    family: Family::R600(R600Info {
        trans_slot: false,
        nested_push_fault: true,
        ..CYPRESS_FACTS
    }),
    ..CYPRESS
};

const TAHITI_FACTS: SiInfo = SiInfo {
    gfx_name: "gfx600",
    version: [6, 0, 0],
    fast_fma: true,
    sgprs: 104,
    vgprs: 256,
    simds: 4,
    flat: false,
    store_holds_data: true,
    ds_checks_base: true,
    unaligned_access: false,
    scalar_load_hazard: true,
    fract_fault: true,
    div_scale_fault: true,
    literal_scalar_offset: false,
};

const BONAIRE_FACTS: SiInfo = SiInfo {
    gfx_name: "gfx704",
    version: [7, 0, 4],
    fast_fma: false,
    flat: true,
    store_holds_data: false,
    ds_checks_base: false,
    unaligned_access: true,
    scalar_load_hazard: false,
    fract_fault: false,
    div_scale_fault: false,
    literal_scalar_offset: true,
    ..TAHITI_FACTS
};

const TAHITI: ChipInfo = ChipInfo {
    name: "tahiti",
    generation: Generation::Gfx6,
    elf_machine: 0x20,
    lds_bytes: 32 << 10,
    lds_granule: 256,
    wave_size: 64,
    max_group_size: 1024,
    family: Family::Si(TAHITI_FACTS),
};

const PITCAIRN: ChipInfo = ChipInfo {
    name: "pitcairn",
    elf_machine: 0x21,
    family: Family::Si(SiInfo {
        gfx_name: "gfx601",
        version: [6, 0, 1],
        fast_fma: false,
        ..TAHITI_FACTS
    }),
    ..TAHITI
};

const BONAIRE: ChipInfo = ChipInfo {
    name: "bonaire",
    generation: Generation::Gfx7,
    elf_machine: 0x26,
    lds_bytes: 64 << 10,
    lds_granule: 512,
    family: Family::Si(BONAIRE_FACTS),
    ..TAHITI
};

const HAWAII: ChipInfo = ChipInfo {
    name: "hawaii",
    elf_machine: 0x23,
    family: Family::Si(SiInfo {
        gfx_name: "gfx701",
        version: [7, 0, 1],
        fast_fma: true,
        ..BONAIRE_FACTS
    }),
    ..BONAIRE
};

impl Chip {
    /// Every supported chip.
    pub const ALL: &'static [Chip] = &[
        Self::R600,
        Self::Rv770,
        Self::Cypress,
        Self::Cayman,
        Self::Tahiti,
        Self::Pitcairn,
        Self::Bonaire,
        Self::Hawaii,
    ];

    /// The chips of the R600 family.
    #[doc(hidden)]
    pub const R600_FAMILY: &'static [Chip] = Self::ALL.split_at(4).0;

    /// The gfx6 and gfx7 chips.
    #[doc(hidden)]
    pub const SI_FAMILY: &'static [Chip] = Self::ALL.split_at(Self::R600_FAMILY.len()).1;

    /// This chip's row.
    #[doc(hidden)]
    pub const fn info(self) -> &'static ChipInfo {
        match self {
            Self::R600 => &R600,
            Self::Rv770 => &RV770,
            Self::Cypress => &CYPRESS,
            Self::Cayman => &CAYMAN,
            Self::Tahiti => &TAHITI,
            Self::Pitcairn => &PITCAIRN,
            Self::Bonaire => &BONAIRE,
            Self::Hawaii => &HAWAII,
        }
    }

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
        !matches!(self.generation(), Generation::R600 | Generation::R700)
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
    let describe = |chip: &Chip| match chip.llvm_name() {
        same if same == chip.name() => same.to_owned(),
        other => format!("{chip} ({other})"),
    };
    Chip::ALL
        .iter()
        .map(describe)
        .collect::<Vec<_>>()
        .join(", ")
}

impl FromStr for Chip {
    type Err = UnknownChip;

    fn from_str(text: &str) -> Result<Self, UnknownChip> {
        let is_named = |chip: &&Chip| {
            text.eq_ignore_ascii_case(chip.name()) || text.eq_ignore_ascii_case(chip.llvm_name())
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
        let error = "fiji".parse::<Chip>().unwrap_err().to_string();
        assert!(error.contains("`fiji`") && error.contains("hawaii (gfx701)"));
    }

    #[test]
    fn each_chip_is_listed_with_its_family() {
        assert!(Chip::R600_FAMILY.iter().all(|chip| chip.is_r600_family()));
        assert!(!Chip::SI_FAMILY.iter().any(|chip| chip.is_r600_family()));
    }
}
