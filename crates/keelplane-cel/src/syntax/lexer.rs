//! From text to tokens.

use super::quoted;
use crate::{error::Flaw, val::Val};

/// Longer ones come before their prefixes.
const SYMBOLS: [&str; 24] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "(", ")", "[", "]", "{", "}", ".", ",", "-", "!", "?", ":", "+", "*",
    "/", "%",
];

#[derive(Clone)]
pub(super) enum Token<'t> {
    Name(&'t str),
    Symbol(&'static str),
    /// Without its sign, which decides whether it fits.
    Int(u64),
    Literal(Val<'static>),
    End,
}

/// Each token with its byte offset. The last is [`Token::End`].
pub(super) fn tokens(source: &str) -> Result<Vec<(usize, Token<'_>)>, Flaw> {
    let mut tokens = Vec::new();
    let mut rest = skip_blanks(source);
    while !rest.is_empty() {
        let at = source.len() - rest.len();
        tokens.push((at, token(&mut rest).map_err(|why| Flaw::new(at, format_args!("Syntax error: {why}")))?));
        rest = skip_blanks(rest);
    }
    tokens.push((source.len(), Token::End));
    Ok(tokens)
}

fn skip_blanks(mut text: &str) -> &str {
    while text.trim_ascii_start().starts_with("//") {
        text = text.trim_ascii_start().split_once('\n').map_or("", |(_comment, rest)| rest);
    }
    text.trim_ascii_start()
}

fn token<'t>(rest: &mut &'t str) -> Result<Token<'t>, &'static str> {
    if let Some(literal) = quoted::take(rest) {
        return literal.map(Token::Literal);
    }
    if starts_with_digit(rest.strip_prefix('.').unwrap_or(rest)) {
        return number(rest).ok_or("this number is out of range");
    }
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
        *rest = &rest[symbol.len()..];
        return Ok(Token::Symbol(symbol));
    }
    Ok(match take_while(rest, |c| c.is_ascii_alphanumeric() || c == '_') {
        "" => return Err("this character has no meaning here"),
        "in" => Token::Symbol("in"),
        "true" => Token::Literal(Val::Bool(true)),
        "false" => Token::Literal(Val::Bool(false)),
        "null" => Token::Literal(Val::Null),
        name => Token::Name(name),
    })
}

fn number(rest: &mut &str) -> Option<Token<'static>> {
    let start = *rest;
    let radix = if start.strip_prefix("0x").is_some_and(|it| it.starts_with(|c: char| c.is_ascii_hexdigit())) {
        *rest = &start[2..];
        16
    } else {
        10
    };
    let digits = take_while(rest, |c| c.is_digit(radix));
    if radix == 10 && take_fraction_and_exponent(rest) {
        let double: f64 = start[..start.len() - rest.len()].parse().ok()?;
        return double.is_finite().then_some(Token::Literal(Val::Double(double)));
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    let Some(after) = rest.strip_prefix(['u', 'U']) else { return Some(Token::Int(magnitude)) };
    *rest = after;
    Some(Token::Literal(Val::Uint(magnitude)))
}

/// Says whether there was either.
fn take_fraction_and_exponent<'t>(rest: &mut &'t str) -> bool {
    let length = rest.len();
    let after_digits = |text: &'t str| starts_with_digit(text).then(|| text.trim_start_matches(char_is_digit));
    *rest = rest.strip_prefix('.').and_then(after_digits).unwrap_or(rest);
    let exponent = rest.strip_prefix(['e', 'E']).map(|it| it.strip_prefix(['+', '-']).unwrap_or(it));
    *rest = exponent.and_then(after_digits).unwrap_or(rest);
    rest.len() < length
}

fn char_is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(char_is_digit)
}

fn take_while<'t>(rest: &mut &'t str, belongs: impl Fn(char) -> bool) -> &'t str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
    taken
}
