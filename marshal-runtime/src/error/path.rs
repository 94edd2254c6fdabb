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
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldPath(Vec<Step>);

impl FieldPath {
    const KEPT_AT_EACH_END: usize = 8;

    pub fn push(&mut self, step: Step) {
        if self.0.len() > 2 * Self::KEPT_AT_EACH_END {
            self.0.remove(Self::KEPT_AT_EACH_END);
            self.0[Self::KEPT_AT_EACH_END] = Step::Elided;
        }
        self.0.push(step);
    }

    pub fn clear(&mut self) {
        self.0.clear();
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
        Self(self.0.iter().map(|&step| if let Step::Index(_) = step { Step::Every } else { step }).collect())
            .to_string()
    }

    /// A path of only the last step of `trail`, for a traversal that has not kept the others.
    #[inline(always)]
    pub fn ending(trail: &Trail) -> Self {
        Self::of_last(trail.step)
    }

    #[cold]
    fn of_last(step: Option<Step>) -> Self {
        Self([Step::Elided].into_iter().chain(step).collect())
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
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
