//! Where in a value something is, as error messages spell it: `residues[3].atoms`.

use std::fmt;

/// One step from a value to a part of it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "it is for derived code")]
pub enum Step {
    Name(&'static str),
    Index(usize),
    Range(usize, usize),
    Every,
    /// Stands for the middle of a very long path.
    Elided,
}

/// The steps from the root. Only the first and last few are kept, so that a long list does not cost a long path per
/// node.
#[derive(Clone, Debug)]
pub enum FieldPath {
    /// The first so many of these. Every queued read has a path, and allocating those took a third of `read_fields`.
    Short(usize, [Step; Self::SHORT]),
    Long(Vec<Step>),
}

impl Default for FieldPath {
    fn default() -> Self {
        Self::Short(0, [Step::Elided; Self::SHORT])
    }
}

impl FieldPath {
    const SHORT: usize = 3;
    const KEPT_AT_EACH_END: usize = 8;

    fn steps(&self) -> &[Step] {
        match self {
            Self::Short(len, steps) => &steps[..*len],
            Self::Long(steps) => steps,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.steps().is_empty()
    }

    pub fn push(&mut self, step: Step) {
        match self {
            Self::Short(Self::SHORT, steps) => *self = Self::Long([&steps[..], &[step]].concat()),
            Self::Short(len, steps) => {
                steps[*len] = step;
                *len += 1;
            }
            Self::Long(steps) => {
                if steps.len() > 2 * Self::KEPT_AT_EACH_END {
                    steps.remove(Self::KEPT_AT_EACH_END);
                    steps[Self::KEPT_AT_EACH_END] = Step::Elided;
                }
                steps.push(step);
            }
        }
    }

    pub fn clear(&mut self) {
        match self {
            Self::Short(len, _) => *len = 0,
            Self::Long(steps) => steps.clear(),
        }
    }

    /// This path, continued along `trail`.
    pub fn along(&self, trail: &Trail) -> Self {
        let mut path = trail.parent.map_or_else(|| self.clone(), |parent| self.along(parent));
        if let Some(step) = trail.step {
            path.push(step);
        }
        path
    }

    /// The path as text, with `[]` for every index.
    pub fn for_all_indices(&self) -> String {
        let steps =
            self.steps().iter().map(|&step| if let Step::Index(_) = step { Step::Every } else { step });
        Self::Long(steps.collect()).to_string()
    }

    /// A path of only the last step of `trail`, for a traversal that has not kept the others.
    #[inline(always)]
    pub fn ending(trail: &Trail) -> Self {
        // The step is built anew here. Handed on as it is, it would be stored for every value, error or not.
        match trail.step {
            Some(Step::Name(name)) => Self::after_elision(Some(Step::Name(name))),
            Some(Step::Index(index)) => Self::after_elision(Some(Step::Index(index))),
            _ => Self::after_elision(None),
        }
    }

    #[cold]
    fn after_elision(step: Option<Step>) -> Self {
        Self::Long([Step::Elided].into_iter().chain(step).collect())
    }
}

impl PartialEq for FieldPath {
    fn eq(&self, other: &Self) -> bool {
        self.steps() == other.steps()
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (position, step) in self.steps().iter().enumerate() {
            match step {
                Step::Name(name) if position == 0 => write!(f, "{name}"),
                Step::Name(name) => write!(f, ".{name}"),
                Step::Index(index) => write!(f, "[{index}]"),
                Step::Range(start, end) => write!(f, "[{start}..{end}]"),
                Step::Every => write!(f, "[]"),
                Step::Elided if position == 0 => write!(f, "(...)"),
                Step::Elided => write!(f, ".(...)"),
            }?;
        }
        Ok(())
    }
}

/// A path as a linked list on the call stack, so that a traversal allocates nothing until it needs a [`FieldPath`].
#[derive(Clone, Copy)]
pub struct Trail<'p> {
    step: Option<Step>,
    parent: Option<&'p Trail<'p>>,
}

impl Trail<'_> {
    pub const START: Trail<'static> = Trail { step: None, parent: None };

    /// This trail with `step` added. A link without a step is skipped, so that the compiler need not keep it on the
    /// stack.
    #[inline(always)]
    pub fn then(&self, step: Option<Step>) -> Trail<'_> {
        Trail { step, parent: if self.step.is_some() { Some(self) } else { self.parent } }
    }
}
