//! What a configuration must be before it can be merged.
//!
//! Other writes drop unknown fields, but an apply refuses them, since its manager would come to own what is not there.
//! Null is allowed anywhere. Whatever else may be wrong shows when the merged object is validated.

use keelplane_object::{Meta, Status, Value};
use keelplane_schema::{Schema, Type};

use super::{
    shape::{Parts, Shape},
    step::Step,
};

struct Flaw {
    /// Innermost first.
    path: Vec<Step>,
    problem: String,
}

pub(super) fn configuration(shape: Shape, config: &Value) -> Result<(), Status> {
    if config.metadata().has("managedFields") {
        return Err(Status::bad_request("metadata.managedFields must be nil"));
    }
    check(shape, config).map_err(|Flaw { path, problem }| {
        let path: String = path.iter().rev().map(Step::to_string).collect();
        Status::bad_request(format_args!("failed to create typed patch object: {path:.1024}: {problem:.1024}"))
    })
}

fn check(shape: Shape, value: &Value) -> Result<(), Flaw> {
    let Some(schema) = shape.schema else { return Ok(()) };
    if let Some(expected) = unmet_type(schema, value) {
        return Err(Flaw::new(format!("expected {expected}, got {}", value.type_name())));
    }
    match (value, &schema.ty) {
        (Value::Object(map), Type::Struct(_) | Type::Map(_)) => map.iter().try_for_each(|(name, value)| {
            let field = shape.field(name);
            let outcome = match field.is_declared || shape.takes_any_field() {
                true => check(field, value),
                false => Err(Flaw::new("field not declared in schema".into())),
            };
            outcome.map_err(|flaw| flaw.within(Step::Field(name.clone())))
        }),
        (Value::Array(items), Type::List(_)) => {
            let is_divided = matches!(shape.parts(value), Parts::Items(_));
            for (index, item) in items.iter().enumerate() {
                let identified = if is_divided { check_identity(shape, item) } else { Ok(()) };
                let outcome = identified.and_then(|()| check(shape.item(), item));
                outcome.map_err(|flaw| flaw.within(Step::Item(format!("i:{index}"))))?;
            }
            if is_divided && items.len() > 1 { check_uniqueness(shape, items) } else { Ok(()) }
        }
        _ => Ok(()),
    }
}

fn check_identity(list: Shape, item: &Value) -> Result<(), Flaw> {
    let keys = list.keys();
    if item.is_null() {
        Err(Flaw::new("an item of a set or a keyed list may not be null".into()))
    } else if !keys.is_empty() && keys.iter().all(|name| list.key(item, name).is_none()) {
        Err(Flaw::new(format!("the item omits all key fields {keys:?}")))
    } else {
        Ok(())
    }
}

fn check_uniqueness(list: Shape, items: &[Value]) -> Result<(), Flaw> {
    match list.sorted(items).windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(Flaw::new(format!("duplicate entries for key {}", pair[0].0))),
        None => Ok(()),
    }
}

fn unmet_type(schema: &Schema, value: &Value) -> Option<&'static str> {
    let keywords = schema.keywords.as_deref();
    let (expected, is_met) = match schema.ty {
        _ if value.is_null() || keywords.is_some_and(|keywords| keywords.untyped) => return None,
        Type::Bool => ("boolean", value.as_bool().is_some()),
        Type::Int32 | Type::Int64 | Type::Number => ("number", value.as_f64().is_some()),
        // Kubernetes leaves a string with a format to validation.
        Type::String if keywords.is_none_or(|keywords| keywords.format.is_empty()) => {
            ("string", value.as_str().is_some())
        }
        Type::List(_) => ("array", value.as_array().is_some()),
        Type::Struct(_) | Type::Map(_) => ("object", value.as_map().is_some()),
        _ => return None,
    };
    (!is_met).then_some(expected)
}

impl Flaw {
    fn new(problem: String) -> Self {
        Self { path: Vec::new(), problem }
    }

    fn within(mut self, step: Step) -> Self {
        self.path.push(step);
        self
    }
}
