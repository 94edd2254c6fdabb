//! Reads many fields together, a level of pointers in each round trip.

use super::cursor::Cursor;
use super::deep::DeviceDeep;
use super::field_value::{FieldValue, Found};
use super::handle::{OnDevice, turns_of};
use super::line_cache::{Cached, LineCache};
use super::read::{HostValue, with_overflows};
use super::store::Store;
use crate::error::{Error, Overflow, Result};
use crate::image::Element;
use crate::image::route::{Path, Route};
use crate::image::unpack::{Placeholders, Read, allowance, dismantle};
use crate::layout::Reach;
use crate::stack;
use crate::transfer::{ReadKind, Strategy};

impl<T: DeviceDeep> OnDevice<T> {
    /// Reads many fields in a few round trips, where [`field`](Self::field) would take some for each.
    ///
    /// The closure returns a `Vec` of paths, a tuple of up to 8, or those nested, and the result has the same shape.
    /// An array comes back as a `Vec`, and a string as a `String`.
    ///
    /// ```
    /// use marshal_runtime::{Device, DeviceDeep};
    ///
    /// let dev = (7u8, vec![vec![1u32], vec![2, 3], vec![4]]).to_device(&Device::auto()?)?;
    /// let (byte, rows) = dev.read_fields(|v| (v._0(), vec![v._1().at(2), v._1().at(1)]))?;
    /// assert_eq!((byte, rows), (7, vec![vec![4], vec![2, 3]]));
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn read_fields<P: ReadPaths>(&self, paths: impl FnOnce(T::DevicePath) -> P) -> Result<P::Values> {
        let _span = span!("read_fields");
        let (paths, mut routes) = (paths(Route::start::<T>()), Vec::new());
        P::marshal_routes(&paths, &mut routes);
        let (places, overflows) = self.store.find_all::<T>(&routes)?;
        // Each field's own elements are made before any read can count them.
        let bounds = &self.store.map()?.bounds;
        let elements =
            places.iter().map(|place| place.region.len.saturating_mul(place.region.ty.size.max(1)));
        if elements.fold(0, usize::saturating_add)
            > allowance(bounds.size.saturating_add(bounds.empty_elements))
        {
            return Err(Error::argument(
                "the fields overlap so often that their copies would be over four times the value",
            ));
        }
        let (reach, mut placeholders) = (Reach::of(P::Parts::MARSHAL_TYPE), Placeholders::new());
        let mut parts = P::marshal_parts(&paths, &mut places.iter(), &mut placeholders)?;
        let download = self.store.download(ReadKind::Field, reach, HostValue::New)?;
        let outcome = stack::for_read(P::Parts::MARSHAL_TYPE, || {
            let mut reads = Vec::with_capacity(places.len());
            P::marshal_reads(&mut parts, &mut places.iter(), &mut reads);
            download.run(reads, Strategy::Gathered, false).map(drop)
        });
        with_overflows(overflows, outcome)
            .inspect_err(|_| dismantle(std::slice::from_mut(&mut parts), &mut placeholders))?;
        P::marshal_values(parts, &mut places.iter())
    }
}

impl Store {
    /// The field of each route, and the overflows of those that are buffers.
    fn find_all<T>(&self, routes: &[&Route]) -> Result<(Vec<Found<'_>>, Vec<Overflow>)> {
        let (bounds, mut cache, mut cursor) =
            (&self.map()?.bounds, LineCache::default(), Cursor::at_root(self.root));
        let (mut places, mut overflows) = (Vec::from_iter(routes.iter().map(|_| None)), Vec::new());
        loop {
            // The turns that the last path could not get past. The next often starts with the same.
            let mut blocked = None;
            for (place, route) in places.iter_mut().zip(routes).filter(|(place, _)| place.is_none()) {
                let turns = turns_of::<T>(route)?;
                if blocked.is_some_and(|blocked| turns.starts_with(blocked)) {
                    continue;
                }
                cursor.restart(self.root);
                match cursor.follow(turns, &Cached(&cache, bounds)) {
                    Ok(()) => {
                        overflows.extend(cursor.overflow());
                        *place = Some(Found {
                            store: self,
                            region: cursor.region,
                            form: cursor.form,
                            path: cursor.path.clone(),
                        });
                    }
                    Err(_) if cache.has_missed() => blocked = Some(&turns[..cursor.turns]),
                    Err(error) => return Err(error),
                }
            }
            if !cache.has_missed() {
                return Ok((
                    places.into_iter().map(|place| place.expect("nothing has blocked it")).collect(),
                    overflows,
                ));
            }
            cache.fetch(self.device.bus(), self.for_transfer()?)?;
        }
    }
}

/// One place for each path, in order.
type Places<'p> = std::slice::Iter<'p, Found<'p>>;

