//! The code of a host node.

use std::ffi::c_void;

use crate::device::Device;
use crate::driver::{Raw, sys};
use crate::resource::{Owned, Resource};
use crate::{Result, callback};

type Code = Box<dyn Fn() + Send + Sync>;

pub struct HostFunction {
    code: Raw<Code>,
    owned: Owned,
}

impl Resource for HostFunction {
    fn kind(&self) -> &'static str {
        "host function"
    }

    fn release(&mut self) -> Result<()> {
        self.owned.release()
    }
}

impl HostFunction {
    pub fn new(device: &'static Device, code: impl Fn() + Send + Sync + 'static) -> Self {
        let code = Raw(Box::into_raw(Box::new(Box::new(code) as Code)));
        // A failed wait leaks the code, since the driver might still be running it.
        // SAFETY: this runs once, when no graph holds the code and no launch is left to call it.
        let destroy =
            move || device.wait_idle().map(|()| drop(unsafe { Box::from_raw(code.get()) }));
        Self { code, owned: Owned::new(device, "release a host function", destroy) }
    }

    pub(super) fn parameters(&self) -> sys::CUDA_HOST_NODE_PARAMS {
        sys::CUDA_HOST_NODE_PARAMS { fn_: Some(enter), userData: self.code.0.cast() }
    }
}

unsafe extern "C" fn enter(code: *mut c_void) {
    // SAFETY: the code is freed only after the launches that may call it.
    callback::run(unsafe { &*code.cast::<Code>() });
}
