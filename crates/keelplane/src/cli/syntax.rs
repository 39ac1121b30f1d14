//! Values as Go's flags spell them, and words as a shell does.

use std::time::Duration;

use keelplane_object::time::GoDuration;

pub(super) fn boolean(text: &str) -> Result<bool, &'static str> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("expected true or false"),
    }
}

pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    GoDuration::parse(text).ok().and_then(|parsed| parsed.to_std()).ok_or("expected a duration such as 90s or 1h30m")
}

/// `text` as one word of a POSIX shell.
pub(super) fn shell_word(text: &str) -> String {
    if text.chars().all(|character| character.is_ascii_alphanumeric() || "/._-".contains(character)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
