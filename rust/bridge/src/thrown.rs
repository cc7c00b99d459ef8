//! Why an entry failed.

use std::any::Any;

use cudajvm_core::Error;

#[derive(Debug, thiserror::Error)]
pub enum Thrown {
    #[error(transparent)]
    Core(#[from] Error),
    #[error("A JNI call of cudajvm failed: {0}")]
    Jni(Box<jni::errors::Error>),
    #[error("cudajvm's native library has a bug: {0}")]
    Panic(String),
}

impl From<jni::errors::Error> for Thrown {
    fn from(error: jni::errors::Error) -> Self {
        Self::Jni(Box::new(error))
    }
}

impl From<std::convert::Infallible> for Thrown {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}

impl Thrown {
    pub fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Self::Panic(text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic").into())
    }
}
