//! Logs, exec and proxies, with a stand-in for the kubelet.

use std::{future::ready, sync::Mutex};

use futures_util::StreamExt;
use http::Method;
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use keelplane::{Builder, ControlPlane};
use keelplane_object::value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_tungstenite::tungstenite::{Message, client::IntoClientRequest};

use super::{PODS, given, start};
use crate::support::{
    Plane, eventually, file, named,
    peer::{self, Peer},
};

#[tokio::test]
async fn a_connection_is_checked_before_anything_is_dialled() {
    let plane = start().await;
    let status = value!({"addresses": [{"type": "InternalIP", "address": "127.0.0.9"}]});
    plane.post("/api/v1/nodes", &value!({"metadata": {"name": "one"}, "status": status})).await.expect(201);
    given(&plane, "waiting", "containers: [{name: a, image: i}, {name: b, image: i}]", "").await;
    given(&plane, "placed", "nodeName: one", "podIP: 127.0.0.7").await;
    given(&plane, "lost", "nodeName: gone", "").await;

    for (path, code, says) in [
        ("waiting/log?container=b", 204, ""),
        ("waiting/log", 400, "choose one of: [a b]"),
        ("waiting/attach?container=c", 400, "container c is not valid"),
        ("waiting/exec?container=a&command=ls", 400, "does not have a host assigned"),
        ("absent/log", 404, "not found"),
        ("lost/log", 404, "gone"),
        ("placed/log?tailLines=-1", 422, "tailLines"),
        ("placed/log/more", 404, "could not find"),
        ("placed/portforward?ports=80,65536", 400, "ports"),
        ("placed/portforward?ports=80,81", 400, "Upgrade request required"),
        ("placed:80/proxy/a/b", 400, "address not allowed"),
        ("ftp:placed:80/proxy", 400, "invalid pod request"),
    ] {
        let path = format!("{PODS}/{path}");
        let answer = plane.get(&path).await;
        assert!(answer.code == code && answer.text().contains(says), "{path}: {} {}", answer.code, answer.text());
        plane.get(&path).user("alice").await.expect(403);
    }
    for node in ["one", "https:one:99"] {
        assert_eq!(
            plane.get(&format!("/api/v1/nodes/{node}/proxy/metrics")).await.expect(400)["message"],
            "address not allowed"
        );
    }
}

/// A plane with the pod `till`, on a node whose kubelet is the peer.
async fn behind(kubelet: &Peer, builder: Builder) -> Plane {
    let plane = Plane::start_with(builder).await;
    plane.post("/api/v1/namespaces/default/serviceaccounts", &named("default")).await.expect(201);
    let status = value!({
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.port()}},
    });
    plane.post("/api/v1/nodes", &value!({"metadata": {"name": "one"}, "status": status})).await.expect(201);
    given(&plane, "till", "nodeName: one", "").await;
    plane
}

#[tokio::test]
async fn a_followed_log_arrives_line_by_line() {
    let (lines, log) = peer::stream();
    let log = Mutex::new(Some(log));
    let kubelet = Peer::start(move |_| ready(log.lock().unwrap().take().unwrap())).await;
    let plane = behind(&kubelet, ControlPlane::builder()).await;

    let mut answer = plane.get(&format!("{PODS}/till/log?follow=1&tailLines=0&other=x")).send().await;
    assert_eq!(answer.headers()["content-type"], "text/plain");
    for line in ["opened\n", "sold a kite\n"] {
        lines.send(line.into()).unwrap();
        assert_eq!(eventually(answer.frame()).await.unwrap().unwrap().into_data().unwrap(), line);
    }
    drop(lines);
    assert!(eventually(answer.collect()).await.unwrap().to_bytes().is_empty());

    let seen = &kubelet.seen()[0];
    assert!(seen.uri.to_string().ends_with("/containerLogs/default/till/app?follow=true&tailLines=0"), "{}", seen.uri);
    assert_eq!(seen.header("authorization"), "");
}

