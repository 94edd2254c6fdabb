//! The two walkers give the same bytes and the same errors.

use fastrand::Rng;
use marshal_runtime::{DeviceDeep, OnDevice, Result};

use super::saved;
use crate::support::any::Any;
use crate::support::shuffle::{random_rows, shuffled};
use crate::support::walkers::{SMALL_GRID, agree};
use crate::support::zoo::{Node, zoo};
use crate::support::*;

fn count(totals: &mut [usize; 3], is_alone: [bool; 3]) {
    totals.iter_mut().zip(is_alone).for_each(|(total, is_alone)| *total += usize::from(is_alone));
}

#[test]
fn they_agree_on_generated_values() -> Result<()> {
    let (devices, mut on_the_card) = ([single_device(), cutting(&single_device(), 3, 500, true)], [0; 3]);
    for seed in 0..100 {
        let value = Any::random(&mut Rng::with_seed(seed), 256 << (seed % 9));
        let mut dev = value.to_device(&devices[seed as usize % 2])?;
        let grid = if seed % 5 == 0 { Some((2, 96)) } else { SMALL_GRID };
        count(&mut on_the_card, agree(&mut dev, grid, &format!("seed {seed}")));
        let loaded = OnDevice::load(dev.device(), &mut &saved(&dev)[..])?;
        let mut by_the_host = dev.try_clone()?;
        by_the_host.set_card_walker(None);
        by_the_host.compact()?;
        dev.compact()?;
        assert_eq!(dev.runs()?, by_the_host.runs()?, "seed {seed}");
        assert!(Any::from_device(&dev)? == value && Any::from_device(&loaded)? == value, "seed {seed}");
    }
    assert!(on_the_card.iter().all(|&count| count >= 90), "{on_the_card:?}");
    Ok(())
}

#[test]
fn they_agree_on_damaged_values() -> Result<()> {
    let (device, mut on_the_card) = (cutting(&single_device(), 2, 500, true), [0; 3]);
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let mut dev = Any::random(random, 256 << (seed % 4)).to_device(&device)?;
        damage_words(&mut dev, random);
        count(&mut on_the_card, agree(&mut dev, SMALL_GRID, &format!("seed {seed}")));
        if let Ok(before) = Any::from_device(&dev)
            && dev.compact().is_ok()
        {
            assert!(Any::from_device(&dev)? == before, "seed {seed}");
        }
    }
    assert!(on_the_card.iter().all(|count| (100..380).contains(count)), "{on_the_card:?}");
    Ok(())
}

#[test]
fn the_card_takes_every_kind_of_field_and_rows_that_have_moved() -> Result<()> {
    assert_eq!(agree(&mut zoo().to_device(&single_device())?, SMALL_GRID, "zoo"), [true; 3]);
    for (count, limit) in [(2000, 9), (20, 70_000)] {
        let (mut dev, _) = shuffled(&device(), &random_rows(count, limit));
        assert_eq!(agree(&mut dev, SMALL_GRID, "rows"), [true; 3]);
    }
    Ok(())
}

#[test]
fn the_host_takes_a_long_chain() -> Result<()> {
    let mut dev = Node::list(5000).to_device(&single_device())?;
    assert_eq!(agree(&mut dev, SMALL_GRID, "list"), [false; 3]);
    dev.compact()?;
    assert!(Node::from_device(&dev)?.values().eq(0..5000));
    Ok(())
}

#[test]
fn the_card_takes_the_text_that_rust_does() -> Result<()> {
    let edges = [0, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1, 0xc2, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xf5];
    let (mut dev, mut valid) =
        ("four".to_owned().to_device(&single_device().with_card_walker(SMALL_GRID))?, 0);
    let random = &mut Rng::with_seed(1);
    for _ in 0..300 {
        let mut bytes = [b'a'; 4];
        let most = random.choice(['\u{7ff}', '\u{ffff}', char::MAX]).unwrap();
        random.char(..=most).encode_utf8(&mut bytes);
        (0..random.u8(..3)).for_each(|_| bytes[random.usize(..4)] = random.choice(edges).unwrap());
        dev.damage(16, &bytes)?;
        let is_valid = str::from_utf8(&bytes).is_ok();
        let (_, down) =
            traffic(dev.device(), || assert_eq!(dev.to_portable().is_ok(), is_valid, "{bytes:x?}"));
        assert_eq!(down == 0, is_valid, "{bytes:x?}");
        valid += usize::from(is_valid);
    }
    assert!((100..200).contains(&valid), "{valid}");
    Ok(())
}
