//! The object files and static libraries of the host, which carry fatbins.

use object::LittleEndian as LE;
use object::pe::{AnonObjectHeaderBigobj, ImageFileHeader};
use object::read::archive::ArchiveFile;
use object::read::coff::CoffHeader;
use object::read::elf::SectionHeader;

use super::contents::Contents;
use super::kind::{Checked, Kind};
use super::{cubin, elf, fatbin};

pub(super) const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";

/// How Windows' objects for x86-64 begin: the usual ones, and those made with /bigobj.
const COFF_MAGIC: &[u8] = b"\x64\x86";
const BIG_COFF_MAGIC: &[u8] = b"\0\0\xFF\xFF\x02\0\x64\x86";

const LINKED_FATBINS: &[u8] = b".nv_fatbin";
const RELOCATABLE_FATBINS: &[u8] = b"__nv_relfatbin";

pub(super) fn is_coff(bytes: &[u8]) -> bool {
    bytes.starts_with(COFF_MAGIC) || bytes.starts_with(BIG_COFF_MAGIC)
}

pub(super) fn check(bytes: &[u8]) -> Checked {
    if check_fatbins(bytes)? {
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
        has_gpu_code |= check_member(data).map_err(|complaint| {
            let name = String::from_utf8_lossy(member.name());
            format!("is a static library whose member {name:?} {complaint}")
        })?;
    }
    if has_gpu_code { Ok(()) } else { Err("is a static library with no GPU code in it".into()) }
}

/// Tells whether it holds GPU code.
fn check_member(data: &[u8]) -> Checked<bool> {
    if !data.starts_with(elf::MAGIC) {
        return Ok(is_coff(data) && check_fatbins(data)?);
    }
    match elf::parse(data)? {
        (Kind::Object, ..) => check_fatbins(data),
        (_, header, sections) => cubin::check(data, header, &sections).map(|()| true),
    }
}

/// Checks the fatbins in a host object, and tells whether there are any.
fn check_fatbins(bytes: &[u8]) -> Checked<bool> {
    let check = |fatbin: &[u8]| fatbin::check(fatbin, &mut Contents::default());
    let count = |name| fatbins_in(bytes, name, check).map(|fatbins| fatbins.len());
    Ok(count(LINKED_FATBINS)? + count(RELOCATABLE_FATBINS)? > 0)
}

/// Empty if the object has no such section.
fn section<'a>(bytes: &'a [u8], name: &[u8]) -> Checked<&'a [u8]> {
    let found = if bytes.starts_with(COFF_MAGIC) {
        coff_section::<ImageFileHeader>(bytes, name)
    } else if bytes.starts_with(BIG_COFF_MAGIC) {
        coff_section::<AnonObjectHeaderBigobj>(bytes, name)
    } else {
        let (_, _, sections) = elf::parse(bytes)?;
        let data = sections.section_by_name(LE, name).map(|(_, it)| it.data(LE, bytes));
        Ok(data.and_then(Result::ok).unwrap_or_default())
    };
    found.map_err(|damage| format!("is a truncated or damaged host object: {}", damage.0))
}

/// Also checks that the tables and every section lie within the file.
fn coff_section<'a, Header: CoffHeader>(
    bytes: &'a [u8],
    name: &[u8],
) -> Result<&'a [u8], elf::Damage> {
    let mut offset = 0;
    let header = Header::parse(bytes, &mut offset)?;
    let (symbols, mut found) = (header.symbols(bytes)?, None);
    for section in header.sections(bytes, offset)?.iter() {
        let outside = |()| elf::Damage("a section lies outside the file".into());
        let data = section.coff_data(bytes).map_err(outside)?;
        if section.name(symbols.strings())? == name {
            found.get_or_insert(data);
        }
    }
    Ok(found.unwrap_or_default())
}

/// `measure` gives the size of the fatbin at the start of some bytes.
fn fatbins_in<'a>(
    bytes: &'a [u8],
    name: &[u8],
    measure: impl Fn(&[u8]) -> Checked<usize>,
) -> Checked<Vec<&'a [u8]>> {
    let (mut rest, mut fatbins) = (section(bytes, name)?, Vec::new());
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
    let of_object =
        |object| fatbins_in(object, RELOCATABLE_FATBINS, fatbin::size).unwrap_or_default();
    match ArchiveFile::parse(bytes) {
        Ok(archive) => {
            let members = archive.members().filter_map(|member| member.ok()?.data(bytes).ok());
            members.flat_map(of_object).collect()
        }
        Err(_) => of_object(bytes),
    }
}
