//! Maps. At run time an object is one too, whose keys are the identifiers of its declared fields.

use std::{collections::BTreeMap, sync::Arc};

use keelplane_object as object;
use keelplane_schema::Schema;

use super::{Key, Outcome, Str, Val};
use crate::{Error, budget::Meter, properties};

#[derive(Clone)]
pub(crate) enum Map<'a> {
    View(&'a object::Map, Option<&'a Schema>),
    Built(Arc<MapBuilder<'a>>),
}

/// Each entry holds its key as it was given, since `1`, `1u` and `1.0` are one [`Key`].
#[derive(Default)]
pub(crate) struct MapBuilder<'a>(BTreeMap<Key<'a>, (Val<'a>, Val<'a>)>);

impl<'a> Map<'a> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::View(entries, _) => entries.len(),
            Self::Built(built) => built.0.len(),
        }
    }

    pub(crate) fn find(&self, key: &Val<'a>, meter: &Meter) -> Result<Option<Val<'a>>, Error> {
        let found = match (self, key) {
            (Self::Built(built), _) => return Ok(built.0.get(&key.key(meter)?).map(|(_, value)| value.clone())),
            (Self::View(entries, Some(object)), Val::String(identifier)) if object.as_struct().is_some() => {
                properties::unescape(identifier).and_then(|name| {
                    let value = entries.get(&name).filter(|value| !value.is_null())?;
                    Some((value, Some(properties::schema(object, &name)?)))
                })
            }
            (Self::View(entries, schema), Val::String(key)) => entries.get(key).map(|it| (it, child(*schema, key))),
            (Self::View(..), _) => None,
        };
        let Some((value, schema)) = found else { return Ok(None) };
        Val::of(value, schema).map(Some)
    }

    pub(crate) fn iter(&self) -> Box<dyn Iterator<Item = (Val<'a>, Outcome<'a>)> + '_> {
        match *self {
            Self::Built(ref built) => Box::new(built.0.values().map(|(key, value)| (key.clone(), Ok(value.clone())))),
            Self::View(entries, Some(object)) if object.as_struct().is_some() => {
                Box::new(entries.iter().filter_map(move |(name, value)| {
                    let schema = properties::schema(object, name)?;
                    Some((properties::escape(name).into(), Val::of(value, Some(schema))))
                }))
            }
            Self::View(entries, schema) => Box::new(
                entries.iter().map(move |(key, value)| (key.as_str().into(), Val::of(value, child(schema, key)))),
            ),
        }
    }

    pub(super) fn equals(&self, other: &Self, meter: &Meter) -> Result<bool, Error> {
        if self.len() != other.len() {
            return Ok(false);
        }
        if let (&Self::View(ours, our_schema), &Self::View(theirs, their_schema)) = (self, other) {
            // Fields that no schema declares count too, although no expression can name them.
            for ((name, ours), (their_name, theirs)) in ours.iter().zip(theirs.iter()) {
                meter.read(name.len())?;
                if name != their_name
                    || !Val::of(ours, child(our_schema, name))?
                        .equals(&Val::of(theirs, child(their_schema, name))?, meter)?
                {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        let (built, other) = if let Self::Built(_) = self { (self, other) } else { (other, self) };
        for (key, value) in built.iter() {
            let Some(theirs) = other.find(&key, meter)? else { return Ok(false) };
            if !theirs.equals(&value?, meter)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn child<'a>(parent: Option<&'a Schema>, name: &str) -> Option<&'a Schema> {
    properties::schema(parent?, name)
}

impl<'a> MapBuilder<'a> {
    /// Says whether the key is new.
    pub(crate) fn insert(&mut self, key: Val<'a>, value: Val<'a>, meter: &Meter) -> Result<bool, Error> {
        meter.reserve::<(Key, Val, Val)>(1)?;
        Ok(self.0.insert(key.key(meter)?, (key, value)).is_none())
    }

    pub(crate) fn insert_new(&mut self, key: Val<'a>, value: Val<'a>, meter: &Meter) -> Result<(), Error> {
        if self.insert(key.clone(), value, meter)? {
            return Ok(());
        }
        Err(Error::failed(format_args!("insert failed: key {} already exists", key.describe())))
    }

    pub(crate) fn extend_new(&mut self, entries: &Map<'a>, meter: &Meter) -> Result<(), Error> {
        entries.iter().try_for_each(|(key, value)| self.insert_new(key, value?, meter))
    }
}

impl<'a> FromIterator<(String, Val<'a>)> for MapBuilder<'a> {
    fn from_iter<I: IntoIterator<Item = (String, Val<'a>)>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (Str::from(key), value));
        Self(entries.map(|(key, value)| (Key::String(key.clone()), (Val::String(key), value))).collect())
    }
}

impl<'a> From<MapBuilder<'a>> for Map<'a> {
    fn from(builder: MapBuilder<'a>) -> Self {
        Self::Built(Arc::new(builder))
    }
}
