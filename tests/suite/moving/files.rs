//! `save`, `load` and `Portable`, with good bytes and bad.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::io::{self, Cursor, Read, Seek};
use std::sync::Arc;

use fastrand::Rng;
use marshal_runtime::{Device, DeviceDeep, Error, OnDevice, Portable, Result, Scratch};

use super::{devices, saved};
use crate::support::any::Any;
use crate::support::format::{self, forge, word};
use crate::support::shuffle::random_rows;
use crate::support::walkers::SMALL_GRID;
use crate::support::zoo::{Columns, Level, Material, Node, Particle, particle};
use crate::support::*;

type Rows = Vec<Vec<u8>>;

/// Checks that every way in refuses `bytes` with these words.
#[track_caller]
fn is_refused<T: DeviceDeep>(device: &Device, bytes: &[u8], words: &[&str]) {
    let outcomes = [
        OnDevice::<T>::load(device, &mut &bytes[..]),
        OnDevice::load(device, &mut bytes.chain(io::empty())),
        OnDevice::from_portable(&Portable::from_bytes(device, bytes).unwrap()),
    ];
    for outcome in outcomes {
        assert!(matches!(outcome, Err(Error::InvalidSavedValue { .. })), "{outcome:?}");
        fails(outcome, words);
    }
}

/// The type of tests/released/version-1.marshal. It must never change.
#[derive(DeviceDeep, PartialEq)]
struct Archive {
    title: String,
    materials: Vec<Material>,
    levels: BTreeMap<Arc<str>, Option<Level>>,
    first: Arc<str>,
    particles: Columns<Particle>,
    list: Node,
    #[device(capacity = 3)]
    hits: Vec<(char, bool)>,
    work: Scratch<u16>,
    count: u8,
    #[device(len = count)]
    counted: Vec<f64>,
    #[device(until_null)]
    arguments: Vec<CString>,
    units: Vec<()>,
}

fn archive() -> Archive {
    let first: Arc<str> = "größe".into();
    Archive {
        title: "version 1".into(),
        materials: vec![
            Material::Glass { ior: 1.5, tint: 0.25 },
            Material::Textured(vec![9, 8]),
            Material::Mirror,
        ],
        levels: [(first.clone(), Some(Level::Low)), ("none".into(), None)].into(),
        first,
        particles: Columns { records: (0..3).map(particle).collect() },
        list: Node::list(4),
        hits: vec![('🦀', true)],
        work: Scratch::zeroed(2),
        count: 2,
        counted: vec![0.5, -1.0],
        arguments: vec![c"-v".into()],
        units: vec![(); 5],
    }
}

#[test]
fn a_file_of_version_1_loads_whole() -> Result<()> {
    let file = include_bytes!("../../released/version-1.marshal");
    for device in devices() {
        let mut dev = OnDevice::load(&device, &mut &file[..])?;
        let back = Archive::from_device(&dev)?;
        assert!(back == archive());
        assert!(Arc::ptr_eq(&back.first, back.levels.keys().next().unwrap()));
        assert!(saved(&dev) == file);
        run(&mut dev, "Archive", "CHECK(v.work[1] == 7 && v.hits.capacity == 3);");
    }
    Ok(())
}

#[test]
fn the_manuals_example_has_the_manuals_bytes() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Row {
        id: u32,
        values: Vec<u16>,
    }
    let bytes = saved(&Row { id: 7, values: vec![1, 2, 3] }.to_device(&device())?);
    let mut expected = [b"\x89marshal", &[0; 280][..]].concat();
    let fingerprint = xxhash_rust::xxh3::xxh3_64(b"Row 24 8 {id@0:u32;values@8:slice u16;}");
    let header =
        [(format::VERSION, 1), (format::FINGERPRINT, fingerprint), (format::LEN, 288), (format::POINTERS, 1)];
    let image = [(256, 7), (264, 280), (272, 3), (280, 0x0003_0002_0001)];
    header.into_iter().chain(image).for_each(|(at, value)| forge(&mut expected, at, value));
    assert_eq!(bytes, expected);
    Ok(())
}

#[test]
fn any_reader_and_writer_carries_one_value_after_another() -> Result<()> {
    let (large, small) = (random_rows(40, 300_000), vec![vec![1], vec![]]);
    for device in [device().with_card_walker(None), single_device().with_card_walker(SMALL_GRID)] {
        let handles = [large.to_device(&device)?, small.to_device(&device)?];
        let expected = handles.each_ref().map(|dev| dev.to_portable().unwrap().to_bytes().unwrap()).concat();
        let (mut file, mut cursor) = (tempfile::tempfile().unwrap(), Cursor::new(Vec::new()));
        let (mut vector, mut array) = (Vec::new(), vec![0; expected.len()]);
        let mut slice = &mut array[..];
        for dev in &handles {
            dev.save(&mut file)
                .and(dev.save(&mut cursor))
                .and(dev.save(&mut vector))
                .and(dev.save(&mut slice))?;
        }
        assert!(slice.is_empty() && [cursor.get_ref(), &vector, &array] == [&expected; 3]);
        fails(handles[0].save(&mut &mut array[..1000]), &["saving"]);

        file.rewind().and(cursor.rewind()).unwrap();
        let mut slice = &expected[..];
        for rows in [&large, &small] {
            let from_file = OnDevice::<Rows>::load(&device, &mut file as &mut dyn Read)?;
            for dev in
                [from_file, OnDevice::load(&device, &mut cursor)?, OnDevice::load(&device, &mut slice)?]
            {
                assert!(Vec::from_device(&dev)? == *rows);
            }
        }
        assert!(slice.is_empty());
    }
    Ok(())
}

