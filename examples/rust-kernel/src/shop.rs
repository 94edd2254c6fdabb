//! What kernels see. build.rs includes this file too, so it must use nothing else of the crate.

use std::collections::HashMap;

use marshal_runtime::DeviceDeep;

/// In cents.
#[derive(DeviceDeep)]
pub enum Price {
    Each(u32),
    Bulk { each: u32, from: u32, then: u32 },
}

#[derive(DeviceDeep)]
pub struct Line {
    pub product: String,
    pub count: u32,
}

#[derive(DeviceDeep)]
pub struct Order {
    pub lines: Vec<Line>,
    pub percent_off: Option<u32>,
    pub total: u64,
}

#[derive(DeviceDeep)]
pub struct Shop {
    pub prices: HashMap<String, Price>,
    pub orders: Vec<Order>,
    /// The orders that name a product without a price.
    #[device(capacity = orders.len())]
    pub refused: Vec<u32>,
}
