//! Linking with nvJitLink.

use std::ffi::{c_char, c_void};

use super::{Opened, Output, Session, Texts, Tool, failure, invoke, link_thread};
use crate::error::c_string;
use crate::image::{Image, Kind, annotations};

use crate::{Error, Result};

pub(super) static TOOL: Tool = Tool::new("nvJitLink", "nvJitLinkCreate", exports, |_| Ok(()));

/// The names of nvJitLinkResult, in order.
const STATUSES: &str = "NONE UNRECOGNIZED_OPTION MISSING_ARCH INVALID_INPUT PTX_COMPILE \
    NVVM_COMPILE INTERNAL THREADPOOL UNRECOGNIZED_INPUT FINALIZE NULL_INPUT INCOMPATIBLE_OPTIONS \
    INCORRECT_INPUT_TYPE ARCH_MISMATCH OUTDATED_LIBRARY MISSING_FATBIN UNRECOGNIZED_ARCH \
    UNSUPPORTED_ARCH LTO_NOT_ENABLED";

type Handle = *mut c_void;

/// Versions 12.0 to 12.2 export only versioned names, and every 12.x keeps those of 12.0.
fn exports(function: &str) -> Vec<String> {
    vec![function.into(), format!("__{function}_12_0")]
}

/// Links named inputs into a cubin or PTX. The first failure ends it, since nvJitLink would go on
/// to complete without that input.
pub fn link(
    inputs: &[(Image, &str)],
    architecture: u32,
    options: &[String],
    kind: Kind,
) -> Result<Output> {
    if let Some((image, name)) = inputs.iter().find(|it| it.0.would_be_dropped(architecture)) {
        return Err(Error::Argument(format!(
            "{name} is {} with no relocatable code for this target, which the link would leave \
             out. Compile it with withRelocatableCode, or nvcc -rdc=true",
            image.kind()
        )));
    }
    let mut options = options.to_vec();
    // The option is required for LTO-IR, and fails the link without any.
    if inputs.iter().any(|(image, _)| image.has_lto_ir()) {
        options.push("-lto".into());
    }
    if kind == Kind::Ptx {
        if let Some((_, name)) = inputs.iter().find(|(image, _)| !image.has_lto_ir()) {
            return Err(Error::Argument(format!(
                "Linking to PTX takes only LTO-IR, and {name} has none"
            )));
        }
        options.push("-ptx".into());
    }
    let job = |library: &Opened| {
        let options = Texts::new(&options, "option")?;
        // The link may read its inputs until it is destroyed, so they are declared before it.
        let kept = inputs
            .iter()
            .map(|(image, name)| Ok((image.for_driver(), c_string(name, "input name")?)));
        let kept = kept.collect::<Result<Vec<_>>>()?;
        let mut link = Session::new(library, "nvJitLinkDestroy");
        // SAFETY: the library writes one handle, and the count is the array's.
        let created = unsafe {
            invoke!(
                library,
                "nvJitLinkCreate",
                &mut link.handle => *mut Handle,
                options.pointers.len() as u32 => u32,
                options.pointers.as_ptr() => *const *const c_char,
            )
        };
        let fail = |status, attempt: &str| {
            failure("NVJITLINK", STATUSES, status, attempt)
                .with_log(&link.log("nvJitLinkGetErrorLog"))
        };
        let check = |status: Result<u32>, attempt: &str| match status? {
            0 => Ok(()),
            status => Err(fail(status, attempt)),
        };
        check(created, "start a link")?;
        for ((image, name), (bytes, c_name)) in inputs.iter().zip(&kept) {
            // SAFETY: the link is live, and the image was checked and has zeros behind it.
            let added = unsafe {
                invoke!(
                    library,
                    "nvJitLinkAddData",
                    link.handle => Handle,
                    input_type(image.kind()) => u32,
                    bytes.as_ptr() => *const c_void,
                    bytes.size() => usize,
                    c_name.as_ptr() => *const c_char,
                )
            };
            check(added, &format!("add {name} to the link"))?;
        }
        // SAFETY: the link is live.
        check(unsafe { invoke!(library, "nvJitLinkComplete", link.handle => Handle) }, "link")?;
        let getter =
            if kind == Kind::Ptx { "nvJitLinkGetLinkedPtx" } else { "nvJitLinkGetLinkedCubin" };
        let image =
            link.image(getter, kind).map_err(|status| fail(status, "read the link's output"))?;
        let log = link.log("nvJitLinkGetErrorLog") + &link.log("nvJitLinkGetInfoLog");
        let names = inputs.iter().map(|(input, _)| &input.contents().annotations[..]);
        let image = annotations::carry_over(names, architecture, kind, image);
        Ok(Output { image, log, link_names: Vec::new() })
    };
    TOOL.use_in_turn(|library| link_thread::run(|| job(library))?)
}

/// The nvJitLinkInputType.
fn input_type(kind: Kind) -> u32 {
    match kind {
        Kind::Cubin => 1,
        Kind::Ptx => 2,
        Kind::LtoIr => 3,
        Kind::Fatbin => 4,
        Kind::Object => 5,
        Kind::Library => 6,
    }
}
