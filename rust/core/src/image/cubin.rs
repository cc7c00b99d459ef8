//! How a cubin's sections must fit each other. The driver finds them by name and by type, and
//! follows their links unchecked. NVIDIA publishes no layout; these rules are what the cubins of
//! its compilers and of its libraries, from CUDA 11 to 13, have in common.

use object::elf::{self, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader, Sym, SymbolTable};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex};

use super::elf::{Damage, Header, Sections, has_bytes, require};
use super::kind::Checked;

/// The versions of CUDA's ABI that these rules describe: up to CUDA 12.7, and from 12.8.
const KNOWN_ABIS: [u8; 2] = [7, 8];

/// The attribute whose value is a function's symbol, and then the registers of each thread.
pub(super) const REGISTER_COUNT: u8 = 0x2F;

const PROGBITS: u32 = 1;
const NOBITS: u32 = 8;
const CUDA: u32 = 0x7000_0000;
const WRITE: u64 = 1;
const ALLOCATE: u64 = 2;
const EXECUTE: u64 = 4;
/// Marks the second copy of the code, from sm_100 on, which shares bytes with the first.
const SECOND_COPY: u64 = 0x1000_0000;

#[derive(Clone, Copy, PartialEq)]
enum SectionKind {
    Strings,
    Symbols,
    Code,
    /// Attributes of a function, or of all.
    Info,
    Compatibility,
    /// Pairs of words that name symbols.
    Pairs,
    Relocations,
    Note,
    Constants,
    /// Shared or local memory.
    Scratch,
    Globals,
}

/// A name's beginning, the kind, the types that it may have, and its access flags.
const SECTION_KINDS: [(&str, SectionKind, &[u32], u64); 16] = [
    (".shstrtab", SectionKind::Strings, &[3], 0),
    (".strtab", SectionKind::Strings, &[3], 0),
    (".symtab", SectionKind::Symbols, &[2], 0),
    (".text", SectionKind::Code, &[PROGBITS], ALLOCATE | EXECUTE),
    (".nv.info", SectionKind::Info, &[CUDA], 0),
    (".nv.compat", SectionKind::Compatibility, &[CUDA + 0x86], 0),
    (".nv.callgraph", SectionKind::Pairs, &[CUDA + 1], 0),
    (".nv.prototype", SectionKind::Pairs, &[CUDA + 2], 0),
    (".rela", SectionKind::Relocations, &[4], 0),
    (".rel", SectionKind::Relocations, &[9], 0),
    (".note", SectionKind::Note, &[7], 0),
    (".nv.constant", SectionKind::Constants, &[PROGBITS], ALLOCATE),
    (
        ".nv.shared",
        SectionKind::Scratch,
        &[PROGBITS, NOBITS, CUDA + 0xA, CUDA + 0x15],
        WRITE | ALLOCATE,
    ),
    (".nv.local", SectionKind::Scratch, &[NOBITS, CUDA + 9], WRITE | ALLOCATE),
    (".nv.global.init", SectionKind::Globals, &[PROGBITS, CUDA + 8], WRITE | ALLOCATE),
    (".nv.global", SectionKind::Globals, &[NOBITS, CUDA + 7], WRITE | ALLOCATE),
];

/// Constant banks have types of their own until they are linked.
const BANK_TYPES: std::ops::Range<u32> = CUDA + 0x64..CUDA + 0x82;

type Section = SectionHeader64<LE>;

struct Cubin<'a> {
    bytes: &'a [u8],
    sections: &'a Sections<'a>,
    symbols: SymbolTable<'a, Header>,
    is_relocatable: bool,
    is_abi_8: bool,
}

/// Takes what `elf::parse` gave for a cubin.
pub(super) fn check(bytes: &[u8], header: &Header, sections: &Sections) -> Checked {
    check_sections(bytes, header, sections)
        .map_err(|Damage(damage)| format!("is a truncated or damaged cubin: {damage}"))
}

