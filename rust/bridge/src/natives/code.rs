use std::sync::Arc;

use cudajvm_core::Result;
use cudajvm_core::device::Device;
use cudajvm_core::image::Image;
use cudajvm_core::jit::JitOptions;
use cudajvm_core::linker::Linker;
use cudajvm_core::module::{Module, SymbolKind};

use crate::entry::{Entry, entry};
use crate::handles::{self, Handle};
use crate::throw::Thrown;
use crate::upcall::JitOutput;

pub fn all() -> Vec<Entry> {
    vec![
        entry("imageCheck", |bytes: Vec<u8>, subject: String| {
            Image::check(&bytes, &subject).map(|image| image.kind() as i32)
        }),
        entry("moduleLoad", load),
        entry("moduleFunctionNames", |module: Arc<Module>| module.function_names()),
        entry("moduleFunction", |module: Arc<Module>, name: String| {
            module.symbol(SymbolKind::Function, &name).map(|symbol| symbol.detail as u32)
        }),
        entry("moduleGlobal", |module: Arc<Module>, name: String| {
            let global = module.symbol(SymbolKind::Global, &name);
            global.map(|global| vec![global.raw as i64, global.detail as i64])
        }),
        entry("moduleTexture", |module: Arc<Module>, name: String| {
            module.symbol(SymbolKind::Texture, &name).map(|symbol| symbol.raw)
        }),
        entry("moduleSurface", |module: Arc<Module>, name: String| {
            module.symbol(SymbolKind::Surface, &name).map(|symbol| symbol.raw)
        }),
        entry("functionParameterSizes", |module: Arc<Module>, index: u32| -> Result<_> {
            let sizes = module.function(index)?.parameter_sizes();
            Ok(sizes.map(|sizes| sizes.iter().map(|&size| size as i32).collect::<Vec<_>>()))
        }),
        entry("functionAttribute", |module: Arc<Module>, index: u32, which: i32| {
            module.function(index)?.attribute(which)
        }),
        entry("functionSetAttribute", |module: Arc<Module>, index: u32, which: i32, to: i32| {
            module.function(index)?.set_attribute(which, to)
        }),
        entry("functionSetCacheConfig", |module: Arc<Module>, index: u32, config: u32| {
            module.function(index)?.set_cache_config(config)
        }),
        entry("functionSetSharedBankConfig", |module: Arc<Module>, index: u32, config: u32| {
            module.function(index)?.set_shared_bank_config(config)
        }),
        entry("functionActiveBlocks", |module: Arc<Module>, index: u32, size: i32, shared: u32| {
            module.function(index)?.active_blocks(size, shared)
        }),
        entry("functionSuggestBlockSize", |module: Arc<Module>, index: u32, shared: u32| {
            module.function(index)?.suggest_block_size(shared)
        }),
        entry("linkerCreate", |device: &'static Device, options: Vec<i32>| {
            Linker::create(device, JitOptions::with_error_log(&options)?).map(handles::open)
        }),
        entry("linkerAdd", add),
        entry("linkerComplete", |linker: Arc<Linker>| linker.complete()),
        entry("linkerReport", |linker: Arc<Linker>, output: JitOutput| {
            output.set(&linker.report())
        }),
    ]
}

fn load(
    device: &'static Device,
    image: Vec<u8>,
    options: Vec<i32>,
    output: JitOutput,
) -> Result<Handle, Thrown> {
    let mut options = JitOptions::with_error_log(&options)?;
    let module = Module::load(device, &Image::check(&image, "The image")?, &mut options);
    output.set(&options.report())?;
    Ok(handles::open(module?))
}

fn add(
    linker: Arc<Linker>,
    image: Vec<u8>,
    name: String,
    options: Vec<i32>,
    output: JitOutput,
) -> Result<(), Thrown> {
    let mut options = JitOptions::new(&options)?;
    let added = linker.add(&Image::check(&image, &name)?, &name, &mut options);
    output.set(&options.report())?;
    Ok(added?)
}
