use std::sync::Arc;

use cudajvm_core::device::Device;
use cudajvm_core::memory::Address;
use cudajvm_core::memory::allocation::Owner;
use cudajvm_core::memory::ipc::{self, IpcHandle};
use cudajvm_core::stream::event::Event;
use cudajvm_core::{Error, Result};

use crate::entry::{Entry, entry};
use crate::handles;
use crate::record::record;

type Gpu = &'static Device;

record! {
    #[crosses(IntoJava)]
    struct ExportedMemory { handle: Vec<u8>, offset: u64, size: usize }
}

pub fn all() -> Vec<Entry> {
    vec![
        entry("ipcExportMemory", |device: Gpu, _held: Owner, address: Address| {
            let exported = ipc::export_memory(device, address);
            exported.map(|(handle, offset, size)| ExportedMemory {
                handle: handle.into(),
                offset,
                size,
            })
        }),
        entry("ipcOpenMemory", |device: Gpu, handle: Vec<u8>, bytes: usize| {
            ipc::open_memory(device, whole(handle)?, bytes).map(handles::open)
        }),
        entry("ipcExportEvent", |event: Arc<Event>| ipc::export_event(&event).map(Vec::from)),
        entry("ipcOpenEvent", |device: Gpu, handle: Vec<u8>| {
            ipc::open_event(device, whole(handle)?).map(handles::open)
        }),
    ]
}

fn whole(handle: Vec<u8>) -> Result<IpcHandle> {
    handle.try_into().map_err(|_| Error::Argument("The driver's handle has 64 bytes".into()))
}
