//! The two plugins that keep pods off nodes which are not ready.

use keelplane_object::{Value, value};

use super::{Attempt, Plugin};
use crate::Result;

const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";
const TOLERATION_SECONDS: i64 = 300;

/// A new node takes no pods until a controller has seen that it is ready.
pub(super) struct TaintNodesByCondition;

impl Plugin for TaintNodesByCondition {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.creates("", "nodes")
    }

    fn mutate(&self, _: &Attempt, node: &mut Value) -> Result<()> {
        let taints = node.object_mut("spec").array_mut("taints");
        if !taints.iter().any(|taint| taint["key"] == NOT_READY && taint["effect"] == "NoSchedule") {
            taints.push(value!({"effect": "NoSchedule", "key": NOT_READY}));
        }
        Ok(())
    }
}

/// A pod stays on a failing node for five minutes, unless it says otherwise.
pub(super) struct DefaultTolerationSeconds;

impl Plugin for DefaultTolerationSeconds {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.writes("", "pods")
    }

    fn mutate(&self, _: &Attempt, pod: &mut Value) -> Result<()> {
        let tolerations = pod.object_mut("spec").array_mut("tolerations");
        for key in [NOT_READY, UNREACHABLE] {
            let covers = |own: &Value| {
                ["", key].contains(&own["key"].text()) && matches!(own["effect"].text(), "" | "NoExecute")
            };
            if !tolerations.iter().any(covers) {
                tolerations.push(value!({
                    "effect": "NoExecute", "key": key, "operator": "Exists", "tolerationSeconds": TOLERATION_SECONDS
                }));
            }
        }
        Ok(())
    }
}
