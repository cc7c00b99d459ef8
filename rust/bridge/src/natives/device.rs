use cudajvm_core::device::Device;
use cudajvm_core::device::system::{self, system};
use cudajvm_core::{Error, Result};

use crate::entry::{Entry, entry};
use crate::record::record;

type Gpu = &'static Device;

record! {
    #[crosses(IntoJava)]
    struct PriorityRange { least: i32, greatest: i32 }
}

pub fn all() -> Vec<Entry> {
    vec![
        entry("systemDriverVersion", || system().map(|system| system.driver_version)),
        entry("systemDeviceCount", || system().map(|system| system.devices.len() as i32)),
        entry("systemStatusText", |status: u32| -> Result<_> { Ok(system::status_text(status)) }),
        entry("systemRequire", |version: i32, attempt: String| system::require(version, &attempt)),
        entry("systemRaise", |status: u32, message: String| -> Result<()> {
            Err(Error::with_status(status, &message))
        }),
        entry("deviceCheck", |_: Gpu| -> Result<()> { Ok(()) }),
        entry("deviceRaise", |device: Gpu, status: u32, attempt: String| -> Result<()> {
            Err(device.error(status, &attempt))
        }),
        entry("deviceContextHandle", |device: Gpu| device.context_handle()),
        entry("deviceName", |device: Gpu| device.name()),
        entry("deviceUuid", |device: Gpu| device.uuid().map(Vec::from)),
        entry("deviceAttribute", |device: Gpu, attribute: i32| device.attribute(attribute)),
        entry("deviceTotalMemory", |device: Gpu| device.total_memory()),
        entry("deviceFreeMemory", |device: Gpu| device.free_memory()),
        entry("deviceLimit", |device: Gpu, limit: u32| device.limit(limit)),
        entry("deviceSetLimit", |device: Gpu, limit: u32, to: usize| device.set_limit(limit, to)),
        entry("deviceResetPersistingCache", |device: Gpu| device.reset_persisting_cache()),
        entry("deviceCacheConfig", |device: Gpu| device.cache_config()),
        entry("deviceSetCacheConfig", |device: Gpu, config: u32| device.set_cache_config(config)),
        entry("deviceSharedBankConfig", |device: Gpu| device.shared_bank_config()),
        entry("deviceSetSharedBankConfig", |device: Gpu, config: u32| {
            device.set_shared_bank_config(config)
        }),
        entry("deviceStreamPriorities", |device: Gpu| {
            device.stream_priorities().map(|[least, greatest]| PriorityRange { least, greatest })
        }),
        entry("deviceSynchronize", |device: Gpu| device.synchronize()),
        entry("deviceWaitOutsideDriver", |device: Gpu| device.wait_outside_driver()),
        entry("deviceCheckContext", |device: Gpu| device.check_context()),
        entry("deviceLinearTextureWidth", |device: Gpu, format: u32, channels: u32| {
            device.linear_texture_width(format, channels)
        }),
        entry("deviceRevokePeerAccess", |device: Gpu, peer: Gpu| device.revoke_peer_access(peer)),
        entry("deviceCanAccessPeer", |device: Gpu, peer: Gpu| device.can_access_peer(peer)),
        entry("deviceEnablePeerAccess", |device: Gpu, peer: Gpu| device.enable_peer_access(peer)),
        entry("deviceDisablePeerAccess", |device: Gpu, peer: Gpu| device.disable_peer_access(peer)),
        entry("deviceHasPeerAccess", |device: Gpu, peer: Gpu| -> Result<_> {
            Ok(device.has_peer_access(peer))
        }),
    ]
}
