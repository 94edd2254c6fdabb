use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Mutex;

use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep)]
struct Node {
    children: Vec<Rc<RefCell<Node>>>,
    parent: Option<Weak<Node>>,
    lock: Mutex<u8>,
    visit: fn(u8),
    #[device(skip)]
    unchecked: Rc<u8>,
}

fn main() {}
