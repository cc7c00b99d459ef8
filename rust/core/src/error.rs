//! What can go wrong, worded for the Java user.

use std::ffi::CString;
use std::fmt::{self, Display};

use crate::driver::{self, Status, error_code};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// CUDA refused or failed.
    #[error("{0}")]
    Cuda(Box<Failure>),
    /// The caller passed something unusable.
    #[error("{0}")]
    Argument(String),
    /// The object cannot do this in its present state.
    #[error("{0}")]
    State(String),
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub code: u32,
    pub name: String,
    pub message: String,
    /// The compiler's or linker's log.
    pub log: String,
    /// The device is unusable until the process ends.
    pub fault: bool,
}

impl Failure {
    pub(crate) fn new(code: u32, message: impl Display) -> Self {
        Self::named(code, driver::status_name(code), message)
    }

    /// For a status of another library than the driver.
    pub(crate) fn named(code: u32, name: String, message: impl Display) -> Self {
        let message = format!("{message} ({name}, {code})");
        Self { code, name, message, log: String::new(), fault: false }
    }

    /// `attempt` completes the phrase "Could not".
    pub(crate) fn of(status: Status, attempt: impl Display) -> Self {
        let (code, cause) = match status {
            Status::Code(code) => (
                code,
                driver::status_text(code).unwrap_or_else(|| "unrecognized error code".into()),
            ),
            Status::Missing(function) => {
                let version = driver::introduced_in(function);
                let cause = format!("{function} needs a driver for CUDA {version} or later");
                (error_code::CALL_REQUIRES_NEWER_DRIVER, cause)
            }
        };
        Self::new(code, format_args!("Could not {attempt}: {cause}"))
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match self.log.trim_end() {
            "" => Ok(()),
            log => write!(f, "\n{log}"),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Cuda(Box::new(failure))
    }
}

impl Error {
    /// For a failure that cudajvm has found itself, and that leaves the device usable.
    pub fn with_status(status: u32, message: &str) -> Self {
        Failure::new(status, message).into()
    }

    /// CUDA's status, if CUDA failed.
    pub(crate) fn code(&self) -> Option<u32> {
        match self {
            Self::Cuda(failure) => Some(failure.code),
            _ => None,
        }
    }

    pub(crate) fn with_log(mut self, log: &str) -> Self {
        if let Self::Cuda(failure) = &mut self {
            failure.log = log.to_owned();
        }
        self
    }

    /// Adds a sentence to a CUDA failure's message.
    pub(crate) fn with_advice(mut self, advice: impl Display) -> Self {
        if let Self::Cuda(failure) = &mut self {
            failure.message = format!("{}. {advice}", failure.message);
        }
        self
    }
}

/// Text for CUDA, which would silently cut it at a NUL.
pub(crate) fn c_string(text: &str, what: &str) -> Result<CString> {
    CString::new(text)
        .map_err(|_| Error::Argument(format!("The {what} {text:?} contains a NUL character")))
}
