//! The table of built-in types.

use std::collections::BTreeSet;

use keelplane_schema::{ListType, MapType, Presence, Schema, Type, builtin};

use crate::schema;

fn visit(schema: &Schema, seen: &mut BTreeSet<&'static str>) {
    match &schema.ty {
        _ if schema.name.is_some_and(|name| !seen.insert(name)) => {}
        Type::List(list) => visit(&list.items, seen),
        Type::Map(map) => visit(&map.values, seen),
        Type::Struct(fields) | Type::Union(fields) => fields.fields().iter().for_each(|each| visit(&each.schema, seen)),
        _ => {}
    }
}

#[test]
fn every_type_is_reached_from_a_kind_and_can_be_read() {
    let mut seen = BTreeSet::new();
    for kind in builtin::kinds() {
        visit(&builtin::kind(kind.api_version, kind.kind).expect(kind.type_name), &mut seen);
    }
    assert_eq!(seen.len(), include_str!("../../src/builtin/types.txt").split("\n\n").count());
}

#[test]
fn kinds_that_only_travel_are_there_too() {
    for (api_version, kind) in [
        ("v1", "Status"),
        ("v1", "Binding"),
        ("apps/v1", "DeleteOptions"),
        ("autoscaling/v1", "Scale"),
        ("policy/v1", "Eviction"),
        ("authentication.k8s.io/v1", "TokenRequest"),
        ("admission.k8s.io/v1", "AdmissionReview"),
        ("apiextensions.k8s.io/v1", "ConversionReview"),
        ("apiregistration.k8s.io/v1", "APIServiceList"),
        ("apidiscovery.k8s.io/v2", "APIGroupDiscoveryList"),
        ("meta.k8s.io/v1", "PartialObjectMetadataList"),
        ("meta.k8s.io/v1beta1", "Table"),
    ] {
        let name = builtin::kind(api_version, kind).and_then(|schema| schema.name);
        assert!(name.is_some_and(|name| name.ends_with(kind)), "{api_version} {kind}");
    }
    assert!(builtin::kind("apps/v1", "Pod").is_none());
}

#[test]
fn fields_carry_what_patching_and_apply_need() {
    let container = schema("core.v1.Container");
    let ports = container.field("ports").unwrap();
    assert!(ports.patch.merges());
    assert_eq!(ports.patch.merge_key, Some("containerPort"));

    let list = ports.schema.as_list().unwrap();
    assert_eq!(list.list_type, Some(ListType::Map(vec!["containerPort".into(), "protocol".into()])));
    assert!(list.items.field("containerPort").unwrap().required);

    let protocol = list.items.field("protocol").unwrap();
    assert_eq!((protocol.presence, &protocol.default), (Presence::OmitZero, &Some("TCP".into())));
    assert_eq!(protocol.schema.allowed, ["SCTP", "TCP", "UDP"]);

    let volume = schema("core.v1.PersistentVolumeSpec");
    let claim = volume.field("claimRef").unwrap();
    assert_eq!(claim.schema.as_struct().unwrap().map_type, Some(MapType::Atomic));
    assert_eq!(claim.map_type, Some(MapType::Granular));
}
