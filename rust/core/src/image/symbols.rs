//! The kernels and variables that a cubin defines.

use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};

use super::annotations::Topic;
use super::cubin::{REGISTER_COUNT, attributes};
use super::elf::Header;

/// Marks a kernel in a symbol's `st_other`.
const ENTRY: u8 = 0x10;

/// The attributes that describe one parameter each. The second is for lists of over 4 KiB.
const PARAMETER: [u8; 2] = [0x17, 0x45];

/// The attribute that places the parameters in their bank. A kernel with none lacks it.
const PARAMETER_BANK: u8 = 0x0A;

/// Each kernel's registers and count of parameters, and each variable's size, with its symbol.
pub(super) fn describe(cubin: &[u8]) -> object::Result<Vec<(Topic, String, u64)>> {
    let sections = Header::parse(cubin)?.sections(LE, cubin)?;
    let symbols = sections.symbols(LE, cubin, elf::SHT_SYMTAB)?;
    let name =
        |symbol| symbols.symbol_name(LE, symbol).map(|it| String::from_utf8_lossy(it).into());
    let mut found = Vec::new();
    let info = sections.section_by_name(LE, b".nv.info");
    let info = info.map(|(_, section)| section.data(LE, cubin)).transpose()?.unwrap_or_default();
    for (id, value) in attributes(info).flatten() {
        if let (REGISTER_COUNT, &[index, count]) = (id, value.as_chunks().0) {
            let symbol = symbols.symbol(SymbolIndex(u32::from_le_bytes(index) as usize))?;
            if symbol.st_other().0 & ENTRY != 0 {
                found.push((Topic::Registers, name(symbol)?, u32::from_le_bytes(count).into()));
            }
        }
    }
    for section in sections.iter() {
        let Some(kernel) = sections.section_name(LE, section)?.strip_prefix(b".nv.info.") else {
            continue;
        };
        let ids: Vec<_> = attributes(section.data(LE, cubin)?).flatten().map(|it| it.0).collect();
        let count = ids.iter().filter(|id| PARAMETER.contains(id)).count() as u64;
        // A later compiler may describe parameters in a way that is not known here.
        let is_hidden = count == 0 && ids.contains(&PARAMETER_BANK);
        let count = if is_hidden { u32::MAX.into() } else { count };
        found.push((Topic::ParameterCount, String::from_utf8_lossy(kernel).into(), count));
    }
    for (index, symbol) in symbols.enumerate().filter(|(_, it)| it.st_type() != elf::STT_SECTION) {
        let Some(home) = symbols.symbol_section(LE, symbol, index)? else { continue };
        let home = sections.section_name(LE, sections.section(home)?)?;
        // The other banks of constants hold parameters, and what the compiler keeps for itself.
        if home.starts_with(b".nv.global") || home == b".nv.constant3" {
            found.push((Topic::VariableSize, name(symbol)?, symbol.st_size(LE)));
        }
    }
    Ok(found)
}
