//! A loaded program.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use wavestep_isa::Chip;
use wavestep_isa::object::{CodeObject, Kernel};

use crate::loader::{Image, Segment};
use crate::memory::{Loan, Memory};
use crate::timing::Timer;
use crate::trace::Tracer;
use crate::{Dispatch, Options, Outcome, Region, r600, si};

/// Why a program cannot be loaded or a launch cannot start: the input is unusable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

/// What follows a launch.
#[derive(Clone, Copy, Default)]
pub struct Observers<'a> {
    /// Is told what each instruction does.
    pub tracer: Option<&'a Tracer<'a>>,
    /// Counts the cycles.
    pub timer: Option<&'a Timer>,
}

/// Code that is mapped, relocated and ready to launch any number of times.
#[derive(Debug)]
pub struct Program {
    chip: Chip,
    pub(crate) image: Image,
    kernels: HashMap<String, Kernel>,
}

impl Program {
    /// Loads `object` to run on `chip`, which is usually `object.chip()`.
    pub fn load(object: &CodeObject, chip: Chip) -> Result<Self, Error> {
        let own = object.chip();
        // Each generation of the R600 family has encodings of its own.
        if (own.is_r600_family() || chip.is_r600_family()) && own.generation() != chip.generation()
        {
            return Err(Error(format!(
                "it is for {own}, whose code {chip} cannot run"
            )));
        }
        Ok(Self {
            chip,
            image: Image::of_object(object)?,
            kernels: (object.kernels().iter().rev())
                .map(|it| (it.info.name.clone(), it.clone()))
                .collect(),
        })
    }

    /// Loads bare instruction words, to be launched with [`crate::Entry::Words`] or
    /// [`crate::Entry::Shader`].
    pub fn from_words(words: &[u32], chip: Chip) -> Result<Self, Error> {
        Ok(Self {
            chip,
            image: Image::of_words(words)?,
            kernels: HashMap::new(),
        })
    }

    /// The chip that it runs on.
    pub fn chip(&self) -> Chip {
        self.chip
    }

    pub(crate) fn kernel(&self, name: &str) -> Result<&Kernel, Error> {
        let found = self.kernels.get(name);
        found.ok_or_else(|| Error(format!("there is no kernel `{name}`")))
    }

    /// Where code that is set up by hand starts.
    pub(crate) fn start_of(&self, dispatch: &Dispatch) -> Result<u64, Error> {
        match &dispatch.function {
            Some(name) => Ok(self.image.address_of(self.kernel(name)?.entry)),
            None => self.first_instruction(),
        }
    }

    pub(crate) fn first_instruction(&self) -> Result<u64, Error> {
        (self.image.first_instruction()).ok_or_else(|| Error("the program has no code".into()))
    }

    /// Runs one launch. The object's writable data starts afresh each time.
    pub fn run(
        &self,
        dispatch: &Dispatch,
        regions: &mut [Region<'_>],
        options: &Options,
    ) -> Result<Outcome, Error> {
        self.observe(dispatch, regions, options, Observers::default())
    }

    /// Runs one launch for `observers` to follow. If there is any, it takes one thread.
    pub fn observe(
        &self,
        dispatch: &Dispatch,
        regions: &mut [Region<'_>],
        options: &Options,
        observers: Observers<'_>,
    ) -> Result<Outcome, Error> {
        let mut options = options.clone();
        if observers.tracer.is_some() || observers.timer.is_some() {
            options.threads = Some(NonZeroUsize::MIN);
        }
        let loans: Vec<_> = (regions.iter_mut().map(Loan::new)).collect::<Result<_, _>>()?;
        let segments = self.image.segments.iter();
        let data: Vec<_> = (segments.clone().filter_map(Segment::writable_copy)).collect();
        let constant = segments.filter(|segment| !segment.is_writable());
        let allocations = constant.chain(&data).map(Segment::allocation);
        let allocations = allocations.chain(loans.iter().map(Loan::allocation));
        let memory = Memory::new(allocations.collect())?;
        let run = if self.chip.is_r600_family() {
            r600::run
        } else {
            si::run
        };
        run(self, dispatch, &memory, &options, observers)
    }
}

pub(crate) fn check_limit(what: &str, bytes: u32, most: u32, chip: Chip) -> Result<(), Error> {
    if bytes > most {
        return Err(Error(format!(
            "the launch needs {bytes} bytes of {what}, but {chip} has {most}"
        )));
    }
    Ok(())
}
