//! A shared placeholder would turn a short lifetime into a long one.

use marshal_runtime::DeviceDeep;

fn extend<T: DeviceDeep>() {
    let mut blanks = Default::default();
    T::marshal_blank(&mut std::mem::MaybeUninit::uninit(), &mut blanks);
    blanks.shared_arc::<u8>();
}

fn main() {}
