//! Turning plugins off, and refusing privileged containers.

use keelplane::ControlPlane;

use super::*;
use crate::support::faults;

#[tokio::test]
async fn a_disabled_plugin_does_not_run() {
    let names = ["ServiceAccount", "DefaultTolerationSeconds", "PodTopologyLabels", "NodeRestriction"];
    let builder =
        names.into_iter().fold(ControlPlane::builder(), |builder, name| builder.admission_plugin(name, false));
    let plane = Plane::start_with(builder).await;
    let made = create(&plane, "pods", &pod("", "")).await.expect(201);
    assert!(!made["spec"].has("serviceAccountName") && !made["spec"].has("tolerations"), "{made}");
}

#[tokio::test]
async fn a_plugin_that_cannot_be_switched_stops_the_start() {
    for (name, enabled, cause) in [
        ("Podsecurity", false, r#"admission plugin "Podsecurity" is unknown"#),
        ("", false, r#"admission plugin "" is unknown"#),
        ("NodeRestriction", true, r#"admission plugin "NodeRestriction" is not implemented"#),
    ] {
        let error = ControlPlane::builder().admission_plugin(name, enabled).start().await.err().unwrap();
        assert_eq!(error.to_string(), cause);
    }
}

#[tokio::test]
async fn privileged_containers_can_be_refused_in_pods_and_templates() {
    let sent = pod("", "securityContext: {privileged: true}");
    let lenient = start().await;
    create(&lenient, "pods", &sent).await.expect(201);

    let builder = ControlPlane::builder().admission_plugin("ServiceAccount", false).allow_privileged(false);
    let plane = Plane::start_with(builder).await;
    let status = create(&plane, "pods", &sent).await.expect(422);
    assert_eq!(faults(&status), ["spec.containers[0].securityContext.privileged"]);
    let template = value!({"metadata": {"name": "web"}, "template": sent});
    let status = create(&plane, "podtemplates", &template).await.expect(422);
    assert_eq!(faults(&status), ["template.spec.containers[0].securityContext.privileged"]);
}
