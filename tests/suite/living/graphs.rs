//! `Weak`s, locks, atomics and inner pointers.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, RwLock, Weak};

use marshal_runtime::{DeviceDeep, DevicePointer, Result};

use super::moved;
use crate::support::walkers::devices;
use crate::support::*;

#[derive(DeviceDeep)]
struct Node {
    id: u32,
    parent: Weak<RwLock<Node>>,
    children: BTreeMap<u8, Arc<RwLock<Node>>>,
}

type Tree = Arc<RwLock<Node>>;

fn tree(id: u32, parent: Weak<RwLock<Node>>) -> Tree {
    Arc::new_cyclic(|own| {
        let children =
            (0..2).filter(|_| id < 8).map(|side| (side, tree(2 * id + u32::from(side), own.clone())));
        RwLock::new(Node { id, parent, children: children.collect() })
    })
}

/// The ids in order, after checking that each child leads back to its parent.
fn ids(tree: &Tree) -> Vec<u32> {
    let node = tree.read().unwrap();
    assert!(node.children.values().all(|child| ptr::eq(child.read().unwrap().parent.as_ptr(), &**tree)));
    [node.id].into_iter().chain(node.children.values().flat_map(ids)).collect()
}

#[test]
fn parent_pointers_go_up_and_come_back() -> Result<()> {
    for device in devices() {
        let whole = tree(1, Weak::new());
        let mut subtree = whole.read().unwrap().children[&0].clone();
        let mut dev = subtree.to_device(&device)?;
        let body = "CHECK(!v->parent && v->children[1].value->children[0].value->parent->parent == v);";
        run(&mut dev, "Node*", &format!("{body} v->children[0].value->children.len = 0;"));
        for mut copy in moved(&dev)? {
            run(&mut copy, "Node*", body);
            assert_eq!(ids(&Tree::from_device(&copy)?), [2, 4, 5, 10, 11]);
        }
        dev.read_into(&mut subtree)?;
        assert_eq!((ids(&subtree).len(), ids(&whole).len()), (5, 15));
    }
    Ok(())
}

#[test]
fn a_weak_whose_target_has_no_holder_left_is_null() -> Result<()> {
    for device in devices() {
        let text = Arc::new(String::from("text"));
        let mut dev = (Arc::downgrade(&text), Some(text)).to_device(&device)?;
        dev.edit(|e| e.field(|pair| pair._1()).set(&None))?;
        let cpp = "Tuple_Ptr_Str_Ptr_Str";
        let mut twin = dev.try_clone()?;
        dev.compact()?;
        run(&mut dev, cpp, "CHECK(!v._0);");
        run(&mut twin, cpp, "CHECK((*v._0)[3] == 't');");
        assert!(twin.field(|pair| pair)?.read()?.0.upgrade().is_none());
        run(&mut twin, cpp, "v._0 += 1000;");
        fails(twin.field(|pair| pair)?.read(), &["`0`", "outside the value"]);
    }
    Ok(())
}

#[test]
fn a_long_doubly_linked_list_makes_the_trip() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Item(Weak<Mutex<Item>>, Option<Arc<Mutex<Item>>>);

    let mut items = Vec::from_iter((0..many(20_000)).map(|_| Arc::new(Mutex::new(Item(Weak::new(), None)))));
    for pair in items.windows(2) {
        (pair[0].lock().unwrap().1, pair[1].lock().unwrap().0) =
            (Some(pair[1].clone()), Arc::downgrade(&pair[0]));
    }
    let head = Arc::from_device(&items[0].to_device(&device())?)?;
    let back = Vec::from_iter(std::iter::successors(Some(head), |item| item.lock().unwrap().1.clone()));
    assert!(
        back.len() == items.len()
            && back.windows(2).all(|pair| ptr::eq(pair[1].lock().unwrap().0.as_ptr(), &*pair[0]))
    );
    // From the head, so that no drop recurses.
    items.extend(back);
    items.into_iter().for_each(drop);
    Ok(())
}

