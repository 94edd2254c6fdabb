//! The header of a saved value, written from docs/format.md alone. The fuzzer uses it too.

pub const VERSION: usize = 8;
pub const FINGERPRINT: usize = 16;
pub const LEN: usize = 24;
pub const POINTERS: usize = 32;
pub const EMPTY_ELEMENTS: usize = 40;
const CHECKSUM: usize = 48;
const HEADER_CHECKSUM: usize = 56;
pub const HEADER_BYTES: usize = 64;
pub const IMAGE: usize = 256;

pub fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap())
}

/// Overwrites a word, and makes both checksums right again.
pub fn forge(bytes: &mut [u8], at: usize, value: u64) {
    bytes[at..at + 8].copy_from_slice(&value.to_le_bytes());
    let mut sum = 0u64;
    for (number, at) in (1u64..).zip((HEADER_BYTES..bytes.len()).step_by(8)) {
        let mut x = word(bytes, at).wrapping_add(number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        sum = sum.wrapping_add(x ^ (x >> 31));
    }
    bytes[CHECKSUM..HEADER_CHECKSUM].copy_from_slice(&sum.to_le_bytes());
    let own = xxhash_rust::xxh3::xxh3_64(&bytes[..HEADER_CHECKSUM]);
    bytes[HEADER_CHECKSUM..HEADER_BYTES].copy_from_slice(&own.to_le_bytes());
}
