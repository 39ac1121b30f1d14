//! How soon a failed pod is replaced. A kubelet that refuses every pod would otherwise get a new one at once, for ever.

use std::{collections::HashMap, time::Duration};

use keelplane_object::{Meta, Text, Value, time::Time};

const FIRST_WAIT: Duration = Duration::from_secs(1);
const MAX_WAIT: Duration = Duration::from_secs(15 * 60);

/// One set's recent failures.
#[derive(Default)]
pub(super) struct Backoff {
    uid: Text,
    generation: i64,
    /// By node, when its last wait ends, and how long that was.
    waits: HashMap<Text, (Time, Duration)>,
}

impl Backoff {
    /// Forgets the failures that are long past, and all of them once the set's spec has changed.
    pub(super) fn refresh(&mut self, set: &Value, now: Time) {
        if self.uid != set.uid() || self.generation != set.generation() {
            *self = Self { uid: set.uid().into(), generation: set.generation(), waits: HashMap::new() };
        }
        self.waits.retain(|_, (end, _)| now < *end + MAX_WAIT);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waits.is_empty()
    }

    /// Counts a replacement on a node, or says until when that must wait.
    pub(super) fn replace(&mut self, node: &str, now: Time) -> Result<(), Time> {
        let wait = match self.waits.get(node) {
            Some(&(end, _)) if now < end => return Err(end),
            Some(&(_, last)) => (last * 2).min(MAX_WAIT),
            None => FIRST_WAIT,
        };
        self.waits.insert(node.into(), (now + wait, wait));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use keelplane_object::value;

    use super::*;

    #[test]
    fn the_wait_for_a_failed_pod_doubles_up_to_a_quarter_of_an_hour() {
        let (mut backoff, mut now, mut waits) = (Backoff::default(), Time::from_unix(0, 0), Vec::new());
        for _ in 0..12 {
            backoff.replace("a", now).unwrap();
            let due = backoff.replace("a", now).unwrap_err();
            waits.push(due.since(now).as_secs());
            now = due;
        }
        assert_eq!(waits, [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900]);
    }

    #[test]
    fn failures_count_for_one_node_and_one_spec_and_not_for_ever() {
        let set = |generation: i64| value!({"metadata": {"uid": "1", "generation": generation}});
        let (mut backoff, now) = (Backoff::default(), Time::from_unix(0, 0));
        backoff.refresh(&set(1), now);
        backoff.replace("a", now).unwrap();
        backoff.refresh(&set(1), now);
        assert!(backoff.replace("a", now).is_err());
        assert!(backoff.replace("b", now).is_ok());

        backoff.refresh(&set(2), now);
        assert!(backoff.replace("a", now).is_ok());
        backoff.refresh(&set(2), now + Duration::from_secs(60 * 60));
        assert!(backoff.is_empty());
    }
}
