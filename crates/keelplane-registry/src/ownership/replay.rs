//! Conversions, which may have to wait, for a computation that cannot.
//!
//! The computation is pure, so it asks for the same conversions in the same order each time it runs. A run that asks
//! for one that is not yet known is thrown away. The conversion is made, and the next run gets that much further.
//! Most objects are written in one version only, and take one run.

use std::cell::{Cell, RefCell};

use keelplane_object::{Status, Text, Value};
use keelplane_patch::apply::Versions;
use keelplane_schema::Schema;

use crate::{Request, Result};

/// The versions of a request's resource, during one run.
pub(super) struct Replay<'a> {
    request: &'a Request,
    answers: &'a [Result<Vec<Value>>],
    asked: Cell<usize>,
    /// The first conversion that had no answer: the objects, and the version that is wanted.
    unanswered: RefCell<Option<(Vec<Value>, Text)>>,
}

impl Replay<'_> {
    pub(super) async fn run<T>(request: &Request, compute: impl Fn(&Replay) -> Result<T>) -> Result<T> {
        let mut answers = Vec::new();
        loop {
            let (mut objects, api_version) = {
                let run = Replay { request, answers: &answers, asked: Cell::new(0), unanswered: RefCell::new(None) };
                let outcome = compute(&run);
                let Some(question) = run.unanswered.into_inner() else { return outcome };
                question
            };
            answers.push(request.resource.convert(&mut objects, &api_version).await.map(|()| objects));
        }
    }

    /// A Scale is the same in every version of its object.
    fn is_scale(&self) -> bool {
        self.request.scale_paths().is_some()
    }
}

impl Versions for Replay<'_> {
    fn schema(&self, api_version: &str) -> Option<&Schema> {
        let kind = self.request.resource.version(api_version)?;
        Some(if self.is_scale() { &self.request.body_kind().schema } else { &kind.schema })
    }

    fn convert<const N: usize>(&self, objects: [&Value; N], api_version: &str) -> Result<[Value; N]> {
        if self.is_scale() || objects.iter().all(|object| object["apiVersion"] == api_version) {
            return Ok(objects.map(Value::clone));
        }
        let Some(answer) = self.answers.get(self.asked.replace(self.asked.get() + 1)) else {
            self.unanswered.borrow_mut().get_or_insert_with(|| (objects.map(Value::clone).into(), api_version.into()));
            return Err(Status::internal("a conversion is still to be made"));
        };
        answer.clone()?.try_into().map_err(|_| Status::internal("a conversion was replayed out of turn"))
    }
}
