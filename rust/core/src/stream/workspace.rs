//! Scratch memory for a library's kernels on one stream.

use std::sync::Arc;

use crate::Result;
use crate::device::Device;
use crate::lock::{Mutex, rank};
use crate::memory::Buffer;

/// It is allocated on first need and lasts as long as the stream, whose order keeps its users apart.
#[derive(Default)]
pub(crate) struct Workspace(Mutex<Option<(Arc<Buffer>, usize)>, rank::Workspace>);

impl Workspace {
    /// Lends at least so many bytes for one call. A call may queue several kernels, so the lock keeps
    /// another thread's from coming between them.
    #[inline]
    pub(crate) fn lend<T>(
        &self,
        device: &'static Device,
        bytes: usize,
        call: impl FnOnce(&Arc<Buffer>) -> Result<T>,
    ) -> Result<T> {
        match &mut *self.0.lock() {
            Some((buffer, size)) if *size >= bytes => call(buffer),
            // The release of a smaller one comes after the work that uses it.
            lacking => call(&lacking.insert((Buffer::allocate(device, bytes)?.into(), bytes)).0),
        }
    }
}
