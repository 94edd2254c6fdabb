use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep)]
#[device(cpp = "A; int b")]
#[device(include = "a.h\"\n#error")]
struct Injected {
    #[device(rename = "a; int b")]
    a: u8,
}

fn main() {}
