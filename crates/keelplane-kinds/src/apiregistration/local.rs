//! The APIServices that the server makes for what it serves itself.

use keelplane_object::{Meta, Value, value};

/// The label that marks them.
pub const AUTOMANAGED: &str = "kube-aggregator.kubernetes.io/automanaged";

/// Where groups share a resource's name, kubectl takes that of the highest.
const GROUP_PRIORITIES: [(&str, i64); 21] = [
    ("", 18_000),
    (super::GROUP, 18_000),
    ("apps", 17_800),
    ("events.k8s.io", 17_750),
    ("authentication.k8s.io", 17_700),
    ("authorization.k8s.io", 17_600),
    ("autoscaling", 17_500),
    ("batch", 17_400),
    ("certificates.k8s.io", 17_300),
    ("networking.k8s.io", 17_200),
    ("policy", 17_100),
    ("rbac.authorization.k8s.io", 17_000),
    ("storage.k8s.io", 16_800),
    ("admissionregistration.k8s.io", 16_700),
    ("apiextensions.k8s.io", 16_700),
    ("scheduling.k8s.io", 16_600),
    ("coordination.k8s.io", 16_500),
    ("node.k8s.io", 16_300),
    ("discovery.k8s.io", 16_200),
    ("resource.k8s.io", 16_200),
    ("flowcontrol.apiserver.k8s.io", 16_100),
];

/// Where a version ranks in discovery. Higher comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Priority {
    /// A group has the highest of its versions'.
    pub group: i64,
    pub version: i64,
}

impl Priority {
    const CUSTOM: Self = Self { group: 1_000, version: 100 };

    /// What the server gives a version that it serves itself.
    pub fn standard(group: &str, version: &str) -> Self {
        let version = match (group, version) {
            ("", _) => 1,
            ("autoscaling", "v2") => 30,
            ("flowcontrol.apiserver.k8s.io" | "resource.k8s.io", _) => 21,
            _ => 15,
        };
        let builtin = GROUP_PRIORITIES.iter().find(|(name, _)| *name == group);
        builtin.map_or(Self::CUSTOM, |&(_, group)| Self { group, version })
    }
}

/// When the server puts one of its own APIServices right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Automanaged {
    /// Those of built-in groups.
    OnStart,
    /// Those of custom resources.
    Always,
}

impl Automanaged {
    /// The value of the label [`AUTOMANAGED`].
    pub fn label(self) -> &'static str {
        match self {
            Self::OnStart => "onstart",
            Self::Always => "true",
        }
    }

    /// The APIService of a version, as it should be.
    pub fn api_service(self, group: &str, version: &str) -> Value {
        let priority = Priority::standard(group, version);
        let mut object = value!({
            "metadata": {"name": format!("{version}.{group}")},
            "spec": {"version": version, "groupPriorityMinimum": priority.group, "versionPriority": priority.version},
        });
        object.metadata_mut().object_mut("labels").set(AUTOMANAGED, self.label());
        if !group.is_empty() {
            object.object_mut("spec").set("group", group);
        }
        object
    }
}
