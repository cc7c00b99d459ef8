//! Compiling CUDA C++.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;

use super::{Opened, Output, Session, Texts, Tool, failure, invoke, nesting, not_found};
use crate::driver::{self, Status};
use crate::error::c_string;
use crate::image::Kind;
use crate::platform;
use crate::{Error, Result};

pub(super) static TOOL: Tool =
    Tool::new("NVRTC", "nvrtcVersion", |function| vec![function.into()], open_builtins);

/// The names of nvrtcResult, in order.
const STATUSES: &str = "NONE OUT_OF_MEMORY PROGRAM_CREATION_FAILURE INVALID_INPUT INVALID_PROGRAM \
    INVALID_OPTION COMPILATION BUILTIN_OPERATION_FAILURE NO_NAME_EXPRESSIONS_AFTER_COMPILATION \
    NO_LOWERED_NAMES_BEFORE_COMPILATION NAME_EXPRESSION_NOT_VALID INTERNAL_ERROR \
    TIME_FILE_WRITE_FAILED NO_PCH_CREATE_ATTEMPTED PCH_CREATE_HEAP_EXHAUSTED PCH_CREATE CANCELLED \
    TIME_TRACE_FILE_WRITE_FAILED BUSY";

type Handle = *mut c_void;
type Text = *const c_char;

fn check(status: Result<u32>, attempt: &str) -> Result<()> {
    match status? {
        0 => Ok(()),
        status => Err(failure("NVRTC", STATUSES, status, attempt)),
    }
}

/// NVRTC opens its builtins by bare name, and so does not find those that lie beside it.
fn open_builtins(nvrtc: &Opened) -> Result<()> {
    let [major, minor] = version_of(nvrtc)?;
    let name = platform::nvrtc_builtins(major, minor);
    let beside = Path::new(&nvrtc.path).with_file_name(&name);
    let builtins = platform::open_library(&beside.to_string_lossy())
        .or_else(|complaint| platform::open_library(&name).map_err(|_| complaint));
    builtins.map(std::mem::forget).map_err(|complaint| {
        not_found(format!("{} needs {name} beside it: {complaint}", nvrtc.path))
    })
}

fn version_of(nvrtc: &Opened) -> Result<[i32; 2]> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: NVRTC writes two ints.
    let status = unsafe {
        invoke!(nvrtc, "nvrtcVersion", &mut major => *mut c_int, &mut minor => *mut c_int)
    };
    check(status, "read NVRTC's version").map(|()| [major, minor])
}

pub fn version() -> Result<[i32; 2]> {
    version_of(TOOL.opened()?)
}

/// The architectures, each as 10 × major + minor.
pub fn targets() -> Result<Vec<i32>> {
    let (nvrtc, mut count, attempt) = (TOOL.opened()?, 0, "list NVRTC's targets");
    // SAFETY: NVRTC writes one int.
    let counted = unsafe { invoke!(nvrtc, "nvrtcGetNumSupportedArchs", &mut count => *mut c_int) };
    check(counted, attempt)?;
    let mut targets = vec![0; count as usize];
    let room = targets.as_mut_ptr();
    // SAFETY: there is room for that many.
    check(unsafe { invoke!(nvrtc, "nvrtcGetSupportedArchs", room => *mut c_int) }, attempt)?;
    Ok(targets)
}

/// An option is UTF-8, unless it names a folder.
fn encode(option: &str) -> Result<CString> {
    let plain = c_string(option, "option")?;
    let folder = ["-I", "--include-path="].iter().find_map(|flag| option.strip_prefix(flag));
    let encoded = folder.and_then(|folder| {
        let flag = &option.as_bytes()[..option.len() - folder.len()];
        CString::new([flag, &platform::nvrtc_path(folder)].concat()).ok()
    });
    Ok(encoded.unwrap_or(plain))
}

/// The first of `files` is the source, and the rest are headers: each a name and a text.
pub fn compile(
    files: (&[String], &[String]),
    options: &[String],
    expressions: &[String],
    kind: Kind,
) -> Result<Output> {
    let Some(name) = files.0.first().filter(|_| files.0.len() == files.1.len()) else {
        return Err(Error::Argument("Each file needs a name and a text".into()));
    };
    files.0.iter().zip(files.1).try_for_each(|(name, text)| nesting::check(text, name))?;
    options.iter().try_for_each(|option| nesting::check(option, "An option"))?;
    expressions.iter().try_for_each(|name| nesting::check(name, "A name"))?;
    TOOL.run(|nvrtc| {
        let (names, texts) = (Texts::new(files.0, "file name")?, Texts::new(files.1, "source")?);
        let options = Texts::of(options.iter().map(|it| encode(it)).collect::<Result<_>>()?);
        let wanted = Texts::new(expressions, "name")?;
        let attempt = format!("compile {name}");
        let mut program = Session::new(nvrtc, "nvrtcDestroyProgram");
        // SAFETY: both arrays have one string for the source and then one for each header.
        let created = unsafe {
            invoke!(
                nvrtc,
                "nvrtcCreateProgram",
                &mut program.handle => *mut Handle,
                texts.pointers[0] => Text,
                names.pointers[0] => Text,
                names.pointers.len() as c_int - 1 => c_int,
                texts.pointers[1..].as_ptr() => *const Text,
                names.pointers[1..].as_ptr() => *const Text,
            )
        };
        check(created, &attempt)?;
        let handle = program.handle;
        for &text in &wanted.pointers {
            // SAFETY: the program is live, and the string outlives it.
            check(unsafe { invoke!(nvrtc, "nvrtcAddNameExpression", handle => Handle, text => Text) }, &attempt)?;
        }
        let (count, options) = (options.pointers.len() as c_int, options.pointers.as_ptr());
        // SAFETY: the program is live, and there are `count` options.
        let compiled = unsafe {
            invoke!(nvrtc, "nvrtcCompileProgram", handle => Handle, count => c_int, options => *const Text)
        };
        let log = program.log("nvrtcGetProgramLog");
        check(compiled, &attempt).map_err(|error| error.with_log(&log))?;

        let (getter, kind) = match kind {
            Kind::Ptx => ("nvrtcGetPTX", kind),
            Kind::LtoIr => ("nvrtcGetLTOIR", kind),
            _ => ("nvrtcGetCUBIN", Kind::Cubin),
        };
        let image = program
            .image(getter, kind)
            .map_err(|status| failure("NVRTC", STATUSES, status, &attempt))?;
        // NVRTC reports an output that it did not make as a success of no bytes.
        if image.is_empty() {
            return Err(Error::Argument(format!("With these options {name} does not give {kind}: one of the raw options asks for other output")));
        }
        let link_names = wanted.pointers.iter().map(|&text| link_name(&program, text));
        Ok(Output { image, log, link_names: link_names.collect::<Result<_>>()? })
    })
}

fn link_name(program: &Session, expression: Text) -> Result<String> {
    let mut status = Ok(0);
    let name = driver::text(|name| {
        let (nvrtc, handle) = (program.opened, program.handle);
        // SAFETY: the program is live and keeps the name, and NVRTC writes one pointer.
        status = unsafe {
            invoke!(nvrtc, "nvrtcGetLoweredName", handle => Handle, expression => Text, name => *mut Text)
        };
        driver::outcome(*status.as_ref().map_err(|_| Status::Missing("nvrtcGetLoweredName"))?)
    });
    check(status, "find an expression's mangled name").map(|()| name.unwrap_or_default())
}
