//! Which bits of a wavefront's registers, and of its memory, were never written.
//!
//! Most code reads no such bit. Its [`Footprint`] shows that at once, so that only the other
//! instructions are followed one by one.

use smallvec::SmallVec;

use crate::exec::lanes::{Lanes, each_lane};

/// Enough bits for the rows of either family. A power of two, since indices are taken modulo it.
const WORDS: usize = 16;

/// One bit for each register, in a numbering of the family's choice.
#[derive(Clone, Copy, Debug, Default)]
struct RegisterSet([u64; WORDS]);

impl RegisterSet {
    fn has(&self, register: usize) -> bool {
        (self.0.get(register / 64)).is_some_and(|word| word >> (register % 64) & 1 != 0)
    }

    fn put(&mut self, register: usize, is_member: bool) {
        if let Some(word) = self.0.get_mut(register / 64) {
            *word = *word & !(1 << (register % 64)) | u64::from(is_member) << (register % 64);
        }
    }
}

/// The registers that a wavefront starts without.
pub(crate) struct Unwritten {
    set: RegisterSet,
    lanes: Box<[u64]>,
}

impl Unwritten {
    /// Of those numbered below `count`.
    pub fn all_but(count: usize, written: impl Iterator<Item = usize>) -> Self {
        let mut set = RegisterSet([u64::MAX; WORDS]);
        written.for_each(|register| set.put(register, false));
        let lanes = (0..count)
            .map(|it| if set.has(it) { u64::MAX } else { 0 })
            .collect();
        Self { set, lanes }
    }

