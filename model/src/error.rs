//! The one error type: a cause, a way out, and the file concerned.

use std::fmt;

/// Why an input could not be used. The text names the cause and the way out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn error(message: impl Into<String>) -> Error {
    Error { message: message.into() }
}

/// Names the file or thing that an error is about.
pub fn about<E: fmt::Display>(subject: impl fmt::Display) -> impl FnOnce(E) -> Error {
    move |cause| error(format!("{subject}: {cause}"))
}

macro_rules! bail {
    ($($arg:tt)*) => { return Err($crate::error::error(format!($($arg)*))) };
}
pub(crate) use bail;
