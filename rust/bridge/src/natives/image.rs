//! An image is checked once. Java keeps the result, and hands it back for each use.

use cudajvm_core::image::{Annotation, Contents, Image, Kind, Origin, Topic};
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
        annotations: Vec<ImageAnnotation>,
    }
}

record! {
    #[crosses(FromJava, IntoJava)]
    struct ImageAnnotation { topic: u32, symbol: String, text: String,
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
        entry("imageWithAnnotations", with_annotations),
        entry("imageTargets", targets),
        entry("fatbinEntries", fatbin_entries),
    ]
}

pub fn kind_of(ordinal: i32) -> Result<Kind> {
    let kind = Kind::ALL.into_iter().find(|&kind| kind as i32 == ordinal);
    kind.ok_or_else(|| Error::Argument(format!("There is no kind of image {ordinal}")))
}

impl CheckedImage {
    pub fn into_image(self) -> Result<Image<'static>> {
        let contents = Contents {
            prints: self.prints,
            reference_users: self.reference_users,
            needs_device_runtime: self.needs_device_runtime,
            annotations: for_core(self.annotations)?,
        };
        // SAFETY: Java makes this record only from `check`, and never changes or exposes its array.
        Ok(unsafe { Image::from_parts(kind_of(self.kind)?, self.code.into(), contents) })
    }
}

/// The code is left empty if it is the very bytes given.
fn check(bytes: Vec<u8>, subject: String) -> Result<CheckedImage> {
    let (kind, code, contents) = Image::check(&bytes, &subject)?.into_parts();
    let Contents { prints, reference_users, needs_device_runtime, annotations } = contents;
    let code = if kind != Kind::Ptx || *code == *bytes { Vec::new() } else { code.into_owned() };
    let for_java = |Annotation { topic, symbol, text, origin }| {
        let Origin { architecture, is_cubin, is_specific } = origin;
        ImageAnnotation { topic: topic as u32, symbol, text, architecture, is_cubin, is_specific }
    };
    let annotations = annotations.into_iter().map(for_java).collect();
    Ok(CheckedImage {
        code,
        kind: kind as i32,
        prints,
        reference_users,
        needs_device_runtime,
        annotations,
    })
}

fn with_annotations(image: CheckedImage, added: Vec<ImageAnnotation>) -> Result<Vec<u8>> {
    Ok(image.into_image()?.with_annotations(&for_core(added)?))
}

fn targets(image: CheckedImage) -> Result<Vec<String>> {
    Ok(image.into_image()?.targets())
}

pub fn topic_of(number: u32) -> Result<Topic> {
    let topic = Topic::ALL.get(number as usize).copied();
    topic.ok_or_else(|| Error::Argument(format!("There is no topic {number}")))
}

fn for_core(annotations: Vec<ImageAnnotation>) -> Result<Vec<Annotation>> {
    let convert = |ImageAnnotation { topic, symbol, text, architecture, is_cubin, is_specific }| {
        let origin = Origin { architecture, is_cubin, is_specific };
        Ok(Annotation { topic: topic_of(topic)?, symbol, text, origin })
    };
    annotations.into_iter().map(convert).collect()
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
