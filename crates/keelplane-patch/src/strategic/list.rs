//! Merging lists.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use keelplane_object::{Value, json};

use super::{
    DIRECTIVE, Merger, added,
    order::{Identity, Item, Ranks, arrange},
    rules::ListRules,
    unknown_directive,
};
use crate::PatchError;

/// An item that a patch names twice is merged twice. This bounds the JSON that a patch goes over again in that way.
const MAX_REMERGED_BYTES: usize = 3 << 20;

/// A merged list, and the stored order as `$setElementOrder` sees it.
struct Merged {
    items: Vec<Item>,
    stored: Ranks,
}

/// The items of a patch to a list of objects, sorted by their directives.
#[derive(Default)]
struct Edits<'a> {
    merged: Vec<(Identity, &'a Value)>,
    deleted: HashSet<Identity>,
    replaces: bool,
}

impl Merger {
    /// Merges `changes` into a list, whatever its strategy.
    pub(super) fn merge_list(
        &mut self,
        stored: Vec<Value>,
        changes: &[Value],
        rules: &ListRules,
    ) -> Result<Value, PatchError> {
        Ok(values(self.merge_items(stored, changes, rules)?.items))
    }

    /// Applies `$deleteFromPrimitiveList`. Given objects, Kubernetes merges them instead.
    pub(super) fn delete_from_list(
        &mut self,
        stored: Vec<Value>,
        doomed: &[Value],
        rules: &ListRules,
    ) -> Result<Value, PatchError> {
        if matches!(sample(&stored, doomed)?, Some(Value::Object(_))) {
            return self.merge_list(stored, doomed, rules);
        }
        let doomed = Ranks::of(&identities(doomed, None)?);
        let mut items = identified(stored, None)?;
        items.retain(|(id, _)| doomed.get(id).is_none());
        Ok(values(items))
    }

    /// Applies `$setElementOrder`, along with the patch's own items for that list, if it has any.
    pub(super) fn order_list(
        &mut self,
        stored: Option<Vec<Value>>,
        changes: Option<&[Value]>,
        order: &[Value],
        rules: &ListRules,
    ) -> Result<Option<Value>, PatchError> {
        if stored.is_none() && changes.is_none() {
            return Ok(None);
        }
        let key = rules.merge_key;
        let order = identities(order, key)?;
        check_order(changes.unwrap_or_default(), &order, key)?;
        sample(stored.as_deref().unwrap_or_default(), changes.unwrap_or_default())?
            .ok_or_else(|| PatchError::unmergeable("$setElementOrder has no items to put in order"))?;

        let stored_order = Ranks::of(&identities(stored.as_deref().unwrap_or_default(), key)?);
        let unmerged = |items| identified(items, key).map(|items| Merged { items, stored: stored_order });
        let merged = match (stored, changes) {
            (stored, None) => unmerged(stored.unwrap_or_default())?,
            (None, Some(changes)) => unmerged(changes.iter().cloned().filter_map(added).collect())?,
            (Some(stored), Some(changes)) if rules.merges => self.merge_items(stored, changes, rules)?,
            (Some(_), Some(changes)) => unmerged(changes.to_vec())?,
        };
        Ok(Some(values(arrange(merged.items, &Ranks::of(&order), &merged.stored))))
    }

    fn merge_items(&mut self, stored: Vec<Value>, changes: &[Value], rules: &ListRules) -> Result<Merged, PatchError> {
        sample(&stored, changes)?;
        let Some(key) = rules.merge_key else { return merge_scalars(stored, changes) };
        let edits = Edits::parse(changes, key)?;
        if edits.replaces {
            let stored = Ranks::of(&stored.iter().flat_map(|item| Identity::of(item, Some(key))).collect::<Vec<_>>());
            let items: Vec<_> = edits.merged.into_iter().map(|(id, item)| (id, item.clone())).collect();
            let asked = ranks(&items);
            return Ok(Merged { items: arrange(items, &asked, &Ranks::default()), stored });
        }
        self.merge_objects(identified(stored, Some(key))?, &edits, rules)
    }

