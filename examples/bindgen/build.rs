//! Builds the C library, and has bindgen write its types with marshal's attributes on them.

use std::path::PathBuf;

use bindgen::callbacks::{AttributeInfo, ParseCallbacks};

/// What the header says only in comments: the type, the field, and its `#[device(...)]`.
const FIELDS: &[(&str, &str, &str)] = &[
    ("Nuclide", "name", "unsafe(c_str)"),
    ("Nuclide", "grid", "unsafe(until = |point| point.energy < 0.0)"),
    ("Nuclide", "_bitfield_1", "unsafe(opaque)"),
    ("Nuclide", "__bindgen_padding_0", "opaque"),
    ("Cell", "__bindgen_anon_1", "unsafe(opaque)"),
    ("Reactor", "title", "unsafe(c_str)"),
    ("Reactor", "nuclides", "unsafe(len = n_nuclides)"),
    ("Reactor", "n_components", "unsafe(len = n_materials)"),
    ("Reactor", "components", "unsafe(len = n_materials, rows(len = |m| n_components[m]))"),
    ("Reactor", "densities", "unsafe(len = n_materials, rows(len = |m| n_components[m]))"),
    ("Reactor", "swelling", "unsafe(len = n_materials), nullable"),
    ("Reactor", "cells", "unsafe(len = n_cells)"),
    ("Reactor", "energies", "unsafe(len = n_groups)"),
    ("Reactor", "macro_xs", "scratch, len = n_materials * n_groups"),
    ("Reactor", "depths", "unsafe(len = n_cells, rows(len = n_groups))"),
    ("Reactor", "on_group", "opaque"),
    ("Reactor", "user", "opaque"),
];

#[derive(Debug)]
struct Marshal;

impl ParseCallbacks for Marshal {
    fn add_attributes(&self, ty: &AttributeInfo) -> Vec<String> {
        // bindgen makes a name up for an anonymous union, which C++ then does not know.
        if ty.name.contains("__bindgen") {
            return Vec::new();
        }
        // On an enum, `add_derives` would put the derive after the attributes that need it.
        let mut attributes = vec![
            "#[derive(marshal_runtime::DeviceDeep)]".to_owned(),
            format!(r#"#[device(cpp = "{}", include = "reactor.h")]"#, ty.name),
        ];
        // `field(...)` also reaches the fields that bindgen adds, for which it has no callback.
        let fields = FIELDS.iter().filter(|(owner, ..)| *owner == ty.name);
        attributes.extend(fields.map(|(_, field, keys)| format!("#[device(field({field}, {keys}))]")));
        attributes
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=c");
    cc::Build::new().file("c/reactor.c").try_compile("reactor")?;

    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("run this through cargo")?);
    let bindings = bindgen::builder()
        .header("c/reactor.h")
        .allowlist_function("reactor_.*")
        .new_type_alias("nuclide_id")
        .rustified_enum("Shape")
        .parse_callbacks(Box::new(Marshal))
        .generate()?;
    Ok(bindings.write_to_file(out.join("reactor.rs"))?)
}
