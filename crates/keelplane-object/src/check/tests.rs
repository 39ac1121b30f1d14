use super::{
    report::{MAX_FINDINGS, MAX_KEY_BYTES},
    *,
};
use crate::{Value, names, value};

fn messages(object: &Value, old: Option<&Value>, rules: impl Fn(Field)) -> Vec<String> {
    let report = Report::default();
    rules(report.root(object, old));
    let (errors, warnings) = report.finish();
    errors.iter().map(ToString::to_string).chain(warnings).collect()
}

/// The faults of some metadata, as `Fault path`.
fn metadata_faults(new: &Value, old: Option<&Value>) -> Vec<String> {
    let report = Report::default();
    metadata(report.root(new, old), names::dns_subdomain);
    let mut faults: Vec<_> = report.finish().0.iter().map(|each| format!("{:?} {}", each.fault, each.path)).collect();
    faults.dedup();
    faults
}

fn named(mut metadata: Value) -> Value {
    metadata.set_default("name", "one");
    metadata
}

#[test]
fn paths_survive_visits_to_other_branches() {
    let object = value!({"a": {"list": [{}, {"map": {"x.y": {}}}]}, "b": {}});
    let found = messages(&object, None, |root| {
        let item = root.field("a").field("list").items().last().unwrap();
        root.field("b").field("c").required();
        item.field("map").entries().for_each(|(_, entry)| _ = entry.field("leaf").required());
        item.field("old").called("new").warn("is deprecated");
    });
    assert_eq!(
        found,
        ["b.c: Required value", "a.list[1].map[x.y].leaf: Required value", "a.list[1].new: is deprecated"]
    );
}

#[test]
fn silence_lasts_for_one_chain_and_reaches_children() {
    let found = messages(&value!({"list": [], "struct": {}}), None, |root| {
        root.field("name").required().is(names::dns_label);
        root.field("list").required();
        root.field("struct").required();
        let absent = root.field("absent");
        absent.optional().field("child").required().warn("unheard");
        absent.one_of(&["a"]);
    });
    let unsupported = r#"absent: Unsupported value: "": supported values: "a""#;
    assert_eq!(found, ["name: Required value", "list: Required value", unsupported]);
}

#[test]
fn only_an_update_can_break_immutability() {
    let rules = |root: Field| _ = root.field("data").key("k").immutable();
    let object = value!({"data": {"k": 1}});
    assert!(messages(&object, None, rules).is_empty());
    assert!(messages(&object, Some(&object), rules).is_empty());
    assert_eq!(messages(&object, Some(&value!({})), rules), ["data[k]: Invalid value: 1: field is immutable"]);
}

#[test]
fn confidential_values_are_never_shown() {
    let found = messages(&value!({"data": {"k": "Hunter2"}}), Some(&value!({})), |root| {
        root.field("data").confidential().immutable().key("k").is(names::dns_label).one_of(&["a"]).invalid("bad");
    });
    assert_eq!(found.len(), 4);
    assert!(found.iter().all(|message| !message.contains("Hunter2")), "{found:?}");
}

#[test]
fn a_huge_bad_object_makes_a_small_report() {
    let object = Value::Object((0..1000).map(|n| (format!("{n}{}", "é".repeat(2000)), 1)).collect());
    let found = messages(&object, None, |root| root.entries().for_each(|(_, entry)| _ = entry.forbidden("")));
    assert_eq!(found.len(), MAX_FINDINGS);
    assert!(found.iter().all(|message| message.len() < MAX_KEY_BYTES + 20));
}

