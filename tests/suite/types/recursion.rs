//! Deep values and large ones never overflow the stack.

use std::collections::BTreeMap;
use std::sync::Arc;

use marshal_runtime::DeviceDeep;

use crate::support::zoo::*;
use crate::support::*;

#[test]
fn a_list_of_a_million_nodes_round_trips_on_a_small_stack() {
    on_a_stack_of(2 << 20, || round_trip(&Node::list(many(1_000_000) as u64)));
}

#[test]
fn huge_list_of_ten_million_nodes_comes_back() {
    on_a_stack_of(2 << 20, || {
        let dev = Node::list(10_000_001).to_device(&single_device()).unwrap();
        assert!(Node::from_device(&dev).unwrap().values().eq(0..10_000_001));
    });
}

#[derive(DeviceDeep)]
struct Ring {
    #[device(unsafe(len = 1))]
    next: *const Ring,
}

// SAFETY: the tests only read the nodes.
unsafe impl Send for Ring {}
// SAFETY: as above.
unsafe impl Sync for Ring {}

fn size_of_a_ring(len: usize) -> marshal_runtime::Result<usize> {
    let mut nodes: Vec<_> = (0..len).map(|_| Ring { next: std::ptr::null() }).collect();
    let first = nodes.as_mut_ptr();
    // SAFETY: every index is within `nodes`.
    (0..len).for_each(|index| unsafe { (*first.add(index)).next = first.add((index + 1) % len) });
    // SAFETY: as above.
    unsafe { &*first }.device_size()
}

#[test]
fn huge_depth_is_refused_at_the_stated_limit() {
    fails(size_of_a_ring(1000), &["`next[0].next", "more than 16777216 levels"]);
}

#[test]
fn a_short_cycle_on_the_host_is_refused_at_once() {
    fails(size_of_a_ring(3), &["`next[0].next", "cycle"]);
}

