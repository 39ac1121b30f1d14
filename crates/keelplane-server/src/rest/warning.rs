//! `Warning` headers.

use http::{HeaderMap, HeaderValue, header};

/// The characters that the warnings of one answer may take together. Past that, each is cut and the last are dropped.
const MAX_TOTAL: usize = 4 * 1024;
/// The characters that are left of a warning when it is cut.
const MAX_CUT: usize = 256;

/// Adds a header for each warning that can be one.
pub(super) fn attach(headers: &mut HeaderMap, warnings: &[String]) {
    let warnings = warnings.iter().filter(|text| !text.is_empty() && !text.contains(char::is_control));
    let total: usize = warnings.clone().map(|text| text.chars().count()).sum();
    let longest = if total > MAX_TOTAL { MAX_CUT } else { MAX_TOTAL };
    let mut written = 0;
    for text in warnings {
        let cut: String = text.chars().take(longest).collect();
        let quoted = cut.replace('\\', r"\\").replace('"', r#"\""#);
        if let Ok(value) = HeaderValue::try_from(format!("299 - \"{quoted}\"")) {
            headers.append(header::WARNING, value);
        }
        written += cut.chars().count();
        if written >= MAX_TOTAL {
            break;
        }
    }
}
