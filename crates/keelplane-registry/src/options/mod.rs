//! The options of each verb, parsed and checked once.

mod delete;
mod query;
mod read;
mod write;

use keelplane_object::{FieldError, GroupKind, Status, Value};

pub use delete::{DeleteOptions, Propagation};
pub use query::Query;
pub use read::{GetOptions, ListOptions, VersionMatch};
pub use write::{FieldValidation, WriteOptions};

use crate::Result;

/// Refuses options of the given kind if they have any fault.
fn refuse(kind: &str, errors: &[FieldError]) -> Result<()> {
    if errors.is_empty() { Ok(()) } else { Err(Status::invalid(&GroupKind::new("meta.k8s.io", kind), "", errors)) }
}

fn is_dry_run(mut stages: impl Iterator<Item = impl AsRef<str>> + Clone, errors: &mut Vec<FieldError>) -> bool {
    if stages.clone().any(|stage| stage.as_ref() != "All") {
        let given: Value = stages.clone().map(|stage| Value::from(stage.as_ref())).collect();
        errors.push(FieldError::not_supported("dryRun", given, &["All"]));
    }
    stages.next().is_some()
}
