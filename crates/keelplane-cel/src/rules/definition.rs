//! Judging the rules of a definition. Each function takes a schema, and the cursor on the text that it came from.

use std::cmp::Reverse;

use keelplane_object::{
    Fault, FieldError, Value,
    check::{Field, Report},
};
use keelplane_schema::{ListType, Rule, Schema};

use super::{Edge, Node, children, compile::Scope, field_path, object::Walk, rules};
use crate::{
    Budget,
    estimate::bounds::{max_children, max_per_request},
};

const VALIDATIONS: &str = "x-kubernetes-validations";
const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];
const LINE_BREAKS: [char; 2] = ['\n', '\r'];

/// Limits on the estimated cost of one rule over all the values that it runs on, and of all rules together.
const MAX_COST_OF_A_RULE: u64 = 10_000_000;
const MAX_COST_OF_A_SCHEMA: u64 = 100_000_000;

/// How many expressions are blamed when a schema costs too much.
const MAX_CULPRITS: usize = 4;

/// Checks what needs no compiler, and so no structural schema: messages, reasons and field paths.
pub fn check_rule_fields(schema: &Schema, source: Field) {
    for (rule, source) in rules(schema).iter().zip(source.field(VALIDATIONS).items()) {
        check_fields(schema, rule, source);
    }
    for (edge, child) in children(schema) {
        check_rule_fields(child, follow(source, &edge));
    }
}

fn check_fields(schema: &Schema, rule: &Rule, source: Field) {
    let is_blank = |text: &str| !text.is_empty() && text.trim().is_empty();
    let message = source.field("message");
    if rule.rule.trim().is_empty() {
        source.field("rule").fault(Fault::Required, "rule is not specified");
    } else if rule.message.is_empty() && rule.rule.trim().contains(LINE_BREAKS) {
        message.fault(Fault::Required, "message must be specified if rule contains line breaks");
    } else {
        message.must(!is_blank(&rule.message), "must be non-empty if specified");
        message.must(!rule.message.trim().contains(LINE_BREAKS), "must not contain line breaks");
    }
    (source.field("messageExpression").when(is_blank(&rule.message_expression)))
        .fault(Fault::Required, "messageExpression must be non-empty if specified");
    source.field("reason").optional().one_of(&REASONS);
    (source.field("fieldPath"))
        .must(!rule.field_path.contains(LINE_BREAKS), "must not contain line breaks")
        .must(field_path::resolve(&rule.field_path, schema).is_some(), "must be a valid path");
}

/// Checks that each default passes the rules on it and below it, both when it is kept and when it is new.
pub fn check_rules_on_defaults(schema: &Schema, source: Field) {
    check_defaults(schema, source, Walk { budget: &Budget::default(), ratchets: false });
}

fn check_defaults(schema: &Schema, source: Field, walk: Walk) {
    let default = schema.keywords.as_ref().and_then(|keywords| keywords.default.as_ref());
    if let Some((default, node)) = default.and_then(|default| Some((default, Node::of(schema)?))) {
        let field = source.field("default").holding(default);
        let validate = |field| _ = walk.visit(&node, schema, field, &|| false);
        if field.replacing(Some(default)).passes(validate) {
            validate(field);
        }
    }
    for (edge, child) in children(schema).iter().filter(|(edge, _)| !matches!(edge, Edge::Values)) {
        check_defaults(child, follow(source, edge), walk);
    }
}

/// Checks that the rules of a structural schema compile, and cannot cost too much.
pub fn check_rules(schema: &Schema, source: Field) {
    let mut costs = Vec::new();
    compile_all(schema, source, &Position { repeats: Some(1), unpaired_list: None }, &mut costs);

    let total = costs.iter().fold(0, |total: u64, (cost, _)| total.saturating_add(*cost));
    if total > MAX_COST_OF_A_SCHEMA {
        costs.sort_by_key(|(cost, _)| Reverse(*cost));
        for (_, path) in costs.iter().take(MAX_CULPRITS).filter(|(cost, _)| *cost >= MAX_COST_OF_A_SCHEMA / 100) {
            let why = "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema";
            source.report(|_| FieldError::new(Fault::Forbidden, path, why));
        }
        let subject = "x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema";
        check_cost(source, subject, total, MAX_COST_OF_A_SCHEMA);
    }
}