#[tokio::test]
async fn a_log_can_be_read_over_a_websocket() {
    let kubelet = Peer::start(|_| ready(peer::text(200, "kite"))).await;
    let plane = behind(&kubelet, ControlPlane::builder()).await;
    for (protocol, expected) in
        [("binary.k8s.io", Message::binary("kite")), ("base64.binary.k8s.io", "a2l0ZQ==".into())]
    {
        let mut request = format!("wss://{}{PODS}/till/log", plane.address).into_client_request().unwrap();
        request.headers_mut().insert("authorization", "Bearer admin".parse().unwrap());
        request.headers_mut().insert("sec-websocket-protocol", protocol.parse().unwrap());
        let connection = plane.connect("http/1.1").await.unwrap();
        let (socket, _) = tokio_tungstenite::client_async(request, connection).await.unwrap();
        let messages: Vec<_> = eventually(socket.take(3).map(Result::unwrap).collect()).await;
        assert!(messages[0].is_empty() && messages[1] == expected && messages[2].is_close(), "{messages:?}");
    }
}

#[tokio::test]
async fn a_kubelet_is_verified_and_its_refusal_becomes_a_status() {
    let kubelet = Peer::start(|_| ready(peer::text(400, "the container is waiting to start\n"))).await;
    let stranger = file(Peer::start(|_| ready(peer::text(200, ""))).await.ca_pem());
    let plane = behind(&kubelet, ControlPlane::builder().kubelet_ca_file(stranger.path())).await;

    let untrusted = plane.get(&format!("{PODS}/till/log")).await.expect(500);
    assert!(untrusted["message"].text().contains("certificate"), "{untrusted}");
    let refusal = plane.get(&format!("{PODS}/till/log?insecureSkipTLSVerifyBackend=true")).await.expect(400);
    assert_eq!(refusal["message"], "the container is waiting to start");
}

#[tokio::test]
async fn exec_attach_and_port_forwarding_carry_bytes_both_ways() {
    let kubelet = Peer::start(|seen| ready(peer::echo_upgrade(&seen))).await;
    let plane = behind(&kubelet, ControlPlane::builder()).await;
    for (method, protocol, asked, relayed) in [
        (
            Method::POST,
            "SPDY/3.1",
            "exec?command=ls&command=a%26b&stdout=true&stdin=false",
            "/exec/default/till/app?command=ls&command=a%26b&output=1",
        ),
        (Method::GET, "websocket", "attach?stdin=1&tty=1", "/attach/default/till/app?input=1&tty=1"),
        (Method::POST, "SPDY/3.1", "portforward?ports=80,81", "/portForward/default/till?port=80%2C81"),
    ] {
        let call = plane.call(method, &format!("{PODS}/till/{asked}")).http1().header("connection", "Upgrade");
        let answer = call.header("upgrade", protocol).header("x-stream-protocol-version", "v4").send().await;
        assert_eq!(answer.status(), 101);
        let mut stream = TokioIo::new(hyper::upgrade::on(answer).await.unwrap());
        stream.write_all(b"knock").await.unwrap();
        let mut echo = [0; 5];
        eventually(stream.read_exact(&mut echo)).await.unwrap();
        assert_eq!(&echo, b"knock");

        let seen = kubelet.seen().pop().unwrap();
        assert_eq!(seen.uri.to_string(), relayed);
        let headers = ["upgrade", "x-stream-protocol-version", "authorization"].map(|name| seen.header(name));
        assert_eq!(headers, [protocol, "v4", ""]);
    }
}

#[tokio::test]
async fn a_proxy_passes_on_the_request_and_keeps_redirects_inside_itself() {
    let shop = Peer::start(|_| {
        let mut moved = peer::text(302, "see the till");
        moved.headers_mut().insert("location", "/till?open".parse().unwrap());
        ready(moved)
    })
    .await;
    let plane = Plane::start_with(ControlPlane::builder().route_service("default/shop", shop.address())).await;
    let service = value!({"metadata": {"name": "shop"}, "spec": {"ports": [{"name": "web", "port": 443}]}});
    plane.post("/api/v1/namespaces/default/services", &service).await.expect(201);
    let root = "/api/v1/namespaces/default/services/https:shop:web/proxy";

    let bare = plane.get(&format!("{root}?a=b")).await;
    assert_eq!((bare.code, bare.header("location")), (301, &*format!("{root}/?a=b")));

    let answer = plane.put(&format!("{root}/red%20kites/?a=b"), &value!([1])).header("x-remote-user", "boss").await;
    assert_eq!((answer.code, answer.header("location")), (302, &*format!("{root}/till?open")));
    let [seen] = &shop.seen()[..] else { panic!("expected one request") };
    assert!(seen.uri.to_string().ends_with("/red%20kites/?a=b"), "{}", seen.uri);
    assert_eq!((seen.method.as_str(), seen.json(), seen.header("authorization")), ("PUT", value!([1]), ""));
    assert_eq!(seen.header("x-remote-user"), "");
}
