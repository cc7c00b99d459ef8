//! The driver's linker. All calls for one link run on its own worker.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Arc;

use crate::code::jit::{JitOptions, JitReport};
use crate::device::Device;
use crate::driver::sys::CUjitInputType::*;
use crate::driver::thread_state::refuse_in_callback;
use crate::driver::{Outcome, Raw, call, error_code, sys};
use crate::error::c_string;
use crate::image::{Annotation, Image, Kind, annotations};
use crate::lock::{Mutex, rank};
use crate::release::resource::Resource;
use crate::release::{Owned, ReleasePolicy};
use crate::sync::wait::Wait;
use crate::worker::Worker;
use crate::{Error, Result};

pub struct Linker {
    device: &'static Device,
    raw: Raw<sys::CUlinkState_st>,
    /// The lock is held for each step, so the logs are not read while the driver writes them.
    needs: Arc<Mutex<Needs, rank::Object>>,
    /// The result, once there is one. It is locked before `needs`.
    cubin: Mutex<Option<Vec<u8>>, rank::LinkOutput>,
    owned: Owned,
}

/// What must last until the link state is destroyed.
struct Needs {
    worker: Worker,
    options: JitOptions,
    names: Vec<CString>,
    /// The annotations of each input.
    annotations: Vec<Vec<Annotation>>,
}

impl Resource for Linker {
    fn kind(&self) -> &'static str {
        "linker"
    }

    fn release(&mut self) -> Result<Wait> {
        self.owned.release()
    }
}

impl Linker {
    pub fn create(device: &'static Device, mut options: JitOptions) -> Result<Self> {
        let worker = Worker::start()?;
        let create = || {
            let ((count, keys, values), mut raw) = (options.as_arguments(), null_mut());
            // SAFETY: the arrays hold `count` options, and `destroy` keeps them alive to the end.
            unsafe { call!(cuLinkCreate_v2(count, keys, values, &mut raw)) }.map(|()| Raw(raw))
        };
        let raw = device
            .run(format_args!("create a linker on {device}"), || device.hand_to(&worker, create))
            .map_err(|error| options.explain(error))?;
        let needs = Arc::new(Mutex::new(Needs {
            worker,
            options,
            names: Vec::new(),
            annotations: Vec::new(),
        }));
        let kept = Arc::clone(&needs);
        let destroy = move |_| {
            // SAFETY: this runs once, when no one can use the link state.
            device.hand_to(&kept.lock().worker, || unsafe { call!(cuLinkDestroy(raw.get())) })
        };
        Ok(Self {
            device,
            raw,
            needs,
            cubin: Mutex::new(None),
            owned: Owned::new(device, "destroy a linker", ReleasePolicy::AT_ONCE, destroy),
        })
    }

    pub fn add(&self, image: &Image, name: &str, options: &mut JitOptions) -> Result<()> {
        let input = match image.kind() {
            Kind::Ptx => CU_JIT_INPUT_PTX,
            Kind::Cubin => CU_JIT_INPUT_CUBIN,
            Kind::Fatbin => CU_JIT_INPUT_FATBINARY,
            Kind::Object => CU_JIT_INPUT_OBJECT,
            Kind::Library => CU_JIT_INPUT_LIBRARY,
            Kind::LtoIr => {
                let message = format!("{name} is LTO-IR, which needs CudaLtoLinker");
                return Err(Error::Argument(message));
            }
        };
        let (c_name, bytes) = (c_string(name, "input name")?, image.for_driver());
        refuse_in_callback(&"add to a link")?;
        let mut cubin = self.cubin.lock();
        let added = self.step(&format!("add {name} to the link"), |link| {
            let (count, keys, values) = options.as_arguments();
            let (data, size, name) = (bytes.as_ptr().cast_mut(), bytes.size(), c_name.as_ptr());
            // SAFETY: the image was checked, and the arrays hold `count` options.
            unsafe { call!(cuLinkAddData_v2(link, input, data, size, name, count, keys, values)) }
        });
        self.needs.lock().names.push(c_name);
        if added.is_ok() {
            *cubin = None;
            self.needs.lock().annotations.push(image.contents().annotations.clone());
        }
        added.map_err(|error| match error.code() {
            Some(error_code::NO_BINARY_FOR_GPU) if image.would_be_dropped(self.device.architecture()) => {
 error.with_advice(format_args!("{name} is not relocatable: compile it with withRelocatableCode, or nvcc -rdc=true"))
}
Some(error_code::NO_BINARY_FOR_GPU) => error.with_advice(image.describe_targets(self.device)),
            _ => error,
        })
    }

    /// Links the inputs, or gives the same cubin again: a second cuLinkComplete fails with
    /// CUDA_ERROR_INVALID_HANDLE.
    pub fn complete(&self) -> Result<Vec<u8>> {
        refuse_in_callback(&"link")?;
        let mut known = self.cubin.lock();
        let cubin = known.take().map_or_else(|| self.link(), Ok)?;
        Ok(known.insert(cubin).clone())
    }

    fn link(&self) -> Result<Vec<u8>> {
        let (cubin, architecture) = (self.take_cubin()?, self.device.architecture());
        let needs = self.needs.lock();
        let inputs = needs.annotations.iter().map(Vec::as_slice);
        Ok(annotations::carry_over(inputs, architecture, Kind::Cubin, cubin))
    }

    /// Completes the link, and copies the cubin out of its state.
    fn take_cubin(&self) -> Result<Vec<u8>> {
        self.step("link", |link| {
            let (mut cubin, mut size) = (null_mut(), 0);
            // SAFETY: the driver writes a pointer and a size.
            unsafe { call!(cuLinkComplete(link, &mut cubin, &mut size)) }?;
            if cubin.is_null() {
                return Ok(Vec::new());
            }
            // SAFETY: the link state owns these bytes, and only this thread can change it.
            Ok(unsafe { std::slice::from_raw_parts(cubin.cast::<u8>(), size) }.to_vec())
        })
    }

    pub fn report(&self) -> JitReport {
        self.needs.lock().options.report()
    }

    fn step<T: Send>(
        &self,
        attempt: &str,
        work: impl FnOnce(sys::CUlinkState) -> Outcome<T> + Send,
    ) -> Result<T> {
        let (needs, raw) = (self.needs.lock(), self.raw);
        self.device
            .run(attempt, || self.device.hand_to(&needs.worker, || work(raw.get())))
            .map_err(|error| needs.options.explain(error))
    }
}
