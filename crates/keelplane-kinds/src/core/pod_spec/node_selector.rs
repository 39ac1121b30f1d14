//! NodeSelector: the nodes that a pod, a volume or a device can be on.

use keelplane_object::{Fault, check::Field, names};

/// Labels that nodes no longer get: each with the release that deprecated it, and its successor.
const DEPRECATED_LABELS: [(&str, &str, &str); 5] = [
    ("beta.kubernetes.io/arch", "1.14", "kubernetes.io/arch"),
    ("beta.kubernetes.io/instance-type", "1.17", "node.kubernetes.io/instance-type"),
    ("beta.kubernetes.io/os", "1.14", "kubernetes.io/os"),
    ("failure-domain.beta.kubernetes.io/region", "1.17", "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", "1.17", "topology.kubernetes.io/zone"),
];

/// Checks a NodeSelector, if there is one.
pub(crate) fn validate(selector: Field) {
    let terms = selector.optional().field("nodeSelectorTerms");
    for term in terms.required_because("must have at least one node selector term").items() {
        validate_term(term);
        for value in label_values(term) {
            value.is(names::label_value);
        }
    }
}

/// Checks all of a term but the values that it looks for in labels, which a mere preference may get wrong.
pub(super) fn validate_term(term: Field) {
    for requirement in term.field("matchExpressions").items() {
        let (operator, values) = (requirement.field("operator"), requirement.field("values"));
        match operator.text() {
            "In" | "NotIn" => values.required_because("must be specified when `operator` is 'In' or 'NotIn'"),
            "Exists" | "DoesNotExist" => {
                values.empty("may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
            }
            "Gt" | "Lt" => single(values, operator),
            _ => operator.invalid("not a valid selector operator: use In, NotIn, Exists, DoesNotExist, Gt or Lt"),
        };
        requirement.field("key").is(names::qualified_name);
    }
    for requirement in term.field("matchFields").items() {
        let [key, operator, values] = ["key", "operator", "values"].map(|name| requirement.field(name));
        match operator.text() {
            "In" | "NotIn" => single(values, operator),
            _ => operator.invalid("not a valid selector operator: use In or NotIn"),
        };
        let is_name = key.text() == "metadata.name";
        key.must(is_name, "not a valid field selector key: use metadata.name");
        for value in values.when(is_name).items() {
            value.is(names::dns_subdomain);
        }
    }
}

/// Warns of the deprecated labels in a term.
pub(crate) fn warn_of_term(term: Field) {
    for requirement in term.field("matchExpressions").items() {
        let key = requirement.field("key");
        warn_of_label(key, key.text());
    }
}

/// Warns if `key` is a deprecated label of nodes.
pub(crate) fn warn_of_label(at: Field, key: &str) {
    if key == "node-role.kubernetes.io/master" {
        at.warn("use \"node-role.kubernetes.io/control-plane\" instead");
    } else if let Some((_, release, successor)) = DEPRECATED_LABELS.iter().find(|(label, ..)| *label == key) {
        at.warn(format_args!("{key} is deprecated since v{release}; use \"{successor}\" instead"));
    }
}

/// The label of nodes that has taken the place of a deprecated one.
pub(crate) fn successor(key: &str) -> Option<&'static str> {
    DEPRECATED_LABELS.iter().find(|(label, ..)| *label == key).map(|&(.., successor)| successor)
}

/// The values that a term looks for in labels.
pub(super) fn label_values(term: Field) -> impl Iterator<Item = Field> {
    term.field("matchExpressions").items().flat_map(|requirement| requirement.field("values").items())
}

fn single<'a>(values: Field<'a>, operator: Field) -> Field<'a> {
    let why = format_args!("must be a single value when `operator` is '{}'", operator.text());
    values.when(values.value().items().len() != 1).fault(Fault::Required, why)
}
