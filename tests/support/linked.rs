//! A blanket adapter, for types that recurse through one.

use std::collections::LinkedList;

use marshal_runtime::{Adapter, DeviceDeep};

pub struct AsVec;

impl<T: DeviceDeep + Clone + 'static> Adapter<LinkedList<T>> for AsVec {
    type Stored<'a> = Vec<T>;

    fn store(list: &LinkedList<T>) -> Vec<T> {
        list.iter().cloned().collect()
    }

    fn restore(items: Vec<T>) -> Result<LinkedList<T>, String> {
        Ok(items.into_iter().collect())
    }

    fn placeholder() -> LinkedList<T> {
        LinkedList::new()
    }
}
