//! Tails, against a plain map.

use std::collections::BTreeMap;

use keelplane_store::{Config, Retention, Store};

use crate::support::*;

#[tokio::test]
async fn folding_net_changes_gives_the_collection_even_with_no_history() {
    let store =
        Store::in_memory(Config { retention: Retention { bytes: 0, ..Retention::default() }, ..Config::default() });
    let (objects, mut random) = (store.collection("a"), fastrand::Rng::with_seed(1));
    let (mut tail, mut folded) = (objects.tail(), BTreeMap::new());
    for round in 0..60 {
        let writes = random.usize(1..150);
        for _ in 0..writes {
            let key = format!("n/{}", random.u32(..800));
            match objects.get(&key.as_str().into()) {
                Some(_) if random.bool() => remove(&objects, &key).await,
                _ => drop(set(&objects, &key, &round.to_string()).await),
            }
        }
        assert!(tail.is_behind());
        let mut told = 0;
        tail.advance(|previous, current| {
            told += 1;
            assert_eq!(folded.remove(&previous.or(current).unwrap().key()).as_ref(), previous);
            folded.extend(current.map(|record| (record.key(), record.clone())));
        });
        assert!(told <= writes);
        assert_eq!(shown(folded.values()), listed(&objects));
        set(&store.collection("b"), "n/other", "").await;
        assert!(!tail.is_behind());
    }
}
