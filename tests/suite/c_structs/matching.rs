//! Which C++ types match a Rust type, as members and as parameters, and what a mismatch says.

use std::marker::PhantomData;

use marshal_runtime::{DeviceDeep, Program, Result};
use num_complex::Complex;

use super::{compiled, compiles, is_refused};
use crate::support::*;

#[derive(DeviceDeep)]
#[device(cpp = "Holder")]
struct Holder<T> {
    first: u64,
    member: T,
}

#[derive(DeviceDeep)]
#[device(cpp = "Holder")]
struct Pointing<T> {
    first: u64,
    #[device(len = 1)]
    member: Vec<T>,
}

fn member(before: &str, declaration: &str) -> String {
    format!(
        "{before} struct Holder {{ unsigned long long first; {declaration}; }}; __global__ void k(Holder*) {{}}"
    )
}

fn parameters(before: &str, list: &str) -> String {
    format!("{before} __global__ void k({list}) {{}}")
}

#[derive(DeviceDeep, Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
struct NodeId(u32);

#[derive(DeviceDeep)]
#[repr(transparent)]
struct Tagged<T>(PhantomData<T>, NodeId);

#[derive(DeviceDeep, Clone, Copy, Debug, PartialEq)]
#[device(cpp = "EdgeId", include = "ids.h")]
#[repr(transparent)]
struct EdgeId {
    value: u32,
}

#[test]
fn a_transparent_wrapper_matches_itself_and_its_field() {
    let typedef = "typedef unsigned node_id;";
    compiles::<(*mut Holder<[NodeId; 2]>,)>(&member(typedef, "node_id member[2]"));
    compiles::<(*mut Pointing<Tagged<()>>,)>(&member(typedef, "const node_id* member"));
    compiles::<(NodeId, *const NodeId, *mut NodeId, Vec<NodeId>)>(&parameters(
        typedef,
        "node_id, const node_id*, NodeId*, marshal::Slice<node_id>",
    ));
    is_refused::<(NodeId,)>(
        &parameters("", "int"),
        "int",
        "is NodeId in Rust, but the C++ type differs in signedness",
    );

    #[derive(DeviceDeep)]
    struct Plain(u32);
    is_refused::<(Plain,)>(
        &parameters("", "unsigned"),
        "unsigned int",
        "is Plain in Rust, but C++ has another kind of type",
    );

    #[derive(DeviceDeep)]
    #[repr(transparent)]
    struct List(Option<Box<List>>);
    compiles::<(*mut List,)>(&parameters("", "List*"));
}

