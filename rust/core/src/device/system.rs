//! Finding the driver and its devices, once.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Once, OnceLock};

use crate::Result;
use crate::device::Device;
use crate::driver::{self, Status, call, error_code};
use crate::error::Failure;
use crate::platform::DRIVER_LIBRARY;

const OLDEST_DRIVER: i32 = 12_000;

/// The environment variables that can keep the driver from starting, and what each must be.
const SETTINGS: [(&str, &str); 5] = [
    ("CUDA_VISIBLE_DEVICES", "list the ordinals or UUIDs of GPUs that exist, each once"),
    ("CUDA_DEVICE_ORDER", "be FASTEST_FIRST or PCI_BUS_ID"),
    ("CUDA_MPS_PIPE_DIRECTORY", "be the folder of a running MPS server"),
    ("CUDA_FABRIC_INIT_TIMEOUT_MS", "leave the NVLink fabric time to start"),
    ("LD_LIBRARY_PATH", "not lead to a libcuda of another version than the kernel module"),
];

pub struct System {
    /// 1000 × major + 10 × minor.
    pub driver_version: i32,
    pub devices: Vec<Device>,
}

/// The driver and at least one device, or why there are none. The answer never changes.
pub fn system() -> Result<&'static System> {
    static SYSTEM: OnceLock<Result<System, Failure>> = OnceLock::new();
    SYSTEM.get_or_init(discover).as_ref().map_err(|failure| failure.clone().into())
}

pub fn device(ordinal: i32) -> Result<&'static Device> {
    let devices = &system()?.devices;
    usize::try_from(ordinal).ok().and_then(|index| devices.get(index)).ok_or_else(|| {
        let last = devices.len() - 1;
        let message = format!("There is no device {ordinal}: the ordinals run from 0 to {last}");
        Failure::new(error_code::INVALID_DEVICE, message).into()
    })
}

/// Fails if the driver is older than this. It is for features that no missing function would reveal.
pub fn require(version: i32, attempt: &str) -> Result<()> {
    if system()?.driver_version >= version {
        return Ok(());
    }
    let message =
        format!("Could not {attempt}: it needs a driver for CUDA {} or later", dotted(version));
    Err(Failure::new(error_code::CALL_REQUIRES_NEWER_DRIVER, message).into())
}

fn dotted(version: i32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

/// The driver's description of a status, or nothing if there is no driver or it does not know it.
pub fn status_text(status: u32) -> Option<String> {
    driver::status_text(status)
}

static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Makes [`is_exiting`] work. The driver has started, so it is torn down after this flag is set.
pub fn watch_for_exit() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }
    extern "C" fn note_exit() {
        IS_EXITING.store(true, Relaxed);
    }
    static WATCHING: Once = Once::new();
    // Without the handler our threads only run a little longer.
    WATCHING.call_once(|| _ = atexit(note_exit));
}

pub fn is_exiting() -> bool {
    IS_EXITING.load(Relaxed)
}

fn discover() -> Result<System, Failure> {
    driver::library().map_err(no_driver)?;
    let mut driver_version = 0;
    // SAFETY: the driver writes one int; this call needs no cuInit.
    unsafe { call!(cuDriverGetVersion(&mut driver_version)) }.map_err(not_started)?;
    if driver_version < OLDEST_DRIVER {
        let supported = dotted(driver_version);
        let message = format!(
            "The NVIDIA driver is too old: it supports CUDA {supported}, and cudajvm needs \
             12.0 or later. Install driver 525 or later"
        );
        return Err(Failure::new(error_code::CALL_REQUIRES_NEWER_DRIVER, message));
    }
    let mut count = 0;
    // SAFETY: the driver writes one int.
    unsafe { call!(cuInit(0)).and_then(|()| call!(cuDeviceGetCount(&mut count))) }
        .map_err(not_started)?;
    if count <= 0 {
        return Err(not_started(Status::Code(error_code::NO_DEVICE)));
    }
    let devices = (0..count).map(Device::new).collect::<Result<_, _>>().map_err(not_started)?;
    Ok(System { driver_version, devices })
}

fn no_driver(cause: &str) -> Failure {
    let message = format!(
        "No NVIDIA driver was found: {cause}. Install one, or in a container pass the GPU in"
    );
    Failure::new(error_code::NO_DEVICE, message)
}

fn not_started(status: Status) -> Failure {
    let mut failure = describe(status);
    // The two statuses of a libcuda that does not fit the kernel module.
    let is_mismatch = matches!(failure.code, 803 | 804);
    for (name, rule) in SETTINGS {
        if let Some(value) = std::env::var_os(name)
            && is_mismatch == (name == "LD_LIBRARY_PATH")
        {
            failure.message += &format!(". {name} is {value:?}, and must {rule}");
        }
    }
    failure
}

fn describe(status: Status) -> Failure {
    match status {
        Status::Code(error_code::STUB_LIBRARY) => {
            no_driver(&format!("{DRIVER_LIBRARY} on the library path is a toolkit's stub"))
        }
        Status::Code(error_code::NO_DEVICE) => Failure::new(
            error_code::NO_DEVICE,
            "The NVIDIA driver sees no CUDA device. Check nvidia-smi and CUDA_VISIBLE_DEVICES",
        ),
        other => Failure::of(other, "start the NVIDIA driver"),
    }
}
