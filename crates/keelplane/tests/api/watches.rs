//! Where watches start, and what they send.

use keelplane::ControlPlane;
use keelplane_object::{Meta, value};

use crate::support::*;

#[tokio::test]
async fn objects_enter_and_leave_a_selection() {
    let plane = Plane::start().await;
    let mut watch = plane.watch(&format!("{CONFIGMAPS}?watch=1&labelSelector=tier in (web,db)")).await;
    plane.post(CONFIGMAPS, &named("a")).await.expect(201);
    for (tier, change, shown) in [("web", "ADDED", "web"), ("db", "MODIFIED", "db"), ("other", "DELETED", "db")] {
        let patch = value!({"metadata": {"labels": {"tier": tier}}});
        let patched = plane.patch(&format!("{CONFIGMAPS}/a"), MERGE_PATCH, &patch).await.expect(200);
        let event = watch.event().await;
        assert_eq!((event["type"].text(), event["object"].label("tier")), (change, Some(shown)));
        assert_eq!(event["object"].resource_version(), patched.resource_version());
    }
}

#[tokio::test]
async fn a_streaming_list_marks_its_end() {
    let plane = Plane::start().await;
    let made = plane.post(CONFIGMAPS, &named("a")).await.expect(201);
    let query = "watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";
    let mut watch = plane.watch(&format!("{CONFIGMAPS}?{query}")).await;
    assert_eq!(watch.event().await, value!({"type": "ADDED", "object": (&made)}));
    let end = watch.event().await;
    assert_eq!(end["object"].annotation("k8s.io/initial-events-end"), Some("true"));
    assert_eq!((end["type"].text(), end["object"].resource_version()), ("BOOKMARK", made.resource_version()));
}

#[tokio::test]
async fn a_restart_expires_every_version_but_the_last() {
    let folder = tempfile::tempdir().unwrap();
    let builder = ControlPlane::builder().data_dir(folder.path());
    let plane = Plane::start_with(builder.clone()).await;
    let older = plane.post(CONFIGMAPS, &named("a")).await.expect(201);
    let last = plane.post(CONFIGMAPS, &named("b")).await.expect(201);
    plane.control.shutdown().await;

    let plane = Plane::start_with(builder).await;
    let since = |version: &str| format!("{CONFIGMAPS}?watch=1&resourceVersion={version}");
    let mut expired = plane.watch(&since(older.resource_version())).await;
    let event = expired.event().await;
    assert_eq!((event["type"].text(), event["object"]["code"].int()), ("ERROR", 410));
    assert_eq!(expired.next().await, None);

    let made = plane.post(CONFIGMAPS, &named("c")).await.expect(201);
    assert_eq!(plane.watch(&since(last.resource_version())).await.event().await["object"], made);
}

#[tokio::test]
async fn a_websocket_carries_one_event_a_message() {
    use futures_util::StreamExt;
    use tokio_tungstenite::tungstenite::client::IntoClientRequest;

    let plane = Plane::start().await;
    let mut request = format!("wss://{}{CONFIGMAPS}?watch=1", plane.address).into_client_request().unwrap();
    request.headers_mut().insert("authorization", "Bearer admin".parse().unwrap());
    let (mut socket, _) =
        tokio_tungstenite::client_async(request, plane.connect("http/1.1").await.unwrap()).await.unwrap();
    for name in ["a", "b"] {
        let made = plane.post(CONFIGMAPS, &named(name)).await.expect(201);
        let message = eventually(socket.next()).await.unwrap().unwrap().into_data();
        assert_eq!(keelplane_object::json::parse(&message).unwrap(), value!({"type": "ADDED", "object": made}));
    }
}
