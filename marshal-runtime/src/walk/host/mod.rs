//! The host's walker, which works on a copy of the whole image.

mod cycles;
mod references;
mod repack;
mod trace;
mod values;

pub use repack::{Arrangement, Repacked};

use super::{Purpose, Renaming, Usage};
use crate::error::{FieldPath, Result};
use crate::layout::{Bounds, Checks, Form, Type, WORD};
use references::Lead;
use trace::{Found, Trace};

/// A value's bytes, scratch arrays included.
#[derive(Clone, Copy)]
pub struct HostImage<'a> {
    pub root: &'static Type,
    pub bytes: &'a [u8],
    pub bounds: &'a Bounds,
    pub checks: Checks,
    pub residents: &'a Renaming,
    /// Its arenas are only their counters.
    pub is_portable: bool,
}

impl<'a> HostImage<'a> {
    /// The same bytes, with every pointer at the same position in `destination`.
    pub fn clone_for(self, destination: &Bounds) -> Result<Vec<u8>> {
        let mut copy = crate::image::tuning::pages::zeroed_bytes(self.bytes.len())?;
        copy.copy_from_slice(self.bytes);
        let trace = Trace::new(self, Purpose::Clone, |Found { position, link, .. }| {
            if let Some(target) = self.bounds.position_of(link.address) {
                copy[position..][..WORD].copy_from_slice(&destination.address_of(target).to_le_bytes());
            }
        })?;
        for reference in &trace.references {
            let address = match reference.lead {
                Lead::Address(address) => address,
                Lead::Position(position) => destination.address_of(position),
                Lead::Shared(_) => unreachable!("a clone follows a `Weak`"),
            };
            let position = trace.targets[reference.parent].region().position_of(reference.offset);
            copy[position..][..WORD].copy_from_slice(&address.to_le_bytes());
        }
        Ok(copy)
    }

    pub fn usage(self) -> Result<Usage> {
        let (mut usage, mut headings) = (Usage::new(self.root), vec![0]);
        usage.rows[0].tally.add(1, self.root.size);
        Trace::new(self, Purpose::Report, |Found { parent, trail, link, is_new, .. }| {
            if is_new {
                let field = FieldPath::default().along(trail).for_all_indices();
                let row = usage.row(headings[parent], field, link.target);
                let bytes = link.room().saturating_mul(link.target.size);
                let bytes = bytes.saturating_add(usize::from(link.form == Form::Text));
                usage.rows[row].tally.add(link.len, bytes.min(self.bounds.size));
                headings.extend((!link.target.flat).then_some(usage.rows[row].heading));
            }
        })?;
        Ok(usage)
    }

    /// Finds new places for what is reachable.
    pub fn repack(self, run_bytes: usize, arrangement: Arrangement) -> Result<Repacked<'a>> {
        let trace = Trace::new(self, Purpose::Compact, |_| {})?;
        cycles::refuse(&trace)?;
        Repacked::new(trace, run_bytes, arrangement)
    }
}
