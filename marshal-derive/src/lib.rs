//! `#[derive(DeviceDeep)]`. Depend on `marshal-runtime`, which re-exports it.
//!
//! The input is parsed (`ast`, `attr`, `bare`, `encoding`), checked (`check`) and expanded (`expand`). All errors are
//! gathered in the first two steps, so expansion cannot fail.

mod ast;
mod attr;
mod bare;
mod check;
mod cpp_name;
mod encoding;
mod expand;
mod generics;
mod grouping;

use proc_macro::TokenStream;
use syn::visit_mut::VisitMut;

/// Gives a struct or enum a device layout, so that it can be uploaded and read back.
///
/// Fields keep their order and follow C's rules; no `#[repr(C)]` is needed.
///
/// | on a field | effect |
/// |---|---|
/// | `#[device(skip)]` | Stays on the host: `Default` in `from_device`, untouched by `read_into`. |
/// | `#[device(upload_only)]` | `read_into` neither fetches what it points to nor touches it. |
/// | `#[device(soa)]` | A `Vec` of records is stored as one column per scalar. |
/// | `#[device(len = EXPR)]` | A `Vec` is a bare `T*`. `EXPR` is its length: a constant, or made of other fields. |
/// | `#[device(until = CLOSURE)]` | A `Vec` is a bare `T*`. Its last element is the first that `CLOSURE` accepts. |
/// | `#[device(until_null)]` | A `Vec` of pointers is a bare `T**` that ends with a null one. |
/// | `#[device(len = EXPR, rows(...))]` | A `Vec<Vec<T>>` is a `T**`. `rows` takes these same keys, and `len` as a closure over the row's index. |
/// | `#[device(unsafe(len = EXPR))]` | A `*mut T` or `*const T` leads to `EXPR` elements on the host. `unsafe` also takes `until`, `until_null`, `rows` and `c_str`. |
/// | `#[device(inner)]` | A raw pointer into another part of the same value, or null. `rows(inner)` is a table of them. |
/// | `#[device(nullable)]` | With `unsafe(...)`: a null pointer means that there is no array. |
/// | `#[device(scratch, len = EXPR)]` | A raw pointer is ignored on the host, and leads to `EXPR` zeroed elements on the device. |
/// | `#[device(opaque)]` | The C++ member is not checked. A raw pointer or C function pointer goes up as a number. |
/// | `#[device(unsafe(opaque))]` | As `opaque`, for the bytes of any `Copy` type. |
/// | `#[device(capacity = EXPR)]` | A `Vec` has room for `EXPR` elements, and kernels can `push` to it. |
/// | `#[device(with = Type)]` | The field, or what its sequences, boxes, options and arrays hold, is stored as the `Adapter` or `remote` type `Type` says. |
/// | `#[device(pod = Type)]` | Likewise, a `bytemuck::Pod` is stored as the `Type` of its size. |
/// | `#[device(each(with = Type))]` | The adapter is for the elements. Only a field with generic parameters must say so. |
///
/// | on a type | effect |
/// |---|---|
/// | `#[device(cpp = "Name")]` | C++ declares the type itself; the header checks that against Rust's layout. |
/// | `#[device(include = "file.h")]` | With `cpp`: where that declaration is. |
/// | `#[device(opaque)]` | With `cpp`: every field is `opaque`. A union takes `unsafe(opaque)`. |
/// | `#[device(field(name, ...))]` | As `#[device(...)]` on that field, for generated code. |
/// | `#[device(with = Type)]`, `#[device(pod = Type)]` | As on a field, wherever the type is used. |
/// | `#[device(sequence)]` | The type is a slice of the items that its `Sequence` impl gives. |
/// | `#[device(remote = other::Name)]` | The type repeats the fields of another crate's, and `with` can then name it for that. |
/// | `#[device(bound = "T: Trait")]` | These bounds replace those that the derive would put on type parameters. |
/// | `#[device(crate = "path")]` | Where `marshal_runtime` is, if it is renamed or re-exported. |
///
/// `#[device(rename = "name")]` sets the C++ name of a type, field or variant.
///
/// # Safety
///
/// `unsafe(len = EXPR)` is a promise about every value of the type that is uploaded or read into:
///
/// - Unless it is null, the pointer leads to `EXPR` initialised elements, or with `until`, `until_null`
///   or `c_str` to initialised elements up to a terminator. So does each of its `rows`.
/// - Nothing else changes them during an upload.
/// - During `read_into`, the elements behind a `*mut` pointer are writable and nothing else uses
///   them, not even another pointer in the same value.
///
/// `read_into` leaves the fields that `EXPR` names as they are, whole, and overwrites all others.
/// Mark one that your own unsafe code relies on, such as a capacity, `#[device(skip)]`.
///
/// Such a type also needs your own `unsafe impl Send` and `Sync`, since threads share the work.
///
/// `unsafe(opaque)` promises that every byte of the field is initialised, and that any bytes are a valid value.
#[proc_macro_derive(DeviceDeep, attributes(device))]
pub fn derive_device_deep(input: TokenStream) -> TokenStream {
    let mut input = syn::parse_macro_input!(input as syn::DeriveInput);
    grouping::Ungroup.visit_derive_input_mut(&mut input);
    let mut errors = Vec::new();
    let item = ast::Item::parse(&input, &mut errors);
    check::check(&input, &item, &mut errors);
    if errors.is_empty() {
        return expand::derive(&item).into();
    }
    let mut tokens = expand::stand_in(&item);
    tokens.extend(errors.into_iter().map(syn::Error::into_compile_error));
    tokens.into()
}
