//! From the text of a path to its steps.

use thiserror::Error;

use super::{JsonPath, Step};
use crate::{Text, Value};

const MAX_BYTES: usize = 4096;
const OPERATOR: [char; 4] = ['!', '<', '>', '='];
const ENDS_NAME: [char; 12] = [' ', '\t', '\r', '\n', '.', ',', '[', ']', '$', '@', '{', '}'];

/// Why a text is not a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[error("invalid JSONPath: {0}")]
pub struct JsonPathError(&'static str);

type Result<T> = std::result::Result<T, JsonPathError>;

pub(super) fn whole(text: &str) -> Result<JsonPath> {
    if text.len() > MAX_BYTES {
        return Err(JsonPathError("it is longer than 4096 bytes"));
    }
    path(text)
}

/// A filter's text ends at its first `)` and a subscript's at its first `]`, so neither can hold another, and the
/// recursion is shallow.
fn path(mut rest: &str) -> Result<JsonPath> {
    let mut steps = Vec::new();
    loop {
        rest = rest.trim_start_matches([' ', '@', '$']);
        // Kubernetes puts the path in braces, and uses only what the first pair holds.
        let Some(first) = rest.chars().next().filter(|&first| first != '}') else { return Ok(JsonPath(steps)) };
        if eat(&mut rest, "..") {
            if matches!(steps.last(), Some(Step::Descend)) {
                return Err(JsonPathError("'..' follows '..'"));
            }
            steps.push(Step::Descend);
            if rest.starts_with(starts_word) {
                steps.push(field(&mut rest));
            }
        } else if eat(&mut rest, ".") {
            steps.push(field(&mut rest));
        } else if eat(&mut rest, "[?(") {
            steps.push(filter(&mut rest)?);
        } else if eat(&mut rest, "[") {
            let inside;
            (inside, rest) = rest.split_once(']').ok_or(JsonPathError("a '[' is not closed"))?;
            steps.push(Step::Union(inside.split(',').map(subscript).collect::<Result<_>>()?));
        } else {
            steps.push(literal(&mut rest, first)?);
        }
    }
}

fn field(rest: &mut &str) -> Step {
    let (spelled, after) = split_unescaped(rest, |each| ENDS_NAME.contains(&each));
    *rest = after;
    if spelled == "*" { Step::Children } else { Step::Field(unescape(spelled)) }
}

fn subscript(text: &str) -> Result<JsonPath> {
    let text = text.trim_matches(' ');
    if let Some(name) = text.strip_prefix('\'').and_then(|quoted| quoted.strip_suffix('\'')) {
        // The quotes protect nothing: `['a.b']` is `.a.b`.
        return path(&format!(".{name}"));
    }
    let bound = |digits: &str| (!digits.is_empty()).then(|| digits.parse()).transpose();
    let bounds: std::result::Result<Vec<_>, _> = text.split(':').map(bound).collect();
    let step = match bounds.as_deref() {
        _ if text == "*" => Step::Slice([None; 3]),
        Ok(&[index]) => Step::Index(index.unwrap_or(0)),
        Ok(&[start, end]) => Step::Slice([start, end, None]),
        Ok(&[start, end, stride]) => Step::Slice([start, end, stride]),
        _ => return Err(JsonPathError("a subscript must be an index, a range, '*' or a name in single quotes")),
    };
    Ok(JsonPath(vec![step]))
}

fn filter(rest: &mut &str) -> Result<Step> {
    let mut quote = None;
    let (inside, after) = split_unescaped(rest, |each| {
        match (quote, each) {
            (None, '"' | '\'') => quote = Some(each),
            (Some(open), _) if open == each => quote = None,
            _ => {}
        }
        quote.is_none() && each == ')'
    });
    *rest = after.strip_prefix(")]").ok_or(JsonPathError("a filter does not end in ')]'"))?;
    if inside.contains("[?(") {
        return Err(JsonPathError("a filter holds another"));
    }
    let Some(at) = inside.find(OPERATOR) else { return path(inside).map(Step::Having) };
    let (left, after) = inside.split_at(at);
    let (operator, right) = split_unescaped(after, |each| !OPERATOR.contains(&each));
    Ok(Step::Comparing(path(left)?, operator.into(), path(right)?))
}

fn literal(rest: &mut &str, first: char) -> Result<Step> {
    let spelled;
    if let Some(quoted) = rest.strip_prefix(['"', '\'']) {
        let (spelled, after) = split_unescaped(quoted, |each| each == first);
        *rest = after.strip_prefix(first).ok_or(JsonPathError("a quotation is not closed"))?;
        Ok(Step::Literal(unescape(spelled).into()))
    } else if matches!(first, '+' | '-' | '0'..='9') {
        (spelled, *rest) = split_unescaped(rest, |each| !matches!(each, '+' | '-' | '.' | '0'..='9'));
        let number = spelled.parse().map(Value::Int).or_else(|_| spelled.parse().map(Value::Float));
        number.map(Step::Literal).map_err(|_| JsonPathError("a number is malformed"))
    } else if starts_word(first) {
        (spelled, *rest) = split_unescaped(rest, |each| ENDS_NAME.contains(&each));
        Ok(spelled.parse().map_or(Step::Word, |flag| Step::Literal(Value::Bool(flag))))
    } else {
        Err(JsonPathError("a step must start with '.' or '['"))
    }
}

fn starts_word(first: char) -> bool {
    first == '_' || first.is_alphanumeric()
}

fn eat(rest: &mut &str, token: &str) -> bool {
    rest.strip_prefix(token).map(|after| *rest = after).is_some()
}

/// Splits before the first character that `ends` takes and that no backslash protects.
fn split_unescaped(text: &str, mut ends: impl FnMut(char) -> bool) -> (&str, &str) {
    let mut is_escaped = false;
    let end = text.find(|each| {
        let was_escaped = std::mem::take(&mut is_escaped);
        is_escaped = !was_escaped && each == '\\';
        !was_escaped && ends(each)
    });
    text.split_at(end.unwrap_or(text.len()))
}

fn unescape(spelled: &str) -> Text {
    spelled.split('\\').collect()
}
