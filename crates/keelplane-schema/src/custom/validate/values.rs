//! OpenAPI's keywords, with ratcheting.

use keelplane_object::{Fault, FieldError, Map, Value, check::Field};

use super::{findings::Findings, numbers::is_whole};
use crate::{
    Keywords, Schema, SchemaRef, Type,
    custom::{
        correlate::{OldItems, same},
        keywords::Junctors,
    },
    error::Path,
};

pub(super) fn validate(schema: &Schema, field: Field) {
    let check = |old| Place { value: field.value(), old, path: &Path::Root }.ratcheted(schema);
    // Pairing values with their old ones is only worth its cost once there is a fault to forgive.
    let mut findings = check(None);
    if !findings.is_valid() && field.is_update() {
        findings = check(field.old());
    }
    findings.report(field);
}

#[derive(Clone, Copy)]
struct Place<'a> {
    value: &'a Value,
    old: Option<&'a Value>,
    path: &'a Path<'a>,
}

impl Place<'_> {
    fn ratcheted(self, schema: &Schema) -> Findings {
        let mut findings = self.check(schema);
        if !findings.is_valid() && self.old.is_some_and(|old| same(schema, self.value, old)) {
            findings.forgive();
        }
        findings
    }

    fn check(self, schema: &Schema) -> Findings {
        let mut findings = Findings::default();
        let Some(keywords) = schema.keywords.as_deref() else { return findings };
        findings.progress = weight(self.value, keywords);
        if !has_type(self.value, schema, keywords) {
            self.mistyped(type_name(schema, keywords), self.value.type_name(), &mut findings);
        }
        if let Some(junctors) = keywords.junctors.as_ref().filter(|_| !self.value.is_null()) {
            self.junctors(junctors, &mut findings);
        }
        match (self.value, &keywords.range) {
            (Value::String(text), _) => self.string(text, keywords, &mut findings),
            (Value::Int(_) | Value::Float(_), Some(range)) => range.check(self.value, self.path, &mut findings),
            (Value::Array(items), _) => self.array(items, schema, keywords, &mut findings),
            (Value::Object(map), _) => self.object(map, schema, keywords, &mut findings),
            _ => {}
        }
        if !schema.allowed.is_empty() && !schema.allowed.iter().any(|allowed| is_member(self.value, allowed)) {
            let spell = |allowed: &Value| allowed.as_str().map_or_else(|| allowed.to_string(), String::from);
            let supported: Vec<String> = schema.allowed.iter().map(spell).collect();
            let supported: Vec<&str> = supported.iter().map(String::as_str).collect();
            findings.add(FieldError::not_supported(self.path.shown(), self.value, &supported));
        }
        findings
    }

    fn mistyped(self, wanted: &str, found: &str, findings: &mut Findings) {
        let complaint = format_args!("must be of type {wanted}: \"{found:.512}\"");
        findings.in_body(Fault::TypeInvalid, self.path, &found.into(), complaint);
    }

    /// Of length and pattern, only the first fault is reported.
    fn string(self, text: &str, keywords: &Keywords, findings: &mut Findings) {
        let length = || text.chars().count();
        if let Some(most) = keywords.max_length.filter(|&most| exceeds(length(), most)) {
            let unit = if most == 1 { "byte" } else { "bytes" };
            findings.add(FieldError::new(
                Fault::TooLong,
                self.path.shown(),
                format_args!("may not be more than {most} {unit}"),
            ));
        } else if let Some(least) = keywords.min_length.filter(|&least| falls_short(length(), least)) {
            findings.in_body(
                Fault::Invalid,
                self.path,
                self.value,
                format_args!("should be at least {least} chars long"),
            );
        } else if let Some(pattern) = keywords.pattern.as_ref().filter(|pattern| !pattern.matches(text)) {
            findings.in_body(Fault::Invalid, self.path, self.value, format_args!("should match '{}'", pattern.text));
        }
        if keywords.format_check.is_some_and(|has_format| !has_format(text)) {
            self.mistyped(&keywords.format, text, findings);
        }
    }

    fn array(self, items: &[Value], schema: &Schema, keywords: &Keywords, findings: &mut Findings) {
        if let Some(list) = schema.as_list() {
            let old_items = self.old.and_then(|old| OldItems::index(list, old));
            for (index, value) in items.iter().enumerate() {
                let old = old_items.as_ref().and_then(|old| old.find(value));
                findings.merge(Place { value, old, path: &Path::Index(self.path, index) }.ratcheted(&list.items));
            }
        }
        self.count(items.len(), (keywords.min_items, keywords.max_items), "items", findings);
    }

    fn object(self, map: &Map, schema: &Schema, keywords: &Keywords, findings: &mut Findings) {
        self.count(map.len(), (keywords.min_properties, keywords.max_properties), "properties", findings);
        for (key, value) in map.iter() {
            if let Some(schema) = schema.declared(key) {
                let old = self.old.and_then(|old| old.get(key));
                findings.merge(Place { value, old, path: &Path::Key(self.path, key) }.ratcheted(schema));
            } else if keywords.additional_properties == Some(false) {
                let path = self.path.shown();
                findings.add(FieldError::invalid(
                    &path,
                    key,
                    format_args!("{path}.{key:.512} in body is a forbidden property"),
                ));
            }
        }
        for name in keywords.required.iter().filter(|name| !map.contains_key(name)) {
            findings.add(FieldError::new(Fault::Required, Path::Key(self.path, name).shown(), ""));
        }
    }

    fn count(self, count: usize, (least, most): (Option<i64>, Option<i64>), things: &str, findings: &mut Findings) {
        if let Some(least) = least.filter(|&least| falls_short(count, least)) {
            findings.in_body(
                Fault::Invalid,
                self.path,
                &count.into(),
                format_args!("should have at least {least} {things}"),
            );
        }
        if let Some(most) = most.filter(|&most| exceeds(count, most)) {
            let unit = if most == 1 { "item" } else { "items" };
            let fault =
                FieldError::new(Fault::TooMany, self.path.shown(), format_args!("must have at most {most} {unit}"));
            findings.add(fault.showing(&count.into()));
        }
    }

    fn junctors(self, junctors: &Junctors, findings: &mut Findings) {
        if !junctors.any_of.is_empty() {
            let (passes, closest) = self.alternatives(&junctors.any_of, 1);
            if passes == 0 {
                findings.of_junctor(self.path, "must validate at least one schema (anyOf)");
            }
            findings.merge(closest);
        }
        if !junctors.one_of.is_empty() {
            let (passes, closest) = self.alternatives(&junctors.one_of, usize::MAX);
            if passes != 1 {
                let found = if passes == 0 { "none valid".into() } else { format!("{passes} valid alternatives") };
                findings.of_junctor(
                    self.path,
                    format_args!("must validate one and only one schema (oneOf). Found {found}"),
                );
            }
            findings.merge(closest);
        }
        let mut failures = 0;
        for outcome in junctors.all_of.iter().map(|branch| self.check(branch)) {
            failures += usize::from(!outcome.is_valid());
            findings.merge(outcome);
        }
        if failures > 0 {
            let none = if failures == junctors.all_of.len() { ". None validated" } else { "" };
            findings.of_junctor(self.path, format_args!("must validate all the schemas (allOf){none}"));
        }
        if junctors.not.as_ref().is_some_and(|branch| self.check(branch).is_valid()) {
            findings.of_junctor(self.path, "must not validate the schema (not)");
        }
    }

    /// How many branches pass, up to `enough`, and the findings of the first that does, or else of the closest.
    fn alternatives(self, branches: &[SchemaRef], enough: usize) -> (usize, Findings) {
        let (mut passes, mut best) = (0, Findings::default());
        for outcome in branches.iter().map(|branch| self.check(branch)) {
            let is_valid = outcome.is_valid();
            if passes == 0 && (is_valid || outcome.progress > best.progress) {
                best = outcome;
            }
            passes += usize::from(is_valid);
            if passes == enough {
                break;
            }
        }
        (passes, best)
    }
}

