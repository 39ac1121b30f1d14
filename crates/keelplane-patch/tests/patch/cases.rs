//! Runs the cases in the text files beside this one.
//!
//! `kind`, `at` (the dotted path that the JSON of the next lines stands at) and `given` hold until they are set again.
//! Each `patch` is applied to `given`, and followed by what it `gives`, or by how it `fails`: a code and some words.

use keelplane_object::{Value, json, value};
use keelplane_patch::{Patch, PatchType};

use crate::patch;

fn run(patch_type: PatchType, cases: &str) {
    let (mut kind, mut at, mut given, mut outcome) = ("v1 ConfigMap", "", Value::Null, None);
    for (line, number) in cases.lines().zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        let keys = || at.rsplit('.').filter(|key| !key.is_empty());
        let placed = || keys().fold(json::parse(rest.as_bytes()).unwrap(), |inner, key| value!({(key): inner}));
        match word {
            "kind" => kind = rest,
            "at" => at = rest,
            "given" => given = placed(),
            "patch" => {
                let text = keys().fold(rest.to_owned(), |inner, key| format!("{{\"{key}\":{inner}}}"));
                assert!(outcome.replace(patch(kind, &given, patch_type, &text)).is_none(), "before line {number}");
            }
            "gives" => assert_eq!(outcome.take(), Some(Ok(placed())), "line {number}"),
            "fails" => {
                let (code, words) = rest.split_once(' ').unwrap();
                let Some(Err(status)) = outcome.take() else { panic!("line {number}: the patch was applied") };
                assert!(status.code.to_string() == code && status.message.contains(words), "line {number}: {status:?}");
            }
            _ => panic!("line {number} starts with {word}"),
        }
    }
    assert!(outcome.is_none(), "the last patch has no outcome");
}

#[test]
fn json_patch() {
    run(PatchType::Json, include_str!("json.txt"));
}

#[test]
fn merge_patch() {
    run(PatchType::Merge, include_str!("merge.txt"));
}

#[test]
fn strategic_merge_patch() {
    run(PatchType::Strategic, include_str!("strategic.txt"));
}

#[test]
fn repeated_and_unknown_keys_are_noticed() {
    let notices = |patch_type, text: &str| Patch::parse(patch_type, text.as_bytes()).unwrap().notices().to_vec();
    for patch_type in [PatchType::Merge, PatchType::Strategic] {
        assert_eq!(notices(patch_type, r#"{"data": {"a": "1", "a": "2"}}"#), [r#"duplicate field "data.a""#]);
    }
    assert_eq!(
        notices(PatchType::Json, r#"[{"op": "remove", "path": "/a", "path": "/b", "colour": 1}]"#),
        [r#"json patch duplicate field "[0].path""#, r#"json patch unknown field "[0].colour""#]
    );
}

#[test]
fn refusals_have_the_reasons_and_details_of_kubernetes() {
    let object = value!({"metadata": {"finalizers": ["a"]}});
    let refusal = |patch_type, text| patch("v1 ConfigMap", &object, patch_type, text).unwrap_err().to_value();
    let failed = refusal(PatchType::Json, r#"[{"op": "remove", "path": "/a"}]"#);
    assert_eq!((&failed["reason"], &failed["details"]), (&value!("Invalid"), &value!({})));
    let unmergeable = refusal(PatchType::Strategic, r#"{"metadata": {"finalizers": [1]}}"#);
    assert!(!unmergeable.has("reason") && !unmergeable.has("details"), "{unmergeable}");
}
