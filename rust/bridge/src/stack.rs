//! Lets Java make sure of spare stack before it takes something that it must give back.
//!
//! Any Java call can overflow the stack, even one in a `finally` block. Only the JVM knows where the
//! limit is, so it is asked: Java is called from under a large frame.

use std::cell::Cell;
use std::hint::black_box;
use std::mem::MaybeUninit;

use crate::convert::{IntoJava, Jni};
use crate::throw::Thrown;
use crate::upcall;

/// Giving something back takes a dozen small frames. The rest lets the JVM load a class of its own.
const SPARE_BYTES: usize = 32 << 10;

thread_local! {
    /// The deepest address from which the JVM has agreed. A virtual thread is on its carrier's stack.
    static PROVEN: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Returned by an entry, this throws a StackOverflowError if there is too little.
pub struct SpareStack;

impl IntoJava for SpareStack {
    type Raw = ();
    const SIGNATURE: &str = "V";

    #[inline]
    fn into_java(self, jni: Jni) -> Result<(), Thrown> {
        require_spare(jni)
    }
}

#[inline]
pub fn require_spare(jni: Jni) -> Result<(), Thrown> {
    let here = (&raw const jni).addr();
    if here < PROVEN.get() {
        ask_jvm(jni)?;
        PROVEN.set(here);
    }
    Ok(())
}

#[cold]
#[inline(never)]
fn ask_jvm(jni: Jni) -> Result<(), Thrown> {
    let mut spare = [MaybeUninit::<u8>::uninit(); SPARE_BYTES];
    black_box(&mut spare);
    let asked = upcall::probe_stack(jni);
    black_box(&mut spare);
    asked
}
