//! Identifiers, encodings and numbers with check digits.

use super::spells;

/// The version and variant digits of a UUID. Each of its dashes may be left out.
pub(super) fn uuid_marks(text: &str) -> Option<(u32, u32)> {
    if !spells!(text, "[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}") {
        return None;
    }
    let mut digits = text.chars().filter_map(|digit| digit.to_digit(16));
    Some((digits.nth(12)?, digits.nth(3)?))
}

/// Padded, and not empty.
pub(super) fn is_base64(text: &str) -> bool {
    text.len().is_multiple_of(4) && spells!(text, "[A-Za-z0-9+/]+={0,2}")
}

pub(super) fn is_rgb_color(text: &str) -> bool {
    let is_level = |level: &str| level.parse::<u8>().is_ok_and(|number| number.to_string() == level);
    let levels = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')')).unwrap_or_default();
    levels.split(',').count() == 3 && levels.split(',').map(str::trim_ascii).all(is_level)
}

pub(super) fn is_isbn10(text: &str) -> bool {
    let code = without_separators(text);
    let digits = code.chars().map(|digit| digit.to_digit(10).unwrap_or(10));
    spells!(&code, "[0-9]{9}[0-9X]") && digits.zip(1..).map(|(digit, weight)| digit * weight).sum::<u32>() % 11 == 0
}

pub(super) fn is_isbn13(text: &str) -> bool {
    let code = without_separators(text);
    let weighted = digits(&code).zip([1, 3].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    spells!(&code, "[0-9]{13}") && weighted.sum::<u32>() % 10 == 0
}

/// The number of a known issuer, which passes Luhn's test. Anything may stand between the digits.
pub(super) fn is_credit_card(text: &str) -> bool {
    let number: String = text.chars().filter(char::is_ascii_digit).collect();
    let starts = |prefixes: &str| prefixes.split(' ').any(|prefix| number.starts_with(prefix));
    let is_issued = match number.len() {
        13 => starts("4"),
        14 => starts("300 301 302 303 304 305 36 38"),
        15 => starts("34 37 1800 2131"),
        16 => starts("35 4 51 52 53 54 55 6011 65"),
        _ => false,
    };
    let weighted = digits(&number).rev().zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    is_issued && weighted.map(|product| product / 10 + product % 10).sum::<u32>() % 10 == 0
}

fn without_separators(text: &str) -> String {
    text.replace(|sign: char| sign == '-' || sign.is_ascii_whitespace(), "")
}

fn digits(text: &str) -> impl DoubleEndedIterator<Item = u32> {
    text.chars().filter_map(|digit| digit.to_digit(10))
}
