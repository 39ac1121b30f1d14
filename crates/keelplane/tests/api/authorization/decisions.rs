use keelplane::{AuthorizationMode, ControlPlane};
use keelplane_object::value;

use super::{binding, review, rule};
use crate::support::{CONFIGMAPS, MERGE_PATCH, Plane, rbac};

#[tokio::test]
async fn rules_match_by_verb_resource_name_and_scope() {
    let plane = Plane::start().await;
    let rules = [rule("get", "kites kites/tail */height reels/*", ""), rule("*", "spools", "red *")];
    plane.grant("default", "local", rules).await;
    let urls = value!({"verbs": ["get"], "nonResourceURLs": ["/wind", "/sky/*"]});
    plane.grant("", "global", [rule("list", "*", ""), urls]).await;

    let allowed =
        "get kites, get kites a, get kites/tail, get reels/height, fly spools red, list a/b, get /wind, get /sky/a/b";
    let refused = "watch kites, get kites/nose, get kitestail, get reels/line, fly spools, fly spools blue, get /wind/a, get /sky, put /wind";
    for (questions, expected) in [(allowed, true), (refused, false)] {
        for question in questions.split(", ") {
            assert_eq!(review(&plane, "alice", "default", question).await["allowed"], expected, "{question}");
        }
    }
    for namespace in ["", "kube-public"] {
        assert_eq!(review(&plane, "alice", namespace, "get kites").await["allowed"], false);
        assert_eq!(review(&plane, "alice", namespace, "list kites").await["allowed"], true);
    }
}

#[tokio::test]
async fn a_subject_matches_only_its_own_kind() {
    let plane = Plane::start().await;
    let bind = async |name: &str, subject| {
        plane
            .post(&rbac("default", "rolebindings"), &binding(name, "ClusterRole", "cluster-admin", subject))
            .await
            .expect(201)
    };
    bind("a", value!({"kind": "Group", "name": "alice"})).await;
    bind("b", value!({"kind": "User", "name": "developers"})).await;
    bind("c", value!({"kind": "ServiceAccount", "name": "alice"})).await;
    plane.get(CONFIGMAPS).user("alice").await.expect(403);
    assert_eq!(review(&plane, "system:serviceaccount:other:alice", "default", "get pods").await["allowed"], false);
    assert_eq!(
        review(&plane, "system:serviceaccount:default:alice", "default", "get pods").await["reason"],
        r#"RBAC: allowed by RoleBinding "c/default" of ClusterRole "cluster-admin" to ServiceAccount "alice/default""#
    );

    bind("d", value!({"kind": "Group", "name": "developers"})).await;
    plane.get(CONFIGMAPS).user("alice").await.expect(200);
    plane.get("/no/such/path").user("alice").await.expect(403);
}

#[tokio::test]
async fn a_right_is_gone_when_the_revoking_write_is_answered() {
    let folder = tempfile::tempdir().unwrap();
    let plane = Plane::start_with(ControlPlane::builder().data_dir(folder.path())).await;
    let path = |plural| format!("{}/maps", rbac("default", plural));
    let list = || plane.get(CONFIGMAPS).user("alice");
    plane.grant("default", "maps", [rule("list", "configmaps", "")]).await;
    for _ in 0..5 {
        for (verb, code) in [("get", 403), ("list", 200)] {
            plane
                .patch(&path("roles"), MERGE_PATCH, &value!({"rules": [rule(verb, "configmaps", "")]}))
                .await
                .expect(200);
            list().await.expect(code);
        }
        for (name, code) in [("bob", 403), ("alice", 200)] {
            let twice = value!({"subjects": [{"kind": "User", "name": name}, {"kind": "User", "name": name}]});
            plane.patch(&path("rolebindings"), MERGE_PATCH, &twice).await.expect(200);
            list().await.expect(code);
        }
    }
    plane.delete(&path("roles")).await.expect(200);
    let refusal = list().await.expect(403);
    assert!(
        refusal["message"].text().ends_with(r#"RBAC: role.rbac.authorization.k8s.io "maps" not found"#),
        "{refusal}"
    );
}

#[tokio::test]
async fn without_rbac_every_user_may_do_anything_but_must_be_known() {
    let plane = Plane::start_with(ControlPlane::builder().rbac(false)).await;
    plane.get(CONFIGMAPS).user("alice").await.expect(200);
    plane.anonymous().get(CONFIGMAPS).await.expect(401);
}

#[tokio::test]
async fn always_deny_leaves_only_the_masters() {
    let plane = Plane::start_with(ControlPlane::builder().authorization_mode(AuthorizationMode::AlwaysDeny)).await;
    plane.grant("default", "maps", [rule("list", "configmaps", "")]).await;
    plane.get(CONFIGMAPS).user("alice").await.expect(403);
}
