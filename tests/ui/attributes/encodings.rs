use marshal_runtime::DeviceDeep;

struct Seconds;

#[derive(DeviceDeep)]
struct Fields {
    #[device(pod = "[f32; 3]")]
    quoted: [f32; 3],
    #[device(each(soa))]
    not_an_encoding: Vec<u8>,
    #[device(soa, pod = u32)]
    both: Vec<f32>,
    #[device(pod = u32)]
    count: i32,
    #[device(len = count)]
    counted: Vec<u8>,
}

#[derive(DeviceDeep)]
#[device(with = Seconds, rename = "Time")]
struct Whole {
    #[device(skip)]
    note: u8,
}

fn main() {}
