//! A type as axes of one kind of number.

use dlpark::ffi::{DLDataType, DLDataTypeCode as Code};

use crate::layout::{Kind, Type};

#[derive(Clone, Copy)]
pub struct Axis {
    pub len: usize,
    /// In bytes.
    pub stride: usize,
}

/// DLPack's name for `ty`, if it is one number.
pub fn data_type(ty: &Type) -> Option<DLDataType> {
    let code = match ty.kind {
        Kind::Scalar { rust: "bool", .. } => Code::BOOL,
        Kind::Scalar { rust: "bf16", .. } => Code::BFLOAT,
        Kind::Scalar { rust, .. } if rust.starts_with('f') => Code::FLOAT,
        Kind::Scalar { rust, .. } if ty.size <= 8 => {
            if rust.starts_with('i') {
                Code::INT
            } else {
                Code::UINT
            }
        }
        _ if ty.is_builtin("Complex") && data_type(ty.members()[0].ty)?.code == Code::FLOAT => Code::COMPLEX,
        _ => return None,
    };
    Some(DLDataType::scalar(code, (8 * ty.size) as u8))
}

/// As NumPy writes it.
pub fn name(DLDataType { code, bits, lanes }: DLDataType) -> String {
    let kinds = [
        (Code::INT, "int"),
        (Code::UINT, "uint"),
        (Code::FLOAT, "float"),
        (Code::BFLOAT, "bfloat"),
        (Code::COMPLEX, "complex"),
    ];
    match kinds.into_iter().find(|&(known, _)| known == code) {
        Some((_, kind)) if lanes == 1 => format!("{kind}{bits}"),
        None if code == Code::BOOL => "bool".to_owned(),
        _ => format!("DLPack type {} of {lanes} x {bits} bits", code.0),
    }
}

/// The axes of one `ty`, and the type of its numbers. A matrix has its rows first.
pub fn axes_of(ty: &'static Type) -> Option<(Vec<Axis>, &'static Type)> {
    let around = |len, inner: &'static Type| {
        axes_of(inner).map(|(axes, number)| ([vec![Axis { len, stride: inner.size }], axes].concat(), number))
    };
    match (ty.kind, ty.members()) {
        _ if data_type(ty).is_some() => Some((Vec::new(), ty)),
        (Kind::Array(element, len), _) => around(len, element),
        (_, components) if ty.is_builtin("Vector") || ty.is_builtin("Float3A") => {
            around(components.len(), components[0].ty)
        }
        (_, [columns]) if ty.is_builtin("Matrix") || ty.is_builtin("SMatrix") => {
            let (mut axes, number) = axes_of(columns.ty)?;
            // A matrix of one column is a vector.
            if axes[0].len == 1 {
                _ = axes.remove(0)
            } else {
                axes.swap(0, 1)
            }
            Some((axes, number))
        }
        (_, [only]) => axes_of(only.ty),
        _ => None,
    }
}
