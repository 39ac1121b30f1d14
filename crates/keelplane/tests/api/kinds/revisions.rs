use keelplane_object::value;

use crate::support::*;

const REVISIONS: &str = "/apis/apps/v1/namespaces/default/controllerrevisions";

#[tokio::test]
async fn data_keeps_its_spelling_through_a_patch_beside_it() {
    let plane = Plane::start().await;
    let (path, data) = (format!("{REVISIONS}/a"), r#""data":{"z":1.50,"a":1e3,"a":2}"#);
    let sent = format!(r#"{{"metadata":{{"name":"a"}},"revision":1,{data}}}"#);
    plane.call(http::Method::POST, REVISIONS).body("application/json", sent).await.expect(201);
    for content_type in [STRATEGIC_PATCH, MERGE_PATCH] {
        let patched = plane.patch(&path, content_type, &value!({"metadata": {"labels": {"k": "v"}}})).await;
        assert!(patched.code == 200 && patched.text().contains(data), "{}", patched.text());
    }
    assert_eq!(faults(&plane.patch(&path, MERGE_PATCH, &value!({"data": {"z": 2}})).await.expect(422)), ["data"]);
}
