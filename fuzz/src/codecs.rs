//! The encodings of objects: what is read can be written, and reads back the same.

use keelplane_object::{Value, json, value, yaml};
use keelplane_schema::{Format, builtin, protobuf};

use crate::{Target, seeds};

pub(crate) const JSON: Target = Target {
    name: "json",
    check: |input| {
        let value = json::parse(input).ok()?;
        let mut pretty = Vec::new();
        json::write_pretty(&mut pretty, &value, 0);
        for written in [json::to_vec(&value), pretty] {
            assert_same(&json::parse(&written).expect("what was written is JSON"), &value);
        }
        Some(())
    },
    seeds: || {
        seeds(&[
            r#"{"a": [1, -0, 2.5e-3, 9223372036854775807, true, null], "b": {"c": {}}, "a": []}"#,
            r#"["\u00e9\ud83d\ude00\ud800", "é<&>\n\"\\\/", 1E+21]"#,
        ])
    },
};

pub(crate) const YAML: Target = Target {
    name: "yaml",
    check: |input| {
        let value = yaml::parse(input).ok()?.value;
        let mut written = Vec::new();
        yaml::write(&mut written, &value);
        assert_same(&yaml::parse(&written).expect("what was written is YAML").value, &value);
        Some(())
    },
    seeds: || {
        seeds(&[
            "---\na: &x {b: [1, 0x1F, 0o17, 1_000, 1e3, ~, yes]} # note\nc:\n  <<: *x\n  ? d\n  : !!str 5\n",
            "- |+\n  kept\n\n- >-\n  folded\n  text\n- \"\\x41\\u00e9\\t\"\n- 'it''s'\n- - !!binary aGk=\n  - 2001-01-02\n",
        ])
    },
};

pub(crate) const PROTOBUF: Target = Target {
    name: "protobuf",
    check: |input| {
        let envelope = protobuf::Envelope::parse(input).ok()?;
        let schema = builtin::kind(envelope.api_version, envelope.kind)?;
        let value = schema.decode(Format::Protobuf, input).ok()?.value;
        let mut written = Vec::new();
        protobuf::encode(&schema, &value, &mut written);
        let (read_back, mut rewritten) = (protobuf::decode(&schema, &written), Vec::new());
        protobuf::encode(&schema, &read_back.expect("what was written is protobuf"), &mut rewritten);
        assert_eq!(rewritten, written, "{value}");
        json::parse(&json::to_vec(&value)).expect("it can be stored as JSON");
        Some(())
    },
    seeds: || objects().items().iter().map(as_protobuf).collect(),
};

/// Between them, they have every sort of field.
fn objects() -> Value {
    let schema = value!({"items": {"maximum": 1.5, "default": [1], "additionalProperties": true}});
    value!([
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"labels": {"a": "b"}, "creationTimestamp": "2020-01-02T03:04:05Z"},
            "spec": {
                "securityContext": {"supplementalGroups": [1, 300], "runAsNonRoot": true},
                "containers": [{"resources": {"limits": {"cpu": "1500m"}}, "livenessProbe": {"tcpSocket": {"port": 80}}}],
            },
        },
        {"apiVersion": "v1", "kind": "Secret", "data": {"key": "AAEC"}},
        {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "spec": {"renewTime": "2020-01-02T03:04:05.000006Z"}},
        {"apiVersion": "apps/v1", "kind": "ControllerRevision", "data": {"a": [1]}, "revision": 7},
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "spec": {"versions": [{"schema": {"openAPIV3Schema": schema}}]},
        },
    ])
}

fn as_protobuf(object: &Value) -> Vec<u8> {
    let schema = builtin::known(object["apiVersion"].text(), object["kind"].text());
    let normal = schema.decode(Format::Json, &json::to_vec(object)).expect("the seed fits its schema").value;
    let mut out = Vec::new();
    protobuf::encode_object(&schema, &normal, &mut out);
    out
}

/// A whole float is written without a fraction, as Go does, so numbers are compared by their value.
fn assert_same(read_back: &Value, original: &Value) {
    fn same(a: &Value, b: &Value) -> bool {
        match (a, b) {
            (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
            (Value::Object(a), Value::Object(b)) => {
                a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| same(a, b))
            }
            (_, Value::Float(float)) => a.as_f64() == Some(*float),
            _ => a == b,
        }
    }
    assert!(same(read_back, original), "{original} reads back as {read_back}");
}
