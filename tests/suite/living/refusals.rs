//! An edit that cannot be made names its path, and leaves the value as it was.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use marshal_runtime::{DeviceDeep, Edit, Error, Result, Scratch};

use crate::support::*;

#[derive(DeviceDeep, Clone, PartialEq)]
struct Bare {
    n: u8,
    #[device(len = n)]
    own: Vec<u8>,
    both: u32,
    #[device(len = both)]
    left: Vec<u8>,
    #[device(len = both)]
    right: Vec<u8>,
    #[device(until = |&byte| byte == 0)]
    ended: Vec<u8>,
}

#[derive(DeviceDeep, Clone, PartialEq)]
struct Value {
    rows: Vec<Vec<u32>>,
    name: String,
    maybe: Option<Vec<u8>>,
    bare: Bare,
    shared: Arc<[String]>,
    work: Scratch<u8>,
    grid: ndarray::Array2<u8>,
}

fn value() -> Value {
    let bare = Bare { n: 1, own: vec![1], both: 1, left: vec![2], right: vec![3], ended: vec![4, 0] };
    let (shared, work, grid) = (["a".to_owned()].into(), Scratch::zeroed(2), ndarray::Array2::zeros((1, 2)));
    Value { rows: vec![vec![1], vec![]], name: "é".into(), maybe: None, bare, shared, work, grid }
}

#[test]
fn each_refusal_names_its_path_and_undoes_the_batch() -> Result<()> {
    type Case = (fn(&mut Edit<Value>) -> Result<()>, [&'static str; 2]);
    let cases: [Case; 15] = [
        (|e| e.field(|v| v.rows().at(3)).push(&1), ["`rows[3]`", "3 element(s)"]),
        (|e| e.field(|v| v.rows().at(1)).remove(0), ["`rows[1][0]`", "out of range"]),
        (|e| e.field(|v| v.rows().at(0)).insert(2, &1), ["`rows[0][2]`", "out of range"]),
        (|e| e.field(|v| v.rows().range(..1)).clear(), ["`rows[0..1]`", "keeps its length"]),
        (|e| e.field(|v| v.name()).truncate(1), ["`name[1]`", "middle of a character"]),
        (|e| e.field(|v| v.maybe().some()).push(&1), ["`maybe`", "`None`"]),
        (|e| e.field(|v| v.bare().own()).extend(&[0; 255]), ["`bare.own`", "count field cannot hold"]),
        (|e| e.field(|v| v.bare().n()).set(&0), ["`bare.n`", "length of `own`"]),
        (|e| e.field(|v| v.bare().left()).push(&1), ["`bare.left`", "not a field of its own"]),
        (|e| e.field(|v| v.bare().ended().at(0)).set(&0), ["`bare.ended[0]`", "terminator"]),
        (|e| e.field(|v| v.bare()).set(&Bare { n: 2, ..value().bare }), ["cannot upload `bare.own`", "2"]),
        (|e| e.field(|v| v.shared()).push(&String::new()), ["`shared`", "only `set` and `clear`"]),
        (|e| e.field(|v| v.work()).push(&1), ["`work`", "scratch array"]),
        (|e| e.field(|v| v.grid().elements()).clear(), ["`grid.elements`", "shape"]),
        (|_| Err(Error::WrongDevice), ["another", "`Device`"]),
    ];
    let device = device();
    let mut dev = value().to_device(&device)?;
    for (edit, words) in cases {
        let outcome = dev.edit(|e| {
            e.field(|v| v.rows()).push(&vec![5; 100_000])?;
            e.field(|v| v.rows().at(0).at(0)).set(&6)?;
            edit(e)
        });
        fails(outcome, &words);
        assert!(Value::from_device(&dev)? == value(), "{words:?}");
    }
    drop(dev);
    assert_eq!(device.counters().allocations, device.counters().frees);
    Ok(())
}

#[test]
fn a_key_does_not_change_in_place_but_its_value_does() -> Result<()> {
    type Keyed = (BTreeMap<String, BTreeSet<u8>>, IndexMap<(u8, u8), u8>, IndexSet<u8>);
    type Case = fn(&mut Edit<Keyed>) -> Result<()>;
    let cases: [Case; 6] = [
        |e| e.field(|v| v._0().at(0)._0()).push('z'),
        |e| e.field(|v| v._0().at(0)).set(&("z".into(), [].into())),
        |e| e.field(|v| v._0().range(..1)).set(&[("z".into(), [].into())]),
        |e| e.field(|v| v._0().at(0)._1().at(0)).set(&9),
        |e| e.field(|v| v._1().at(0)._0()._1()).set(&9),
        |e| e.field(|v| v._2().at(0)).set(&9),
    ];
    let value: Keyed = ([("a".into(), [1].into())].into(), [((2, 3), 4)].into(), [5].into());
    let mut dev = value.to_device(&device())?;
    cases.into_iter().for_each(|edit| fails(dev.edit(edit), &["a key cannot change in place"]));
    dev.edit(|e| {
        e.field(|v| v._0().range(..1).at(0)._1()).insert(&6)?;
        e.field(|v| v._1().at(0)._1()).set(&7)
    })?;
    assert_eq!(
        Keyed::from_device(&dev)?,
        ([("a".into(), [1, 6].into())].into(), [((2, 3), 7)].into(), value.2)
    );
    Ok(())
}

#[test]
fn the_struct_that_holds_a_shared_count_can_be_set() -> Result<()> {
    let (mut dev, mut value) = (value().to_device(&device())?, value());
    value.bare = Bare { both: 2, left: vec![1, 2], right: vec![3, 5], ended: vec![0], ..value.bare };
    dev.edit(|e| {
        e.field(|v| v.bare()).set(&Bare { right: vec![0, 0], ..value.bare.clone() })?;
        e.field(|v| v.bare().right()).set(&[3, 5])
    })?;
    assert!(Value::from_device(&dev)? == value);
    Ok(())
}

#[test]
fn a_path_of_another_type_is_refused() -> Result<()> {
    let (mut dev, mut stray) = (value().to_device(&device())?, None);
    vec![1u8].to_device(&device())?.field(|path| stray.insert(path).range(..))?;
    fails(dev.edit(|e| e.field(|_| stray.unwrap()).clear()), &["does not start from"]);
    Ok(())
}
