//! Regular expressions in Go's syntax, which is RE2's.
//!
//! The `regex` crate has the same semantics and nearly the same syntax, so a pattern is respelled for it. In Go, `\d`,
//! `\s`, `\w` and `\b` know only ASCII, classes neither nest nor intersect, a brace that opens no repetition is
//! itself, and there are octal escapes and `\Q...\E`. What only the crate would take is refused.

use std::sync::OnceLock;

use keelplane_object::Text;
use regex::{Regex, RegexBuilder};

/// Go's limit on [`Copies`].
const MAX_COPIES: u32 = 1000;
const TOO_MANY_COPIES: &str = "invalid repeat count: a part may be repeated 1000 times in all";

/// The limit on one compiled pattern. Counted Unicode classes, as in `\p{L}{1,253}`, take megabytes.
const MAX_COMPILED_BYTES: usize = 64 << 20;

type Outcome<T = ()> = Result<T, &'static str>;

/// Compiles a pattern as Go would read it.
pub fn go_regex(pattern: &str) -> Result<Regex, String> {
    let respelled = Speller { rest: pattern, out: String::new() }.pattern()?;
    RegexBuilder::new(&respelled).size_limit(MAX_COMPILED_BYTES).build().map_err(|error| {
        // The lines before the last draw the respelled pattern, which the author has never seen.
        error.to_string().lines().next_back().unwrap_or_default().trim_start_matches("error: ").to_owned()
    })
}

/// A `pattern` keyword, compiled when a value first meets it.
#[derive(Debug)]
pub(super) struct Pattern {
    pub(super) text: Text,
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub(super) fn new(text: &str) -> Self {
        Self { text: text.into(), compiled: OnceLock::new() }
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        self.compiled.get_or_init(|| go_regex(&self.text).ok()).as_ref().is_some_and(|regex| regex.is_match(text))
    }
}

struct Speller<'a> {
    rest: &'a str,
    out: String,
}

impl<'a> Speller<'a> {
    fn pattern(mut self) -> Outcome<String> {
        let (mut copies, mut follows_repetition) = (Copies::default(), false);
        while !self.rest.is_empty() {
            let (start, repetition) = (self.out.len(), self.repetition()?);
            match repetition {
                Some(_) if follows_repetition => return Err("invalid nested repetition operator"),
                Some(count) => copies.repeat(count)?,
                None => {
                    self.atom()?;
                    copies.note(&self.out[start..]);
                }
            }
            follows_repetition = repetition.is_some();
        }
        Ok(self.out)
    }

    /// Copies a repetition operator, if one comes next, and says how many copies of its operand it compiles to.
    fn repetition(&mut self) -> Outcome<Option<u32>> {
        let found = if self.rest.starts_with(['*', '+', '?']) { Some((1, 1)) } else { counted(self.rest)? };
        Ok(found.map(|(length, count)| {
            let is_lazy = self.rest[length..].starts_with('?');
            self.copy(length + usize::from(is_lazy));
            count
        }))
    }

    fn atom(&mut self) -> Outcome {
        if self.eat("(?") {
            self.group()?;
        } else if self.eat("[") {
            self.class()?;
        } else if self.eat(r"\Q") {
            let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            self.rest = rest;
            self.out.push_str(&regex::escape(quoted));
        } else if self.rest.starts_with(['(', ')', '|', '.', '^', '$']) {
            self.copy(1);
        } else if !self.replace(&[(r"\A", r"\A"), (r"\z", r"\z"), (r"\b", r"(?-u:\b)"), (r"\B", r"(?-u:\B)")])
            && !self.named_class()?
        {
            self.literal()?;
        }
        Ok(())
    }

    /// After `(?`. Names are dropped, since nothing refers to them and Go's rules for them differ.
    fn group(&mut self) -> Outcome {
        if self.eat("P<") || self.eat("<") {
            let name = self.take_while(usize::MAX, |letter| letter.is_ascii_alphanumeric() || letter == b'_');
            self.out.push('(');
            return if !name.is_empty() && self.eat(">") { Ok(()) } else { Err("invalid named capture") };
        }
        let flags = self.take_while(usize::MAX, |letter| b"imsU-".contains(&letter));
        if !self.rest.starts_with([':', ')']) {
            return Err("invalid or unsupported Perl syntax");
        }
        self.out.extend(["(?", flags]);
        self.copy(1);
        Ok(())
    }

    /// After `[`. The first member may be `]`.
    fn class(&mut self) -> Outcome {
        self.out.push('[');
        self.replace(&[("^", "^")]);
        loop {
            self.member()?;
            if self.replace(&[("]", "]")]) {
                return Ok(());
            }
        }
    }

