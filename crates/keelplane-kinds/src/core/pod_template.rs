//! PodTemplate: a description of pods, kept as an object of its own.

use keelplane_object::{Value, check::Field, time::Time};

use super::pod_spec;
use crate::{Column, Habits, Kind, Strategy};

pub(crate) fn kind() -> Kind {
    Kind::namespaced("v1", "PodTemplate", "podtemplates")
        .strategy(PodTemplate)
        .generation(&["template"])
        .habits(Habits { delete_returns_object: true, ..Habits::default() })
        .columns([
            Column::name(),
            Column::of("Containers", "The names of the containers.", |it| of_each_container(it, "name")),
            Column::of("Images", "The images of the containers.", |it| of_each_container(it, "image")),
            Column::of("Pod Labels", "The labels that the pods get.", labels),
        ])
}

struct PodTemplate;

impl Strategy for PodTemplate {
    fn default(&self, object: &mut Value) {
        pod_spec::default_template(object.object_mut("template"));
    }

    fn prepare_create(&self, object: &mut Value) {
        pod_spec::drop_disabled(object.object_mut("template").object_mut("spec"));
    }

    fn prepare_update(&self, object: &mut Value, _old: &Value, _now: Time) {
        self.prepare_create(object);
    }

    fn validate(&self, object: Field) {
        let template = object.field("template");
        pod_spec::validate_template(template);
        pod_spec::warn(template.when_new());
    }
}

fn of_each_container(object: &Value, key: &str) -> String {
    let containers = object.at("template.spec.containers").items();
    containers.iter().map(|container| container[key].text()).collect::<Vec<_>>().join(",")
}

fn labels(object: &Value) -> String {
    let labels = object.at("template.metadata.labels").entries();
    let pairs: Vec<_> = labels.map(|(key, value)| format!("{key}={}", value.text())).collect();
    if pairs.is_empty() { "<none>".into() } else { pairs.join(",") }
}
