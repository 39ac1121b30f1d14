//! Equality and order. Numbers compare by value, whatever their types.

use std::{cmp::Ordering, net::IpAddr, ptr, sync::Arc};

use keelplane_object::time::Time;

use super::{Str, Val};
use crate::{Error, budget::Meter};

/// A value in a form that sorts, and is equal where the value is.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key<'a> {
    Null,
    Bool(bool),
    Whole(i128),
    /// The bits of any other double.
    Fraction(u64),
    String(Str<'a>),
    Bytes(Arc<[u8]>),
    Duration(i64),
    Timestamp(Time),
    Type(&'static str),
    Ip(IpAddr),
    Parts(Vec<Self>),
}

impl<'a> Val<'a> {
    pub(crate) fn equals(&self, other: &Self, meter: &Meter) -> Result<bool, Error> {
        meter.work(1)?;
        match (self, other) {
            (Self::List(a), Self::List(b)) => a.equals(b, meter),
            (Self::Map(a), Self::Map(b)) => a.equals(b, meter),
            (Self::Optional(Some(a)), Self::Optional(Some(b))) => a.equals(b, meter),
            _ => meter.read(self.bytes().min(other.bytes())).map(|()| self.equals_scalar(other)),
        }
    }

    fn equals_scalar(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Null, Self::Null) | (Self::Optional(None), Self::Optional(None)) => true,
            (Self::Type(a), Self::Type(b)) => a == b,
            (Self::Ip(a), Self::Ip(b)) => a == b,
            (Self::Cidr(a), Self::Cidr(b)) => a == b,
            (Self::Url(a), Self::Url(b)) => a == b,
            (Self::Quantity(a), Self::Quantity(b)) => a.quantity == b.quantity,
            (Self::Semver(a), Self::Semver(b)) => a.cmp_precedence(b).is_eq(),
            (Self::Format(a), Self::Format(b)) => ptr::eq(*a, *b),
            _ => self.order(other) == Ok(Ordering::Equal),
        }
    }

    pub(crate) fn order(&self, other: &Self) -> Result<Ordering, Error> {
        let doubles = |a: f64, b: f64| a.partial_cmp(&b).ok_or_else(|| Error::failed("NaN values cannot be ordered"));
        match (self, other) {
            (Self::Int(a), Self::Int(b)) | (Self::Duration(a), Self::Duration(b)) => Ok(a.cmp(b)),
            (Self::Bool(a), Self::Bool(b)) => Ok(a.cmp(b)),
            (Self::String(a), Self::String(b)) => Ok(a.cmp(b)),
            (Self::Bytes(a), Self::Bytes(b)) => Ok(a.cmp(b)),
            (Self::Timestamp(a), Self::Timestamp(b)) => Ok(a.time.cmp(&b.time)),
            (Self::Int(_) | Self::Uint(_), Self::Int(_) | Self::Uint(_)) => {
                Ok(self.whole_number().cmp(&other.whole_number()))
            }
            _ => self.number().zip(other.number()).map_or(Err(Error::NoOverload), |(a, b)| doubles(a, b)),
        }
    }

    pub(crate) fn number(&self) -> Option<f64> {
        match *self {
            Self::Int(int) => Some(int as f64),
            Self::Uint(uint) => Some(uint as f64),
            Self::Double(double) => Some(double),
            _ => None,
        }
    }

    pub(crate) fn whole_number(&self) -> Option<i128> {
        match *self {
            Self::Int(int) => Some(int.into()),
            Self::Uint(uint) => Some(uint.into()),
            Self::Double(double) if double.fract() == 0.0 && double.abs() < 1e38 => Some(double as i128),
            _ => None,
        }
    }

    pub(crate) fn key(&self, meter: &Meter) -> Result<Key<'a>, Error> {
        meter.work(1)?;
        meter.read(self.bytes())?;
        Ok(match self {
            Self::Null => Key::Null,
            Self::Bool(truth) => Key::Bool(*truth),
            Self::Int(int) => Key::Whole((*int).into()),
            Self::Uint(uint) => Key::Whole((*uint).into()),
            Self::Double(double) => self.whole_number().map_or(Key::Fraction(double.to_bits()), Key::Whole),
            Self::String(text) => Key::String(text.clone()),
            Self::Bytes(bytes) => Key::Bytes(bytes.clone()),
            Self::Duration(nanos) => Key::Duration(*nanos),
            Self::Timestamp(timestamp) => Key::Timestamp(timestamp.time),
            Self::List(_) | Self::Map(_) => self.key_of_parts(meter)?,
            Self::Type(name) => Key::Type(name),
            Self::Ip(ip) => Key::Ip(*ip),
            _ => return Err(Error::failed(format_args!("a value of type {} cannot be a key", self.type_name()))),
        })
    }

    fn key_of_parts(&self, meter: &Meter) -> Result<Key<'a>, Error> {
        meter.reserve::<[Key; 2]>(self.size())?;
        let mut parts = Vec::new();
        for (key, value) in self.entries()? {
            parts.extend([key.key(meter)?, value?.key(meter)?]);
        }
        Ok(Key::Parts(parts))
    }
}