#[test]
fn a_strong_cycle_a_lost_link_and_a_weak_that_user_code_would_see_are_errors() -> Result<()> {
    #[derive(DeviceDeep, Clone)]
    struct Back(Weak<u8>);

    let (device, whole) = (device(), tree(1, Weak::new()));
    let mut dev = whole.to_device(&device)?;
    let child = whole.read().unwrap().children[&0].clone();
    fails(
        dev.edit(|e| e.field(|root| root.children()).insert(&2, &child)),
        &["`children", "outside the new part"],
    );
    dev.field_mut(|root| root.children().at(0)._1())?.write(&child.read().unwrap())?;
    assert_eq!(ids(&Tree::from_device(&dev)?).len(), 15);
    run(&mut dev, "Node*", "v->children[0].value->children[0].value = v;");
    fails(Tree::from_device(&dev), &["cycle"]);
    let cow: std::borrow::Cow<Back> = std::borrow::Cow::Owned(Back(Weak::new()));
    fails(cow.to_device(&device)?.read_into(&mut cow.clone()), &["`Weak` cannot be read back"]);
    Ok(())
}

#[test]
fn locks_and_atomics_are_what_they_hold() -> Result<()> {
    #[derive(DeviceDeep)]
    struct State(
        Mutex<u32>,
        RwLock<Vec<Mutex<String>>>,
        Arc<AtomicU32>,
        [AtomicBool; 2],
        Option<Mutex<Box<u8>>>,
    );

    let names = RwLock::new(vec![Mutex::new("ab".to_owned())]);
    let state =
        State(1.into(), names, Arc::new(2.into()), [true.into(), false.into()], Some(Box::new(3).into()));
    let back = after(
        &state,
        "State",
        "v._0 += *v._2 + *v._4, v._1[0].len = 1, atomicAdd(v._2, 5u), v._3[1] = v._3[0];",
    )?;
    assert_eq!(format!("{:?} {:?} {:?}", back.0.lock().unwrap(), back.2, back.3), "6 7 [true, true]");
    assert_eq!(*back.1.read().unwrap()[0].lock().unwrap(), "a");

    let names = state.1.read().unwrap();
    (&state, &state).to_device(&device())?;
    let _guard = names[0].lock().unwrap();
    fails(state.to_device(&device()), &["`1[0]`", "drop the guard"]);
    Ok(())
}

#[test]
fn a_value_that_threads_are_changing_uploads_whole() -> Result<()> {
    let (device, rows, is_done) =
        (device(), Vec::from_iter((0..50).map(|_| Mutex::new(vec![0usize; 0]))), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for len in (0..).take_while(|_| !is_done.load(std::sync::atomic::Ordering::Relaxed)) {
                *rows[len % 50].lock().unwrap() = vec![len % 97; len % 97];
                std::thread::yield_now();
            }
        });
        let outcomes = Vec::from_iter((0..50).map(|_| Vec::from_device(&rows.to_device(&device)?)));
        is_done.store(true, std::sync::atomic::Ordering::Relaxed);
        let is_whole = |row: Mutex<Vec<usize>>| {
            row.into_inner().is_ok_and(|row| row.iter().all(|&len| len == row.len()))
        };
        outcomes.into_iter().try_for_each(|rows| rows.map(|rows| assert!(rows.into_iter().all(is_whole))))
    })
}

#[derive(DeviceDeep)]
#[repr(C)]
struct Matrix {
    n: u32,
    small: [u32; 3],
    #[device(unsafe(len = n))]
    data: *mut u32,
    #[device(unsafe(len = 3, rows(inner)))]
    starts: *mut *mut u32,
    #[device(inner)]
    cursor: *const u32,
    #[device(unsafe(len = 1), nullable)]
    next: *mut Matrix,
    #[device(inner)]
    prev: *mut Matrix,
}

// SAFETY: the test leaves what the pointers lead to alone during a transfer.
unsafe impl Send for Matrix {}
// SAFETY: as above.
unsafe impl Sync for Matrix {}

