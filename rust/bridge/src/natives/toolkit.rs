use cudajvm_core::image::{Image, Kind};
use cudajvm_core::toolkit::{Output, TOOLS, fatbin, lto, nvrtc};
use cudajvm_core::{Error, Result};

use crate::entry::{Entry, entry};

pub fn all() -> Vec<Entry> {
    vec![
        entry("toolkitOpen", |tool: u32, files: Vec<String>, advice: String| {
            let tool = TOOLS.get(tool as usize).ok_or(Error::Argument("No such tool".into()))?;
            tool.open(&files, &advice).map(str::to_owned)
        }),
        entry("nvrtcVersion", || nvrtc::version().map(Vec::from)),
        entry("nvrtcTargets", nvrtc::targets),
        entry("nvrtcCompile", compile),
        entry("ltoLink", link),
        entry("fatbinBuild", |images: Vec<Vec<u8>>, targets: Vec<String>, options: Vec<String>| {
            fatbin::build(&checked(&images, &targets)?, &options)
        }),
        entry("fatbinEntries", entries),
    ]
}

fn compile(
    names: Vec<String>,
    texts: Vec<String>,
    options: Vec<String>,
    expressions: Vec<String>,
    kind: i32,
) -> Result<Vec<Vec<u8>>> {
    nvrtc::compile((&names, &texts), &options, &expressions, output_kind(kind)).map(parts)
}

fn link(
    images: Vec<Vec<u8>>,
    names: Vec<String>,
    architecture: u32,
    options: Vec<String>,
    kind: i32,
) -> Result<Vec<Vec<u8>>> {
    lto::link(&checked(&images, &names)?, architecture, &options, output_kind(kind)).map(parts)
}

fn entries(image: Vec<u8>) -> Result<Vec<i32>> {
    let image = Image::check(&image, "The image")?;
    let rows = image.fatbin_entries()?.into_iter().flat_map(|it| {
        let suffix = it.suffix().map_or(0, |letter| letter as i32);
        [
            it.kind().into(),
            it.architecture() as i32,
            suffix,
            it.size() as i32,
            it.is_compressed().into(),
        ]
    });
    Ok(rows.collect())
}

fn checked<'a>(images: &'a [Vec<u8>], labels: &'a [String]) -> Result<Vec<(Image<'a>, &'a str)>> {
    let check =
        |(image, label): (&'a Vec<u8>, &'a String)| Ok((Image::check(image, label)?, &**label));
    images.iter().zip(labels).map(check).collect()
}

fn output_kind(ordinal: i32) -> Kind {
    [Kind::Ptx, Kind::LtoIr].into_iter().find(|&kind| kind as i32 == ordinal).unwrap_or(Kind::Cubin)
}

fn parts(output: Output) -> Vec<Vec<u8>> {
    let texts = [output.log].into_iter().chain(output.link_names).map(String::into_bytes);
    [output.image].into_iter().chain(texts).collect()
}
