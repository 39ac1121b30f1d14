//! How long a token lasts.

use std::time::Duration;

use keelplane::{ControlPlane, TokenPolicy};
use keelplane_object::{Value, value};

use super::{ACCOUNTS, SECRETS, TOKEN, create_account, is_accepted, issue, part};
use crate::support::{Plane, named};

const PODS: &str = "/api/v1/namespaces/default/pods";

fn pod(name: &str) -> Value {
    let spec = value!({"serviceAccountName": "builder", "containers": [{"name": "main", "image": "tool"}]});
    value!({"metadata": {"name": name}, "spec": spec})
}

#[tokio::test]
async fn a_token_in_use_dies_with_what_it_is_bound_to_and_stays_dead() {
    let plane = Plane::start().await;
    create_account(&plane).await;
    let bound = |kind: &str| value!({"boundObjectRef": {"kind": kind, "name": "builder"}});
    for (collection, object, spec) in [
        (SECRETS, named("builder"), bound("Secret")),
        ("/api/v1/nodes", named("builder"), bound("Node")),
        (PODS, pod("builder"), bound("Pod")),
        (ACCOUNTS, named("builder"), value!({})),
    ] {
        if collection != ACCOUNTS {
            plane.post(collection, &object).await.expect(201);
        }
        let token = issue(&plane, spec).await;
        assert!(is_accepted(&plane, &token).await, "{collection}");
        plane.delete(&format!("{collection}/builder")).await.expect(200);
        assert!(!is_accepted(&plane, &token).await, "{collection}");
        plane.post(collection, &object).await.expect(201);
        assert!(!is_accepted(&plane, &token).await, "{collection}");
    }
}

#[tokio::test]
async fn only_a_mounted_token_is_extended_and_a_long_one_is_cut() {
    let policy = TokenPolicy { longest_life: Some(Duration::from_hours(2)), ..TokenPolicy::default() };
    let plane = Plane::start_with(ControlPlane::builder().token_policy(policy)).await;
    create_account(&plane).await;
    plane.post(PODS, &pod("job")).await.expect(201);
    for (asked, audiences, stated, real) in [
        (3607, value!([]), 3607, 365 * 86_400),
        (3607, value!(["billing"]), 3607, 3607),
        (3608, value!([]), 3608, 3608),
        (9000, value!([]), 7200, 7200),
    ] {
        let pod = value!({"kind": "Pod", "name": "job"});
        let spec = value!({"expirationSeconds": asked, "audiences": audiences, "boundObjectRef": pod});
        let answer = plane.post(TOKEN, &value!({"spec": spec})).await.expect(201);
        let claims = part(answer["status"]["token"].text(), 1);
        assert_eq!(answer["spec"]["expirationSeconds"].int(), stated);
        assert_eq!(claims["exp"].int() - claims["iat"].int(), real);
    }
}
