//! Starting a kernel, without ever letting the driver read past the arguments.

use std::ffi::c_void;
use std::fmt::{self, Display};
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use smallvec::SmallVec;

use crate::code::function::Function;
use crate::driver::sys::{CUdevice_attribute::*, CUlaunchAttributeID::*};
use crate::driver::{Outcome, Status, call, error_code, sys};
use crate::stream::Stream;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Grid {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub cluster: Option<[u32; 3]>,
    pub shared_bytes: u32,
    pub cooperative: bool,
    /// It may begin before the kernel in front has ended. A graph's node ignores this.
    pub dependent: bool,
}

impl Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} blocks of {:?} threads", self.blocks, self.threads)?;
        self.cluster.map_or(Ok(()), |cluster| write!(f, " in clusters of {cluster:?}"))
    }
}

/// Calls `use_table` with the driver's table of one pointer for each parameter, if the words cover
/// parameters of these sizes. Each argument begins at a word of its own.
#[inline(always)]
pub(crate) fn with_table<T>(
    sizes: Option<&[usize]>,
    mut words: &[u64],
    use_table: impl FnOnce(*mut *mut c_void) -> Result<T>,
) -> Result<T> {
    let sizes = sizes.ok_or_else(uncovered)?;
    let (mut small, mut large) = ([MaybeUninit::uninit(); 32], Vec::new());
    let table = small.get_mut(..sizes.len()).unwrap_or_else(|| {
        large.resize(sizes.len(), MaybeUninit::uninit());
        &mut large
    });
    for (pointer, size) in table.iter_mut().zip(sizes) {
        let argument = words.split_off(..size.div_ceil(size_of::<u64>())).ok_or_else(uncovered)?;
        pointer.write(argument.as_ptr());
    }
    use_table(table.as_mut_ptr().cast())
}

#[cold]
fn uncovered() -> Error {
    Error::Argument("cudajvm has a bug: a launch has fewer arguments than its kernel reads".into())
}

impl Function {
    /// Grants the kernel the shared memory and cluster size that the grid asks for.
    #[inline(always)]
    pub fn allow(&self, grid: &Grid) -> Result<()> {
        self.allow_shared(grid.shared_bytes)?;
        grid.cluster.map_or(Ok(()), |cluster| self.allow_cluster(volume(cluster)))
    }

    /// Queues the kernel within the limits that it has now.
    #[inline(always)]
    pub fn launch(&self, grid: &Grid, stream: &Stream, arguments: &[u64]) -> Result<()> {
        self.device.recent().record(&self.launchable);
        with_table(
            self.parameter_sizes(),
            arguments,
            #[inline(always)]
            |table| {
                // SAFETY: `with_table` covers every parameter, and the stream is borrowed.
                let queue = || unsafe { self.queue(grid, stream.raw(), table) };
                // Asking for the current context costs a launch 1.5 %, and it is nearly always right.
                // When it is not, the driver refuses, and nothing has happened.
                let known = match stream.takes_bare_launch().then(queue) {
                    Some(Ok(())) => return Ok(()),
                    Some(Err(Status::Code(
                        error_code::INVALID_CONTEXT
                        | error_code::INVALID_HANDLE
                        | error_code::CONTEXT_IS_DESTROYED,
                    ))) => None,
                    other => other,
                };
                let attempt = format_args!("launch {} with {grid}", self.name);
                stream
                    .run(attempt, || known.unwrap_or_else(queue))
                    .map_err(|error| self.explain(grid, error))
            },
        )
    }

    /// # Safety
    /// The stream is alive, and `table` covers every parameter.
    #[inline(always)]
    unsafe fn queue(&self, grid: &Grid, stream: sys::CUstream, table: *mut *mut c_void) -> Outcome {
        let Grid { blocks: [gx, gy, gz], threads: [bx, by, bz], shared_bytes: shared, .. } = *grid;
        let raw = self.raw.0;
        if grid.cluster.is_none() && !grid.cooperative && !grid.dependent {
            // SAFETY: the stream is alive, and `table` covers every parameter.
            return unsafe {
                call!(cuLaunchKernel(
                    raw,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    shared,
                    stream,
                    table,
                    null_mut()
                ))
            };
        }
        // SAFETY: as above.
        unsafe { self.queue_with_attributes(grid, stream, table) }
    }

    /// # Safety
    /// As for `queue`.
    #[inline(never)]
    unsafe fn queue_with_attributes(
        &self,
        grid: &Grid,
        stream: sys::CUstream,
        table: *mut *mut c_void,
    ) -> Outcome {
        // SAFETY: the stream is alive, and `table` covers every parameter.
        with_config(grid, stream, |config| unsafe {
            call!(cuLaunchKernelEx(config, self.raw.0, table, null_mut()))
        })
    }

