//! How each chip makes itself known to a driver.

use wavestep_isa::Chip;

/// The kernel's families of chips that amdgpu drives.
const SOUTHERN_ISLANDS: u32 = 110;
const SEA_ISLANDS: u32 = 120;
const KAVERI: u32 = 125;

#[derive(Clone, Copy)]
pub(crate) struct Board {
    pub chip: Chip,
    pub pci_id: u32,
    /// For amdgpu, the family and the revision by which Mesa tells its chips apart.
    pub revision: [u32; 2],
}

/// The numbers are those of Mesa's `pci_ids` and `amdgpu_asic_addr.h`.
const BOARDS: &[(Chip, u32, [u32; 2])] = &[
    (Chip::Tahiti, 0x6798, [SOUTHERN_ISLANDS, 5]),
    (Chip::Pitcairn, 0x6818, [SOUTHERN_ISLANDS, 21]),
    (Chip::Oland, 0x6610, [SOUTHERN_ISLANDS, 60]),
    (Chip::Bonaire, 0x665c, [SEA_ISLANDS, 20]),
    (Chip::Hawaii, 0x67b0, [SEA_ISLANDS, 40]),
    (Chip::Kaveri, 0x130f, [KAVERI, 1]),
    (Chip::Kabini, 0x9830, [KAVERI, 129]),
    (Chip::R600, 0x9400, [0; 2]),
    (Chip::R630, 0x9580, [0; 2]),
    (Chip::Rs880, 0x9710, [0; 2]),
    (Chip::Rv670, 0x9500, [0; 2]),
    (Chip::Rv710, 0x9540, [0; 2]),
    (Chip::Rv730, 0x9480, [0; 2]),
    (Chip::Rv770, 0x9440, [0; 2]),
    (Chip::Cedar, 0x68e0, [0; 2]),
    (Chip::Redwood, 0x68c0, [0; 2]),
    (Chip::Juniper, 0x68a0, [0; 2]),
    (Chip::Cypress, 0x6898, [0; 2]),
    (Chip::Sumo, 0x9640, [0; 2]),
    (Chip::Barts, 0x6738, [0; 2]),
    (Chip::Turks, 0x6758, [0; 2]),
    (Chip::Caicos, 0x6779, [0; 2]),
    (Chip::Cayman, 0x6718, [0; 2]),
];

impl Board {
    /// There is none for a chip that only llc tells apart from its relatives.
    pub fn of(chip: Chip) -> Option<Self> {
        let &(chip, pci_id, revision) = BOARDS.iter().find(|it| it.0 == chip)?;
        Some(Self {
            chip,
            pci_id,
            revision,
        })
    }

    /// The kernel driver's name and version.
    pub fn driver(self) -> (&'static str, [i32; 2]) {
        if self.chip.is_r600_family() {
            ("radeon", [2, 50])
        } else {
            ("amdgpu", [3, 49])
        }
    }
}
