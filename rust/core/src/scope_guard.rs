//! Cleanup that also runs when a panic unwinds.

/// Runs the closure when it is dropped.
pub struct ScopeGuard<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for ScopeGuard<F> {
    fn drop(&mut self) {
        self.0();
    }
}
