//! GPU code as bytes. NVIDIA's libraries trust the sizes inside an image and crash on a damaged
//! one, so whatever hands code to them takes an [`Image`], which exists only once it is checked.

mod contents;
mod cubin;
mod elf;
mod fatbin;
mod linking;
mod ptx;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ffi::c_void;
use std::fmt::{self, Display};

pub use self::fatbin::Entry;
use crate::{Error, Result};

const LTO_IR_MAGIC: &[u8] = b"\xED\x43\x4E\x7F";

/// A complaint that completes the phrase "The image".
type Checked<T = ()> = Result<T, String>;

/// The numbers are the ordinals of `CudaImage.Kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ptx = 0,
    Cubin = 1,
    Fatbin = 2,
    Object = 3,
    Library = 4,
    LtoIr = 5,
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ptx => "PTX",
            Self::Cubin => "a cubin",
            Self::Fatbin => "a fatbin",
            Self::Object => "a host object",
            Self::Library => "a static library",
            Self::LtoIr => "LTO-IR",
        })
    }
}

#[derive(Debug)]
pub struct Image<'a> {
    kind: Kind,
    /// PTX is plain ASCII here, with no NUL.
    bytes: Cow<'a, [u8]>,
}

impl<'a> Image<'a> {
    /// Finds out what `bytes` are and checks their structure. `subject` begins the complaint.
    pub fn check(bytes: &'a [u8], subject: &str) -> Result<Self> {
        Self::identify(bytes).map_err(|complaint| Error::Argument(format!("{subject} {complaint}")))
    }

    fn identify(bytes: &'a [u8]) -> Checked<Self> {
        let kind = if bytes.starts_with(elf::MAGIC) {
            elf::check(bytes)?
        } else if bytes.starts_with(fatbin::MAGIC) {
            fatbin::check(bytes).map(|_| Kind::Fatbin)?
        } else if bytes.starts_with(elf::ARCHIVE_MAGIC) {
            elf::check_archive(bytes).map(|()| Kind::Library)?
        } else if bytes.starts_with(LTO_IR_MAGIC) {
            Kind::LtoIr
        } else {
            return Ok(Self { kind: Kind::Ptx, bytes: ptx::clean(bytes)? });
        };
        Ok(Self { kind, bytes: bytes.into() })
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn fatbin_entries(&self) -> Result<Vec<Entry<'_>>> {
        match self.kind {
            Kind::Fatbin => Ok(fatbin::list(&self.bytes)),
            other => Err(Error::Argument(format!("The image is {other}, not a fatbin"))),
        }
    }

    /// The target that PTX declares, such as `sm_90a`.
    pub(crate) fn ptx_target(&self) -> Option<String> {
        let names = ptx::declared_names(&self.bytes).into_iter();
        names.take(8).find(|name| name.starts_with("sm_"))
    }

    pub(crate) fn for_driver(&self) -> DriverBytes {
        let mut blocks = vec![0u128; self.bytes.len() / size_of::<u128>() + 2];
        // SAFETY: the blocks are longer than the image, and any bytes are a valid u128.
        unsafe {
            blocks.as_mut_ptr().cast::<u8>().copy_from(self.bytes.as_ptr(), self.bytes.len())
        };
        DriverBytes { blocks, size: self.bytes.len() + usize::from(self.kind == Kind::Ptx) }
    }

    /// Sorted names among which are the image's symbols, apart from those in compressed entries.
    pub(crate) fn candidate_names(&self) -> Vec<String> {
        let mut names = match self.kind {
            Kind::Ptx => ptx::declared_names(&self.bytes),
            Kind::Cubin => elf::symbol_names(&self.bytes),
            Kind::Fatbin => fatbin::symbol_names(&self.bytes),
            Kind::Object | Kind::Library | Kind::LtoIr => Vec::new(),
        };
        names.sort();
        names.dedup();
        names
    }
}

/// An aligned copy with zeros behind it, since NVIDIA's libraries read text up to a NUL whatever
/// size they are told.
pub(crate) struct DriverBytes {
    blocks: Vec<u128>,
    size: usize,
}

impl DriverBytes {
    pub(crate) fn as_ptr(&self) -> *const c_void {
        self.blocks.as_ptr().cast()
    }

    /// Counts the NUL of PTX.
    pub(crate) fn size(&self) -> usize {
        self.size
    }
}
