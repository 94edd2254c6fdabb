//! half, glam, num-complex and ndarray.

use half::{bf16, f16};
use marshal_runtime::DeviceDeep;
use ndarray::{Array2, Array3, ArrayView2, ShapeBuilder, s};

use crate::support::*;

#[test]
fn kernels_convert_sixteen_bit_floats_as_half_does() {
    // Every value of either type, and the ties and near-ties between them.
    let halves: Vec<_> =
        (0..=u16::MAX).map(|bits| (f16::from_bits(bits), bf16::from_bits(bits), 0f32, 0f32)).collect();
    let floats =
        (0..1 << 20).step_by(3).flat_map(|high: u32| [high << 12, high << 12 | 1]).map(f32::from_bits);
    let floats: Vec<_> = floats.map(|float| (float, f16::ZERO, bf16::ZERO)).collect();
    let body = "for (auto& h : v._0) { h._2 = h._0; h._3 = h._1; } for (auto& f : v._1) { f._1 = f._0; f._2 = f._0; }";
    let cpp = "Tuple_Slice_Tuple_f16_bf16_f32_f32_Slice_Tuple_f32_f16_bf16";
    let (halves, floats) = after(&(halves, floats), cpp, body).unwrap();
    let same = |a: f32, b: f32| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    for (half, brain, from_half, from_brain) in halves {
        assert!(same(half.into(), from_half) && same(brain.into(), from_brain), "{:#x}", half.to_bits());
    }
    for (float, half, brain) in floats {
        assert!(
            same(half.into(), f16::from_f32(float).into())
                && same(brain.into(), bf16::from_f32(float).into()),
            "{float:e}"
        );
    }
}

#[test]
fn glam_has_the_alignment_of_cudas_vectors() {
    use glam::*;
    let sizes = [
        (0u8, Vec2::ZERO).device_size(),
        (0u8, Vec3::ZERO).device_size(),
        (0u8, Vec3A::ZERO).device_size(),
        (0u8, IVec4::ZERO).device_size(),
        (0u8, DVec2::ZERO).device_size(),
    ];
    // Images are rounded up to 8 bytes.
    assert_eq!(sizes.map(Result::unwrap), [16, 16, 32, 32, 32]);
    round_trip(&vec![(Vec3A::X, Mat3A::IDENTITY, DAffine3::IDENTITY, glam::Affine3::IDENTITY); 10_000]);
}

fn grid(rows: usize, columns: usize) -> Array2<u32> {
    Array2::from_shape_fn((rows, columns), |(row, column)| (1000 * row + column) as u32)
}

#[test]
fn an_array_keeps_its_order_of_axes() {
    let fortran = Array2::from_shape_fn((2, 3).f(), |(row, column)| (row + 10 * column) as u32);
    let body = "CHECK(v.strides[0] == 1 && v.strides[1] == 2 && v(1, 2) == 21);";
    let back = after(&fortran, "marshal::NdArray<unsigned, 2>", body).unwrap();
    assert!(back == fortran && back.strides() == [1, 2]);
    round_trip(&Array3::from_shape_fn((3, 4, 5), |index| format!("{index:?}")).permuted_axes([1, 2, 0]));
    round_trip(&(
        grid(0, 3),
        grid(3, 0),
        grid(1, 1),
        grid(700, 900),
        grid(9, 9).slice_move(s![1..;2, ..;-3]),
    ));
}

#[test]
fn a_view_with_gaps_uploads_only_its_elements() {
    let whole = grid(900, 800);
    for view in
        [whole.slice(s![1..;2, ..;-3]), whole.slice(s![2..4, 5..8]), whole.slice(s![..;-1, ..]), whole.t()]
    {
        assert!(view.device_size().unwrap() < 4 * view.len() + 512);
        let mut dev = view.to_device(&device()).unwrap();
        run(&mut dev, "marshal::NdArray<unsigned, 2>", &format!("CHECK(v(1, 2) == {});", view[(1, 2)]));
        assert_eq!(dev.field(|array| array).unwrap().read().unwrap(), view);
    }
    let row = ndarray::arr1(&[1u32, 2]);
    let broadcast: ArrayView2<u32> = row.broadcast((3, 2)).unwrap();
    let dev = broadcast.to_device(&device()).unwrap();
    assert_eq!(dev.field(|array| array.elements()).unwrap().read().unwrap(), [1, 2, 1, 2, 1, 2]);
}

#[test]
fn a_kernel_can_reshape_an_array_but_not_break_it() {
    let cpp = "marshal::NdArray<unsigned, 2>";
    let transpose = "v.shape[0] = v.strides[1] = 3; v.shape[1] = 2; v.strides[0] = 1;";
    assert_eq!(after(&grid(2, 3), cpp, transpose).unwrap(), grid(2, 3).t());
    for body in [
        "v.shape[0] = 1;",
        "v.shape[0] = 1ull << 63;",
        "v.strides[0] = 1;",
        "v.strides[0] = 4;",
        "v.strides[1] = -1;",
    ] {
        fails(after(&grid(2, 3), cpp, body), &["do not cover its 6 element(s)"]);
    }
    let empty = "v.elements.len = v.shape[0] = 0; v.shape[1] = ~0ull;";
    fails(after(&grid(2, 3), cpp, empty), &["do not cover"]);
}
