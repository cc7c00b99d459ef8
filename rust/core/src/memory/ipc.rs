//! Memory and events that other processes use too.

use crate::device::Device;
use crate::driver::sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
use crate::driver::{call, error_code, sys};
use crate::memory::{Address, Buffer};
use crate::release::{Owned, ReleasePolicy, Users};
use crate::stream::event::Event;
use crate::{Error, Result};

/// What the driver gives for memory or an event.
pub type IpcHandle = [u8; 64];

/// The handle of the allocation around an address, the address's offset in that, and its size.
pub fn export_memory(device: &Device, address: Address) -> Result<(IpcHandle, u64, usize)> {
    let (mut handle, mut base, mut size) = (sys::CUipcMemHandle { reserved: [0; 64] }, 0, 0);
    // SAFETY: the driver checks the address, and writes one value to each place.
    device.run("export memory", || unsafe {
        call!(cuMemGetAddressRange_v2(&mut base, &mut size, address))?;
        call!(cuIpcGetMemHandle(&mut handle, base))
    })?;
    Ok((handle.reserved.map(|it| it.to_ne_bytes()[0]), address - base, size))
}

/// Maps another process's allocation, which must have at least so many bytes.
pub fn open_memory(device: &'static Device, handle: IpcHandle, bytes: usize) -> Result<Buffer> {
    let (handle, attempt) =
        (sys::CUipcMemHandle { reserved: handle.map(|it| it as _) }, "open shared memory");
    // SAFETY: the driver writes one address.
    let address = device
        .get(attempt, |out| unsafe {
            call!(cuIpcOpenMemHandle_v2(out, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32))
        })
        .map_err(explain)?;
    // SAFETY: this runs once, after the work that uses the memory.
    let close = move |_| unsafe { call!(cuIpcCloseMemHandle(address)) };
    // The exporter may free the memory as soon as it hears of the close.
    let policy = ReleasePolicy::awaited(Users::Peers);
    let buffer =
        Buffer::of(device, address, Owned::new(device, "close shared memory", policy, close));
    // Any stream may have waited for the other process's work.
    buffer.root.expose_now()?;
    // SAFETY: the driver writes one value to each place.
    let size = device
        .get(attempt, |size| unsafe { call!(cuMemGetAddressRange_v2(&mut 0, size, address)) })?;
    if bytes > size {
        return Err(Error::Argument(format!(
            "The handle's offset and size reach to byte {bytes}, but its allocation has only {size}"
        )));
    }
    Ok(buffer)
}

pub fn export_event(event: &Event) -> Result<IpcHandle> {
    let mut handle = sys::CUipcEventHandle { reserved: [0; 64] };
    // SAFETY: the event is borrowed, and the driver writes one handle.
    let export = || unsafe { call!(cuIpcGetEventHandle(&mut handle, event.raw())) };
    event.device().run("export an event", export).map_err(|error| match error.code() {
        Some(error_code::INVALID_VALUE | error_code::INVALID_HANDLE) => {
            error.with_advice("It must come from CudaEvent.createInterprocess, in this process")
        }
        _ => error,
    })?;
    Ok(handle.reserved.map(|it| it.to_ne_bytes()[0]))
}

pub fn open_event(device: &'static Device, handle: IpcHandle) -> Result<Event> {
    let handle = sys::CUipcEventHandle { reserved: handle.map(|it| it as _) };
    // SAFETY: the driver writes one handle.
    let raw = device
        .get("open a shared event", |out| unsafe { call!(cuIpcOpenEventHandle(out, handle)) });
    Ok(Event::owning(device, raw.map_err(explain)?))
}

fn explain(error: Error) -> Error {
    match error.code() {
        Some(error_code::INVALID_VALUE | error_code::INVALID_CONTEXT | error_code::INVALID_HANDLE | error_code::MAP_FAILED) => error.with_advice(
            "The handle must come from another process on this machine, which still has the object open",
        ),
        _ => error,
    }
}
