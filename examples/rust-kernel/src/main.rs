//! Bills a shop's orders with a kernel in Rust, and checks and times that beside the same in C++.

#[path = "../kernels/bill.rs"]
mod bill;
mod shop;

use std::time::{Duration, Instant};

use marshal_runtime::{Device, DeviceDeep, OnDevice, Program, Result};
use shop::{Line, Order, Price, Shop};

const PTX: &str = include_str!(env!("PTX"));

type Run = Box<dyn Fn(&mut OnDevice<Shop>, usize) -> Result<()>>;

fn launcher(program: Program, device: &Device) -> Result<Run> {
    let kernel = program.kernel::<(*mut Shop,)>(device, "bill")?;
    // SAFETY: that is the kernel's parameter, and each thread writes only its own order.
    Ok(Box::new(move |dev, orders| unsafe { kernel.launch_n(orders, (dev,)) }))
}

fn in_rust(device: &Device) -> Result<Run> {
    if device.is_gpu() {
        return launcher(Program::from_ptx(PTX), device);
    }
    Ok(Box::new(|dev, orders| {
        let shop = dev.address()?.address() as *const bill::types::Shop;
        // SAFETY: on the host device that is ordinary memory, which `dev` keeps to this thread. No index comes twice.
        (0..orders).for_each(|index| unsafe { bill::bill(&*shop, index) });
        Ok(())
    }))
}

/// One product in a hundred has no price.
fn shop(orders: u32) -> Shop {
    let name = |product: u32| format!("product {}", product % 1000);
    let price = |n: u32| {
        if n.is_multiple_of(3) { Price::Bulk { each: n, from: 5, then: n / 2 } } else { Price::Each(n) }
    };
    let order = |n: u32| Order {
        lines: (0..n % 8).map(|line| Line { product: name(n * 7 + line * 31), count: line + 1 }).collect(),
        percent_off: n.is_multiple_of(5).then_some(10),
        total: 0,
    };
    Shop {
        prices: (10..1000).map(|n| (name(n), price(n))).collect(),
        orders: (0..orders).map(order).collect(),
        refused: vec![],
    }
}

/// What a run leaves in the shop, for comparing two kernels.
type Results = (Vec<u64>, Vec<u32>);

/// The totals and the refused orders, and the median of seven times.
fn outcome(run: &Run, shop: &Shop, device: &Device) -> Result<(Results, Duration)> {
    let (mut dev, mut times) = (shop.to_device(device)?, Vec::new());
    for _ in 0..7 {
        dev.update(shop)?;
        device.synchronize()?;
        let start = Instant::now();
        run(&mut dev, shop.orders.len())?;
        device.synchronize()?;
        times.push(start.elapsed());
    }
    let Shop { orders, mut refused, .. } = Shop::from_device(&dev)?;
    refused.sort_unstable();
    times.sort_unstable();
    Ok(((orders.iter().map(|order| order.total).collect(), refused), times[3]))
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let shop = shop(if device.is_gpu() { 1_000_000 } else { 10_000 });
    let in_cpp = launcher(Program::new(include_str!("../kernels/bill.cu")), &device)?;
    let ((rust, rust_time), (cpp, cpp_time)) =
        (outcome(&in_rust(&device)?, &shop, &device)?, outcome(&in_cpp, &shop, &device)?);
    assert!(rust == cpp, "the two kernels disagree");
    println!(
        "{} orders on {device}, {} refused: Rust {rust_time:.2?}, C++ {cpp_time:.2?}",
        shop.orders.len(),
        rust.1.len()
    );
    Ok(())
}

#[test]
fn bulk_prices_and_discounts_apply_and_an_unknown_product_is_refused() -> Result<()> {
    let order = |product: &str, count, percent_off| Order {
        lines: vec![Line { product: product.into(), count }],
        percent_off,
        total: 0,
    };
    let orders =
        vec![order("product 30", 4, None), order("product 30", 5, Some(20)), order("product 3", 1, None)];
    let device = Device::auto()?;
    assert_eq!(
        outcome(&in_rust(&device)?, &Shop { orders, ..shop(0) }, &device)?.0,
        (vec![120, 60, 0], vec![2])
    );
    Ok(())
}
