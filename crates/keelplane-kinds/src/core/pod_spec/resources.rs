//! The names and amounts of resources, and the requests and limits of containers and pods.

use std::collections::HashSet;

use keelplane_object::{FieldError, Value, check::Field, names, quantity::Quantity};

use super::claims;
use crate::pod::{self, Side};

const HUGE_PAGES: &str = "hugepages-";

/// What a container may ask for without a domain, besides huge pages.
pub(crate) const COMPUTE: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// The objects that a quota may count without a domain.
const COUNTED: [&str; 9] = [
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];

/// Whether Kubernetes itself defines the resource.
pub(crate) fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

/// Whether it is another's resource, such as `example.com/gpu`. A quota must be able to name its requests.
pub(crate) fn is_extended(name: &str) -> bool {
    !is_native(name) && !name.starts_with("requests.") && names::qualified_name(&["requests.", name].concat()).is_ok()
}

pub(crate) fn is_huge_pages(name: &str) -> bool {
    name.starts_with(HUGE_PAGES)
}

/// Whether a request may be less than its limit.
pub(crate) fn may_overcommit(name: &str) -> bool {
    is_native(name) && !is_huge_pages(name)
}

/// Rounds each amount of a resource list up to thousandths.
pub(crate) fn round(list: &mut Value) {
    for amount in list.as_map_mut().into_iter().flat_map(|list| list.values_mut()) {
        // In its normal spelling, only an amount with one of these can be finer.
        if amount.text().contains(['u', 'n', 'e', 'E', '.'])
            && let Ok(exact) = amount.text().parse::<Quantity>()
        {
            *amount = exact.round_up_to_milli().into();
        }
    }
}

/// Checks the name of any resource.
pub(crate) fn name(at: Field, name: &str) {
    if at.passes(|at| _ = at.key_is(name, names::qualified_name)) && !name.contains('/') && !is_standard(name) {
        at.holding(&name.into()).invalid("must be a standard resource type or fully qualified");
    }
}

/// Checks the name of a resource that a container asks for.
pub(crate) fn container_name(at: Field, resource: &str) {
    if COMPUTE.contains(&resource) {
        return;
    }
    name(at, resource);
    if !resource.contains('/') && !is_huge_pages(resource) {
        at.holding(&resource.into()).invalid("must be a standard resource for containers");
    } else if !is_native(resource) && !is_extended(resource) {
        at.holding(&resource.into()).invalid("doesn't follow extended resource name standard");
    }
}

/// Checks an amount of the resource `name`.
pub(crate) fn quantity(amount: Field, name: &str) {
    amount.non_negative_quantity();
    if COUNTED.contains(&name) || is_extended(name) {
        // As in Kubernetes, this also refuses an amount whose thousandths do not fit in 64 bits.
        amount.must(amount.quantity().milli_value() % 1000 == 0, "must be an integer");
    }
}

/// Checks what a pod costs besides its containers. Kubernetes judges it, and reports it, as a container's limits.
pub(crate) fn overhead(list: Field) {
    if list.is_set() {
        validate_amounts(list.field("limits").holding(list.value()), container_name);
        validate_huge_pages_have_company(list, [list.value()]);
    }
}

pub(super) fn validate_container(requirements: Field, claims: &HashSet<&str>) {
    validate_requirements(requirements, container_name, claims);
}

/// Checks `spec.resources`, which must have room for the containers.
pub(super) fn validate_pod_level(spec: Field, claims: &HashSet<&str>) {
    let requirements = spec.field("resources");
    if !requirements.is_set() {
        return;
    }
    if spec.value()["os"]["name"] == "windows" {
        requirements.forbidden("may not be set for a windows pod");
        return;
    }
    requirements.field("claims").absent("claims may not be set for Resources at pod-level");
    validate_requirements(requirements, pod_level_name, claims);

    for (side, list) in [(Side::Requests, "requests"), (Side::Limits, "limits")] {
        let totals = pod::of_containers(spec.value(), side);
        for (name, amount) in requirements.field(list).entries() {
            if let Some(total) = totals.get(name).filter(|_| side == Side::Requests || is_huge_pages(name)) {
                let why = format_args!("must be greater than or equal to aggregate container {list} of {total}");
                amount.must(amount.quantity() >= *total, why);
            }
        }
    }
    let pod_limits = requirements.field("limits");
    for container in requirements.holding(spec.value()).field("containers").items() {
        for (name, limit) in container.holding(&container.value()["resources"]["limits"]).entries() {
            let most = pod_limits.key(name);
            limit.field("limits").holding(limit.value()).when(most.is_set()).must(
                limit.quantity() <= most.quantity(),
                format_args!("must be less than or equal to pod limits of {}", most.text()),
            );
        }
    }
}

/// Whether the name needs no domain.
pub(crate) fn is_standard(name: &str) -> bool {
    let requested = name.strip_prefix("requests.").unwrap_or(name);
    COMPUTE.contains(&name.strip_prefix("limits.").unwrap_or(requested))
        || requested == "storage"
        || is_huge_pages(requested)
        || COUNTED.contains(&name)
}

fn pod_level_name(at: Field, resource: &str) {
    if at.passes(|at| name(at, resource)) && !matches!(resource, "cpu" | "memory") && !is_huge_pages(resource) {
        at.report(|path| FieldError::not_supported(path, resource, &["cpu", HUGE_PAGES, "memory"]));
    }
}

fn validate_requirements(requirements: Field, check_name: fn(Field, &str), claims: &HashSet<&str>) {
    let (limits, requests) = (requirements.field("limits"), requirements.field("requests"));
    validate_amounts(limits, check_name);
    validate_amounts(requests, check_name);
    for (name, request) in requests.value().entries() {
        let (request, limit) = (requests.holding(request), limits.holding(&limits.value()[name.as_str()]));
        if !may_overcommit(name) {
            limit.required_because("Limit must be set for non overcommitable resources");
        }
        if !limit.is_set() || limit.text() == request.text() {
            continue;
        }
        let (ordering, limit) = (request.quantity().cmp(&limit.quantity()), limit.text());
        if may_overcommit(name) {
            request.must(ordering.is_le(), format_args!("must be less than or equal to {name} limit of {limit}"));
        } else {
            request.must(ordering.is_eq(), format_args!("must be equal to {name} limit of {limit}"));
        }
    }
    validate_huge_pages_have_company(requirements, [limits.value(), requests.value()]);
    claims::validate_uses(requirements.field("claims"), claims);
}

fn validate_amounts(list: Field, check_name: fn(Field, &str)) {
    for (name, amount) in list.entries() {
        check_name(amount, name);
        quantity(amount, name);
        if let Some(size) = name.strip_prefix(HUGE_PAGES) {
            let size = size.parse::<Quantity>().ok().and_then(|size| size.as_i64()).filter(|size| *size > 0);
            let is_whole_pages = size.is_some_and(|size| amount.quantity().value() % size == 0);
            amount.must(is_whole_pages, format_args!("is not positive integer multiple of {name:.320}"));
        }
    }
}

fn validate_huge_pages_have_company<const N: usize>(at: Field, lists: [&Value; N]) {
    let has = |wanted: fn(&str) -> bool| lists.iter().flat_map(|list| list.entries()).any(|(name, _)| wanted(name));
    if has(is_huge_pages) && !has(|name| matches!(name, "cpu" | "memory")) {
        at.forbidden("HugePages require cpu or memory");
    }
}
