//! DefaultIngressClass: a new Ingress that names no class gets the default one. Of several, the newest counts.

use std::cmp::Reverse;

use keelplane_object::{Meta, Value};

use super::{Attempt, Plugin};
use crate::Result;

pub(super) struct DefaultIngressClass;

impl Plugin for DefaultIngressClass {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.creates("networking.k8s.io", "ingresses")
    }

    fn mutate(&self, attempt: &Attempt, ingress: &mut Value) -> Result<()> {
        if ingress["spec"].has("ingressClassName") || ingress.annotation("kubernetes.io/ingress.class").is_some() {
            return Ok(());
        }
        let classes = attempt.list("ingressclasses.networking.k8s.io", "")?;
        let is_default =
            |class: &&Value| class.annotation("ingressclass.kubernetes.io/is-default-class") == Some("true");
        let defaults = classes.iter().filter(is_default);
        let newest = defaults.max_by_key(|class| (class.metadata()["creationTimestamp"].text(), Reverse(class.name())));
        ingress.object_mut("spec").set("ingressClassName", newest.map(Meta::name));
        Ok(())
    }
}
