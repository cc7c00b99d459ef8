//! The kinds of image, and what checking one gives.

use std::fmt::{self, Display};

/// A complaint that completes the phrase "The image".
pub(super) type Checked<T = ()> = Result<T, String>;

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

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::Ptx, Self::Cubin, Self::Fatbin, Self::Object, Self::Library, Self::LtoIr];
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
