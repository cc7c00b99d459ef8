//! Options for the driver's compiler and linker, and what they report back.

use std::ffi::c_void;

use crate::driver::sys::CUjit_option::{self, *};
use crate::driver::{self, Status, error_code};
use crate::error::Failure;
use crate::{Error, Result};

/// The options that are plain numbers. Any other would have the driver follow a caller's pointer.
const NUMERIC: [CUjit_option; 11] = [
    CU_JIT_MAX_REGISTERS,
    CU_JIT_THREADS_PER_BLOCK,
    CU_JIT_WALL_TIME,
    CU_JIT_OPTIMIZATION_LEVEL,
    CU_JIT_TARGET_FROM_CUCONTEXT,
    CU_JIT_TARGET,
    CU_JIT_FALLBACK_STRATEGY,
    CU_JIT_GENERATE_DEBUG_INFO,
    CU_JIT_LOG_VERBOSE,
    CU_JIT_GENERATE_LINE_INFO,
    CU_JIT_CACHE_MODE,
];

/// The size of the error log that is kept for messages when the caller asks for none.
const OWN_ERROR_LOG: i32 = 16 << 10;

#[derive(Default)]
pub struct JitReport {
    pub info_log: String,
    pub error_log: String,
    pub wall_millis: f32,
    pub threads_per_block: u32,
}

/// The arrays that the driver takes. It writes results into `values` and the logs, and a linker
/// keeps doing so until it is destroyed, so their heap storage never moves or grows.
#[derive(Default)]
pub struct JitOptions {
    keys: Vec<CUjit_option>,
    values: Vec<usize>,
    info_log: Vec<u8>,
    error_log: Vec<u8>,
    /// The error log is kept only for cudajvm's messages, since the caller did not ask for it.
    is_error_log_own: bool,
}

impl JitOptions {
    /// Each pair is a CUjit_option and its value. A log's size asks for that log.
    pub fn new(pairs: &[[i32; 2]]) -> Result<Self> {
        Self::parse(pairs, false)
    }

    /// Options for a load or a link, whose failure always has a log. A link's inputs take none.
    pub fn with_error_log(pairs: &[[i32; 2]]) -> Result<Self> {
        Self::parse(pairs, true)
    }

    fn parse(pairs: &[[i32; 2]], needs_error_log: bool) -> Result<Self> {
        let mut options = Self::default();
        for &[key, value] in pairs {
            let is = |option: CUjit_option| option as i32 == key;
            if is(CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES) {
                options.info_log = log_buffer(value)?;
            } else if is(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) {
                options.error_log = log_buffer(value)?;
            } else if let Some(&option) = NUMERIC.iter().find(|&&option| is(option)) {
                options.keys.push(option);
                options.values.push(value as u32 as usize);
            } else {
                return Err(Error::Argument(format!("JIT option {key} is not supported")));
            }
        }
        if needs_error_log && options.error_log.is_empty() {
            (options.error_log, options.is_error_log_own) = (log_buffer(OWN_ERROR_LOG)?, true);
        }
        for (log, keys) in [
            (&mut options.info_log, [CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES]),
            (&mut options.error_log, [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]),
        ] {
            if !log.is_empty() {
                options.keys.extend(keys);
                options.values.extend([log.as_mut_ptr() as usize, log.len()]);
            }
        }
        Ok(options)
    }

    /// The count, keys and values, as driver calls take them.
    pub(crate) fn as_arguments(&mut self) -> (u32, *mut CUjit_option, *mut *mut c_void) {
        (self.keys.len() as u32, self.keys.as_mut_ptr(), self.values.as_mut_ptr().cast())
    }

    /// What the driver has written so far.
    pub fn report(&self) -> JitReport {
        let output = |wanted| {
            self.keys.iter().position(|&key| key == wanted).map_or(0, |at| self.values[at] as u32)
        };
        JitReport {
            info_log: driver::terminated_text(&self.info_log),
            error_log: driver::terminated_text(if self.is_error_log_own {
                &[]
            } else {
                &self.error_log
            }),
            wall_millis: f32::from_bits(output(CU_JIT_WALL_TIME)),
            threads_per_block: output(CU_JIT_THREADS_PER_BLOCK),
        }
    }

    /// Puts the error log into the failure of a call that used these options.
    pub(crate) fn explain(&self, error: Error) -> Error {
        error.with_log(&driver::terminated_text(&self.error_log))
    }
}

fn log_buffer(size: i32) -> Result<Vec<u8>> {
    let refusal = |_| Failure::of(Status::Code(error_code::OUT_OF_MEMORY), "allocate a JIT log");
    Ok(vec![0; usize::try_from(size).map_err(refusal)?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_that_carry_pointers_are_refused() {
        for key in [3, 5, 17, 18, 25, 27, -1, 999] {
            assert!(matches!(JitOptions::new(&[[key, 1]]), Err(Error::Argument(_))), "{key}");
        }
    }

    #[test]
    fn an_empty_log_is_not_offered_to_the_driver() {
        let options = JitOptions::new(&[[4, 0], [6, 16], [7, 3]]).unwrap();
        assert_eq!(options.keys.iter().map(|&key| key as i32).collect::<Vec<_>>(), [7, 5, 6]);
        assert_eq!(options.report().info_log, "");
    }
}