#[test]
fn a_transparent_wrapper_can_take_its_typedefs_name() -> Result<()> {
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Edges(#[device(soa)] Vec<(EdgeId, u32)>);

    let program = |ids: &str, body: &str| {
        Program::new(format!("__global__ void k(Edges* edges, EdgeId id) {{ auto& v = edges->_0; {body} }}"))
            .include_file("ids.h", ids)
    };
    let forms = [
        ("typedef unsigned EdgeId;", "v._0[1] = id + v._1[1];"),
        ("struct EdgeId { unsigned value; };", "v._0.value[1] = id.value + v._1[1];"),
    ];
    for (ids, body) in forms {
        compiled::<(*mut Edges, EdgeId)>(&program(ids, body)).into_iter().collect::<Result<()>>()?;
        let mut dev = Edges(vec![(EdgeId { value: 1 }, 2); 2]).to_device(&device())?;
        let kernel = program(ids, body).kernel::<(*mut Edges, EdgeId)>(dev.device(), "k")?;
        // SAFETY: one thread writes one number.
        unsafe { kernel.launch(ONE_THREAD, (&mut dev, EdgeId { value: 5 })) }?;
        assert_eq!(Edges::from_device(&dev)?.0, [(EdgeId { value: 1 }, 2), (EdgeId { value: 7 }, 2)]);
    }
    for ids in ["typedef float EdgeId;", "struct EdgeId { float value; };"] {
        for outcome in compiled::<(*mut Edges, EdgeId)>(&program(ids, "")) {
            fails(outcome, &["EdgeId is unsigned int in Rust, but C++ has another kind of type"]);
        }
    }
    Ok(())
}

#[test]
fn complex_matches_cudas_complex_types() -> Result<()> {
    let types = "typedef float2 cuFloatComplex; typedef double2 cuDoubleComplex; typedef double fftw_complex[2];
        template <class T> class alignas(2 * sizeof(T)) complex { T parts[2]; public: typedef T value_type; };";
    compiles::<(*mut Pointing<Complex<f32>>,)>(&member(types, "cuFloatComplex* member"));
    compiles::<(*mut Pointing<Complex<f64>>,)>(&member(types, "fftw_complex* member"));
    compiles::<(Complex<f64>, *const Complex<f32>, *mut Complex<f32>)>(&parameters(
        types,
        "cuDoubleComplex, const complex<float>*, marshal::Complex<float>*",
    ));
    let rust = "is marshal::Complex<float>* in Rust, but";
    is_refused::<(*mut Complex<f32>,)>(
        &parameters("", "double2*"),
        "double2*",
        &format!("{rust} what C++ points to has another size"),
    );
    is_refused::<(*mut Complex<f32>,)>(
        &parameters("", "int2*"),
        "int2*",
        &format!("{rust} C++ has another kind of type"),
    );

    let mut dev = vec![Complex::new(1.0f32, 2.0); 2].to_device(&device())?;
    let program = Program::new(format!(
        "{types} __global__ void k(cuFloatComplex* z, cuFloatComplex c) {{ z[1].y += c.x; }}"
    ));
    let kernel = program.kernel::<(*mut Complex<f32>, Complex<f32>)>(dev.device(), "k")?;
    // SAFETY: one thread writes one number.
    unsafe { kernel.launch(ONE_THREAD, (dev.elements_mut(), Complex::new(4.0, 8.0))) }?;
    assert_eq!(Vec::from_device(&dev)?[1], Complex::new(1.0, 6.0));
    Ok(())
}

#[derive(DeviceDeep, Debug, PartialEq)]
#[device(cpp = "util::Span<T>", include = "span.h")]
struct Span<T> {
    #[device(len = size)]
    data: Vec<T>,
    size: u32,
}

#[test]
fn a_cpp_name_takes_the_types_generic_arguments() -> Result<()> {
    #[derive(DeviceDeep, Debug, PartialEq)]
    #[device(cpp = "Fixed<const T*, N>", include = "span.h")]
    struct Fixed<T, const N: usize> {
        ids: [u32; N],
        marker: PhantomData<T>,
    }

    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Tree {
        children: Span<Tree>,
        table: Span<Span<f32>>,
        fixed: Fixed<NodeId, 2>,
    }

    let header = "namespace util { template <class T> struct Span { T* data; unsigned size; }; }
        template <class Key, int N> struct Fixed { unsigned ids[N]; };";
    let program = |list: &str, body: &str| {
        Program::new(format!("__global__ void k({list}) {{ {body} }}")).include_file("span.h", header)
    };
    let tree = |value: f32, children: Vec<Tree>| Tree {
        children: Span { size: children.len() as u32, data: children },
        table: Span { data: vec![Span { data: vec![value], size: 1 }], size: 1 },
        fixed: Fixed { ids: [1, 2], marker: PhantomData },
    };
    let device = device();
    let (mut dev, sizes) = (
        tree(0.0, vec![tree(1.0, vec![])]).to_device(&device)?,
        Span { data: vec![4u64], size: 1 }.to_device(&device)?,
    );
    let add = program(
        "Tree* t, util::Span<size_t> s",
        "t->children.data->table.data->data[0] += s.data[0] + t->fixed.ids[1];",
    );
    compiled::<(*mut Tree, Span<u64>)>(&add).into_iter().collect::<Result<()>>()?;
    // SAFETY: one thread writes one number.
    unsafe {
        add.kernel::<(*mut Tree, Span<u64>)>(&device, "k")?.launch(ONE_THREAD, (&mut dev, sizes.by_value()))
    }?;
    assert_eq!(Tree::from_device(&dev)?, tree(0.0, vec![tree(7.0, vec![])]));
    for outcome in compiled::<(Span<f32>,)>(&program("util::Span<int>", "")) {
        fails(outcome, &["is util::Span<float> in Rust", "util::Span<int>"]);
    }
    Ok(())
}

#[test]
fn an_array_is_not_aligned_as_a_vector_type_is() {
    let message = "is marshal::Array<float, 2>* in Rust, but what C++ points to needs a stricter alignment";
    is_refused::<(*mut Pointing<[f32; 2]>,)>(
        &member("", "float2* member"),
        "float2*",
        &format!("Holder::member {message}"),
    );
    is_refused::<(*mut [f32; 2],)>(
        &parameters("", "float2*"),
        "float2*",
        &format!("parameter 1 of k {message}"),
    );
    let message =
        "Holder::member is marshal::Array<float, 4> in Rust, but the C++ type needs a stricter alignment";
    is_refused::<(*mut Holder<[f32; 4]>,)>(&member("", "float4 member"), "float4", message);
    compiles::<(*mut Holder<[f32; 2]>,)>(&member("", "float2 member"));
    compiles::<(*mut [f32; 3],)>(&parameters("", "float3*"));
}

#[test]
fn every_mismatch_has_both_types_and_its_reason() {
    is_refused::<(*mut Holder<f32>,)>(
        &member("", "double member"),
        "double",
        "is float in Rust, but the C++ type has another size",
    );
    is_refused::<(*mut Holder<[u8; 3]>,)>(
        &member("", "char member[4]"),
        "char[4]",
        "but the C++ type has another length",
    );
    is_refused::<(*mut Pointing<u32>,)>(
        &member("", "int* member"),
        "int*",
        "but what C++ points to differs in signedness",
    );
    is_refused::<(*mut Pointing<u32>,)>(
        &member("struct Hidden;", "Hidden* member"),
        "Hidden*",
        "another kind of type",
    );
    is_refused::<(*mut Pointing<u32>,)>(
        &member("", "int (*member)(char)"),
        "int(*)(char)",
        "another kind of type",
    );
    is_refused::<(*const f32,)>(
        &parameters("", "float*"),
        "float*",
        "is const float* in Rust, but what C++ points to is not const",
    );
    is_refused::<(*mut f32,)>(
        &parameters("", "void*"),
        "void*",
        "is float* in Rust, but C++ has another kind of type",
    );
}
