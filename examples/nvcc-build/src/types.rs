//! What kernels see. build.rs includes this file too, so it must use nothing else of the crate.

use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep)]
pub struct Station {
    pub readings: Vec<f32>,
    pub mean: f32,
}

#[derive(DeviceDeep)]
pub struct Survey {
    pub stations: Vec<Station>,
}
