//! An image is checked once. Java keeps the result, and hands it back for each use.

use cudajvm_core::image::{self, Contents, Image, Kind, Origin};
use cudajvm_core::{Error, Result};

use crate::entry::{Entry, entry};
use crate::record::record;

record! {
    #[crosses(FromJava, IntoJava)]
    struct CheckedImage {
        code: Vec<u8>,
        kind: i32,
        prints: bool,
        reference_users: Vec<String>,
        needs_device_runtime: bool,
        link_names: Vec<LinkName>,
    }
}

record! {
    #[crosses(FromJava, IntoJava)]
    struct LinkName {
        expression: String,
        symbol: String,
        architecture: u32,
        is_cubin: bool,
        is_specific: bool,
    }
}

record! {
    #[crosses(IntoJava)]
    struct FatbinEntry { kind: u32, architecture: u32, suffix: String, size: u32, compressed: bool }
}

pub fn all() -> Vec<Entry> {
    vec![
        entry("imageCheck", check),
        entry("imageWithLinkNames", with_link_names),
        entry("fatbinEntries", fatbin_entries),
    ]
}

pub fn kind_of(ordinal: i32) -> Result<Kind> {
    let kind = Kind::ALL.into_iter().find(|&kind| kind as i32 == ordinal);
    kind.ok_or_else(|| Error::Argument(format!("There is no kind of image {ordinal}")))
}

impl CheckedImage {
    pub fn into_image(self) -> Result<Image<'static>> {
        let link_name = |LinkName { expression, symbol, architecture, is_cubin, is_specific }| {
            image::LinkName {
                expression,
                symbol,
                origin: Origin { architecture, is_cubin, is_specific },
            }
        };
        let contents = Contents {
            prints: self.prints,
            reference_users: self.reference_users,
            needs_device_runtime: self.needs_device_runtime,
            link_names: self.link_names.into_iter().map(link_name).collect(),
        };
        // SAFETY: Java makes this record only from `check`, and never changes or exposes its array.
        Ok(unsafe { Image::from_parts(kind_of(self.kind)?, self.code.into(), contents) })
    }
}

/// The code is left empty if it is the very bytes given.
fn check(bytes: Vec<u8>, subject: String) -> Result<CheckedImage> {
    let (kind, code, contents) = Image::check(&bytes, &subject)?.into_parts();
    let Contents { prints, reference_users, needs_device_runtime, link_names } = contents;
    let code = if kind != Kind::Ptx || *code == *bytes { Vec::new() } else { code.into_owned() };
    let link_name = |image::LinkName { expression, symbol, origin }| {
        let Origin { architecture, is_cubin, is_specific } = origin;
        LinkName { expression, symbol, architecture, is_cubin, is_specific }
    };
    let link_names = link_names.into_iter().map(link_name).collect();
    Ok(CheckedImage {
        code,
        kind: kind as i32,
        prints,
        reference_users,
        needs_device_runtime,
        link_names,
    })
}

fn with_link_names(
    image: CheckedImage,
    expressions: Vec<String>,
    symbols: Vec<String>,
) -> Result<Vec<u8>> {
    let names: Vec<_> = expressions
        .iter()
        .zip(&symbols)
        .map(|(expression, symbol)| (&**expression, &**symbol))
        .collect();
    Ok(image.into_image()?.with_link_names(&names))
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
