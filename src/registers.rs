//! Registers as a user names them on the command line.

use wavestep_emulator::GprChannel;
use wavestep_emulator::trace::Dword;
use wavestep_isa::r600::Channel;
use wavestep_isa::si::Register;

use crate::{Chip, Error};

/// The dwords of a register or tuple, such as `v[1:4]`, `vcc`, `T2.XY` or `T[1:3]`, in order.
pub(crate) fn parse(text: &str, chip: Chip) -> Result<Vec<Dword>, Error> {
    let name: String = text.to_ascii_lowercase().split_whitespace().collect();
    let (found, examples) = match chip.is_r600_family() {
        true => (r600(&name, chip), "`T2`, `T2.X`, `T2.YX` or `T[1:3]`"),
        false => (si(&name), "`v1`, `s[4:7]`, `vcc`, `m0` or `scc`"),
    };
    found.ok_or_else(|| {
        Error::invalid(format!("{chip} has no register `{}`", text.trim()))
            .help(format!("name one such as {examples}"))
    })
}

/// The numbers of `4` or `[4:7]`, if they are below `limit`.
fn numbers(text: &str, limit: u16) -> Option<std::ops::RangeInclusive<u16>> {
    let inner = text
        .strip_prefix('[')
        .map_or(Some(text), |it| it.strip_suffix(']'))?;
    let (first, last) = inner.split_once(':').unwrap_or((inner, inner));
    let (first, last) = (first.parse().ok()?, last.parse().ok()?);
    (first <= last && last < limit).then_some(first..=last)
}

fn si(name: &str) -> Option<Vec<Dword>> {
    let special = Register::FLAT_SCRATCH.index..Register::EXEC.indices().end;
    let named = special.flat_map(|index| [1, 2].map(|count| Register::sgprs(index, count)));
    let mut named = named
        .chain([Register::SCC])
        .filter(|it| !it.to_string().contains('['));
    let registers: Vec<_> = match named.find(|it| it.to_string() == name) {
        Some(it) if !name[1..].starts_with('1') => it.dwords().collect(),
        _ => match name.split_at_checked(1)? {
            ("v", rest) => numbers(rest, 256)?.map(Register::vgpr).collect(),
            ("s", rest) => numbers(rest, Register::FLAT_SCRATCH.index)?
                .map(Register::sgpr)
                .collect(),
            _ => return None,
        },
    };
    Some(registers.into_iter().map(Dword::Si).collect())
}

fn r600(name: &str, chip: Chip) -> Option<Vec<Dword>> {
    let (base, swizzle) = name.split_once('.').unwrap_or((name, "xyzw"));
    let channels = swizzle
        .chars()
        .map(|letter| "xyzw".find(letter).map(Channel::from_index));
    let channels: Vec<_> = channels.collect::<Option<_>>()?;
    (1..=4).contains(&channels.len()).then_some(())?;
    let each =
        |dword: &dyn Fn(Channel) -> Dword| channels.iter().map(|&it| dword(it)).collect::<Vec<_>>();
    Some(match base {
        "ps" => vec![Dword::Previous(4)],
        "pv" => each(&|channel| Dword::Previous(channel.index() as u8)),
        "ar" => each(&Dword::Address),
        _ => numbers(base.strip_prefix('t')?, chip.r600().gprs.into())?
            .flat_map(|gpr| each(&|channel| Dword::Gpr(GprChannel::new(gpr as u8, channel))))
            .collect(),
    })
}

/// Whether each lane has its own.
pub(crate) fn is_vector(register: Dword) -> bool {
    !matches!(register, Dword::Si(it) if it.file != wavestep_isa::si::File::Vector)
}

/// The lanes of `mask`, lowest first.
pub(crate) fn lanes(mask: u64) -> impl Iterator<Item = usize> + Clone {
    (0..64).filter(move |lane| mask >> lane & 1 != 0)
}
