//! CUDA objects that own what they need. Every call works from any thread. Nothing here knows JNI.

pub mod code;
pub mod device;
pub mod driver;
pub mod error;
pub mod graph;
pub mod image;
pub mod library;
pub mod lock;
pub mod memory;
pub mod platform;
pub mod release;
pub mod stream;
pub mod sync;
pub mod texture;
pub mod toolkit;
mod worker;

pub use error::{Error, Result};
