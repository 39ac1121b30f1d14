//! Faults that are held back, because a junctor or ratcheting may yet discard them.

use std::fmt::Display;

use keelplane_object::{Fault, FieldError, Value, check::Field};

use crate::error::Path;

/// No answer shows more.
const MAX_FAULTS: usize = 200;

/// What came of checking one value. Paths start at the value with which validation began.
#[derive(Default)]
pub(super) struct Findings {
    faults: Vec<FieldError>,
    /// How much of the schema applied. Of alternatives that all fail, the one that got furthest is explained.
    pub(super) progress: usize,
}

impl Findings {
    pub(super) fn is_valid(&self) -> bool {
        self.faults.is_empty()
    }

    pub(super) fn add(&mut self, fault: FieldError) {
        if self.faults.len() < MAX_FAULTS {
            self.faults.push(fault);
        }
    }

    /// A fault in OpenAPI's form: `spec.size in body should be ...`.
    pub(super) fn in_body(&mut self, fault: Fault, path: &Path, shown: &Value, complaint: impl Display) {
        let path = path.shown();
        self.add(FieldError::new(fault, &path, format_args!("{path} in body {complaint}")).showing(shown));
    }

    /// A junctor's fault, which has its path only in the message.
    pub(super) fn of_junctor(&mut self, path: &Path, complaint: impl Display) {
        self.add(FieldError::invalid("", "", format_args!("{:?} {complaint}", path.shown())));
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.progress += other.progress;
        other.faults.into_iter().for_each(|fault| self.add(fault));
    }

    pub(super) fn forgive(&mut self) {
        self.faults.clear();
    }

    /// `start` is where validation began.
    pub(super) fn report(self, start: Field) {
        for fault in self.faults {
            start.report(|prefix| {
                let path = match (prefix.as_str(), fault.path.as_str()) {
                    ("", "") => "<nil>".into(),
                    (path, "") | ("", path) => path.into(),
                    (prefix, path) => format!("{prefix}.{path}"),
                };
                FieldError { path, ..fault }
            });
        }
    }
}
