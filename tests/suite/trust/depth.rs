//! No depth overflows the stack, through any kind of pointer, whoever else knows of it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use marshal_runtime::{Adapter, DeviceDeep};

use crate::support::*;

/// Rust's own drop of a list this long overflows the tests' stack several times over.
const DEPTH: usize = 40_000;
/// Half of a thread's usual stack. An unoptimised upload of a `Link` takes over 512 KiB, at any depth.
const STACK: usize = 1 << 20;

#[derive(DeviceDeep)]
enum Link {
    End,
    Shared(Arc<Link>),
    SharedSlice(Arc<[Link]>),
    Ranged(RangeInclusive<Option<Box<Link>>>),
    Boxed(Box<Link>),
}

/// Only a `Cow` that is borrowed uses this.
impl Clone for Link {
    fn clone(&self) -> Self {
        match self {
            Link::Boxed(next) => Link::Boxed(next.clone()),
            _ => Link::End,
        }
    }
}

const BOXES: &[u8] = &[3];
const KINDS: [&[u8]; 5] = [&[0], &[1], &[2], &[1, 3, 3, 3], &[0, 1, 2, 3]];

/// A list whose links are of the `kinds` in turn, and a `Weak` for each of its `Arc`s.
fn list(kinds: &[u8]) -> (Link, Vec<Box<dyn Send>>) {
    let mut weaks: Vec<Box<dyn Send>> = Vec::new();
    let list = kinds.iter().cycle().take(DEPTH).fold(Link::End, |rest, kind| {
        let link = match kind {
            0 => Link::Shared(Arc::new(rest)),
            1 => Link::SharedSlice(Arc::new([rest])),
            2 => Link::Ranged(None..=Some(Box::new(rest))),
            _ => Link::Boxed(Box::new(rest)),
        };
        match &link {
            Link::Shared(arc) => weaks.push(Box::new(Arc::downgrade(arc))),
            Link::SharedSlice(arc) => weaks.push(Box::new(Arc::downgrade(arc))),
            _ => {}
        }
        link
    });
    (list, weaks)
}

fn depth(link: &Link) -> usize {
    let links = std::iter::successors(Some(link), |link| match link {
        Link::End => None,
        Link::Shared(next) => Some(next),
        Link::SharedSlice(next) => next.first(),
        Link::Ranged(range) => range.end().as_deref(),
        Link::Boxed(next) => Some(next),
    });
    links.count() - 1
}

/// Has a read drop the list.
fn cut_off(list: &mut Link) {
    Link::End.to_device(&single_device()).unwrap().read_into(list).unwrap();
    assert_eq!(depth(list), 0);
}

#[test]
fn a_read_replaces_and_cuts_off_a_deep_list_of_any_links() {
    on_a_stack_of(STACK, || {
        for kinds in KINDS {
            let (mut replaced, _weaks) = list(kinds);
            replaced.to_device(&single_device()).unwrap().read_into(&mut replaced).unwrap();
            assert_eq!(depth(&replaced), DEPTH, "{kinds:?}");
            cut_off(&mut replaced);
            cut_off(&mut list(kinds).0);
        }
    });
}

#[test]
fn a_read_that_fails_drops_a_deep_list_of_any_links() {
    on_a_stack_of(STACK, || {
        for kinds in KINDS {
            let mut map = BTreeMap::from([(1u8, list(kinds).0), (2, Link::End)]);
            let mut dev = map.to_device(&single_device()).unwrap();
            dev.field_mut(|map| map.at(1)._0()).unwrap().write(&1).unwrap();
            fails(BTreeMap::from_device(&dev), &["the same key"]);
            map.values_mut().for_each(cut_off);
        }
    });
}

#[test]
fn a_deep_list_that_is_borrowed_becomes_owned() {
    on_a_stack_of(STACK, || {
        let mut list = list(BOXES).0;
        let mut borrowed = Some(Cow::Borrowed(&list));
        borrowed.to_device(&single_device()).unwrap().read_into(&mut borrowed).unwrap();
        let Some(Cow::Owned(mut owned)) = borrowed else { panic!("it is still borrowed") };
        assert_eq!(depth(&owned), DEPTH);
        [&mut owned, &mut list].into_iter().for_each(cut_off);
    });
}

#[derive(DeviceDeep)]
struct Adapted(#[device(with = Opaque)] Opaque);

impl Clone for Adapted {
    fn clone(&self) -> Self {
        unreachable!("the adapter only borrows")
    }
}

struct Opaque(Option<Box<Adapted>>);

impl Adapter<Opaque> for Opaque {
    type Stored<'a> = Option<Cow<'a, Adapted>>;

    fn store(opaque: &Opaque) -> Self::Stored<'_> {
        opaque.0.as_deref().map(Cow::Borrowed)
    }

    fn restore(stored: Self::Stored<'static>) -> Result<Opaque, String> {
        Ok(Opaque(stored.map(|next| Box::new(next.into_owned()))))
    }

    fn placeholder() -> Opaque {
        Opaque(None)
    }
}

#[test]
fn a_deep_list_through_an_adapter_is_replaced_and_dropped() {
    on_a_stack_of(STACK, || {
        let end = || Adapted(Opaque(None));
        let deep = (0..DEPTH).fold(end(), |rest, _| Adapted(Opaque(Some(Box::new(rest)))));
        let mut map = BTreeMap::from([(1u8, deep), (2, end())]);
        let mut dev = map.to_device(&single_device()).unwrap();
        dev.read_into(&mut map).unwrap();
        assert_eq!(std::iter::successors(Some(&map[&1]), |link| link.0.0.as_deref()).count(), DEPTH + 1);

        dev.field_mut(|map| map.at(1)._0()).unwrap().write(&1).unwrap();
        fails(BTreeMap::from_device(&dev), &["the same key"]);
        dev.update(&BTreeMap::new()).and_then(|()| dev.read_into(&mut map)).unwrap();
        assert!(map.is_empty());
    });
}

#[test]
fn an_adapter_can_store_a_deep_list_that_it_makes() {
    struct AsList;

    impl Adapter<usize> for AsList {
        type Stored<'a> = Link;

        fn store(_: &usize) -> Link {
            list(BOXES).0
        }

        fn restore(list: Link) -> Result<usize, String> {
            Ok(depth(&list))
        }

        fn placeholder() -> usize {
            0
        }
    }

    #[derive(DeviceDeep, PartialEq)]
    struct Depths(#[device(with = AsList)] usize);

    on_a_stack_of(STACK, || {
        let value = [Depths(DEPTH), Depths(DEPTH)];
        let mut dev = value.to_device(&single_device()).unwrap();
        assert_eq!(value.device_size().unwrap(), dev.capacity());
        dev.update(&value).and_then(|()| dev.field_mut(|all| all)?.write(&value)).unwrap();
        assert!(DeviceDeep::from_device(&dev).unwrap() == value);
    });
}
