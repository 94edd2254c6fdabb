//! Members that a check cannot look at: `void*`, function pointers, bit-fields, unions and private ones.

use std::ffi::c_void;
use std::ptr;

use marshal_runtime::{DeviceDeep, Header, OnDevice, Program, Result};

use super::{compiled, compiles, devices};
use crate::support::*;

const DECLARATIONS: &str = "
    #pragma once
    union Payload { int whole; float real; };
    struct Node {
        float extent;
        union { int first_primitive; int second_child; };
        unsigned count : 12, axis : 2;
        Payload payload;
        short depth;
    };
    struct Tree {
        int size;
        void* user;
        int (*visit)(Node*, void*);
        Node* nodes;
        Payload* spare;
    };
    class Counter {
        unsigned n;
        int* values;
      public:
        int total;
        __device__ void add_up() { for (unsigned i = 0; i < n; i++) total += values[i]++; }
    };
    class Seed {
        unsigned long long state, step;
      public:
        __device__ void advance() { state += step; }
    };";

#[derive(DeviceDeep, Clone, Copy)]
#[device(cpp = "Payload", include = "tree.h", unsafe(opaque))]
#[repr(C)]
union Payload {
    whole: i32,
    real: f32,
}

/// It has no device layout, as the types that bindgen writes have none.
#[derive(Clone, Copy)]
#[repr(C)]
union Offset {
    first_primitive: i32,
    second_child: i32,
}

#[derive(DeviceDeep, Clone, Copy)]
#[device(cpp = "Node", include = "tree.h", field(bits, opaque))]
struct Node {
    extent: f32,
    #[device(unsafe(opaque))]
    offset: Offset,
    bits: u32,
    payload: Payload,
    depth: i16,
}

type Visit = Option<unsafe extern "C" fn(*mut Node, *mut c_void) -> i32>;

#[derive(DeviceDeep)]
#[device(cpp = "Tree", include = "tree.h")]
struct Tree {
    size: i32,
    #[device(opaque)]
    user: *mut c_void,
    #[device(opaque)]
    visit: Visit,
    #[device(len = size)]
    nodes: Vec<Node>,
    #[device(len = 1)]
    spare: Vec<Payload>,
}

shareable!(Tree);

#[derive(DeviceDeep, Debug, PartialEq)]
#[device(cpp = "Counter", include = "tree.h")]
struct Counter {
    #[device(opaque)]
    n: u32,
    #[device(opaque, len = n)]
    values: Vec<i32>,
    total: i32,
}

#[derive(DeviceDeep, Debug, PartialEq)]
#[device(cpp = "Seed", include = "tree.h", opaque)]
struct Seed(u64, u64);

fn program(declarations: &str, cpp: &str, body: &str) -> Program {
    Program::new(format!("__global__ void k({cpp}* root) {{ auto& v = *root; {body} }}"))
        .include_file("tree.h", declarations)
}

fn apply<T: DeviceDeep>(dev: &mut OnDevice<T>, cpp: &str, body: &str) -> Result<()> {
    let program = program(DECLARATIONS, cpp, body);
    compiled::<(*mut T,)>(&program).into_iter().collect::<Result<()>>()?;
    // SAFETY: one thread runs, and the tests' bodies write only inside the value.
    unsafe { program.kernel::<(*mut T,)>(dev.device(), "k")?.launch(ONE_THREAD, (dev,)) }
}

fn node() -> Node {
    Node {
        extent: 1.0,
        offset: Offset { first_primitive: 5 },
        bits: 2 << 12 | 7,
        payload: Payload { real: 0.5 },
        depth: 3,
    }
}

fn numbers(node: &Node) -> (i32, u32, f32, i16) {
    // SAFETY: any four bytes are valid for each field of these unions.
    unsafe { (node.offset.second_child, node.bits, node.payload.real, node.depth) }
}

unsafe extern "C" fn visit(_: *mut Node, _: *mut c_void) -> i32 {
    0
}

#[test]
fn unions_and_bit_fields_go_both_ways_and_host_addresses_only_up() -> Result<()> {
    for device in devices() {
        let user = ptr::without_provenance_mut(0x1234);
        let mut tree = Tree {
            size: 2,
            user,
            visit: Some(visit),
            nodes: vec![node(); 2],
            spare: vec![Payload { real: 4.0 }],
        };
        let mut dev = tree.to_device(&device)?;
        assert_eq!(dev.field(|tree| tree.user())?.read()?, 0x1234);
        dev.field_mut(|tree| tree.nodes().at(1).offset())?.write(&6i32.to_le_bytes())?;
        let body = "Node& n = v.nodes[1];
            n.second_child += n.count; n.axis = 1; n.payload.real += v.spare->real; n.depth += v.visit != nullptr;
            v.user = &n; v.visit = (int (*)(Node*, void*))1;";
        apply(&mut dev, "Tree", body)?;
        dev.read_into(&mut tree)?;
        assert_eq!(
            [numbers(&tree.nodes[0]), numbers(&tree.nodes[1])],
            [numbers(&node()), (13, 1 << 12 | 7, 4.5, 4)]
        );
        assert_eq!(numbers(&dev.field(|tree| tree.nodes().at(1))?.read()?), numbers(&tree.nodes[1]));
        // SAFETY: the function looks at neither argument.
        assert_eq!((tree.user, unsafe { tree.visit.unwrap()(ptr::null_mut(), user) }), (user, 0));
    }
    Ok(())
}

