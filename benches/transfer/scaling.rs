//! What ten times the data costs.

use anyhow::Result;
use marshal_runtime::{Device, ReadBack};

use crate::common::operations::{OPERATIONS, with_marshal};
use crate::common::table::{figure, heading, line};
use crate::shapes;

pub fn tenfold(device: &Device) -> Result<()> {
    fn time<T: ReadBack + PartialEq>(device: &Device, name: &str, make: impl Fn(usize) -> T) -> Result<()> {
        let small = with_marshal(device, &make(1))?;
        let large = with_marshal(device, &make(10))?;
        let cell = |(small, large): (f64, f64)| {
            format!("{} ({}x)", figure(Some(large)), figure(Some(large / small)))
        };
        line(
            &[name.to_owned()].into_iter().chain(small.into_iter().zip(large).map(cell)).collect::<Vec<_>>(),
        );
        Ok(())
    }
    heading(&[&["ten times"], &OPERATIONS[..]].concat(), 1);
    time(device, "protein-large", |times| shapes::protein(2000 * times, 1000..=3000))?;
    time(device, "flat", shapes::flat)?;
    time(device, "residues", |times| shapes::protein(1_000_000 * times, 4..=14))?;
    time(device, "strings", shapes::strings)?;
    time(device, "tree", shapes::tree)?;
    time(device, "skewed", shapes::skewed)?;
    time(device, "list", shapes::list)
}
