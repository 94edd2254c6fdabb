//! The kernel's work. It is plain `no_std` Rust, which the CPU runs too.

use types::{Line, Price, Shop};

pub mod types {
    include!(env!("TYPES"));
}

fn cost(shop: &Shop, line: &Line) -> Option<u64> {
    let each = match *shop.prices.get(&line.product)? {
        Price::Bulk { from, then, .. } if line.count >= from => then,
        Price::Bulk { each, .. } | Price::Each(each) => each,
    };
    Some(u64::from(each) * u64::from(line.count))
}

/// Works out one order's total.
///
/// # Safety
///
/// No other thread has the same `index`.
pub unsafe fn bill(shop: &Shop, index: usize) {
    if index >= shop.orders.len() {
        return;
    }
    // SAFETY: the order is this thread's.
    let order = unsafe { shop.orders.own(index) };
    match order.lines.iter().map(|line| cost(shop, line)).sum::<Option<u64>>() {
        Some(sum) => order.total = sum - sum * u64::from(*order.percent_off.as_ref().unwrap_or(&0)) / 100,
        None => _ = shop.refused.push(index as u32),
    }
}
