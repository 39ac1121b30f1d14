//! The cost of a call, and the size of its result.

use super::{Estimate, Estimator, Place, Step, UNKNOWN, sum};
use crate::{
    Type,
    expr::Expr,
    library::{Body, Overload, Price, scan},
    val::Val,
};

/// The arguments of a call, each with its estimate.
struct Operands<'o, 's> {
    exprs: &'o [Expr],
    estimates: Vec<Estimate<'s>>,
}

impl Operands<'_, '_> {
    fn size(&self, at: usize) -> u64 {
        self.estimates.get(at).map_or(0, |estimate| estimate.size)
    }

    fn constant(&self, at: usize) -> Option<&Val<'static>> {
        self.exprs.get(at)?.as_constant()
    }
}

impl<'s> Estimator<'_, 's> {
    /// Where several overloads may apply, the worst counts.
    pub(super) fn call(&mut self, expr: &Expr, overloads: &[&Overload], args: &[Expr]) -> Estimate<'s> {
        let mut operands = Operands { exprs: args, estimates: Vec::with_capacity(args.len()) };
        for arg in args {
            operands.estimates.push(self.node(arg));
        }
        self.result(expr, overloads, &operands)
    }

    fn result(&self, expr: &Expr, overloads: &[&Overload], operands: &Operands<'_, 's>) -> Estimate<'s> {
        let own = overloads.iter().map(|overload| self.cost(overload, operands)).max().unwrap_or(0);
        let cost = sum(operands.estimates.iter().map(|estimate| estimate.cost).chain([own]));
        let plain = self.computed(expr, cost);
        let larger_element = |a: &Estimate, b: &Estimate| a.element.zip(b.element).map(|(a, b)| a.max(b));
        match (overloads.first().map(|first| (first.body, first.price)), &operands.estimates[..]) {
            (Some((Body::Conditional, _)), [condition, a, b]) => Estimate {
                cost: sum([condition.cost, a.cost.max(b.cost)]),
                size: a.size.max(b.size),
                element: larger_element(a, b),
                ..plain
            },
            (Some((_, Price::Identity)), [arg]) => Estimate { size: arg.size, element: arg.element, ..plain },
            (Some((_, Price::Append)), [a, b]) => {
                Estimate { size: sum([a.size, b.size]), element: larger_element(a, b), ..plain }
            }
            (Some((_, Price::Index)), [container, _]) => {
                let element = self.at(expr, cost, self.step(container.place, Step::Element));
                Estimate { size: container.element.unwrap_or(element.size), ..element }
            }
            _ => {
                let size = overloads.iter().filter_map(|overload| self.size(overload, operands)).max();
                Estimate { size: size.unwrap_or(plain.size), ..plain }
            }
        }
    }

    fn cost(&self, overload: &Overload, operands: &Operands<'_, 's>) -> u64 {
        let (price, size) = (overload.price, |at| operands.size(at));
        let ty = |at: usize| operands.exprs.get(at).map(|expr| &self.types[expr.id]);
        match (price, ty(0)) {
            (Price::Equate, Some(opaque @ Type::Opaque(_))) if ty(1) == ty(0) => match opaque {
                _ if *opaque == Type::FORMAT => scan(64),
                _ if *opaque == Type::URL && size(1) != UNKNOWN => scan(size(1)),
                _ => 1,
            },
            (Price::Traverse, Some(Type::List(item))) => {
                let is_text = matches!(**item, Type::String | Type::Bytes);
                size(0).saturating_mul(1 + if is_text { scan(self.item_size(operands)) } else { 0 })
            }
            (Price::Join, _) => scan(self.joined_size(operands)),
            (Price::ContainsIp | Price::ContainsCidr, _) => {
                let parsing = if overload.parameters.last() == Some(&Type::String) { scan(size(1)) } else { 0 };
                price.by_sizes(|_| 16) + parsing
            }
            _ => price.by_sizes(size),
        }
    }

    fn size(&self, overload: &Overload, operands: &Operands<'_, 's>) -> Option<u64> {
        let size = operands.size(0);
        Some(match (overload.price, operands.constant(2)) {
            (Price::Rewrite { times, plus }, _) => sum([size.saturating_mul(times), plus]),
            (Price::Concatenate | Price::Append, _) => sum([size, operands.size(1)]),
            (Price::Split, Some(Val::Int(limit))) => limit.cast_unsigned(),
            (Price::Split | Price::Match, _) if overload.result != Type::Bool => size,
            (Price::Join, _) => self.joined_size(operands),
            (Price::Replace, _) => match (operands.constant(1).map_or(0, Val::size) as u64, operands.size(2)) {
                (0, new) => sum([sum([size, 1]).saturating_mul(new), size]),
                (old, new) if new <= old => size,
                (old, new) => size.div_ceil(old).saturating_mul(new),
            },
            _ => return None,
        })
    }

    /// The size of the items of the first argument.
    fn item_size(&self, operands: &Operands<'_, 's>) -> u64 {
        let place = operands.estimates.first().map(|list| list.place).filter(|place| !matches!(place, Place::Nowhere));
        place.and_then(|place| self.step(place, Step::Element).size()).unwrap_or(UNKNOWN)
    }

    fn joined_size(&self, operands: &Operands<'_, 's>) -> u64 {
        let is_list = operands.exprs.first().is_some_and(|list| matches!(self.types[list.id], Type::List(_)));
        let (count, item) = (operands.size(0), if is_list { self.item_size(operands) } else { 0 });
        sum([count.saturating_mul(item), count.saturating_sub(1).saturating_mul(operands.size(1))])
    }
}
