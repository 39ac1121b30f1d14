//! One thing that is wrong with one field.

use std::fmt;

use crate::Value;

/// Shown values are cut here, so that a huge field cannot make a huge error.
const MAX_SHOWN_CHARS: usize = 512;

/// The ways in which a field can be wrong. Clients match on both the reason and the phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    Required,
    Invalid,
    TypeInvalid,
    NotSupported,
    NotFound,
    Duplicate,
    Forbidden,
    TooLong,
    TooMany,
    Internal,
}

impl Fault {
    /// The `reason` of a cause in a Status.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Required => "FieldValueRequired",
            Self::Invalid => "FieldValueInvalid",
            Self::TypeInvalid => "FieldValueTypeInvalid",
            Self::NotSupported => "FieldValueNotSupported",
            Self::NotFound => "FieldValueNotFound",
            Self::Duplicate => "FieldValueDuplicate",
            Self::Forbidden => "FieldValueForbidden",
            Self::TooLong => "FieldValueTooLong",
            Self::TooMany => "FieldValueTooMany",
            Self::Internal => "InternalError",
        }
    }

    fn phrase(self) -> &'static str {
        match self {
            Self::Required => "Required value",
            Self::Invalid | Self::TypeInvalid => "Invalid value",
            Self::NotSupported => "Unsupported value",
            Self::NotFound => "Not found",
            Self::Duplicate => "Duplicate value",
            Self::Forbidden => "Forbidden",
            Self::TooLong => "Too long",
            Self::TooMany => "Too many",
            Self::Internal => "Internal error",
        }
    }
}

/// Displayed as `spec.replicas: Invalid value: -1: must not be negative`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldError {
    pub fault: Fault,
    pub path: String,
    /// The offending value as JSON, where it may be shown.
    pub shown: Option<String>,
    pub detail: String,
}

impl FieldError {
    /// An error that shows no value. `detail` may be empty.
    pub fn new(fault: Fault, path: impl Into<String>, detail: impl fmt::Display) -> Self {
        Self { fault, path: path.into(), shown: None, detail: detail.to_string() }
    }

    /// The commonest error.
    pub fn invalid(path: impl Into<String>, value: impl Into<Value>, detail: impl fmt::Display) -> Self {
        Self::new(Fault::Invalid, path, detail).showing(&value.into())
    }

    /// `value` is none of `supported`.
    pub fn not_supported(path: impl Into<String>, value: impl Into<Value>, supported: &[&str]) -> Self {
        let quoted: Vec<String> = supported.iter().map(|each| format!("{each:?}")).collect();
        Self::new(Fault::NotSupported, path, format_args!("supported values: {}", quoted.join(", ")))
            .showing(&value.into())
    }

    /// Adds the offending value to the message.
    pub fn showing(mut self, value: &Value) -> Self {
        let mut json = value.to_string();
        if let Some((cut, _)) = json.char_indices().nth(MAX_SHOWN_CHARS) {
            json.replace_range(cut.., "...");
        }
        self.shown = Some(json);
        self
    }

    /// The message without the path.
    pub fn message(&self) -> String {
        let parts = [self.fault.phrase(), self.shown.as_deref().unwrap_or_default(), &self.detail];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message())
    }
}
