//! One part of every element of an array, such as each body's mass.

use super::handle::turns_of;
use super::place::Place;
use crate::error::{Result, Step};
use crate::image::Element;
use crate::image::route::{Path, Route, Turn};
use crate::layout::{Form, Kind, Region};

/// The parts, which are `pitch` bytes apart unless `region` is transposed.
pub struct Members {
    pub region: Region,
    pub pitch: usize,
    /// From an element to its part.
    pub steps: Vec<Step>,
}

impl Place<'_> {
    /// Its elements themselves.
    pub fn as_members(&self) -> Members {
        Members { region: self.region, pitch: self.region.ty.size, steps: Vec::new() }
    }

    /// The part of each element that `path` leads to. The elements are `T`s.
    pub fn members<T: Element, P: Path>(&self, path: impl FnOnce(T::DevicePath) -> P) -> Result<Members> {
        debug_assert!(self.form != Form::One);
        let (path, mut members) = (path(Route::start::<T>()), self.as_members());
        for &turn in turns_of::<T>(Path::marshal_route(&path))? {
            let (offset, ty, step) = match (turn, members.region.ty.kind) {
                (Turn::Member(index), Kind::Struct(_, all)) => {
                    (all[index].offset, all[index].ty, Step::Name(all[index].name))
                }
                (Turn::Index(index), Kind::Array(element, len)) if index < len => {
                    (index * element.size, element, Step::Index(index))
                }
                (Turn::Index(index), Kind::Array(_, len)) => {
                    return Err(self.refuse(format!(
                        "the index {index} is out of range for a member of {len} element(s)"
                    )));
                }
                _ => {
                    return Err(self.refuse(
                        "a member must be at the same place in every element, so its path can only name fields and index fixed arrays",
                    ));
                }
            };
            if members.region.is_transposed() {
                members.pitch = ty.size;
            }
            members.region = members.region.part(offset, ty);
            members.steps.push(step);
        }
        Ok(members)
    }
}
