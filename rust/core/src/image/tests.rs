use super::*;

const PTX: &str = "// one\n.version 8.0\n.target sm_75\n.global .u32 total[2] = {1, 2};\n\
                   .entry add(.param .u32 n) { ret; }\n";

const BINARIES: [(&str, Kind); 10] = [
    ("kernels.sm_90.cubin", Kind::Cubin),
    ("caller.sm_75.cubin", Kind::Cubin),
    ("caller.sm_90.cubin", Kind::Cubin),
    ("caller.sm_120.cubin", Kind::Cubin),
    ("callee.sm_90.cubin", Kind::Cubin),
    ("kernels.fatbin", Kind::Fatbin),
    ("callee.fatbin", Kind::Fatbin),
    ("caller.concat.fatbin", Kind::Fatbin),
    ("callee.o", Kind::Object),
    ("callee.a", Kind::Library),
];

fn compiled(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../tests/kernels/compiled/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

fn complaint(bytes: &[u8]) -> String {
    Image::identify(bytes).unwrap_err()
}

fn cleaned(bytes: &[u8]) -> String {
    String::from_utf8(Image::identify(bytes).unwrap().bytes.into_owned()).unwrap()
}

#[test]
fn compiler_output_is_recognised() {
    for (name, kind) in BINARIES.into_iter().chain([("kernels.ptx", Kind::Ptx)]) {
        assert_eq!(Image::identify(&compiled(name)).map(|image| image.kind), Ok(kind), "{name}");
    }
}

/// A Windows object with one section, whose long name is in the string table.
fn coff_object(section: &[u8]) -> Vec<u8> {
    let name = b"__nv_relfatbin\0";
    let (start, size) = (60, section.len() as u32);
    let header = [0x0001_8664, 0, start + size, 0, 0].map(u32::to_le_bytes).concat();
    let places = [0, 0, size, start, 0, 0, 0, 0x4000_0040].map(u32::to_le_bytes).concat();
    let strings = (4 + name.len() as u32).to_le_bytes();
    [&header[..], b"/4\0\0\0\0\0\0", &places, section, &strings, name].concat()
}

#[test]
fn windows_objects_and_libraries_are_checked_like_the_others() {
    let object = coff_object(&compiled("callee.fatbin"));
    let member = format!("{:<48}{:<10}`\n", "callee.obj/", object.len());
    let library = [host_object::ARCHIVE_MAGIC, member.as_bytes(), &object].concat();
    for (bytes, kind) in [(&object, Kind::Object), (&library, Kind::Library)] {
        let image = Image::identify(bytes).unwrap();
        assert_eq!((image.kind, image.has_relocatable_ptx()), (kind, true));
        for length in 0..bytes.len() {
            assert!(Image::identify(&bytes[..length]).is_err(), "{kind} cut to {length} bytes");
        }
    }
    assert!(complaint(&coff_object(&[0; 16])).contains("no GPU code"));
    assert!(complaint(&coff_object(&compiled("callee.fatbin")[..99])).contains("whose GPU code"));
}

#[test]
fn every_truncation_is_refused() {
    for (name, _) in BINARIES {
        let bytes = compiled(name);
        for length in 0..bytes.len() {
            assert!(Image::identify(&bytes[..length]).is_err(), "{name} cut to {length}");
        }
    }
}

#[test]
fn mutations_are_judged_without_a_panic() {
    let mut seed = 0x9E37_79B9_7F4A_7C15_u64;
    let mut random = |bound: usize| {
        seed ^= seed << 13;
        seed ^= seed >> 7;
        seed ^= seed << 17;
        seed as usize % bound
    };
    for (name, _) in BINARIES {
        let original = compiled(name);
        let mut refused = 0;
        for _ in 0..1000 {
            let mut bytes = original.clone();
            for at in [random(128), random(bytes.len()), bytes.len() - 1 - random(1024)] {
                bytes[at] = [0, 0xFF, random(256) as u8][random(3)];
            }
            match Image::identify(&bytes) {
                Ok(image) => drop(image.candidate_names()),
                Err(_) => refused += 1,
            }
        }
        assert!(refused > 100, "{name}: only {refused} refused");
    }
}

#[test]
fn a_section_table_outside_the_cubin_is_refused() {
    let mut cubin = compiled("callee.sm_90.cubin");
    cubin[0x28..0x30].copy_from_slice(&(1u64 << 40).to_le_bytes());
    assert!(complaint(&cubin).contains("the section table lies outside its"));
}

#[test]
fn a_cubin_inside_a_fatbin_is_checked() {
    let mut fatbin = compiled("callee.fatbin");
    fatbin[16 + 64 + 0x28 + 5] = 1;
    assert!(complaint(&fatbin).starts_with("is a fatbin whose entry 0 is a truncated or damaged"));
}

#[test]
fn what_crashed_the_driver_is_refused() {
    let section = |bytes: &[u8], index: usize| {
        u64::from_le_bytes(*bytes[0x28..].first_chunk().unwrap()) as usize + 64 * index
    };
    let cubin = compiled("caller.sm_90.cubin");
    for (at, value, cause) in [
        (0x30, 5, "flags do not suit"),
        (0x33, 0x46, "flags do not suit"),
        (section(&cubin, 4) + 47, 0xFF, "section 4 has a wrong name or target"),
        (section(&cubin, 4) + 48, 0, "section 4 has an alignment that no compiler writes"),
        (
            section(&cubin, 14) + 44,
            3,
            "section 14 has a type, flags or content that a .text section",
        ),
        (
            section(&cubin, 9) + 32,
            0x5A,
            "section 9 has a type, flags or content that a .nv.info section",
        ),
    ] {
        let mut damaged = cubin.clone();
        damaged[at] = value;
        assert!(complaint(&damaged).contains(cause), "{cause}: {}", complaint(&damaged));
    }
    let mut fatbin = compiled("callee.fatbin");
    fatbin[16] = 1;
    assert!(complaint(&fatbin).starts_with("is a fatbin whose entry 0"));
}

#[test]
fn a_compressed_entry_is_checked() {
    let mut fatbin = compiled("kernels.fatbin");
    let last = fatbin.len() - fatbin::list(&fatbin).last().unwrap().size();
    fatbin[last] ^= 1;
    assert!(complaint(&fatbin).contains("entry 1 does not expand to its size"));
}

#[test]
fn ptx_is_cleaned_as_saved() {
    assert_eq!(cleaned(format!("\u{FEFF}{PTX}\0\0").as_bytes()), PTX);
    assert_eq!(cleaned(PTX.replace('\n', "\r").as_bytes()), PTX);
    assert_eq!(cleaned(PTX.replace('\n', "\r\n").as_bytes()), PTX.replace('\n', "\r\n"));
    assert_eq!(cleaned(PTX.replace("one", "é").as_bytes()), PTX.replace("one", "??"));
    assert_eq!(cleaned(b"# 1 \"k.ptx\"\n.version 8.0"), "# 1 \"k.ptx\"\n.version 8.0");
    assert_eq!(cleaned(b"/* \xE9\n*/.version 8.0"), "/* ?\n*/.version 8.0");
    assert_eq!(cleaned(".version 8.0 .file 1 \"é//\"".as_bytes()), ".version 8.0 .file 1 \"??//\"");
}

#[test]
fn other_input_is_named() {
    let utf16: Vec<u8> = PTX.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        (&b""[..], "is empty"),
        (b"\xEF\xBB\xBF \r\n\0", "is empty"),
        (&utf16, "is UTF-16"),
        (&[&[0xFF, 0xFE], &utf16[..]].concat(), "is UTF-16"),
        (&utf16[1..], "is UTF-16"),
        (b"// k\nextern \"C\" __global__ void k() {}", "is CUDA C++ source"),
        (b"PK\x03\x04....", "is a zip"),
        (b"\x89PNG\r\n\x1A\n", "begins with the bytes [89, 50"),
        (b"Dear reader", "begins with \"Dear reader\""),
        (b".target sm_75", "does not begin with a .version"),
        (b".version 8.0\n\0.target sm_75", "NUL byte on line 2"),
        (".version 8.0\n\n.target\u{A0}sm_75".as_bytes(), "not ASCII on line 3"),
        (&std::fs::read("/proc/self/exe").unwrap(), "is a host program"),
    ] {
        assert!(complaint(bytes).contains(cause), "{cause}: {}", complaint(bytes));
    }
}

