//! Streams and events. Callbacks of all streams run in order on one thread, and are the only work
//! that takes time.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};

use crate::abi::Out;
use crate::state::{INVALID_HANDLE, INVALID_VALUE, Object, Outcome, PRIMARY, State, lock};

const NOT_READY: u32 = 600;

type Callback = extern "C" fn(usize, u32, usize);

/// A device, and code that takes its status.
type Queued = (usize, Box<dyn FnOnce(u32) + Send>);

static CALLBACKS: LazyLock<Sender<Queued>> = LazyLock::new(|| {
    let (sender, queued) = channel::<Queued>();
    std::thread::spawn(move || {
        for (device, callback) in queued {
            let status = lock().faults.get(&device).copied().unwrap_or(0);
            callback(status);
            lock().progress.finished += 1;
        }
    });
    sender
});

/// Callbacks are numbered from 1.
#[derive(Default)]
pub struct Progress {
    queued: usize,
    finished: usize,
    /// By stream or event, the last callback that it comes after. A default stream counts as its
    /// context.
    after: HashMap<usize, usize>,
}

impl State {
    pub fn call_back(
        &mut self,
        stream: usize,
        callback: impl FnOnce(u32) + Send + 'static,
    ) -> Outcome {
        let device = self.device()?;
        self.progress.queued += 1;
        self.hold_back(stream, self.progress.queued)?;
        CALLBACKS.send((device, Box::new(callback))).map_err(|_| 999)
    }

    /// The last callback that a stream or event has itself. The default stream has the blocking ones'.
    fn end_of(&self, handle: usize, device: usize) -> usize {
        let counts = |other: &usize| match self.objects.get(other) {
            _ if handle != 0 => false,
            Some((owner, Object::Stream { flags: 0, .. })) => *owner == device,
            _ => *other == PRIMARY + device,
        };
        let ends =
            self.progress.after.iter().filter(|(other, _)| **other == handle || counts(other));
        ends.map(|(_, end)| *end).max().unwrap_or(0)
    }

    /// Queues something that waits for a callback, and gives the last that it then comes after.
    fn hold_back(&mut self, stream: usize, callback: usize) -> Outcome<usize> {
        let (device, is_blocking) = (self.device()?, self.stream(stream)?.0 == 0);
        let of_default = self.progress.after.get(&(PRIMARY + device)).filter(|_| is_blocking);
        let end = callback.max(self.end_of(stream, device)).max(of_default.copied().unwrap_or(0));
        self.set_end(if stream == 0 { PRIMARY + device } else { stream }, end);
        Ok(end)
    }

    fn set_end(&mut self, handle: usize, end: usize) {
        let finished = self.progress.finished;
        self.progress.after.insert(handle, end);
        self.progress.after.retain(|_, end| *end > finished);
    }

    fn query(&mut self, handle: usize) -> Outcome {
        let device = self.device()?;
        if self.end_of(handle, device) <= self.progress.finished { Ok(()) } else { Err(NOT_READY) }
    }

    /// The last callback of all. Marking a whole context ruins its captures.
    fn end_of_context(&mut self) -> Outcome<usize> {
        let device = self.device()?;
        if self
            .graphs
            .ends
            .values()
            .any(|(graph, _)| self.objects.get(graph).is_none_or(|it| it.0 == device))
        {
            return self.violation(900, "a capture is under way");
        }
        Ok(self.progress.queued)
    }
}

/// Waits for the callback that `end` names, without holding the lock.
fn synchronize(function: &'static str, end: impl Fn(&mut State) -> Outcome<usize>) -> u32 {
    let mut state = lock();
    let end = state.enter(function).and_then(|()| end(&mut state));
    drop(state);
    while end.is_ok_and(|end| end > lock().progress.finished) {
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
    end.and_then(|_| lock().device()).err().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> u32 {
    synchronize("cuCtxSynchronize", State::end_of_context)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: usize) -> u32 {
    synchronize("cuStreamSynchronize", |state| {
        state.stream(stream).and(state.device()).map(|device| state.end_of(stream, device))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: usize) -> u32 {
    synchronize("cuEventSynchronize", |state| {
        state.object(event).map(drop).map(|()| state.end_of(event, 0))
    })
}

driver! {
    #[cfg(feature = "cuda-12-4")]
    fn cuCtxRecordEvent(state, _context: usize, event: usize) {
        state.object(event)?;
        state.end_of_context().map(|end| state.set_end(event, end))
    }
    fn cuStreamCreateWithPriority(state, out: Out<usize>, flags: u32, priority: i32) {
        if flags > 1 {
            return Err(INVALID_VALUE);
        }
        out.set(state.create(Object::Stream { flags, priority })?)
    }
    fn cuStreamDestroy_v2(state, stream: usize) {
        state.destroy(stream)
    }
    fn cuStreamGetCtx(state, stream: usize, out: Out<usize>) {
        let own = state.objects.get(&stream).map(|(device, _)| *device);
        out.set(PRIMARY + own.map_or_else(|| state.stream(stream).and(state.device()), Ok)?)
    }
    fn cuStreamGetFlags(state, stream: usize, out: Out<u32>) {
        out.set(state.stream(stream)?.0)
    }
    fn cuStreamGetPriority(state, stream: usize, out: Out<i32>) {
        out.set(state.stream(stream)?.1.clamp(-5, 0))
    }
    fn cuStreamWriteValue32_v2(state, stream: usize, address: u64) {
        state.range(stream, address, 4).map(drop)
    }
    fn cuStreamSetAttribute(state, stream: usize) {
        state.stream(stream).map(drop)
    }
    fn cuStreamQuery(state, stream: usize) {
        state.stream(stream).and(state.query(stream))
    }
    fn cuStreamWaitEvent(state, stream: usize, event: usize, _flags: u32) {
        if !state.objects.contains_key(&event) {
            return state.violation(INVALID_HANDLE, "the event is dead");
        }
        if let Some((graph, nodes)) = state.graphs.ends.get(&event).cloned() {
            state.graphs.ends.entry(stream).or_insert((graph, vec![])).1.extend(nodes);
        }
        state.hold_back(stream, state.end_of(event, 0)).map(drop)
    }
    fn cuStreamAddCallback(state, stream: usize, callback: Callback, data: usize, _flags: u32) {
        state.stream(stream)?;
        state.call_back(stream, move |status| callback(stream, status, data))
    }
    fn cuEventCreate(state, out: Out<usize>, flags: u32) {
        if flags > 7 || flags & 6 == 4 {
            return Err(INVALID_VALUE);
        }
        out.set(state.create(Object::Event { timed: flags & 2 == 0, recorded: false })?)
    }
    fn cuEventDestroy_v2(state, event: usize) {
        state.destroy(event)
    }
    fn cuEventRecord(state, event: usize, stream: usize) {
        let end = state.hold_back(stream, 0)?;
        state.set_end(event, end);
        if let Object::Event { recorded, .. } = state.object(event)? {
            *recorded = true;
        }
        if let Some(end) = state.graphs.ends.get(&stream).cloned() {
            state.graphs.ends.insert(event, end);
        }
        Ok(())
    }
    fn cuEventQuery(state, event: usize) {
        state.object(event).map(drop).and(state.query(event))
    }
    fn cuEventElapsedTime(state, out: Out<f32>, start: usize, end: usize) {
        for event in [start, end] {
            if !matches!(state.object(event)?, Object::Event { timed: true, recorded: true }) {
                return Err(INVALID_HANDLE);
            }
        }
        state.query(start).and(state.query(end)).and(out.set(0.0))
    }
}
