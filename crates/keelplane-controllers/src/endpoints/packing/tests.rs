use super::*;

const MANAGER: Manager = Manager { name: "test", capacity: 3 };

/// Each letter is an endpoint.
fn plan(letters: &str, slices: &[Value]) -> Plan {
    let owner = value!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "shop", "uid": "1"}});
    let mut groups = Groups::default();
    let group = groups.of(Family::V4, Vec::new());
    letters.chars().for_each(|letter| group.add(value!({"addresses": [letter.to_string()]})));
    MANAGER.plan(Wanted { owner: &owner, labels: Value::Null, annotations: None, groups }, slices)
}

/// A slice with these endpoints, and named after them.
fn slice(letters: &str) -> Value {
    let mut slice = plan(letters, &[]).writes.remove(0);
    slice.metadata_mut().set("name", format!("[{letters}]"));
    slice
}

#[test]
fn endpoints_are_placed_with_the_fewest_writes() {
    for (held, wanted, steps) in [
        (&[][..], "", &["="][..]),
        (&[], "abcd", &["=abc", "=d"]),
        (&[""], "", &[]),
        (&[""], "a", &["[]=a"]),
        (&["ab", "c"], "abc", &[]),
        (&["ab", "c"], "abcd", &["[ab]=abd"]),
        (&["ab", "c"], "abcde", &["[c]=cde"]),
        (&["ab", "cd"], "abcdef", &["=ef"]),
        (&["ab", "cd"], "abce", &["[cd]=ce"]),
        (&["ab", "b"], "ab", &["-[b]"]),
        (&["a", "b"], "", &["[a]=", "-[b]"]),
    ] {
        let Plan { writes, removals } = plan(wanted, &held.iter().map(|letters| slice(letters)).collect::<Vec<_>>());
        let letters = |slice: &Value| -> String {
            slice["endpoints"].items().iter().map(|endpoint| endpoint["addresses"][0].text()).collect()
        };
        let written = writes.iter().map(|slice| format!("{}={}", slice.name(), letters(slice)));
        let found: Vec<_> = written.chain(removals.iter().map(|slice| format!("-{}", slice.name()))).collect();
        assert_eq!(found, steps, "from {held:?} to {wanted}");
    }
}

#[test]
fn the_slices_of_an_earlier_service_of_the_name_are_replaced() {
    let mut stale = slice("a");
    stale.metadata_mut().array_mut("ownerReferences")[0].set("uid", "0");
    assert_eq!(plan("a", &[stale.clone()]), Plan { writes: plan("a", &[]).writes, removals: vec![stale] });
}
