//! The standard headers, which NVRTC lacks, and the names that nvcc defines without an `#include`.

use std::collections::{BTreeSet, HashSet};

use super::declarations::{Kind, declarations};
use super::included::Included;
use super::tokens::{self, Token, tokens};

/// This header and the next four have one definition a line, so that [`implicit_names`] can take any line alone.
const STDINT: &str = include_str!("stdint.h");
const LIMITS: &str = include_str!("limits.h");
const FLOAT: &str = include_str!("float.h");
const MATH: &str = include_str!("math.h");
const OTHERS: &str = include_str!("others.h");

const CMATH: &str = include_str!("cmath.hpp");
const CSTRING: &str = include_str!("cstring.hpp");
const CSTDLIB: &str = include_str!("cstdlib.hpp");

/// Each C header's C name, its C++ name, and the parts of its text for a kernel.
const C_HEADERS: [(&str, &str, &[&str]); 13] = [
    ("assert.h", "cassert", &[]),
    ("float.h", "cfloat", &[FLOAT]),
    ("inttypes.h", "cinttypes", &["#include <cstdint>\n"]),
    ("limits.h", "climits", &[LIMITS]),
    ("math.h", "cmath", &[MATH, CMATH]),
    ("memory.h", "cstring", &[CSTRING]),
    ("stdbool.h", "cstdbool", &[]),
    ("stddef.h", "cstddef", &[CSTDLIB]),
    ("stdint.h", "cstdint", &[STDINT, include_str!("cstdint.hpp")]),
    ("stdio.h", "cstdio", &[CSTDLIB]),
    ("stdlib.h", "cstdlib", &[CSTDLIB]),
    ("string.h", "cstring", &[CSTRING]),
    ("time.h", "ctime", &[]),
];

/// CUDA's headers whose parts for kernels are built into NVRTC and the host's prelude.
pub const RUNTIME_HEADERS: [&str; 14] = [
    "builtin_types.h",
    "cuda.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "device_atomic_functions.h",
    "device_functions.h",
    "device_launch_parameters.h",
    "device_types.h",
    "driver_functions.h",
    "driver_types.h",
    "host_defines.h",
    "math_functions.h",
    "vector_functions.h",
    "vector_types.h",
];

/// Headers with nothing for a kernel, which sources include for their host code.
const HOST_HEADERS: [&str; 43] = [
    "atomic",
    "cctype",
    "cerrno",
    "chrono",
    "cstdarg",
    "ctype.h",
    "deque",
    "dirent.h",
    "errno.h",
    "exception",
    "fcntl.h",
    "filesystem",
    "fstream",
    "functional",
    "getopt.h",
    "iomanip",
    "iostream",
    "iterator",
    "list",
    "malloc.h",
    "map",
    "memory",
    "mutex",
    "numeric",
    "ostream",
    "pthread.h",
    "queue",
    "random",
    "set",
    "signal.h",
    "sstream",
    "stdarg.h",
    "stdexcept",
    "string",
    "string_view",
    "strings.h",
    "thread",
    "typeinfo",
    "unistd.h",
    "unordered_map",
    "unordered_set",
    "vector",
    "windows.h",
];

pub fn is_for_the_host(header: &str) -> bool {
    HOST_HEADERS.contains(&header) || header.starts_with("sys/")
}

/// The name and text of each header to give NVRTC. C's are always given, since the toolkit's headers include some.
pub fn for_nvrtc(included: &Included) -> Vec<(String, String)> {
    let of_c = C_HEADERS.iter().flat_map(|&(c, cpp, _)| [c, cpp]);
    let names: BTreeSet<_> =
        of_c.chain(RUNTIME_HEADERS).chain(included.others.iter().map(String::as_str)).collect();
    let lacking = names.into_iter().filter(|name| !included.has(name));
    lacking.filter_map(|name| Some((name.to_owned(), text_of(name)?))).collect()
}

fn text_of(header: &str) -> Option<String> {
    let own = C_HEADERS.iter().find(|(c, cpp, _)| [*c, *cpp].contains(&header));
    let (guard, text) = match (own, header) {
        (Some((_, cpp, parts)), _) => (*cpp, parts.concat()),
        (_, "limits") => (header, [LIMITS, FLOAT, include_str!("limits.hpp")].concat()),
        (_, "algorithm") => (header, include_str!("algorithm.hpp").to_owned()),
        (_, "type_traits") => (header, include_str!("type_traits.hpp").to_owned()),
        (_, "utility") => (header, include_str!("utility.hpp").to_owned()),
        _ => return (RUNTIME_HEADERS.contains(&header) || is_for_the_host(header)).then(String::new),
    };
    Some(format!("#ifndef MARSHAL_STD_{guard}\n#define MARSHAL_STD_{guard}\n{text}#endif\n"))
}

/// The functions of C's library that a kernel can call, mixed with the other words of their headers.
pub fn device_functions() -> HashSet<&'static str> {
    [CMATH, CSTRING, CSTDLIB].into_iter().flat_map(tokens).filter_map(|token| token.word()).collect()
}

/// The name that a `#define` or `typedef` line defines.
fn defined_by(line: &str) -> Option<&str> {
    match line.strip_prefix("#define ") {
        Some(definition) => definition.split([' ', '(']).next(),
        None => line.strip_prefix("typedef ")?.strip_suffix(';')?.rsplit(' ').next(),
    }
}

/// Defines those of the usual names, such as `uint32_t` and `INFINITY`, that the files use but do not define.
pub fn implicit_names(included: &Included) -> String {
    let (mut used, mut defined) = (HashSet::new(), HashSet::new());
    for file in &included.files {
        let (directives, code): (Vec<_>, Vec<_>) =
            tokens(&file.text).partition(|token| token.kind == tokens::Kind::Directive);
        for parts in directives.iter().map(Token::parts) {
            used.extend(parts.iter().map(|part| part.text));
            defined.extend(parts.get(1).filter(|_| parts[0].text == "define").map(|name| name.text));
        }
        used.extend(code.iter().map(|token| token.text));
        let declared = declarations(&code, 0..code.len()).into_iter();
        defined.extend(
            declared.filter(|one| one.is_global && one.kind != Kind::Other).flat_map(|one| one.names),
        );
        // Defining the name as a macro would also break a local constant or a member of that name.
        let initialised = code
            .windows(2)
            .filter(|pair| pair[1].text == "=" && pair[0].text.starts_with(char::is_uppercase));
        defined.extend(initialised.map(|pair| pair[0].text));
    }
    let lines = [STDINT, LIMITS, FLOAT, MATH, OTHERS].into_iter().flat_map(str::lines);
    let wanted = lines.filter_map(|line| Some((defined_by(line)?, line)));
    let wanted = wanted.filter(|(name, _)| used.contains(name) && !defined.contains(name));
    wanted.map(|(name, line)| format!("#ifndef {name}\n{line}\n#endif\n")).collect()
}
