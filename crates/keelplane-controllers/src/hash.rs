//! The hashes that tell one version of a pod template from another, in names and labels.

use keelplane_object::{Text, Value, json};

/// What stands for each decimal digit. With no vowels, a hash spells no word.
const DIGITS: [char; 10] = ['4', '5', '6', '7', '8', '9', 'b', 'c', 'd', 'f'];

/// The hash of a pod template. Each count of collisions gives another.
pub(crate) fn template_hash(template: &Value, collisions: i64) -> Text {
    hash(&json::to_vec(template), collisions)
}

/// 32-bit FNV-1, as Kubernetes hashes a StatefulSet's revisions, so that theirs have the same names here.
pub(crate) fn hash(bytes: &[u8], collisions: i64) -> Text {
    let step = |sum: u32, &byte: &u8| sum.wrapping_mul(0x0100_0193) ^ u32::from(byte);
    let sum = bytes.iter().chain(collisions.to_string().as_bytes()).fold(0x811c_9dc5, step);
    sum.to_string().bytes().map(|digit| DIGITS[usize::from(digit - b'0')]).collect()
}
