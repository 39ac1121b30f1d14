//! Encoding, and the answers that are spliced from it.

use keelplane_object::json::{self, Verbatim};
use keelplane_object::time::Time;
use keelplane_store::{Record, Revision, Stamp, TypeMeta};

use crate::support::encode;

const POD: &str = r#"{"apiVersion":"v1","kind":"Pod","data":{"a":"}"},"spec":{},"metadata":
    {"name":"web","namespace":"shop","uid":"u-1","resourceVersion":"3","labels":{"app":"wéb","empty":""}}}"#;

fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = b"[".to_vec();
    write(&mut out);
    String::from_utf8(out.split_off(1)).unwrap()
}

#[test]
fn the_header_has_what_selectors_need() {
    let (stamp, time) = (Stamp { version: "v1".into(), generation: 7 }, Time::from_unix(1_700_000_000, 123));
    let record = Record::encode(&json::parse(POD.as_bytes()).unwrap(), [("spec.nodeName", "n1")], &stamp, time);
    assert_eq!((record.namespace(), record.name(), record.uid()), ("shop", "web", "u-1"));
    assert_eq!((record.stamp(), record.written(), record.revision()), (stamp, time, Revision::NONE));
    assert_eq!(["app", "empty", "wéb"].map(|name| record.label(name)), [Some("wéb"), Some(""), None]);
    let fields = ["spec.nodeName", "metadata.name", "metadata.namespace", "app"];
    assert_eq!(fields.map(|name| record.field(name)), [Some("n1"), Some("web"), Some("shop"), None]);
}

#[test]
fn answers_are_spliced() {
    let typed = Some(TypeMeta { api_version: "v2", kind: "K" });
    let cases = [
        ("{}", 0, None, r#"{"metadata":{}}"#),
        ("{}", 9, typed, r#"{"kind":"K","apiVersion":"v2","metadata":{"resourceVersion":"9"}}"#),
        (r#"{"a":{},"metadata":{"resourceVersion":"3"}}"#, 0, None, r#"{"metadata":{},"a":{}}"#),
        (
            r#"{"a":1,"kind":"Old","metadata":{"name":"{","resourceVersion":"3"},"z":{"kind":2}}"#,
            12,
            None,
            r#"{"metadata":{"name":"{","resourceVersion":"12"},"a":1,"z":{"kind":2}}"#,
        ),
    ];
    for (object, revision, type_meta, expected) in cases {
        let record = encode(&json::parse(object.as_bytes()).unwrap(), &[]).at(Revision(revision));
        assert_eq!(written(|out| record.write_json(out, type_meta)), expected);
        let metadata = json::parse(written(|out| record.write_metadata_json(out)).as_bytes()).unwrap();
        assert_eq!(metadata, json::parse(expected.as_bytes()).unwrap()["metadata"]);
    }
}

#[test]
fn parsing_gives_the_object_back_without_its_type() {
    let mut object = json::parse(POD.as_bytes()).unwrap();
    let record = encode(&object, &[]).at(Revision(3));
    object.take("apiVersion");
    object.take("kind");
    assert_eq!(record.to_value(Verbatim::NONE).unwrap(), object);
}

#[test]
fn the_protobuf_form_is_made_once_for_each_revision() {
    let record = encode(&json::parse(POD.as_bytes()).unwrap(), &[]);
    assert_eq!(record.protobuf(|| Err("no")), Err("no"));
    assert_eq!(record.protobuf(|| Ok::<_, ()>(vec![1])), Ok(&[1][..]));
    assert_eq!(record.protobuf(|| Err(())), Ok(&[1][..]));
    assert_eq!(record.at(Revision(2)).protobuf(|| Ok::<_, ()>(vec![2])), Ok(&[2][..]));
}
