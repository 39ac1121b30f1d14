//! What a pod that names its operating system may not set.

use keelplane_object::check::Field;

use super::container_fields;

/// The fields that mean nothing on one system.
struct Foreign {
    in_spec: &'static [&'static str],
    in_pod_context: &'static [&'static str],
    in_container_context: &'static [&'static str],
}

const TO_LINUX: Foreign =
    Foreign { in_spec: &[], in_pod_context: &["windowsOptions"], in_container_context: &["windowsOptions"] };

const TO_WINDOWS: Foreign = Foreign {
    in_spec: &["hostIPC", "hostPID", "hostUsers", "shareProcessNamespace"],
    in_pod_context: &[
        "appArmorProfile",
        "fsGroup",
        "fsGroupChangePolicy",
        "runAsGroup",
        "runAsUser",
        "seLinuxChangePolicy",
        "seLinuxOptions",
        "seccompProfile",
        "supplementalGroups",
        "supplementalGroupsPolicy",
        "sysctls",
    ],
    in_container_context: &[
        "allowPrivilegeEscalation",
        "appArmorProfile",
        "capabilities",
        "privileged",
        "procMount",
        "readOnlyRootFilesystem",
        "runAsGroup",
        "runAsUser",
        "seLinuxOptions",
        "seccompProfile",
    ],
};

pub(super) fn validate(spec: Field) {
    let os = spec.field("os").optional();
    let name = os.field("name").required();
    let foreign = match os.holding(name.value()).when(!name.text().is_empty()).one_of(&["linux", "windows"]).text() {
        "linux" => TO_LINUX,
        "windows" => TO_WINDOWS,
        _ => return,
    };
    let forbid = |holder: Field, names| {
        for (_, field) in holder.chosen(names) {
            field.forbidden(format_args!("cannot be set for a {} pod", name.text()));
        }
    };
    forbid(spec, foreign.in_spec);
    forbid(spec.field("securityContext"), foreign.in_pod_context);
    for container in container_fields(spec) {
        forbid(container.field("securityContext"), foreign.in_container_context);
    }
}
