//! No bytes make the checks panic, hang or take much memory.
#![no_main]

use cudajvm_core::image::Image;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(image) = Image::check(bytes, "The image") {
        let _ = image.fatbin_entries();
    }
});
