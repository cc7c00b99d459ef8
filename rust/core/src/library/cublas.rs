//! Calling cuBLAS, and its handles. As with the driver, cudarc supplies only the prototypes.

use std::sync::OnceLock;

use crate::device::Device;
use crate::device::PerDevice;
use crate::driver::{self, Raw, StatusEnum, error_code};
use crate::error::Failure;
use crate::lock::{Mutex, rank};
use crate::memory::Address;
use crate::toolkit::{CUBLAS, Tool};
use crate::{Error, Result, platform};
pub(crate) use cudarc::cublas::sys;
pub(crate) use cudarc::cublaslt::sys as lt;

/// cuBLASLt, which cuBLAS has loaded by the time that it is open itself.
static LT: Tool =
    Tool::new("cuBLASLt", "cublasLtMatmul", |function| vec![function.into()], |_| Ok(()));

impl StatusEnum for sys::cublasStatus_t {}
impl StatusEnum for lt::cublasStatus_t {}

const ALLOC_FAILED: u32 = sys::cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED as u32;

/// Looks a function up once.
#[inline]
pub(crate) fn address(known: &OnceLock<usize>, function: &str) -> Result<usize> {
    if let Some(&address) = known.get() {
        return Ok(address);
    }
    let mut library = CUBLAS.opened()?;
    if function.starts_with("cublasLt") {
        LT.open(&platform::cublas_lt(&library.path))?;
        library = LT.opened()?;
    }
    library.address(function).map(|it| *known.get_or_init(|| it as usize))
}

/// Calls a function of cuBLAS, or with `lt::` of cuBLASLt, in the device's context, and gives a
/// `Result`. Needs an `unsafe` block.
macro_rules! cublas {
    ($device:expr, $name:ident($($arg:expr),* $(,)?)) => {
        $crate::library::cublas::cublas!($device, sys::$name($($arg),*))
    };
    ($device:expr, $library:ident::$name:ident($($arg:expr),* $(,)?)) => {{
        use $crate::driver::Prototype;
        use $crate::library::cublas::{address, failure};
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let prototype: unsafe fn($($crate::driver::call!(@infer $arg)),*) -> _ =
            $crate::library::cublas::$library::$name;
        address(&ADDRESS, stringify!($name)).and_then(|at| match prototype.at(at)($($arg),*) {
            0 => Ok(()),
            status => Err(failure($device, stringify!($name), status)),
        })
    }};
}
pub(crate) use cublas;

/// cuBLAS reports a fault of earlier work, and a lack of memory, in words of its own.
#[cold]
pub(crate) fn failure(device: &'static Device, function: &str, status: u32) -> Error {
    let attempt = format!("call {function}");
    if let Err(fault) = device.run(&attempt, || device.default_stream().query()) {
        return fault;
    } else if status == ALLOC_FAILED {
        return device.error(error_code::OUT_OF_MEMORY, &attempt);
    }
    let text = |describer| {
        driver::text(|text| {
            // SAFETY: both functions take any status, and give a string that cuBLAS keeps.
            unsafe {
                if let Ok(address) = CUBLAS.opened().and_then(|it| it.address(describer)) {
                    let describe: unsafe extern "C" fn(u32) -> _ = std::mem::transmute(address);
                    *text = describe(status);
                }
            }
            Ok(())
        })
        .unwrap_or_default()
    };
    let message = format!("Could not {attempt}: {}", text("cublasGetStatusString"));
    Failure::named(status, text("cublasGetStatusName"), message).into()
}

/// What a handle must be told before a call.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Settings {
    /// A CUstream.
    pub stream: usize,
    pub workspace: (Address, usize),
    pub pointer_mode: sys::cublasPointerMode_t,
}

struct Handle {
    raw: Raw<sys::cublasContext>,
    settings: Option<Settings>,
}

/// A device's handles that no thread is using. They are kept for good: making one is slow, and
/// destroying one waits for the whole device.
#[derive(Default)]
pub(crate) struct Handles {
    idle: Mutex<Vec<Handle>>,
    /// So that a burst of threads shares the first few handles, instead of making one each.
    creating: Mutex<(), rank::FirstUse>,
}

static HANDLES: PerDevice<Handles> = PerDevice::new();

impl Handles {
    /// Lends a handle for one call.
    ///
    /// # Safety
    /// The device's context is current, and the stream and the workspace last as long as the call's work.
    #[inline]
    pub(crate) unsafe fn lend(
        device: &'static Device,
        settings: Settings,
        call: impl FnOnce(sys::cublasHandle_t) -> Result<()>,
    ) -> Result<()> {
        let idle = HANDLES.of(device).idle.lock().pop();
        let mut handle = idle.map_or_else(|| Self::create(device), Ok)?;
        // SAFETY: the caller keeps the stream and the workspace.
        let result = unsafe { handle.apply(device, settings) }.and_then(|()| call(handle.raw.0));
        HANDLES.of(device).idle.lock().push(handle);
        result
    }

    #[cold]
    fn create(device: &'static Device) -> Result<Handle> {
        let _alone = HANDLES.of(device).creating.lock();
        if let Some(returned) = HANDLES.of(device).idle.lock().pop() {
            return Ok(returned);
        }
        let mut raw = std::ptr::null_mut();
        // Otherwise a product of 16-bit floats may add its partial sums in 16 bits.
        let mode = sys::cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
        // SAFETY: cuBLAS writes one handle, which no other thread has yet.
        unsafe {
            cublas!(device, cublasCreate_v2(&mut raw))?;
            cublas!(device, cublasSetMathMode(raw, mode))?;
        }
        Ok(Handle { raw: Raw(raw), settings: None })
    }
}

impl Handle {
    /// # Safety
    /// As for [`Handles::lend`].
    #[inline]
    unsafe fn apply(&mut self, device: &'static Device, settings: Settings) -> Result<()> {
        if self.settings.take() != Some(settings) {
            let (raw, (workspace, bytes)) = (self.raw.0, settings.workspace);
            // SAFETY: no other thread has the handle. Setting the stream resets the workspace.
            unsafe {
                cublas!(device, cublasSetStream_v2(raw, settings.stream as _))?;
                cublas!(device, cublasSetWorkspace_v2(raw, workspace as _, bytes))?;
                cublas!(device, cublasSetPointerMode_v2(raw, settings.pointer_mode))?;
            }
        }
        self.settings = Some(settings);
        Ok(())
    }
}