    fn member(&mut self) -> Outcome {
        const POSIX: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        if let Some((name, _)) = self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
            if !POSIX.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
                return Err("invalid character class range");
            }
            self.copy(name.len() + "[::]".len());
        } else if !self.named_class()? {
            self.literal()?;
            if !self.rest.starts_with("-]") && self.replace(&[("-", "-")]) {
                self.literal()?;
            }
        }
        Ok(())
    }

    /// Writes a Perl or Unicode class, if one comes next, in a form that may also stand within brackets.
    fn named_class(&mut self) -> Outcome<bool> {
        let is_negated = self.eat(r"\P");
        if !is_negated && !self.eat(r"\p") {
            return Ok(self.replace(&[
                (r"\d", "[0-9]"),
                (r"\D", "[^0-9]"),
                (r"\s", r"[\t\n\f\r ]"),
                (r"\S", r"[^\t\n\f\r ]"),
                (r"\w", "[0-9A-Za-z_]"),
                (r"\W", "[^0-9A-Za-z_]"),
            ]));
        }
        let is_braced = self.eat("{");
        let is_negated = is_negated != (is_braced && self.eat("^"));
        let longest = if is_braced { usize::MAX } else { 1 };
        let name = self.take_while(longest, |letter| letter.is_ascii_alphabetic() || letter == b'_');
        if name.is_empty() || (is_braced && !self.eat("}")) {
            return Err("invalid character class range");
        }
        self.out.extend([if is_negated { r"\P{" } else { r"\p{" }, name, "}"]);
        Ok(true)
    }

    fn literal(&mut self) -> Outcome {
        let letter = match self.eat(r"\") {
            true => self.escaped().ok_or("invalid escape sequence")?,
            false => self.next().ok_or("missing closing ]")?,
        };
        self.out.push_str(&regex::escape(letter.encode_utf8(&mut [0; 4])));
        Ok(())
    }

    /// After a backslash.
    fn escaped(&mut self) -> Option<char> {
        let numbered = |digits, radix| char::from_u32(u32::from_str_radix(digits, radix).ok()?);
        let octal = self.take_while(3, |digit| matches!(digit, b'0'..=b'7'));
        if !octal.is_empty() {
            // A single digit would be a back reference.
            return numbered(octal, 8).filter(|_| octal == "0" || octal.len() > 1);
        }
        Some(match self.next()? {
            'x' if self.eat("{") => {
                let digits = self.take_while(usize::MAX, |digit| digit.is_ascii_hexdigit());
                numbered(digits, 16).filter(|_| self.eat("}"))?
            }
            'x' => {
                let digits = self.take_while(2, |digit| digit.is_ascii_hexdigit());
                numbered(digits, 16).filter(|_| digits.len() == 2)?
            }
            'a' => '\x07',
            'f' => '\x0C',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0B',
            sign if sign.is_ascii() && !sign.is_ascii_alphanumeric() => sign,
            _ => return None,
        })
    }

    /// Writes the replacement for whichever spelling comes next, if one does.
    fn replace(&mut self, spellings: &[(&str, &str)]) -> bool {
        let found = spellings.iter().find(|(spelling, _)| self.eat(spelling));
        self.out.extend(found.map(|(_, replacement)| *replacement));
        found.is_some()
    }

    fn copy(&mut self, length: usize) {
        let (copied, rest) = self.rest.split_at(length);
        self.out.push_str(copied);
        self.rest = rest;
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).inspect(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        let letter = letters.next();
        self.rest = letters.as_str();
        letter
    }

    /// `belongs` holds only of ASCII.
    fn take_while(&mut self, most: usize, belongs: impl Fn(u8) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.bytes().take(most).take_while(|&byte| belongs(byte)).count());
        self.rest = rest;
        taken
    }
}

/// The length and the last count of the `{n}`, `{n,}` or `{n,m}` that `text` starts with, if it does.
fn counted(text: &str) -> Outcome<Option<(usize, u32)>> {
    let Some(text) = text.strip_prefix('{') else { return Ok(None) };
    let (inside, after) = text.split_at(text.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b',')).count());
    let (least, most) = match inside.split_once(',') {
        Some((least, "")) => (least, least),
        counts => counts.unwrap_or((inside, inside)),
    };
    let is_count = |count: &str| count == "0" || (count.starts_with(|first| first > '0') && !count.contains(','));
    if !(after.starts_with('}') && is_count(least) && is_count(most)) {
        return Ok(None);
    }
    Ok(Some((inside.len() + "{}".len(), most.parse().map_err(|_| TOO_MANY_COPIES)?)))
}

/// How often the innermost part of a pattern is written out: the counts of nested repetitions multiply.
#[derive(Default)]
struct Copies {
    of_last_atom: u32,
    most_in_group: u32,
    most_in_outer_groups: Vec<u32>,
}

impl Copies {
    fn note(&mut self, atom: &str) {
        self.of_last_atom = 1;
        if atom.starts_with('(') && !atom.ends_with(')') {
            self.most_in_outer_groups.push(std::mem::take(&mut self.most_in_group));
        } else if atom == ")" {
            self.of_last_atom = self.most_in_group.max(1);
            self.most_in_group = self.most_in_group.max(self.most_in_outer_groups.pop().unwrap_or_default());
        }
    }

    fn repeat(&mut self, count: u32) -> Outcome {
        self.most_in_group = self.most_in_group.max(self.of_last_atom.saturating_mul(count));
        if self.most_in_group <= MAX_COPIES { Ok(()) } else { Err(TOO_MANY_COPIES) }
    }
}