/// What the schemas above one mean for its rules.
struct Position<'a> {
    /// How many values it can have in one object, if they all set limits.
    repeats: Option<u64>,
    /// The outermost list whose items cannot be paired with old ones.
    unpaired_list: Option<Field<'a>>,
}

/// Adds the cost and the path of each expression to `costs`.
fn compile_all(schema: &Schema, source: Field, position: &Position, costs: &mut Vec<(u64, String)>) {
    // Kubernetes compiles no rule while one beside or below it is malformed.
    if !rules(schema).is_empty() && is_well_formed(schema, source.value()) {
        for (rule, at) in rules(schema).iter().zip(source.field(VALIDATIONS).items()) {
            match Scope::new(schema, rule) {
                Ok(scope) => compile(&scope, schema, rule, at, position, costs),
                Err(why) => {
                    source.field(VALIDATIONS).fault(Fault::Internal, why);
                    break;
                }
            }
        }
    }
    let is_unpaired = schema.as_list().is_some_and(|list| !matches!(list.list_type, Some(ListType::Map(_))));
    let below = Position {
        repeats: position.repeats.zip(max_children(schema)).map(|(repeats, each)| repeats.saturating_mul(each)),
        unpaired_list: position.unpaired_list.or(is_unpaired.then_some(source)),
    };
    for (edge, child) in children(schema) {
        compile_all(child, follow(source, &edge), &below, costs);
    }
}

fn is_well_formed(schema: &Schema, source: &Value) -> bool {
    Report::default().root(source, None).passes(|source| check_rule_fields(schema, source))
}

fn compile(
    scope: &Scope,
    schema: &Schema,
    rule: &Rule,
    source: Field,
    position: &Position,
    costs: &mut Vec<(u64, String)>,
) {
    let mut charge = |name, cost| {
        check_cost(source.field(name), &format!("estimated {name} cost"), cost, MAX_COST_OF_A_RULE);
        costs.push((cost, source.field(name).path()));
    };
    let compiled = scope.rule(rule).inspect_err(|why| _ = source.field("rule").invalid(why));
    if let Ok(compiled) = &compiled {
        let repeats = position.repeats.unwrap_or_else(|| max_per_request(schema));
        charge("rule", compiled.estimated_cost.saturating_mul(repeats));
        match scope.message(rule) {
            Some(Ok(message)) => charge("messageExpression", message.estimated_cost),
            Some(Err(why)) => _ = source.field("messageExpression").invalid(why),
            None => {}
        }
    }
    if !compiled.is_ok_and(|compiled| compiled.uses_old_self) {
        source.field("optionalOldSelf").optional().invalid("may not be set if oldSelf is not used in rule");
    } else if let Some(list) = position.unpaired_list {
        let why = "oldSelf cannot be used on the uncorrelatable portion of the schema";
        source.field("rule").invalid(format_args!("{why} within {}", list.path()));
    }
}

fn check_cost(field: Field, subject: &str, cost: u64, limit: u64) {
    let factor = match cost as f64 / limit as f64 {
        _ if cost <= limit => return,
        factor @ ..1.5 => format!("{factor:.6}"),
        factor @ ..=100.0 => format!("{factor:.1}"),
        _ => "more than 100".into(),
    };
    field.forbidden(format_args!(
        "{subject} exceeds budget by factor of {factor}x (the estimate assumes the largest object that the schema \
         allows, so set maxItems, maxProperties and maxLength on what rules read, and on the lists and maps above them)"
    ));
}

fn follow<'a>(source: Field<'a>, edge: &'a Edge) -> Field<'a> {
    match edge {
        Edge::Property(name) => source.field("properties").key(name),
        Edge::Items => source.field("items"),
        Edge::Values => source.field("additionalProperties"),
    }
}
