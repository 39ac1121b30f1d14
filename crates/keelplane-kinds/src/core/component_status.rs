//! ComponentStatus, the health of a part of the control plane.

use keelplane_object::{Text, Value};

use crate::{Column, Form, Kind, Verb, Verbs};

pub(crate) fn kind() -> Kind {
    let status =
        |component: &Value| if component["conditions"][0]["status"] == "True" { "Healthy" } else { "Unhealthy" };
    let detail = |field: &'static str| move |component: &Value| Text::new(component["conditions"][0][field].text());
    let mut kind = Kind::cluster_wide("v1", "ComponentStatus", "componentstatuses")
        .short_names(&["cs"])
        .deprecated("v1 ComponentStatus is deprecated in v1.19+")
        .verbs(Verbs(&[Verb::Get, Verb::List]))
        .columns([
            Column::name(),
            Column::of("Status", "Healthy, or Unhealthy.", status),
            Column::of("Message", "What the component answered.", detail("message")),
            Column::of("Error", "Why it is unhealthy.", detail("error")),
        ]);
    kind.main.form = Form::Health;
    kind
}
