use cudajvm_core::image::Image;
use cudajvm_core::toolkit::{Output, TOOLS, fatbin, lto, nvrtc};
use cudajvm_core::{Error, Result};

use super::image::{CheckedImage, kind_of};
use crate::entry::{Entry, entry};
use crate::record::record;

record! {
    #[crosses(IntoJava)]
    struct Version { major: i32, minor: i32 }
}

record! {
    #[crosses(IntoJava)]
    struct ToolOutput { image: Vec<u8>, log: String, link_names: Vec<String> }
}

pub fn all() -> Vec<Entry> {
    vec![
        entry("toolkitOpen", |tool: u32, file: String| {
            let unknown = || Error::Argument(format!("There is no tool {tool}"));
            TOOLS.get(tool as usize).ok_or_else(unknown)?.open(&file).map(str::to_owned)
        }),
        entry("nvrtcVersion", || nvrtc::version().map(|[major, minor]| Version { major, minor })),
        entry("nvrtcTargets", nvrtc::targets),
        entry("nvrtcCompile", compile),
        entry("ltoLink", link),
        entry(
            "fatbinBuild",
            |images: Vec<CheckedImage>, targets: Vec<String>, options: Vec<String>| {
                fatbin::build(&labelled(images, &targets)?, &options)
            },
        ),
    ]
}

fn compile(
    names: Vec<String>,
    texts: Vec<String>,
    options: Vec<String>,
    expressions: Vec<String>,
    kind: i32,
) -> Result<ToolOutput> {
    nvrtc::compile((&names, &texts), &options, &expressions, kind_of(kind)?).map(for_java)
}

fn link(
    images: Vec<CheckedImage>,
    names: Vec<String>,
    architecture: u32,
    options: Vec<String>,
    kind: i32,
) -> Result<ToolOutput> {
    lto::link(&labelled(images, &names)?, architecture, &options, kind_of(kind)?).map(for_java)
}

fn labelled(images: Vec<CheckedImage>, labels: &[String]) -> Result<Vec<(Image<'static>, &str)>> {
    images
        .into_iter()
        .zip(labels)
        .map(|(image, label)| Ok((image.into_image()?, &**label)))
        .collect()
}

fn for_java(Output { image, log, link_names }: Output) -> ToolOutput {
    ToolOutput { image, log, link_names }
}
