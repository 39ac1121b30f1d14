use proptest::{collection::vec, prelude::*};

use super::*;
use crate::{RawJson, json::MAX_DEPTH, seeded, value};

/// Checks that each YAML text reads as its JSON text does, integers and floats being distinct.
#[track_caller]
fn reads(cases: &[(&str, &str)]) {
    for (yaml, json) in cases {
        let expected = json::parse(json.as_bytes()).unwrap();
        assert_eq!(parse(yaml.as_bytes()).map(|parsed| parsed.value), Ok(expected), "{yaml}");
    }
}

#[track_caller]
fn refusal(yaml: impl AsRef<[u8]>) -> String {
    parse(yaml.as_ref()).unwrap_err().to_string()
}

fn written(value: &Value) -> String {
    let mut out = Vec::new();
    write(&mut out, value);
    String::from_utf8(out).unwrap()
}

#[test]
fn scalars_are_those_of_version_1_1() {
    reads(&[
        ("[y, No, ON, off, yEs, 'yes', ~, Null]", r#"[true, false, true, false, "yEs", "yes", null, null]"#),
        ("[0755, 0o17, -0x1F, 0b11, 1_000, +5, 089]", "[493, 15, -31, 3, 1000, 5, 89]"),
        ("[15.0, 1e3, .5, -0.0, 1e30, 9223372036854775808]", "[15, 1000, 0.5, 0, 1e30, 9223372036854775808]"),
        ("[1.2.3, 12:30, 2021-01-01, 1e999, -inf, 0x]", r#"["1.2.3", "12:30", "2021-01-01", "1e999", "-inf", "0x"]"#),
        ("[!!str 5, !!int '5', !!float 5, !!binary aGk=, !mine 5]", r#"["5", 5, 5, "hi", "5"]"#),
        ("a: !!str\nb:\n", r#"{"a": "", "b": null}"#),
        ("{on: 1, 0x10: 2, 1.50: 3, 1e6: 4, '<<': 5}", r#"{"true": 1, "16": 2, "1.5": 3, "1e+06": 4, "<<": 5}"#),
    ]);
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let clean = "a: |\n  é\n  y\n";
    let expected = value!({"a": "é\ny\n"});
    for bytes in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        format!("# note\n---\n{clean}...\n---\n[never read").into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\u{feff}{expected}").into_bytes(),
    ] {
        assert_eq!(parse(&bytes).unwrap().value, expected);
    }
    reads(&[("", "null"), ("# nothing\n", "null"), ("a: |\n  no final break", r#"{"a": "no final break"}"#)]);
}

#[test]
fn what_kubernetes_tolerates_is_read() {
    reads(&[
        ("é: [apply, -f, -]# note\nb: 'c'# note", r#"{"é": ["apply", "-f", "-"], "b": "c"}"#),
        (r#"a: "\\'it\'s\'""#, r#"{"a": "\\'it's'"}"#),
        ("a:\n  b:\n  - {\n\tc: [1,\n\t\t2]\n\t}", r#"{"a": {"b": [{"c": [1, 2]}]}}"#),
        ("a:\n  b: [\n1,\n\"x\ny\"]", r#"{"a": {"b": [1, "x y"]}}"#),
    ]);
    assert!(parse("- [-]\n".repeat(MAX_RESPELLINGS).as_bytes()).is_ok());
    assert!(refusal("- [-]\n".repeat(MAX_RESPELLINGS + 1)).contains("cannot start with '-'"));
}

#[test]
fn json_reads_as_it_would_with_a_comment_after_it() {
    let text = r#"{"a": [15.0, 1e3, 0.5, -0, "\\/\u00e9"], "b": {"c": {"d": 1}, "c": {"e": 2}}}"#;
    for parsed in [parse_json(text).unwrap(), parse(format!("{text} # not JSON").as_bytes()).unwrap()] {
        assert_eq!(parsed.value, value!({"a": [15, 1000, 0.5, 0, "\\/é"], "b": {"c": {"e": 2}}}));
        assert_eq!(parsed.duplicates, ["b.c"]);
    }
}

#[test]
fn merges_apply_in_the_order_written() {
    reads(&[
        ("- &x {a: 1, b: 1}\n- {<<: *x, b: 2}", r#"[{"a": 1, "b": 1}, {"a": 1, "b": 2}]"#),
        ("{a: 1, <<: {a: 2}}", r#"{"a": 2}"#),
        ("<<: [{a: 1}, {a: 2, b: 2}]", r#"{"a": 1, "b": 2}"#),
        ("[&x 1, *x, &x 2, *x]", "[1, 1, 2, 2]"),
    ]);
    let parsed = parse(b"a:\n- {}\n- {b: 1, b: 2}\nc: {<<: {d: 1}, d: 2}").unwrap();
    assert_eq!(parsed.duplicates, ["a[1].b", "c.d"]);
}

#[test]
fn errors_give_the_cause_and_the_line() {
    for (yaml, cause) in [
        (&b"a:\n\tb: c"[..], "tabs"),
        (b"a:\n b: *nowhere", "anchor"),
        (b"a: &x\n b: *x", "inside the value"),
        (b"a:\n b: .inf", "infinity"),
        (b"a:\n ~: b", "a key must be"),
        (b"a:\n b: {{ template }}", "a key must be"),
        (b"a:\n <<: b", "merge key"),
        (b"a:\n b: !!int c", "tag"),
        (b"a:\n b: \x1b", "control character"),
        (b"a:\n b: \xe9", "UTF-8"),
        (b"[\n\"\\/\"]", "escaped slash"),
        (b"[\n\"\\ud83d\\ude00\"]", "surrogate pair"),
    ] {
        let error = refusal(yaml);
        assert!(error.contains("line 2,") && error.contains(cause), "{error}");
    }
}

#[test]
fn aliases_cannot_blow_a_document_up() {
    let mut bomb = String::from("- &a0 [x]\n");
    for level in 0..30 {
        bomb += &format!("- &a{} [{}]\n", level + 1, format!("*a{level},").repeat(9));
    }
    assert!(refusal(bomb).contains("excessive aliasing"));
    assert!(refusal(format!("[&a {}, {}]", "x".repeat(100_000), "*a,".repeat(1000))).contains("excessive aliasing"));
}

#[test]
fn depth_is_limited_even_through_aliases() {
    let nested = |depth: usize, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    let deepest = parse(nested(MAX_DEPTH, "a").as_bytes()).unwrap().value;
    assert_eq!(parse(written(&deepest).as_bytes()).unwrap().value, deepest);
    assert!(refusal(format!("- &a {}\n- {}", nested(600, "a"), nested(600, "*a"))).contains("max depth"));
    for yaml in [nested(100_000, "a"), "- ".repeat(100_000)] {
        assert!(refusal(&yaml).contains("limit"), "{}", refusal(&yaml));
    }
}

#[test]
fn the_layout_is_that_of_kubectl() {
    let raw = Value::Raw(RawJson::new(br#"{"b":1e21,"a":[]}"#).unwrap());
    let value = value!({
        "items": [{"cpu": "100m", "raw": raw}, ["--flag", "a b"]],
        "quoted": ["no", "0644", "12:30", "2021-01-01", "", "a: b", "\u{2028}"],
        "script": "one\n\n  two\n",
    });
    let expected = r#"items:
- cpu: 100m
  raw:
    a: []
    b: 1.0e+21
- - --flag
  - a b
quoted:
- "no"
- "0644"
- "12:30"
- "2021-01-01"
- ""
- "a: b"
- "\u2028"
script: |
  one

    two
"#;
    assert_eq!(written(&value), expected);
}

fn texts() -> impl Strategy<Value = String> {
    prop_oneof![
        8 => "(a|y|no|null|0|1|e|x|---|<<|[-_.:#'\"\\\\/ \t\n\r,?|&*\u{85}\u{feff}é]){0,6}",
        8 => "[a#: \n]{0,8}",
        3 => "(?s).{0,6}",
        1 => "a{998,1030}",
    ]
}

fn values() -> impl Strategy<Value = Value> {
    let scalars = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::Bool),
        1 => any::<i64>().prop_map(Value::Int),
        1 => proptest::num::f64::NORMAL.prop_map(scalar::through_json),
        6 => texts().prop_map(Value::from),
    ];
    scalars.prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::Array),
            vec((texts(), inner), 0..4).prop_map(|entries| Value::Object(entries.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_written_reads_back(value in values(), depth in prop_oneof![Just(0), Just(1), 30..35]) {
        let value = (0..depth).fold(value, |inner, _| value!({"a": inner}));
        prop_assert_eq!(parse(written(&value).as_bytes()).unwrap().value, value);
    }

    #[test]
    fn any_text_is_refused_or_survives_writing(text in "(a|1|é|: |- |&a |\\*a|<<|!!str |[-\\[\\]{},#'\"\\\\|\t\n ]){0,10}") {
        match parse(text.as_bytes()) {
            Ok(Parsed { value, .. }) => prop_assert_eq!(parse(written(&value).as_bytes()).unwrap().value, value),
            Err(error) => prop_assert!(error.line <= text.matches('\n').count() + 2),
        }
    }
}
