//! Decoding JSON and YAML: what is kept, what is noticed and what is refused.

use keelplane_object::{json, value};
use keelplane_schema::{Field, Format, MAX_NESTING, MAX_NOTICES, Notice, Schema, Struct, Type, protobuf};

use crate::schema;

const PROPS: &str = "apiextensions.v1.JSONSchemaProps";

fn notices(name: &str, format: Format, text: &str) -> Vec<String> {
    schema(name).decode(format, text.as_bytes()).unwrap().notices.iter().map(Notice::to_string).collect()
}

#[test]
fn values_take_the_form_that_kubernetes_answers_with() {
    for (name, sent, normal) in [
        ("core.v1.ConfigMap", "null", r#"{"metadata":{}}"#),
        ("core.v1.Container", r#"{"env":[],"stdin":false,"image":""}"#, r#"{"name":"","resources":{}}"#),
        ("core.v1.PodSpec", r#"{"containers":[],"priority":0}"#, r#"{"containers":null,"priority":0}"#),
        ("core.v1.TypedLocalObjectReference", "{}", r#"{"apiGroup":null,"kind":"","name":""}"#),
        ("core.v1.Probe", r#"{"tcpSocket":{}}"#, r#"{"tcpSocket":{"port":0}}"#),
        ("core.v1.NamespaceCondition", "{}", r#"{"lastTransitionTime":null,"status":"","type":""}"#),
        (
            "meta.v1.ObjectMeta",
            r#"{"labels":{"a":null},"finalizers":[null]}"#,
            r#"{"finalizers":[""],"labels":{"a":""}}"#,
        ),
        ("meta.v1.ObjectMeta", r#"{"creationTimestamp":"0001-01-01T00:00:00Z"}"#, "{}"),
        (
            "meta.v1.ObjectMeta",
            r#"{"creationTimestamp":"2021-01-01T02:00:00.9+02:00"}"#,
            r#"{"creationTimestamp":"2021-01-01T00:00:00Z"}"#,
        ),
        (
            "coordination.v1.LeaseSpec",
            r#"{"renewTime":"2021-01-01T00:00:00.000010-01:00"}"#,
            r#"{"renewTime":"2021-01-01T01:00:00.000010Z"}"#,
        ),
        (
            "core.v1.ResourceRequirements",
            r#"{"limits":{"a":0.5,"b":"1024Mi","c":2000,"d":null}}"#,
            r#"{"limits":{"a":"500m","b":"1Gi","c":"2k","d":"0"}}"#,
        ),
        (
            "core.v1.Secret",
            r#"{"data":{"a":"YW\r\nJj","b":"YR==","c":[104,105],"d":null}}"#,
            r#"{"data":{"a":"YWJj","b":"YQ==","c":"aGk=","d":""},"metadata":{}}"#,
        ),
        (
            "apps.v1.ControllerRevision",
            r#"{"data":{"z":1.0,"a":1e3,"z":null}}"#,
            r#"{"data":{"z":1.0,"a":1e3,"z":null},"metadata":{},"revision":0}"#,
        ),
        (PROPS, r#"{"maximum":5.0,"default":false,"enum":[null]}"#, r#"{"default":false,"enum":[null],"maximum":5}"#),
        (
            PROPS,
            r#"{"items":[{"type":""}],"additionalProperties":false}"#,
            r#"{"additionalProperties":false,"items":[{}]}"#,
        ),
    ] {
        assert_eq!(schema(name).decode(Format::Json, sent.as_bytes()).expect(sent).value.to_string(), normal);
    }
}

#[test]
fn a_value_that_does_not_fit_is_named_but_not_quoted() {
    for (name, sent, message) in [
        ("core.v1.Secret", "[]", "the body: cannot unmarshal array: expected an object"),
        ("core.v1.Secret", r#"{"data":{"key":"hunter2"}}"#, "data.key: illegal base64 data"),
        ("core.v1.Secret", r#"{"data":{"key":"_-8="}}"#, "data.key: illegal base64 data"),
        (
            "core.v1.Secret",
            r#"{"stringData":{"pin":1234}}"#,
            "stringData.pin: cannot unmarshal number: expected a string",
        ),
        (
            "core.v1.Container",
            r#"{"ports":[{},{"hostPort":2147483648}]}"#,
            "ports[1].hostPort: cannot unmarshal number: expected an integer of 32 bits",
        ),
        (
            "meta.v1.ObjectMeta",
            r#"{"generation":1.0}"#,
            "generation: cannot unmarshal number: expected an integer of 64 bits",
        ),
        (
            "coordination.v1.LeaseSpec",
            r#"{"renewTime":"2021-01-01T00:00:00Z"}"#,
            "renewTime: expected a time such as 2006-01-02T15:04:05.000000Z",
        ),
        (
            "meta.v1.ObjectMeta",
            r#"{"deletionTimestamp":"9999-12-31T23:59:59-01:00"}"#,
            "deletionTimestamp: a time lies outside the years 0 to 9999",
        ),
        (PROPS, r#"{"additionalProperties":[]}"#, "additionalProperties: expected a boolean or a JSON schema"),
    ] {
        assert_eq!(schema(name).decode(Format::Json, sent.as_bytes()).expect_err(sent).to_string(), message);
    }
}

#[test]
fn unknown_and_repeated_fields_are_noticed() {
    let sent = r#"{"Spec":null,"extra":{"a":1,"a":2},"spec":{"containers":[{"name":"a","name":"b","colour":1}]}}"#;
    assert_eq!(
        notices("core.v1.Pod", Format::Json, sent),
        [
            r#"unknown field "Spec""#,
            r#"unknown field "extra""#,
            r#"unknown field "spec.containers[0].colour""#,
            r#"duplicate field "spec.containers[0].name""#,
        ]
    );
    assert_eq!(notices("core.v1.ConfigMap", Format::Yaml, "data:\n  a: x\n  a: z\n"), [r#"duplicate field "data.a""#]);
    assert_eq!(notices(PROPS, Format::Json, r#"{"items":{"a":1},"not":{"b":1}}"#), [r#"unknown field "not.b""#]);
}

#[test]
fn notices_are_bounded_in_number_and_length() {
    let fields: Vec<_> = (0..500).map(|n| format!(r#""{n}{}":1"#, "x".repeat(2000))).collect();
    let noticed = notices("core.v1.Pod", Format::Json, &format!("{{{}}}", fields.join(",")));
    assert_eq!(noticed.len(), MAX_NOTICES);
    assert!(noticed.iter().all(|notice| notice.len() < 1100));
}

#[test]
fn yaml_numbers_and_raw_data_read_as_their_json_would() {
    let decoded = schema("apps.v1.ControllerRevision").decode(Format::Yaml, b"revision: 1e3\ndata: {z: yes, a: 1.0}");
    assert_eq!(decoded.unwrap().value.to_string(), r#"{"data":{"a":1,"z":true},"metadata":{},"revision":1000}"#);
}

#[test]
fn nesting_has_one_limit_in_every_format() {
    let props = schema(PROPS);
    let outcomes = |levels: usize| {
        let text = r#"{"items":"#.repeat(levels) + "{}" + &"}".repeat(levels);
        let mut message = Vec::new();
        protobuf::encode(&props, &json::parse(text.as_bytes()).unwrap(), &mut message);
        [props.decode(Format::Json, text.as_bytes()).map(|decoded| decoded.value), protobuf::decode(&props, &message)]
    };
    let [from_json, from_protobuf] = outcomes(MAX_NESTING).map(Result::unwrap);
    assert_eq!(from_json, from_protobuf);
    for outcome in outcomes(MAX_NESTING + 1) {
        assert!(outcome.unwrap_err().to_string().ends_with("nested too deeply"));
    }
    let deepest = r#"{"not":"#.repeat(json::MAX_DEPTH - 1) + "{}" + &"}".repeat(json::MAX_DEPTH - 1);
    assert!(props.decode(Format::Json, deepest.as_bytes()).unwrap_err().to_string().ends_with("nested too deeply"));
}

#[test]
fn a_schema_made_at_run_time_can_hold_built_in_types() {
    let fields = vec![Field::new("size", Type::Int64.into()), Field::new("metadata", schema("meta.v1.ObjectMeta"))];
    let mut object = value!({"size": 0, "shape": "round", "metadata": {"name": "a", "uid": ""}});
    let notices = Schema::new(Type::Struct(Struct::new(fields, None))).conform(&mut object).unwrap();
    assert_eq!(object, value!({"size": 0, "metadata": {"name": "a"}}));
    assert_eq!(notices, [Notice::Unknown("shape".into())]);
}