    /// How many clusters of the grid the device runs at once. Or else how many blocks one could have.
    pub fn cluster_occupancy(&self, grid: &Grid, wants_size: bool) -> Result<i32> {
        let attempt = format_args!("compute the occupancy of {} with {grid}", self.name);
        self.device.require(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, &attempt)?;
        self.allow(grid)?;
        self.device.get(attempt, |out| {
            // SAFETY: the function is alive, and the driver writes one int.
            with_config(grid, null_mut(), |config| unsafe {
                if wants_size {
                    call!(cuOccupancyMaxPotentialClusterSize(out, self.raw.0, config))
                } else {
                    call!(cuOccupancyMaxActiveClusters(out, self.raw.0, config))
                }
            })
        })
    }

    /// Names the limit behind the driver's "invalid argument".
    #[cold]
    pub(crate) fn explain(&self, grid: &Grid, error: Error) -> Error {
        if !matches!(
            error.code(),
            Some(error_code::INVALID_VALUE | error_code::LAUNCH_OUT_OF_RESOURCES)
        ) {
            return error;
        }
        match self.exceeded_limit(grid) {
            Some(limit) => error.with_advice(limit),
            None => error,
        }
    }

    fn exceeded_limit(&self, grid: &Grid) -> Option<String> {
        let which = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
        let most = self.attribute(which as i32).ok()?;
        if volume(grid.threads) > most as u64 {
            return Some(format!("This kernel takes at most {most} threads in a block"));
        }
        for (sizes, first, what) in [
            (grid.threads, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, "threads of a block"),
            (grid.blocks, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, "blocks"),
        ] {
            for (axis, name) in ['x', 'y', 'z'].into_iter().enumerate() {
                let most = self.device.attribute(first as i32 + axis as i32).ok()?;
                if sizes[axis] > most as u32 {
                    return Some(format!("The device takes at most {most} {what} along {name}"));
                }
            }
        }
        None
    }
}

fn with_config<T>(
    grid: &Grid,
    stream: sys::CUstream,
    use_config: impl FnOnce(&sys::CUlaunchConfig) -> T,
) -> T {
    let Grid { blocks: [gx, gy, gz], threads: [bx, by, bz], shared_bytes: shared, .. } = *grid;
    let mut attributes = attributes(grid, 0);
    if grid.dependent {
        let mut early = attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
        early.value.programmaticStreamSerializationAllowed = 1;
        attributes.push(early);
    }
    use_config(&sys::CUlaunchConfig {
        gridDimX: gx,
        gridDimY: gy,
        gridDimZ: gz,
        blockDimX: bx,
        blockDimY: by,
        blockDimZ: bz,
        sharedMemBytes: shared,
        hStream: stream,
        attrs: attributes.as_mut_ptr(),
        numAttrs: attributes.len() as u32,
    })
}

fn volume(sizes: [u32; 3]) -> u64 {
    sizes.iter().fold(1, |product: u64, &size| product.saturating_mul(size.into()))
}

fn attribute(id: sys::CUlaunchAttributeID) -> sys::CUlaunchAttribute {
    // SAFETY: the value is a union, which any bytes may fill; the driver wants zeros.
    let value = unsafe { MaybeUninit::<sys::CUlaunchAttributeValue>::zeroed().assume_init() };
    sys::CUlaunchAttribute { id, pad: [0; 4], value }
}

/// The attributes of a launch that a graph's node can have too.
pub(crate) fn attributes(grid: &Grid, priority: i32) -> SmallVec<[sys::CUlaunchAttribute; 3]> {
    let mut attributes = SmallVec::new();
    if let Some([x, y, z]) = grid.cluster {
        let mut cluster = attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
        cluster.value.clusterDim = sys::CUlaunchAttributeValue_union__bindgen_ty_1 { x, y, z };
        attributes.push(cluster);
    }
    if grid.cooperative {
        let mut cooperative = attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
        cooperative.value.cooperative = 1;
        attributes.push(cooperative);
    }
    if priority != 0 {
        let mut urgent = attribute(CU_LAUNCH_ATTRIBUTE_PRIORITY);
        urgent.value.priority = priority;
        attributes.push(urgent);
    }
    attributes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_driver_gets_a_table_only_for_words_that_cover_every_parameter() {
        let firsts = |sizes: &[usize], words: &[u64]| {
            // SAFETY: that each pointer leads to a word is the promise under test.
            let read = |table: *mut *mut c_void, index| unsafe { *(*table.add(index)).cast() };
            with_table(Some(sizes), words, |table| {
                Ok((0..sizes.len()).map(|index| read(table, index)).collect::<Vec<u64>>())
            })
        };
        assert_eq!(firsts(&[9, 1], &[1, 2, 3]).unwrap(), [1, 3]);
        assert_eq!(firsts(&[4; 40], &[7; 40]).unwrap(), [7; 40]);
        assert!(firsts(&[16, 9], &[1, 2, 3]).is_err());
        assert!(with_table(None, &[], |_| Ok(())).is_err());
    }
}
