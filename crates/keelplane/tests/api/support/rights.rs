//! Giving rights to `alice`.

use keelplane_object::{Value, value};

use super::Client;

/// The collection of `roles` or `rolebindings` in a namespace, or with none, of their cluster-wide forms.
pub(crate) fn rbac(namespace: &str, plural: &str) -> String {
    match namespace {
        "" => format!("/apis/rbac.authorization.k8s.io/v1/cluster{plural}"),
        _ => format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/{plural}"),
    }
}

impl Client {
    /// Makes a role and a binding, both called `name`, that give `alice` these rules in a namespace or everywhere.
    pub(crate) async fn grant(&self, namespace: &str, name: &str, rules: impl IntoIterator<Item = Value>) {
        let role = value!({"metadata": {"name": name}, "rules": Value::from_iter(rules)});
        let kind = self.post(&rbac(namespace, "roles"), &role).await.expect(201).take("kind");
        let (role, alice) = (value!({"kind": kind, "name": name}), value!({"kind": "User", "name": "alice"}));
        let binding = value!({"metadata": {"name": name}, "roleRef": role, "subjects": [alice]});
        self.post(&rbac(namespace, "rolebindings"), &binding).await.expect(201);
    }
}
