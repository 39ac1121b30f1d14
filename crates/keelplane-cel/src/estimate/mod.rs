//! The most that an expression can cost, reckoned as Kubernetes does, since that decides which definitions it takes.
//!
//! Each node gets a cost and a largest size. Sizes start from the schema, wherever a value can be traced to a
//! [`Place`] in it, and flow through the functions that are known to bound their results. An unknown size is
//! `u64::MAX`, and all arithmetic saturates.

pub(crate) mod bounds;
mod calls;

use keelplane_schema::{Schema, Type as Shape};

use crate::{
    Type,
    check::Typed,
    device,
    expr::{Access, Expr, LIST_COST, Loop, MAP_COST, Op, Yields},
    properties,
    syntax::Entry,
    val::Val,
};

const UNKNOWN: u64 = u64::MAX;

pub(crate) fn estimate<'s>(typed: &Typed<'s>, root: &'s Schema) -> u64 {
    Estimator { types: &typed.types, root, locals: Vec::new() }.node(&typed.root).cost
}

/// Where in the schema a value comes from.
#[derive(Clone, Copy)]
enum Place<'s> {
    /// It has been computed.
    Nowhere,
    At(&'s Schema),
    /// The key of a map. Kubernetes takes those for empty.
    Key,
    /// It has been reached by a step that the schema does not have.
    Lost,
}

#[derive(Clone, Copy)]
enum Step<'n> {
    Field(&'n str),
    /// To an item of a list or a value of a map.
    Element,
    Key,
}

#[derive(Clone, Copy)]
struct Estimate<'s> {
    cost: u64,
    size: u64,
    /// The size of its elements, for a list or a map that the expression makes itself.
    element: Option<u64>,
    place: Place<'s>,
}

impl Place<'_> {
    fn size(self) -> Option<u64> {
        match self {
            Self::At(schema) => Some(bounds::max_size(schema)),
            Self::Key => Some(0),
            Self::Nowhere | Self::Lost => None,
        }
    }
}

struct Estimator<'e, 's> {
    types: &'e [Type<'s>],
    root: &'s Schema,
    locals: Vec<Place<'s>>,
}