/// What the closure given to [`read_fields`](OnDevice::read_fields) returns: a [`Path`], or a `Vec` or tuple of these.
#[diagnostic::on_unimplemented(
    message = "`read_fields` takes a path, or a `Vec` or tuple of paths, to fields that can be read back",
    note = "for example `|s| (s.count(), rows.iter().map(|&i| s.rows().at(i)).collect::<Vec<_>>())`"
)]
pub trait ReadPaths {
    /// The fields' values, in the shape of the paths.
    type Values;

    /// What the reads fill.
    #[doc(hidden)]
    type Parts: Element;

    #[doc(hidden)]
    fn marshal_routes<'p>(this: &'p Self, routes: &mut Vec<&'p Route>);

    #[doc(hidden)]
    fn marshal_parts(
        this: &Self,
        places: &mut Places,
        placeholders: &mut Placeholders,
    ) -> Result<Self::Parts>;

    #[doc(hidden)]
    fn marshal_reads<'v>(parts: &'v mut Self::Parts, places: &mut Places, reads: &mut Vec<Read<'v>>);

    #[doc(hidden)]
    fn marshal_values(parts: Self::Parts, places: &mut Places) -> Result<Self::Values>;
}

fn next<'p>(places: &mut Places<'p>) -> &'p Found<'p> {
    places.next().expect("each path has a place")
}

impl<P: Path<Value: FieldValue>> ReadPaths for P {
    type Values = <P::Value as FieldValue>::Owned;
    type Parts = <P::Value as FieldValue>::Part;

    fn marshal_routes<'p>(this: &'p Self, routes: &mut Vec<&'p Route>) {
        routes.push(Path::marshal_route(this));
    }

    fn marshal_parts(_: &Self, places: &mut Places, placeholders: &mut Placeholders) -> Result<Self::Parts> {
        P::Value::part(next(places), placeholders)
    }

    fn marshal_reads<'v>(parts: &'v mut Self::Parts, places: &mut Places, reads: &mut Vec<Read<'v>>) {
        reads.push(P::Value::read(parts, next(places)));
    }

    fn marshal_values(parts: Self::Parts, places: &mut Places) -> Result<Self::Values> {
        P::Value::finish(parts, next(places))
    }
}

impl<P: ReadPaths> ReadPaths for Vec<P> {
    type Values = Vec<P::Values>;
    type Parts = Vec<P::Parts>;

    fn marshal_routes<'p>(this: &'p Self, routes: &mut Vec<&'p Route>) {
        this.iter().for_each(|path| P::marshal_routes(path, routes));
    }

    fn marshal_parts(
        this: &Self,
        places: &mut Places,
        placeholders: &mut Placeholders,
    ) -> Result<Self::Parts> {
        this.iter().map(|path| P::marshal_parts(path, places, placeholders)).collect()
    }

    fn marshal_reads<'v>(parts: &'v mut Self::Parts, places: &mut Places, reads: &mut Vec<Read<'v>>) {
        parts.iter_mut().for_each(|part| P::marshal_reads(part, places, reads));
    }

    fn marshal_values(parts: Self::Parts, places: &mut Places) -> Result<Self::Values> {
        parts.into_iter().map(|part| P::marshal_values(part, places)).collect()
    }
}

macro_rules! tuples {
    ($([$($P:ident $index:tt),+])*) => {$(
        impl<$($P: ReadPaths),+> ReadPaths for ($($P,)+) {
            type Values = ($($P::Values,)+);
            type Parts = ($($P::Parts,)+);

            fn marshal_routes<'p>(this: &'p Self, routes: &mut Vec<&'p Route>) {
                $($P::marshal_routes(&this.$index, routes);)+
            }

            fn marshal_parts(this: &Self, places: &mut Places, placeholders: &mut Placeholders) -> Result<Self::Parts> {
                Ok(($($P::marshal_parts(&this.$index, places, placeholders)?,)+))
            }

            fn marshal_reads<'v>(parts: &'v mut Self::Parts, places: &mut Places, reads: &mut Vec<Read<'v>>) {
                $($P::marshal_reads(&mut parts.$index, places, reads);)+
            }

            fn marshal_values(parts: Self::Parts, places: &mut Places) -> Result<Self::Values> {
                Ok(($($P::marshal_values(parts.$index, places)?,)+))
            }
        }
    )*};
}

tuples! {
    [A 0, B 1]
    [A 0, B 1, C 2]
    [A 0, B 1, C 2, D 3]
    [A 0, B 1, C 2, D 3, E 4]
    [A 0, B 1, C 2, D 3, E 4, F 5]
    [A 0, B 1, C 2, D 3, E 4, F 5, G 6]
    [A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7]
}
