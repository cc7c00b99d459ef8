//! Binding a module's texture and surface references.

use std::ffi::c_int;

use super::object::Sampler;
use crate::Result;
use crate::code::module::{Module, SymbolKind};
use crate::driver::{call, sys};
use crate::memory::allocation::{Link, Owner};

impl Module {
    /// Binds a texture reference or, with no sampler, a surface reference.
    ///
    /// # Safety
    /// `array` is a live CUarray, and belongs to `owner` or outlives the binding.
    pub unsafe fn bind(
        &self,
        name: &str,
        owner: Owner,
        array: usize,
        sampler: Option<&Sampler>,
    ) -> Result<()> {
        let kind = if sampler.is_some() { SymbolKind::Texture } else { SymbolKind::Surface };
        let (raw, array) = (self.symbol(kind, name)?.raw, array as sys::CUarray);
        let mut bound = self.bound.lock();
        // SAFETY: the reference lives as long as the module, and the array is alive.
        self.device.run(format_args!("bind {name}"), || unsafe {
            match sampler {
                Some(_) => call!(cuTexRefSetArray(raw as _, array, sys::CU_TRSA_OVERRIDE_FORMAT)),
                None => call!(cuSurfRefSetArray(raw as _, array, 0)),
            }
        })?;
        bound.insert(raw, owner.allocation().map(|array| Link::new(&self.root, array)));
        let Some(sampler) = sampler else { return Ok(()) };
        let (raw, mut border) = (raw as sys::CUtexref, sampler.border);
        // SAFETY: as above, and the driver reads four 32-bit values.
        self.device.run(format_args!("configure {name}"), || unsafe {
            for (axis, mode) in (0..).zip(sampler.address_modes) {
                call!(cuTexRefSetAddressMode(raw => sys::CUtexref, axis => c_int, mode => u32))?;
            }
            call!(cuTexRefSetFilterMode(raw => sys::CUtexref, sampler.filter => u32))?;
            call!(cuTexRefSetBorderColor(raw, border.as_mut_ptr().cast()))?;
            call!(cuTexRefSetFlags(raw, sampler.flags))
        })
    }
}
