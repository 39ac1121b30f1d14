//! `ControlPlane`: what it leaves behind, and what it finds again.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};

use keelplane::ControlPlane;
use keelplane_object::value;
use tokio::runtime::Handle;

use crate::support::{CONFIGMAPS, Client, Plane, eventually};

#[tokio::test]
async fn dropping_a_plane_frees_its_port_directory_and_tasks() {
    let folder = tempfile::tempdir().unwrap();
    let builder = ControlPlane::builder().data_dir(folder.path());
    let Plane { control, client } = Plane::start_with(builder.clone()).await;
    let watch = client.watch(&format!("{CONFIGMAPS}?watch=1")).await;

    drop(control);
    drop(builder.start().await.unwrap());
    // A child process that another test is starting holds a copy of every socket for a moment.
    eventually(async {
        while TcpListener::bind(&client.address).is_err() {
            tokio::task::yield_now().await;
        }
        // The client's own task ends too, once the server has hung up.
        while Handle::current().metrics().num_alive_tasks() > 0 {
            tokio::task::yield_now().await;
        }
    })
    .await;
    drop(watch);
}

#[tokio::test]
async fn shutdown_ends_watches_cleanly() {
    let plane = Plane::start().await;
    let path = format!("{CONFIGMAPS}?watch=1");
    let watches = [plane.watch(&path).await, plane.get(&path).http1().watch().await];
    plane.control.shutdown().await;
    for mut watch in watches {
        assert_eq!(watch.next().await, None);
    }
}

#[tokio::test]
async fn an_old_kubeconfig_finds_its_objects_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let builder = ControlPlane::builder().data_dir(folder.path());
    let first = builder.clone().start().await.unwrap();
    let mut client = Client::from_kubeconfig(first.kubeconfig());
    let made = client.post(CONFIGMAPS, &value!({"metadata": {"name": "kept"}})).http1().await.expect(201);
    first.shutdown().await;

    let second = Plane::start_with(builder).await;
    client.address.clone_from(&second.address);
    assert_eq!(client.get(&format!("{CONFIGMAPS}/kept")).await.expect(200), made);
}

#[tokio::test]
async fn a_key_left_by_an_interrupted_first_start_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
    fs::write(folder.path().join("ca.key"), &key).unwrap();
    let plane = ControlPlane::builder().cert_dir(folder.path()).start().await.unwrap();
    Client::from_kubeconfig(plane.kubeconfig()).get(CONFIGMAPS).await.expect(200);
    assert_eq!(fs::read_to_string(folder.path().join("ca.key")).unwrap(), key);
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn the_certificate_names_the_bind_address() {
    let plane = Plane::start_with(ControlPlane::builder().bind_address(Ipv4Addr::new(127, 0, 0, 2).into())).await;
    assert!(plane.control.url().starts_with("https://127.0.0.2:"));
    plane.get(CONFIGMAPS).await.expect(200);
}