    pub fn none(count: usize) -> Self {
        Self {
            set: RegisterSet::default(),
            lanes: vec![0; count].into(),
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

    pub fn forget_write(&mut self, register: usize) {
        self.part(register, false).writes &= !(1 << (register % 64));
    }

    pub fn reads(&self, are_scalar: bool) -> impl Iterator<Item = usize> {
        self.registers(are_scalar, |it| it.reads)
    }

    pub fn writes(&self, are_scalar: bool) -> impl Iterator<Item = usize> {
        self.registers(are_scalar, |it| it.writes)
    }

    fn registers(&self, are_scalar: bool, bits: fn(&Part) -> u64) -> impl Iterator<Item = usize> {
        let parts = self
            .0
            .iter()
            .filter(move |it| (it.always != 0) == are_scalar);
        parts.flat_map(move |it| each_lane(bits(it)).map(|bit| 64 * it.word + bit))
    }
}

/// What is known of a register that has been given undefined bits.
#[derive(Clone, Debug)]
struct PartlyUndefined<O> {
    /// The undefined bits of each lane that has any, unless all its bits are.
    bits: Option<Box<Lanes>>,
    origin: Option<O>,
}

/// One wavefront's registers. `O` says where an undefined value came from.
#[derive(Debug)]
pub(crate) struct Shadows<O> {
    /// The others have no undefined bit. Host code leaves one here after it has defined it.
    tainted: RegisterSet,
    /// The lanes that have undefined bits.
    lanes: Box<[[u64; 64]; WORDS]>,
    /// Those whose entry in `details` holds. The undefined bits of the others are their own.
    derived: RegisterSet,
    details: Vec<Option<PartlyUndefined<O>>>,
}

impl<O> Default for Shadows<O> {
    fn default() -> Self {
        Self {
            tainted: RegisterSet::default(),
            lanes: Box::new([[0; 64]; WORDS]),
            derived: RegisterSet::default(),
            details: Vec::new(),
        }
    }
}

impl<O: Clone> Shadows<O> {
    pub fn reset(&mut self, unwritten: &Unwritten) {
        self.tainted = unwritten.set;
        self.all_lanes()[..unwritten.lanes.len()].copy_from_slice(&unwritten.lanes);
        self.derived = RegisterSet::default();
    }

    /// For host code, which only takes lanes away.
    #[inline(always)]
    pub fn all_lanes(&mut self) -> &mut [u64] {
        self.lanes.as_flattened_mut()
    }

    /// Whether code with this footprint neither reads an undefined bit nor overwrites one.
    #[inline(always)]
    pub fn are_clear_of(&self, footprint: &Footprint) -> bool {
        let met = |it: &Part| (it.reads | it.writes) & self.tainted.0[it.word % WORDS];
        footprint.0.iter().all(|it| met(it) == 0)
    }

    /// The registers of which code that runs in `lanes` reads undefined bits.
    #[inline(always)]
    pub fn undefined_reads<'a>(
        &'a self,
        footprint: &'a Footprint,
        lanes: u64,
    ) -> impl Iterator<Item = usize> {
        footprint.0.iter().flat_map(move |part| {
            let word = part.word % WORDS;
            let suspects = each_lane(part.reads & self.tainted.0[word]);
            let is_met =
                move |&bit: &usize| self.lanes[word][bit % 64] & (lanes | part.always) != 0;
            suspects.filter(is_met).map(move |bit| 64 * word + bit)
        })
    }

    /// Notes the writes of code that runs in `lanes`, unless it reads an undefined bit.
    #[inline(always)]
    pub fn pass(&mut self, footprint: &Footprint, lanes: u64) -> bool {
        let is_clear = self.undefined_reads(footprint, lanes).all(|_| false);
        if is_clear {
            self.define_writes(footprint, lanes);
        }
        is_clear
    }

    #[inline(always)]
    pub fn define_writes(&mut self, footprint: &Footprint, lanes: u64) {
        for part in &footprint.0 {
            self.define_word(part.word % WORDS, part.writes, lanes | part.always);
        }
    }

    #[inline(always)]
    fn define_word(&mut self, word: usize, registers: u64, lanes: u64) {
        let written = registers & self.tainted.0[word];
        let mut left = 0;
        for bit in each_lane(written) {
            let rest = &mut self.lanes[word][bit % 64];
            *rest &= !lanes;
            left |= u64::from(*rest != 0) << bit;
        }
        self.tainted.0[word] &= !written | left;
    }

    /// The lanes of a register that have undefined bits.
    #[inline]
    pub fn lanes(&self, register: usize) -> u64 {
        if !self.tainted.has(register) {
            return 0;
        }
        self.lanes[register / 64][register % 64]
    }

    fn detail(&self, register: usize) -> Option<&PartlyUndefined<O>> {
        self.details
            .get(register)?
            .as_ref()
            .filter(|_| self.derived.has(register))
    }

    /// Whether no bit of these lanes is defined.
    pub fn is_wholly_undefined(&self, register: usize, lanes: u64) -> bool {
        self.lanes(register) & lanes == lanes
            && self.detail(register).is_none_or(|it| it.bits.is_none())
    }

    pub fn undefined(&self, register: usize, lane: usize) -> u32 {
        if self.lanes(register) >> lane & 1 == 0 {
            return 0;
        }
        let bits = self.detail(register).and_then(|it| it.bits.as_ref());
        bits.map_or(u32::MAX, |bits| bits[lane])
    }

    pub fn origin(&self, register: usize) -> Option<&O> {
        self.detail(register)?.origin.as_ref()
    }

    #[inline]
    pub fn define(&mut self, register: usize, lanes: u64) {
        if register < 64 * WORDS {
            self.define_word(register / 64, 1 << (register % 64), lanes);
        }
    }

    /// Gives each of `lanes` these undefined bits.
    pub fn set(&mut self, register: usize, lanes: u64, undefined: u32, origin: Option<&O>) {
        if undefined == 0 || lanes == 0 || register >= 64 * WORDS {
            return self.define(register, lanes);
        }
        let before = self.lanes(register);
        self.lanes[register / 64][register % 64] = before | lanes;
        self.details
            .resize(self.details.len().max(register + 1), None);
        let old = self.details[register].take();
        let is_kept = self.derived.has(register) && before & !lanes != 0;
        let mut bits = old.and_then(|it| it.bits).filter(|_| is_kept);
        if undefined != u32::MAX || bits.is_some() {
            let bits = bits.get_or_insert_with(|| Box::new(Lanes::splat(u32::MAX)));
            each_lane(lanes).for_each(|lane| bits[lane] = undefined);
        }
        let origin = origin.cloned();
        self.details[register] = Some(PartlyUndefined { bits, origin });
        for set in [&mut self.tainted, &mut self.derived] {
            set.put(register, true);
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
