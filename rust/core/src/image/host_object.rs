//! The object files and static libraries of the host, which carry fatbins.

use object::LittleEndian as LE;
use object::read::archive::ArchiveFile;
use object::read::elf::SectionHeader;

use super::contents::Contents;
use super::elf::{self, Sections};
use super::kind::{Checked, Kind};
use super::{cubin, fatbin};

pub(super) const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";

const LINKED_FATBINS: &[u8] = b".nv_fatbin";
const RELOCATABLE_FATBINS: &[u8] = b"__nv_relfatbin";

/// Takes what `elf::parse` gave for a host object.
pub(super) fn check(bytes: &[u8], sections: &Sections) -> Checked {
    if check_fatbins(bytes, sections)? {
        Ok(())
    } else {
        Err("is a host object with no GPU code in it: compile it with nvcc -dc".into())
    }
}

pub(super) fn check_archive(bytes: &[u8]) -> Checked {
    let damaged = |error| format!("is a truncated or damaged static library: {error}");
    let mut has_gpu_code = false;
    for member in ArchiveFile::parse(bytes).map_err(damaged)?.members() {
        let member = member.map_err(damaged)?;
        let data = member.data(bytes).map_err(damaged)?;
        let holds_gpu_code = || match elf::parse(data)? {
            (Kind::Object, _, sections) => check_fatbins(data, &sections),
            (_, header, sections) => cubin::check(data, header, &sections).map(|()| true),
        };
        if data.starts_with(elf::MAGIC) {
            has_gpu_code |= holds_gpu_code().map_err(|complaint: String| {
                let name = String::from_utf8_lossy(member.name());
                format!("is a static library whose member {name:?} {complaint}")
            })?;
        }
    }
    if has_gpu_code { Ok(()) } else { Err("is a static library with no GPU code in it".into()) }
}

/// Checks the fatbins in a host object, and tells whether there are any.
fn check_fatbins(bytes: &[u8], sections: &Sections) -> Checked<bool> {
    let check = |fatbin: &[u8]| fatbin::check(fatbin, &mut Contents::default());
    let count = |name| fatbins_in(bytes, sections, name, check).map(|fatbins| fatbins.len());
    Ok(count(LINKED_FATBINS)? + count(RELOCATABLE_FATBINS)? > 0)
}

/// `measure` gives the size of the fatbin at the start of some bytes.
fn fatbins_in<'a>(
    bytes: &'a [u8],
    sections: &Sections<'a>,
    name: &[u8],
    measure: impl Fn(&[u8]) -> Checked<usize>,
) -> Checked<Vec<&'a [u8]>> {
    let section = sections.section_by_name(LE, name).map(|(_, section)| section.data(LE, bytes));
    let mut rest = section.and_then(Result::ok).unwrap_or_default();
    let mut fatbins = Vec::new();
    // Fatbins follow one another, with zeros between them for alignment.
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        let size = measure(&rest[start..])
            .map_err(|complaint| format!("is a host object whose GPU code {complaint}"))?;
        fatbins.push(&rest[start..][..size]);
        rest = &rest[start + size..];
    }
    Ok(fatbins)
}

/// The fatbins that a linker takes from a checked host object or archive.
pub(super) fn relocatable_fatbins(bytes: &[u8]) -> Vec<&[u8]> {
    let of_object = |object| {
        elf::parse(object)
            .and_then(|(_, _, sections)| {
                fatbins_in(object, &sections, RELOCATABLE_FATBINS, fatbin::size)
            })
            .unwrap_or_default()
    };
    match ArchiveFile::parse(bytes) {
        Ok(archive) => {
            let members = archive.members().filter_map(|member| member.ok()?.data(bytes).ok());
            members.flat_map(of_object).collect()
        }
        Err(_) => of_object(bytes),
    }
}
