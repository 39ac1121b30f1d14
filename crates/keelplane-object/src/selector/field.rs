//! Field selectors: `metadata.name=a,status.phase!=Failed`.
//!
//! White space counts as text, and empty terms are skipped. In a value, `\`, `,` and `=` are escaped with `\`.

use std::fmt;

use super::{SelectorError, cursor::Cursor};
use crate::Text;

const ESCAPED: [&str; 3] = ["\\", ",", "="];

/// Selects objects by their fields. The default selects all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldSelector {
    terms: Vec<FieldTerm>,
}

/// A field, and the value that it must have or, if `negated`, must not have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldTerm {
    pub field: Text,
    pub value: Text,
    pub negated: bool,
}

impl FieldSelector {
    /// Reads the terms. Whether a kind has their fields is for the caller to check.
    pub fn parse(text: &str) -> Result<Self, SelectorError> {
        let mut cursor = Cursor::new("field", text)?;
        let mut terms = Vec::new();
        loop {
            cursor.take_while(|c| c == ',');
            if cursor.rest().is_empty() {
                break;
            }
            cursor.check_room(terms.len())?;
            terms.push(term(&mut cursor)?);
        }
        // Kubernetes drops a term that is nothing but its operator.
        terms.retain(|term| !term.field.is_empty() || !term.value.is_empty());
        Ok(Self { terms })
    }

    /// Narrows it to the objects whose `field` is `value`.
    pub fn require(&mut self, field: &str, value: &str) {
        self.terms.push(FieldTerm { field: field.into(), value: value.into(), negated: false });
    }

    /// Whether it selects every object.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// The terms, as they were written.
    pub fn terms(&self) -> &[FieldTerm] {
        &self.terms
    }

    /// The terms, for giving their fields other names.
    pub fn terms_mut(&mut self) -> &mut [FieldTerm] {
        &mut self.terms
    }

    /// The value that every selected object has in `field`, if a term fixes one.
    pub fn exact(&self, field: &str) -> Option<&str> {
        self.terms.iter().find(|term| !term.negated && term.field == field).map(|term| term.value.as_str())
    }

    /// Whether it selects the object whose fields `field` looks up. An absent field counts as empty.
    pub fn matches<'a>(&self, field: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.terms.iter().all(|term| (term.value == field(&term.field).unwrap_or_default()) != term.negated)
    }
}

fn term(cursor: &mut Cursor) -> Result<FieldTerm, SelectorError> {
    let start = *cursor;
    let field = cursor.take_while(|c| c != '=' && c != ',');
    if !cursor.eat("=") {
        return Err(start.expected("field=value or field!=value"));
    }
    let (field, negated) = field.strip_suffix('!').map_or((field, false), |field| (field, true));
    if !negated {
        cursor.eat("=");
    }
    Ok(FieldTerm { field: field.into(), value: value(cursor)?, negated })
}

fn value(cursor: &mut Cursor) -> Result<Text, SelectorError> {
    let mut value = Text::default();
    loop {
        value.push_str(cursor.take_while(|c| !matches!(c, '\\' | ',' | '=')));
        if cursor.rest().starts_with('=') {
            return Err(cursor.error("'=' in a value must be written '\\='"));
        }
        if !cursor.eat("\\") {
            return Ok(value);
        }
        let escaped = ESCAPED.into_iter().find(|symbol| cursor.eat(symbol));
        value.push_str(escaped.ok_or_else(|| cursor.expected("'\\', ',' or '=' after a backslash"))?);
    }
}

impl fmt::Display for FieldSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, FieldTerm { field, value, negated }) in self.terms.iter().enumerate() {
            let value = ESCAPED.iter().fold(value.to_string(), |text, each| text.replace(each, &format!("\\{each}")));
            write!(f, "{}{field}{}{value}", if index == 0 { "" } else { "," }, if *negated { "!=" } else { "=" })?;
        }
        Ok(())
    }
}
