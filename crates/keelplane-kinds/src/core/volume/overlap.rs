//! Warnings of files in one volume that cannot both be written: the same path twice, or a file inside another.

use std::fmt;

use keelplane_object::{Value, check::Field};

/// Pairs grow with the square of the files, so only so many are reported for one volume.
const MAX_PAIRS: usize = 100;

/// A path in a volume, and what puts a file there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct File<'a> {
    path: &'a str,
    source: &'a str,
    object: &'a str,
}

/// A file, with the first and the last of the positions at which the volume lists it.
struct Listed<'a> {
    file: File<'a>,
    first: usize,
    last: usize,
}

pub(super) fn warn(volume: Field) {
    for (name, source) in volume.chosen(&["configMap", "secret", "downwardAPI"]) {
        warn_of_overlaps(source, files(name, source.value()));
    }
    if volume.value().has("projected") {
        let projected = volume.field("projected");
        let sources = projected.value()["sources"].items();
        projected.when(sources.iter().any(Value::is_empty)).warn("has a source that provides nothing");
        warn_of_overlaps(projected, sources.iter().flat_map(Value::entries).flat_map(|(name, each)| files(name, each)));
    }
}

fn files<'a>(name: &'a str, source: &'a Value) -> impl Iterator<Item = File<'a>> {
    let paths = source["items"].items().iter().chain([source]).filter_map(|item| item["path"].as_str());
    paths.map(move |path| File { path: path.trim_end_matches('/'), source: name, object: source["name"].text() })
}

/// Sorted by their steps, the paths inside a folder follow it directly. So each file is compared only with those
/// that it overlaps, and one more.
fn warn_of_overlaps<'a>(volume: Field, files: impl Iterator<Item = File<'a>>) {
    let mut listed: Vec<_> = files.enumerate().map(|(at, file)| Listed { file, first: at, last: at }).collect();
    listed.sort_by(|a, b| a.file.path.split('/').cmp(b.file.path.split('/')).then(a.file.cmp(&b.file)));
    listed.dedup_by(|repeat, kept| {
        let is_repeat = repeat.file == kept.file;
        if is_repeat {
            kept.last = repeat.last;
        }
        is_repeat
    });

    let pairs = listed.iter().enumerate().flat_map(|(at, outer)| {
        let inside = listed[at..].iter().take_while(|inner| is_within(inner.file.path, outer.file.path));
        inside.flat_map(move |inner| [(inner, outer), (outer, inner)])
    });
    for (later, earlier) in pairs.filter(|(later, earlier)| later.last > earlier.first).take(MAX_PAIRS) {
        volume.warn(format_args!("overlapping paths: {} with {}", later.file, earlier.file));
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl fmt::Display for File<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.object {
            "" => write!(f, "\"{:.256}\" ({})", self.path, self.source),
            object => write!(f, "\"{:.256}\" ({} {object:.256})", self.path, self.source),
        }
    }
}
