//! Lists. Those of type `set` or `map` have no order when compared, and no duplicates when joined.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
};

use keelplane_object::Value;
use keelplane_schema::{self as schema, ListType};

use super::{Key, Map, Outcome, Val};
use crate::{Error, budget::Meter};

#[derive(Clone)]
pub(crate) struct List<'a> {
    items: Items<'a>,
    /// A sum of lists keeps the schema of its left side.
    schema: Option<&'a schema::List>,
}

#[derive(Clone)]
enum Items<'a> {
    View(&'a [Value]),
    Built(Arc<[Val<'a>]>),
}

impl<'a> List<'a> {
    pub(super) fn view(items: &'a [Value], schema: Option<&'a schema::List>) -> Self {
        Self { items: Items::View(items), schema }
    }

    pub(super) fn has_schema(&self) -> bool {
        self.schema.is_some()
    }

    pub(crate) fn len(&self) -> usize {
        match &self.items {
            Items::View(items) => items.len(),
            Items::Built(items) => items.len(),
        }
    }

    pub(crate) fn get(&self, index: usize) -> Option<Outcome<'a>> {
        match &self.items {
            Items::View(items) => Some(Val::of(items.get(index)?, self.schema.map(|list| &*list.items))),
            Items::Built(items) => items.get(index).cloned().map(Ok),
        }
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = Outcome<'a>> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    pub(super) fn find(&self, index: &Val) -> Result<Option<Val<'a>>, Error> {
        let unsupported = || Error::failed(format_args!("unsupported index: {}", index.describe()));
        // A list that comes through a schema takes only an `int`.
        let is_supported = matches!(index, Val::Int(_)) || !self.has_schema();
        let index = index.whole_number().filter(|_| is_supported).ok_or_else(unsupported)?;
        usize::try_from(index).ok().and_then(|index| self.get(index)).transpose()
    }

    pub(crate) fn contains(&self, wanted: &Val<'a>, meter: &Meter) -> Result<bool, Error> {
        for item in self.iter() {
            if item?.equals(wanted, meter)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn equals(&self, other: &Self, meter: &Meter) -> Result<bool, Error> {
        if self.len() != other.len() {
            return Ok(false);
        }
        let positions = self.positions(meter)?;
        for (index, theirs) in other.iter().enumerate() {
            let theirs = theirs?;
            let index = match self.identity(&theirs, meter)? {
                Some(identity) => positions.get(&identity).copied(),
                None => Some(index),
            };
            let Some(ours) = index.and_then(|index| self.get(index)) else { return Ok(false) };
            if !ours?.equals(&theirs, meter)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// An item of `other` takes the place of one that has the same identity.
    pub(crate) fn plus(&self, other: &Self, meter: &Meter) -> Result<Self, Error> {
        meter.reserve::<Val>(self.len() + other.len())?;
        let mut positions = self.positions(meter)?;
        let mut items = self.iter().collect::<Result<Vec<_>, _>>()?;
        for item in other.iter() {
            let item = item?;
            match self.identity(&item, meter)?.map(|identity| positions.entry(identity)) {
                Some(Entry::Occupied(position)) => items[*position.get()] = item,
                Some(Entry::Vacant(position)) => {
                    position.insert(items.len());
                    items.push(item);
                }
                None => items.push(item),
            }
        }
        Ok(Self { items: Items::Built(items.into()), schema: self.schema })
    }

    /// Where each identity is. Empty if items have none.
    fn positions(&self, meter: &Meter) -> Result<BTreeMap<Key<'a>, usize>, Error> {
        let mut positions = BTreeMap::new();
        for (index, item) in self.iter().enumerate() {
            let Some(identity) = self.identity(&item?, meter)? else { break };
            positions.insert(identity, index);
        }
        Ok(positions)
    }

    /// What tells an item from the others, in a list of type `set` or `map`.
    fn identity(&self, item: &Val<'a>, meter: &Meter) -> Result<Option<Key<'a>>, Error> {
        match (self.schema.and_then(|list| list.list_type.as_ref()), item) {
            (None | Some(ListType::Atomic), _) => Ok(None),
            (Some(ListType::Map(names)), Val::Map(Map::View(fields, _))) => {
                let keys = names.iter().map(|name| Val::of(fields.get(name).unwrap_or(Value::NULL), None)?.key(meter));
                Ok(Some(Key::Parts(keys.collect::<Result<_, _>>()?)))
            }
            _ => item.key(meter).map(Some),
        }
    }
}

impl<'a> FromIterator<Val<'a>> for List<'a> {
    fn from_iter<I: IntoIterator<Item = Val<'a>>>(items: I) -> Self {
        Self { items: Items::Built(items.into_iter().collect()), schema: None }
    }
}
