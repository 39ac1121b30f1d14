//! Protobuf, byte for byte.

use keelplane_object::{Value, json, value};
use keelplane_schema::{
    Format, builtin,
    protobuf::{self, Envelope, ListFrame},
};

use crate::schema;

const PROPS: &str = "apiextensions.v1.JSONSchemaProps";

fn message(name: &str, object: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    protobuf::encode(&schema(name), object, &mut out);
    out
}

#[test]
fn messages_are_the_bytes_that_go_writes() {
    let cases: &[(&str, &str, &[u8])] = &[
        ("core.v1.LocalObjectReference", "{}", b"\x0a\x00"),
        ("meta.v1.Preconditions", r#"{"uid":""}"#, b"\x0a\x00"),
        ("autoscaling.v1.ScaleSpec", r#"{"replicas":-1}"#, b"\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"),
        ("core.v1.ConfigMapEnvSource", r#"{"name":"a","optional":false}"#, b"\x0a\x03\x0a\x01a\x10\x00"),
        ("core.v1.TCPSocketAction", r#"{"port":"p"}"#, b"\x0a\x07\x08\x01\x10\x00\x1a\x01p\x12\x00"),
        ("core.v1.ResourceRequirements", r#"{"limits":{"a":"1k"}}"#, b"\x0a\x09\x0a\x01a\x12\x04\x0a\x021k"),
        ("core.v1.ContainerStateRunning", r#"{"startedAt":null}"#, b"\x0a\x00"),
        ("core.v1.ContainerStateRunning", r#"{"startedAt":"1970-01-01T00:00:05Z"}"#, b"\x0a\x04\x08\x05\x10\x00"),
        (
            "coordination.v1.LeaseSpec",
            r#"{"renewTime":"1970-01-01T00:00:00.000001Z"}"#,
            b"\x22\x05\x08\x00\x10\xe8\x07",
        ),
        (
            "authentication.v1.UserInfo",
            r#"{"extra":{"k":["v"]}}"#,
            b"\x0a\x00\x12\x00\x22\x08\x0a\x01k\x12\x03\x0a\x01v",
        ),
        ("meta.v1.ListMeta", r#"{"shardInfo":{"selector":"s"}}"#, b"\x0a\x00\x12\x00\x1a\x00\x2a\x03\x0a\x01s"),
        ("apiextensions.v1.JSONSchemaPropsOrBool", "false", b"\x08\x00"),
        ("apiextensions.v1.JSONSchemaPropsOrStringArray", r#"["a"]"#, b"\x12\x01a"),
        ("apiextensions.v1.JSON", "[1]", b"\x0a\x03[1]"),
    ];
    for (name, text, bytes) in cases {
        let object = json::parse(text.as_bytes()).unwrap();
        assert_eq!(&message(name, &object), bytes, "{name} {text}");
        assert_eq!(protobuf::decode(&schema(name), bytes).unwrap(), object, "{name}");
    }
    let with_schema = message("apiextensions.v1.JSONSchemaPropsOrBool", &Value::object());
    assert!(with_schema.starts_with(b"\x08\x01\x12"), "a schema implies `allows`");
}

#[test]
fn other_writers_spellings_are_read() {
    let cases: &[(&str, &[u8], &str)] = &[
        ("core.v1.LocalObjectReference", b"\x0a\x01a\x0a\x01b", r#"{"name":"b"}"#),
        ("core.v1.LocalObjectReference", b"\x98\x06\x07\x15abcd\x19abcdefgh\x22\x01x", "{}"),
        ("core.v1.LocalObjectReference", b"\x0a\x02a\xff", "{\"name\":\"a\u{FFFD}\"}"),
        ("core.v1.PodSecurityContext", b"\x22\x02\x01\x02\x20\x03", r#"{"supplementalGroups":[1,2,3]}"#),
        ("core.v1.ConfigMap", b"\x0a\x03\x0a\x01n\x0a\x03\x2a\x01u", r#"{"metadata":{"name":"n","uid":"u"}}"#),
        (
            "meta.v1.LabelSelector",
            b"\x0a\x06\x0a\x01b\x12\x011\x0a\x03\x0a\x01a\x0a\x06\x12\x012\x0a\x01b",
            r#"{"matchLabels":{"a":"","b":"2"}}"#,
        ),
    ];
    for (name, bytes, text) in cases {
        assert_eq!(protobuf::decode(&schema(name), bytes).expect(text).to_string(), *text);
    }
}

#[test]
fn faults_are_named() {
    let cases: &[(&str, &[u8], &str)] = &[
        ("core.v1.ConfigMap", b"\x0a\x05\x0a", "ends in the middle"),
        ("core.v1.ConfigMap", b"\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "ends in the middle"),
        ("core.v1.ConfigMap", b"\x08\x01", "wrong wire type"),
        ("core.v1.ConfigMap", b"\x00\x00", "number is out of range"),
        ("core.v1.ConfigMap", &[0x80; 11], "longer than 64 bits"),
        ("core.v1.ContainerStateRunning", b"\x0a\x08\x08\xff\xff\xff\xff\xff\xff\x01", "outside the years"),
        ("core.v1.ResourceRequirements", b"\x0a\x08\x0a\x01a\x12\x03\x0a\x01x", "limits.a: quantities"),
        ("apps.v1.ControllerRevision", b"\x12\x03\x0a\x01{", "invalid JSON"),
        (PROPS, b"\x49\x00\x00\x00\x00\x00\x00\xf0\x7f", "not finite"),
    ];
    for (name, bytes, phrase) in cases {
        let error = protobuf::decode(&schema(name), bytes).expect_err(phrase).to_string();
        assert!(error.contains(phrase), "{error}");
    }
    for body in [&b""[..], b"k8s\0", b"{}"] {
        assert!(Envelope::parse(body).unwrap_err().to_string().contains("prefix"));
    }
}

#[test]
fn embedded_json_cannot_make_an_object_too_deep_to_read_back() {
    let name = "apps.v1.ControllerRevision";
    let decode = |levels: usize| {
        let data = json::parse(("[".repeat(levels) + &"]".repeat(levels)).as_bytes()).unwrap();
        protobuf::decode(&schema(name), &message(name, &value!({"data": data})))
    };
    json::parse(&json::to_vec(&decode(json::MAX_DEPTH - 1).unwrap())).unwrap();
    assert!(decode(json::MAX_DEPTH).unwrap_err().to_string().contains("depth"));
}

#[test]
fn the_envelope_carries_the_names_of_the_type() {
    let status = schema("meta.v1.Status");
    let object = value!({"apiVersion": "v1", "kind": "Status", "metadata": {}, "code": 5});
    let mut body = Vec::new();
    protobuf::encode_object(&status, &object, &mut body);
    let names = b"k8s\0\x0a\x0c\x0a\x02v1\x12\x06Status";
    let content = b"\x12\x10\x0a\x06\x0a\x00\x12\x00\x1a\x00\x12\x00\x1a\x00\x22\x00\x30\x05";
    assert_eq!(body, [&names[..], content, b"\x1a\x00\x22\x00"].concat());
    assert_eq!(status.decode(Format::Protobuf, &body).unwrap().value, object);
}

#[test]
fn a_streamed_list_of_any_kind_is_the_list_encoded_whole() {
    let metadata = value!({"resourceVersion": "7"});
    let items = [0, 200, 20_000].map(|length| value!({"metadata": {"name": ("x".repeat(length))}})).to_vec();
    for kind in builtin::kinds() {
        let list = builtin::named(kind.type_name).unwrap();
        let Some(item) = list.child("items").and_then(|items| items.as_list()).map(|list| &list.items) else {
            continue;
        };
        let (api_version, kind) = (kind.api_version, kind.kind);
        let object =
            value!({"apiVersion": api_version, "kind": kind, "metadata": (&metadata), "items": (items.clone())});
        let mut whole = Vec::new();
        protobuf::encode_object(&list, &object, &mut whole);

        let mut messages = vec![Vec::new(); items.len()];
        items.iter().zip(&mut messages).for_each(|(value, out)| protobuf::encode(item, value, out));
        let items_size = messages.iter().map(|message| ListFrame::item_size(message.len())).sum();
        let mut streamed = Vec::new();
        let metadata = &message("meta.v1.ListMeta", &metadata);
        ListFrame { api_version, kind, metadata, items_size }.write_head(&mut streamed);
        messages.iter().for_each(|message| ListFrame::write_item(api_version, message, &mut streamed));
        ListFrame::write_tail(&mut streamed);
        let read = |body| protobuf::decode_object(&list, body).unwrap();
        assert_eq!(streamed.len(), whole.len(), "{api_version} {kind}");
        assert!(read(&streamed) == read(&whole), "{api_version} {kind}");
    }
}

#[test]
fn a_watch_frame_is_a_length_and_an_event_around_an_envelope() {
    let object = Envelope { api_version: "v1", kind: "Pod", message: b"M" };
    let mut frame = Vec::new();
    protobuf::write_watch_frame("ADDED", &object, &mut frame);
    assert_eq!(
        frame,
        b"\0\0\0\x21\x0a\x05ADDED\x12\x18\x0a\x16k8s\0\x0a\x09\x0a\x02v1\x12\x03Pod\x12\x01M\x1a\x00\x22\x00"
    );

    for length in (90..140).chain(16_340..16_400) {
        frame.clear();
        protobuf::write_watch_frame("ADDED", &Envelope { message: &vec![0; length], ..object }, &mut frame);
        let (prefix, event) = frame.split_first_chunk().unwrap();
        assert_eq!(u32::from_be_bytes(*prefix) as usize, event.len());
    }
}
