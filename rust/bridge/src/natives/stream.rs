use std::sync::Arc;

use cudajvm_core::Result;
use cudajvm_core::device::Device;
use cudajvm_core::stream::Stream;
use cudajvm_core::stream::event::Event;

use crate::entry::{Entry, entry};
use crate::handles;
use crate::upcall::Callback;

pub fn all() -> Vec<Entry> {
    vec![
        entry("streamCreate", |device: &'static Device, flags: u32, priority: i32| {
            Stream::create(device, flags, priority).map(|it| handles::open_shared(it))
        }),
        entry("streamDefault", |device: &'static Device| -> Result<_> {
            Ok(handles::open_shared(device.default_stream().clone()))
        }),
        entry("streamBareDefault", |device: &'static Device| -> Result<_> {
            Ok(handles::open_shared(device.bare_default_stream().clone()))
        }),
        entry("streamWrap", |device: &'static Device, raw: usize| {
            // SAFETY: `CudaStream.wrap` requires of its caller that this is a stream, and stays one.
            unsafe { Stream::wrap(device, raw) }.map(|it| handles::open_shared(it))
        }),
        entry("streamRawHandle", |stream: Arc<Stream>| -> Result<_> { Ok(stream.raw_handle()) }),
        entry("streamFlags", |stream: Arc<Stream>| stream.flags()),
        entry("streamPriority", |stream: Arc<Stream>| stream.priority()),
        entry("streamSetAccessPolicy", |stream: Arc<Stream>, at: u64, bytes: usize, ratio: f32| {
            stream.set_access_policy(at, bytes, ratio)
        }),
        entry("streamTimeline", |stream: Arc<Stream>| -> Result<_> { Ok(stream.timeline_id()) }),
        entry("streamTakePlace", |stream: Arc<Stream>| -> Result<_> { Ok(stream.take_place()) }),
        entry("streamPredecessors", |stream: Arc<Stream>| -> Result<_> {
            Ok(stream.predecessors().to_words())
        }),
        entry("streamIsDone", |stream: Arc<Stream>| stream.is_done()),
        entry("streamSynchronize", |stream: Arc<Stream>| stream.synchronize()),
        entry("streamWhenDone", |stream: Arc<Stream>| stream.when_done()),
        entry("streamFollow", |stream: Arc<Stream>, earlier: Arc<Stream>| stream.follow(&earlier)),
        entry("streamWaitFor", |stream: Arc<Stream>, event: Arc<Event>| stream.wait_for(&event)),
        entry("streamAddCallback", |stream: Arc<Stream>, callback: Callback| {
            stream.add_callback(move |status| callback.fire(status))
        }),
        entry("eventCreate", |device: &'static Device, flags: u32| {
            Event::create(device, flags).map(handles::open)
        }),
        entry("eventRawHandle", |event: Arc<Event>| -> Result<_> { Ok(event.raw_handle()) }),
        entry("eventRecord", |event: Arc<Event>, stream: Arc<Stream>| event.record(&stream)),
        entry("eventPredecessors", |event: Arc<Event>| -> Result<_> {
            Ok(event.predecessors().to_words())
        }),
        entry("eventIsDone", |event: Arc<Event>| event.is_done()),
        entry("eventSynchronize", |event: Arc<Event>| event.synchronize()),
        entry("eventMillisSince", |end: Arc<Event>, start: Arc<Event>| end.millis_since(&start)),
    ]
}
