//! The policies that end a Job early, in failure or in success.

use std::collections::HashSet;

use keelplane_object::{Fault, Value, check::Field, names};

use super::indexes::Indexes;

const MAX_RULES: usize = 20;
const MAX_PATTERNS: usize = 20;
const MAX_EXIT_CODES: usize = 255;
const MAX_INDEXES_BYTES: usize = 64 * 1024;

/// Checks the `podFailurePolicy` of a JobSpec.
pub(super) fn validate_failure(spec: Field) {
    let pod = spec.value().at("template.spec");
    let containers = ["containers", "initContainers"].into_iter().flat_map(|list| pod[list].items());
    let containers: HashSet<&str> = containers.map(|container| container["name"].text()).collect();
    for rule in spec.field("podFailurePolicy").field("rules").max_items(MAX_RULES).items() {
        let action = rule.field("action").required().one_of(&["Count", "FailIndex", "FailJob", "Ignore"]);
        let is_possible = action.text() != "FailIndex" || spec.value().has("backoffLimitPerIndex");
        action.must(is_possible, "requires the backoffLimitPerIndex to be set");

        let (codes, patterns) = (rule.field("onExitCodes"), rule.field("onPodConditions"));
        rule.must(codes.is_set() == patterns.value().is_empty(), "needs one of onExitCodes and onPodConditions");
        validate_exit_codes(codes.optional(), &containers);
        for pattern in patterns.max_items(MAX_PATTERNS).items() {
            pattern.field("type").is(names::qualified_name);
            pattern.field("status").one_of(&["False", "True", "Unknown"]);
        }
    }
}

fn validate_exit_codes(requirement: Field, containers: &HashSet<&str>) {
    let operator = requirement.field("operator").required().one_of(&["In", "NotIn"]);
    let container = requirement.field("containerName").optional();
    container.must(containers.contains(container.text()), "must name a container or init container of the template");

    let codes = requirement.field("values").max_items(MAX_EXIT_CODES);
    codes.must(!codes.value().is_empty(), "at least one value is required");
    codes.must(codes.value().items().is_sorted_by_key(Value::int), "must be ordered");
    let mut seen = HashSet::new();
    for code in codes.items() {
        code.distinct_by(code.int(), &mut seen);
        code.must(code.int() != 0 || operator.text() != "In", "must not be 0 for the In operator");
    }
}

/// Checks a `successPolicy`. Without `completions`, which is reported elsewhere, indexes have no upper bound.
pub(super) fn validate_success(policy: Field, completions: Option<i64>) {
    let completions = completions.unwrap_or(i32::MAX.into());
    for rule in policy.field("rules").required().max_items(MAX_RULES).items() {
        let (indexes, count) = (rule.field("succeededIndexes").optional(), rule.field("succeededCount").optional());
        rule.when(!indexes.is_set() && !count.is_set())
            .fault(Fault::Required, "at least one of succeededCount or succeededIndexes must be specified");
        let listed = Indexes::check(indexes.max_length(MAX_INDEXES_BYTES), completions).count();
        count.at_least(0).must(count.int() <= completions, "must be less than or equal to completions");
        count.when(indexes.is_set()).must(count.int() <= listed, "must not exceed the number of succeededIndexes");
    }
}
