//! What decoding has to say about a body. Nothing here quotes a value, which may be a Secret's.

use std::fmt::{self, Display};

use keelplane_object::json::SyntaxError;

/// How many notices one body can give rise to.
pub const MAX_NOTICES: usize = 100;

/// How many characters of a field's path a message shows.
const MAX_PATH: usize = 1024;

/// Something that decoding overlooked, and that `fieldValidation` makes a warning or an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The path of a field that the schema does not have. It was dropped.
    Unknown(String),
    /// The path of a key that was sent twice.
    Duplicate(String),
}

impl Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown(path) => write!(f, "unknown field {path:?}"),
            Self::Duplicate(path) => write!(f, "duplicate field {path:?}"),
        }
    }
}

/// Why a body is not an object of the schema.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error(transparent)]
    Json(#[from] SyntaxError),
    #[error("{0}")]
    Yaml(String),
    #[error("invalid protobuf: {0}")]
    Protobuf(&'static str),
    /// The document is well formed, but the value at `path` does not fit. The root's path is empty.
    #[error("{}: {problem}", if path.is_empty() { "the body" } else { path })]
    Value { path: String, problem: String },
}

/// Where a value stands, kept on the stack so that it costs nothing until it is shown.
#[derive(Clone, Copy)]
pub(crate) enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    pub(crate) fn error(&self, problem: impl Display) -> DecodeError {
        DecodeError::Value { path: self.shown(), problem: problem.to_string() }
    }

    pub(crate) fn note_unknown(&self, notices: &mut Vec<Notice>) {
        if notices.len() < MAX_NOTICES {
            notices.push(Notice::Unknown(self.shown()));
        }
    }

    pub(crate) fn shown(&self) -> String {
        self.to_string().chars().take(MAX_PATH).collect()
    }
}

impl Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = std::iter::successors(Some(self), |path| match path {
            Path::Root => None,
            Path::Key(parent, _) | Path::Index(parent, _) => Some(parent),
        });
        steps.collect::<Vec<_>>().into_iter().rev().try_for_each(|step| match step {
            Path::Root => Ok(()),
            Path::Key(Path::Root, key) => f.write_str(key),
            Path::Key(_, key) => write!(f, ".{key}"),
            Path::Index(_, index) => write!(f, "[{index}]"),
        })
    }
}
