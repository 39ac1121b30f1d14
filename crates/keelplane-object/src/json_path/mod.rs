//! The JSONPath of printer columns, in kubectl's dialect.
//!
//! A path is a row of steps, each of which maps the values found so far to the next ones. A missing field just finds
//! nothing. An index out of range, or a comparison of two types, spoils the whole search.

mod parse;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use crate::{Text, Value};

pub use parse::JsonPathError;

/// How many values one search may look at. Unions and `..` could otherwise multiply them without end.
const MAX_VISITS: usize = 1_000_000;

/// A parsed path, such as `.status.conditions[?(@.type=="Ready")].status`.
#[derive(Clone, Debug)]
pub struct JsonPath(Vec<Step>);

#[derive(Clone, Debug)]
enum Step {
    Field(Text),
    /// `.*`
    Children,
    /// `..`: each object or array that has anything in it, from here down.
    Descend,
    Index(i64),
    Slice([Option<i64>; 3]),
    Union(Vec<JsonPath>),
    /// `[?(@.a)]`
    Having(JsonPath),
    /// `[?(@.a == 1)]`
    Comparing(JsonPath, Text, JsonPath),
    Literal(Value),
    /// A bare word, which kubectl's templates give a meaning but a single path does not.
    Word,
}

impl JsonPath {
    /// Reads a path that has no braces around it.
    pub fn parse(text: &str) -> Result<Self, JsonPathError> {
        parse::whole(text)
    }

    /// The values that the path leads to, in order, or `None` if it does not fit `root`.
    pub fn find<'a>(&'a self, root: &'a Value) -> Option<Vec<&'a Value>> {
        Search { visits_left: MAX_VISITS }.path(self, root)
    }
}

struct Search {
    visits_left: usize,
}

impl Search {
    fn path<'a>(&mut self, path: &'a JsonPath, root: &'a Value) -> Option<Vec<&'a Value>> {
        path.0.iter().try_fold(vec![root], |values, step| {
            let mut found = Vec::new();
            for value in values {
                let before = found.len();
                self.step(step, value, &mut found)?;
                self.visit(1 + found.len() - before)?;
            }
            Some(found)
        })
    }

    fn step<'a>(&mut self, step: &'a Step, value: &'a Value, found: &mut Vec<&'a Value>) -> Option<()> {
        match step {
            Step::Field(name) => found.extend(value.get(name)),
            Step::Children => found.extend(children(value)),
            Step::Descend => {
                let mut pending = vec![value];
                while let Some(value) = pending.pop() {
                    self.visit(1)?;
                    found.extend(children(value).next().and(Some(value)));
                    pending.extend(children(value).rev());
                }
            }
            Step::Index(_) | Step::Slice(_) if value.is_null() => {}
            Step::Index(index) => found.push(value.as_array()?.get(position(*index, value)?)?),
            Step::Slice([start, end, stride]) => {
                let items = value.as_array()?;
                let end = end.map_or(Some(items.len()), |end| position(end, value))?;
                let stride = usize::try_from(stride.unwrap_or(1)).ok().filter(|&stride| stride > 0)?;
                found.extend(items.get(position(start.unwrap_or(0), value)?..end)?.iter().step_by(stride));
            }
            Step::Union(paths) => {
                for path in paths {
                    found.extend(self.path(path, value)?);
                }
            }
            Step::Having(path) => {
                for item in value.as_array()? {
                    self.visit(1)?;
                    found.extend(self.path(path, item).filter(|hits| !hits.is_empty()).and(Some(item)));
                }
            }
            Step::Comparing(left, operator, right) => {
                for item in value.as_array()? {
                    self.visit(1)?;
                    match (&*self.path(left, item)?, &*self.path(right, item)?) {
                        ([], _) | ([_], []) => {}
                        ([left], [right]) => found.extend(compare(left, operator, right)?.then_some(item)),
                        _ => return None,
                    }
                }
            }
            Step::Literal(literal) => found.push(literal),
            Step::Word => return None,
        }
        Some(())
    }

    fn visit(&mut self, count: usize) -> Option<()> {
        self.visits_left = self.visits_left.checked_sub(count)?;
        Some(())
    }
}

fn children(value: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    value.items().iter().chain(value.entries().map(|(_, child)| child))
}

/// A negative index counts from the end.
fn position(index: i64, array: &Value) -> Option<usize> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    if index < 0 { array.items().len().checked_sub(distance) } else { Some(distance) }
}

fn compare(left: &Value, operator: &str, right: &Value) -> Option<bool> {
    let order = match (left, right) {
        (Value::Bool(left), Value::Bool(right)) if matches!(operator, "==" | "!=") => left.cmp(right),
        (Value::Int(left), Value::Int(right)) => left.cmp(right),
        (Value::Float(left), Value::Float(right)) => left.partial_cmp(right)?,
        (Value::String(left), Value::String(right)) => left.cmp(right),
        _ => return None,
    };
    let holds = match operator {
        "==" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        _ => return None,
    };
    Some(holds(order))
}
