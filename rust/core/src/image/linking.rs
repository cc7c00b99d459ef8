//! What nvJitLink and nvFatbin would make of an input, which they do not always say.

use super::fatbin::{self, CUBIN, Entry, LTO_IR, PTX};
use super::{Image, Kind, elf, host_object};

impl Image<'_> {
    pub(super) fn linkable_entries(&self) -> Vec<Entry<'_>> {
        match self.kind {
            Kind::Fatbin => fatbin::list(&self.bytes),
            Kind::Object | Kind::Library => host_object::relocatable_fatbins(&self.bytes)
                .into_iter()
                .flat_map(fatbin::list)
                .collect(),
            Kind::Ptx | Kind::Cubin | Kind::LtoIr => Vec::new(),
        }
    }

    pub(crate) fn has_lto_ir(&self) -> bool {
        self.kind == Kind::LtoIr || self.linkable_entries().iter().any(|it| it.kind() == LTO_IR)
    }

    pub(crate) fn has_relocatable_ptx(&self) -> bool {
        self.linkable_entries().iter().any(|it| it.kind() == PTX)
    }

    /// Whether a link for this architecture would take code from here that is already linked, and
    /// so succeed without it.
    pub(crate) fn would_be_dropped(&self, architecture: u32) -> bool {
        match self.kind {
            Kind::Ptx | Kind::LtoIr => false,
            Kind::Cubin => !elf::is_relocatable(&self.bytes),
            Kind::Object | Kind::Library => self.linkable_entries().is_empty(),
            Kind::Fatbin => {
                // A cubin that suits the target wins over any PTX beside it.
                let suits = |entry: &&Entry| {
                    let own = entry.architecture();
                    entry.kind() == CUBIN && own / 10 == architecture / 10 && own <= architecture
                };
                let entries = self.linkable_entries();
                let chosen = entries.iter().filter(suits).max_by_key(|it| it.architecture());
                chosen.and_then(Entry::expand).is_some_and(|cubin| !elf::is_relocatable(&cubin))
            }
        }
    }
}
