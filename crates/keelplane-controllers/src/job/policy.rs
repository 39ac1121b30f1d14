//! A Job's policies for failure and for success. In both, the first rule that matches decides.

use keelplane_kinds::Indexes;
use keelplane_object::Value;

use super::attempt::Attempt;

/// What a pod's failure means.
#[derive(PartialEq)]
pub(super) enum Action {
    Count,
    Ignore,
    FailIndex,
    /// With the message for the Job's condition.
    FailJob(String),
}

pub(super) fn on_failure(spec: &Value, pod: &Attempt) -> Action {
    let mut rules = spec.at("podFailurePolicy.rules").items().iter().enumerate();
    let action = rules.find_map(|(position, rule)| {
        let cause = exit_code_matching(&rule["onExitCodes"], pod).or_else(|| condition_matching(rule, pod))?;
        Some(match rule["action"].text() {
            "Ignore" => Action::Ignore,
            "FailIndex" => Action::FailIndex,
            "FailJob" => Action::FailJob(format!("{cause} matching FailJob rule at index {position}")),
            _ => Action::Count,
        })
    });
    action.unwrap_or(Action::Count)
}

fn exit_code_matching(wanted: &Value, pod: &Attempt) -> Option<String> {
    let must_be_listed = wanted["operator"].as_str()? == "In";
    let (container, code) = pod.run.errors.iter().find(|(container, code)| {
        wanted["containerName"].as_str().is_none_or(|name| container == name)
            && wanted["values"].items().iter().any(|listed| listed == code) == must_be_listed
    })?;
    Some(format!("Container {container} for pod {} failed with exit code {code}", pod.record.key().as_str()))
}

fn condition_matching(rule: &Value, pod: &Attempt) -> Option<String> {
    let patterns = rule["onPodConditions"].items();
    let (name, _) = pod.run.conditions.iter().find(|(name, status)| {
        patterns.iter().any(|pattern| pattern["type"] == name.as_str() && pattern["status"] == status.as_str())
    })?;
    Some(format!("Pod {} has condition {name}", pod.record.key().as_str()))
}

/// The position of the rule by which these indexes are enough for success.
pub(super) fn success_rule(spec: &Value, completed: &Indexes) -> Option<usize> {
    spec.at("successPolicy.rules").items().iter().position(|rule| {
        let listed = rule["succeededIndexes"].as_str().map(|text| Indexes::below(text, spec["completions"].int()));
        let reached = listed.as_ref().map_or(completed.count(), |listed| listed.count_shared(completed));
        let needed = rule["succeededCount"].as_i64().into_iter().chain(listed.as_ref().map(Indexes::count)).min();
        completed.count() > 0 && needed.is_some_and(|needed| reached >= needed)
    })
}
