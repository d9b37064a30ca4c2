//! How many work-groups fit on a compute unit.

use wavestep_isa::Chip;

use super::Parameters;

/// What each work-group of a launch takes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Needs {
    pub waves: u32,
    pub vector_registers: u32,
    pub scalar_registers: u32,
    pub lds_bytes: u32,
    /// For each wavefront.
    pub scratch_bytes: u64,
}

impl Needs {
    /// How many such groups the whole of `chip` holds.
    pub fn resident_groups(&self, chip: Chip) -> usize {
        let parameters = Parameters::of(chip);
        (Occupancy::of(self, &parameters).work_groups * parameters.compute_units) as usize
    }
}

/// What a compute unit runs out of first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Places for wavefronts.
    #[default]
    Wavefronts,
    /// Places for work-groups, each of which has a barrier.
    WorkGroups,
    /// VGPRs, or the R600 family's registers.
    VectorRegisters,
    /// SGPRs.
    ScalarRegisters,
    /// LDS.
    Lds,
}

impl Limit {
    /// Its name in output, such as `vector-registers`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Wavefronts => "wavefront-slots",
            Self::WorkGroups => "work-group-slots",
            Self::VectorRegisters => "vector-registers",
            Self::ScalarRegisters => "scalar-registers",
            Self::Lds => "lds",
        }
    }
}

/// How full a compute unit can be, and was.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Occupancy {
    /// The work-groups that fit.
    pub work_groups: u32,
    /// Their wavefronts.
    pub wavefronts: u32,
    /// The most that any program can have.
    pub slots: u32,
    /// Why no more fit.
    pub limit: Limit,
    /// The wavefronts that were there on average, in the compute units that had any.
    pub average: f64,
}

impl Occupancy {
    pub(super) fn of(needs: &Needs, it: &Parameters) -> Self {
        // The two wavefronts that alternate on an R600 SIMD share one register file.
        let files = if it.chip.is_r600_family() {
            1
        } else {
            it.simds
        };
        let by_registers = |size: u32, each| Some(size.checked_div(each)? * files / needs.waves);
        let limits = [
            (Limit::Wavefronts, Some(it.wavefronts / needs.waves)),
            (
                Limit::WorkGroups,
                (needs.waves > 1).then_some(it.work_groups),
            ),
            (
                Limit::VectorRegisters,
                by_registers(it.vector_registers, needs.vector_registers),
            ),
            (
                Limit::ScalarRegisters,
                by_registers(it.scalar_registers, needs.scalar_registers),
            ),
            (Limit::Lds, (1024 * it.lds_kib).checked_div(needs.lds_bytes)),
        ];
        let limits = limits
            .into_iter()
            .filter_map(|(limit, groups)| Some((limit, groups?)));
        let (limit, groups) = limits.min_by_key(|&(_, groups)| groups).unwrap_or_default();
        // A launch that has run is timed, even if a user's figures leave no room for it.
        let work_groups = groups.max(1);
        Self {
            work_groups,
            wavefronts: work_groups * needs.waves,
            slots: it.wavefronts,
            limit,
            average: 0.0,
        }
    }
}
