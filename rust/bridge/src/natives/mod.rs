//! The entries of `cudajvm.internal.Native`. Each converts, calls the core and converts back.

mod code;
mod device;
mod graph;
mod host;
mod launch;
mod memory;
mod stream;
mod texture;
mod toolkit;
mod wait;

use cudajvm_core::Result;

use crate::entry::{Entry, entry};
use crate::handles::{self, Handle};
use crate::stack::SpareStack;

pub fn all() -> Vec<Entry> {
    let handles = vec![
        entry("close", handles::close),
        entry("discard", |handle: Handle| -> Result<()> {
            handles::discard(handle);
            Ok(())
        }),
        entry("requireSpareStack", || -> Result<_> { Ok(SpareStack) }),
        entry("share", handles::share),
        entry("openKinds", || -> Result<_> { Ok(handles::table().kinds()) }),
        entry("libraryVersion", || -> Result<_> { Ok(env!("CARGO_PKG_VERSION").to_owned()) }),
    ];
    [
        handles,
        code::all(),
        device::all(),
        graph::all(),
        host::all(),
        launch::all(),
        memory::all(),
        stream::all(),
        texture::all(),
        toolkit::all(),
        wait::all(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
