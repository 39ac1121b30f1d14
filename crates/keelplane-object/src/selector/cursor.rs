//! A place in the text of a selector, from which the three parsers read and report.

use std::fmt::Display;

use super::{MAX_LENGTH, MAX_TERMS, SelectorError};

/// Being `Copy`, a cursor also serves as a bookmark for an error that is found later.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    language: &'static str,
    text: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(language: &'static str, text: &'a str) -> Result<Self, SelectorError> {
        if text.len() > MAX_LENGTH {
            let problem = format!("it is {} bytes long, and the limit is {MAX_LENGTH}", text.len());
            return Err(SelectorError { language, problem });
        }
        Ok(Self { language, text, rest: text })
    }

    pub(super) fn rest(&self) -> &'a str {
        self.rest
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// Steps over white space, and returns the place after it.
    pub(super) fn skip_space(&mut self) -> Self {
        self.take_while(is_space);
        *self
    }

    /// Steps over `token` if it comes next.
    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    /// Steps over white space, and then over `token` if it comes next.
    pub(super) fn accept(&mut self, token: &str) -> bool {
        self.skip_space();
        self.eat(token)
    }

    /// Steps over white space and `token`.
    pub(super) fn require(&mut self, token: &str) -> Result<(), SelectorError> {
        if self.accept(token) { Ok(()) } else { Err(self.expected(format_args!("'{token}'"))) }
    }

    /// Fails if a selector with `count` terms cannot take another.
    pub(super) fn check_room(&self, count: usize) -> Result<(), SelectorError> {
        if count < MAX_TERMS { Ok(()) } else { Err(self.error(format_args!("more than {MAX_TERMS} terms"))) }
    }

    pub(super) fn expected(&self, wanted: impl Display) -> SelectorError {
        match self.rest {
            "" => self.error(format_args!("expected {wanted}, found the end")),
            rest => self.error(format_args!("expected {wanted}, found {:?}", excerpt(rest))),
        }
    }

    pub(super) fn error(&self, problem: impl Display) -> SelectorError {
        let position = self.text.chars().count() - self.rest.chars().count() + 1;
        SelectorError { language: self.language, problem: format!("at character {position}: {problem}") }
    }
}

pub(super) fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n')
}

/// As much of a user's text as a message should quote.
pub(super) fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(80)]
}
