//! A value with every kind of field that can be edited, and random edits that are made to it on both sides. The fuzzer
//! uses it too.

use std::collections::{BTreeSet, HashMap};
use std::ffi::CString;
use std::sync::Arc;

use fastrand::Rng;
use marshal_runtime::{Arena, Device, DeviceDeep, Edit, FieldEdit, Resident, Result};

use super::any::Any;

pub type Mesh = Resident<Vec<u32>>;

#[derive(DeviceDeep, Clone, PartialEq)]
pub struct Body {
    pub name: String,
    pub trail: Vec<u16>,
    pub moon: Option<Box<Body>>,
    pub mesh: Option<Mesh>,
}

#[derive(DeviceDeep, Clone, PartialEq)]
pub struct World {
    pub bodies: Vec<Body>,
    #[device(soa)]
    pub table: Vec<(u8, Vec<u16>, [u16; 2])>,
    #[device(capacity = hits.len() + 3)]
    pub hits: Vec<u16>,
    pub by_id: HashMap<u16, Vec<u16>>,
    pub tags: BTreeSet<String>,
    pub count: u16,
    #[device(len = count)]
    pub counted: Vec<u16>,
    pub shared: [Arc<[u16]>; 2],
    pub units: Vec<()>,
    pub label: CString,
    pub others: Vec<Any>,
    pub arena: Arena,
}

/// Makes random values and edits.
pub struct Maker {
    pub random: Rng,
    meshes: [Mesh; 3],
}

impl Maker {
    pub fn new(seed: u64, device: &Device) -> Self {
        let meshes = [1, 2, 3].map(|len| vec![len; len as usize].to_device(device).unwrap().into_resident());
        Self { random: Rng::with_seed(seed), meshes }
    }

