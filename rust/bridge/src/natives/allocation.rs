//! What Java tells the state of an allocation. Another library's memory has none.

use cudajvm_core::Result;
use cudajvm_core::memory::allocation::Owner;
use cudajvm_core::sync::wait::Wait;

use crate::entry::{Entry, entry};

pub fn all() -> Vec<Entry> {
    vec![
        entry("allocationExpose", |owner: Owner| {
            owner.allocation().map_or(Ok(Wait::OVER), |it| it.expose())
        }),
        entry("allocationAwaitRelease", |owner: Owner| -> Result<()> {
            owner.allocation().inspect(|it| it.await_release());
            Ok(())
        }),
        entry("allocationPredecessors", |owner: Owner| -> Result<_> {
            Ok(owner.allocation().map(|it| it.predecessors().to_words()))
        }),
        entry("allocationAddPointer", add_pointer),
        entry("allocationRemovePointer", |holder: Owner, key: usize| -> Result<()> {
            holder.allocation().inspect(|it| it.whole().remove_pointer(key));
            Ok(())
        }),
    ]
}

/// With a key, the pointee is what `source` points to under that. Gives 0 if nothing is to be kept alive.
fn add_pointer(holder: Owner, source: Owner, key: usize) -> Result<usize> {
    let Some(source) = source.allocation() else { return Ok(0) };
    let Some(pointee) = (if key == 0 { Some(source.clone()) } else { source.whole().pointee(key) })
    else {
        return Ok(0);
    };
    match holder.allocation() {
        Some(holder) => Ok(holder.whole().add_pointer(&pointee)),
        None => pointee.expose_now().map(|()| 0),
    }
}
