//! Modules, links and launches. Only PTX is understood, and a link joins its inputs' text.

use std::collections::HashMap;
use std::ffi::CString;
use std::thread::{self, ThreadId};

use crate::abi::{Array, Out, Text};
use crate::device::MOST_SHARED;
use crate::ptx;
use crate::state::{
    CURRENT, INVALID_CONTEXT, INVALID_HANDLE, INVALID_VALUE, NOT_SUPPORTED, Object, Outcome,
    PRIMARY, State,
};

const INVALID_PTX: u32 = 218;
const NOT_FOUND: u32 = 500;
const MAX_DYNAMIC_SHARED: i32 = 8;

/// By kind and name: a handle or address, and a size.
pub type Module = HashMap<(&'static str, String), (usize, usize)>;

pub struct Function {
    module: usize,
    name: CString,
    sizes: Vec<usize>,
    attributes: HashMap<i32, i32>,
}

pub struct Link {
    text: String,
    options: Options,
    thread: ThreadId,
}

/// The caller's option arrays, which a link goes on writing to.
#[derive(Clone, Copy)]
struct Options {
    count: u32,
    keys: usize,
    values: usize,
}

impl Options {
    fn pairs<'a>(self) -> impl Iterator<Item = (u32, &'a mut usize)> {
        let keys = Array(self.keys as *mut u32).get(self.count as usize);
        keys.iter().copied().zip(Array(self.values as *mut usize).get(self.count as usize))
    }

    fn value<'a>(self, wanted: u32) -> Option<&'a mut usize> {
        self.pairs().find(|(key, _)| *key == wanted).map(|(_, value)| value)
    }

    /// Notes the numeric inputs for the test.
    fn record(self, state: &mut State) {
        let inputs = self.pairs().filter(|(key, _)| !matches!(key, 2..=6));
        let inputs: Vec<_> = inputs.map(|(key, value)| format!("{key}={value}")).collect();
        state.last_options = inputs.join(" ");
    }

    /// Refuses what the driver refuses in any PTX, and the opcode that tests use for an error.
    fn compile(self, ptx: &str) -> Outcome {
        if let Some(time) = self.value(2) {
            *time = 1.5f32.to_bits() as usize;
        }
        let is_bad = |line: &str| !line.is_ascii() || line.contains("nonsense");
        let Some(line) = ptx.lines().position(is_bad) else { return Ok(()) };
        if let (Some(log), Some(size)) = (self.value(5), self.value(6)) {
            Array(*log as *mut u8).put_text(*size, &format!("line {}; error", line + 1));
        }
        Err(INVALID_PTX)
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
struct LaunchConfig {
    shape: [u32; 7],
    stream: usize,
    attributes: Array<[u32; 18]>,
    attribute_count: u32,
}

impl State {
    fn module(&mut self, handle: usize) -> Outcome<&mut Module> {
        match self.object(handle)? {
            Object::Module(module) => Ok(module),
            _ => Err(INVALID_HANDLE),
        }
    }

    fn link(&mut self, handle: usize) -> Outcome<&mut Link> {
        if matches!(self.object(handle)?, Object::Link(link) if link.thread != thread::current().id())
        {
            return self.violation(INVALID_HANDLE, "the link was begun on another thread");
        }
        match self.object(handle)? {
            Object::Link(link) => Ok(link),
            _ => Err(INVALID_HANDLE),
        }
    }

    fn symbol(
        &mut self,
        module: usize,
        kind: &'static str,
        name: &Text,
    ) -> Outcome<(usize, usize)> {
        let missing = if name.get().is_empty() { INVALID_VALUE } else { NOT_FOUND };
        self.module(module)?.get(&(kind, name.get())).copied().ok_or(missing)
    }

    fn function(&mut self, handle: usize) -> Outcome<&mut Function> {
        let module = self.functions.get(&handle).map_or(0, |function| function.module);
        self.module(module)?;
        Ok(self.functions.get_mut(&handle).unwrap())
    }

    #[cfg(feature = "cuda-12-4")]
    fn functions_of(&mut self, module: usize) -> Outcome<Vec<usize>> {
        let symbols = self.module(module)?.iter();
        Ok(symbols.filter(|(key, _)| key.0 == ".entry").map(|(_, symbol)| symbol.0).collect())
    }

    /// Reads every declared parameter, as the driver does, and notes the launch for the test.
    fn launch(&mut self, function: usize, config: LaunchConfig, table: Array<*mut u8>) -> Outcome {
        // Like the driver, this refuses a stream of another context than the current one.
        match (self.objects.get(&config.stream), CURRENT.get()) {
            (Some(_), 0) => return Err(INVALID_CONTEXT),
            (Some((device, _)), current) if current != PRIMARY + device => {
                return Err(INVALID_HANDLE);
            }
            _ => self.stream(config.stream)?,
        };
        let function = self.function(function)?;
        let [.., x, y, z, shared] = config.shape;
        if config.shape[..6].contains(&0)
            || x.saturating_mul(y).saturating_mul(z) > 1024
            || config.shape[1].max(config.shape[2]) > 65_535
            || shared > function.attributes[&MAX_DYNAMIC_SHARED] as u32
        {
            return Err(INVALID_VALUE);
        }
        let name = function.name.to_string_lossy();
        let mut text = format!("{name} {:?} stream={}", config.shape, config.stream);
        for attribute in config.attributes.get(config.attribute_count as usize) {
            text += &format!(" attribute{}={:?}", attribute[0], &attribute[2..5]);
        }
        let pointers = table.get(function.sizes.len()).iter();
        for (&pointer, size) in pointers.zip(function.sizes.clone()) {
            let bytes = Array(pointer).get(size);
            text.push(' ');
            text.extend(bytes.iter().map(|byte| format!("{byte:02x}")));
            if let Ok(word) = <[u8; 8]>::try_from(&*bytes) {
                self.check_pointer(u64::from_le_bytes(word))?;
            }
        }
        self.last_launch = text;
        Ok(())
    }
}

driver! {
    fn cuModuleLoadDataEx(state, out: Out<usize>, image: Text, count: u32, keys: usize, values: usize) {
        let (options, mut ptx) = (Options { count, keys, values }, image.get());
        if let Ok(kernel) = std::env::var("FAKE_DRIVER_CUBIN_KERNEL") && ptx.starts_with("\x7fELF") {
            ptx = format!(".version .entry {kernel}()");
        }
        options.record(state);
        if !ptx.contains(".version") {
            return Err(NOT_SUPPORTED);
        }
        options.compile(&ptx)?;
        let module = state.create(Object::Module(Module::new()))?;
        let (declared, mut symbols) = (ptx::declarations(&ptx), Module::new());
        for (name, sizes) in declared.kernels {
            let (handle, c_name) = (state.new_handle(), CString::new(&*name).unwrap());
            let attributes = HashMap::from([(0, 1024), (MAX_DYNAMIC_SHARED, 48 << 10)]);
            state.functions.insert(handle, Function { module, name: c_name, sizes, attributes });
            symbols.insert((".entry", name), (handle, 0));
        }
        for (name, size) in declared.globals {
            symbols.insert((".global", name), (state.allocate(size)? as usize, size));
        }
        for (name, kind) in declared.references {
            symbols.insert((kind, name), (state.new_handle(), 0));
        }
        *state.module(module)? = symbols;
        out.set(module)
    }
    fn cuModuleUnload(state, module: usize) {
        for (handle, _) in std::mem::take(state.module(module)?).into_values() {
            state.functions.remove(&handle);
            state.allocations.remove(&(handle as u64));
        }
        state.destroy(module)
    }
    fn cuModuleGetFunction(state, out: Out<usize>, module: usize, name: Text) {
        out.set(state.symbol(module, ".entry", &name)?.0)
    }
    fn cuModuleGetGlobal_v2(state, out: Out<usize>, size: Out<usize>, module: usize, name: Text) {
        let global = state.symbol(module, ".global", &name)?;
        out.set(global.0).and(size.set(global.1))
    }
    fn cuModuleGetTexRef(state, out: Out<usize>, module: usize, name: Text) {
        out.set(state.symbol(module, ".texref", &name)?.0)
    }
    fn cuModuleGetSurfRef(state, out: Out<usize>, module: usize, name: Text) {
        out.set(state.symbol(module, ".surfref", &name)?.0)
    }
    #[cfg(feature = "cuda-12-4")]
    fn cuModuleGetFunctionCount(state, out: Out<u32>, module: usize) {
        out.set(state.functions_of(module)?.len() as u32)
    }
    #[cfg(feature = "cuda-12-4")]
    fn cuModuleEnumerateFunctions(state, out: Array<usize>, count: u32, module: usize) {
        state.functions_of(module).map(|all| out.get(count as usize).copy_from_slice(&all))
    }
    #[cfg(feature = "cuda-12-4")]
    fn cuFuncGetName(state, out: Out<usize>, function: usize) {
        out.set(state.function(function)?.name.as_ptr() as usize)
    }
    #[cfg(feature = "cuda-12-4")]
    fn cuFuncGetParamInfo(state, function: usize, index: usize, _offset: usize, size: Out<usize>) {
        size.set(*state.function(function)?.sizes.get(index).ok_or(INVALID_VALUE)?)
    }
    fn cuFuncGetAttribute(state, out: Out<i32>, attribute: i32, function: usize) {
        out.set(state.function(function)?.attributes.get(&attribute).copied().unwrap_or(0))
    }
    fn cuFuncSetAttribute(state, function: usize, attribute: i32, value: i32) {
        if attribute == MAX_DYNAMIC_SHARED && value > MOST_SHARED {
            return Err(INVALID_VALUE);
        }
        state.function(function)?.attributes.insert(attribute, value);
        Ok(())
    }
    fn cuFuncSetCacheConfig(state, function: usize, _config: u32) {
        state.function(function).map(drop)
    }
    fn cuFuncSetSharedMemConfig(state, function: usize, _config: u32) {
        state.function(function).map(drop)
    }
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(_state) {
        Err(NOT_SUPPORTED)
    }
    fn cuOccupancyMaxPotentialBlockSize(_state) {
        Err(NOT_SUPPORTED)
    }
    fn cuLaunchKernelEx(state, config: &LaunchConfig, function: usize, table: Array<*mut u8>) {
        state.launch(function, *config, table)
    }
    fn cuLinkCreate_v2(state, count: u32, keys: usize, values: usize, out: Out<usize>) {
        let options = Options { count, keys, values };
        options.record(state);
        let link = Link { text: String::new(), options, thread: thread::current().id() };
        out.set(state.create(Object::Link(link))?)
    }
    fn cuLinkAddData_v2(
        state, link: usize, kind: u32, data: Text, size: usize, _name: Text, count: u32,
        keys: usize, values: usize
    ) {
        Options { count, keys, values }.record(state);
        if kind != 1 {
            return Err(NOT_SUPPORTED);
        } else if data.get().len() + 1 != size {
            return state.violation(INVALID_VALUE, "the size of PTX must count its NUL");
        }
        let link = state.link(link)?;
        link.options.compile(&data.get()).map(|()| link.text += &data.get())
    }
    fn cuLinkComplete(state, link: usize, out: Out<*const u8>, size: Out<usize>) {
        let text = &state.link(link)?.text;
        out.set(text.as_ptr()).and(size.set(text.len()))
    }
    fn cuLinkDestroy(state, link: usize) {
        state.link(link)?;
        state.destroy(link)
    }
}