    fn merge_objects(&mut self, mut items: Vec<Item>, edits: &Edits, rules: &ListRules) -> Result<Merged, PatchError> {
        let stored_count = items.len();
        items.retain(|(id, _)| !edits.deleted.contains(id));
        let survivors = ranks(&items);

        // Collected in reverse, so that of two items with one key the first gets the changes.
        let mut positions: HashMap<_, _> =
            items.iter().enumerate().rev().map(|(at, (id, _))| (id.clone(), at)).collect();
        let mut asked = Ranks::default();
        for (id, change) in &edits.merged {
            let at = *positions.entry(id.clone()).or_insert(items.len());
            if let Some((_, item)) = items.get_mut(at) {
                if asked.get(id).is_some() {
                    self.count_remerged(item)?;
                }
                if let (Value::Object(item), Value::Object(changes)) = (item, change) {
                    self.merge_map(item, changes, rules.items)?;
                }
            } else {
                items.push((id.clone(), Value::clone(change)));
            }
            asked.push(id);
        }

        // Kubernetes edits the stored list in place, so for each deleted item, one new item passes for stored.
        let stored = ranks(items.get(..stored_count).unwrap_or(&items));
        Ok(Merged { items: arrange(items, &asked, &survivors), stored })
    }

    fn count_remerged(&mut self, item: &Value) -> Result<(), PatchError> {
        self.remerged_bytes += json::to_vec(item).len();
        if self.remerged_bytes > MAX_REMERGED_BYTES {
            return Err(PatchError::too_large("the same items are named too often: give each item's changes once"));
        }
        Ok(())
    }
}

impl<'a> Edits<'a> {
    fn parse(changes: &'a [Value], merge_key: &str) -> Result<Self, PatchError> {
        let mut edits = Self::default();
        for change in changes {
            let identity = || Identity::of(change, Some(merge_key));
            match change.get(DIRECTIVE) {
                None => edits.merged.push((identity()?, change)),
                Some(directive) if *directive == "delete" => edits.deleted.extend([identity()?]),
                Some(directive) if *directive == "replace" => edits.replaces = true,
                Some(directive) => return Err(unknown_directive(directive)),
            }
        }
        Ok(edits)
    }
}

/// A list of scalars merges as a set.
fn merge_scalars(stored: Vec<Value>, changes: &[Value]) -> Result<Merged, PatchError> {
    let mut items = identified(stored, None)?;
    let changes = identified(changes.to_vec(), None)?;
    let (stored, asked) = (ranks(&items), ranks(&changes));
    items.extend(changes);
    let mut seen = HashSet::new();
    items.retain(|(id, _)| seen.insert(id.clone()));
    Ok(Merged { items: arrange(items, &asked, &stored), stored })
}

/// The patch's own items must come in the order that its `$setElementOrder` gives, unless that is empty.
fn check_order(changes: &[Value], order: &[Identity], merge_key: Option<&str>) -> Result<(), PatchError> {
    let mut rest = order.iter();
    for change in changes.iter().filter(|change| !order.is_empty() && change[DIRECTIVE] != "delete") {
        let fits = match change.get(DIRECTIVE) {
            Some(_) => rest.len() > 0,
            None => Identity::of(change, merge_key).map(|id| rest.any(|next| *next == id))?,
        };
        if !fits {
            return Err(PatchError::unmergeable("the order in the patch's list doesn't match its $setElementOrder"));
        }
    }
    Ok(())
}

/// Any item of the two lists, after checking that all are of one type that can be merged.
fn sample<'a>(stored: &'a [Value], changes: &'a [Value]) -> Result<Option<&'a Value>, PatchError> {
    let mut items = stored.iter().chain(changes);
    let Some(first) = items.next() else { return Ok(None) };
    if first.as_array().is_some() {
        return Err(PatchError::inapplicable("lists of lists are not supported"));
    }
    match items.find(|item| mem::discriminant(*item) != mem::discriminant(first)) {
        Some(other) => Err(PatchError::unmergeable(format_args!(
            "list element types are not identical: {} and {}",
            first.type_name(),
            other.type_name()
        ))),
        None => Ok(Some(first)),
    }
}

fn identities(items: &[Value], merge_key: Option<&str>) -> Result<Vec<Identity>, PatchError> {
    items.iter().map(|item| Identity::of(item, merge_key)).collect()
}

fn identified(items: Vec<Value>, merge_key: Option<&str>) -> Result<Vec<Item>, PatchError> {
    items.into_iter().map(|item| Ok((Identity::of(&item, merge_key)?, item))).collect()
}

fn ranks(items: &[Item]) -> Ranks {
    Ranks::of(items.iter().map(|(id, _)| id))
}

fn values(items: Vec<Item>) -> Value {
    items.into_iter().map(|(_, value)| value).collect()
}
