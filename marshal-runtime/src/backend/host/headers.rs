//! The headers that the host's compiler gets in place of CUDA's.

use std::path::PathBuf;

use crate::backend::cuda::nvrtc;
use crate::cxx::included::Included;
use crate::cxx::standard::RUNTIME_HEADERS;

/// The host's versions of what NVRTC has built in. compile.rs relies on `MARSHAL_HOST_DEVICE` being the first macro.
pub const PRELUDE: &str = concat!(
    include_str!("prelude/language.hpp"),
    include_str!("prelude/launch.hpp"),
    include_str!("prelude/warp.hpp"),
    include_str!("prelude/memory.hpp"),
    include_str!("prelude/integers.hpp"),
    include_str!("prelude/floats.hpp"),
);

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("include/", $name)))),*] };
}

pub const OWN: [(&str, &str); 8] = files!(
    "assert.h",
    "cooperative_groups.h",
    "cuComplex.h",
    "cuda_bf16.h",
    "cuda_fp16.h",
    "cuda_fp8.h",
    "marshal_16_bits.hpp",
    "math_constants.h"
);

/// The prefixes of the headers whose contents only a GPU can run.
const GPU_ONLY: [&str; 8] = [
    "cuda/barrier",
    "cuda/pipeline",
    "cuda/ptx",
    "cuda_awbarrier",
    "cuda_pipeline",
    "curand",
    "surface_",
    "texture_",
];

/// The headers in `cuda/std` that the host's library has too.
const STANDARD: [&str; 19] = [
    "array",
    "atomic",
    "cassert",
    "cfloat",
    "climits",
    "cmath",
    "complex",
    "cstddef",
    "cstdint",
    "cstdlib",
    "cstring",
    "functional",
    "initializer_list",
    "limits",
    "numeric",
    "optional",
    "tuple",
    "type_traits",
    "utility",
];

fn stand_in(name: &str) -> Option<String> {
    if let Some(standard) = name.strip_prefix("cuda/std/").filter(|standard| STANDARD.contains(standard)) {
        Some(format!("#include <{standard}>\nnamespace cuda::std {{ using namespace ::std; }}\n"))
    } else if name.starts_with("cooperative_groups/") {
        Some("#include <cooperative_groups.h>\n".to_owned())
    } else if name == "mma.h" || name.starts_with("cub/") {
        Some("#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n".to_owned())
    } else {
        (RUNTIME_HEADERS.contains(&name) || GPU_ONLY.iter().any(|start| name.starts_with(start)))
            .then(String::new)
    }
}

/// The name and text of each header to supply, and the toolkit's folders if some header can only come from there.
pub fn for_source(included: &Included) -> (Vec<(String, String)>, Vec<PathBuf>) {
    let is_cudas =
        |name: &str| ["cuda/", "cuda_", "nv/", "thrust/"].iter().any(|start| name.starts_with(start));
    let is_own = |name: &str| OWN.iter().any(|(own, _)| *own == name);
    let needs_a_toolkit =
        included.others.iter().any(|name| is_cudas(name) && !is_own(name) && stand_in(name).is_none());
    let found = (needs_a_toolkit && included.toolkits.is_empty()).then(nvrtc::headers).flatten();
    let toolkit = nvrtc::with_subfolders(included.toolkits.iter().chain(&found));

    // A name with `..` could lead out of the folder that the headers are written to.
    let names =
        included.others.iter().map(String::as_str).filter(|name| !name.contains("..")).chain(RUNTIME_HEADERS);
    // The toolkit's headers need the real `cuda/std`.
    let names = names.filter(|name| {
        !name.starts_with("cuda/std/") || !toolkit.iter().any(|folder| folder.join(name).exists())
    });
    let stand_ins = names.filter_map(|name| Some((name.to_owned(), stand_in(name)?)));
    (
        OWN.map(|(name, text)| (name.to_owned(), text.to_owned())).into_iter().chain(stand_ins).collect(),
        toolkit,
    )
}
