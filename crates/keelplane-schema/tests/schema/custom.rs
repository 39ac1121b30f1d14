//! How a definition's schema prunes, defaults and validates objects. Schemas and values are written in YAML.

use keelplane_object::{Value, check::Report, value, yaml};
use keelplane_schema::{Notice, SchemaRef, custom};

fn parse(text: &str) -> Value {
    yaml::parse(format!("v: {text}").as_bytes()).unwrap().value
}

/// The schema of a kind with the one field `v`.
fn kind(field: &str) -> SchemaRef {
    custom::compile(&value!({"type": "object", "properties": parse(field)}))
}

/// The faults of `v`, each as its path and its reason.
fn faults(schema: &str, new: &str, old: Option<&str>) -> String {
    let (report, new, old) = (Report::default(), parse(new), old.map(parse));
    custom::validate(&kind(schema), report.root(&new, old.as_ref()));
    let faults: Vec<_> = report.finish().0.iter().map(|error| format!("{} {:?}", error.path, error.fault)).collect();
    faults.join(", ")
}

const OPEN_RESOURCE: &str =
    "{type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}";

const PORTS: &str = "{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: \
    {type: object, properties: {name: {type: string}, port: {type: integer, maximum: 100}}}}";

#[test]
fn objects_are_pruned_and_then_defaulted() {
    for (schema, sent, kept, unknown) in [
        ("{type: object, properties: {a: {type: string}}}", "{a: 7, b: 1}", "{a: 7}", "v.b"),
        ("{type: object, additionalProperties: {type: object}}", "{k: {z: 1}, gone: null}", "{k: {}}", "v.k.z"),
        ("{type: object, additionalProperties: true}", "{k: [{z: 1}], m: null}", "{k: [{}], m: null}", "v.k[0].z"),
        (
            "{type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object, properties: {a: {type: object}}}}",
            "[{a: {z: 1}, b: {z: 1}}]",
            "[{a: {}, b: {z: 1}}]",
            "v[0].a.z",
        ),
        (OPEN_RESOURCE, "{z: 1, metadata: {z: 1, labels: {}}}", "{z: 1, metadata: {}}", "v.metadata.z"),
        (OPEN_RESOURCE, "{metadata: null}", "{metadata: {}}", ""),
        (
            "{type: object, x-kubernetes-embedded-resource: true, properties: {metadata: {type: object}}}",
            "{metadata: null}",
            "{}",
            "",
        ),
        ("{type: string, default: x}", "null", "x", ""),
        ("{type: string, default: x, nullable: true}", "null", "null", ""),
        ("{type: array, items: {type: integer, default: 8}}", "[0, null]", "[0, 8]", ""),
        (
            "{type: object, properties: {a: {type: object, default: {}, properties: {b: {type: integer, default: 2}}}}}",
            "{}",
            "{a: {b: 2}}",
            "",
        ),
    ] {
        let (schema, mut object) = (kind(schema), parse(sent));
        let notices = schema.conform(&mut object).unwrap();
        custom::default(&schema, &mut object);
        assert_eq!(object, parse(kept), "{sent}");
        assert_eq!(notices, unknown.split_terminator(' ').map(|path| Notice::Unknown(path.into())).collect::<Vec<_>>());
        assert_eq!(schema.conform(&mut object), Ok(Vec::new()));
    }
}

#[test]
fn a_resource_with_malformed_type_or_metadata_cannot_be_decoded() {
    for (sent, path) in [
        ("{kind: 1}", "v.kind"),
        ("{apiVersion: null}", "v.apiVersion"),
        ("{metadata: {labels: {a: 1}}}", "v.metadata.labels.a"),
    ] {
        let error = kind(OPEN_RESOURCE).conform(&mut parse(sent)).unwrap_err();
        assert!(error.to_string().starts_with(path), "{error}");
    }
    assert!(kind(OPEN_RESOURCE).conform(&mut value!([])).is_err());
}

#[test]
fn a_stored_value_that_has_become_a_resource_stays_readable() {
    let mut object = parse("{apiVersion: v1, kind: 1, metadata: {name: a, uid: null, labels: [b]}, z: 1}");
    kind(OPEN_RESOURCE).conform_stored(&mut object).unwrap();
    assert_eq!(object, parse("{apiVersion: v1, metadata: {name: a}, z: 1}"));
}