fn has_type(value: &Value, schema: &Schema, keywords: &Keywords) -> bool {
    let has_format = keywords.format_check.is_some();
    let is_numeric = matches!(schema.ty, Type::Int64 | Type::Number | Type::IntOrString);
    match (value, &schema.ty) {
        (Value::Null, _) => keywords.nullable || keywords.untyped,
        // Kubernetes lets a format stand in for the type, and then takes an array for a string of bytes.
        (Value::String(_) | Value::Array(_), _) if has_format && !is_numeric => true,
        _ if keywords.untyped => !has_format,
        (Value::Float(number), Type::Int64 | Type::IntOrString) => is_whole(*number),
        (Value::Int(_) | Value::Float(_), _) => is_numeric,
        (Value::Bool(_), ty) => matches!(ty, Type::Bool),
        (Value::String(_), ty) => matches!(ty, Type::String | Type::IntOrString),
        (Value::Array(_), ty) => matches!(ty, Type::List(_)),
        (Value::Object(_) | Value::Raw(_), ty) => matches!(ty, Type::Map(_) | Type::Struct(_)),
    }
}

fn type_name<'a>(schema: &Schema, keywords: &'a Keywords) -> &'a str {
    match schema.ty {
        _ if keywords.untyped => &keywords.format,
        Type::Bool => "boolean",
        Type::Int64 => "integer",
        Type::Number => "number",
        Type::String => "string",
        Type::IntOrString => "integer,string",
        Type::List(_) => "array",
        _ => "object",
    }
}

/// Kubernetes ranks alternatives by how many of its validators ran, which is this many for one value.
fn weight(value: &Value, keywords: &Keywords) -> usize {
    let has_format = usize::from(keywords.format_check.is_some());
    match value {
        Value::Null => 1,
        Value::Bool(_) => 4 + has_format,
        Value::String(_) => 5 + 3 * has_format,
        Value::Object(_) | Value::Raw(_) => 5 + has_format,
        Value::Int(_) | Value::Float(_) | Value::Array(_) => 6 + has_format,
    }
}

/// A number is converted to the type of the member. Null is in no `enum`, even one that lists it.
fn is_member(value: &Value, member: &Value) -> bool {
    match (value, member) {
        (Value::Null, _) => false,
        (Value::Float(number), Value::Int(member)) => *number as i64 == *member,
        (Value::Int(number), Value::Float(member)) => *number as f64 == *member,
        _ => value == member,
    }
}

fn exceeds(count: usize, most: i64) -> bool {
    usize::try_from(most).ok().is_none_or(|most| count > most)
}

fn falls_short(count: usize, least: i64) -> bool {
    usize::try_from(least).is_ok_and(|least| count < least)
}
