use std::cell::RefCell;
use std::rc::Rc;

use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep)]
struct Node {
    children: Vec<Rc<RefCell<Node>>>,
    visit: fn(u8),
    #[device(skip)]
    unchecked: Rc<u8>,
}

fn main() {}
