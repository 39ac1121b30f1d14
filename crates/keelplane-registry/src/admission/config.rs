//! Which plugins run.

use std::collections::BTreeSet;

use super::{policy, resource_quota, table::PLUGINS, webhook};

/// On by default in Kubernetes, with nothing to act on here: they wait behind a feature gate.
const IDLE: [&str; 3] = ["ClusterTrustBundleAttest", "MutatingAdmissionPolicy", "PodTopologyLabels"];

/// Off by default in Kubernetes, and not implemented.
const ABSENT: [&str; 14] = [
    "AlwaysAdmit",
    "AlwaysDeny",
    "AlwaysPullImages",
    "DenyServiceExternalIPs",
    "EventRateLimit",
    "ExtendedResourceToleration",
    "ImagePolicyWebhook",
    "LimitPodHardAntiAffinityTopology",
    "NamespaceAutoProvision",
    "NamespaceExists",
    "NodeRestriction",
    "OwnerReferencesPermissionEnforcement",
    "PodNodeSelector",
    "PodTolerationRestriction",
];

/// How writes are admitted. By default every plugin runs, and containers may be privileged.
#[derive(Clone, Debug, Default)]
pub struct AdmissionConfig {
    pub refuses_privileged: bool,
    disabled: BTreeSet<String>,
}

impl AdmissionConfig {
    /// Turns a plugin on or off, or says why that cannot be done.
    pub fn switch(&mut self, name: &str, is_on: bool) -> Result<(), &'static str> {
        let mut known = PLUGINS
            .iter()
            .map(|(name, _)| *name)
            .chain([policy::NAME, resource_quota::NAME, webhook::MUTATING, webhook::VALIDATING])
            .chain(IDLE)
            .chain(ABSENT);
        if name.is_empty() || !known.any(|each| each == name) {
            return Err("is unknown");
        }
        if is_on && ABSENT.contains(&name) {
            return Err("is not implemented");
        }
        match is_on {
            true => self.disabled.remove(name),
            false => self.disabled.insert(name.to_owned()),
        };
        Ok(())
    }

    pub(super) fn runs(&self, name: &str) -> bool {
        !self.disabled.contains(name)
    }
}
