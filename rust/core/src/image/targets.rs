//! Which architectures an image has code for.

use super::fatbin::{self, CUBIN};
use super::{Image, Kind, elf};
use crate::device::Device;
use crate::driver::sys::CUdevice_attribute::*;

impl Image<'_> {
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
