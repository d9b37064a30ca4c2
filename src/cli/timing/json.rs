//! Timing in `--json`.

use crate::timing::{CacheUse, Cause, Line, Parameter, Stage, Timing};
use serde_json::{Map, Value, json};

pub fn timing(timing: &Timing) -> Value {
    json!({
        "target": timing.chip.to_string(),
        "clock_mhz": timing.clock_mhz,
        "seconds": timing.seconds(),
        "stages": timing.stages.iter().map(stage).collect::<Vec<_>>(),
    })
}

fn stage(Stage { name, profile, .. }: &Stage) -> Value {
    let occupancy = &profile.occupancy;
    let cache =
        |it: CacheUse| json!({ "loads": it.loads, "hits": it.hits, "hit_rate": it.hit_rate() });
    json!({
        "name": name,
        "cycles": profile.cycles,
        "causes": causes(&profile.causes),
        "wavefronts": profile.wavefronts,
        "compute_units": profile.compute_units,
        "occupancy": {
            "work_groups": occupancy.work_groups,
            "wavefronts": occupancy.wavefronts,
            "slots": occupancy.slots,
            "limit": occupancy.limit.name(),
            "average": occupancy.average,
        },
        "caches": { "scalar": cache(profile.scalar_cache), "l1": cache(profile.l1), "l2": cache(profile.l2) },
        "dram_bytes": profile.dram_bytes,
        "slot_use": profile.slot_use,
        "listing": profile.listing.iter().map(line).collect::<Vec<_>>(),
    })
}

fn line(line: &Line) -> Value {
    json!({
        "pc": line.pc,
        "text": line.text,
        "count": line.count,
        "cycles": line.cycles,
        "stalls": causes(&line.stalls),
    })
}

fn causes(causes: &[(Cause, u64)]) -> Map<String, Value> {
    causes
        .iter()
        .map(|&(cause, cycles)| (cause.name().into(), cycles.into()))
        .collect()
}

pub fn parameter(it: &Parameter) -> Value {
    json!({
        "name": it.name,
        "value": it.value,
        "meaning": it.meaning,
        "basis": it.basis.name(),
        "source": it.source,
    })
}
