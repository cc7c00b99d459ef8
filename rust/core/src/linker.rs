//! The driver's linker.

use std::ffi::CString;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::device::Device;
use crate::driver::sys::CUjitInputType::*;
use crate::driver::{Raw, call, sys};
use crate::error::c_string;
use crate::image::{Image, Kind};
use crate::jit::{JitOptions, JitReport};
use crate::resource::{Owned, Resource};
use crate::{Error, Result};

pub struct Linker {
    device: &'static Device,
    raw: Raw<sys::CUlinkState_st>,
    /// The lock also keeps two threads out of the driver's link state.
    lent: Arc<Mutex<Lent>>,
    owned: Owned,
}

/// What the driver may point into until the link state is destroyed.
struct Lent {
    options: JitOptions,
    names: Vec<CString>,
}

impl Resource for Linker {
    fn kind(&self) -> &'static str {
        "linker"
    }

    fn release(&mut self) -> Result<()> {
        self.owned.release()
    }
}

impl Linker {
    pub fn create(device: &'static Device, mut options: JitOptions) -> Result<Self> {
        let (count, keys, values) = options.as_arguments();
        // SAFETY: the arrays hold `count` options, and `destroy` keeps them alive to the end.
        let raw = device.get(format_args!("create a linker on {device}"), |raw| unsafe {
            call!(cuLinkCreate_v2(count, keys, values, raw))
        });
        let raw = Raw(raw.map_err(|error| options.explain(error))?);
        let lent = Arc::new(Mutex::new(Lent { options, names: Vec::new() }));
        let kept = Arc::clone(&lent);
        let destroy = move || {
            let _kept = kept;
            // SAFETY: this runs once, when no one can use the link state.
            unsafe { call!(cuLinkDestroy(raw.get())) }
        };
        Ok(Self { device, raw, lent, owned: Owned::new(device, "destroy a linker", destroy) })
    }

    pub fn add(&self, image: &Image, name: &str, options: &mut JitOptions) -> Result<()> {
        let input = match image.kind() {
            Kind::Ptx => CU_JIT_INPUT_PTX,
            Kind::Cubin => CU_JIT_INPUT_CUBIN,
            Kind::Fatbin => CU_JIT_INPUT_FATBINARY,
            Kind::Object => CU_JIT_INPUT_OBJECT,
            Kind::Library => CU_JIT_INPUT_LIBRARY,
            Kind::LtoIr => {
                let message = format!("{name} is LTO-IR, which the driver's linker does not take");
                return Err(Error::Argument(message));
            }
        };
        let c_name = c_string(name, "input name")?;
        let bytes = image.for_driver();
        let (count, keys, values) = options.as_arguments();
        let mut lent = self.lent.lock();
        // SAFETY: the image was checked, the arrays hold `count` options, and the lock is held.
        let added = self.device.run(format_args!("add {name} to the link"), || unsafe {
            let (data, size) = (bytes.as_ptr().cast_mut(), bytes.size());
            call!(cuLinkAddData_v2(
                self.raw.0,
                input,
                data,
                size,
                c_name.as_ptr(),
                count,
                keys,
                values
            ))
        });
        lent.names.push(c_name);
        added.map_err(|error| lent.options.explain(error))
    }

    /// Links the inputs and copies the cubin out of the link state.
    pub fn complete(&self) -> Result<Vec<u8>> {
        let lent = self.lent.lock();
        let cubin = self.device.run("link", || {
            let (mut cubin, mut size) = (std::ptr::null_mut(), 0);
            // SAFETY: the lock is held, and the driver writes a pointer and a size.
            unsafe { call!(cuLinkComplete(self.raw.0, &mut cubin, &mut size)) }?;
            if cubin.is_null() {
                return Ok(Vec::new());
            }
            // SAFETY: the link state owns these bytes, and the lock keeps it from changing.
            Ok(unsafe { std::slice::from_raw_parts(cubin.cast::<u8>(), size) }.to_vec())
        });
        cubin.map_err(|error| lent.options.explain(error))
    }

    pub fn report(&self) -> JitReport {
        self.lent.lock().options.report()
    }
}
