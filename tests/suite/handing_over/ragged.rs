//! Arrays of arrays as offsets and values.

use marshal_runtime::{Device, DeviceDeep, PointerFree, Ragged, ReadBack};

use crate::support::*;

/// With the card's kernels in one block and in several, and without them.
fn devices() -> [Device; 3] {
    [Some((1, 32)), Some((3, 64)), None].map(|grid| device().with_card_walker(grid))
}

fn check<T: ReadBack + PointerFree + Clone + PartialEq>(rows: Vec<Vec<T>>) {
    let starts = rows.iter().scan(0, |end, row| {
        *end += row.len() as i64;
        Some(*end)
    });
    let expected = Ragged { offsets: [0].into_iter().chain(starts).collect(), values: rows.concat() };
    for device in devices() {
        let dev = rows.to_device(&device).unwrap();
        let flat = dev.field(|rows| rows).unwrap().flatten::<i64>().unwrap();
        drop(dev);
        assert!(Ragged::from_device(&flat.try_clone().unwrap()).unwrap() == expected);
    }
}

#[test]
fn rows_of_any_lengths_and_elements_are_flattened() {
    let lens = || (0..500usize).map(|row| if row == 77 { 3000 } else { row * row % 7 });
    check(lens().map(|len| (0..len as u32).collect()).collect());
    check(lens().map(|len| vec![[len as u16; 3]; len]).collect());
    check(lens().map(|len| vec![(len as u128, true); len]).collect());
    check::<f32>(vec![vec![]; 3]);
    check::<u8>(vec![]);
}

#[derive(DeviceDeep, Clone)]
struct Track {
    id: u8,
    names: [String; 2],
    #[device(capacity = 3)]
    hits: Vec<f64>,
    boxed: Box<Box<[u8]>>,
}

fn tracks() -> Vec<Track> {
    let track = |id, name: &str| Track {
        id,
        names: [String::new(), name.into()],
        hits: vec![id.into(); id.into()],
        boxed: Box::default(),
    };
    vec![track(2, "né"), track(0, ""), track(1, "x")]
}

#[test]
fn a_member_of_every_element_is_flattened() {
    #[derive(DeviceDeep)]
    struct Columns(#[device(soa)] Vec<Track>);

    for device in devices() {
        let mut dev = tracks().to_device(&device).unwrap();
        dev.edit(|e| e.field(|tracks| tracks.at(2).names().at(1)).extend("yz")).unwrap();
        let field = dev.field(|tracks| tracks).unwrap();
        let mut names = field.flatten_member::<i32, _>(|track| track.names().at(1)).unwrap();
        run(
            &mut names,
            "Ragged_i32_u8",
            "CHECK(v.offsets[1] == 3 && v.offsets[3] == 6 && v.values[5] == 'z');",
        );
        let hits =
            Ragged::from_device(&field.flatten_member::<u32, _>(|track| track.hits()).unwrap()).unwrap();
        assert_eq!(hits, Ragged { offsets: vec![0, 2, 2, 3], values: vec![2.0, 2.0, 1.0] });
        fails(field.flatten_member::<u32, _>(|track| track.boxed()), &["not boxed"]);
        fails(
            field.flatten_member::<u32, _>(|track| track.hits().range(..1)),
            &["same place in every element"],
        );

        let dev = Columns(tracks()).to_device(&device).unwrap();
        let names =
            dev.field(|it| it._0()).unwrap().flatten_member::<u64, _>(|track| track.names().at(1)).unwrap();
        assert_eq!(
            Ragged::from_device(&names).unwrap(),
            Ragged { offsets: vec![0, 3, 3, 4], values: "néx".into() }
        );
    }
}

#[test]
fn the_card_flattens_without_the_host() {
    let device = device().with_card_walker(Some((4, 64)));
    let dev = vec!["some text"; many(20_000)].to_device(&device).unwrap();
    let rows = dev.field(|rows| rows).unwrap();
    let (up, down) = traffic(&device, || drop(rows.flatten::<i32>().unwrap()));
    assert!(up + down <= 64, "{up} bytes went up and {down} down");
}

#[test]
fn a_damaged_row_is_named() {
    for device in devices() {
        let hits_after = |body| {
            let mut dev = tracks().to_device(&device).unwrap();
            run(&mut dev, "marshal::Slice<Track>", body);
            dev.field(|tracks| tracks).unwrap().flatten_member::<i32, _>(|track| track.hits())
        };
        fails(hits_after("v[2].hits.data = nullptr;"), &["[2].hits", "null"]);
        fails(hits_after("v[0].hits.len = v[0].hits.capacity = 1ull << 61;"), &["[0].hits"]);
        fails(hits_after("v[0].hits.push(1); v[0].hits.push(1);"), &["[0].hits", "4"]);
    }
}

#[test]
fn offsets_that_are_too_narrow_are_refused_before_anything_is_allocated() {
    for device in devices() {
        let mut dev = [vec![vec![0u8; 1 << 20]], vec![vec![]; 2048]].concat().to_device(&device).unwrap();
        run(&mut dev, "marshal::Slice<marshal::Slice<unsigned char>>", "for (auto& row : v) row = v[0];");
        fails(
            dev.field(|rows| rows).unwrap().flatten::<i32>(),
            &["2148532224 elements", "at most 2147483647"],
        );
    }
}
