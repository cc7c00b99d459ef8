//! Plays a profiler's side of NVTX, and prints each call.

use std::ffi::{CStr, c_char, c_int, c_void};

/// The second member of an NvtxExportTableCallbacks.
type FunctionTable = unsafe extern "C" fn(u32, *mut *const *mut usize, *mut u32) -> c_int;

unsafe extern "C" fn start(name: *const c_char) -> u64 {
    // SAFETY: the program passes a terminated string.
    println!("start {}", unsafe { CStr::from_ptr(name) }.to_string_lossy());
    77
}

extern "C" fn end(id: u64) {
    println!("end {id}");
}

unsafe extern "C" fn name_stream(_: *mut c_void, name: *const c_char) {
    // SAFETY: as in `start`.
    println!("stream {}", unsafe { CStr::from_ptr(name) }.to_string_lossy());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn InitializeInjectionNvtx2(
    export_table: unsafe extern "C" fn(u32) -> *const FunctionTable,
) -> c_int {
    let wanted = [(1, 5, start as *const ()), (1, 7, end as _), (2, 5, name_stream as _)];
    for (module, id, function) in wanted {
        let (mut table, mut size) = (std::ptr::null(), 0);
        // SAFETY: the tables have the layout of nvtxTypes.h, and the id is checked against their size.
        unsafe {
            if (*export_table(1).add(1))(module, &mut table, &mut size) == 0 || size as usize <= id
            {
                return 0;
            }
            **table.add(id) = function as usize;
        }
    }
    1
}
