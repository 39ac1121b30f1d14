//! The rules. Each reports only if it is broken, and returns the field for the next.

use std::{collections::HashSet, fmt::Display, hash::Hash, ops::RangeInclusive};

use super::{Field, NameRule};
use crate::{Fault, FieldError};

impl<'a> Field<'a> {
    /// The field is there, and is not `""` or `[]`. If it is missing, the rest of the chain is silenced.
    pub fn required(self) -> Self {
        self.required_because("")
    }

    /// [`Self::required`], with an explanation.
    pub fn required_because(self, why: impl Display) -> Self {
        let is_missing = self.value().is_empty() && self.value().as_map().is_none();
        self.when(is_missing).fault(Fault::Required, why);
        self.when(!is_missing)
    }

    /// Like [`Self::required`], but an empty value will do.
    pub fn present(self) -> Self {
        self.when(!self.is_set()).fault(Fault::Required, "");
        self.optional()
    }

    /// The field is not there.
    pub fn absent(self, why: impl Display) -> Self {
        self.optional().forbidden(why);
        self
    }

    /// The field is not there, or is `""`, `[]` or `{}`.
    pub fn empty(self, why: impl Display) -> Self {
        self.when(!self.value().is_empty()).forbidden(why);
        self
    }

    /// Those of these fields that are there, with their names: the members of a union that were chosen.
    pub fn chosen<'n>(self, names: &'n [&'static str]) -> impl Iterator<Item = (&'static str, Self)> + use<'a, 'n> {
        names.iter().filter(move |name| self.value().has(name)).map(move |&name| (name, self.field(name)))
    }

    /// A rule with no name of its own: the value is invalid unless `holds`.
    pub fn must(self, holds: bool, why: impl Display) -> Self {
        self.when(!holds).invalid(why);
        self
    }

    /// The text has a syntax, such as those in [`crate::names`].
    pub fn is(self, syntax: NameRule) -> Self {
        for flaw in self.flaws(self.text(), syntax) {
            self.report(|path| self.showing(FieldError::new(Fault::Invalid, path, flaw), self.text()));
        }
        self
    }

    /// A map key has a syntax. Keys are shown even where values are confidential.
    pub fn key_is(self, key: &str, syntax: NameRule) -> Self {
        for flaw in self.flaws(key, syntax) {
            self.report(|path| FieldError::invalid(path, key, flaw));
        }
        self
    }

    /// The text is one of `supported`.
    pub fn one_of(self, supported: &[&str]) -> Self {
        self.when(!supported.contains(&self.text()))
            .report(|path| self.showing(FieldError::not_supported(path, "", supported), self.text()));
        self
    }

    /// The number is `least` or more.
    pub fn at_least(self, least: i64) -> Self {
        self.must(self.int() >= least, format_args!("must be greater than or equal to {least}"))
    }

    /// The number is `most` or less.
    pub fn at_most(self, most: i64) -> Self {
        self.must(self.int() <= most, format_args!("must be less than or equal to {most}"))
    }

    /// The number is within `range`.
    pub fn in_range(self, range: RangeInclusive<i64>) -> Self {
        let why = format_args!("must be between {} and {}, inclusive", range.start(), range.end());
        self.must(range.contains(&self.int()), why)
    }

    /// The number is that of a port.
    pub fn port(self) -> Self {
        self.in_range(1..=65535)
    }

    /// The number is above 0.
    pub fn positive(self) -> Self {
        self.must(self.int() > 0, "must be greater than 0")
    }

    /// What the field holds, which comes to `size` bytes, is within `most`.
    pub fn max_total_bytes(self, size: usize, most: usize) -> Self {
        self.when(size > most).fault(Fault::TooLong, format_args!("may not be more than {most} bytes"));
        self
    }

    /// The text has at most so many bytes.
    pub fn max_length(self, most: usize) -> Self {
        self.max_total_bytes(self.text().len(), most)
    }

    /// The list or map has at most so many items.
    pub fn max_items(self, most: usize) -> Self {
        let count = self.value().items().len() + self.value().entries().len();
        self.when(count > most).report(|path| {
            FieldError::new(Fault::TooMany, path, format_args!("must have at most {most} items")).showing(&count.into())
        });
        self
    }

    /// The text is not among those `seen` so far, which it joins.
    pub fn distinct(self, seen: &mut HashSet<&'a str>) -> Self {
        self.distinct_by(self.text(), seen)
    }

    /// Like [`Self::distinct`], for a value that is known by `key`.
    pub fn distinct_by<K: Eq + Hash>(self, key: K, seen: &mut HashSet<K>) -> Self {
        self.when(!self.is_silenced && !seen.insert(key)).refuse(Fault::Duplicate);
        self
    }

    /// A fault that needs no words besides the value, such as `Duplicate` or `NotFound`.
    pub fn refuse(self, fault: Fault) -> Self {
        self.report(|path| self.showing(FieldError::new(fault, path, ""), self.value()))
    }

    /// An update leaves the field as it was.
    pub fn immutable(self) -> Self {
        self.must(!self.is_changed(), "field is immutable")
    }

    /// A silenced field is not looked at: an absent name would break most syntaxes, and flaws cost an allocation.
    fn flaws(self, text: &str, syntax: NameRule) -> impl Iterator<Item = &'static str> {
        let flaws = if self.is_silenced { None } else { syntax(text).err() };
        flaws.into_iter().flatten()
    }
}
