//! The entries of `status.conditions`.

use keelplane_object::{Value, time::Time, value};

/// What a controller has found.
pub(crate) struct Condition<'a> {
    pub name: &'a str,
    pub holds: bool,
    pub reason: &'a str,
    pub message: &'a str,
}

impl Condition<'_> {
    /// Puts it in a status. The time of the last transition stays unless this is one.
    pub(crate) fn set(&self, status: &mut Value, now: Time) {
        let conditions = status.array_mut("conditions");
        let mut entry = value!({
            "type": self.name,
            "status": if self.holds { "True" } else { "False" },
            "reason": self.reason,
            "message": self.message,
            "lastTransitionTime": now.to_rfc3339(),
        });
        let Some(old) = conditions.iter_mut().find(|each| each["type"] == self.name) else {
            return conditions.push(entry);
        };
        if old["status"] == entry["status"] {
            entry.set("lastTransitionTime", old.take("lastTransitionTime"));
        }
        *old = entry;
    }
}

/// The entry of this type in a status, or null.
pub(crate) fn find<'a>(status: &'a Value, name: &str) -> &'a Value {
    status["conditions"].items().iter().find(|each| each["type"] == name).unwrap_or(Value::NULL)
}