#[test]
fn a_read_cannot_make_up_a_host_address() -> Result<()> {
    let tree = Tree {
        size: 0,
        user: ptr::null_mut(),
        visit: None,
        nodes: vec![],
        spare: vec![Payload { whole: 0 }],
    };
    fails(vec![tree].to_device(&device())?.read_into(&mut Vec::new()), &["cannot be created"]);
    Ok(())
}

#[test]
fn private_members_are_copied_as_any_others() -> Result<()> {
    let mut dev = (Counter { n: 2, values: vec![3, 4], total: 0 }, Seed(1, 2)).to_device(&device())?;
    apply(&mut dev, "Tuple_Counter_Seed", "v._0.add_up(); v._1.advance();")?;
    assert_eq!(
        <(Counter, Seed)>::from_device(&dev)?,
        (Counter { n: 2, values: vec![4, 5], total: 7 }, Seed(3, 2))
    );
    Ok(())
}

#[test]
fn opaque_members_have_columns() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Columns(#[device(soa)] Vec<Node>);

    let mut dev = Columns(vec![node(); 3]).to_device(&device())?;
    apply(&mut dev, "Columns", "v._0.offset[2].bytes[0] = v._0.depth[2]; v._0.bits[2] = 0;")?;
    assert_eq!(dev.field(|v| v._0().at(2).offset())?.read()?, [3, 0, 0, 0]);
    assert_eq!(
        Vec::from_iter(Columns::from_device(&dev)?.0.iter().map(numbers))[1..],
        [numbers(&node()), (3, 0, 0.5, 3)]
    );
    Ok(())
}

#[test]
fn neighbours_and_the_size_check_an_opaque_member() {
    let cases = [
        ("int second_child;", "int second_child[2];", "Node::payload is at offset 12 in Rust"),
        ("count : 12", "count : 31", "Node::payload is at offset 12 in Rust"),
        ("void* user;", "void* user[2];", "Tree::nodes is at offset 24 in Rust"),
        ("float real;", "float real[2];", "Payload has 4 bytes in Rust"),
    ];
    for (right, wrong, message) in cases {
        let program = program(&DECLARATIONS.replace(right, wrong), "Tree", "");
        compiled::<(*mut Tree,)>(&program).into_iter().for_each(|outcome| fails(outcome, &[message]));
    }
}

#[test]
fn a_function_pointer_can_be_variadic_or_in_an_array() {
    #[derive(DeviceDeep)]
    #[device(cpp = "Hooks", opaque)]
    struct Hooks(Option<unsafe extern "C" fn(*const u8, ...) -> i32>, [Visit; 2]);
    compiles::<(*mut Hooks,)>(
        "struct Hooks { int (*log)(const char*, ...); void (*steps[2])(); }; __global__ void k(Hooks*) {}",
    );
}

#[test]
fn an_empty_member_can_align_its_struct() {
    #[derive(DeviceDeep)]
    #[device(cpp = "Flags")]
    struct Flags {
        #[device(unsafe(opaque))]
        align: [u32; 0],
        #[device(opaque)]
        bits: [u8; 1],
        last: u8,
    }
    compiles::<(*mut Flags,)>("struct Flags { unsigned a : 3; char last; }; __global__ void k(Flags*) {}");
}

#[test]
fn the_checks_of_private_members_draw_no_warning() {
    let dir = tempfile::tempdir().unwrap();
    let header = Header::new().with::<Counter>().with::<Tree>().render().unwrap();
    std::fs::write(dir.path().join("tree.h"), DECLARATIONS).unwrap();
    std::fs::write(dir.path().join("main.cu"), header.repeat(2)).unwrap();
    let host = "c++ -std=c++17 -Wall -Wextra -Werror -fsyntax-only -D__device__= -x c++";
    for command in [host].into_iter().chain(has_nvcc().then_some("nvcc -c -arch sm_80 -Werror all-warnings"))
    {
        let (program, flags) = command.split_once(' ').unwrap();
        let output = std::process::Command::new(program)
            .args(flags.split(' '))
            .arg("main.cu")
            .current_dir(&dir)
            .output()
            .unwrap();
        assert_eq!((String::from_utf8_lossy(&output.stderr), output.status.success()), ("".into(), true));
    }
}
