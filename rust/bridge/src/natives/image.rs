//! An image is checked once. Java keeps the result, and hands it back for each use.

use cudajvm_core::image::{Contents, Image, Kind};
use cudajvm_core::{Error, Result};

use crate::entry::{Entry, entry};
use crate::record::record;

record! {
    #[crosses(FromJava, IntoJava)]
    struct CheckedImage { code: Vec<u8>, kind: i32, prints: bool, reference_users: Vec<String> }
}

record! {
    #[crosses(IntoJava)]
    struct FatbinEntry { kind: u32, architecture: u32, suffix: String, size: u32, compressed: bool }
}

pub fn all() -> Vec<Entry> {
    vec![entry("imageCheck", check), entry("fatbinEntries", fatbin_entries)]
}

pub fn kind_of(ordinal: i32) -> Result<Kind> {
    let kind = Kind::ALL.into_iter().find(|&kind| kind as i32 == ordinal);
    kind.ok_or_else(|| Error::Argument(format!("There is no kind of image {ordinal}")))
}

impl CheckedImage {
    pub fn into_image(self) -> Result<Image<'static>> {
        let contents = Contents { prints: self.prints, reference_users: self.reference_users };
        // SAFETY: Java makes this record only from `check`, and never changes or exposes its array.
        Ok(unsafe { Image::from_parts(kind_of(self.kind)?, self.code.into(), contents) })
    }
}

/// The code is left empty if it is the very bytes given.
fn check(bytes: Vec<u8>, subject: String) -> Result<CheckedImage> {
    let (kind, code, Contents { prints, reference_users }) =
        Image::check(&bytes, &subject)?.into_parts();
    let code = if *code == *bytes { Vec::new() } else { code.into_owned() };
    Ok(CheckedImage { code, kind: kind as i32, prints, reference_users })
}

fn fatbin_entries(image: CheckedImage) -> Result<Vec<FatbinEntry>> {
    let image = image.into_image()?;
    let entries = image.fatbin_entries()?.into_iter().map(|it| FatbinEntry {
        kind: it.kind().into(),
        architecture: it.architecture(),
        suffix: it.suffix().into_iter().collect(),
        size: it.size() as u32,
        compressed: it.is_compressed(),
    });
    Ok(entries.collect())
}
