//! The text of the generated header. tests/cuda compiles it with NVIDIA's compilers.

use marshal_runtime::{DeviceDeep, Header};

use crate::support::library::Library;
use crate::support::zoo::*;
use crate::support::*;

fn header<T: DeviceDeep>() -> String {
    Header::new().with::<T>().render().unwrap()
}

#[track_caller]
fn declares<T: DeviceDeep>(declaration: &str) {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words(&header::<T>()).contains(&words(declaration)), "{}", header::<T>());
}

/// Whether `headers`, included one after another in front of `source`, compile.
fn compile_together(headers: &[String], source: &str) -> Result<(), String> {
    let (dir, mut main) = (tempfile::tempdir().unwrap(), String::new());
    for (number, header) in headers.iter().enumerate() {
        std::fs::write(dir.path().join(format!("{number}.h")), header).unwrap();
        main += &format!("#include \"{number}.h\"\n");
    }
    std::fs::write(dir.path().join("use.cpp"), main + source).unwrap();
    let flags = ["-std=c++17", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", "use.cpp"];
    let output = std::process::Command::new("c++").args(flags).current_dir(&dir).output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}

#[test]
fn declarations_read_as_written_by_hand() {
    declares::<Structure>("struct Residue { unsigned short id; ::marshal::Slice<::Atom> atoms; };");
    declares::<Structure>("struct Atom { int serial; unsigned char name[5]; float coord[4]; };");
    declares::<Level>("enum class Level : signed char { Low = -2, Middle = -1, High = 100, };");
    declares::<Bvh>("Tag tag; union { SplitFields Split; LeafFields Leaf; };");
    declares::<Aligned>("struct alignas(16) Aligned { float _0[4]; };");
    assert_eq!(header::<Zoo>(), header::<Zoo>());
}

#[test]
fn it_stands_alone_under_a_plain_compiler_and_its_asserts_can_fail() {
    assert_eq!(compile_together(&[header::<Zoo>(), header::<Zoo>()], "Zoo zoo;"), Ok(()));
    let log = compile_together(&[header::<Zoo>().replace("int serial;", "long serial;")], "").unwrap_err();
    assert!(log.contains("Atom::name is at offset 4 in Rust"), "{log}");
}

#[test]
fn two_types_with_one_name_are_an_error_until_one_is_renamed() {
    mod mesh {
        #[derive(marshal_runtime::DeviceDeep)]
        pub struct Node(pub u8);
    }
    mod tree {
        #[derive(marshal_runtime::DeviceDeep)]
        pub struct Node(pub u8);
    }
    mod renamed {
        #[derive(marshal_runtime::DeviceDeep)]
        #[device(rename = "TreeNode")]
        pub struct Node(pub u8);
    }
    let clash = Header::new().with::<mesh::Node>().with::<Vec<tree::Node>>().render();
    fails(clash, &["mesh::Node", "tree::Node", "rename"]);
    declares::<(mesh::Node, renamed::Node)>("::Node _0; ::TreeNode _1;");
}

#[test]
#[allow(non_camel_case_types, non_snake_case, clippy::upper_case_acronyms, clippy::enum_variant_names)]
fn awkward_names_give_valid_cpp() {
    #[derive(DeviceDeep)]
    enum Tag {
        Tag(u8),
        tag {
            r#struct: u8,
        },
        NULL,
        A(u8),
        AFields(u8),
        #[device(rename = "Renamed")]
        B(u8),
    }
    #[derive(DeviceDeep)]
    #[repr(i64)]
    enum Extreme {
        Least = i64::MIN,
        Most = i64::MAX,
    }
    #[derive(DeviceDeep)]
    #[repr(u64, align(16))]
    enum Huge {
        Most = u64::MAX,
    }
    #[derive(DeviceDeep)]
    struct float4 {
        threadIdx: u8,
        errno: u8,
        Tag: Tag,
        marshal: (Extreme, Extreme, Huge),
    }
    let value = float4 {
        threadIdx: 1,
        errno: 2,
        Tag: Tag::B(3),
        marshal: (Extreme::Least, Extreme::Most, Huge::Most),
    };
    let body = "CHECK(v.threadIdx_ == 1 && v.errno_ == 2 && v.Tag.tag == Tag::Tag_::Renamed && v.Tag.Renamed._0 == 3);
                CHECK(v.marshal._0 == Extreme::Least && v.marshal._2.tag == Huge::Tag::Most && v.Tag.tag_.struct_ == 3 && v.Tag.Tag__._0 == 3);";
    assert!(matches!(
        after(&value, "float4_", body).unwrap().marshal,
        (Extreme::Least, Extreme::Most, Huge::Most)
    ));
}

#[test]
fn headers_that_share_types_can_be_included_together() {
    let headers = [
        Header::new().with::<Zoo>(),
        Header::new().with::<(Structure, Columns<Particle>, Level, Library)>(),
        Header::new().with::<(Zoo, Library)>().namespace("sim::gpu"),
        Header::new().with::<Structure>().namespace("sim::gpu"),
    ];
    let source = "Zoo a; Structure b; sim::gpu::Zoo c; sim::gpu::Atom* d = sim::gpu::Residue().atoms.data;";
    assert_eq!(compile_together(&headers.map(|header| header.render().unwrap()), source), Ok(()));

    #[derive(DeviceDeep)]
    struct Atom(u8);
    let clash = compile_together(&[header::<Structure>(), header::<Atom>()], "");
    assert!(clash.unwrap_err().contains("redefinition"));
    for namespace in ["a b", "a::", "x {} int y; namespace z", "marshal", "9"] {
        fails(Header::new().namespace(namespace).render(), &["not a C++ namespace"]);
    }
}

#[test]
fn a_header_is_written_only_when_it_changes_and_checked_however_it_was_saved() {
    let dir = tempfile::tempdir().unwrap();
    let (path, header) = (dir.path().join("new folder/types.cuh"), Header::new().with::<Structure>());
    fails(header.check(&path), &["types.cuh", "does not exist", "Header::write"]);
    assert!(header.write(&path).unwrap() && !header.write(&path).unwrap());

    let windows = format!("\u{feff}{}", header.render().unwrap().replace('\n', "\r\n"));
    std::fs::write(&path, &windows).unwrap();
    header.check(&path).unwrap();
    assert!(!header.write(&path).unwrap() && std::fs::read_to_string(&path).unwrap() == windows);

    let changed = header.clone().with::<Level>();
    fails(changed.check(&path), &["types.cuh is out of date", "from line"]);
    assert!(changed.write(&path).unwrap() && changed.check(&path).is_ok());
    fails(header.write(dir.path()), &[dir.path().to_str().unwrap(), "directory"]);
}

/// Modules that users have built depend on these numbers.
#[test]
fn fingerprints_stay_as_they_were_released() {
    let text = Header::new().with::<(Structure, Material, Level)>().render().unwrap();
    let numbers: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("MARSHAL_FINGERPRINT(")).collect();
    let released = [
        3113413119815436855u64,
        17586325912460407677,
        1646746828468785872,
        4199892940893323752,
        17434047018785786457,
        6244458539915656565,
    ];
    assert_eq!(numbers, released.map(|number| format!("{number}ull)")));
}
