//! Ties together the temporaries that an instruction needs in one register.
//!
//! A fetch writes any channels of one register. A write takes its index from channel x on, and its data
//! from given channels of one register. A temporary that cannot be in two places gets a move.

use cranelift_entity::SecondaryMap;
use wavestep_ir::{Block, Location};

use super::machine::{Inst, Kernel, Op, Source, Temp, Unit};

pub fn bundle(kernel: &mut Kernel) {
    let mut homes = SecondaryMap::<Temp, Home>::new();
    for (block, code) in kernel.blocks.iter() {
        for temp in code.insts.iter().flat_map(Inst::defined) {
            homes[temp] = match homes[temp] {
                Home::None => Home::Only(block),
                _ => Home::Several,
            };
        }
    }
    let mut bundler = Bundler {
        kernel,
        homes,
        taken: SecondaryMap::new(),
        insts: Vec::new(),
    };
    for block in bundler.kernel.blocks.keys().collect::<Vec<_>>() {
        for inst in std::mem::take(&mut bundler.kernel.blocks[block].insts) {
            bundler.add(inst, block);
        }
        bundler.kernel.blocks[block].insts = std::mem::take(&mut bundler.insts);
    }
}

/// The blocks that write a temporary.
#[derive(Clone, Copy, Default, PartialEq)]
enum Home {
    #[default]
    None,
    Only(Block),
    Several,
}

struct Bundler<'k> {
    kernel: &'k mut Kernel,
    homes: SecondaryMap<Temp, Home>,
    /// The channels of each bundle that a member is pinned to, as bits.
    taken: SecondaryMap<Temp, u8>,
    insts: Vec<Inst>,
}

impl Bundler<'_> {
    fn add(&mut self, mut inst: Inst, block: Block) {
        let (location, mut after) = (inst.location, Vec::new());
        let unit = inst.op.unit();
        if let (Op::Rat { .. }, [x, _, _, _, _, y, z]) = (inst.op, &mut inst.sources[..]) {
            let mut index = [*x, *y, *z];
            self.gather(&mut index, block, location);
            [*x, *y, *z] = index;
        } else if let Some(index) = inst
            .sources
            .first_mut()
            .filter(|index| **index != Source::NONE && !matches!(inst.op, Op::Texture(_)))
        {
            match unit {
                Unit::Write => self.in_channel_x(index, location),
                Unit::Fetch if index.temp().is_none() => _ = self.copy(index, location),
                _ => {}
            }
        }
        if unit == Unit::Write && inst.op != Op::Fence {
            self.gather(&mut inst.sources[1..5], block, location);
        }
        if let Op::Texture(_) = inst.op {
            (inst.sources.chunks_mut(4))
                .for_each(|register| self.gather(register, block, location));
        }
        if let Op::Interpolate { first, .. } = inst.op {
            for (channel, def) in (first..).zip(&mut inst.defs) {
                let Some(def) = def else { continue };
                self.isolate(&mut def.temp, &mut after, location);
                self.pin(def.temp, channel);
            }
        }
        let is_wide = unit == Unit::Fetch && inst.defined().nth(1).is_some();
        if is_wide || inst.op == Op::Lane {
            let mut leader = None;
            for temp in inst.defined_mut() {
                self.isolate(temp, &mut after, location);
                self.kernel.temps[*temp].bundle = Some(*leader.get_or_insert(*temp));
                if !is_wide {
                    self.pin(*temp, 0);
                }
            }
        }
        self.insts.extend([inst].into_iter().chain(after));
    }

    /// A temporary that is written elsewhere too may be pinned or bundled there, so a move follows.
    fn isolate(&mut self, temp: &mut Temp, after: &mut Vec<Inst>, location: Option<Location>) {
        if self.homes[*temp] == Home::Several {
            let fresh = self.kernel.add_temp();
            after.push(Inst::mov(
                std::mem::replace(temp, fresh),
                fresh.into(),
                location,
            ));
        }
    }

    /// Replaces `source` with a fresh copy of it.
    fn copy(&mut self, source: &mut Source, location: Option<Location>) -> Temp {
        let fresh = self.kernel.add_temp();
        self.insts.push(Inst::mov(
            fresh,
            std::mem::replace(source, fresh.into()),
            location,
        ));
        fresh
    }

    fn can_pin(&self, temp: Temp, channel: u8) -> bool {
        let constraint = self.kernel.temps[temp];
        let is_free = || {
            constraint
                .bundle
                .is_none_or(|it| self.taken[it] & 1 << channel == 0)
        };
        constraint
            .channel
            .map_or_else(is_free, |pinned| pinned == channel)
    }

    fn pin(&mut self, temp: Temp, channel: u8) {
        let constraint = &mut self.kernel.temps[temp];
        constraint.channel = Some(channel);
        if let Some(bundle) = constraint.bundle {
            self.taken[bundle] |= 1 << channel;
        }
    }

    fn in_channel_x(&mut self, source: &mut Source, location: Option<Location>) {
        let temp = source.temp().filter(|&temp| self.can_pin(temp, 0));
        let temp = temp.unwrap_or_else(|| self.copy(source, location));
        self.pin(temp, 0);
    }

    /// Puts each of `data` in its channel of one register.
    fn gather(&mut self, data: &mut [Source], block: Block, location: Option<Location>) {
        let wanted = || (0u8..).zip(&*data).filter(|entry| *entry.1 != Source::NONE);
        let bundle_of = |source: &Source| self.kernel.temps[source.temp()?].bundle;
        let is_repeated = |channel: u8, source: &Source| data[..channel.into()].contains(source);
        let fits = |(channel, source): (u8, &Source)| {
            source
                .temp()
                .is_some_and(|temp| self.can_pin(temp, channel))
                && !is_repeated(channel, source)
        };
        let first = wanted().next().and_then(|entry| bundle_of(entry.1));
        let rows = wanted().map(|entry| self.kernel.temps[entry.1.temp()?].input_row);
        let is_one_input = rows
            .reduce(|row, next| row.filter(|_| row == next))
            .flatten()
            .is_some();
        let is_together = wanted().nth(1).is_none()
            || is_one_input
            || first.is_some() && wanted().all(|entry| bundle_of(entry.1) == first);
        let is_in_place = is_together && wanted().all(fits);
        let mut leader = None;
        for (channel, source) in (0..).zip(data).filter(|entry| *entry.1 != Source::NONE) {
            // A member from far away would hold the whole register from there on.
            let can_join = |&temp: &Temp| {
                self.kernel.temps[temp].bundle.is_none()
                    && self.homes[temp] == Home::Only(block)
                    && self.can_pin(temp, channel)
            };
            let temp = source.temp().filter(|temp| is_in_place || can_join(temp));
            let temp = temp.unwrap_or_else(|| self.copy(source, location));
            if !is_in_place {
                self.kernel.temps[temp].bundle = Some(*leader.get_or_insert(temp));
            }
            self.pin(temp, channel);
        }
    }
}
