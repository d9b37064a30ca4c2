//! The parts of the checks that do not depend on the instruction set.

pub(crate) mod excuses;
pub(crate) mod races;
pub(crate) mod shadow;
pub(crate) mod taint;
