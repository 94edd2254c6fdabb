//! `half`'s 16-bit floats.

use half::{bf16, f16};

crate::types::scalar::numbers! {
    f16 => "::marshal::Half",
    bf16 => "::marshal::BFloat16",
}
