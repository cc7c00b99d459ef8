//! CUDA objects that own what they need. Every call works from any thread. Nothing here knows JNI.

mod append_list;
mod callback;

mod context;
pub mod device;
mod driver;
pub mod error;
pub mod event;
pub mod function;
mod gate;
pub mod graph;
pub mod host_memory;
pub mod image;
pub mod jit;
pub mod launch;
pub mod linker;
pub mod memory;
mod missing_name;
pub mod module;

pub mod pool;
pub mod resource;
mod role;
pub mod staging;
pub mod stream;
pub mod system;
pub mod texture;
pub mod toolkit;
mod usage;
mod worker;

pub use error::{Error, Result};
