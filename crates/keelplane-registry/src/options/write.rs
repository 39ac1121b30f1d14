//! The options of create, update and patch.

use keelplane_kinds::Verb;
use keelplane_object::{Fault, FieldError};

use super::{Query, is_dry_run, refuse};
use crate::Result;

const MAX_MANAGER_BYTES: usize = 128;

/// How a create, an update or a patch is carried out.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    pub dry_run: bool,
    pub field_validation: FieldValidation,
}

/// What happens to unknown and repeated fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FieldValidation {
    Ignore,
    #[default]
    Warn,
    Strict,
}

impl WriteOptions {
    pub fn parse(verb: Verb, query: &Query) -> Result<Self> {
        let mut errors = Vec::new();
        if verb == Verb::Patch && query.get("force").is_some() {
            errors.push(FieldError::new(Fault::Forbidden, "force", "may not be specified for non-apply patch"));
        }
        check_manager(query.text("fieldManager"), &mut errors);
        let dry_run = is_dry_run(query.all("dryRun"), &mut errors);
        let field_validation = match query.text("fieldValidation") {
            "Ignore" => FieldValidation::Ignore,
            "" | "Warn" => FieldValidation::Warn,
            "Strict" => FieldValidation::Strict,
            other => {
                errors.push(FieldError::not_supported("fieldValidation", other, &["", "Ignore", "Strict", "Warn"]));
                FieldValidation::default()
            }
        };
        let kind = match verb {
            Verb::Create => "CreateOptions",
            Verb::Patch => "PatchOptions",
            _ => "UpdateOptions",
        };
        refuse(kind, &errors).map(|()| Self { dry_run, field_validation })
    }
}

fn check_manager(manager: &str, errors: &mut Vec<FieldError>) {
    if manager.len() > MAX_MANAGER_BYTES {
        let detail = format_args!("may not be more than {MAX_MANAGER_BYTES} bytes");
        errors.push(FieldError::new(Fault::TooLong, "fieldManager", detail));
    }
    if manager.chars().any(|each| each.is_control() || (each.is_whitespace() && each != ' ')) {
        errors.push(FieldError::invalid("fieldManager", manager, "must have only printable characters"));
    }
}