impl<'s> Estimator<'_, 's> {
    fn node(&mut self, expr: &Expr) -> Estimate<'s> {
        match &*expr.op {
            // Kubernetes reads every name as the root, even `string`.
            Op::Variable(_) | Op::Constant(Val::Type(_)) => self.at(expr, 1, Place::At(self.root)),
            Op::Constant(constant) => Estimate { size: constant.size() as u64, ..self.computed(expr, 0) },
            Op::Local(slot) => self.at(expr, 1, self.locals[*slot]),
            Op::Select { operand, field, access } => self.select(expr, operand, field, *access),
            Op::Logic { terms, .. } => {
                let cost = sum(terms.iter().map(|term| self.node(term).cost));
                self.computed(expr, cost)
            }
            Op::Call { overloads, args } => self.call(expr, overloads, args),
            Op::List(entries) => self.literal(entries, LIST_COST),
            Op::Map(entries) => self.literal(entries, MAP_COST),
            Op::Loop(it) => self.comprehension(expr, it),
            Op::MapOptional { optional, body, is_flat } => self.map_optional(expr, optional, body, *is_flat),
            Op::Bind { value, body } => self.bind(value, body),
        }
    }

    fn at(&self, expr: &Expr, cost: u64, place: Place<'s>) -> Estimate<'s> {
        let size = place.size().unwrap_or(if is_scalar(&self.types[expr.id]) { 1 } else { UNKNOWN });
        Estimate { cost, size, element: None, place }
    }

    fn computed(&self, expr: &Expr, cost: u64) -> Estimate<'s> {
        self.at(expr, cost, Place::Nowhere)
    }

    fn step(&self, from: Place<'s>, step: Step) -> Place<'s> {
        let schema = match from {
            // Kubernetes takes the first step of any path for the root's name, even if it starts from a computed value.
            Place::Nowhere => return Place::At(self.root),
            Place::At(schema) => schema,
            Place::Key | Place::Lost => return Place::Lost,
        };
        match (&schema.ty, step) {
            (Shape::List(list), Step::Element) => Place::At(&list.items),
            (Shape::Map(map), Step::Element) => Place::At(&map.values),
            (Shape::Map(map), Step::Field(_)) if map.values.name == Some(device::ATTRIBUTE) => Place::At(&map.values),
            (Shape::Map(_), Step::Key) => Place::Key,
            (Shape::Struct(_), Step::Field(identifier)) => properties::unescape(identifier)
                .filter(|name| properties::escape(name) == identifier)
                .and_then(|name| properties::schema(schema, &name))
                .map_or(Place::Lost, Place::At),
            _ => Place::Lost,
        }
    }

    fn select(&mut self, expr: &Expr, operand: &Expr, field: &str, access: Access) -> Estimate<'s> {
        let Estimate { cost, place, .. } = self.node(operand);
        match access {
            Access::Test => self.computed(expr, cost),
            Access::Optional => self.computed(expr, sum([cost, 1])),
            Access::Required => {
                let is_charged = matches!(self.types[operand.id], Type::Map(..) | Type::Object(_));
                self.at(expr, sum([cost, is_charged.into()]), self.step(place, Step::Field(field)))
            }
        }
    }

    fn literal(&mut self, entries: &[Entry<Expr>], mut cost: u64) -> Estimate<'s> {
        let mut element = 0;
        for entry in entries {
            let value = self.node(&entry.value);
            cost = sum([cost, value.cost, entry.key.as_ref().map_or(0, |key| self.node(key).cost)]);
            element = element.max(value.size);
        }
        Estimate { cost, size: entries.len() as u64, element: Some(element), place: Place::Nowhere }
    }

    fn comprehension(&mut self, expr: &Expr, it: &Loop) -> Estimate<'s> {
        let range = self.node(&it.range);
        let steps: &[Step] = match self.types[it.range.id] {
            _ if it.binds_pair => &[Step::Key, Step::Element],
            Type::List(_) => &[Step::Element],
            _ => &[Step::Key],
        };
        let outer = self.locals.len();
        for step in steps {
            self.locals.push(self.step(range.place, *step));
        }
        let filter = it.filter.as_ref().map_or(0, |filter| self.node(filter).cost);
        let body = self.node(&it.body);
        self.locals.truncate(outer);

        let rounds = range.size.saturating_mul(sum([filter, body.cost, it.yields.cost_of_a_round()]));
        let after = |setup| self.computed(expr, sum([range.cost, rounds, setup, 1]));
        match it.yields {
            Yields::All | Yields::Exists => after(0),
            Yields::ExistsOne => after(1),
            Yields::List => Estimate { size: range.size, element: Some(body.size), ..after(LIST_COST) },
            Yields::Map | Yields::Entries => Estimate { size: range.size, ..after(MAP_COST) },
        }
    }

    fn bind(&mut self, value: &Expr, body: &Expr) -> Estimate<'s> {
        let value = self.node(value);
        self.locals.push(value.place);
        let body = self.node(body);
        self.locals.pop();
        Estimate { cost: sum([value.cost, body.cost, LIST_COST]), ..body }
    }

    /// Kubernetes rewrites this as `x.hasValue() ? optional.of(bind(x.value(), body)) : optional.none()`.
    fn map_optional(&mut self, expr: &Expr, optional: &Expr, body: &Expr, is_flat: bool) -> Estimate<'s> {
        let optional = self.node(optional).cost;
        self.locals.push(Place::Nowhere);
        let body = self.node(body).cost;
        self.locals.pop();
        self.computed(expr, sum([optional, optional, body, LIST_COST, if is_flat { 2 } else { 3 }]))
    }
}

fn is_scalar(ty: &Type) -> bool {
    match ty {
        Type::Optional(content) => is_scalar(content),
        _ => matches!(ty, Type::Bool | Type::Int | Type::Uint | Type::Double | Type::Duration | Type::Timestamp),
    }
}

fn sum(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, u64::saturating_add)
}
