//! APIService: who serves one version of a group, and where it ranks in discovery.

use keelplane_object::{Value, check::Field, names, value};

use super::{ALWAYS_AVAILABLE, AVAILABLE};
use crate::{Column, Habits, Kind, Strategy, webhook_client};

const MAX_GROUP_PRIORITY: i64 = 20_000;
const MAX_VERSION_PRIORITY: i64 = 1_000;

pub(super) fn kind() -> Kind {
    Kind::cluster_wide("apiregistration.k8s.io/v1", "APIService", "apiservices")
        .categories(&["api-extensions"])
        .name_rule(names::path_segment)
        .habits(Habits { update_needs_version: true, takes_any_finalizer: true, ..Habits::default() })
        .strategy(ApiService)
        .status_alone(Status)
        .columns([
            Column::name(),
            Column::of("Service", "The Service that its requests go to.", service_cell),
            Column::of("Available", "Whether its requests can be answered.", availability_cell),
            Column::age(),
        ])
}

struct ApiService;

impl Strategy for ApiService {
    fn default(&self, object: &mut Value) {
        webhook_client::default(object.object_mut("spec"));
    }

    fn prepare_create(&self, object: &mut Value) {
        if object.at("spec.service").is_null() {
            let (reason, message) = ALWAYS_AVAILABLE;
            let available = value!({
                "type": AVAILABLE,
                "status": "True",
                "reason": reason,
                "message": message,
                "lastTransitionTime": object.at("metadata.creationTimestamp"),
            });
            object.object_mut("status").array_mut("conditions").push(available);
        }
    }

    fn validate(&self, object: Field) {
        let spec = object.field("spec");
        let (group, version) = (spec.field("group"), spec.field("version"));
        let expected = format!("{}.{}", version.text(), group.text());
        for name in ["generateName", "name"].map(|name| object.field("metadata").field(name).optional()) {
            name.when(names::path_segment(name.text()).is_ok())
                .must(name.text() == expected, format_args!("must be `spec.version+\".\"+spec.group`: {expected:?}"));
        }
        group.when(version.text() != "v1").required_because("only v1 may have an empty group");
        group.optional().is(names::dns_subdomain);
        version.is(names::dns_1035_label);
        for (name, most) in [("groupPriorityMinimum", MAX_GROUP_PRIORITY), ("versionPriority", MAX_VERSION_PRIORITY)] {
            let priority = spec.field(name);
            priority.must((1..=most).contains(&priority.int()), format_args!("must be positive and less than {most}"));
        }
        validate_connection(spec);
    }
}

fn validate_connection(spec: Field) {
    let (service, bundle, skip) = (spec.field("service"), spec.field("caBundle"), spec.field("insecureSkipTLSVerify"));
    let (has_bundle, skips) = (!bundle.text().is_empty(), skip.value().is_true());
    if service.is_set() {
        webhook_client::validate_service(service);
        skip.must(!(skips && has_bundle), "may not be true if caBundle is present");
    } else {
        bundle.confidential().must(!has_bundle, "local APIServices may not have a caBundle");
        skip.must(!skips, "local APIServices may not have insecureSkipTLSVerify");
    }
}

struct Status;

impl Strategy for Status {
    fn unowned(&self) -> Option<&'static [&'static str]> {
        Some(&["metadata", "spec"])
    }

    fn validate(&self, object: Field) {
        for condition in object.field("status").field("conditions").items() {
            condition.field("status").one_of(&["True", "False", "Unknown"]);
        }
    }
}

fn service_cell(object: &Value) -> String {
    match object.at("spec.service") {
        Value::Null => "Local".into(),
        service => format!("{}/{}", service["namespace"].text(), service["name"].text()),
    }
}

fn availability_cell(object: &Value) -> String {
    let condition = object.at("status.conditions").items().iter().find(|each| each["type"] == AVAILABLE);
    match condition.map(|found| (found["status"].text(), found["reason"].text())) {
        None => "Unknown".into(),
        Some((status @ "True", _) | (status, "")) => status.into(),
        Some((status, reason)) => format!("{status} ({reason})"),
    }
}
