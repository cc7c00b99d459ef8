//! What the code in an image does, as far as that decides how it must be run. The check collects it
//! while it has each part expanded.

use super::{elf, ptx};

#[derive(Debug, Default)]
pub struct Contents {
    /// A kernel may call printf.
    pub prints: bool,
    /// The kernels that are known to use a texture or surface reference.
    pub reference_users: Vec<String>,
}

impl Contents {
    pub(super) fn add_cubin(&mut self, cubin: &[u8]) {
        self.prints |= mentions(cubin, b"vprintf");
        self.reference_users.extend(elf::reference_users(cubin));
    }

    pub(super) fn add_ptx(&mut self, text: &[u8]) {
        self.prints |= mentions(text, b"vprintf");
        if mentions(text, b".texref") || mentions(text, b".surfref") {
            self.reference_users.extend(ptx::reference_users(text));
        }
    }

    /// Code that cannot be read may do anything.
    pub(super) fn add_unknown(&mut self) {
        self.prints = true;
    }
}

fn mentions(code: &[u8], word: &[u8]) -> bool {
    memchr::memmem::find(code, word).is_some()
}
