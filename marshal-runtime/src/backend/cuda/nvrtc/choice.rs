//! Chooses an NVRTC that suits both the driver and the card.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::LazyLock;

use parking_lot::Mutex;

use super::api::Nvrtc;
use super::search::{self, Candidate, SETTING};
use crate::backend::cuda::library::Version;
use crate::error::{Error, Result};

/// The oldest cards that NVRTC 12 and 13 build for.
const OLDEST_FOR_12: i32 = 50;
const OLDEST_FOR_13: i32 = 75;

/// The driver and card to compile for. A field that is `None` rules out no NVRTC.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Target {
    pub driver: Option<Version>,
    /// 90 for `sm_90`.
    pub architecture: Option<i32>,
    pub code: Code,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Code {
    /// Machine code if there is an NVRTC for it, else PTX for an older architecture.
    #[default]
    Any,
    Cubin,
    Ptx,
}

#[derive(Clone)]
pub struct Choice {
    pub nvrtc: &'static Nvrtc,
    origin: &'static str,
    /// If this NVRTC does not know the card, the older architecture to make PTX for, which the driver then compiles.
    pub older_architecture: Option<i32>,
    /// A line for each library that was found first, but does not suit.
    passed_over: Vec<String>,
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, {}, from {}", self.nvrtc.version, self.nvrtc.path.display(), self.origin)?;
        match self.older_architecture {
            Some(older) => write!(f, "; none knows the card, so this one makes PTX for compute_{older}"),
            None => write!(f, "; the first that suits"),
        }?;
        self.passed_over.iter().try_for_each(|line| write!(f, "\n  not {line}"))
    }
}

impl Target {
    pub fn choose(self) -> Result<Choice> {
        static CHOSEN: LazyLock<Mutex<HashMap<Target, Choice>>> = LazyLock::new(Mutex::default);
        let mut chosen = CHOSEN.lock();
        match chosen.get(&self) {
            Some(choice) => Ok(choice.clone()),
            None => Ok(chosen.entry(self).insert_entry(self.search()?).get().clone()),
        }
    }

    fn search(self) -> Result<Choice> {
        let (mut passed_over, mut seen, mut fallback) = (Vec::new(), HashSet::new(), None);
        for Candidate { file, origin } in search::candidates() {
            let nvrtc =
                match (Nvrtc::load(file.as_deref()), file.filter(|file| file.components().count() > 1)) {
                    (Ok(nvrtc), _) => nvrtc,
                    (Err(reason), file) => {
                        passed_over
                            .extend(file.map(|file| format!("{}, from {origin}: {reason}", file.display())));
                        continue;
                    }
                };
            if !seen.insert(nvrtc.path.canonicalize().unwrap_or(nvrtc.path.clone())) {
                continue;
            }
            match self.fit(nvrtc) {
                Ok(None) => return Ok(Choice { nvrtc, origin, older_architecture: None, passed_over }),
                Ok(older) => _ = fallback.get_or_insert((nvrtc, origin, older)),
                Err(reason) => {
                    passed_over.push(format!("NVRTC {}, {}: {reason}", nvrtc.version, nvrtc.path.display()))
                }
            }
        }
        match fallback {
            Some((nvrtc, origin, older_architecture)) => {
                Ok(Choice { nvrtc, origin, older_architecture, passed_over })
            }
            None => Err(self.refusal(&passed_over)),
        }
    }

    /// The older architecture that `nvrtc` must build for, if any, or why it does not suit.
    fn fit(self, nvrtc: &Nvrtc) -> Result<Option<i32>, String> {
        let older = match self.architecture.filter(|wanted| !nvrtc.architectures.contains(wanted)) {
            None => None,
            Some(wanted) => match nvrtc.architectures.iter().copied().filter(|&known| known < wanted).max() {
                Some(older) if self.code == Code::Any => Some(older),
                _ => return Err(format!("it does not build for sm_{wanted}")),
            },
        };
        // Machine code loads on any driver of the same major version. PTX needs the minor one too.
        let is_ptx = older.is_some() || self.code == Code::Ptx;
        let needed = Version { minor: if is_ptx { nvrtc.version.minor } else { 0 }, ..nvrtc.version };
        match self.driver {
            Some(driver) if driver < needed => Err(format!("it needs a driver for CUDA {needed}")),
            _ => Ok(older),
        }
    }

    fn refusal(self, passed_over: &[String]) -> Error {
        let driver = self.driver.map(|driver| format!("a CUDA {driver} driver"));
        let wanted: Vec<_> =
            driver.into_iter().chain(self.architecture.map(|card| format!("sm_{card}"))).collect();
        let purpose =
            if wanted.is_empty() { String::new() } else { format!(" for {}", wanted.join(" and ")) };
        let found =
            if passed_over.is_empty() { String::new() } else { format!(" ({})", passed_over.join("; ")) };
        let (major, package) = self.release_to_install();
        Error::unavailable(format!(
            "no NVRTC was found{purpose}{found}; install the CUDA toolkit {major}, or run \
             `pip install \"{package}\"`. {SETTING} can name the library"
        ))
    }

    /// The newest major version that suits, and its package on PyPI.
    fn release_to_install(self) -> (i32, String) {
        let for_card = match self.architecture {
            Some(..OLDEST_FOR_12) => 11,
            Some(..OLDEST_FOR_13) => 12,
            _ => 13,
        };
        let major = self.driver.map_or(for_card, |driver| driver.major.clamp(11, for_card));
        // PTX loads only if NVRTC's minor version is no newer than the driver's.
        let version = match self.driver {
            Some(driver) if driver.major == major && self.code == Code::Ptx => {
                format!("<{major}.{}", driver.minor + 1)
            }
            _ => format!("=={major}.*"),
        };
        let suffix = if major < 13 { format!("-cu{major}") } else { String::new() };
        (major, format!("nvidia-cuda-nvrtc{suffix}{version}"))
    }
}