#[test]
fn each_keyword_reports_its_fault() {
    for (schema, good, bad, expected) in [
        ("{type: integer}", "4", "4.5", "v TypeInvalid"),
        ("{x-kubernetes-int-or-string: true}", "four", "[]", "v TypeInvalid"),
        ("{type: array, items: {type: boolean}}", "[true]", "[true, null]", "v[1] TypeInvalid"),
        ("{type: string, enum: [a], nullable: true}", "a", "null", "v NotSupported"),
        ("{type: number, minimum: 1.5, exclusiveMinimum: true}", "1.75", "1.5", "v Invalid"),
        ("{type: integer, maximum: 9007199254740992}", "9007199254740992", "9007199254740993", "v Invalid"),
        ("{type: number, multipleOf: 0.01}", "0.07", "0.075", "v Invalid"),
        ("{type: string, maxLength: 2, pattern: '^ü'}", "üü", "abc", "v TooLong"),
        ("{type: string, format: date}", "'2024-02-29'", "'2024-02-30'", "v TypeInvalid"),
        ("{type: array, items: {type: integer}, maxItems: 1}", "[1]", "[1, 2]", "v TooMany"),
        ("{type: object, minProperties: 1, required: [a]}", "{a: 1}", "{}", "v Invalid, v.a Required"),
        ("{type: object, additionalProperties: false}", "{}", "{a: 1}", "v Invalid"),
        ("{type: integer, not: {minimum: 5}}", "4", "5", "<nil> Invalid"),
        ("{type: integer, allOf: [{minimum: 1}, {maximum: 3}]}", "2", "4", "v Invalid, <nil> Invalid"),
        ("{type: integer, oneOf: [{minimum: 1}, {maximum: 3}]}", "4", "2", "<nil> Invalid"),
        // The alternative that got furthest is the one that is explained.
        (
            "{type: object, anyOf: [{required: [a]}, {properties: {b: {minimum: 1}}}]}",
            "{b: 1}",
            "{b: 0}",
            "<nil> Invalid, v.b Invalid",
        ),
        ("{type: array, x-kubernetes-list-type: set, items: {type: integer}}", "[1, 2]", "[1, 1, 1]", "v[1] Duplicate"),
        (PORTS, "[{name: a}, {}]", "[{name: a, port: 1}, {name: a, port: 2}]", "v[1] Duplicate"),
        (
            OPEN_RESOURCE,
            "{apiVersion: a/v1, kind: Job, metadata: {generateName: .}}",
            "{kind: Job, metadata: {namespace: No_Good}}",
            "v.apiVersion Required, v.metadata.namespace Invalid",
        ),
    ] {
        assert_eq!(faults(schema, good, None), "", "{schema}");
        assert_eq!(faults(schema, bad, None), expected, "{schema}");
    }
}

#[test]
fn an_update_is_forgiven_what_it_leaves_as_it_was() {
    let atomic = "{type: array, items: {type: integer, maximum: 100}}";
    for (schema, old, new, expected) in [
        (PORTS, "[{name: a, port: 999}]", "[{name: b}, {name: a, port: 999}]", ""),
        (PORTS, "[{name: a, port: 999}]", "[{name: a, port: 998}]", "v[0].port Invalid"),
        (PORTS, "[{name: a, port: 999}]", "[{name: b, port: 999}]", "v[0].port Invalid"),
        (PORTS, "[{name: a}, {name: a}]", "[{name: b}, {name: b}]", ""),
        (PORTS, "[{name: a}]", "[{name: a}, {name: a}]", "v[1] Duplicate"),
        (atomic, "[999]", "[999]", ""),
        (atomic, "[999]", "[999, 1]", "v[0] Invalid"),
        (OPEN_RESOURCE, "{kind: Job}", "{kind: Job}", "v.apiVersion Required"),
    ] {
        assert_eq!(faults(schema, new, Some(old)), expected, "{old} to {new}");
    }
}

#[test]
fn a_write_to_status_is_judged_by_its_status() {
    let properties = value!({"spec": {"type": "string"}, "status": {"type": "object", "required": ["phase"]}});
    let (report, object) = (Report::default(), value!({"spec": 1, "status": {}}));
    let schema = custom::compile(&value!({"type": "object", "properties": properties}));
    assert!(!custom::validate_status(&schema, report.root(&object, None)));
    let faults: Vec<_> = report.finish().0.iter().map(ToString::to_string).collect();
    assert_eq!(faults, ["status.phase: Required value"]);
}

#[test]
fn a_schema_is_not_loaded_until_it_is_used() {
    let (loaded, loads) = std::sync::mpsc::channel();
    let schema = custom::compile_on_first_use(move || {
        loaded.send(()).unwrap();
        value!({"type": "object"})
    });
    assert!(loads.try_recv().is_err());
    assert!(schema.field("metadata").is_some());
    assert!(loads.try_recv().is_ok());
}
