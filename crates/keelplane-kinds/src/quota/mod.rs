//! What an object uses of a ResourceQuota.
//!
//! All of this is pure, so that admission, which charges one object, and a recount of a whole namespace agree.

mod claims;
mod pods;
mod services;

use std::collections::BTreeMap;

use keelplane_object::{GroupResource, Text, Value, format_text, quantity::Quantity, time::Time};

/// Amounts, by the names that a quota gives them.
pub type Usage = BTreeMap<Text, Quantity>;

/// Core resources that a quota may count by their bare name, as well as by `count/NAME`.
const BARE_COUNTS: [&str; 6] =
    ["configmaps", "persistentvolumeclaims", "replicationcontrollers", "resourcequotas", "secrets", "services"];

/// Measures the objects of one resource.
pub struct Evaluator {
    rules: &'static dyn Rules,
    /// The names under which each object counts as one.
    counts: Vec<Text>,
}

/// What a resource uses besides its number of objects.
trait Rules: Sync {
    fn tracks(&self, _name: &str) -> bool {
        false
    }

    fn add_usage(&self, _object: &Value, _now: Time, _usage: &mut Usage) {}

    fn is_in_scope(&self, _object: &Value, _scope: Scope) -> bool {
        false
    }

    fn is_charged_for_update(&self, _subresource: &str, _object: &Value, _old: &Value) -> bool {
        false
    }

    fn omits(&self, _object: &Value, _name: &str) -> bool {
        false
    }
}

/// A resource that is only counted.
struct Counted;

impl Rules for Counted {}

impl Evaluator {
    /// `None` for a resource that no quota covers.
    pub fn of(resource: &GroupResource) -> Option<Self> {
        let rules: &dyn Rules = match (resource.group.as_str(), resource.name.as_str()) {
            ("" | "events.k8s.io", "events") => return None,
            ("", "pods") => &pods::Pods,
            ("", "services") => &services::Services,
            ("", "persistentvolumeclaims") => &claims::VolumeClaims,
            ("resource.k8s.io", "resourceclaims") => &claims::DeviceClaims,
            _ => &Counted,
        };
        let mut counts = vec![format_text!("count/{resource}")];
        if resource.group.is_empty() && BARE_COUNTS.contains(&resource.name.as_str()) {
            counts.push(resource.name.clone());
        }
        Some(Self { rules, counts })
    }

    /// Whether these objects can use the amount of this name.
    pub fn tracks(&self, name: &str) -> bool {
        self.counts.iter().any(|count| count == name) || self.rules.tracks(name)
    }

    /// What one object uses.
    pub fn usage(&self, object: &Value, now: Time) -> Usage {
        let mut usage = self.counts.iter().map(|name| (name.clone(), Quantity::from(1))).collect();
        self.rules.add_usage(object, now, &mut usage);
        usage
    }

    /// Whether an object is in all of a quota's scopes.
    pub fn is_in_scope(&self, object: &Value, quota: &Value) -> bool {
        let plain = quota["spec"]["scopes"].texts().map(|name| Scope { name, operator: "Exists", values: Value::NULL });
        let selected = quota.at("spec.scopeSelector.matchExpressions").items().iter().map(|expression| Scope {
            name: expression["scopeName"].text(),
            operator: expression["operator"].text(),
            values: &expression["values"],
        });
        plain.chain(selected).all(|scope| self.rules.is_in_scope(object, scope))
    }

    /// Whether this update can raise what the object uses.
    pub fn is_charged_for_update(&self, subresource: &str, object: &Value, old: &Value) -> bool {
        self.rules.is_charged_for_update(subresource, object, old)
    }

    /// Whether the object leaves out an amount that it must state once a quota caps it.
    pub fn omits(&self, object: &Value, name: &str) -> bool {
        self.rules.omits(object, name)
    }
}

/// One condition of a quota on the objects that it covers.
#[derive(Clone, Copy)]
struct Scope<'a> {
    name: &'a str,
    operator: &'a str,
    values: &'a Value,
}

impl Scope<'_> {
    /// Whether an object of this class, or of none, is selected.
    fn selects(self, class: Option<&str>) -> bool {
        let is_listed = self.values.texts().any(|value| Some(value) == class);
        match self.operator {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => class.is_some(),
            _ => class.is_none(),
        }
    }
}
