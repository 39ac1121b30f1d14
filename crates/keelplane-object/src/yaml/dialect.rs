//! Where the syntax that Kubernetes reads is not that of YAML 1.2, which the parser implements.
//!
//! The parser's options cover some of it. Four more forms that people write are respelled where the parser stops at
//! them, and two escapes that JSON encoders write are refused, as a cluster would refuse them.

use std::iter;

use granit_parser::{ErrorKind, Options, ScanError, options};

use crate::json::MAX_DEPTH;

pub(super) fn options() -> Options {
    options! {
        bom_inside_document_as_content: true,
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
        flow_nesting_limit: MAX_DEPTH,
        block_nesting_limit: MAX_DEPTH,
    }
}

/// The same document with a standard spelling in place of `error`, if that is no error to Kubernetes.
pub(super) fn respell(text: &str, error: &ScanError) -> Option<String> {
    let (before, rest) = text.split_at_checked(error.marker().byte_offset()?)?;
    match error.kind() {
        // a: "b"# comment
        ErrorKind::CommentNotSeparated => Some([before, " ", rest].concat()),
        // args: [-f, -]
        ErrorKind::PlainScalarStartsWithDashFlowIndicator => Some([before, "'-'", rest.strip_prefix('-')?].concat()),
        // a: "it\'s"
        ErrorKind::UnknownQuotedScalarEscape => {
            let escape = escapes(rest).find(|escape| escape.starts_with('\''))?;
            Some([text[..text.len() - escape.len()].strip_suffix('\\')?, escape].concat())
        }
        // Tabs that indent the lines between brackets.
        ErrorKind::TabInBlockIndentation => {
            let above = before.trim_end();
            let in_brackets = above.ends_with(['[', '{', ',']) || rest.starts_with([']', '}']);
            in_brackets.then(|| [above, &before[above.len()..].replace('\t', " "), rest].concat())
        }
        _ => None,
    }
}

/// Whether double-quoted source text has `\/`, or half of a UTF-16 surrogate pair.
pub(super) fn has_json_only_escape(source: &str) -> bool {
    escapes(source).any(|escape| matches!(escape.as_bytes(), [b'/', ..] | [b'u', b'd' | b'D', b'8'..=b'f', ..]))
}

/// What follows each backslash that is not itself escaped.
fn escapes(mut rest: &str) -> impl Iterator<Item = &str> {
    iter::from_fn(move || {
        let (_, escape) = rest.split_once('\\')?;
        rest = escape.strip_prefix('\\').unwrap_or(escape);
        Some(escape)
    })
}
