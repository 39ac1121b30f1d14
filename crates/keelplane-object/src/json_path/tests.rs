use super::*;
use crate::value;

fn find(path: &str, root: &Value) -> Value {
    JsonPath::parse(path).unwrap().find(root).map(|found| found.into_iter().collect::<Value>()).into()
}

#[test]
fn paths_find_what_kubectl_does() {
    let root = value!({
        "ports": [{"name": "web", "port": 80}, {"name": "a)b", "port": 443, "tls": true}, {"port": 53}],
        "labels": {"app.io/tier": "db", "zone": "é"},
        "none": null,
    });
    let cases = [
        (".ports[0].name", value!(["web"])),
        (".ports[-1].port", value!([53])),
        (".ports[*].name", value!(["web", "a)b"])),
        (".ports[1:].port", value!([443, 53])),
        (".ports[::2].port", value!([80, 53])),
        (".ports[2, 0].port", value!([53, 80])),
        (".ports[?(@.port >= 80)].port", value!([80, 443])),
        (".ports[?(@.name=='a)b')].port", value!([443])),
        (".ports[?(@.tls==true)].port", value!([443])),
        (".ports[?(@.name)].port", value!([80, 443])),
        (r".labels.app\.io/tier", value!(["db"])),
        (".labels['zone']", value!(["é"])),
        (".labels['app.io/tier']", value!([])),
        (".labels.*", value!(["db", "é"])),
        ("..port", value!([80, 443, 53])),
        (".none", value!([null])),
        (".none[0]", value!([])),
        (".missing.more", value!([])),
        (".ports[3]", Value::Null),
        (".ports[0:9]", Value::Null),
        (".ports[::0]", Value::Null),
        (".labels[0]", Value::Null),
        (".ports[?(@.port>1.5)]", Value::Null),
        (".ports[?(@.port=80)]", Value::Null),
        (".ports word", Value::Null),
    ];
    for (path, expected) in cases {
        assert_eq!(find(path, &root), expected, "{path}");
    }
}

#[test]
fn malformed_paths_are_refused() {
    let long = ".a".repeat(3000);
    for path in [".a[", ".a[x]", ".a[1:2:3:4]", ".a[?(@.b", ".a[?(@.b=='c)]", ".a,", "....a", ".a[?(@[?(@)]", &long] {
        assert!(JsonPath::parse(path).is_err(), "{path}");
    }
}

#[test]
fn a_search_that_multiplies_is_given_up() {
    let root = (0..8).fold(Value::Int(1), |inner, _| value!([inner]));
    assert_eq!(find(&"[0]".repeat(8), &root), value!([1]));
    assert_eq!(find(&format!("[{}]", ["0"; 100].join(",")).repeat(8), &root), Value::Null);
}