#[test]
fn a_doubly_linked_list_on_the_host_is_refused_at_once() {
    #[derive(DeviceDeep)]
    struct Both(#[device(unsafe(len = 1))] *const Both, #[device(unsafe(len = 1))] *const Both);
    // SAFETY: the test only reads the nodes.
    unsafe impl Send for Both {}
    // SAFETY: as above.
    unsafe impl Sync for Both {}
    let mut nodes: Vec<_> = (0..10_000).map(|_| Both(std::ptr::null(), std::ptr::null())).collect();
    let first = nodes.as_mut_ptr();
    // SAFETY: every index is within `nodes`.
    unsafe {
        (0..10_000)
            .for_each(|i| *first.add(i) = Both(first.add((i + 1) % 10_000), first.add((i + 9999) % 10_000)));
        fails((*first).device_size(), &["cycle"]);
    }
}

#[test]
fn a_field_at_its_owners_address_is_no_cycle() {
    #[derive(DeviceDeep, PartialEq)]
    struct Trie(BTreeMap<u8, Box<Trie>>);
    let trie = || (0..100).fold(Trie(BTreeMap::new()), |below, key| Trie([(key, Box::new(below))].into()));
    round_trip(&trie());
    round_trip(&Box::new(trie()));
}

#[test]
fn what_read_back_makes_and_drops_on_the_way_is_not_held_against_the_value() {
    #[derive(DeviceDeep, Clone, PartialEq)]
    enum Term {
        Leaf(Box<[u8; 4096]>),
        Negated(Box<Term>),
        Shared(Arc<[u8; 8192]>, Box<u8>),
    }
    #[derive(DeviceDeep, Clone, PartialEq)]
    enum Owned {
        Leaf(Box<[u8; 4096]>),
        Negated(Box<Owned>),
    }
    round_trip(&vec![Term::Shared(Arc::new([1; 8192]), Box::new(2)); 5000]);
    let negations =
        (0..100).fold(Owned::Leaf(Box::new([1; 4096])), |inner, _| Owned::Negated(Box::new(inner)));
    round_trip(&vec![negations; 50]);

    let mut long = Node::list(2_000_000);
    Node::list(1).to_device(&device()).unwrap().read_into(&mut long).unwrap();
    assert!(long.next.is_none());
}

#[test]
fn mutually_recursive_types_need_no_annotation() {
    #[derive(DeviceDeep, PartialEq)]
    enum Expr {
        Call(Box<Expr>, Box<Block>),
        Block(Box<Block>),
    }
    #[derive(DeviceDeep, PartialEq)]
    struct Block {
        value: u8,
        lines: Vec<Expr>,
    }
    let block = |value, lines| Box::new(Block { value, lines });
    let value =
        Expr::Call(Box::new(Expr::Block(block(1, vec![]))), block(2, vec![Expr::Block(block(3, vec![]))]));
    round_trip(&value);
    after(&value, "Expr", "CHECK(v.Call._1->lines[0].Block._0->value == 3);").unwrap();
}

/// Rust's own drop would recurse through it.
#[derive(DeviceDeep)]
enum Chain {
    Boxed(Box<Chain>),
    Listed(Vec<Chain>),
    Shared(Arc<Chain>),
    Keyed(BTreeMap<u8, Chain>),
    End(bool),
}

fn chain(len: usize) -> Chain {
    (0..len).fold(Chain::End(true), |next, level| match level * 4 / len {
        0 => Chain::Boxed(Box::new(next)),
        1 => Chain::Listed(vec![next]),
        2 => Chain::Shared(Arc::new(next)),
        _ => Chain::Keyed([(0, next)].into()),
    })
}

#[test]
fn what_read_back_drops_never_overflows_the_stack() {
    on_a_stack_of(1 << 20, || {
        let mut long = chain(many(100_000));
        let mut dev = long.to_device(&device()).unwrap();
        let end = "Chain* at = &v;
            while (at->tag != Chain::Tag::End)
                at = at->tag == Chain::Tag::Keyed ? &at->Keyed._0[0].value : at->Boxed._0;
            *(char*)&at->End._0 = 2;";
        let mut back = Chain::from_device(&dev).unwrap();
        run(&mut dev, "Chain", end);
        fails(Chain::from_device(&dev), &["End.0`", "`bool`"]);

        dev.update(&Chain::End(false)).unwrap();
        for value in [&mut long, &mut back] {
            dev.read_into(value).unwrap();
            assert!(matches!(value, Chain::End(false)));
        }
    });
}

#[test]
fn a_very_large_inline_array_stays_off_the_stack() {
    const LEN: usize = 1 << 20;
    #[derive(DeviceDeep)]
    struct Volume {
        name: String,
        voxels: [f32; LEN],
        mask: Option<[bool; LEN]>,
        layer: Layer,
    }
    #[derive(DeviceDeep)]
    #[allow(clippy::large_enum_variant)]
    enum Layer {
        Off,
        On([u16; LEN]),
    }
    let mut dev = std::thread::scope(|scope| {
        let make = || {
            let volume = || Volume { name: "v".into(), voxels: [1.0; LEN], mask: None, layer: Layer::Off };
            (Box::new(volume()), Some(Arc::new(volume())), vec![volume()]).to_device(&device()).unwrap()
        };
        std::thread::Builder::new().stack_size(128 << 20).spawn_scoped(scope, make).unwrap().join().unwrap()
    });
    run(
        &mut dev,
        "Tuple_Ptr_Volume_Ptr_Volume_Slice_Volume",
        "v._0->mask.has_value = v._0->mask.value[5] = true; v._0->layer.tag = Layer::Tag::On; v._0->layer.On._0[6] = 7;
        v._1->mask.has_value = v._2[0].mask.has_value = true;",
    );
    on_a_stack_of(512 << 10, move || {
        let (boxed, shared, listed) = DeviceDeep::from_device(&dev).unwrap();
        for volume in [&*boxed, shared.as_ref().unwrap(), &listed[0]] {
            assert!(volume.voxels[LEN - 1] == 1.0 && volume.mask.is_some());
        }
        assert!(boxed.mask.as_ref().unwrap()[5] && matches!(&boxed.layer, Layer::On(layer) if layer[6] == 7));
        let again = boxed.to_device(dev.device()).unwrap();
        assert_eq!(Box::from_device(&again).unwrap().name, "v");
    });
}

#[test]
fn a_deep_chain_of_wide_nodes_fits_a_default_stack() {
    macro_rules! wide {
        ($($field:ident)*) => {
            #[derive(DeviceDeep, Default, PartialEq)]
            struct Wide { inner: (Link, Link, Link, Link, Link, Link, Link, Link, Link, Link, Link, Link), $($field: Link),* }
        };
    }
    type Link = Option<Box<Wide>>;
    wide!(a b c d e f g h i j k l m n o p q r s t u v w x y z aa ab ac ad ae af ag ah ai aj ak al am an);
    on_a_stack_of(2 << 20, || {
        let chain = (0..300).fold(Wide::default(), |next, _| {
            let mut node = Wide::default();
            node.inner.11 = Some(Box::new(next));
            node
        });
        round_trip(&chain);
    });
}
