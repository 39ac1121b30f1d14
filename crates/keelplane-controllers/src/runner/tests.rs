use std::{iter, time::Duration};

use keelplane_object::{Text, time::Clock, value};
use keelplane_registry::{DeleteOptions, WriteOptions};
use keelplane_store::Store;
use tokio::sync::mpsc;

use super::*;

fn drain(queue: &mut Queue<char>) -> String {
    iter::from_fn(|| queue.start()).collect()
}

#[test]
fn a_key_waits_once_and_never_runs_beside_itself() {
    let mut queue = Queue::default();
    queue.extend("abab".chars());
    assert_eq!(drain(&mut queue), "ab");
    queue.extend("aac".chars());
    assert_eq!(drain(&mut queue), "c");
    "abc".chars().for_each(|key| queue.succeed(key, Next::OnChange));
    assert_eq!(drain(&mut queue), "a");
}

#[test]
fn backoff_doubles_to_a_limit_and_a_success_resets_it() {
    let (mut queue, mut now) = (Queue::default(), Time::from_unix(0, 0));
    let mut fail = |queue: &mut Queue<char>| {
        assert_eq!(drain(queue), "a");
        queue.fail('a', now);
        queue.wake(now);
        assert_eq!(drain(queue), "");
        let pause = queue.next_due().unwrap().since(now);
        now = now + pause;
        queue.wake(now);
        pause.as_millis()
    };
    queue.extend(['a']);
    let pauses: Vec<_> = (0..40).map(|_| fail(&mut queue)).collect();
    assert_eq!((&pauses[..3], pauses[39]), (&[5, 10, 20][..], 300_000));
    assert_eq!(drain(&mut queue), "a");
    queue.succeed('a', Next::OnChange);
    queue.extend(['a']);
    assert_eq!(fail(&mut queue), 5);
}

#[test]
fn a_change_replaces_a_timer() {
    let mut queue = Queue::default();
    queue.extend(['a']);
    drain(&mut queue);
    queue.succeed('a', Next::At(Time::from_unix(60, 0)));
    queue.extend(['a']);
    assert_eq!((drain(&mut queue).as_str(), queue.next_due()), ("a", None));
}

/// Reports each ConfigMap that it is given, and panics at one.
struct Reporter(mpsc::UnboundedSender<Text>);

impl Controller for Reporter {
    const NAME: &str = "reporter";
    type Key = Text;

    fn sources(&self, _: &Api) -> Vec<Source<Text>> {
        vec![Source::new("configmaps", |record| [record.name().into()])]
    }

    async fn reconcile(&self, _: &Api, name: &Text) -> Result<Next> {
        self.0.send(name.clone()).unwrap();
        assert_ne!(name, "broken");
        Ok(Next::OnChange)
    }
}

#[tokio::test]
async fn a_failing_key_is_retried_and_holds_up_no_other() {
    let clock = Clock::new();
    let store = Store::in_memory(keelplane_store::Config { clock: clock.clone(), ..Default::default() });
    let api = Api::start(store, keelplane_registry::Config { clock }).await.unwrap();
    let request = |name| api.own_request("", "v1", "configmaps").unwrap().for_object("default", name);
    let create = async |name| {
        api.create(&request(""), value!({"metadata": {"name": name}}), &WriteOptions::default()).await.unwrap();
    };
    let (sender, mut reports) = mpsc::unbounded_channel();
    let mut reported = async |name| while reports.recv().await.unwrap() != name {};

    create("broken").await;
    let runner = tokio::spawn(run(api.clone(), Reporter(sender)));
    reported("broken").await;
    reported("broken").await;
    create("sound").await;
    reported("sound").await;
    api.delete(&request("sound"), &DeleteOptions::default()).await.unwrap();
    reported("sound").await;
    api.store().close();
    tokio::time::timeout(Duration::from_secs(60), runner).await.unwrap().unwrap();
}
