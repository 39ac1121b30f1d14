//! The table columns that workloads share.

use keelplane_object::{Value, selector::LabelSelector};

use crate::Column;

/// The number at a dotted path.
pub(crate) fn count(name: &'static str, description: &'static str, path: &'static str) -> Column {
    Column::new(name, "integer", description, move |object, _| object.at(path).int().into())
}

/// `2/3`.
pub(crate) fn ready() -> Column {
    Column::of("Ready", "How many pods are ready, of those asked for.", |workload| {
        format!("{}/{}", workload.at("status.readyReplicas").int(), workload.at("spec.replicas").int())
    })
}

/// The columns of ReplicaSets and ReplicationControllers, up to the selector.
pub(crate) fn replicas() -> [Column; 7] {
    let [containers, images] = containers("spec.template.spec.containers");
    [
        Column::name(),
        count("Desired", "How many pods are asked for.", "spec.replicas"),
        count("Current", "How many pods there are.", "status.replicas"),
        count("Ready", "How many pods are ready.", "status.readyReplicas"),
        Column::age(),
        containers,
        images,
    ]
}

/// The names and the images of the containers at a dotted path.
pub(crate) fn containers(path: &'static str) -> [Column; 2] {
    let column = |name, description, key: &'static str| {
        Column::of(name, description, move |workload| {
            workload.at(path).items().iter().map(|container| container[key].text()).collect::<Vec<_>>().join(",")
        })
    };
    [
        column("Containers", "The names of each pod's containers.", "name").wide(),
        column("Images", "The images of each pod's containers.", "image").wide(),
    ]
}

/// The `LabelSelector` at a dotted path.
pub(crate) fn selector(path: &'static str) -> Column {
    let cell = move |workload: &Value| match LabelSelector::from_value(workload.at(path)) {
        Ok(selector) if selector.is_empty() => "<none>".into(),
        Ok(selector) => selector.to_string(),
        Err(_) => "<error>".into(),
    };
    Column::of("Selector", "The labels of the pods that belong to it.", cell).wide()
}

/// A plain map of labels, as `a=b,c=d`.
pub(crate) fn labels(name: &'static str, description: &'static str, path: &'static str) -> Column {
    Column::of(name, description, move |workload| {
        let pairs: Vec<_> = workload.at(path).entries().map(|(key, value)| format!("{key}={}", value.text())).collect();
        if pairs.is_empty() { "<none>".into() } else { pairs.join(",") }
    })
}
