//! What marshal finds on this machine.

use std::env;
use std::fmt::Display;
use std::path::Path;

use crate::backend::cache;
use crate::backend::cuda::driver;
use crate::backend::cuda::nvrtc::{self, Code, Target};
use crate::backend::host::compile;
use crate::error::Result;

/// Describes the driver, the cards, the NVRTC for each and why it was chosen, the toolkit's headers,
/// the host's compiler and the kernel cache. It is for people, as in a bug report, and its format can change.
///
/// It opens no GPU, and what is missing or broken is part of the text.
///
/// ```
/// println!("{}", marshal_runtime::describe_setup());
/// ```
pub fn describe_setup() -> String {
    let (os, processor) = (env::consts::OS, env::consts::ARCH);
    let mut lines = vec![format!("marshal: {} on {processor} {os}", env!("CARGO_PKG_VERSION"))];

    let cards = driver::count_cards().and_then(|count| Ok((count, driver::version()?)));
    let (count, version) = cards.as_ref().map_or((0, None), |&(count, version)| (count, Some(version)));
    let described = cards.map(|(count, version)| {
        let file = driver::file().map_or(String::new(), |file| format!(", {}", file.display()));
        format!("CUDA {version}{file}, with {count} GPU(s)")
    });
    lines.push(line("driver", described));

    let mut library = None;
    let mut nvrtc_line = |subject: &str, architecture| {
        let choice = Target { driver: version, architecture, code: Code::Any }.choose();
        library = library.or(choice.as_ref().ok().map(|choice| choice.nvrtc));
        line(subject, choice)
    };
    for ordinal in 0..count {
        let card = driver::card(ordinal);
        let architecture = card.as_ref().ok().map(|&(_, architecture)| architecture);
        lines.push(line(
            &format!("GPU {ordinal}"),
            card.map(|(name, architecture)| format!("{name}, sm_{architecture}")),
        ));
        lines.push(nvrtc_line(&format!("NVRTC for GPU {ordinal}"), architecture));
    }
    lines.extend((count == 0).then(|| nvrtc_line("NVRTC", None)));

    let headers =
        library.map_or_else(nvrtc::headers, |own| nvrtc::headers_beside(&own.path, own.version.major));
    lines
        .push(format!("toolkit headers: {}", headers.as_deref().unwrap_or(Path::new("not found")).display()));
    lines.push(line("host compiler", host_compiler()));
    lines.push(format!(
        "kernel cache: {}",
        cache::folder().map_or_else(|reason| reason, |folder| folder.display().to_string())
    ));
    let settings = env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("MARSHAL_"));
    lines.extend(settings.map(|(name, value)| format!("{}: {}", name.display(), value.display())));
    lines.join("\n")
}

fn line(subject: &str, outcome: Result<impl Display>) -> String {
    format!("{subject}: {}", outcome.map_or_else(|error| error.to_string(), |found| found.to_string()))
}

fn host_compiler() -> Result<String> {
    let compiler = compile::compiler();
    let printed = compile::run(&compiler, |command| command.arg("--version"))?.stdout;
    Ok(format!(
        "`{compiler}`, {}",
        String::from_utf8_lossy(&printed).lines().next().unwrap_or("of no known version")
    ))
}
