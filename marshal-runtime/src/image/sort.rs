//! Sorts a map's entries on the transfer's threads.
//!
//! Most keys are behind references, where a quicksort would miss the cache at every level. A sample sort reads
//! each key once to choose its bucket, and once more when that bucket, whose keys fit a core's cache, is sorted.

#![allow(unsafe_code)]

use std::ptr;

use super::tuning::{pages, prefetch};
use super::{Element, Near};
use crate::workers::WorkerPool;

/// Fewer items than this are sorted by the calling thread.
pub const MANY_ITEMS: usize = 8 * BUCKET_ITEMS;
const BUCKET_ITEMS: usize = 2048;
const MOST_BUCKETS: usize = 4096;
const SAMPLES_PER_BUCKET: usize = 8;
/// The items are dealt to their buckets in this many tasks.
const DEALERS: usize = 64;

/// After a panic, `items` has all its items in some order.
pub fn sort_by_key<T: Send + Sync, K: Element + Ord>(
    items: &mut Vec<T>,
    key: impl Fn(&T) -> Near<'_, K> + Sync,
    workers: &WorkerPool,
) {
    let sort = |items: &mut [T]| items.sort_unstable_by(|a, b| K::cmp(&key(a), &key(b)));
    if items.len() < MANY_ITEMS {
        return sort(items);
    }
    let (len, buckets) = (items.len(), (items.len() / BUCKET_ITEMS).min(MOST_BUCKETS));
    let mut samples = Vec::from_iter(items.iter().step_by(len / (buckets * SAMPLES_PER_BUCKET)).map(&key));
    samples.sort_unstable_by(|a, b| K::cmp(a, b));
    let splitters = Vec::from_iter(samples.into_iter().step_by(SAMPLES_PER_BUCKET).skip(1).take(buckets - 1));
    let hands = workers.each(items.chunks(len.div_ceil(DEALERS)).collect(), |items: &[T]| {
        let chosen = choose_buckets(items, &key, &splitters);
        let mut counts = vec![0; buckets];
        chosen.iter().for_each(|&bucket| counts[usize::from(bucket)] += 1);
        (items, chosen, counts)
    });

    let mut dealt = pages::with_capacity(len);
    let (mut room, mut sizes) = (&mut dealt.spare_capacity_mut()[..len], vec![0; buckets]);
    let mut places = Vec::from_iter(hands.iter().map(|_| Vec::with_capacity(buckets)));
    for (bucket, size) in sizes.iter_mut().enumerate() {
        for (places, (_, _, counts)) in places.iter_mut().zip(&hands) {
            places.push(room.split_off_mut(..counts[bucket]).expect("the counts add up").iter_mut());
            *size += counts[bucket];
        }
    }
    workers.each(hands.into_iter().zip(places).collect(), |((items, chosen, _), mut places)| {
        for (item, bucket) in items.iter().zip(chosen) {
            // SAFETY: the copy is not used or dropped unless `items` forgets the original below.
            places[usize::from(bucket)].next().expect("it was counted").write(unsafe { ptr::read(item) });
        }
    });
    // SAFETY: each of the `len` items has been copied to a different one of the first `len` places.
    unsafe {
        items.set_len(0);
        dealt.set_len(len);
    }
    *items = dealt;

    let mut rest = &mut items[..];
    let buckets = sizes.into_iter().map(|size| rest.split_off_mut(..size).expect("the sizes add up"));
    workers.each(buckets.collect(), |bucket: &mut [T]| {
        // The sort's own first pass would wait for the keys one by one.
        bucket.iter().for_each(|item| prefetch::lines(ptr::from_ref::<K>(&key(item)).cast(), 1));
        sort(bucket);
    });
}

/// For each item, how many of the sorted `splitters` are at most its key.
fn choose_buckets<T, K: Element + Ord>(
    items: &[T],
    key: impl Fn(&T) -> Near<'_, K>,
    splitters: &[Near<K>],
) -> Vec<u16> {
    /// Binary searches that take their steps together, so that each one's loads wait less.
    const ABREAST: usize = 16;
    let mut chosen = Vec::with_capacity(items.len());
    for items in items.chunks(ABREAST) {
        let (mut firsts, mut candidates) = ([0; ABREAST], splitters.len() + 1);
        while candidates > 1 {
            let half = candidates / 2;
            for (item, first) in items.iter().zip(&mut firsts) {
                let is_later = K::cmp(&splitters[*first + half - 1], &key(item)).is_le();
                *first = std::hint::select_unpredictable(is_later, *first + half, *first);
            }
            candidates -= half;
        }
        chosen.extend(firsts[..items.len()].iter().map(|&first| first as u16));
    }
    chosen
}
