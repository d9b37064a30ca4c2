//! Which bits of a wavefront's registers, and of its memory, were never written.
//!
//! Most code reads no such bit. Its [`Footprint`] shows that at once, so that only the other
//! instructions are followed one by one.

use smallvec::SmallVec;

use crate::lanes::{Lanes, each_lane};

/// Enough bits for the rows of either family.
const WORDS: usize = 12;

/// One bit for each register, in a numbering of the family's choice.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RegisterSet([u64; WORDS]);

impl RegisterSet {
    pub fn all_but(written: impl Iterator<Item = usize>) -> Self {
        let mut set = Self([u64::MAX; WORDS]);
        written.for_each(|register| set.put(register, false));
        set
    }

    fn has(&self, register: usize) -> bool {
        (self.0.get(register / 64)).is_some_and(|word| word >> (register % 64) & 1 != 0)
    }

    fn put(&mut self, register: usize, is_member: bool) {
        if let Some(word) = self.0.get_mut(register / 64) {
            *word = *word & !(1 << (register % 64)) | u64::from(is_member) << (register % 64);
        }
    }
}

/// What instructions that run in the same lanes read before they write it, and what they write.
#[derive(Clone, Debug, Default)]
pub(crate) struct Footprint(SmallVec<[Part; 4]>);

/// The footprint in one word of a [`RegisterSet`].
#[derive(Clone, Copy, Debug)]
struct Part {
    word: usize,
    reads: u64,
    writes: u64,
    /// All ones for scalar registers, which are read and written whatever the lanes.
    always: u64,
}

impl Footprint {
    /// Scalar registers must not share a word with others.
    fn part(&mut self, register: usize, is_scalar: bool) -> &mut Part {
        let word = register / 64 % WORDS;
        let known = self.0.iter().position(|it| it.word == word);
        let at = known.unwrap_or_else(|| {
            self.0.push(Part {
                word,
                reads: 0,
                writes: 0,
                always: if is_scalar { u64::MAX } else { 0 },
            });
            self.0.len() - 1
        });
        &mut self.0[at]
    }

    pub fn read(&mut self, register: usize, is_scalar: bool) {
        let part = self.part(register, is_scalar);
        part.reads |= 1 << (register % 64) & !part.writes;
    }

    pub fn write(&mut self, register: usize, is_scalar: bool) {
        self.part(register, is_scalar).writes |= 1 << (register % 64);
    }
}

/// A register that has been written in part, or with undefined bits.
#[derive(Clone, Debug)]
struct Shadow<O> {
    /// The lanes that have undefined bits.
    lanes: u64,
    /// Which bits those are, unless all are.
    bits: Option<Box<Lanes>>,
    /// `None` while the undefined bits are the register's own.
    origin: Option<O>,
}

impl<O> Shadow<O> {
    const UNWRITTEN: Self = Self {
        lanes: u64::MAX,
        bits: None,
        origin: None,
    };
}

/// One wavefront's registers. `O` says where an undefined value came from.
#[derive(Debug)]
pub(crate) struct Shadows<O> {
    /// Those with any undefined bit.
    tainted: RegisterSet,
    /// Those of them whose entry in `shadows` holds. The others are wholly unwritten.
    detailed: RegisterSet,
    shadows: Vec<Shadow<O>>,
}

impl<O> Default for Shadows<O> {
    fn default() -> Self {
        Self {
            tainted: RegisterSet::default(),
            detailed: RegisterSet::default(),
            shadows: Vec::new(),
        }
    }
}

impl<O: Clone> Shadows<O> {
    pub fn reset(&mut self, unwritten: &RegisterSet) {
        self.tainted = *unwritten;
        self.detailed = RegisterSet::default();
    }

    /// Whether code with this footprint neither reads an undefined bit nor overwrites one.
    #[inline(always)]
    pub fn are_clear_of(&self, footprint: &Footprint) -> bool {
        let met = |it: &Part| (it.reads | it.writes) & self.tainted.0[it.word % WORDS];
        footprint.0.iter().fold(0, |all, it| all | met(it)) == 0
    }