#[test]
fn inner_pointers_lead_to_the_same_places_on_the_device() -> Result<()> {
    let (mut data, mut starts) =
        ([[1u32, 2, 3, 4], [5, 6, 7, 8]].map(Vec::from), [[ptr::null_mut(); 3]; 2].map(Vec::from));
    let mut matrix = |index: usize| {
        let (data, none) = (data[index].as_mut_ptr(), ptr::null_mut());
        starts[index].copy_from_slice(&[0, 1, 4].map(|offset| data.wrapping_add(offset)));
        Box::new(Matrix {
            n: 4,
            small: [7, 8, 9],
            data,
            starts: starts[index].as_mut_ptr(),
            cursor: ptr::null(),
            next: none,
            prev: none,
        })
    };
    let (mut first, mut second) = (matrix(0), matrix(1));
    (second.prev, second.cursor) = (&raw mut *first, &raw const first.small[2]);
    first.next = &raw mut *second;
    for device in devices() {
        let dev = (*first).to_device(&device)?;
        let copies = moved(&dev)?;
        for mut dev in copies.into_iter().chain([dev]) {
            let body = "CHECK(!v.prev && v.next->prev == &v && v.next->cursor == &v.small[2] && *v.next->starts[1] == 6);
                CHECK(v.starts[2] == v.data + 4 && v.next->starts[2] == v.next->data + 4);";
            run(&mut dev, "Matrix", body);
            assert_eq!(dev.field(|m| m.next().some().at(0).prev())?.read()?, dev.address()?);
            assert_eq!(dev.field(|m| m.prev())?.read()?, DevicePointer::NULL);
            fails(dev.edit(|e| e.field(|m| m.data()).push(&1)), &["`data`", "`inner` pointers"]);
        }
    }
    let mut dev = (*first).to_device(&device())?;
    run(&mut dev, "Matrix", "v.next->prev->data[0] = 9, v.next->prev = v.next + 1000;");
    dev.read_into(&mut first)?;
    fails(dev.compact(), &["`next[0].prev`", "outside the value"]);
    assert!(data[0][0] == 9 && ptr::eq(second.prev, &*first));
    first.cursor = &4;
    fails((*first).to_device(&device()), &["cursor`", "points to nothing that is uploaded"]);
    Ok(())
}

#[derive(DeviceDeep)]
struct Cursor {
    values: Vec<u64>,
    #[device(inner)]
    end: *const u64,
    shared: Arc<[u64]>,
    #[device(inner)]
    in_shared: *const u64,
    #[device(inner)]
    elsewhere: *const u64,
    rest: Vec<Cursor>,
}

// SAFETY: its pointers are never followed on the host.
unsafe impl Send for Cursor {}
// SAFETY: as above.
unsafe impl Sync for Cursor {}

fn cursors(count: u64, depth: u32, shared: &[Arc<[u64]>], other: &[u64]) -> Vec<Cursor> {
    let cursor = |number: u64| {
        // The spare room keeps the end apart from the next array, whatever the allocator.
        let mut values = Vec::with_capacity(42);
        values.extend(0..=number * 7 % 40);
        let own = shared[number as usize % shared.len()].clone();
        let rest = if depth > 0 { cursors(number % 3, depth - 1, shared, &values) } else { Vec::new() };
        Cursor {
            end: values.as_ptr_range().end,
            values,
            in_shared: &own[1],
            shared: own,
            elsewhere: &other[0],
            rest,
        }
    };
    (0..count).map(cursor).collect()
}

#[test]
fn inner_pointers_find_small_targets_wherever_the_value_is_cut() -> Result<()> {
    let shared = [2, 3, 60, 20_000].map(|len| Arc::from_iter(0..len));
    let value = cursors(300, 3, &shared, &shared[0]);
    let body = "struct Visit {
            static __device__ bool all(const marshal::Slice<Cursor>& rows, const void* other) {
                for (auto& row : rows) {
                    bool leads_home = row.end == row.values.data + row.values.size() && row.in_shared == &row.shared[1];
                    if (!leads_home || row.elsewhere != other || !all(row.rest, row.values.data)) return false;
                }
                return true;
            }
        };
        CHECK(v.size() == 300 && Visit::all(v, v[0].shared.data));";
    for (threads, fine) in [(1, false), (3, true)] {
        let dev = value.to_device(&cutting(&device(), threads, 4096, fine))?;
        for mut dev in moved(&dev)?.into_iter().chain([dev]) {
            run(&mut dev, "marshal::Slice<Cursor>", body);
            let mut back = cursors(300, 3, &shared, &shared[0]);
            back.iter_mut().for_each(|row| row.values.clear());
            dev.read_into(&mut back)?;
            assert!(
                back.iter()
                    .zip(&value)
                    .all(|(back, row)| back.values == row.values && back.shared == row.shared)
            );
        }
    }
    Ok(())
}

#[test]
fn a_repeated_key_beside_a_weak_is_an_error_that_leaks_nothing() -> Result<()> {
    let device = device();
    let mut mesh = 1u8.to_device(&device)?.into_resident();
    let map = BTreeMap::from([1u8, 2].map(|key| (key, (Weak::<u8>::new(), mesh.clone()))));
    let mut dev = map.to_device(&device)?;
    dev.field_mut(|map| map.at(1)._0())?.write(&1)?;
    fails(BTreeMap::from_device(&dev), &["same key"]);
    drop((map, dev));
    assert!(marshal_runtime::Resident::get_mut(&mut mesh).is_some());
    Ok(())
}
