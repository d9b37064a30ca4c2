//! Gives each temporary a register, one channel at a time.
//!
//! Needs: a channel for each temporary. Method: a linear scan, in which a bundle takes the first row
//! that has room for all its members.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::arrays::{Arrays, Home};
use super::live_intervals::Lives;
use super::machine::{Cell, Kernel, Temp};
use super::schedule::Schedule;
use crate::passes::structurize::Region;

pub struct Colouring {
    pub cells: SecondaryMap<Temp, Option<Cell>>,
    /// One more than the last register used.
    pub rows: u32,
}

/// `None` where `limit` registers are too few.
pub fn colour(
    kernel: &Kernel,
    schedule: &Schedule,
    region: &Region,
    arrays: &Arrays,
    limit: u32,
) -> Option<Colouring> {
    let inputs = kernel.temps.keys().filter(|&temp| kernel.is_input(temp));
    let lives = Lives::of(region, inputs, |lives, block| {
        for step in &schedule.blocks[block] {
            step.each_issue(|reads, writes| lives.step(reads, writes));
        }
    });
    let order = lives.in_order();
    let leader = |temp: Temp| kernel.temps[temp].bundle.unwrap_or(temp);
    let mut bundles = SecondaryMap::<Temp, SmallVec<[_; 1]>>::new();
    for (temp, span) in &order {
        bundles[leader(*temp)].push((*temp, schedule.channels.get(*temp)?, span.clone()));
    }
    // From when each cell is free.
    let mut free = vec![[0; 4]; limit as usize];
    for (row, channel) in arrays
        .within(Home::Registers)
        .flat_map(|array| array.cells())
    {
        free[row as usize][channel as usize] = u32::MAX;
    }
    let mut colouring = Colouring {
        cells: SecondaryMap::new(),
        rows: arrays.end(Home::Registers),
    };
    for (temp, _) in order {
        let members = std::mem::take(&mut bundles[leader(temp)]);
        let has_room = |row: &[u32; 4]| {
            (members.iter()).all(|(_, channel, span)| row[usize::from(*channel)] <= *span.start())
        };
        let first_fit = || Some(free.iter().position(has_room)? as u32);
        let row = kernel.temps[temp].input_row.or_else(first_fit)?;
        for (temp, channel, span) in members {
            free[row as usize][usize::from(channel)] = span.end() + 1;
            colouring.cells[temp] = Some(Cell { row, channel });
        }
        colouring.rows = colouring.rows.max(row + 1);
    }
    Some(colouring)
}