#[test]
fn new_metadata() {
    let owner = |kind| value!({"apiVersion": "v1", "kind": kind, "name": "a", "uid": "1", "controller": true});
    let filler = |size| value!({"annotations": {"a": "x".repeat(size)}});
    let cases: [(Value, &[&str]); _] = [
        (value!({"name": "A"}), &["Invalid name"]),
        (value!({"generateName": "web-"}), &[]),
        (value!({"generateName": "web_-"}), &[]),
        (value!({"generateName": "-"}), &["Invalid generateName"]),
        (value!({"generateName": "%-"}), &["Invalid generateName"]),
        (value!({"namespace": "a.b", "generation": -1}), &["Invalid namespace", "Invalid generation"]),
        (value!({"labels": {"a b": "c"}}), &["Invalid labels"]),
        (value!({"labels": {"a": "b/c"}}), &["Invalid labels"]),
        (value!({"annotations": {"Example.COM/Key": "any text"}}), &[]),
        (value!({"annotations": {"a b": ""}}), &["Invalid annotations"]),
        (filler(256 * 1024 - 1), &[]),
        (filler(256 * 1024), &["TooLong annotations"]),
        (value!({"ownerReferences": [owner("Pod")]}), &[]),
        (value!({"ownerReferences": [owner("Event")]}), &["Invalid ownerReferences"]),
        (value!({"ownerReferences": [owner("Pod"), owner("Job")]}), &["Invalid ownerReferences"]),
        (
            value!({"ownerReferences": [{"apiVersion": "a/b/c", "kind": "Pod", "name": "a"}]}),
            &["Invalid ownerReferences.apiVersion", "Invalid ownerReferences.uid"],
        ),
        (value!({"finalizers": ["plain", "a/b", "a/b"]}), &[]),
        (value!({"finalizers": ["a b"]}), &["Invalid finalizers"]),
        (value!({"finalizers": ["orphan", "foregroundDeletion"]}), &["Invalid finalizers"]),
    ];
    for (metadata, expected) in cases {
        assert_eq!(metadata_faults(&named(metadata.clone()), None), expected, "{:.200}", metadata.to_string());
    }
    assert_eq!(metadata_faults(&value!({}), None), ["Required name"]);
}

#[test]
fn changed_metadata() {
    let dying = |finalizers| value!({"deletionTimestamp": "2020-01-01T00:00:00Z", "finalizers": finalizers});
    let cases: [(Value, Value, &[&str]); _] = [
        (value!({"name": "Odd", "generateName": "O"}), value!({"name": "Odd", "generateName": "O"}), &[]),
        (value!({}), value!({"generateName": "O"}), &["Invalid generateName"]),
        (value!({"uid": "1"}), value!({"name": "two", "uid": "2"}), &["Invalid name", "Invalid uid"]),
        (value!({"generation": 2}), value!({"generation": 1}), &["Invalid generation"]),
        (value!({}), value!({"deletionGracePeriodSeconds": 0}), &["Invalid deletionGracePeriodSeconds"]),
        (value!({}), dying(vec!["a/b"]), &["Invalid deletionTimestamp"]),
        (dying(vec!["a/b", "a/c"]), dying(vec!["a/c"]), &[]),
        (dying(vec!["a/b"]), dying(vec!["a/c"]), &["Forbidden finalizers"]),
    ];
    for (old, new, expected) in cases {
        assert_eq!(metadata_faults(&named(new.clone()), Some(&named(old))), expected, "{new}");
    }
}

/// The faults that `rules` find, as `Fault path`.
fn faults(object: Value, rules: impl Fn(Field)) -> Vec<String> {
    let report = Report::default();
    rules(report.root(&object, None));
    report.finish().0.iter().map(|each| format!("{:?} {}", each.fault, each.path)).collect()
}

#[test]
fn lists_are_bounded_and_distinct() {
    let ports = |object: Field| {
        let mut seen = std::collections::HashSet::new();
        for port in object.field("ports").max_items(2).items() {
            port.field("name").optional().max_length(3).distinct(&mut seen);
            port.field("port").port();
        }
    };
    assert_eq!(faults(value!({"ports": [{"port": 1}, {"port": 65535}]}), ports), [""; 0]);
    assert_eq!(
        faults(value!({"ports": [{"name": "a", "port": 1}, {"name": "a", "port": 1}, {"name": "long"}]}), ports),
        ["TooMany ports", "Duplicate ports[1].name", "TooLong ports[2].name", "Invalid ports[2].port"]
    );
}

#[test]
fn a_share_is_a_count_or_up_to_100_percent() {
    let is_share = |share: Value| faults(share, |field| _ = field.count_or_share()).is_empty();
    assert_eq!([value!(0), value!(500), value!("0%"), value!("100%")].map(is_share), [true; 4]);
    assert_eq!([value!(-1), value!("5"), value!("101%"), value!("-1%")].map(is_share), [false; 4]);
}

#[test]
fn a_selectors_operator_decides_its_values() {
    let expressions = value!([
        {"key": "a", "operator": "In"},
        {"key": "a", "operator": "Exists", "values": ["b c"]},
        {"key": "", "operator": "Gt", "values": ["1"]},
    ]);
    let mut found = faults(value!({"matchExpressions": expressions}), label_selector);
    found.dedup();
    let expected = [
        (0, "Required", "values"),
        (1, "Forbidden", "values"),
        (1, "Invalid", "values[0]"),
        (2, "Invalid", "operator"),
        (2, "Invalid", "key"),
    ];
    assert_eq!(found, expected.map(|(at, fault, field)| format!("{fault} matchExpressions[{at}].{field}")));
}
