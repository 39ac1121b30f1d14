//! Amounts of resources, such as `500m` and `2Gi`.

use std::{cmp::Ordering, sync::Arc};

use keelplane_object::quantity::{self, Format, Quantity};

use super::{Call, Declaration, Price, function, method};
use crate::{
    Error,
    val::{Outcome, Val},
};

const ARITHMETIC: &str = "quantity, quantity -> quantity; quantity, int -> quantity";

pub(super) const FUNCTIONS: &[Declaration] = &[
    function("quantity", "string -> quantity", parse).priced(Price::Scan),
    function("isQuantity", "string -> bool", |c| Ok(Quantity::parse(c.str(0)?).is_ok().into())).priced(Price::Scan),
    function("sign", "quantity -> int", |c| Ok(Val::Int(c.quantity(0)?.quantity.cmp(&Quantity::default()) as i64))),
    method("isGreaterThan", "quantity, quantity -> bool", |c| Ok(order(c)?.is_gt().into())),
    method("isLessThan", "quantity, quantity -> bool", |c| Ok(order(c)?.is_lt().into())),
    method("compareTo", "quantity, quantity -> int", |c| Ok(Val::Int(order(c)? as i64))),
    method("asApproximateFloat", "quantity -> double", |c| Ok(c.quantity(0)?.quantity.to_f64().into())),
    method("isInteger", "quantity -> bool", |c| Ok(c.quantity(0)?.integer().is_some().into())),
    method("asInteger", "quantity -> int", |c| {
        c.quantity(0)?.integer().map(Val::Int).ok_or_else(|| Error::failed("cannot convert value to integer"))
    }),
    method("add", ARITHMETIC, |c| combine(c, |a, b| a + b)),
    method("sub", ARITHMETIC, |c| combine(c, |a, b| a - b)),
];

#[derive(Clone)]
pub(crate) struct Amount {
    pub(crate) quantity: Quantity,
    /// Kubernetes goes by how a quantity was written: `1` is an integer, and `1000m` is not.
    counts_units: bool,
}

impl Amount {
    fn integer(&self) -> Option<i64> {
        self.quantity.as_i64().filter(|_| self.counts_units)
    }
}

fn parse<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    let text = c.str(0)?;
    let quantity = Quantity::parse(text).map_err(Error::failed)?;
    Ok(Val::Quantity(Arc::new(Amount { quantity, counts_units: quantity::counts_units(text) })))
}

fn order(c: Call) -> Result<Ordering, Error> {
    Ok(c.quantity(0)?.quantity.cmp(&c.quantity(1)?.quantity))
}

fn combine<'a>(c: Call<'_, 'a>, operation: fn(&Quantity, &Quantity) -> Quantity) -> Outcome<'a> {
    let of_units = |units| Amount { quantity: Quantity::new(units, Format::DecimalExponent), counts_units: true };
    let (a, b) = (c.quantity(0)?, c.int(1).map(of_units).or_else(|_| c.quantity(1).cloned())?);
    let counts_units = match (a.quantity.is_zero(), b.quantity.is_zero()) {
        (_, true) => a.counts_units,
        (true, _) => b.counts_units,
        _ => a.counts_units && b.counts_units,
    };
    Ok(Val::Quantity(Arc::new(Amount { quantity: operation(&a.quantity, &b.quantity), counts_units })))
}
