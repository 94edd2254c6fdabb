//! Time, memory and threads stay in proportion to the image, and no valid image is refused for its size.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use marshal_runtime::{Device, DeviceDeep, Error, Placement};

use crate::support::*;

/// Checks that a recursion through each `$link` has as many lines in its report at any depth.
macro_rules! folds {
    ($($link:ty = |$next:ident| $make:expr;)*) => {$({
        #[derive(DeviceDeep, Default)]
        struct Node(Option<$link>);
        let lines = |depth: usize| {
            let list = (0..depth).fold(Node(None), |$next, _| Node(Some($make)));
            list.to_device(&single_device()).unwrap().report().unwrap().to_string().lines().count()
        };
        assert_eq!(lines(5), lines(200), "{}", stringify!($link));
    })*};
}

#[test]
fn a_report_folds_a_recursion_through_any_pointer() {
    folds! {
        Box<[Node; 2]> = |next| Box::new([next, Node(None)]);
        Box<Box<Node>> = |next| Box::new(Box::new(next));
        Box<Option<Node>> = |next| Box::new(Some(next));
        Vec<Vec<[Node; 1]>> = |next| vec![vec![[next]]];
        Arc<[(u8, Node)]> = |next| Arc::new([(0, next)]);
    }
}

#[test]
fn report_reserve_and_write_take_a_few_times_the_image() {
    memory::alone(|| {
        let device = Device::host().with_threads(1).with_ring_size(0).with_placement(Placement::Single);
        for is_null in [true, false] {
            let value: Vec<_> = (0..100_000).map(|_| (!is_null).then(|| Box::new(None::<Box<u8>>))).collect();
            let mut dev = value.to_device(&device).unwrap();
            memory::capped(dev.capacity() * if is_null { 6 } else { 16 }, || {
                assert!(dev.report().unwrap().to_string().contains("100000"));
                dev.reserve(1).unwrap();
                if is_null {
                    dev.field_mut(|all| all).unwrap().write(&value).unwrap();
                }
            });
        }
    });
}

#[test]
fn report_and_reserve_name_a_bad_pointer_from_the_root() {
    let mut dev = (0u8, vec![vec![], vec![Box::new(1u8), Box::new(2)]]).to_device(&single_device()).unwrap();
    run(&mut dev, "Tuple_u8_Slice_Slice_Ptr_u8", "v._1[1][1] = nullptr;");
    fails(dev.report(), &["`1[1][1]`", "null"]);
    fails(dev.reserve(1), &["`1[1][1]`", "null"]);
}

#[test]
fn paths_into_a_table_of_many_columns_are_told_apart() {
    #[derive(DeviceDeep)]
    struct Wide(#[device(soa)] Vec<[u32; 20_000]>);
    let mut dev = Wide(vec![[0; 20_000]; 3]).to_device(&device()).unwrap();
    dev.fields_mut(|wide| (wide._0().range(0..1), wide._0().range(1..3))).unwrap();
    fails(dev.fields_mut(|wide| (wide._0().range(0..2), wide._0().at(19_999).at(1))), &["overlaps"]);
}

#[test]
fn many_holders_of_one_arc_read_back_whatever_the_other_variants_own() {
    #[derive(DeviceDeep, Clone, PartialEq)]
    struct Library(Box<[f32; 256]>);

    #[derive(DeviceDeep, Clone, PartialEq)]
    enum Material {
        Own(Box<[f32; 64]>),
        Shared(Arc<Library>),
    }

    #[derive(DeviceDeep, Clone, PartialEq)]
    enum Alias {
        Of(Arc<Alias>),
        Both(Box<(Arc<Alias>, Material)>),
        Own(Box<[f32; 64]>),
    }

    let material = Material::Shared(Arc::new(Library(Box::new([1.0; 256]))));
    let target = Arc::new(Alias::Own(Box::new([2.0; 64])));
    round_trip(&vec![material.clone(); 10_000]);
    round_trip(&vec![Some([material.clone(), material.clone()]); 10_000]);
    round_trip(&vec![Box::new(Alias::Of(target.clone())); many(10_000)]);
    round_trip(&vec![Alias::Both(Box::new((target, material))); many(10_000)]);
}

#[test]
fn a_large_shared_target_is_not_made_for_each_part_of_a_read() {
    memory::alone(|| {
        let large = Arc::new([7u8; 500_000]);
        let value = vec![(vec![large; 2], [0u8; 10_000]); 200];
        let dev = value
            .to_device(&cutting(&Device::host().with_placement(Placement::Single), 1, 20_000, false))
            .unwrap();
        assert!(memory::capped(3 * dev.capacity(), || Vec::from_device(&dev)).unwrap() == value);
    });
}

#[test]
fn large_options_do_not_take_a_thread_each() {
    static THREADS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());

    #[derive(Clone, PartialEq)]
    struct Witness;

    impl Default for Witness {
        fn default() -> Self {
            THREADS.lock().unwrap().push(thread::current().id());
            Self
        }
    }

    #[derive(DeviceDeep, Clone, PartialEq)]
    struct Large([u8; 20_000], #[device(skip)] Witness);

    let value = vec![Some(Large([7; 20_000], Witness)); 500];
    assert!(Vec::from_device(&value.to_device(&device().with_threads(2)).unwrap()).unwrap() == value);
    let threads = THREADS.lock().unwrap();
    assert!(threads.len() == 500 && threads.iter().collect::<HashSet<_>>().len() < 30);
}

#[test]
#[cfg(target_os = "linux")]
fn huge_option_under_a_cap_on_memory_is_an_error() {
    memory::alone(|| {
        on_a_stack_of(1 << 30, || {
            let value: Vec<Option<[u8; 64 << 20]>> = Vec::from_iter([None]);
            let dev = value.to_device(&Device::host().with_threads(1)).unwrap();
            let cap = libc::rlimit { rlim_cur: 3 << 30, rlim_max: 3 << 30 };
            // SAFETY: it reads one `rlimit`.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &cap) }, 0);
            assert!(matches!(Vec::from_device(&dev), Err(Error::System { .. })));
        });
    });
}
