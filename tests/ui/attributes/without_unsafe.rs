use marshal_runtime::DeviceDeep;

type Floats = *mut f32;

// An alias hides the pointer from the derive, and must not get it followed without a promise.
#[derive(DeviceDeep)]
struct Hidden {
    #[device(len = 4)]
    values: Floats,
}

unsafe impl Send for Hidden {}
unsafe impl Sync for Hidden {}

fn main() {}
