//! Tables of changes to one valid object, each sent as a dry run.
//!
//! A change is YAML that maps paths to values, and null removes: `ports[0].port: 0, type: null`. Faults are paths
//! with their reasons, in any order: `ports[0].port Invalid, type Required`. No faults means that it is accepted.

use keelplane_object::{Meta, Value, yaml};

use super::{Answer, Client};

/// A valid object, and where to send it.
#[derive(Clone)]
pub(crate) struct Cases<'a> {
    client: &'a Client,
    collection: &'a str,
    base: Value,
    prefix: String,
}

impl<'a> Cases<'a> {
    pub(crate) fn new(client: &'a Client, collection: &'a str, base: &str) -> Self {
        Self { client, collection, base: parse(base), prefix: String::new() }
    }

    /// The same object, for tables whose paths all start at `path`.
    pub(crate) fn under(&self, path: &str) -> Self {
        Self { prefix: format!("{}{path}.", self.prefix), ..self.clone() }
    }

    /// Each change, made to a new object, has these faults.
    pub(crate) async fn create(&self, table: &[(&str, &str)]) {
        for (change, expected) in table {
            self.assert_faults(change, &self.post(change).await, expected);
        }
    }

    /// Each change, made to the stored object, has these faults.
    pub(crate) async fn update(&self, table: &[(&str, &str)]) {
        self.update_at("", table).await;
    }

    /// Like [`Self::update`], through a subresource.
    pub(crate) async fn update_at(&self, subresource: &str, table: &[(&str, &str)]) {
        let path = format!("{}/{}", self.collection, self.base.name());
        let stored = match self.client.get(&path).await {
            answer if answer.code == 404 => self.client.post(self.collection, &self.base).await.expect(201),
            answer => answer.expect(200),
        };
        let target = format!("{}?dryRun=All", format!("{path}/{subresource}").trim_end_matches('/'));
        for (change, expected) in table {
            self.assert_faults(change, &self.client.put(&target, &self.changed(&stored, change)).await, expected);
        }
    }

    /// Each change, made to a new object, is answered with these values at these paths.
    pub(crate) async fn defaults(&self, table: &[(&str, &str)]) {
        for (change, expected) in table {
            let mut made = self.post(change).await.expect(201);
            for (path, value) in parse(&format!("{{{expected}}}")).entries() {
                assert_eq!(&*place(&mut made, &format!("{}{path}", self.prefix)), value, "{path} after {change}");
            }
        }
    }

    /// Each change, made to a new object, is accepted with so many warnings.
    pub(crate) async fn warnings(&self, table: &[(&str, usize)]) {
        for (change, expected) in table {
            let answer = self.post(change).await;
            answer.expect(201);
            let warnings: Vec<_> = answer.headers.get_all("warning").iter().collect();
            assert_eq!(warnings.len(), *expected, "{change}: {warnings:?}");
        }
    }

    async fn post(&self, change: &str) -> Answer {
        self.client.post(&format!("{}?dryRun=All", self.collection), &self.changed(&self.base, change)).await
    }

    fn changed(&self, object: &Value, change: &str) -> Value {
        let mut object = object.clone();
        for (path, value) in parse(&format!("{{{change}}}")).entries() {
            *place(&mut object, &format!("{}{path}", self.prefix)) = value.clone();
        }
        object
    }

    fn assert_faults(&self, change: &str, answer: &Answer, expected: &str) {
        let mut expected: Vec<_> = expected.split(", ").map(str::trim).filter(|each| !each.is_empty()).collect();
        let is_as_expected = if expected.is_empty() { answer.code < 300 } else { answer.code == 422 };
        assert!(is_as_expected, "{change}: {}", answer.text());
        let status = answer.expect(answer.code);
        let describe = |cause: &Value| {
            let (field, reason) = (cause["field"].text(), cause["reason"].text().trim_start_matches("FieldValue"));
            format!("{} {reason}", field.strip_prefix(&self.prefix).unwrap_or(field))
        };
        let mut found: Vec<_> = status["details"]["causes"].items().iter().map(describe).collect();
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected, "{change}: {}", status["message"]);
    }
}

fn parse(text: &str) -> Value {
    // Brackets are not allowed in a plain key of a flow mapping, so `ports[0].port` is read as `ports.0.port`.
    let mut pieces = text.split('[');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let follows_name = plain.ends_with(char::is_alphanumeric);
        match piece.split_once(']').filter(|(index, _)| follows_name && index.parse::<usize>().is_ok()) {
            Some((index, rest)) => plain.extend([".", index, rest]),
            None => plain.extend(["[", piece]),
        }
    }
    yaml::parse(plain.as_bytes()).unwrap_or_else(|error| panic!("{error}: {text}")).value
}

/// The value at a path, which is added as null if need be.
fn place<'v>(object: &'v mut Value, path: &str) -> &'v mut Value {
    path.split(['.', '[', ']']).filter(|step| !step.is_empty()).fold(object, |value, step| {
        match step.parse::<usize>() {
            Ok(index) => {
                let items = value.make_array();
                items.resize(items.len().max(index + 1), Value::Null);
                &mut items[index]
            }
            Err(_) => value.make_map().slot(step),
        }
    })
}
