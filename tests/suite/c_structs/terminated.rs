//! C strings, and other arrays that end with a terminator.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::ptr;

use marshal_runtime::{DeviceDeep, Placement, Program, Result};

use super::devices;
use crate::support::*;

fn text(len: usize) -> CString {
    CString::new((0..len).map(|index| (index % 255) as u8 + 1).collect::<Vec<_>>()).unwrap()
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Route {
    #[device(until = |&(stop, _)| stop == 0)]
    stops: Vec<(u16, bool)>,
}

#[test]
fn a_c_string_of_any_length_goes_anywhere() -> Result<()> {
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Texts {
        all: Vec<CString>,
        maybe: [Option<Box<CStr>>; 2],
        by_id: BTreeMap<u8, CString>,
        #[device(soa)]
        columns: Vec<(u8, CString)>,
    }
    let value = Texts {
        all: [0, 1, 7, 8, 63, 64, 65, 255, 256, 5000, 700_000].map(text).into(),
        maybe: [None, Some(c"".into())],
        by_id: [(1, text(300))].into(),
        columns: vec![(1, text(2)), (2, text(100))],
    };
    for device in devices() {
        let mut dev = value.to_device(&device)?;
        run(
            &mut dev,
            "Texts",
            "const char* none = v.maybe[0]; CHECK(!none && !*v.maybe[1] && v.all[2][6] == 7 && !v.all[2][7]);",
        );
        dev.reserve(8)?;
        dev.field_mut(|v| v)?.write(&value)?;
        assert!(Texts::from_device(&dev)? == value);
        assert!(dev.field(|v| v.all())?.read()? == value.all);
        assert_eq!(dev.field(|v| v.all().at(10))?.len(), 700_000);
        assert_eq!(dev.field(|v| v.columns()._1().at(1))?.read()?, text(100));
        fails(dev.field(|v| v.maybe().at(0).some()), &["`maybe[0]`", "`None`"]);
    }
    assert_eq!(&*CString::from_device(&c"root".to_device(&device())?)?, c"root");
    assert_eq!(&*(1u8, c"lent").to_device(&device())?.field(|v| v._1())?.read()?, c"lent");
    Ok(())
}

#[test]
fn a_kernel_can_cut_advance_and_reorder_strings() -> Result<()> {
    for device in devices() {
        let mut texts: Vec<_> = (0..many(2000)).map(|index| text(2 + index % 150)).collect();
        let mut dev = texts.to_device(&device)?;
        let body = "for (unsigned long long a = 0, b = v.len - 1; a < b; a++, b--) { char* t = v[a]; v[a] = v[b]; v[b] = t; }
            v[0][1] = 0; v[v.len - 1]++;";
        run(&mut dev, "marshal::Slice<char*>", body);
        texts.reverse();
        (texts[0], *texts.last_mut().unwrap()) = (text(1), c"\x02".into());
        assert!(Vec::from_device(&dev)? == texts);
    }
    Ok(())
}

#[test]
fn a_string_without_its_nul_or_its_pointer_is_an_error() -> Result<()> {
    for device in devices() {
        // It fills whole words, so no padding follows that would end it.
        let mut dev = (1u8, text(127)).to_device(&device)?;
        run(&mut dev, "Tuple_u8_CStr", "v._1[127] = 'x';");
        fails(<(u8, CString)>::from_device(&dev), &["`1`", "no terminator"]);
        fails(dev.field(|v| v._1()), &["`1`", "no terminator"]);
        fails(dev.report(), &["`1`", "no terminator"]);
        run(&mut dev, "Tuple_u8_CStr", "v._1 = nullptr;");
        fails(<(u8, CString)>::from_device(&dev), &["`1`", "is null"]);
    }
    Ok(())
}

#[test]
fn many_pointers_to_one_long_string_are_refused() -> Result<()> {
    for device in devices().into_iter().filter(|device| device.placement() == Placement::Single) {
        let mut dev = [vec![text(100_000)], vec![text(0); 5000]].concat().to_device(&device)?;
        run(&mut dev, "marshal::Slice<char*>", "for (char*& text : v) text = v[0];");
        fails(Vec::from_device(&dev), &["over four times the value"]);
        fails(dev.compact(), &["over four times the value"]);
    }
    Ok(())
}

#[test]
fn a_c_string_can_be_a_kernels_parameter() -> Result<()> {
    let device = device();
    let program =
        Program::new("__global__ void k(const char* text, int* sum) { while (*text) *sum += *text++; }");
    let (text, mut sum) = (text(4).to_device(&device)?, 0.to_device(&device)?);
    // SAFETY: one thread writes one number.
    unsafe {
        program.kernel::<(CString, *mut i32)>(&device, "k")?.launch(ONE_THREAD, (text.by_value(), &mut sum))
    }?;
    assert_eq!(i32::from_device(&sum)?, 10);
    Ok(())
}

#[test]
fn the_terminator_must_be_the_last_element() {
    let upload = |stops: &[u16]| {
        Route { stops: stops.iter().map(|&stop| (stop, true)).collect() }.to_device(&device())
    };
    fails(upload(&[]), &["`stops`", "no terminator"]);
    fails(upload(&[1, 2]), &["`stops`", "no terminator"]);
    fails(upload(&[1, 0, 2, 0]), &["`stops`", "element 1 is a terminator", "would be lost"]);
}

#[test]
fn a_kernel_can_move_the_terminator_and_a_write_cannot() -> Result<()> {
    for device in devices() {
        let mut dev =
            Route { stops: (0..100).rev().map(|stop| (stop, true)).collect() }.to_device(&device)?;
        // What lies after the terminator is not looked at.
        run(&mut dev, "Route", "v.stops[2]._0 = 0; *(char*)&v.stops[3]._1 = 2;");
        dev.field_mut(|v| v.stops().at(0))?.write(&(5, false))?;
        fails(dev.field_mut(|v| v.stops().at(1)._0())?.write(&0), &["`stops[1].0`", "terminator"]);
        fails(dev.field_mut(|v| v.stops())?.write(&[(1, true); 3]), &["`stops`", "terminator"]);
        assert_eq!(Route::from_device(&dev)?.stops, [(5, false), (98, true), (0, true)]);
        run(&mut dev, "Route", "v.stops[2]._0 = 1;");
        fails(Route::from_device(&dev), &["`stops`", "holds an invalid value"]);
    }
    Ok(())
}

#[test]
fn a_raw_string_comes_back_within_its_own_length() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Raw {
        #[device(unsafe(c_str))]
        short: *mut c_char,
        #[device(unsafe(c_str))]
        long: *const c_char,
        #[device(unsafe(c_str, nullable))]
        absent: *mut u8,
    }
    shareable!(Raw);

    for device in devices() {
        let mut short = *b"abc\0!";
        let mut raw =
            Raw { short: short.as_mut_ptr().cast(), long: c"a literal".as_ptr(), absent: ptr::null_mut() };
        let mut dev = raw.to_device(&device)?;
        run(
            &mut dev,
            "Raw",
            "CHECK(!v.absent); v.short_[0] = v.long_[2]; v.short_[2] = 0; *(char*)v.long_ = 'A';",
        );
        dev.read_into(&mut raw)?;
        run(&mut dev, "Raw", "v.short_ = (char*)v.long_;");
        fails(dev.read_into(&mut raw), &["`short`", "the device has 10 elements", "only 3"]);
        assert_eq!(&short, b"lb\0\0!");
        fails(Raw { long: ptr::null(), ..raw }.to_device(&device), &["`long`", "null", "`nullable`"]);
    }
    Ok(())
}
