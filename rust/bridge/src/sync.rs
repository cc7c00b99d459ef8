//! What `hazard.rs` is built from. The model check in tests/loom puts loom's types in their place.

pub use std::sync::atomic::{AtomicI64, AtomicU8, AtomicUsize};

pub use cudajvm_core::lock::Mutex;
