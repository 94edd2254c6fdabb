//! How types and members are spelled in Rust.

use crate::layout::{Argument, Bare, HostPointer, Kind, LengthRule, Member, Name, Pointer, Reference, Type};

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern false final fn for gen \
    if impl in let loop macro match mod move mut override priv pub ref return static struct trait true try type typeof unsafe \
    unsized use virtual where while yield";
/// What no type of the user's can be called in the module.
const TAKEN: &str = "_ Self self super crate marshal marshal_generated bool char f32 f64 i8 i16 i32 i64 i128 isize \
    u8 u16 u32 u64 u128 usize";
/// The builtins that the containers have. The others are declared as the user's types are.
const HAND_WRITTEN: &str =
    "Duration Entry IndexMap IndexSet NdArray Reverse SMatrix Slot SlotKey SlotMap Tensor Uuid";

fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|other| other == word)
}

pub fn escaped(name: &str) -> String {
    if is_among(KEYWORDS, name) { format!("r#{name}") } else { name.to_owned() }
}

pub fn is_hand_written(name: &Name) -> bool {
    name.builtin && is_among(HAND_WRITTEN, name.ident)
}

/// Whether `members` are those of a tuple, with none skipped.
pub fn is_tuple(members: &[Member]) -> bool {
    !members.is_empty() && members.iter().enumerate().all(|(index, member)| member.name == index.to_string())
}

/// A member's name where it cannot be a number.
pub fn accessor(member: &Member) -> String {
    if member.name.starts_with(|c: char| c.is_ascii_digit()) {
        format!("_{}", member.name)
    } else {
        escaped(member.name)
    }
}

pub fn field(members: &[Member], member: &Member) -> String {
    if is_tuple(members) { member.name.to_owned() } else { accessor(member) }
}

/// The name of a struct or enum that the module declares. A generic one's has the words of its arguments.
pub fn declared(name: &Name) -> String {
    let word = word(name, &[]);
    if is_among(TAKEN, &word) { word + "_" } else { escaped(&word) }
}

/// `outer` are the types whose arguments are being named, since an adapter's stored type can lead back to one.
fn word(name: &Name, outer: &[&str]) -> String {
    let (rust, mut word) = ((name.rust)(), name.rename.unwrap_or(name.ident).to_owned());
    for argument in if outer.contains(&rust) { &[] } else { name.arguments } {
        let spelling = match argument {
            Argument::Type(ty) => {
                spell_within(ty(), &[outer, &[rust]].concat()).replace("()", "Empty").replace("*mut", "Ptr")
            }
            Argument::Const(value) => value.to_string().replace('-', "minus"),
        };
        let parts = spelling.split(|c: char| !c.is_alphanumeric() && c != '_');
        word.extend(
            parts
                .filter(|part| !is_among("marshal core cmp mem option r", part) && !part.is_empty())
                .flat_map(|part| ["_", part]),
        );
    }
    word
}

pub fn opaque(ty: &Type) -> String {
    format!("Opaque_{}_{}", ty.size, ty.align)
}

pub fn spell(ty: &Type) -> String {
    spell_within(ty, &[])
}

fn spell_within(ty: &Type, outer: &[&str]) -> String {
    let spell = |ty: &Type| spell_within(ty, outer);
    match ty.kind {
        Kind::Struct(name, _) | Kind::Enum { name, .. } if !is_hand_written(&name) => {
            if outer.is_empty() {
                declared(&name)
            } else {
                word(&name, outer)
            }
        }
        Kind::Opaque => opaque(ty),
        _ if ty.size == 0 => "()".to_owned(),
        Kind::Struct(name, _) => template(name.ident, name.arguments, &spell),
        Kind::Empty | Kind::Enum { .. } => unreachable!("it has no size, or has been named"),
        Kind::Scalar { rust: "f16", .. } => "marshal::Half".to_owned(),
        Kind::Scalar { rust: "bf16", .. } => "marshal::BFloat16".to_owned(),
        Kind::Scalar { rust: "c_char", .. } => "u8".to_owned(),
        Kind::Scalar { rust, .. } => rust.to_owned(),
        Kind::Address(target) => format!("*mut {}", spell(target())),
        Kind::Array(element, len) => format!("[{}; {len}]", spell(element)),
        Kind::Optional(value) => format!("marshal::Optional<{}>", spell(value)),
        Kind::Pointer(pointer, target) => spell_pointer(pointer, target(), &spell),
    }
}

fn spell_pointer(pointer: Pointer, target: &Type, spell: &dyn Fn(&Type) -> String) -> String {
    let around = |container: &str| format!("marshal::{container}<{}>", spell(target));
    let mut spelling = match pointer {
        Pointer::Bare(Bare { length: LengthRule::Nul, .. }) => "marshal::CStr".to_owned(),
        Pointer::Bare(Bare { host, .. }) | Pointer::Reference(Reference::Inner(host)) => {
            return format!(
                "*{} {}",
                if host == HostPointer::RawConst { "const" } else { "mut" },
                spell(target)
            );
        }
        Pointer::One { .. } | Pointer::Reference(_) => around("Box"),
        Pointer::Scratch if !is_valid_as_zeros(target) => {
            format!("marshal::Slice<::core::mem::MaybeUninit<{}>>", spell(target))
        }
        Pointer::Slice { .. } | Pointer::Scratch => around("Slice"),
        Pointer::Text { .. } => "marshal::Str".to_owned(),
        Pointer::Table => around("Soa"),
        Pointer::Buffer => around("Buffer"),
        Pointer::Map => {
            format!("marshal::Map<{}, {}>", spell(target.members()[0].ty), spell(target.members()[1].ty))
        }
        Pointer::Set => around("Set"),
        Pointer::Arena => "marshal::Arena".to_owned(),
    };
    if pointer.is_shared() || matches!(pointer, Pointer::Reference(_)) {
        spelling = format!("marshal::Shared<{spelling}>");
    }
    if pointer.is_nullable() { format!("::core::option::Option<{spelling}>") } else { spelling }
}

fn template(ident: &str, arguments: &[Argument], spell: &dyn Fn(&Type) -> String) -> String {
    let path = if ident == "Reverse" { "::core::cmp" } else { "marshal" };
    let argument = |argument: &Argument| match argument {
        Argument::Type(ty) => spell(ty()),
        Argument::Const(value) => value.to_string(),
    };
    match Vec::from_iter(arguments.iter().map(argument)).join(", ").as_str() {
        "" => format!("{path}::{ident}"),
        arguments => format!("{path}::{ident}<{arguments}>"),
    }
}

/// For a type without pointers.
fn is_valid_as_zeros(ty: &Type) -> bool {
    match ty.kind {
        Kind::Array(element, _) => is_valid_as_zeros(element),
        Kind::Struct(_, members) => members.iter().all(|member| is_valid_as_zeros(member.ty)),
        Kind::Enum { variants, .. } => {
            variants.iter().any(|variant| variant.tag == 0 && is_valid_as_zeros(variant.body.ty))
        }
        _ => true,
    }
}
