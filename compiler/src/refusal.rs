//! Why a kernel cannot be compiled.

use wavestep_ir::{Function, Location};

use crate::{CompileError, ErrorKind};

/// A pass's reason to give up on a kernel.
#[derive(Debug)]
pub struct Refusal {
    pub message: String,
    pub location: Option<Location>,
    pub kind: ErrorKind,
}

pub type Result<T> = std::result::Result<T, Refusal>;

impl Refusal {
    pub fn unsupported(what: impl std::fmt::Display, location: Option<Location>) -> Self {
        Self {
            message: format!("the backend does not support {what}"),
            location,
            kind: ErrorKind::Unsupported,
        }
    }

    pub fn invalid(message: String, location: Option<Location>) -> Self {
        Self {
            message,
            location,
            kind: ErrorKind::Invalid,
        }
    }

    pub fn too_few_registers(message: String, location: Option<Location>) -> Self {
        Self {
            kind: ErrorKind::TooFewRegisters,
            ..Self::invalid(message, location)
        }
    }

    /// A fault of the backend's own, which one of its checks has caught.
    pub fn internal(what: impl std::fmt::Display) -> Self {
        Self {
            message: format!("internal error of the backend: {what}"),
            location: None,
            kind: ErrorKind::Unsupported,
        }
    }

    /// The error for the user, which is placed at `kernel` if nowhere else.
    pub fn about(self, kernel: Option<&Function>) -> CompileError {
        let location = self.location.or(kernel.and_then(|kernel| kernel.location));
        CompileError {
            kernel: kernel.map(|kernel| kernel.name.clone()),
            message: self.message,
            location,
            kind: self.kind,
        }
    }
}

impl From<wavestep_isa::object::ObjectError> for Refusal {
    fn from(error: wavestep_isa::object::ObjectError) -> Self {
        Self::invalid(error.to_string(), None)
    }
}