fn check_sections(bytes: &[u8], header: &Header, sections: &Sections) -> Result<(), Damage> {
    if !KNOWN_ABIS.contains(&header.e_ident.abi_version) {
        return Ok(());
    }
    require(usize::from(header.e_ehsize(LE)) == size_of::<Header>(), || {
        "its header has a wrong size".into()
    })?;
    // In ABI 8 the lowest flag sends the driver to the second copy, and the top byte to a section.
    let (is_abi_8, flags) = (header.e_ident.abi_version == 8, header.e_flags(LE).0);
    let has_second_copy = sections.iter().any(|it| it.sh_flags(LE).0 & SECOND_COPY != 0);
    let flags_suit =
        (flags & 1 == 0 || has_second_copy) && ((flags >> 24) as usize) < sections.len();
    require(flags_suit || !is_abi_8, || "its flags do not suit its code".into())?;
    let symbols = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
    let cubin = Cubin {
        bytes,
        sections,
        symbols,
        is_abi_8,
        is_relocatable: header.e_type(LE) == elf::ET_REL,
    };
    require(!cubin.symbols.is_empty(), || "it has no symbols".into())?;
    cubin.check_overlap(header)?;
    for (index, section) in sections.enumerate() {
        cubin
            .check_section(index, section)
            .map_err(|Damage(damage)| Damage(format!("section {} {damage}", index.0)))?;
    }
    cubin.check_symbols()
}

