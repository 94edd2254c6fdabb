//! The `static_assert`s that check C++ against Rust's layouts and a kernel's signature.

use super::declare::literal;
use super::fingerprint::hash;
use super::macros::once;
use super::names::{self, pointer_to, spell, spell_unwrapped};
use crate::layout::{Kind, Member, Type};

#[derive(Clone, Copy)]
pub enum Passing {
    Value,
    Const,
    Mut,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub ty: &'static Type,
    pub passing: Passing,
}

/// Pragmas to put around `offsetof` checks. Compilers warn about a class with both private and public members, though
/// all of them give the offset.
const QUIET_OFFSETS: [&str; 2] = [
    "
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1427
#endif
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored \"-Winvalid-offsetof\"
#endif
",
    "#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic pop
#endif
",
];

pub fn assert(condition: &str, message: &str) -> String {
    format!("static_assert({condition}, \"{message}\");\n")
}

/// A type's `spelling` without the leading `::`s, for messages.
pub fn plain(spelling: &str) -> String {
    spelling
        .replace("::marshal", "marshal")
        .replace(" ::", " ")
        .replace("<::", "<")
        .trim_start_matches(':')
        .to_owned()
}

/// A check that the C++ type of `what` matches `ty`, passed as `passing` says. `verdict` is the start of an instance of
/// a template in mismatch.cuh, up to the argument for the Rust type.
pub fn compare(verdict: &str, what: &str, Parameter { ty, passing }: Parameter, scope: &str) -> String {
    let [ours, unwrapped] = [spell(ty, scope), spell_unwrapped(ty, scope)].map(|spelling| match passing {
        Passing::Value => spelling,
        Passing::Const => pointer_to(&spelling, true),
        Passing::Mut => pointer_to(&spelling, false),
    });
    let subject = if unwrapped.ends_with('*') { "what C++ points to" } else { "the C++ type" };
    let types = if unwrapped == ours { ours.clone() } else { format!("{ours}, {unwrapped}") };
    let arguments = format!(
        "(::marshal::compare::{verdict}, {types}>), \"{what} is {} in Rust\", \"{subject}\"",
        plain(&ours)
    );
    // A hash makes each check's name unique, because NVRTC has no `__COUNTER__`.
    once(&format!("MARSHAL_COMPARE({}, {arguments})\n", hash(&arguments)))
}

/// Compares `theirs`, the type of a member of the user's declaration of `whole`, with `member`.
fn compare_member(theirs: &str, what: &str, member: &Member, whole: &Type, scope: &str) -> String {
    let align = 1usize << (member.offset | whole.align).trailing_zeros();
    let verdict = format!("OfMember<{theirs}, {}, {align}", spell(whole, scope));
    compare(&verdict, what, Parameter { ty: member.ty, passing: Passing::Value }, scope)
}

/// Checks the user's type for a transparent struct, which may be a struct around the field or a typedef of its type.
fn compare_wrapper(ty: &Type, name: &str, field: &Member, scope: &str) -> String {
    let (template, member) =
        (format!("marshal_wrapped_{:X}", hash(name)), format!("((marshal_type*)0)->{name}"));
    let fills_it = format!("decltype(void((char (*)[sizeof({member}) == sizeof(marshal_type) ? 1 : -1])0))");
    let definition = once(&format!(
        "template <class marshal_type, class = void> struct {template} {{ using marshal_field = marshal_type; }};\n\
         template <class marshal_type> struct {template}<marshal_type, {fills_it}> {{ using marshal_field = decltype({member}); }};\n"
    ));
    let cpp = spell(ty, scope);
    definition + &compare_member(&format!("{template}<{cpp}>::marshal_field"), &plain(&cpp), field, ty, scope)
}

pub fn layout(ty: &Type, scope: &str) -> String {
    // C++ gives even an empty struct a byte. No member is declared with such a type, so there is nothing to check.
    if ty.size == 0 {
        return String::new();
    }
    let is_foreign = names::is_foreign(ty);
    let cpp = spell(ty, scope);
    let shown = plain(&cpp);
    let mut checks = "\n".to_owned();
    for (name, member) in names::fields(ty).into_iter().filter(|(_, member)| !member.is_opaque) {
        if is_foreign && names::wrapped(ty).is_some() {
            checks += &compare_wrapper(ty, &name, &member, scope);
            continue;
        }
        let (what, offset) = (format!("{shown}::{name}"), member.offset);
        let message = format!("{what} is at offset {offset} in Rust");
        checks += &assert(&format!("MARSHAL_OFFSET({name}, {cpp}) == {offset}"), &message);
        if is_foreign {
            checks += &compare_member(&format!("decltype((({cpp}*)0)->{name})"), &what, &member, ty, scope);
        }
    }
    if ty.members().iter().any(|member| member.is_opaque) {
        checks = QUIET_OFFSETS.join(&checks);
    }
    if is_foreign && let Kind::Enum { has_data, .. } = ty.kind {
        let enumeration = if has_data { format!("decltype({cpp}::tag)") } else { cpp.clone() };
        for (name, variant) in names::variant_names(ty).iter().zip(ty.variants()) {
            let same = format!("(long long){enumeration}::{name} == (long long)({})", literal(variant.tag));
            checks += &assert(&same, &format!("{shown}::{name} is {} in Rust", variant.tag));
        }
    }
    checks +=
        &assert(&format!("sizeof({cpp}) == {}", ty.size), &format!("{shown} has {} bytes in Rust", ty.size));
    checks
        + &assert(
            &format!("alignof({cpp}) == {}", ty.align),
            &format!("{shown} is aligned to {} in Rust", ty.align),
        )
}

pub fn signature(kernel: &str, parameters: &[Parameter], scope: &str) -> String {
    let (function, count) = (format!("decltype(&{kernel})"), parameters.len());
    let mut checks = assert(
        &format!("::marshal::compare::parameter_count<{function}> == {count}"),
        &format!("Rust passes {count} parameter(s) to {kernel}"),
    );
    for (index, &parameter) in parameters.iter().enumerate() {
        let what = format!("parameter {} of {kernel}", index + 1);
        checks += &compare(&format!("OfParameter<{function}, {index}"), &what, parameter, scope);
    }
    checks
}
