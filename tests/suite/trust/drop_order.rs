//! An adapter's results may borrow from each other, so an upload drops the newest first.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use marshal_runtime::{Adapter, DeviceDeep};

type Log = Arc<Mutex<Vec<u32>>>;

/// It is large enough to be a block, which keeps it for as long as the plan.
#[derive(DeviceDeep)]
struct Logged<E> {
    number: u32,
    bytes: Vec<u8>,
    extra: E,
    #[device(skip)]
    log: Log,
}

impl<E> Drop for Logged<E> {
    fn drop(&mut self) {
        self.log.lock().unwrap().push(self.number);
        assert!(self.number != 2, "planted");
    }
}

struct AsLogged<E>(E);

impl<E: DeviceDeep + Default + 'static> Adapter<(u32, Log)> for AsLogged<E> {
    type Stored<'a> = Logged<E>;

    fn store((number, log): &(u32, Log)) -> Logged<E> {
        Logged { number: *number, bytes: vec![0; 1 << 20], extra: E::default(), log: log.clone() }
    }

    fn restore(_: Logged<E>) -> Result<(u32, Log), String> {
        Err("it is only measured".to_owned())
    }

    fn placeholder() -> (u32, Log) {
        Default::default()
    }
}

#[test]
fn the_order_holds_after_one_has_panicked() {
    #[derive(DeviceDeep)]
    struct Plain(#[device(with = AsLogged<u8>)] (u32, Log));
    #[derive(DeviceDeep)]
    struct Locked(#[device(with = AsLogged<Mutex<Vec<u8>>>)] (u32, Log));

    fn order<T: DeviceDeep>(make: fn((u32, Log)) -> T) -> Vec<u32> {
        let log = Log::default();
        let value = [0, 1, 2, 3].map(|number| make((number, log.clone())));
        assert!(catch_unwind(AssertUnwindSafe(|| value.device_size())).is_err());
        log.lock().unwrap().clone()
    }
    assert_eq!([order(Plain), order(Locked)], [[3, 2, 1, 0]; 2]);
}
