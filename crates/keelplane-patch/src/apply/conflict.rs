//! The refusal of an apply that would change what others own.

use std::fmt::{self, Write};

use keelplane_object::{Reason, Status};

use super::{
    FieldSet,
    owners::{Operation, Owner},
};

/// Further conflicts are counted, but not listed.
const MAX_LISTED: usize = 1000;
const MAX_PATH_BYTES: usize = 1024;

/// The fields that each owner would lose.
#[derive(Default)]
pub(super) struct Conflicts<'a>(Vec<(Owner<'a>, FieldSet)>);

impl<'a> Conflicts<'a> {
    pub(super) fn add(&mut self, owner: Owner<'a>, fields: FieldSet) {
        if !fields.is_empty() {
            self.0.push((owner, fields));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn excuse(&mut self, excused: &FieldSet) {
        self.0.retain_mut(|(_, fields)| {
            fields.extract(excused);
            !fields.is_empty()
        });
    }

    pub(super) fn refuse(mut self) -> Result<(), Status> {
        self.0.sort_by_key(|(owner, _)| *owner);
        let (mut listed, mut count) = (Vec::new(), 0);
        for (owner, fields) in &self.0 {
            fields.visit(&mut Vec::new(), &mut |path| {
                count += 1;
                listed.extend((count <= MAX_LISTED).then(|| (*owner, spell(path))));
            });
        }
        let message = match &listed[..] {
            [] => return Ok(()),
            [(owner, path)] => format!("Apply failed with 1 conflict: conflict with {owner}: {path}"),
            _ => {
                let mut lines = Vec::new();
                for group in listed.chunk_by(|a, b| a.0 == b.0) {
                    lines.push(format!("conflicts with {}:", group[0].0));
                    lines.extend(group.iter().map(|(_, path)| format!("- {path}")));
                }
                format!("Apply failed with {count} conflicts: {}", lines.join("\n"))
            }
        };
        Err(listed.iter().fold(Status::new(Reason::Conflict, message), |status, (owner, path)| {
            status.with_cause("FieldManagerConflict", path, format_args!("conflict with {owner}"))
        }))
    }
}

fn spell(path: &[impl fmt::Display]) -> String {
    let mut text = String::new();
    for step in path {
        _ = write!(text, "{step}");
        if text.len() > MAX_PATH_BYTES {
            return format!("{}...", &text[..text.floor_char_boundary(MAX_PATH_BYTES)]);
        }
    }
    text
}

impl fmt::Display for Owner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.manager)?;
        if !self.subresource.is_empty() {
            write!(f, " with subresource {:?}", self.subresource)?;
        }
        if self.operation == Operation::Update { write!(f, " using {}", self.api_version) } else { Ok(()) }
    }
}
