use std::sync::Arc;

use cudajvm_core::Result;
use cudajvm_core::device::Device;
use cudajvm_core::event::Event;
use cudajvm_core::stream::{AnyStream, Stream};

use crate::entry::{Entry, entry};
use crate::handles;
use crate::upcall::Callback;

pub fn all() -> Vec<Entry> {
    vec![
        entry("streamCreate", |device: &'static Device, flags: u32, priority: i32| {
            Stream::create(device, flags, priority).map(handles::open)
        }),
        entry("streamWrap", |device: &'static Device, raw: usize| {
            // SAFETY: a raw handle is the one thing that Java's caller must get right.
            unsafe { Stream::wrap(device, raw) }.map(handles::open)
        }),
        entry("streamRawHandle", |stream: AnyStream| -> Result<_> { Ok(stream.raw_handle()) }),
        entry("streamFlags", |stream: AnyStream| stream.flags()),
        entry("streamPriority", |stream: AnyStream| stream.priority()),
        entry("streamIsDone", |stream: AnyStream| stream.is_done()),
        entry("streamSynchronize", |stream: AnyStream| stream.synchronize()),
        entry("streamWhenDone", |stream: AnyStream| stream.when_done()),
        entry("streamFollow", |stream: AnyStream, earlier: AnyStream| stream.follow(&earlier)),
        entry("streamWaitFor", |stream: AnyStream, event: Arc<Event>| stream.wait_for(&event)),
        entry("streamAddCallback", |stream: AnyStream, callback: Callback| {
            stream.add_callback(move |status| callback.fire(status))
        }),
        entry("eventCreate", |device: &'static Device, flags: u32| {
            Event::create(device, flags).map(handles::open)
        }),
        entry("eventRawHandle", |event: Arc<Event>| -> Result<_> { Ok(event.raw_handle()) }),
        entry("eventRecord", |event: Arc<Event>, stream: AnyStream| event.record(&stream)),
        entry("eventIsDone", |event: Arc<Event>| event.is_done()),
        entry("eventSynchronize", |event: Arc<Event>| event.synchronize()),
        entry("eventMillisSince", |end: Arc<Event>, start: Arc<Event>| end.millis_since(&start)),
    ]
}
