//! Streams and events. Callbacks of all streams run in order on one thread.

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
            lock().pending_callbacks -= 1;
        }
    });
    sender
});

impl State {
    pub fn call_back(&mut self, callback: impl FnOnce(u32) + Send + 'static) -> Outcome {
        let device = self.device()?;
        self.pending_callbacks += 1;
        CALLBACKS.send((device, Box::new(callback))).map_err(|_| 999)
    }

    fn query(&self) -> Outcome {
        if self.pending_callbacks == 0 { Ok(()) } else { Err(NOT_READY) }
    }
}

/// Checks the call, then waits for the callbacks without holding the lock.
fn synchronize(function: &'static str, check: impl Fn(&mut State) -> Outcome) -> u32 {
    let entered = lock().enter(function);
    while entered.is_ok() && lock().pending_callbacks > 0 {
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
    entered.and_then(|()| check(&mut lock())).err().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> u32 {
    synchronize("cuCtxSynchronize", |state| {
        let device = state.device()?;
        if state.graphs.ends.values().any(|(graph, _)| state.objects[graph].0 == device) {
            return state.violation(900, "a capture is under way");
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: usize) -> u32 {
    synchronize("cuStreamSynchronize", |state| state.stream(stream).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: usize) -> u32 {
    synchronize("cuEventSynchronize", |state| state.object(event).map(drop))
}

driver! {
    fn cuStreamCreateWithPriority(state, out: Out<usize>, flags: u32, priority: i32) {
        if flags > 1 {
            return Err(INVALID_VALUE);
        }
        out.set(state.create(Object::Stream { flags, priority: priority.clamp(-5, 0) })?)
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
        out.set(state.stream(stream)?.1)
    }
    fn cuStreamQuery(state, stream: usize) {
        state.stream(stream).and(state.query())
    }
    fn cuStreamWaitEvent(state, stream: usize, event: usize, _flags: u32) {
        if !state.objects.contains_key(&event) {
            return state.violation(INVALID_HANDLE, "the event is dead");
        }
        if let Some((graph, nodes)) = state.graphs.ends.get(&event).cloned() {
            state.graphs.ends.entry(stream).or_insert((graph, vec![])).1.extend(nodes);
        }
        state.stream(stream).map(drop)
    }
    fn cuStreamAddCallback(state, stream: usize, callback: Callback, data: usize, _flags: u32) {
        state.stream(stream)?;
        state.call_back(move |status| callback(stream, status, data))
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
        state.stream(stream)?;
        if let Object::Event { recorded, .. } = state.object(event)? {
            *recorded = true;
        }
        if let Some(end) = state.graphs.ends.get(&stream).cloned() {
            state.graphs.ends.insert(event, end);
        }
        Ok(())
    }
    fn cuEventQuery(state, event: usize) {
        state.object(event).map(drop).and(state.query())
    }
    fn cuEventElapsedTime(state, out: Out<f32>, start: usize, end: usize) {
        for event in [start, end] {
            if !matches!(state.object(event)?, Object::Event { timed: true, recorded: true }) {
                return Err(INVALID_HANDLE);
            }
        }
        state.query().and(out.set(0.0))
    }
}
