use std::sync::Arc;

use cudajvm_core::Result;
use cudajvm_core::device::Device;

use cudajvm_core::code::jit::JitOptions;
use cudajvm_core::code::linker::Linker;
use cudajvm_core::code::module::{Module, SymbolKind};

use super::image::{CheckedImage, topic_of};
use crate::entry::{Entry, entry};
use crate::handles::{self, Handle};
use crate::record::record;
use crate::thrown::Thrown;
use crate::upcall::JitOutput;

record! {
    #[crosses(FromJava)]
    struct JitSetting { option: i32, value: i32 }
}

record! {
    #[crosses(IntoJava)]
    struct GlobalSymbol { address: u64, size: usize }
}

pub fn all() -> Vec<Entry> {
    vec![
        entry("moduleLoad", load),
        entry("moduleFunctionNames", |module: Arc<Module>| module.function_names()),
        entry("moduleLinkName", |module: Arc<Module>, name: String| -> Result<_> {
            Ok(module.link_name(&name).to_owned())
        }),
        entry("moduleAnnotation", |module: Arc<Module>, topic: u32, symbol: String| -> Result<_> {
            Ok(module.annotation(topic_of(topic)?, &symbol).to_owned())
        }),
        entry("moduleFunction", |module: Arc<Module>, name: String, demangled: String| {
            module.function_index(&name, &demangled)
        }),
        entry("moduleGlobal", |module: Arc<Module>, name: String| {
            let global = module.symbol(SymbolKind::Global, &name);
            global.map(|global| GlobalSymbol { address: global.raw, size: global.detail })
        }),
        entry("moduleTexture", |module: Arc<Module>, name: String| {
            module.symbol(SymbolKind::Texture, &name).map(|symbol| symbol.raw)
        }),
        entry("moduleSurface", |module: Arc<Module>, name: String| {
            module.symbol(SymbolKind::Surface, &name).map(|symbol| symbol.raw)
        }),
        entry("functionParameterSizes", |module: Arc<Module>, index: u32| -> Result<_> {
            let sizes = module.function(index)?.argument_places().map(|it| &it.sizes);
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
        entry("linkerCreate", |device: &'static Device, options: Vec<JitSetting>| {
            Linker::create(device, JitOptions::with_error_log(&pairs(&options))?).map(handles::open)
        }),
        entry("linkerAdd", add),
        entry("linkerComplete", |linker: Arc<Linker>| linker.complete()),
        entry("linkerReport", |linker: Arc<Linker>, output: JitOutput| {
            output.set(&linker.report())
        }),
    ]
}

fn pairs(settings: &[JitSetting]) -> Vec<[i32; 2]> {
    settings.iter().map(|it| [it.option, it.value]).collect()
}

fn load(
    device: &'static Device,
    image: CheckedImage,
    options: Vec<JitSetting>,
    output: JitOutput,
) -> Result<Handle, Thrown> {
    let mut options = JitOptions::with_error_log(&pairs(&options))?;
    let module = Module::load(device, &image.into_image()?, &mut options);
    output.set(&options.report())?;
    Ok(handles::open(module?))
}

fn add(
    linker: Arc<Linker>,
    image: CheckedImage,
    name: String,
    options: Vec<JitSetting>,
    output: JitOutput,
) -> Result<(), Thrown> {
    let mut options = JitOptions::new(&pairs(&options))?;
    let added = linker.add(&image.into_image()?, &name, &mut options);
    output.set(&options.report())?;
    Ok(added?)
}
