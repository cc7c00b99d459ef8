//! CUDA objects that own what they need. Every call works from any thread. Nothing here knows JNI.

mod append_list;
pub mod backlog;
pub mod blas;
mod callback;
mod capture_lock;
mod context;
pub mod device;
mod driver;
pub mod error;
pub mod event;
mod fence;
mod flush;
pub mod function;

pub mod graph;
pub mod heap;
pub mod host_memory;
pub mod host_range;
pub mod image;
pub mod jit;
pub mod launch;
mod layout;
pub mod linker;
mod mark;
pub mod memory;
mod missing_name;
pub mod module;
pub mod pool;
mod release;
pub mod resource;
pub mod scope;
pub mod scope_guard;
mod snapshot;
pub mod staging;
pub mod stream;
mod stream_ref;
pub mod system;
pub mod texture;
pub mod thread_state;
pub mod toolkit;
pub mod transfer;
mod usage;
pub mod wait;
mod worker;
mod workspace;

pub use error::{Error, Result};
