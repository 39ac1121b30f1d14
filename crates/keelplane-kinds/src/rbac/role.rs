//! Role and ClusterRole: lists of what may be done.

use keelplane_object::{
    check::{self, Field},
    selector::LabelSelector,
};

use super::API_VERSION;
use crate::{Column, Kind, Strategy};

pub(super) fn kinds() -> [Kind; 2] {
    let columns = [Column::name(), Column::created_at()];
    [Kind::namespaced(API_VERSION, "Role", "roles"), Kind::cluster_wide(API_VERSION, "ClusterRole", "clusterroles")]
        .map(|kind| {
            let strategy = Role { is_namespaced: kind.is_namespaced };
            kind.strategy(strategy).columns(columns.clone())
        })
}

struct Role {
    is_namespaced: bool,
}

impl Strategy for Role {
    fn validate(&self, role: Field) {
        role.field("rules").items().for_each(|rule| self.validate_rule(rule));

        let selectors = role.field("aggregationRule").optional().field("clusterRoleSelectors");
        for selector in selectors.required_because("an aggregationRule needs at least one selector").items() {
            check::label_selector(selector);
            selector.must(LabelSelector::from_value(selector.value()).is_ok(), "invalid label selector");
        }
    }
}

impl Role {
    fn validate_rule(&self, rule: Field) {
        rule.field("verbs").required_because("verbs must contain at least one value");
        let urls = rule.field("nonResourceURLs");
        if urls.value().is_empty() {
            rule.field("apiGroups").required_because("resource rules must supply at least one api group");
            rule.field("resources").required_because("resource rules must supply at least one resource");
        } else {
            let has_only_urls =
                ["apiGroups", "resources", "resourceNames"].iter().all(|&it| rule.value()[it].is_empty());
            urls.must(!self.is_namespaced, "only a ClusterRole can apply to non-resource URLs");
            urls.must(has_only_urls, "a rule applies either to resources or to non-resource URLs");
        }
    }
}
