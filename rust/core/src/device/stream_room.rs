//! Room for streams, so that making one later waits for no kernel.
//!
//! The driver starts with room for about 35 streams. Each time that it needs more, cuStreamCreate waits for
//! all running kernels and stalls every thread (seen on an H200). The room stays when streams are destroyed.
//! Copies and captures make streams of their own, up to 40 and at any time.

use std::ptr::null_mut;

use crate::driver::call;
use crate::driver::sys::CUstream_flags::CU_STREAM_NON_BLOCKING;

/// This gives room for 120. On an H200 it takes 2 ms, and the driver keeps 560 KiB for each.
const STREAMS: usize = 80;

/// The context is current. A failure only leaves less room.
pub(super) fn make() {
    let create = |_| {
        let mut stream = null_mut();
        // SAFETY: the driver writes one handle.
        unsafe { call!(cuStreamCreateWithPriority(&mut stream, CU_STREAM_NON_BLOCKING as u32, 0)) }
            .ok()?;
        Some(stream)
    };
    let streams: Vec<_> = (0..STREAMS).map_while(create).collect();
    // SAFETY: nothing else knows of these streams.
    streams.into_iter().for_each(|it| _ = unsafe { call!(cuStreamDestroy_v2(it)) });
}
