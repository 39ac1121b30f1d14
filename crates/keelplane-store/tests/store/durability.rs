//! Restarts, and the data directories that are refused.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use keelplane_store::{Config, Expect, Expired, Revision, Scope, Store};
use tempfile::{TempDir, tempdir};

use crate::support::{drain, listed, object, remove, set};

const DATABASE: &str = "keelplane.db";

fn open(directory: impl AsRef<Path>) -> Store {
    Store::open(directory, Config::default()).unwrap()
}

fn files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let read = |entry: fs::DirEntry| (entry.file_name().into(), fs::read(entry.path()).unwrap());
    fs::read_dir(directory).unwrap().map(Result::unwrap).map(read).collect()
}

/// A directory as `kill -9` would leave it.
fn crash_copy(directory: &Path) -> TempDir {
    let copy = tempdir().unwrap();
    files(directory).into_iter().for_each(|(name, bytes)| fs::write(copy.path().join(name), bytes).unwrap());
    copy
}

/// A directory with 200 objects in its database. If it `crashed`, one more is in its log.
async fn filled(crashed: bool) -> TempDir {
    let directory = tempdir().unwrap();
    let pods = open(&directory).collection("pods");
    join_all((0..200).map(|n| pods.put(object(&format!("a/{n}"), &format!("node-{n}.")), Expect::Absent))).await;
    drop(pods);
    if !crashed {
        return directory;
    }
    let pods = open(&directory).collection("pods");
    set(&pods, "a/last", "").await;
    crash_copy(directory.path())
}

fn edit_bytes(directory: &Path, edit: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(directory.join(DATABASE)).unwrap();
    edit(&mut bytes);
    fs::write(directory.join(DATABASE), bytes).unwrap();
}

fn edit_rows(directory: &Path, sql: &str) {
    let connection = rusqlite::Connection::open(directory.join(DATABASE)).unwrap();
    let keep_log = directory.join("keelplane.db-wal").exists();
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keep_log).unwrap();
    connection.execute_batch(sql).unwrap();
}

fn assert_refused(directory: &Path, cause: &str) {
    let before = files(directory);
    let message = Store::open(directory, Config::default()).err().expect(cause).to_string();
    assert!(message.contains(cause) && message.contains(directory.to_str().unwrap()), "{message}");
    assert_eq!(message.lines().count(), 1);
    assert!(files(directory) == before, "the files changed: {message}");
}

#[tokio::test]
async fn a_restart_keeps_objects_and_the_revision_but_not_history() {
    let directory = tempdir().unwrap();
    let store = open(&directory);
    let kept = set(&store.collection("pods"), "a/kept", "1").await;
    set(&store.collection("pods"), "a/gone", "1").await;
    remove(&store.collection("pods"), "a/gone").await;
    let (last, crashed) = (store.revision(), crash_copy(directory.path()));
    store.close();

    for store in [open(&directory), open(&crashed)] {
        let pods = store.collection("pods");
        assert_eq!((store.revision(), listed(&pods)), (last, vec!["a/kept=1".into()]));
        assert_eq!(pods.get(&kept.key()).unwrap().revision(), kept.revision());
        let requested = Revision(last.0 - 1);
        for collection in [&pods, &store.collection("unused")] {
            assert_eq!(collection.watch(requested, Scope::All).err(), Some(Expired { requested, oldest: last }));
        }
        let mut cursor = pods.watch(last, Scope::All).unwrap();
        assert!(set(&pods, "a/kept", "2").await.revision() > last);
        assert_eq!(drain(&mut cursor), ["a/kept=1>a/kept=2"]);
    }
}

#[tokio::test]
async fn a_new_directory_is_private_and_ignores_an_unfinished_database() {
    let parent = tempdir().unwrap();
    let directory = parent.path().join("new/data");
    let pods = open(&directory).collection("pods");
    set(&pods, "a/x", "1").await;
    for path in files(&directory).keys().map(|name| directory.join(name)).chain([directory.clone()]) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }

    fs::write(parent.path().join("keelplane.db.new"), "half a database").unwrap();
    assert_eq!(open(&parent).revision(), Revision::FIRST);
}

#[tokio::test]
async fn a_directory_in_use_is_refused_until_it_is_free() {
    let directory = filled(false).await;
    let holder = open(&directory);
    assert_refused(directory.path(), "in use by another server");
    holder.close();
    assert_eq!(listed(&open(&directory).collection("pods")).len(), 200);
}

#[tokio::test]
async fn damage_and_newer_formats_are_refused() {
    const LEAK_A_PAGE: &str =
        "CREATE TABLE t (x); PRAGMA writable_schema = ON; DELETE FROM sqlite_schema WHERE name = 't'";
    type Damage = fn(&Path);
    let cases: [(Damage, &str); 11] = [
        (|path| edit_rows(path, "PRAGMA user_version = 2"), "format version 2, newer than the 1"),
        (|path| edit_rows(path, "PRAGMA application_id = 7"), "not a Keelplane database"),
        (|path| edit_rows(path, "DELETE FROM records WHERE revision = 9"), "records instead of"),
        (|path| edit_rows(path, "UPDATE records SET collection = 'x' WHERE revision = 9"), "record at revision 9"),
        (|path| edit_rows(path, "UPDATE head SET revision = 5"), "revision fails its checksum"),
        (|path| edit_rows(path, "DROP TABLE records"), "damaged"),
        (|path| edit_rows(path, LEAK_A_PAGE), "never used"),
        (|path| edit_bytes(path, Vec::clear), "keelplane.db is empty"),
        (|path| edit_bytes(path, |bytes| bytes.truncate(bytes.len() / 2)), "damaged"),
        (|path| edit_bytes(path, |bytes| bytes.fill(b'x')), "damaged"),
        (|path| edit_bytes(path, |bytes| flip_a_bit_in_a_body(bytes)), "is not as it was written"),
    ];
    for crashed in [false, true] {
        let sound = filled(crashed).await;
        for (damage, cause) in cases {
            let directory = crash_copy(sound.path());
            damage(directory.path());
            assert_refused(directory.path(), cause);
        }
    }
}

fn flip_a_bit_in_a_body(bytes: &mut [u8]) {
    let at = bytes.windows(10).position(|window| window == br#""node-100."#).unwrap();
    bytes[at] ^= 1;
}

#[tokio::test]
async fn a_log_without_its_database_is_refused() {
    let directory = filled(true).await;
    fs::remove_file(directory.path().join(DATABASE)).unwrap();
    assert_refused(directory.path(), "keelplane.db is missing");
}
