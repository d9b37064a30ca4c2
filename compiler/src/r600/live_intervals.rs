//! For each temporary, one stretch of the program that covers all places where it is live.

use std::ops::RangeInclusive;

use cranelift_entity::SecondaryMap;
use wavestep_ir::Block;

use super::machine::Temp;
use crate::passes::structurize::{Construct, Region};

#[derive(Clone, Default)]
struct Life {
    /// Its first and last read or write.
    touched: Option<(u32, u32)>,
    /// The last loop that it is carried into, and so stays live throughout.
    carried: Option<usize>,
    /// Its reads and writes, those in loops counting for more.
    weight: u32,
}

#[derive(Default)]
pub struct Lives {
    temps: SecondaryMap<Temp, Life>,
    now: u32,
    /// The start and number of each loop around this place.
    open: Vec<(u32, usize)>,
    loop_ends: Vec<u32>,
}

impl Lives {
    /// `steps` calls [`Self::step`] for each of a block's instructions or groups.
    pub fn of(
        region: &Region,
        inputs: impl Iterator<Item = Temp>,
        mut steps: impl FnMut(&mut Self, Block),
    ) -> Self {
        let mut lives = Self::default();
        lives.step([], inputs);
        lives.walk(region, &mut steps);
        lives
    }

    fn walk(&mut self, region: &Region, steps: &mut dyn FnMut(&mut Self, Block)) {
        steps(self, region.first);
        for (_, construct, after) in region.constructs() {
            match construct {
                Construct::If(arms) => arms.iter().for_each(|arm| self.walk(arm, steps)),
                Construct::Loop(body) => {
                    let number = self.loop_ends.len();
                    self.loop_ends.push(0);
                    self.open.push((self.now, number));
                    self.walk(body, steps);
                    self.open.pop();
                    self.loop_ends[number] = self.now;
                }
            }
            steps(self, after);
        }
    }

    /// All reads come before all writes.
    pub fn step(
        &mut self,
        reads: impl IntoIterator<Item = Temp>,
        writes: impl IntoIterator<Item = Temp>,
    ) {
        reads.into_iter().for_each(|temp| self.touch(temp));
        self.now += 1;
        writes.into_iter().for_each(|temp| self.touch(temp));
        self.now += 1;
    }

    fn touch(&mut self, temp: Temp) {
        let life = &mut self.temps[temp];
        let start = life.touched.map_or(self.now, |touched| touched.0);
        life.touched = Some((start, self.now));
        life.weight = life
            .weight
            .saturating_add(1 << (3 * self.open.len().min(6)));
        let outermost = self.open.partition_point(|&(entered, _)| entered <= start);
        life.carried = self.open.get(outermost).map(|open| open.1).or(life.carried);
    }

    pub fn span(&self, temp: Temp) -> Option<RangeInclusive<u32>> {
        let life = &self.temps[temp];
        let (start, end) = life.touched?;
        Some(
            start
                ..=life
                    .carried
                    .map_or(end, |number| self.loop_ends[number].max(end)),
        )
    }

    pub fn weight(&self, temp: Temp) -> u32 {
        self.temps[temp].weight
    }

    /// Each temporary that is touched, in the order in which they start.
    pub fn in_order(&self) -> Vec<(Temp, RangeInclusive<u32>)> {
        let temps = self.temps.keys();
        let mut spans: Vec<_> = temps
            .filter_map(|temp| Some((temp, self.span(temp)?)))
            .collect();
        spans.sort_by_key(|(_, span)| *span.start());
        spans
    }
}
