//! Why a script, or one of its ops, came to nothing.

use std::io;

use crate::Error;

/// Why a script did not run to its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// A line is no valid op.
    #[error("line {line}: {cause}")]
    Invalid {
        /// Its number, from 1.
        line: u64,
        /// What is wrong with it.
        cause: String,
    },
    /// A frame broke a rule, which is a bug in the engine.
    #[error("{0}")]
    Violation(String),
    /// The world could not start, or stopped.
    #[error(transparent)]
    World(crate::Error),
    /// The script could not be read.
    #[error("cannot read the script: {0}")]
    Read(io::Error),
    /// The output could not be written.
    #[error("cannot write the output: {0}")]
    Write(io::Error),
}

/// Why an op had no effect.
pub(super) enum Trouble {
    /// The world said no, and the run goes on.
    Refused(String),
    Invalid(String),
    Fatal(ReplayError),
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Trouble {
        match error {
            Error::Stopped { .. } => Trouble::Fatal(ReplayError::World(error)),
            _ => Trouble::Refused(error.to_string()),
        }
    }
}

pub(super) fn invalid(cause: impl ToString) -> Trouble {
    Trouble::Invalid(cause.to_string())
}
