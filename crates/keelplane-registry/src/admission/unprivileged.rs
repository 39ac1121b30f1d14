//! `--allow-privileged=false`: no pod or template may ask for all of its node's rights.

use keelplane_object::{Meta, Status, Value, check::Report};

use super::{Attempt, Plugin, pod_template};
use crate::Result;

pub(super) struct Unprivileged;

impl Plugin for Unprivileged {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.writes("", "pods")
            || attempt.updates("", "pods/ephemeralcontainers")
            || pod_template::path(attempt).is_some()
    }

    fn validate(&self, attempt: &Attempt, object: &Value) -> Result<()> {
        let report = Report::default();
        let pod = pod_template::find(attempt, report.root(object, None));
        for container in pod_template::containers(pod) {
            let privileged = container.field("securityContext").field("privileged");
            privileged.when(privileged.value().is_true()).forbidden("disallowed by cluster policy");
        }
        let has_host_process = pod_template::security_contexts(pod)
            .any(|context| context.value()["windowsOptions"]["hostProcess"].is_true());
        pod.field("spec").when(has_host_process).forbidden("hostProcess containers are disallowed by cluster policy");
        match report.finish() {
            (errors, _) if errors.is_empty() => Ok(()),
            (errors, _) => Err(Status::invalid(&attempt.request.kind().group_kind(), object.name(), &errors)),
        }
    }
}
