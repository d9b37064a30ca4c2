//! A CF instruction and its clause, decoded and translated once.

use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

use wavestep_isa::r600::{Alu, AluClauseOp, Cf, Fetch, Flags};

use super::Setup;
use super::check::Summary;
use super::effect::Effect;
use super::translate::Translator;
use super::wave::Step;
use crate::FindingKind;
use crate::problem::Problem;
use crate::rows::Constants;

#[derive(Clone, Copy, Debug)]
pub(super) enum Instruction {
    Cf(Cf),
    Alu(Alu),
    Fetch(Fetch),
    /// Words that cannot be decoded.
    Unknown,
}

/// An instruction at its place in the program.
#[derive(Clone, Debug)]
pub(super) struct Site(Rc<Placed>);

#[derive(Debug)]
pub(super) struct Placed {
    pub instruction: Instruction,
    /// Bytes from the start of its section.
    pub offset: u64,
}

impl Site {
    pub fn new(instruction: Instruction, offset: u64) -> Self {
        Self(Rc::new(Placed {
            instruction,
            offset,
        }))
    }
}

impl Deref for Site {
    type Target = Placed;

    fn deref(&self) -> &Placed {
        &self.0
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cf(cf) => write!(f, "{cf}"),
            Self::Alu(alu) => write!(f, "{alu}"),
            Self::Fetch(fetch) => write!(f, "{fetch}"),
            Self::Unknown => f.write_str("the code"),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.instruction {
            unknown @ Instruction::Unknown => write!(f, "{unknown} at {:#x}", self.offset),
            known => write!(f, "`{known}` at {:#x}", self.offset),
        }
    }
}

/// Steps that run with no barrier among them.
#[derive(Default)]
pub(super) struct Piece {
    pub steps: Vec<Step>,
    /// For each step, its instruction and how many of the piece have been issued with that.
    pub sites: Vec<(Site, u32)>,
    /// For the checks: what happens before the step with this position.
    pub effects: Vec<(usize, Site, Effect)>,
    pub summary: Summary,
    /// Its ALU groups or fetches.
    pub issued: u32,
    /// The instructions of each.
    pub issues: Vec<Vec<Site>>,
}

pub(super) struct Node {
    pub cf: Cf,
    pub flags: Flags,
    pub site: Site,
    /// The address of the next CF instruction.
    pub next: u32,
    pub ends_program: bool,
    /// A barrier lies between each piece and the next.
    pub pieces: Vec<Piece>,
}

/// Why no node starts at an address.
pub(super) enum Unreadable {
    NoCode,
    Words(Site, Box<Problem>),
}

impl Node {
    pub fn new(
        setup: &Setup<'_>,
        address: u32,
        constants: &mut Constants,
    ) -> Result<Self, Unreadable> {
        let (offset, words) = setup.code(address, 2).ok_or(Unreadable::NoCode)?;
        let cf = Cf::decode(&words, setup.chip).map_err(|error| {
            let predicate = format!("is no CF instruction: {error}");
            let problem = Problem::new(FindingKind::IllegalInstruction, predicate);
            Unreadable::Words(Site::new(Instruction::Unknown, offset), problem)
        })?;
        let site = Site::new(Instruction::Cf(cf), offset);
        let mut flags = cf.flags();
        flags.valid_pixel_mode |= matches!(cf, Cf::Alu(it) if it.op == AluClauseOp::ValidPixelMode);
        Ok(Self {
            pieces: Translator::new(setup, constants, site.clone()).translate(&cf),
            next: address + cf.size() as u32,
            ends_program: cf.ends_program(),
            cf,
            flags,
            site,
        })
    }
}