    /// Notes the writes of code that runs in `lanes`, unless it reads an undefined bit.
    #[inline(always)]
    pub fn pass(&mut self, footprint: &Footprint, lanes: u64) -> bool {
        for part in &footprint.0 {
            let mut suspects = each_lane(part.reads & self.tainted.0[part.word % WORDS]);
            if suspects.any(|bit| self.lanes(64 * part.word + bit) & (lanes | part.always) != 0) {
                return false;
            }
        }
        for part in &footprint.0 {
            let tainted = &mut self.tainted.0[part.word % WORDS];
            if lanes | part.always == u64::MAX {
                *tainted &= !part.writes;
            } else {
                for bit in each_lane(part.writes & *tainted) {
                    self.define(64 * part.word + bit, lanes);
                }
            }
        }
        true
    }

    fn shadow(&self, register: usize) -> Option<&Shadow<O>> {
        self.detailed.has(register).then(|| &self.shadows[register])
    }

    #[inline]
    fn shadow_mut(&mut self, register: usize) -> &mut Shadow<O> {
        if !self.detailed.has(register) {
            (self.shadows).resize(self.shadows.len().max(register + 1), Shadow::UNWRITTEN);
            self.shadows[register] = Shadow::UNWRITTEN;
            self.detailed.put(register, true);
        }
        &mut self.shadows[register]
    }

    /// The lanes of a register that have undefined bits.
    #[inline]
    pub fn lanes(&self, register: usize) -> u64 {
        if !self.tainted.has(register) {
            return 0;
        }
        self.shadow(register).map_or(u64::MAX, |it| it.lanes)
    }

    pub fn undefined(&self, register: usize, lane: usize) -> u32 {
        if self.lanes(register) >> lane & 1 == 0 {
            return 0;
        }
        let bits = self.shadow(register).and_then(|it| it.bits.as_ref());
        bits.map_or(u32::MAX, |bits| bits[lane])
    }

    pub fn origin(&self, register: usize) -> Option<&O> {
        self.shadow(register)?.origin.as_ref()
    }

    #[inline]
    pub fn define(&mut self, register: usize, lanes: u64) {
        let left = self.lanes(register) & !lanes;
        if left == 0 {
            self.tainted.put(register, false);
        } else {
            self.shadow_mut(register).lanes = left;
        }
    }

    /// Gives each of `lanes` these undefined bits.
    pub fn set(&mut self, register: usize, lanes: u64, undefined: u32, origin: Option<&O>) {
        if undefined == 0 || lanes == 0 || register >= 64 * WORDS {
            return self.define(register, lanes);
        }
        let before = self.lanes(register);
        self.tainted.put(register, true);
        let shadow = self.shadow_mut(register);
        shadow.lanes = before | lanes;
        shadow.origin = origin.cloned();
        if undefined != u32::MAX || shadow.bits.is_some() {
            let bits = (shadow.bits).get_or_insert_with(|| Box::new(Lanes::splat(u32::MAX)));
            each_lane(lanes).for_each(|lane| bits[lane] = undefined);
        }
    }
}

/// The undefined bits of each byte of LDS, or of a wavefront's scratch memory.
#[derive(Debug)]
pub(crate) struct MemoryShadow<O> {
    /// Those past its end are defined.
    bytes: Vec<u8>,
    /// Of the last undefined value that was stored.
    pub origin: Option<O>,
}

impl<O> Default for MemoryShadow<O> {
    fn default() -> Self {
        Self {
            bytes: Vec::new(),
            origin: None,
        }
    }
}

impl<O> MemoryShadow<O> {
    /// With this many bytes that count as never written.
    pub fn reset(&mut self, unwritten: usize) {
        self.bytes.clear();
        self.bytes.resize(unwritten, u8::MAX);
        self.origin = None;
    }

    /// Whether accesses need not be followed.
    #[inline(always)]
    pub fn is_clear(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Of up to four bytes.
    pub fn get(&self, offset: u32, bytes: u32) -> u32 {
        let byte = |at: u32| self.bytes.get(at as usize).copied().unwrap_or(0);
        (offset..offset + bytes).rfold(0, |high, at| high << 8 | u32::from(byte(at)))
    }

    pub fn set(&mut self, offset: u32, bytes: u32, undefined: u32) {
        for (at, bits) in (offset as usize..)
            .zip(undefined.to_le_bytes())
            .take(bytes as usize)
        {
            if bits != 0 && at >= self.bytes.len() {
                self.bytes.resize(at + 1, 0);
            }
            if let Some(byte) = self.bytes.get_mut(at) {
                *byte = bits;
            }
        }
    }
}
