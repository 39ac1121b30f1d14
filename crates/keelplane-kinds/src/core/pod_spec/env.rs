//! A container's environment.

use keelplane_object::{
    check::{self, Field},
    names::{self, Flaws},
};

use crate::core::downward;

/// The fields of a pod that a variable can hold, besides one label or one annotation.
const POD_FIELDS: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

pub(super) fn validate(container: Field) {
    for variable in container.field("env").items() {
        variable.field("name").required().is(names::relaxed_env_var_name);
        if variable.value().has("valueFrom") {
            validate_source(variable.field("valueFrom"), variable.value().has("value"));
        }
    }
    let imports = container.field("envFrom");
    for import in imports.items() {
        import.field("prefix").optional().is(names::relaxed_env_var_name);
        let mut count = 0;
        for (_, source) in import.chosen(&["configMapRef", "secretRef"]) {
            source.field("name").required().is(name_or_prefix);
            count += 1;
        }
        imports.holding(import.value()).must(count == 1, "must specify exactly one of `configMapRef` and `secretRef`");
    }
}

fn validate_source(source: Field, has_value: bool) {
    let mut count = 0;
    for (name, reference) in source.chosen(&["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"]) {
        match name {
            "fieldRef" => downward::field_ref(reference, &POD_FIELDS),
            "resourceFieldRef" => downward::resource_field_ref(reference),
            _ => {
                reference.field("name").is(names::dns_subdomain);
                reference.field("key").required().is(names::config_key);
            }
        }
        count += 1;
    }
    if count == 0 {
        source.invalid("must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`");
    } else if has_value {
        source.invalid("may not be specified when `value` is not empty");
    } else if count > 1 {
        source.invalid("may not have more than one field specified at a time");
    }
}

/// Kubernetes judges the names in `envFrom` as it does a `generateName`, so they may end in a dash.
fn name_or_prefix(name: &str) -> Result<(), Flaws> {
    names::dns_subdomain(&check::as_whole_name(name))
}
