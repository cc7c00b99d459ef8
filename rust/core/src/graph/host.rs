//! The Java callback that a host node runs.

use std::ffi::c_void;

use crate::device::Device;
use crate::driver::{Raw, sys};
use crate::release::resource::Resource;
use crate::release::{Owned, ReleasePolicy, Users};
use crate::stream::callback;

type Code = Box<dyn Fn() + Send + Sync>;

pub struct HostFunction {
    code: Raw<Code>,
    _owned: Owned,
}

impl Resource for HostFunction {
    fn kind(&self) -> &'static str {
        "host function"
    }
}

impl HostFunction {
    pub fn new(device: &'static Device, code: impl Fn() + Send + Sync + 'static) -> Self {
        let code = Raw(Box::into_raw(Box::new(Box::new(code) as Code)));
        let destroy = move |is_unused| {
            // A failed wait leaks the code, since the driver might still be running it.
            if is_unused {
                // SAFETY: this runs once, when no graph holds the code and no launch can call it.
                drop(unsafe { Box::from_raw(code.get()) });
            }
            Ok(())
        };
        let policy = ReleasePolicy::after(Users::Peers);
        Self { code, _owned: Owned::new(device, "release a host function", policy, destroy) }
    }

    pub(super) fn parameters(&self) -> sys::CUDA_HOST_NODE_PARAMS {
        sys::CUDA_HOST_NODE_PARAMS { fn_: Some(enter), userData: self.code.0.cast() }
    }
}

unsafe extern "C" fn enter(code: *mut c_void) {
    // SAFETY: the code is freed only after the launches that may call it.
    callback::run(unsafe { &*code.cast::<Code>() });
}
