//! What the code in an image does, as far as that decides how it must be run.

use super::fatbin::{self, CUBIN, PTX};
use super::{Image, Kind, elf, ptx};
use crate::device::Device;
use crate::driver::sys::CUdevice_attribute::*;

#[derive(Default)]
pub(crate) struct Contents {
    /// A kernel may call printf.
    pub prints: bool,
    /// The kernels that are known to use a texture or surface reference.
    pub reference_users: Vec<String>,
}

impl Contents {
    fn add(&mut self, code: &[u8], is_ptx: bool) {
        let mentions = |word: &[u8]| code.windows(word.len()).any(|window| window == word);
        self.prints |= mentions(b"vprintf");
        if !is_ptx {
            self.reference_users.extend(elf::reference_users(code));
        } else if mentions(b".texref") || mentions(b".surfref") {
            self.reference_users.extend(ptx::reference_users(code));
        }
    }
}

impl Image<'_> {
    /// For an image that can be loaded.
    pub(crate) fn contents(&self) -> Contents {
        let mut contents = Contents::default();
        let Ok(entries) = self.fatbin_entries() else {
            contents.add(&self.bytes, self.kind == Kind::Ptx);
            return contents;
        };
        for entry in entries {
            match entry.expand().filter(|_| [PTX, CUBIN].contains(&entry.kind())) {
                Some(code) => contents.add(&code, entry.kind() == PTX),
                None => contents.prints = true,
            }
        }
        contents
    }

    /// For the error when the image has no code that the device can run.
    pub(crate) fn describe_targets(&self, device: &Device) -> String {
        let name = |entry: &fatbin::Entry| {
            let form = if entry.kind() == CUBIN { "sm" } else { "compute" };
            let suffix = entry.suffix().map(String::from).unwrap_or_default();
            format!("{form}_{}{suffix}", entry.architecture())
        };
        let mut targets: Vec<_> = match self.kind {
            Kind::Ptx => self.ptx_target().into_iter().collect(),
            Kind::Cubin => {
                elf::architecture(&self.bytes).map(|it| format!("sm_{it}")).into_iter().collect()
            }
            _ => self.linkable_entries().iter().map(name).collect(),
        };
        targets.sort_by_key(|name| (name.len(), name.clone()));
        targets.dedup();
        let [major, minor] = [
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        ]
        .map(|part| device.attribute(part as i32).unwrap_or(0));
        format!(
            "The image has code for [{}], and {device} is sm_{major}{minor}",
            targets.join(", ")
        )
    }
}
