//! CUDA C++ source with its settings, checked and made into what a compiler takes.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use crate::backend::{Unit, Wanted};
use crate::device::setting;
use crate::error::{Error, Result};
use crate::header::{Rendered, Subject, is_name};

/// What the compiler's messages call the user's source.
const SOURCE_NAME: &str = "kernel.cu";

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub files: BTreeMap<String, String>,
    pub include_dirs: Vec<PathBuf>,
    pub defines: BTreeMap<String, String>,
    pub options: Vec<String>,
}

pub const CHECK_BOUNDS: &str = "MARSHAL_CHECK_BOUNDS";

impl Settings {
    pub fn unit(&self, source: &str, header: &Rendered, subject: &Subject) -> Result<Unit> {
        let mut files = vec![(SOURCE_NAME.to_owned(), clean(SOURCE_NAME, source)?)];
        for (name, text) in &self.files {
            check_file_name(name)?;
            // Both the source and the generated header may include this file, and it may have no include guard.
            let once = if header.includes.contains(&name.as_str()) { "\n#pragma once\n" } else { "" };
            files.push((name.clone(), clean(name, text)? + once));
        }
        if let Some(dir) = self.include_dirs.iter().find(|dir| !dir.is_dir()) {
            return Err(Error::argument(format!("the include folder {dir:?} does not exist")));
        }
        if let Some(option) = self.options.iter().find(|option| option.contains('\0')) {
            return Err(Error::argument(format!("the option {option:?} has a NUL character")));
        }
        // These macros configure the compiler's headers and marshal's, so they are defined before those.
        let is_early = |name: &str| name.starts_with('_') || name.starts_with("MARSHAL_") || name == "NDEBUG";
        let (early, late): (Vec<_>, Vec<_>) =
            self.definitions()?.into_iter().partition(|(name, _)| is_early(name));
        let main = header.around(&format!("#include \"{SOURCE_NAME}\""), &late, subject);
        let wanted = match *subject {
            Subject::Module => Wanted::Module,
            Subject::Kernel { name, .. } => Wanted::Kernel(name.to_owned()),
            Subject::Variable { name, .. } => Wanted::Variable(name.to_owned()),
        };
        let defines = early.iter().map(|(name, value)| format!("{name}={value}")).collect();
        Ok(Unit::new(&main, &files, self.include_dirs.clone(), defines, self.options.clone(), wanted))
    }

    fn definitions(&self) -> Result<Vec<(String, String)>> {
        let mut defines = self.defines.clone();
        match setting(CHECK_BOUNDS).as_str() {
            "" | "0" => {}
            "1" => drop(defines.insert(CHECK_BOUNDS.to_owned(), "1".to_owned())),
            other => {
                return Err(Error::argument(format!("{CHECK_BOUNDS} is `{other}`; set it to `1` or `0`")));
            }
        }
        let definition = |(name, value): (String, String)| {
            if !is_name(&name, "_") {
                return Err(Error::argument(format!("{name:?} is not the name of a macro")));
            }
            if value.contains(char::is_control) {
                return Err(Error::argument(format!(
                    "the value of `{name}` must be one line of text, not {value:?}"
                )));
            }
            Ok((name, value))
        };
        defines.into_iter().map(definition).collect()
    }
}

/// The text as a compiler wants it: no byte order mark, and a final newline.
fn clean(name: &str, text: &str) -> Result<String> {
    match text.lines().position(|line| line.contains('\0')) {
        Some(line) => Err(Error::argument(format!("{name} has a NUL character in line {}", line + 1))),
        None => Ok(format!("{}\n", text.trim_start_matches('\u{feff}'))),
    }
}

fn check_file_name(name: &str) -> Result<()> {
    let is_relative = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    if name.is_empty() || name.contains('\0') || !is_relative {
        return Err(Error::argument(format!(
            "the include name {name:?} must be a relative path without `.` or `..`"
        )));
    }
    if [SOURCE_NAME, "marshal.cu", "marshal_host.hpp"].contains(&name)
        || name.starts_with("marshal-included-")
    {
        return Err(Error::argument(format!("the include name {name:?} is one that marshal uses itself")));
    }
    Ok(())
}
