//! `pods/ephemeralcontainers`, where containers for debugging are added to a pod that runs.

use keelplane_object::{Value, check::Field, time::Time};

use super::{before, is_mirror, keep_all_but_spec, refuse_whole, update, validate_spec};
use crate::{Strategy, core::pod_spec, pod::by_name};

const LIST: &str = "ephemeralContainers";

pub(super) struct EphemeralContainers;

impl Strategy for EphemeralContainers {
    fn prepare_update(&self, pod: &mut Value, old: &Value, _now: Time) {
        let mut spec = old["spec"].clone();
        spec.set(LIST, pod.object_mut("spec").take(LIST));
        pod_spec::drop_disabled(&mut spec);
        pod.set("spec", spec);
        keep_all_but_spec(pod, old);
    }

    fn validate(&self, pod: Field) {
        if is_mirror(pod.value()) {
            return refuse_whole(pod, "static pods do not support ephemeral containers");
        }
        validate_spec(pod);
        update::validate_annotations(pod);
        let containers = pod.field("spec").field(LIST);
        let sent = by_name(containers.value());
        for old in before(containers).items() {
            let name = old["name"].text();
            let verb = match sent.get(name) {
                Some(&new) if new == old => continue,
                Some(_) => "changed",
                None => "removed",
            };
            containers.forbidden(format_args!("existing ephemeral containers {name:?} may not be {verb}"));
        }
    }
}
