//! No route skips authorization.

use http::Method;
use keelplane::{AuthorizationMode, ControlPlane};
use keelplane_object::value;

use crate::support::{
    Plane,
    custom::{definition, version},
};

const METHODS: [Method; 7] =
    [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE, Method::OPTIONS];

/// Every path that the server lists, and each form of every resource and subresource in its discovery.
async fn all_paths(plane: &Plane) -> Vec<String> {
    let mut paths: Vec<String> = plane.get("/").await.expect(200)["paths"].texts().map(String::from).collect();
    for base in paths.clone().iter().filter(|path| path.starts_with("/api")) {
        for resource in plane.get(base).await.expect(200)["resources"].items() {
            let scope = if resource["namespaced"].is_true() { "/namespaces/default" } else { "" };
            match resource["name"].text().split_once('/') {
                Some((plural, subresource)) => paths.push(format!("{base}{scope}/{plural}/a/{subresource}")),
                None => paths.extend(["", "/a"].map(|name| format!("{base}{scope}/{}{name}", resource["name"].text()))),
            }
        }
    }
    let odd =
        ["/", "//api", "/api/v1/watch/secrets", "/api/v1/secrets?watch=1", "/api/v1/nodes/a/proxy/b/c", "/nothing"];
    paths.extend(odd.map(String::from));
    paths
}

#[tokio::test]
async fn a_user_with_no_rights_is_refused_everywhere() {
    let plane = Plane::start_with(ControlPlane::builder().authorization_mode(AuthorizationMode::AlwaysDeny)).await;
    plane.define(&definition("Widget", [version("v1", &value!({"type": "object"}))])).await;
    let paths = all_paths(&plane).await;
    for expected in ["/pods/a/exec", "/widgets/a", "/openapi/v3"] {
        assert!(paths.iter().any(|path| path.ends_with(expected)), "{expected}");
    }
    for path in &paths {
        for method in METHODS {
            assert_eq!(plane.call(method.clone(), path).user("alice").await.code, 403, "{method} {path}");
        }
    }
}
