//! The checksum of a portable value. It is a sum, so that the card's threads can take words in any order.

use crate::layout::WORD;

/// `bytes` are whole words.
pub fn checksum(bytes: &[u8]) -> u64 {
    let term = |(word, number): (&[u8; WORD], u64)| {
        mix(u64::from_le_bytes(*word).wrapping_add(number.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
    };
    bytes.as_chunks().0.iter().zip(1..).map(term).fold(0, u64::wrapping_add)
}

/// The finaliser of SplitMix64.
fn mix(x: u64) -> u64 {
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}
