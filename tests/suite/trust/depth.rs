//! No depth overflows the stack, through any kind of pointer, whoever else knows of it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::mem::{self, ManuallyDrop};
use std::ops::RangeInclusive;
use std::sync::Arc;

use marshal_runtime::{Adapter, DeviceDeep};

use crate::support::*;

/// Rust's own drop of a list this long overflows the tests' stack several times over.
const DEPTH: usize = 20_000;
const STACK: usize = 512 << 10;

#[derive(DeviceDeep)]
enum Link {
    End,
    Shared(Arc<Link>),
    SharedSlice(Arc<[Link]>),
    Ranged(RangeInclusive<Option<Box<Link>>>),
    Adapted(#[device(with = Opaque)] Opaque),
    Boxed(Box<Link>),
}

/// Only `Cow` needs this, and only one that is borrowed uses it.
impl Clone for Link {
    fn clone(&self) -> Self {
        match self {
            Link::Boxed(next) => Link::Boxed(next.clone()),
            _ => Link::End,
        }
    }
}

struct Opaque(Option<Box<Link>>);

impl Adapter<Opaque> for Opaque {
    type Stored<'a> = Option<Cow<'a, Link>>;

    fn store(opaque: &Opaque) -> Self::Stored<'_> {
        opaque.0.as_deref().map(Cow::Borrowed)
    }

    fn restore(stored: Self::Stored<'static>) -> Result<Opaque, String> {
        Ok(Opaque(stored.map(|link| Box::new(link.into_owned()))))
    }

    fn placeholder() -> Opaque {
        Opaque(None)
    }
}

/// A list whose links are of the `kinds` in turn, and a `Weak` for each of its `Arc`s.
fn list(kinds: &[u8]) -> (Link, Vec<Box<dyn Send>>) {
    let mut weaks: Vec<Box<dyn Send>> = Vec::new();
    let list = kinds.iter().cycle().take(DEPTH).fold(Link::End, |rest, kind| {
        let link = match kind {
            0 => Link::Shared(Arc::new(rest)),
            1 => Link::SharedSlice(Arc::new([rest])),
            2 => Link::Ranged(None..=Some(Box::new(rest))),
            3 => Link::Adapted(Opaque(Some(Box::new(rest)))),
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
        Link::Adapted(next) => next.0.as_deref(),
        Link::Boxed(next) => Some(next),
    });
    links.count() - 1
}

/// Has a read drop the list.
fn cut_off(list: &mut Link) {
    Link::End.to_device(&single_device()).unwrap().read_into(list).unwrap();
    assert_eq!(depth(list), 0);
}

const KINDS: [&[u8]; 6] = [&[0], &[1], &[2], &[3], &[1, 4, 4, 4], &[0, 1, 2, 3, 4]];

#[test]
fn a_read_replaces_and_cuts_off_a_deep_list_of_any_links() {
    on_a_stack_of(STACK, || {
        for kinds in KINDS {
            let (mut list, _weaks) = list(kinds);
            list.to_device(&single_device()).unwrap().read_into(&mut list).unwrap();
            assert_eq!(depth(&list), DEPTH, "{kinds:?}");
            cut_off(&mut list);
            cut_off(&mut self::list(kinds).0);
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
        let mut list = ManuallyDrop::new(list(&[4]).0);
        let mut borrowed = Cow::Borrowed(&*list);
        borrowed.to_device(&single_device()).unwrap().read_into(&mut borrowed).unwrap();
        assert!(matches!(&borrowed, Cow::Owned(owned) if depth(owned) == DEPTH));
        cut_off(&mut mem::replace(borrowed.to_mut(), Link::End));
        drop(borrowed);
        cut_off(&mut list);
    });
}
