//! Lists, and the forms that they are sent in.

use std::io::Read;

use keelplane_object::{Meta, json, value};
use keelplane_schema::{Format, builtin};

use crate::support::*;

async fn plane_with(all: &[&str]) -> Plane {
    let plane = Plane::start().await;
    for name in all {
        plane.post(CONFIGMAPS, &named(name)).await.expect(201);
    }
    plane
}

#[tokio::test]
async fn pages_come_from_one_snapshot() {
    let plane = plane_with(&["a", "b", "c"]).await;
    let first = plane.get(&format!("{CONFIGMAPS}?limit=2")).await.expect(200);
    assert_eq!((names(&first), first.metadata()["remainingItemCount"].int()), (vec!["a", "b"], 1));
    plane.delete(&format!("{CONFIGMAPS}/c")).await.expect(200);
    plane.post(CONFIGMAPS, &named("d")).await.expect(201);

    let second = plane.get(&format!("{CONFIGMAPS}?continue={}", first.metadata()["continue"].text())).await.expect(200);
    assert_eq!((names(&second), second.resource_version()), (vec!["c"], first.resource_version()));
    let exact = format!("{CONFIGMAPS}?resourceVersionMatch=Exact&resourceVersion={}", first.resource_version());
    assert_eq!(names(&plane.get(&exact).await.expect(200)), ["a", "b", "c"]);
}

#[tokio::test]
async fn shards_divide_a_list() {
    let plane = plane_with(&["a", "b", "c", "d", "e", "f", "g", "h"]).await;
    let mut seen = Vec::new();
    for bounds in ["'0x0', '0x8000000000000000'", "'0x8000000000000000', '0x10000000000000000'"] {
        let selector = format!("shardRange(object.metadata.uid, {bounds})");
        let shard = plane.get(&format!("{CONFIGMAPS}?shardSelector={selector}")).await.expect(200);
        assert_eq!(shard.metadata()["shardInfo"]["selector"], selector.as_str());
        seen.extend(names(&shard).into_iter().map(String::from));
    }
    seen.sort();
    assert_eq!(seen.concat(), "abcdefgh");
    plane.get(&format!("{CONFIGMAPS}?shardSelector=shardRange(object.spec, '0x0', '0x1')")).await.expect(400);
}

#[tokio::test]
async fn a_long_list_is_the_same_in_every_encoding() {
    let plane = Plane::start().await;
    for _ in 0..5 {
        let large = value!({"metadata": {"generateName": "a"}, "data": {"k": ("x".repeat(50_000))}});
        plane.post(CONFIGMAPS, &large).await.expect(201);
    }
    let plain = plane.get(CONFIGMAPS).await.expect(200);
    let schema = builtin::known("v1", "ConfigMapList");
    let normal = schema.decode(Format::Json, &json::to_vec(&plain)).unwrap().value;
    for (media_type, format) in [("yaml", Format::Yaml), ("vnd.kubernetes.protobuf", Format::Protobuf)] {
        let answer = plane.get(CONFIGMAPS).header("accept", &format!("application/{media_type}")).await;
        let list = schema.decode(format, &answer.bytes).unwrap().value;
        assert!(list["items"] == normal["items"] && list["kind"] == "ConfigMapList", "{media_type}");
    }
    assert!(plane.get(&format!("{CONFIGMAPS}?pretty=true")).await.expect(200) == plain);

    let (zipped, mut text) = (plane.get(CONFIGMAPS).header("accept-encoding", "gzip").await, Vec::new());
    flate2::read::GzDecoder::new(&zipped.bytes[..]).read_to_end(&mut text).unwrap();
    assert!(json::parse(&text).unwrap() == plain);
}

#[tokio::test]
async fn a_list_can_be_a_table_or_only_metadata() {
    let plane = plane_with(&["a"]).await;
    let shown_as = |kind: &str, version: &str, media_type: &str| {
        plane.get(CONFIGMAPS).header("accept", &format!("application/{media_type};as={kind};g=meta.k8s.io;v={version}"))
    };
    let table = shown_as("Table", "v1", "json").await.expect(200);
    assert_eq!(table["columnDefinitions"][1]["name"], "Data");
    assert_eq!(table["rows"][0]["cells"].items()[..2], [value!("a"), value!(0)]);

    for version in ["v1", "v1beta1"] {
        let answer = shown_as("PartialObjectMetadataList", version, "vnd.kubernetes.protobuf").await;
        let schema = builtin::known(&format!("meta.k8s.io/{version}"), "PartialObjectMetadataList");
        assert_eq!(names(&schema.decode(Format::Protobuf, &answer.bytes).unwrap().value), ["a"], "{version}");
    }
}
