//! Reads the frame that `cudajvm.internal.LaunchFrame` writes, where its layout is described.

use cudajvm_core::Result;
use cudajvm_core::launch::{Arguments, Grid};
use cudajvm_core::module::Module;
use jni::sys::jobject;
use smallvec::SmallVec;

use crate::convert::{AnyStream, FromJava, Jni};
use crate::entry::{Entry, entry};
use crate::handles::{self, Handle};
use crate::throw::Thrown;

const MODULE: usize = 0;
const FUNCTION: usize = 1;
const STREAM: usize = 2;
const FLAGS: usize = 3;
const BLOCKS: usize = 4;
const THREADS: usize = 7;
const CLUSTER: usize = 10;
const SHARED_BYTES: usize = 13;
const COUNT: usize = 14;
const HEADER: usize = 15;

const COOPERATIVE: u64 = 1;
const AS_IS: u64 = 2;

pub fn all() -> Vec<Entry> {
    vec![entry("launch", launch)]
}

/// A `long[]` that has not been read yet.
struct Frame {
    jni: Jni,
    array: jobject,
}

impl FromJava for Frame {
    type Raw = jobject;
    const SIGNATURE: &str = "[J";

    #[inline]
    unsafe fn from_java(jni: Jni, array: jobject) -> Result<Self, Thrown> {
        Ok(Self { jni, array })
    }
}

/// Works on a copy of the frame, so a thread that changes it meanwhile cannot undo a check.
fn launch(frame: Frame, length: u32) -> Result<()> {
    let (mut small, mut large) = ([0; 64], Vec::new());
    let words = small.get_mut(..length as usize).unwrap_or_else(|| {
        large.resize(length as usize, 0u64);
        &mut large
    });
    let (env, functions) = frame.jni.raw();
    // SAFETY: `words` has room for `length` longs. If the array is shorter, the JVM leaves them
    // zero and throws; then the module is not found, and the pending exception stays.
    unsafe {
        let read = functions.v1_1.GetLongArrayRegion;
        read(env, frame.array, 0, length as i32, words.as_mut_ptr().cast());
    }
    let (header, rest) = words.split_at(HEADER);
    let (starts, rest) = rest.split_at(header[COUNT] as usize);
    let (words, owners) = rest.split_at(rest.len() / 2);

    // These are held until the kernel is queued. From then on, releasing them waits for it.
    let mut held = SmallVec::<[_; 16]>::new();
    let table = handles::table();
    let module = table.get::<Module>(header[MODULE] as Handle)?;
    let stream = AnyStream::find(&table, header[STREAM] as Handle)?;
    let mut latest = 0;
    for &owner in owners {
        // Slices of one buffer often follow each other, and a hold costs two atomic operations.
        if owner != 0 && owner != latest {
            held.push(table.hold(owner as Handle)?);
            latest = owner;
        }
    }
    drop(table);

    let triple = |at: usize| [0, 1, 2].map(|axis| header[at + axis] as u32);
    let grid = Grid {
        blocks: triple(BLOCKS),
        threads: triple(THREADS),
        cluster: (header[CLUSTER] != 0).then(|| triple(CLUSTER)),
        shared_bytes: header[SHARED_BYTES] as u32,
        cooperative: header[FLAGS] & COOPERATIVE != 0,
    };
    let function = module.function(header[FUNCTION] as u32)?;
    let arguments = Arguments { starts, words };
    if header[FLAGS] & AS_IS == 0 {
        function.launch(&grid, &stream, arguments)
    } else {
        function.launch_as_is(&grid, &stream, arguments)
    }
}
