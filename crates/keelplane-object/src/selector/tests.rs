use proptest::{collection::vec, prelude::*};

use super::*;
use crate::{Value, seeded, value};

/// The names of the sample objects that a label selector picks.
#[track_caller]
fn picked(selector: &str) -> String {
    let objects = value!({
        "api": {"tier": "back", "replicas": "3"},
        "blank": {"tier": ""},
        "none": {},
        "web": {"tier": "front", "replicas": "12", "in": "notin"},
    });
    let selector = LabelSelector::parse(selector).unwrap();
    let picked = objects.entries().filter(|(_, labels)| selector.matches(|key| labels[key].as_str()));
    picked.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn label_selectors_pick_objects() {
    for (selector, expected) in [
        (" ", "api blank none web"),
        ("tier==back", "api"),
        ("tier=", "blank"),
        ("tier!=back", "blank none web"),
        ("tier in(front , back)", "api web"),
        ("tier in ()", "blank"),
        ("tier in (back,,,)", "api blank"),
        ("tier notin (back,)", "none web"),
        ("\ttier , ! replicas ", "blank"),
        ("replicas>3", "web"),
        ("replicas<012", "api"),
        ("tier>0", ""),
        ("in in (notin)", "web"),
    ] {
        assert_eq!(picked(selector), expected, "{selector}");
    }
}

#[test]
fn label_errors_say_what_and_where() {
    for (selector, expected) in [
        ("a=b,", "character 5: expected a key, found the end"),
        (",a", "character 1: expected a key"),
        ("a b", "character 3: expected one of ="),
        ("!a=b", "character 3: expected ',', found \"=b\""),
        ("a===b", "character 4: expected ','"),
        ("a in b", "character 6: expected '('"),
        ("a in (b c)", "character 9: expected ',' or ')'"),
        ("a in (b,,)", "character 10: expected a value after two commas"),
        ("a>x", "character 3: expected an integer"),
        ("a>-1", "character 3: the value \"-1\" is invalid"),
        ("a,é", "character 3: the key \"é\" is invalid"),
    ] {
        let error = LabelSelector::parse(selector).unwrap_err().to_string();
        assert!(error.contains(expected), "{selector}: {error}");
    }
}

#[test]
fn label_selectors_are_read_from_objects() {
    let expression = |operator: &str, values: Value| {
        let expression = value!({"key": "a", "operator": operator, "values": values});
        LabelSelector::from_value(&value!({"matchLabels": {"b": "c"}, "matchExpressions": [expression]}))
    };
    assert_eq!(expression("NotIn", value!(["y", "x"])).unwrap().to_string(), "a notin (x,y),b=c");
    assert_eq!(expression("DoesNotExist", Value::Null).unwrap().to_string(), "!a,b=c");
    for (operator, values) in [("In", value!([])), ("Exists", value!(["x"])), ("Gt", value!(["1"]))] {
        assert!(expression(operator, values).unwrap_err().to_string().contains(operator));
    }
    assert!(LabelSelector::from_labels(&value!({"a": "b c"})).is_err());
}

#[test]
fn field_selectors_compare_text() {
    let fields = value!({"name": "a,b=\\", "phase": "Running"});
    for (text, expected) in [
        (r"name==a\,b\=\\", true),
        (",,phase=Running,=,", true),
        ("phase!=Running", false),
        ("phase= Running", false),
        ("absent=,phase!=", true),
    ] {
        assert_eq!(FieldSelector::parse(text).unwrap().matches(|field| fields[field].as_str()), expected, "{text}");
    }
    let selector = FieldSelector::parse("a!=1,b=2").unwrap();
    assert_eq!([selector.exact("a"), selector.exact("b")], [None, Some("2")]);
    for (text, position) in [("a=b,c", 5), ("a in (b)", 1), ("a=b=c", 4), ("a!==b", 4), (r"a=\b", 4), (r"a=\", 4)] {
        assert!(FieldSelector::parse(text).unwrap_err().to_string().contains(&format!("character {position}:")));
    }
}

fn shard_range(start: u128, end: u128) -> String {
    format!("shardRange(object.metadata.uid, '{start:#x}', '{end:#x}')")
}

fn in_shard(selector: &str, uid: &str) -> bool {
    ShardSelector::parse(selector).unwrap().matches(|field| (field == "metadata.uid").then_some(uid))
}

#[test]
fn a_shard_includes_its_start_and_excludes_its_end() {
    // The published FNV-1a hash of "foobar".
    let hash = 0x8594_4171_f739_67e8;
    let (at, below) = (shard_range(hash, hash + 1), shard_range(0, hash));
    assert!(in_shard(&at, "foobar") && !in_shard(&below, "foobar") && in_shard("", "foobar"));
    assert!(in_shard(&format!(" (({below})||\n{}) ", at.replace('\'', "\"")), "foobar"));
    let without_namespace = "shardRange(object.metadata.namespace,'0xcbf29ce484222325','0xcbf29ce484222326')";
    assert!(in_shard(without_namespace, "foobar"));
}

#[test]
fn shard_errors_say_what_and_where() {
    let good = shard_range(0, 1);
    for (selector, expected) in [
        (" ".into(), "character 2: expected 'shardRange'"),
        (good.replace("uid", "name"), "character 12: expected object.metadata.uid or"),
        (good.replace("0x0", "0"), "character 33: expected a quoted bound"),
        (good.replace("0x1", "0xA"), "character 40: expected a quoted bound"),
        (shard_range(1, 1), "character 33: the start, 0x0000000000000001, must be below"),
        (shard_range(0, (1 << 64) + 1), "character 40: a bound has at most 16 digits"),
        (format!("{good} && {good}"), "character 47: expected '||' or the end"),
        (format!("({good}"), "character 47: expected '||' or ')'"),
        (format!("{good}||{}", good.replace("uid", "namespace")), "character 59: all ranges must use one field"),
    ] {
        let error = ShardSelector::parse(&selector).unwrap_err().to_string();
        assert!(error.contains(expected), "{selector}: {error}");
    }
}

#[test]
fn size_is_limited() {
    let terms = |count: usize| vec!["a=b"; count].join(",");
    assert!(LabelSelector::parse(&terms(MAX_TERMS)).is_ok());
    for (error, expected) in [
        (LabelSelector::parse(&terms(MAX_TERMS + 1)).err(), "more than 1024 terms"),
        (FieldSelector::parse(&terms(MAX_TERMS + 1)).err(), "more than 1024 terms"),
        (ShardSelector::parse(&vec![shard_range(0, 1); MAX_TERMS + 1].join("||")).err(), "more than 1024 terms"),
        (ShardSelector::parse(&"(".repeat(MAX_LENGTH + 1)).err(), "the limit is 65536"),
    ] {
        assert!(error.unwrap().to_string().contains(expected));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_label_selector_is_refused_or_survives_printing(text in "(a|b|1|é| in | notin |[(),!=<> ]){0,7}") {
        match LabelSelector::parse(&text) {
            Ok(selector) => prop_assert_eq!(LabelSelector::parse(&selector.to_string()), Ok(selector)),
            Err(error) => prop_assert!(error.to_string().contains("at character")),
        }
    }

    #[test]
    fn in_and_notin_split_all_objects(set in vec("[ab]{1,2}", 1..5), label in proptest::option::of("[ab]{0,2}")) {
        let matches = |operator: &str| {
            LabelSelector::parse(&format!("k {operator} ({})", set.join(","))).unwrap().matches(|_| label.as_deref())
        };
        let is_member = label.as_ref().is_some_and(|label| set.contains(label));
        prop_assert_eq!((matches("in"), matches("notin")), (is_member, !is_member));
    }

    #[test]
    fn any_field_value_can_be_escaped(values in vec(r"[a\\,=! é]{0,6}", 0..4)) {
        let mut selector = FieldSelector::default();
        values.iter().for_each(|value| selector.require("f", value));
        prop_assert_eq!(FieldSelector::parse(&selector.to_string()), Ok(selector));
    }

    #[test]
    fn adjoining_shards_hold_each_object_once(uid in ".{0,40}", cut in 1..1_u128 << 64) {
        prop_assert_ne!(in_shard(&shard_range(0, cut), &uid), in_shard(&shard_range(cut, 1 << 64), &uid));
    }
}