#[test]
fn candidates_include_every_symbol() {
    let names = |bytes: &[u8]| Image::identify(bytes).unwrap().candidate_names();
    assert_eq!(names(PTX.as_bytes()), ["add", "sm_75", "total"]);
    for file in ["kernels.ptx", "kernels.sm_90.cubin", "kernels.fatbin"] {
        let names = names(&compiled(file));
        for name in ["axpy", "tally", "weights", "_Z9decoratedPi"] {
            assert!(names.iter().any(|found| found == name), "{name} in {file}");
        }
    }
}

#[test]
fn the_driver_gets_a_terminated_copy_of_any_length() {
    for padding in 0..64 {
        let text = format!("{PTX}{}", " ".repeat(padding));
        let copy = Image::identify(text.as_bytes()).unwrap().for_driver();
        let bytes: Vec<u8> = copy.blocks.iter().flat_map(|block| block.to_ne_bytes()).collect();
        assert_eq!(bytes[..copy.size()], *format!("{text}\0").as_bytes());
    }
}

#[test]
fn the_members_of_a_group_are_listed_and_checked() {
    let mut bytes = compiled("caller.concat.fatbin");
    let image = Image::identify(&bytes).unwrap();
    let entries = image.fatbin_entries().unwrap();
    let listed: Vec<_> = entries.iter().map(|it| (it.kind(), it.architecture())).collect();
    assert_eq!(listed, [(1, 75), (2, 75), (2, 90), (2, 120)]);
    assert_eq!(entries[2].expand().unwrap(), compiled("caller.sm_90.cubin"));
    // The first member is PTX, whose kind follows the fatbin's header, its group's and the table's.
    bytes[16 + 64 + 8] = 2;
    assert!(complaint(&bytes).contains("whose entry 0 is a truncated, damaged"));
}

#[test]
fn a_kernel_uses_a_reference_through_the_functions_that_it_calls() {
    let ptx = b".global .texref t; .global .u32 n; .func (.param .f32 r) f() { tex [t]; } \
                .entry direct() { tex [t]; } .entry indirect() { call f; } .entry no() { ld [n]; /* t */ }";
    let mut users = ptx::reference_users(ptx);
    users.sort();
    assert_eq!(users, ["direct", "f", "indirect"]);
}
