//! Runs `scenarios.txt`, which is in YAML's flow style and speaks only of the spec.
//!
//! `schema` starts a new object, and `redefine` changes the schema under it. `apply`, `force` and `update` write as a
//! manager. A write must succeed unless the next line says how it `fails`: a code and some words. `gives` is the spec
//! by then, and `owns` is a manager's FieldsV1.

use keelplane_object::{Status, Value, yaml};

use super::{Subject, owned, schema};

#[test]
fn scenarios() {
    let (mut subject, mut refusal) = (Subject::new(Value::NULL), None::<Status>);
    let read = |text: &str| yaml::parse(text.as_bytes()).unwrap().value;
    let lines = include_str!("scenarios.txt").lines().zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
        let (word, rest) = line.split_once(' ').unwrap();
        let (first, after) = rest.split_once(' ').unwrap_or((rest, ""));
        if word == "fails" {
            let status = refusal.take().unwrap_or_else(|| panic!("line {number}: the write succeeded"));
            assert!(status.code.to_string() == first && status.message.contains(after), "line {number}: {status:?}");
            continue;
        }
        assert_eq!(refusal, None, "before line {number}");
        match word {
            "schema" => subject = Subject::new(&read(rest)),
            "redefine" => subject.schema = schema(&read(rest)),
            "apply" | "force" => refusal = subject.apply(first, &read(after), word == "force").err(),
            "update" => subject.update(first, &read(after)),
            "gives" => assert_eq!(subject.object()["spec"], read(rest), "line {number}"),
            "owns" => assert_eq!(owned(subject.object(), first), read(after), "line {number}"),
            _ => panic!("line {number} starts with {word}"),
        }
    }
    assert_eq!(refusal, None);
}
