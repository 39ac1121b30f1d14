//! Warnings of files in one volume that cannot both be written: the same path twice, or a file inside another.

use keelplane_object::{Value, check::Field};

/// A path in a volume, and what puts a file there.
struct File<'a> {
    path: &'a str,
    source: &'a str,
}

pub(super) fn warn(volume: Field) {
    for (name, source) in volume.chosen(&["configMap", "secret", "downwardAPI"]) {
        warn_of_overlaps(source, files(name, source.value()).collect());
    }
    if volume.value().has("projected") {
        let projected = volume.field("projected");
        let sources = projected.value()["sources"].items();
        projected.when(sources.iter().any(Value::is_empty)).warn("has a source that provides nothing");
        let all = sources.iter().flat_map(Value::entries).flat_map(|(name, source)| files(name, source));
        warn_of_overlaps(projected, all.collect());
    }
}

fn files<'a>(name: &'a str, source: &'a Value) -> impl Iterator<Item = File<'a>> {
    let paths = source["items"].items().iter().chain([source]).filter_map(|item| item["path"].as_str());
    paths.map(move |path| File { path: path.trim_end_matches('/'), source: name })
}

/// Sorted by their steps, the paths inside a folder follow it directly. So a stack holds all that enclose a path.
fn warn_of_overlaps(volume: Field, mut files: Vec<File>) {
    files.sort_by(|a, b| a.path.split('/').cmp(b.path.split('/')));
    let mut enclosing: Vec<File> = Vec::new();
    for file in files {
        while enclosing.pop_if(|outer| !is_within(file.path, outer.path)).is_some() {}
        for outer in &enclosing {
            let [(inner, of_inner), (outer, of_outer)] = [&file, outer].map(|file| (file.path, file.source));
            volume.warn(format_args!("overlapping paths: {inner:?} ({of_inner}) with {outer:?} ({of_outer})"));
        }
        if enclosing.last().is_none_or(|outer| outer.path != file.path) {
            enclosing.push(file);
        }
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