#[test]
fn what_is_cut_damaged_newer_or_foreign_says_which() -> Result<()> {
    for device in devices() {
        let good = saved(&random_rows(5, 40).to_device(&device)?);
        for len in [0, 7, 63, 64, 300, good.len() - 1] {
            is_refused::<Rows>(&device, &good[..len], &["cut short"]);
        }
        for at in (8..good.len()).step_by(13) {
            let mut flipped = good.clone();
            flipped[at] ^= 1 << (at % 8);
            is_refused::<Rows>(&device, &flipped, &["damaged", "checksum"]);
        }
        let mut newer = good.clone();
        forge(&mut newer, format::VERSION, 2);
        is_refused::<Rows>(&device, &newer, &["version 2", "newer"]);
        is_refused::<Rows>(&device, b"name,size\n", &["not a value that marshal has saved"]);
        is_refused::<Vec<Vec<i8>>>(&device, &good, &["another type", "Vec<i8>"]);
        fails(OnDevice::from_portable(&Portable::<Rows>::empty(&device, 500)?), &["not a value"]);
    }
    Ok(())
}

#[test]
fn a_header_that_claims_much_takes_little_memory() {
    memory::alone(|| {
        for device in [None, SMALL_GRID].map(|grid| Device::host().with_threads(1).with_card_walker(grid)) {
            let mut bytes = saved(&random_rows(5, 40).to_device(&device).unwrap());
            forge(&mut bytes, format::POINTERS, u64::MAX);
            memory::capped(16 << 20, || OnDevice::<Rows>::load(&device, &mut &bytes[..]).unwrap());
            for len in [1 << 33, u64::MAX - 7] {
                forge(&mut bytes, format::LEN, len);
                memory::capped(16 << 20, || is_refused::<Rows>(&device, &bytes, &["cut short"]));
            }
        }
    });
}

#[test]
fn right_checksums_do_not_let_a_bad_value_in() -> Result<()> {
    for device in devices() {
        let good = saved(&(vec![vec![1u32]], "text".to_owned(), true, Level::Low).to_device(&device)?);
        let [row, text] = [format::IMAGE, format::IMAGE + 16].map(|at| word(&good, at) as usize);
        let forgeries = [
            (row, good.len() as u64, "`0[0]`"),
            (row, 64, "`0[0]`"),
            (row, word(&good, row) + 1, "`0[0]`"),
            (row + 8, 1 << 62, "`0[0]`"),
            (text, 0xff, "UTF-8"),
            (format::IMAGE + 32, 0xfe02, "`bool`"),
            (format::IMAGE + 32, 0x0501, "`3`"),
        ];
        for (at, value, words) in forgeries {
            let mut forged = good.clone();
            forge(&mut forged, at, value);
            is_refused::<(Vec<Vec<u32>>, String, bool, Level)>(&device, &forged, &["damaged", words]);
        }
    }
    Ok(())
}

#[test]
fn both_walkers_load_a_forged_file_alike() -> Result<()> {
    let (devices, mut loaded) = ([None, SMALL_GRID].map(|grid| single_device().with_card_walker(grid)), 0);
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let mut bytes = saved(&Any::random(random, 256 << (seed % 4)).to_device(&devices[0])?);
        let [at, other] = [(); 2].map(|()| random.usize(format::IMAGE..bytes.len()) & !7);
        let value =
            [other as u64, word(&bytes, other), random.u64(..20), 1 << random.u8(..64)][random.usize(..4)];
        forge(&mut bytes, at, value);
        let [host, card] = devices.each_ref().map(|device| {
            let dev = OnDevice::<Any>::load(device, &mut &bytes[..]);
            dev.map(|dev| saved(&dev)).map_err(|error| error.to_string())
        });
        assert!(host == card, "seed {seed}: {:?} and {:?}", host.err(), card.err());
        assert!(host.as_ref().err().is_none_or(|error| error.contains("damaged")), "seed {seed}");
        loaded += usize::from(host.is_ok());
    }
    assert!((60..240).contains(&loaded), "{loaded}");
    Ok(())
}

#[test]
fn zero_sized_elements_are_in_proportion_to_a_file() -> Result<()> {
    let mut bytes = saved(&vec![(); 1 << 20].to_device(&device())?);
    forge(&mut bytes, format::EMPTY_ELEMENTS, 1 << 30);
    forge(&mut bytes, format::IMAGE + 8, 1 << 30);
    is_refused::<Vec<()>>(&device(), &bytes, &["damaged", "zero-sized"]);
    fails(vec![(); 1 << 30].to_device(&device())?.save(&mut Vec::new()), &["cannot save", "zero-sized"]);
    Ok(())
}