    fn many<T>(&mut self, make: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.random.usize(..6)).map(|_| make(self)).collect()
    }

    fn number(&mut self) -> u16 {
        self.random.u16(..)
    }

    fn numbers(&mut self) -> Vec<u16> {
        // Some are too large to be staged.
        if self.random.u8(..40) == 0 { vec![self.number(); 40_000] } else { self.many(Self::number) }
    }

    fn character(&mut self) -> char {
        self.random.choice(['a', 'b', 'é', '€', '🦀']).unwrap()
    }

    fn text(&mut self) -> String {
        self.many(Self::character).into_iter().collect()
    }

    fn body(&mut self) -> Body {
        let (moon, mesh) =
            ((self.random.u8(..3) == 0).then(|| Box::new(self.body())), self.random.usize(..6));
        Body { name: self.text(), trail: self.numbers(), moon, mesh: self.meshes.get(mesh).cloned() }
    }

    fn record(&mut self) -> (u8, Vec<u16>, [u16; 2]) {
        (self.random.u8(..), self.numbers(), [self.number(), self.number()])
    }

    fn other(&mut self) -> Any {
        Any::random(&mut self.random, 600)
    }

    pub fn world(&mut self) -> World {
        let (counted, shared) = (self.many(Self::number), Arc::<[_]>::from(self.many(Self::number)));
        World {
            bodies: self.many(Self::body),
            table: self.many(Self::record),
            hits: self.many(Self::number),
            by_id: (0..20).map(|key| (2 * key, self.many(Self::number))).collect(),
            tags: self.many(Self::text).into_iter().collect(),
            count: counted.len() as u16,
            counted,
            shared: [shared.clone(), shared],
            units: self.many(|_| ()),
            label: c"label".into(),
            others: self.many(Self::other),
            arena: Arena::new(1 << 20),
        }
    }

    /// Makes one edit, on the device through `e` and on the host to `world`.
    pub fn edit(&mut self, e: &mut Edit<World>, world: &mut World) -> Result<()> {
        let (body, row) =
            (self.random.choice(0..world.bodies.len()), self.random.choice(0..world.table.len()));
        match (self.random.u8(..17), body, row) {
            (0 | 1, Some(i), _) => {
                self.array(e.field(|w| w.bodies().at(i).trail()), &mut world.bodies[i].trail, Self::number)
            }
            (2 | 3, Some(i), _) => {
                self.string(e.field(|w| w.bodies().at(i).name()), &mut world.bodies[i].name)
            }
            (4, Some(i), _) => match &mut world.bodies[i].moon {
                Some(moon) if self.random.bool() => self.array(
                    e.field(|w| w.bodies().at(i).moon().some().trail()),
                    &mut moon.trail,
                    Self::number,
                ),
                moon => {
                    *moon = self.body().moon;
                    e.field(|w| w.bodies().at(i).moon()).set(moon)
                }
            },
            (5, _, Some(i)) if self.random.bool() => {
                self.array(e.field(|w| w.table().at(i)._1()), &mut world.table[i].1, Self::number)
            }
            (5, _, Some(i)) => {
                world.table[i] = self.record();
                e.field(|w| w.table().at(i)).set(&world.table[i])
            }
            (6, ..) => self.array(e.field(|w| w.table()), &mut world.table, Self::record),
            (7, ..) => self.array(e.field(|w| w.hits()), &mut world.hits, Self::number),
            (8 | 9, ..) => self.map(e, &mut world.by_id),
            (10, ..) => match self.text() {
                tag if world.tags.insert(tag.clone()) => e.field(|w| w.tags()).insert(tag.as_str()),
                tag => {
                    world.tags.remove(&tag);
                    e.field(|w| w.tags()).remove(&tag)
                }
            },
            (11, ..) => {
                self.array(e.field(|w| w.counted()), &mut world.counted, Self::number)?;
                world.count = world.counted.len() as u16;
                Ok(())
            }
            (12, ..) => {
                let (i, mut items) =
                    self.random.choice(world.shared.iter().map(|items| items.to_vec()).enumerate()).unwrap();
                self.array(e.field(|w| w.shared().at(i)), &mut items, Self::number)
                    .map(|()| world.shared[i] = items.into())
            }
            (13, ..) if self.random.bool() => self.array(e.field(|w| w.units()), &mut world.units, |_| ()),
            (13, ..) => {
                world.label = CString::new(self.text()).unwrap();
                e.field(|w| w.label()).set(&world.label)
            }
            (14, ..) => self.array(e.field(|w| w.others()), &mut world.others, Self::other),
            _ => self.array(e.field(|w| w.bodies()), &mut world.bodies, Self::body),
        }
    }

    fn array<T: DeviceDeep + Clone>(
        &mut self,
        mut field: FieldEdit<[T]>,
        host: &mut Vec<T>,
        make: fn(&mut Self) -> T,
    ) -> Result<()> {
        let (index, gap) = (self.random.choice(0..host.len()), self.random.usize(..=host.len()));
        match (self.random.u8(..14), index) {
            (0, _) => {
                *host = self.many(make);
                field.set(host)
            }
            (1 | 2, _) => {
                let more = self.many(make);
                field.extend(&more).map(|()| host.extend(more))
            }
            (3 | 4, _) => {
                host.insert(gap, make(self));
                field.insert(gap, &host[gap])
            }
            (5 | 6, Some(index)) => field.remove(index).map(|()| drop(host.remove(index))),
            (7, Some(index)) => field.swap_remove(index).map(|()| drop(host.swap_remove(index))),
            (8, _) => field.truncate(gap + 1).map(|()| host.truncate(gap + 1)),
            (9, _) if self.random.bool() => field.clear().map(|()| host.clear()),
            _ => {
                let item = make(self);
                field.push(&item).map(|()| host.push(item))
            }
        }
    }

    fn string(&mut self, mut field: FieldEdit<str>, host: &mut String) -> Result<()> {
        let starts: Vec<_> = host.char_indices().map(|(start, _)| start).collect();
        let (start, character, text) = (self.random.choice(starts), self.character(), self.text());
        match (self.random.u8(..7), start) {
            (0, _) => field.set(&text).map(|()| *host = text),
            (1, _) => field.extend(&text).map(|()| host.push_str(&text)),
            (2, Some(start)) => field.insert(start, character).map(|()| host.insert(start, character)),
            (3, Some(start)) => field.remove(start).map(|()| _ = host.remove(start)),
            (4, Some(start)) => field.truncate(start).map(|()| host.truncate(start)),
            _ => field.push(character).map(|()| host.push(character)),
        }
    }

    fn map(&mut self, e: &mut Edit<World>, host: &mut HashMap<u16, Vec<u16>>) -> Result<()> {
        let key = self.random.u16(..50);
        match self.random.u8(..20) {
            0 => {
                let entries = self.many(|maker| (maker.random.u16(..4), maker.numbers()));
                e.field(|w| w.by_id()).set(&entries).map(|()| *host = entries.into_iter().collect())
            }
            1..5 if host.contains_key(&key) => {
                let index = host.keys().filter(|&&other| other < key).count();
                self.array(e.field(|w| w.by_id().at(index)._1()), host.get_mut(&key).unwrap(), Self::number)
            }
            1..11 => e.field(|w| w.by_id()).remove(&key).map(|()| drop(host.remove(&key))),
            _ => {
                let value = self.numbers();
                e.field(|w| w.by_id()).insert(&key, &value).map(|()| drop(host.insert(key, value)))
            }
        }
    }
}
