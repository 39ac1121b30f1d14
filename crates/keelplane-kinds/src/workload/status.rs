//! The status of a workload, which is a tally of its pods.

use keelplane_object::{Value, check::Field, time::Time};

use crate::Strategy;

/// The strategy of `/status` where every number is a count.
pub(crate) struct Tally {
    /// The counts that cannot exceed `replicas`.
    pub(crate) shares: &'static [&'static str],
}

impl Strategy for Tally {
    fn prepare_update(&self, workload: &mut Value, _old: &Value, _now: Time) {
        // Behind a disabled feature gate.
        workload.object_mut("status").take("terminatingReplicas");
    }

    fn validate(&self, workload: Field) {
        let status = workload.field("status");
        for (name, _) in status.value().entries() {
            status.property(name).at_least(0);
        }
        let within = |part, whole: &str| {
            let part = status.field(part);
            part.must(part.int() <= status.value()[whole].int(), format_args!("cannot be greater than status.{whole}"));
        };
        self.shares.iter().for_each(|share| within(share, "replicas"));
        within("availableReplicas", "readyReplicas");

        let collisions = status.field("collisionCount");
        let before = collisions.old().and_then(Value::as_i64);
        collisions.must(collisions.value().as_i64() >= before, "cannot be decremented");
    }
}
