//! Threads, and transfers inside transfers.

use std::sync::Mutex;
use std::thread;

use marshal_runtime::{Adapter, Device, DeviceDeep};
use rayon::prelude::*;

use crate::support::zoo::*;
use crate::support::*;

#[test]
fn upload_read_and_drop_can_be_on_three_threads() {
    let dev = thread::spawn(|| structure(30_000, 9).to_device(&device()).unwrap()).join().unwrap();
    let (dev, back) = thread::spawn(|| (Structure::from_device(&dev).unwrap(), dev))
        .join()
        .map(|(back, dev)| (dev, back))
        .unwrap();
    thread::spawn(|| drop(dev)).join().unwrap();
    assert!(back == structure(30_000, 9));
}

#[test]
fn transfers_from_many_rayon_tasks_share_one_device() {
    let device = device();
    let tasks = rayon::ThreadPoolBuilder::new().num_threads(6).build().unwrap();
    tasks.install(|| {
        (0..24).into_par_iter().for_each(|task| {
            let value = structure(many(8000 + 500 * task), 9);
            assert!(Structure::from_device(&value.to_device(&device).unwrap()).unwrap() == value);
        });
    });
}

#[test]
fn an_adapter_can_use_rayon_and_the_device_that_calls_it() {
    // It is taken out at the end, or a leak check would find its ring.
    static DEVICE: Mutex<Option<Device>> = Mutex::new(None);
    fn shared() -> Device {
        DEVICE.lock().unwrap().get_or_insert_with(|| single_device().with_threads(2)).clone()
    }
    struct ByWayOfTheDevice;
    impl Adapter<u32> for ByWayOfTheDevice {
        type Stored<'a> = u32;

        fn store(value: &u32) -> u32 {
            let there_and_back =
                |_| Vec::from_device(&vec![*value; 300_000].to_device(&shared()).unwrap()).unwrap()[299_999];
            (0..2).into_par_iter().map(there_and_back).max().unwrap()
        }

        fn restore(value: u32) -> Result<u32, String> {
            Ok(Self::store(&value))
        }

        fn placeholder() -> u32 {
            0
        }
    }
    #[derive(DeviceDeep, PartialEq)]
    struct Outer(#[device(with = ByWayOfTheDevice)] u32, Vec<u8>);
    let tasks = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    tasks.install(|| {
        (0..4).into_par_iter().for_each(|task| {
            let value: Vec<_> = (0..12).map(|index| Outer(task + index, vec![1; 120_000])).collect();
            assert!(Vec::from_device(&value.to_device(&shared()).unwrap()).unwrap() == value);
        });
    });
    DEVICE.lock().unwrap().take();
}

#[test]
fn many_mixed_cycles_leave_the_hosts_memory_level() {
    memory::alone(|| soak::run(&Device::host().with_threads(2), 1600, || 0));
}

#[test]
fn a_thread_locals_destructor_can_transfer() {
    struct Flush(Option<Box<dyn FnOnce()>>);

    impl Drop for Flush {
        fn drop(&mut self) {
            self.0.take().unwrap()();
        }
    }

    // Destructors run in an order of the system's, so there is one on either side of marshal's.
    thread_local!(static EARLY: std::cell::RefCell<Option<Flush>> = const { std::cell::RefCell::new(None) });
    thread_local!(static LATE: std::cell::RefCell<Option<Flush>> = const { std::cell::RefCell::new(None) });
    let (device, (sender, results)) = (device().with_threads(2), std::sync::mpsc::channel());
    let transfer = move || {
        let value = (vec![1u8; 4 << 20], Some([2u8; 20_000]));
        sender.send(DeviceDeep::from_device(&value.to_device(&device).unwrap()).unwrap() == value).unwrap();
    };
    let work = move || {
        EARLY.set(Some(Flush(Some(Box::new(transfer.clone())))));
        transfer();
        LATE.set(Some(Flush(Some(Box::new(transfer)))));
    };
    std::thread::spawn(work).join().unwrap();
    assert_eq!(Vec::from_iter(results), [true; 3]);
}

#[test]
fn small_reads_from_many_threads_each_get_their_own_bytes() {
    let device = device();
    thread::scope(|scope| {
        for number in 0..4u32 {
            let (device, value) = (&device, vec![number; 10 << (3 * number)]);
            scope.spawn(move || {
                let dev = value.to_device(device).unwrap();
                (0..200).for_each(|_| assert_eq!(Vec::from_device(&dev).unwrap(), value));
            });
        }
    });
}
