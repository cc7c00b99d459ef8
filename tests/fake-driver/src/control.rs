//! What tests ask of the fake driver itself, through `cudajvm.testing.FakeDriver`.

use crate::abi::{Array, Text};
use crate::state::{DOOM, Object, lock};

/// After `spared` more calls of `function`, one fails with `status`. Status 0 cancels that.
/// "*" stands for any function on this thread.
#[unsafe(no_mangle)]
extern "C" fn fakeDriverFail(function: Text, spared: usize, status: u32) -> u32 {
    if function.get() == "*" {
        DOOM.set((status != 0).then_some((spared, status)));
        return 0;
    }
    match status {
        0 => lock().failures.remove(&function.get()),
        _ => lock().failures.insert(function.get(), (spared, status)),
    };
    0
}

/// From now on all work on the device fails with `status`.
#[unsafe(no_mangle)]
extern "C" fn fakeDriverFault(device: usize, status: u32) -> u32 {
    lock().faults.insert(device, status);
    0
}

/// Answers a question in text. Any other than those named is a function, whose calls are counted.
#[unsafe(no_mangle)]
extern "C" fn fakeDriverAsk(question: Text, answer: Array<u8>, capacity: usize) -> u32 {
    let mut state = lock();
    let text = match question.get().as_str() {
        "violations" => std::mem::take(&mut state.violations).join("; "),
        "doomed" => DOOM.get().is_some().to_string(),
        "lastDoomed" => state.last_doomed.into(),
        "products" => std::mem::take(&mut state.products).join("\n"),
        "launch" => state.last_launch.clone(),
        "options" => state.last_options.clone(),
        "objects" => {
            // The library keeps its events without timing, and its streams for copies, for reuse.
            let is_spare = |it: &Object| {
                matches!(
                    it,
                    Object::Event { timed: false, .. } | Object::Stream { priority: i32::MIN, .. }
                )
            };
            let objects = state.objects.values().filter(|(_, it)| !is_spare(it));
            (objects.count() + state.allocations.len()).to_string()
        }
        "pins" => state.pinned.len().to_string(),
        "pinned" => state.pinned.values().map(|it| it.0).sum::<usize>().to_string(),
        function => state.calls.get(function).unwrap_or(&0).to_string(),
    };
    answer.put_text(capacity, &text);
    0
}
