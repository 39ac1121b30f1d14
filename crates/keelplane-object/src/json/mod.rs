//! JSON as Go reads and writes it.
//!
//! The codec is our own because clients see Go's habits: broken Unicode is replaced instead of refused, repeated
//! keys are reported with their path, and some fields keep their exact spelling.

mod parse;
#[cfg(test)]
mod tests;
mod verbatim;
mod write;

pub(crate) use parse::parse_raw;
pub use parse::{MAX_DEPTH, Parsed, SyntaxError, parse, parse_untyped, parse_with};
pub use verbatim::Verbatim;
pub use write::{to_vec, write, write_pretty, write_str};

/// The length of the longest prefix that stands for itself inside a JSON string.
fn plain_prefix(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xFF;
    // Sets the high bit of the first byte that is below `limit`, and of none before it.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);

    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let special = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if special != 0 {
            return index * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
}
