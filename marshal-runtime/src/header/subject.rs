//! What is wanted from a source, and the checks of its C++ type against its Rust type.

use super::checks::{self, Parameter, assert, plain};
use super::names::spell;
use crate::layout::Type;

pub enum Subject<'a> {
    /// The whole source, with all of its kernels and variables.
    Module,
    Kernel {
        name: &'a str,
        parameters: Vec<Parameter>,
    },
    Variable {
        name: &'a str,
        ty: &'static Type,
        is_written: bool,
    },
}

impl Subject<'_> {
    /// The kernel's or variable's name; empty for a module.
    pub fn name(&self) -> &str {
        match self {
            Self::Module => "",
            Self::Kernel { name, .. } | Self::Variable { name, .. } => name,
        }
    }

    pub fn types(&self) -> Vec<&'static Type> {
        match self {
            Self::Module => Vec::new(),
            Self::Kernel { parameters, .. } => parameters.iter().map(|parameter| parameter.ty).collect(),
            Self::Variable { ty, .. } => vec![ty],
        }
    }

    pub(super) fn checks(&self, scope: &str) -> String {
        match self {
            Self::Module => String::new(),
            Self::Kernel { name, parameters } => checks::signature(name, parameters, scope),
            Self::Variable { name, ty, is_written } => {
                let (theirs, ours) = (format!("decltype(::{name})"), spell(ty, scope));
                let alike = format!("::marshal::compare::alike<{theirs}, {ours}, false>");
                let mut checks = assert(&alike, &format!("{name} is {} in Rust", plain(&ours)));
                if *is_written {
                    let is_mutable = format!("!::marshal::compare::Same<{theirs}, {theirs} const>::value");
                    checks += &assert(&is_mutable, &format!("{name} is const"));
                }
                checks
            }
        }
    }
}
