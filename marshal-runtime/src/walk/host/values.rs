//! Checks what is no pointer: tags, `bool`s, `char`s, strings and `DevicePointer`s.

use super::HostImage;
use super::trace::Target;
use crate::error::{BoxedResult, Error, FieldPath, Step};
use crate::image::{Source, records_in, variant_in};
use crate::layout::{Checks, Form, Kind, Type};

pub fn check(image: HostImage, target: &Target, path: &FieldPath) -> BoxedResult {
    let (checks, ty) = (image.checks.within(target.form), target.ty);
    if checks.values && target.form == Form::Text {
        let text = str::from_utf8(&image.bytes[target.region().hull()]);
        text.map_err(|error| Error::data(path, format!("it is not UTF-8 ({error})")))?;
    }
    if target.len == 0 || !checks.apply_to(ty) {
        return Ok(());
    }
    let records = records_in(image.bytes, &target.region());
    (0..target.len).try_for_each(|row| {
        let step = (target.form != Form::One).then_some(Step::Index(row));
        check_one(checks, ty, &Source::new(&records).part(row * ty.size, ty, step), path)
    })
}

fn check_one(checks: Checks, ty: &Type, source: &Source, path: &FieldPath) -> BoxedResult {
    let refuse = |reason| Err(Error::data(&path.along(&source.trail), reason).into());
    match ty.kind {
        Kind::Scalar { rust: "bool", .. } if checks.values && source.bytes[0] > 1 => {
            refuse(format!("it is {}, which is not a valid `bool`", source.bytes[0]))
        }
        Kind::Scalar { rust: "char", .. } if checks.values => {
            let bits = bytemuck::pod_read_unaligned(source.bytes);
            char::from_u32(bits)
                .map_or_else(|| refuse(format!("it is {bits}, which is not a valid `char`")), |_| Ok(()))
        }
        Kind::Address(_) if checks.addresses && source.word(0) != 0 => {
            Err(Error::NotPortable { path: path.along(&source.trail).to_string() }.into())
        }
        Kind::Array(element, len) if checks.apply_to(ty) => (0..len).try_for_each(|index| {
            check_one(
                checks,
                element,
                &source.part(index * element.size, element, Some(Step::Index(index))),
                path,
            )
        }),
        Kind::Optional(value) => match source.bytes[0] {
            0 => Ok(()),
            flag @ 2.. if checks.values => {
                refuse(format!("its `has_value` is {flag}, which is not a valid `bool`"))
            }
            _ => check_one(checks, value, &source.inner(value.align, value), path),
        },
        Kind::Struct(_, members) => {
            members.iter().try_for_each(|member| check_one(checks, member.ty, &source.member(*member), path))
        }
        Kind::Enum { tag, variants, .. } if checks.apply_to(ty) => {
            match variant_in(variants, &source.bytes[..tag.size]) {
                Ok(index) => {
                    check_one(checks, variants[index].body.ty, &source.member(variants[index].body), path)
                }
                Err(reason) => refuse(reason),
            }
        }
        _ => Ok(()),
    }
}
