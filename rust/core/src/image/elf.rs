//! The ELF tables that cubins and host objects share.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SectionHeader64};

use object::read::elf::{FileHeader, ProgramHeader, Rel, Rela, SectionHeader, SectionTable};

use super::kind::{Checked, Kind};

pub(super) const MAGIC: &[u8] = b"\x7FELF";

/// CUDA's section types for global, local, shared and reserved shared memory. Like NOBITS, they
/// have a size and no bytes in the file.
const CUDA_NOBITS: [u32; 4] = [0x7000_0007, 0x7000_0009, 0x7000_000A, 0x7000_0015];

pub(super) type Header = FileHeader64<LE>;
pub(super) type Sections<'a> = SectionTable<'a, Header>;

/// What is wrong with the file.
pub(super) struct Damage(pub String);

impl From<object::Error> for Damage {
    fn from(error: object::Error) -> Self {
        Self(error.to_string())
    }
}

pub(super) fn require(holds: bool, damage: impl FnOnce() -> String) -> Result<(), Damage> {
    if holds { Ok(()) } else { Err(Damage(damage())) }
}

pub(super) fn has_bytes(section: &SectionHeader64<LE>) -> bool {
    let kind = section.sh_type(LE);
    kind != elf::SHT_NOBITS && !CUDA_NOBITS.contains(&kind.0)
}

pub(super) fn symbol_names(cubin: &[u8]) -> Vec<String> {
    let names = || -> object::Result<_> {
        let sections = Header::parse(cubin)?.sections(LE, cubin)?;
        let symbols = sections.symbols(LE, cubin, elf::SHT_SYMTAB)?;
        let named = symbols.iter().filter(|symbol| symbol.st_type() != elf::STT_SECTION);
        Ok(named
            .filter_map(|symbol| symbols.symbol_name(LE, symbol).ok())
            .filter(|name| !matches!(name, [] | [b'.', ..]))
            .map(|name| String::from_utf8_lossy(name).into_owned())
            .collect())
    };
    names().unwrap_or_default()
}

/// 10 × major + minor. From version 8 of CUDA's ABI it has moved up a byte in the flags.
pub(super) fn architecture(cubin: &[u8]) -> Option<u8> {
    let header = Header::parse(cubin).ok()?;
    Some(header.e_flags(LE).0.to_le_bytes()[usize::from(header.e_ident().abi_version >= 8)])
}

/// The kernels whose constants are relocated to a texture or surface reference.
pub(super) fn reference_users(cubin: &[u8]) -> Vec<String> {
    /// STT_CUDA_TEXTURE, and two numbers that toolkits have used for surfaces and samplers.
    const REFERENCES: [u8; 3] = [10, 11, 12];
    let users = || -> object::Result<_> {
        let sections = Header::parse(cubin)?.sections(LE, cubin)?;
        let symbols = sections.symbols(LE, cubin, elf::SHT_SYMTAB)?;
        let is_reference = |index: u32| {
            symbols
                .symbol(object::SymbolIndex(index as usize))
                .is_ok_and(|it| REFERENCES.contains(&it.st_type().0))
        };
        let mut users = Vec::new();
        for section in sections.iter() {
            let name = String::from_utf8_lossy(sections.section_name(LE, section)?);
            if let Some((_, kernel)) = name.split_once(".nv.constant0.")
                && relocated_symbols(cubin, section)?.into_iter().any(is_reference)
            {
                users.push(kernel.to_owned());
            }
        }
        Ok(users)
    };
    users().unwrap_or_default()
}

fn relocated_symbols(bytes: &[u8], section: &SectionHeader64<LE>) -> object::Result<Vec<u32>> {
    Ok(if let Some((entries, _)) = section.rela(LE, bytes)? {
        entries.iter().map(|entry| Rela::r_sym(entry, LE, false)).collect()
    } else if let Some((entries, _)) = section.rel(LE, bytes)? {
        entries.iter().map(|entry| Rel::r_sym(entry, LE)).collect()
    } else {
        Vec::new()
    })
}

/// Checks that the tables of a cubin or a host object lie inside it, and fit each other.
pub(super) fn parse(bytes: &[u8]) -> Checked<(Kind, &Header, Sections<'_>)> {
    let header = Header::parse(bytes)
        .and_then(|header| header.endian().map(|_| header))
        .map_err(|error| format!("is a truncated, damaged or 32-bit ELF file: {error}"))?;
    let (kind, noun) = if header.e_machine(LE) == elf::EM_CUDA {
        (Kind::Cubin, "cubin")
    } else if header.e_type(LE) == elf::ET_REL {
        (Kind::Object, "host object")
    } else {
        return Err("is a host program or shared library, not GPU code".into());
    };
    match check_tables(bytes, header) {
        Ok(sections) => Ok((kind, header, sections)),
        Err(Damage(damage)) => Err(format!("is a truncated or damaged {noun}: {damage}")),
    }
}

fn check_tables<'a>(bytes: &'a [u8], header: &Header) -> Result<Sections<'a>, Damage> {
    let inside = |offset: u64, size: u64| {
        offset.checked_add(size).is_some_and(|end| end <= bytes.len() as u64)
    };
    let outside = |what: &str| format!("{what} lies outside its {} bytes", bytes.len());
    let table = |offset, count: u16, size: u16| inside(offset, u64::from(count) * u64::from(size));
    require(table(header.e_shoff(LE), header.e_shnum(LE), header.e_shentsize(LE)), || {
        outside("the section table")
    })?;
    require(table(header.e_phoff(LE), header.e_phnum(LE), header.e_phentsize(LE)), || {
        outside("the program header table")
    })?;
    for segment in header.program_headers(LE, bytes)? {
        require(inside(segment.p_offset(LE), segment.p_filesz(LE)), || outside("a segment"))?;
    }
    let sections = header.sections(LE, bytes)?;
    require(!sections.is_empty(), || "it has no sections".into())?;
    // Relocations are checked against this table, since nvJitLink 12.0 links them to a wrong one.
    let symbol_count = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?.len();
    for (index, section) in sections.enumerate() {
        sections.section_name(LE, section)?;
        require(!has_bytes(section) || inside(section.sh_offset(LE), section.sh_size(LE)), || {
            outside(&format!("section {}", index.0))
        })?;
        require((section.sh_link(LE) as usize) < sections.len(), || {
            format!("section {} is linked to one that does not exist", index.0)
        })?;
        if let Some(symbols) = section.symbols(LE, bytes, &sections, index)? {
            for (index, symbol) in symbols.enumerate() {
                symbols.symbol_name(LE, symbol)?;
                if let Some(home) = symbols.symbol_section(LE, symbol, index)? {
                    sections.section(home)?;
                }
            }
        }
        check_relocations(bytes, symbol_count, &sections, section)?;
    }

    Ok(sections)
}

fn check_relocations(
    bytes: &[u8],
    symbol_count: usize,
    sections: &Sections,
    section: &SectionHeader64<LE>,
) -> Result<(), Damage> {
    let highest_symbol = relocated_symbols(bytes, section)?.into_iter().max();
    let Some(highest_symbol) = highest_symbol else { return Ok(()) };
    let has_target = (section.sh_info(LE) as usize) < sections.len();
    require((highest_symbol as usize) < symbol_count && has_target, || {
        "a relocation names a symbol or section that does not exist".into()
    })
}

pub(super) fn is_relocatable(cubin: &[u8]) -> bool {
    Header::parse(cubin).is_ok_and(|header| header.e_type(LE) == elf::ET_REL)
}