impl Cubin<'_> {
    fn name(&self, section: &Section) -> Result<&[u8], Damage> {
        Ok(self.sections.section_name(LE, section)?)
    }

    fn check_overlap(&self, header: &Header) -> Result<(), Damage> {
        let own = |it: &&Section| has_bytes(it) && it.sh_flags(LE).0 & SECOND_COPY == 0;
        let mut ranges: Vec<_> = self
            .sections
            .iter()
            .skip(1)
            .filter(own)
            .map(|it| (it.sh_offset(LE), it.sh_size(LE)))
            .collect();
        ranges.push((0, size_of::<Header>() as u64));
        ranges.push((header.e_shoff(LE), (self.sections.len() * size_of::<Section>()) as u64));
        ranges.push((
            header.e_phoff(LE),
            u64::from(header.e_phnum(LE)) * u64::from(header.e_phentsize(LE)),
        ));
        ranges.retain(|range| range.1 > 0);
        ranges.sort_unstable();
        require(ranges.is_sorted_by(|first, second| first.0 + first.1 <= second.0), || {
            "its parts overlap".into()
        })
    }

    fn check_section(&self, index: SectionIndex, section: &Section) -> Result<(), Damage> {
        let (name, kind, flags) =
            (self.name(section)?, section.sh_type(LE).0, section.sh_flags(LE).0);
        // The linker divides by a section's alignment.
        let least = u64::from(!self.is_relocatable || index.0 == 0 || kind == elf::SHT_STRTAB.0);
        let alignment = section.sh_addralign(LE).max(least);
        require(alignment.is_power_of_two() && alignment <= 1 << 20, || {
            "has an alignment that no compiler writes".into()
        })?;
        require((index.0 == 0) == (kind == 0) && (index.0 == 0) == name.is_empty(), || {
            "has no name or no type".into()
        })?;
        let Some(&(start, section_kind, kinds, access)) =
            SECTION_KINDS.iter().find(|it| name.starts_with(it.0.as_bytes()))
        else {
            let has_known_type =
                SECTION_KINDS.iter().any(|it| it.2.contains(&kind)) || BANK_TYPES.contains(&kind);
            let is_plain = kind == PROGBITS || !has_bytes(section) || !has_known_type;
            let has_target =
                kind != PROGBITS || (section.sh_info(LE) as usize) < self.sections.len();
            let is_sound = (is_plain && has_target) || flags & SECOND_COPY != 0;
            return require(is_sound, || "has a wrong name or target for its type".into());
        };
        let suits = kinds.contains(&kind)
            || (section_kind == SectionKind::Constants && BANK_TYPES.contains(&kind));
        require(suits && flags & (WRITE | ALLOCATE | EXECUTE | SECOND_COPY) == access, || {
            "has a wrong type or flags for its name".into()
        })?;
        let data = if has_bytes(section) { section.data(LE, self.bytes)? } else { &[] };
        require(data.is_empty() || section.sh_offset(LE).is_multiple_of(alignment.min(4)), || {
            "is not aligned".into()
        })?;

        // Some older cubins of NVIDIA's own are linked to the wrong section, and load.
        let is_exempt = section_kind != SectionKind::Relocations || !self.is_abi_8;
        require(is_exempt || section.link(LE) == self.symbols.section(), || {
            "is not linked to the symbols".into()
        })?;
        let rest = &name[start.len()..];
        require(self.fits_role(index, section, section_kind, rest, data)?, || {
            format!("has a type, flags or content that a {start} section cannot have")
        })
    }

    /// `rest` is the name without its known beginning.
    fn fits_role(
        &self,
        index: SectionIndex,
        section: &Section,
        section_kind: SectionKind,
        rest: &[u8],
        data: &[u8],
    ) -> Result<bool, Damage> {
        let (info, entry_size) = (section.sh_info(LE) as usize, section.sh_entsize(LE) as usize);
        let target = || self.sections.section(SectionIndex(info));
        // A function's sections end in its name, and point to its code.
        let is_of_its_function = || -> Result<bool, Damage> {
            let function = rest.iter().position(|&byte| byte == b'.').map(|dot| &rest[dot..]);
            Ok(match function {
                Some(function) if !function.starts_with(b".reserved.") || info != 0 => {
                    self.name(target()?)?.strip_prefix(b".text") == Some(function)
                }
                _ => info == 0,
            })
        };
        Ok(match section_kind {
            SectionKind::Strings => data.last() == Some(&0),
            SectionKind::Symbols if rest == b"_shndx" => true,
            SectionKind::Symbols => entry_size == 24 && info <= self.symbols.len() + 1,
            SectionKind::Code => {
                // Older compilers keep the count of registers in the top byte.
                let at = SymbolIndex(info & 0xFF_FFFF);
                let function = self.symbols.symbol(at)?;
                function.st_type() == elf::STT_FUNC
                    && self.symbols.symbol_section(LE, function, at)? == Some(index)
                    && !data.is_empty()
                    && data.len().is_multiple_of(8)
            }
            SectionKind::Info => self.are_attributes(data) && is_of_its_function()?,
            SectionKind::Compatibility => attributes(data).all(|attribute| attribute.is_some()),
            SectionKind::Pairs => entry_size == 8 && data.len().is_multiple_of(8),
            SectionKind::Relocations => {
                let size = if section.sh_type(LE) == elf::SHT_RELA { 24 } else { 16 };
                let (target, place) = (target()?, |it: &[u8]| {
                    u64::from_le_bytes(*it.first_chunk().unwrap_or(&[0; 8]))
                });
                entry_size == size
                    && self.name(target)? == rest
                    && data.chunks(size).all(|entry| place(entry) < target.sh_size(LE))
            }
            SectionKind::Note => {
                let mut notes = object::read::elf::NoteIterator::<Header>::new(LE, 4, data)?;
                while notes.next()?.is_some() {}
                !data.is_empty() && (info < self.sections.len() || info == u32::MAX as usize)
            }
            SectionKind::Constants | SectionKind::Scratch => is_of_its_function()?,
            SectionKind::Globals => info == 0,
        })
    }

    fn are_attributes(&self, data: &[u8]) -> bool {
        /// The attributes whose value begins with a symbol: the parameters' bank, frame, stack and registers.
        const OF_A_SYMBOL: [u8; 5] = [0x0A, 0x11, 0x12, 0x23, REGISTER_COUNT];
        let is_symbol = |word: &[u8; 4]| (u32::from_le_bytes(*word) as usize) < self.symbols.len();
        attributes(data).all(|attribute| {
            attribute.is_some_and(|(id, value)| {
                !OF_A_SYMBOL.contains(&id) || value.first_chunk().is_some_and(is_symbol)
            })
        })
    }

    fn check_symbols(&self) -> Result<(), Damage> {
        for (index, symbol) in self.symbols.enumerate() {
            let Some(home) = self.symbols.symbol_section(LE, symbol, index)? else { continue };
            let (home, name) =
                (self.sections.section(home)?, self.symbols.symbol_name(LE, symbol)?);
            let fits = if symbol.st_type() == elf::STT_SECTION {
                // A linker may move constants to another bank, and rename only their section.
                name.is_empty() || name == self.name(home)? || name.starts_with(b".nv.constant")
            } else {
                // Without content, a value may be an alignment, or the start of dynamic shared memory.
                let end = symbol.st_value(LE).checked_add(symbol.st_size(LE));
                !has_bytes(home) || end.is_some_and(|end| end <= home.sh_size(LE))
            };
            require(fits, || format!("symbol {} does not fit its section", index.0))?;
        }
        Ok(())
    }
}

/// Each attribute's number and long value, or else nothing once the list is broken.
pub(super) fn attributes(mut data: &[u8]) -> impl Iterator<Item = Option<(u8, &[u8])>> {
    std::iter::from_fn(move || {
        let next = match *std::mem::take(&mut data) {
            [] => return None,
            [1..=3, id, _, _, ref rest @ ..] => Some((id, (&[][..], rest))),
            [4, id, low, high, ref rest @ ..] => rest
                .split_at_checked(u16::from_le_bytes([low, high]).into())
                .map(|parts| (id, parts)),
            _ => None,
        };
        Some(next.map(|(id, (value, rest))| {
            data = rest;
            (id, value)
        }))
    })
}
