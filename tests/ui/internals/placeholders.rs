//! A shared placeholder would turn a short lifetime into a long one.

use marshal_runtime::DeviceDeep;

fn extend<T: DeviceDeep>() {
    let mut placeholders = Default::default();
    T::marshal_placeholder(&mut std::mem::MaybeUninit::uninit(), &mut placeholders);
    placeholders.shared_arc::<u8>();
}

fn main() {}
