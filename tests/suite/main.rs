//! The tests that run on whichever device `MARSHAL_DEVICE` names. They are one binary, so that a
//! bundle for a GPU machine stays small.

#[path = "../released/mod.rs"]
mod released;
#[path = "../support/mod.rs"]
mod support;

mod building;
mod c_structs;
mod cache;
mod costs;
mod examples;
mod existing_structs;
mod fields;
mod handing_over;
mod handles;
mod header;
mod host_device;
mod kernels;
mod language;
mod launches;
mod layout;
mod lengths;
mod living;
mod macros;
mod modules;
mod moving;
mod promise;
mod seeing;
mod shapes;
mod soa;
mod trust;
mod types;
