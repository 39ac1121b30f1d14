//! Kubernetes compares quantities by amount, so an update from `1Gi` to `1073741824` changes nothing.
//!
//! Instead of teaching that to every comparison, an update is judged against an old object that is spelled as the
//! new one is wherever the amounts agree. Plain equality then gives Kubernetes' answer.

use keelplane_object::{Value, quantity::Quantity};

use crate::{Schema, Type};

impl Schema {
    /// `old`, with each quantity spelled as `new` spells the same amount there. `None` if that is `old` itself.
    pub fn respelled(&self, old: &Value, new: &Value) -> Option<Value> {
        let mut copy = None;
        match (&self.ty, old) {
            _ if old == new => {}
            (Type::Quantity, _) if old.text().parse::<Quantity>().ok()? == new.text().parse().ok()? => {
                copy = Some(new.clone());
            }
            (Type::List(list), Value::Array(items)) => {
                for (at, (item, other)) in items.iter().zip(new.items()).enumerate() {
                    if let Some(item) = list.items.respelled(item, other) {
                        copy.get_or_insert_with(|| old.clone()).items_mut()[at] = item;
                    }
                }
            }
            _ => {
                for (key, entry) in old.entries() {
                    if let Some(entry) = self.child(key).and_then(|child| child.respelled(entry, &new[key.as_str()])) {
                        copy.get_or_insert_with(|| old.clone()).set(key, entry);
                    }
                }
            }
        }
        copy
    }
}
