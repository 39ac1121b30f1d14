//! Running the rules over an object.
//!
//! A rule runs wherever its field is present. One that mentions `oldSelf` also needs an old value, unless it has
//! `optionalOldSelf`. Any other rule is *ratcheted*: if an update leaves its value as it was, a failure only warns.

use std::{cell::LazyCell, fmt::Display, ops::ControlFlow};

use keelplane_object::{Fault, FieldError, Value, check::Field};
use keelplane_schema::{Rule, Schema, Type as Shape, custom};

use super::{
    Edge, Node,
    compile::{Compiled, Expression},
    field_path, rules,
};
use crate::{Budget, Datum, Error};

/// How Kubernetes spells the path of the whole object.
pub(super) const ROOT: &str = "<nil>";

/// A longer result of `messageExpression` is not used.
const MAX_MESSAGE_BYTES: usize = 5 << 10;

pub(super) fn validate(root: &Node, schema: &Schema, object: Field) {
    _ = Walk { budget: &Budget::default(), ratchets: true }.visit(root, schema, object, &|| false);
}

/// A walk breaks off when a limit is reached.
#[derive(Clone, Copy)]
pub(super) struct Walk<'b> {
    pub(super) budget: &'b Budget,
    pub(super) ratchets: bool,
}

impl Walk<'_> {
    /// A value that has no old one is unchanged if what holds it is.
    pub(super) fn visit(
        self,
        node: &Node,
        schema: &Schema,
        field: Field,
        is_parent_unchanged: &dyn Fn() -> bool,
    ) -> ControlFlow<()> {
        if !field.is_set() {
            return ControlFlow::Continue(());
        }
        let is_unchanged = LazyCell::new(|| match field.old() {
            Some(_) => self.ratchets && custom::is_unchanged(schema, field),
            None => is_parent_unchanged(),
        });
        let is_unchanged = || *is_unchanged;

        let compiled = node.compiled.get_or_init(|| rules(schema).iter().map(|it| Compiled::new(schema, it)).collect());
        for (rule, compiled) in rules(schema).iter().zip(compiled) {
            let trial = Trial { rule, schema, field, budget: self.budget };
            match compiled {
                Ok(compiled) => trial.run(compiled, &is_unchanged)?,
                Err(why) => trial.blame(format_args!("rule compile error: {why}")),
            }
        }
        for (edge, child) in &node.children {
            let visit = |schema, field| self.visit(child, schema, field, &is_unchanged);
            match (edge, &schema.ty) {
                (Edge::Property(name), _) => {
                    schema.declared(name).into_iter().try_for_each(|it| visit(it, field.property(name)))?
                }
                (_, Shape::List(list)) => {
                    custom::correlated_items(list, field).try_for_each(|it| visit(&list.items, it))?
                }
                (_, Shape::Map(map)) => field.entries().try_for_each(|(_, entry)| visit(&map.values, entry))?,
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }
}

/// One rule on one value.
#[derive(Clone, Copy)]
struct Trial<'a> {
    rule: &'a Rule,
    schema: &'a Schema,
    field: Field<'a>,
    budget: &'a Budget,
}

impl<'a> Trial<'a> {
    fn run(self, compiled: &'a Compiled, is_unchanged: &dyn Fn() -> bool) -> ControlFlow<()> {
        let (is_transition, is_optional) = (compiled.rule.uses_old_self, self.rule.optional_old_self == Some(true));
        if is_transition && !is_optional && self.old().is_none() {
            return ControlFlow::Continue(());
        }
        match self.evaluate(&compiled.rule, is_optional) {
            Ok(result) if result.as_bool() == Some(true) => return ControlFlow::Continue(()),
            Ok(_) => {}
            Err(error) => return self.give_up(&error),
        }
        // Kubernetes gives the message a plain `oldSelf`, even where its type is optional.
        let computed = match compiled.message.as_ref().map(|message| self.evaluate(message, false)) {
            Some(Err(error)) if error.is_fatal() => return self.give_up(&error),
            outcome => outcome.and_then(Result::ok),
        };
        let computed = computed.as_ref().and_then(Datum::as_str).map(str::trim);
        let failure =
            self.failure(computed.filter(|it| (1..=MAX_MESSAGE_BYTES).contains(&it.len()) && !it.contains('\n')));
        if !is_transition && is_unchanged() {
            self.field.warn_plainly(failure);
        } else {
            self.field.report(|_| failure);
        }
        ControlFlow::Continue(())
    }

    fn old(self) -> Option<&'a Value> {
        self.field.old().filter(|old| !old.is_null())
    }

    fn evaluate(self, expression: &'a Expression, is_old_optional: bool) -> Result<Datum<'a>, Error> {
        let view = |value| Datum::of(value, Some(self.schema));
        let new = view(self.field.value());
        let old = LazyCell::new(|| match self.old().map(view).transpose()? {
            old if is_old_optional => Ok(Datum::optional(old)),
            old => old.ok_or_else(|| Error::failed("no such attribute(s): oldSelf")),
        });
        let bindings = |variable| if variable == expression.old_self { (*old).clone() } else { new.clone() };
        expression.program.run(&bindings, self.budget)
    }

    /// Reports that the rule has no answer.
    fn give_up(self, error: &Error) -> ControlFlow<()> {
        let (rule, stopping) = (self.summary(), "no further validation rules will be run");
        self.blame(match error {
            Error::Failed(why) => format!("{why} evaluating rule: {rule}"),
            Error::NoOverload => format!("'{error}': an operator or function got the wrong types for rule: {rule}"),
            Error::CostLimit => format!("'{error}': {stopping} due to call cost exceeds limit for rule: {rule}"),
            Error::MemoryLimit => format!("'{error}': {stopping} after rule: {rule}"),
            Error::OutOfBudget => format!("{error}, {stopping}"),
        });
        if error.is_fatal() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn blame(self, why: impl Display) {
        self.field.report(|_| FieldError::invalid(self.path(None), self.type_name(), why));
    }

    fn failure(self, computed_message: Option<&str>) -> FieldError {
        let path = self.path(field_path::resolve(&self.rule.field_path, self.schema));
        let message = match computed_message {
            None if self.rule.message.is_empty() => format!("failed rule: {}", self.summary()),
            message => message.unwrap_or(self.summary()).into(),
        };
        match self.rule.reason.as_deref() {
            Some("FieldValueForbidden") => FieldError::new(Fault::Forbidden, path, message),
            Some("FieldValueRequired") => FieldError::new(Fault::Required, path, message),
            Some("FieldValueDuplicate") => {
                FieldError::new(Fault::Duplicate, path, "").showing(&self.type_name().into())
            }
            _ => FieldError::invalid(path, self.type_name(), message),
        }
    }

    fn summary(self) -> &'a str {
        if self.rule.message.is_empty() { self.rule.rule.trim() } else { self.rule.message.trim() }
    }

    fn path(self, below: Option<String>) -> String {
        let parts = [self.field.path()].into_iter().chain(below).filter(|part| !part.is_empty());
        parts.reduce(|path, below| path + "." + &below).unwrap_or_else(|| ROOT.into())
    }

    /// Errors show the schema's `type` in place of the value.
    fn type_name(self) -> &'static str {
        match self.schema.ty {
            Shape::Bool => "boolean",
            Shape::Int32 | Shape::Int64 => "integer",
            Shape::Number => "number",
            Shape::String => "string",
            Shape::List(_) => "array",
            Shape::Map(_) | Shape::Struct(_) => "object",
            _ => "",
        }
    }
}
