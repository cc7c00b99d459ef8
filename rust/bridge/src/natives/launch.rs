//! Reads the frame that `cudajvm.internal.LaunchFrame` writes, where its layout is described.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::Arc;

use cudajvm_core::launch::{Arguments, Grid};
use cudajvm_core::module::Module;
use cudajvm_core::resource::User;
use cudajvm_core::stream::{AnyStream, Stream};
use cudajvm_core::{Error, Result};

use crate::convert::{Longs, find_stream};
use crate::entry::{Entry, entry};
use crate::handles::{self, Handle};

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

/// Works on a copy of the frame, so a thread that changes it meanwhile cannot undo a check.
///
/// The driver's code pushes ours out of the processor's caches, so every call and branch here costs
/// about twice what it does in a tight loop. Hence all on this path is inlined, or marked cold.
#[inline(always)]
fn launch(frame: Longs, length: u32) -> Result<()> {
    let (mut small, mut large) = ([MaybeUninit::uninit(); 96], Vec::new());
    let room = small.get_mut(..length as usize).unwrap_or_else(|| {
        large.resize(length as usize, MaybeUninit::uninit());
        &mut large
    });
    let words = frame.read(room).ok_or_else(|| Error::Argument("The frame is empty".into()))?;
    let launch = Launch::read(words);
    // What is lent stays until the kernel is queued. From then on, releasing it waits for that.
    handles::with_loan(|loan| {
        let table = handles::table();
        // SAFETY: the loan outlasts both. The second Arc is never dropped.
        let (module, stream) = unsafe {
            let module = &*table.lend_as::<Module>(launch.module(), loan)?;
            let stream = match launch.header[STREAM] as Handle {
                default @ ..0 => find_stream(&table, default)?,
                open => AnyStream::Open(Arc::from_raw(table.lend_as::<Stream>(open, loan)?)),
            };
            (module, ManuallyDrop::new(stream))
        };
        let mut any_takes_notes = false;
        for &owner in launch.owners.iter().filter(|&&owner| owner != 0) {
            any_takes_notes |= table.lend(owner as Handle, loan)?;
        }
        drop(table);
        if any_takes_notes {
            note(launch.owners, &stream)?;
        }
        let (function, grid) = (module.function(launch.function())?, launch.grid());
        if launch.header[FLAGS] & AS_IS == 0 {
            function.allow(&grid)?;
        }
        function.launch(&grid, &stream, launch.arguments)
    })
}

#[inline(never)]
fn note(owners: &[u64], stream: &AnyStream) -> Result<()> {
    owners.iter().filter(|&&owner| owner != 0).try_for_each(|&owner| {
        let owner = handles::table().hold(owner as Handle)?;
        owner.note(User::Stream(stream))
    })
}

/// The parts of a frame.
pub struct Launch<'a> {
    header: &'a [u64; HEADER],
    pub arguments: Arguments<'a>,
    pub owners: &'a [u64],
}

impl<'a> Launch<'a> {
    #[inline(always)]
    pub fn read(frame: &'a [u64]) -> Self {
        let (header, rest) = frame.split_first_chunk().expect("every frame has a header");
        let (starts, rest) = rest.split_at(header[COUNT] as usize);
        let (words, owners) = rest.split_at(rest.len() / 2);
        Self { header, arguments: Arguments { starts, words }, owners }
    }

    pub fn module(&self) -> Handle {
        self.header[MODULE] as Handle
    }

    pub fn function(&self) -> u32 {
        self.header[FUNCTION] as u32
    }

    #[inline(always)]
    pub fn grid(&self) -> Grid {
        let header = self.header;
        let triple = |at: usize| [0, 1, 2].map(|axis| header[at + axis] as u32);
        Grid {
            blocks: triple(BLOCKS),
            threads: triple(THREADS),
            cluster: (header[CLUSTER] != 0).then(|| triple(CLUSTER)),
            shared_bytes: header[SHARED_BYTES] as u32,
            cooperative: header[FLAGS] & COOPERATIVE != 0,
        }
    }
}
