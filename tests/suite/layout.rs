//! The device layout, which programs may rely on.

use std::marker::PhantomData;
use std::sync::Arc;

use marshal_runtime::{Device, DeviceDeep, Program};

use crate::support::zoo::*;
use crate::support::*;

#[test]
fn a_kernel_sees_every_kind_of_field() {
    let device = device();
    let program = Program::new(include_str!("../../kernels/tests/zoo.cu"));
    let inspect = program
        .kernel::<(*const Zoo, *mut i32)>(&device, "inspect")
        .unwrap_or_else(|error| panic!("{error}"));
    let (zoo, mut wrong_line) = (zoo().to_device(&device).unwrap(), (-1).to_device(&device).unwrap());
    // SAFETY: it writes only the line.
    unsafe { inspect.launch_n(1, (&zoo, &mut wrong_line)) }.unwrap();
    assert_eq!(i32::from_device(&wrong_line).unwrap(), 0, "this line of zoo.cu");
}

#[test]
fn fields_keep_their_order_and_alignment() {
    #[derive(DeviceDeep, Default)]
    #[repr(align(16))]
    struct Colour(f32, f32, f32, f32);
    #[derive(DeviceDeep, Default)]
    struct Vertex {
        a: [f32; 3],
        b: [f32; 3],
        c: [f32; 3],
        colour: Colour,
        lit: bool,
    }
    let vertex = Vertex { colour: Colour(1.0, 2.0, 3.0, 4.0), lit: true, ..Default::default() };
    assert_eq!(vertex.device_size().unwrap(), 80);
    let body = "CHECK(sizeof(v) == 80 && ((float*)&v)[48 / 4 + 1] == 2 && ((char*)&v)[64] == 1);";
    run(&mut vertex.to_device(&device()).unwrap(), "Vertex", body);
}

#[test]
fn a_struct_that_rust_reorders_is_not_copied_as_it_lies() {
    #[derive(DeviceDeep)]
    struct Reordered {
        a: u16,
        b: u16,
        c: u32,
    }
    let mut dev = vec![Reordered { a: 1, b: 2, c: 3 }].to_device(&device()).unwrap();
    run(&mut dev, "marshal::Slice<Reordered>", "CHECK(v[0].a == 1 && v[0].b == 2 && v[0].c == 3);");
}

#[test]
fn zero_sized_fields_take_no_room() {
    #[derive(DeviceDeep, PartialEq)]
    struct Gap(u32, Unit, [f64; 0], PhantomData<u64>, u32);
    let gap = Gap(1, Unit, [], PhantomData, 2);
    assert_eq!(gap.device_size().unwrap(), 8);
    assert!(after(&gap, "Gap", "CHECK(sizeof(v) == 8 && v._4 == 2);").unwrap() == gap);
    assert_eq!(after(&vec![Unit; 9], "marshal::Slice<Unit>", "v.len--;").unwrap().len(), 8);
}

#[test]
fn large_arrays_and_over_aligned_types_are_aligned() {
    #[derive(DeviceDeep, Clone, PartialEq)]
    #[repr(align(4096))]
    struct Page(u8);
    #[derive(DeviceDeep)]
    struct Arrays {
        rows: Vec<Vec<u8>>,
        pages: Vec<Box<Page>>,
    }
    let rows = [3, 4096, 5, 4097, 1 << 20, 1, 5000].map(|len| vec![1; len]).into();
    let mut dev = Arrays { rows, pages: vec![Box::new(Page(1)); 3] }.to_device(&device()).unwrap();
    let body = "for (auto& row : v.rows) CHECK(row.len < 4096 || (unsigned long long)row.data % 256 == 0);
                for (Page* page : v.pages) CHECK((unsigned long long)page % 4096 == 0 && page->_0 == 1);";
    run(&mut dev, "Arrays", body);
    dev.reserve(100).unwrap();
    run(&mut dev, "Arrays", body);
}

#[test]
fn an_empty_array_has_a_null_pointer() {
    run(
        &mut Vec::<f32>::new().to_device(&device()).unwrap(),
        "marshal::Slice<float>",
        "CHECK(!v.data && v.empty());",
    );
}

type Mixed = (Vec<Residue>, Vec<Zoo>, Bvh, Columns<Particle>, Vec<Columns<Particle>>);

/// The image of `value`, with pointers as offsets, after `before` has been through the same ring and allocation.
fn image(device: &Device, before: &Mixed, value: &Mixed) -> Vec<u64> {
    let source = "template <class T> __global__ void dump(const T* root, unsigned long long* words, unsigned long long count) {
        unsigned long long i = blockIdx.x * blockDim.x + threadIdx.x, base = (unsigned long long)root;
        if (i >= count) return;
        unsigned long long word = ((const unsigned long long*)root)[i];
        words[i] = word - base < count * 8 ? word - base : word;
    }";
    let name = "dump<Tuple_Slice_Residue_Slice_Zoo_Bvh_Columns_Particle_Slice_Columns_Particle>";
    let dump = Program::new(source).kernel::<(*const Mixed, *mut u64, usize)>(device, name).unwrap();
    let mut dev = before.to_device(device).unwrap();
    dev.update(value).unwrap();
    let count = value.device_size().unwrap() / 8;
    let mut words = vec![0u64; count].to_device(device).unwrap();
    // SAFETY: it reads the image, and each thread writes its own word.
    unsafe { dump.launch_n(count, (&dev, words.elements_mut(), count)) }.unwrap();
    Vec::from_device(&words).unwrap()
}

#[test]
fn the_image_is_the_same_on_any_number_of_threads_whatever_the_buffers_held() {
    let table = |len| Columns { records: (0..len).map(particle).collect() };
    let value = (
        structure(60_000, 9).residues,
        vec![zoo(); 500],
        bvh(0..100_000),
        table(9000),
        vec![table(600), table(2)],
    );
    let noise =
        |word| (vec![], vec![], Bvh::Leaf(vec![word; value.device_size().unwrap()]), table(0), vec![]);
    let device = single_device();
    let expected = image(&device.with_threads(1), &noise(0), &value);
    for threads in [2, 7] {
        assert!(
            image(&device.with_threads(threads), &noise(0xabab_abab), &value) == expected,
            "{threads} threads"
        );
    }
}

#[test]
fn the_architectures_example_has_its_bytes() {
    #[derive(DeviceDeep)]
    struct Row {
        id: u32,
        values: Vec<u16>,
        unit: Arc<str>,
    }
    let unit: Arc<str> = "mm".into();
    let rows =
        vec![Row { id: 7, values: vec![1, 2, 3], unit: unit.clone() }, Row { id: 8, values: vec![], unit }];
    let (a, image) = rows.to_device(&single_device()).unwrap().image().unwrap();
    let words = [a + 16, 2, 7, a + 96, 3, a + 104, 2, 8, 0, 0, a + 104, 2, 0x0003_0002_0001, 0x6d6d];
    assert_eq!(image, words.map(usize::to_le_bytes).concat());
}
