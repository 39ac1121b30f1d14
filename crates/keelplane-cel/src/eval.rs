//! The evaluator: a walk over the tree that pays as it goes.

use crate::{
    Budget, Datum, Error, Variable,
    budget::Meter,
    expr::{Access, Expr, LIST_COST, Loop, MAP_COST, Op, Yields},
    library::{Body, Call, MAX_ARGUMENTS, Overload},
    syntax::Entry,
    val::{List, Map, MapBuilder, Outcome, Val},
};

pub(crate) fn evaluate<'a>(
    expr: &'a Expr,
    bindings: &dyn Fn(Variable) -> Result<Datum<'a>, Error>,
    budget: &Budget,
) -> Outcome<'a> {
    Evaluator { bindings, meter: Meter::new(budget), locals: Vec::new() }.eval(expr)
}

struct Evaluator<'e, 'a> {
    bindings: &'e dyn Fn(Variable) -> Result<Datum<'a>, Error>,
    meter: Meter<'e>,
    locals: Vec<Val<'a>>,
}

impl<'a> Evaluator<'_, 'a> {
    fn eval(&mut self, expr: &'a Expr) -> Outcome<'a> {
        self.meter.work(1)?;
        match &*expr.op {
            Op::Constant(Val::String(text)) => Ok(Val::from(&**text)),
            Op::Constant(constant) => Ok(constant.clone()),
            Op::Variable(variable) => self.meter.charge(1).and_then(|()| Ok((self.bindings)(*variable)?.0)),
            Op::Local(slot) => self.meter.charge(1).map(|()| self.locals[*slot].clone()),
            Op::Select { operand, field, access } => self.select(operand, field, *access),
            Op::Logic { decisive, terms } => self.logic(*decisive, terms),
            Op::Call { overloads, args } => self.call(overloads, args),
            Op::List(entries) => self.list(entries),
            Op::Map(entries) => self.map(entries),
            Op::Loop(it) => self.comprehension(it),
            Op::MapOptional { optional, body, is_flat } => self.map_optional(optional, body, *is_flat),
            Op::Bind { value, body } => self.eval(value).and_then(|value| self.with_local(value, body)),
        }
    }

    fn truth(&mut self, expr: &'a Expr) -> Result<bool, Error> {
        if let Val::Bool(truth) = self.eval(expr)? { Ok(truth) } else { Err(Error::NoOverload) }
    }

    fn optional(&mut self, expr: &'a Expr) -> Result<Option<Val<'a>>, Error> {
        if let Val::Optional(content) = self.eval(expr)? {
            Ok(content.as_deref().cloned())
        } else {
            Err(Error::NoOverload)
        }
    }

    fn select(&mut self, operand: &'a Expr, field: &'a str, access: Access) -> Outcome<'a> {
        let container = self.eval(operand)?;
        self.meter.charge((access != Access::Test).into())?;
        container.access(&field.into(), access, &self.meter)
    }

    fn logic(&mut self, decisive: bool, terms: &'a [Expr]) -> Outcome<'a> {
        let mut poll = Poll::new(decisive);
        for term in terms {
            if poll.is_decided_by(self.truth(term))? {
                break;
            }
        }
        poll.result.map(Val::Bool)
    }

    fn call(&mut self, overloads: &[&Overload], args: &'a [Expr]) -> Outcome<'a> {
        match (overloads.first().map(|overload| overload.body), args) {
            (Some(Body::Conditional), [condition, then, otherwise]) => {
                self.truth(condition).and_then(|truth| self.eval(if truth { then } else { otherwise }))
            }
            (Some(body @ (Body::Or | Body::OrValue)), [optional, fallback]) => match self.optional(optional)? {
                Some(content) if matches!(body, Body::OrValue) => Ok(content),
                Some(content) => Ok(Some(content).into()),
                None => self.eval(fallback),
            },
            _ => {
                let mut values = [const { Val::Null }; MAX_ARGUMENTS];
                for (value, arg) in values.iter_mut().zip(args) {
                    *value = self.eval(arg)?;
                }
                self.dispatch(overloads, &values[..args.len()])
            }
        }
    }

    fn dispatch(&self, overloads: &[&Overload], args: &[Val<'a>]) -> Outcome<'a> {
        // A function checks its own arguments, so a lone overload needs no test.
        let chosen = overloads.iter().find(|overload| overloads.len() == 1 || overload.takes(args));
        let Some(&&Overload { body: Body::Strict(run), price, .. }) = chosen else { return Err(Error::NoOverload) };
        self.meter.read(args.iter().map(Val::bytes).sum())?;
        self.meter.charge(price.of(args, &self.meter)?)?;
        run(Call::new(args, &self.meter))
    }

    /// The value of an entry of a literal, unless it is to be left out.
    fn entry(&mut self, entry: &'a Entry<Expr>) -> Result<Option<Val<'a>>, Error> {
        if entry.is_optional { self.optional(&entry.value) } else { self.eval(&entry.value).map(Some) }
    }

    fn list(&mut self, entries: &'a [Entry<Expr>]) -> Outcome<'a> {
        self.meter.charge(LIST_COST)?;
        self.meter.reserve::<Val>(entries.len())?;
        let mut items = Vec::with_capacity(entries.len());
        for entry in entries {
            items.extend(self.entry(entry)?);
        }
        Ok(List::from_iter(items).into())
    }

    fn map(&mut self, entries: &'a [Entry<Expr>]) -> Outcome<'a> {
        self.meter.charge(MAP_COST)?;
        let mut map = MapBuilder::default();
        for (key, entry) in entries.iter().filter_map(|entry| entry.key.as_ref().zip(Some(entry))) {
            if let (key, Some(value)) = (self.eval(key)?, self.entry(entry)?) {
                map.insert(key, value, &self.meter)?;
            }
        }
        Ok(Map::from(map).into())
    }

    fn map_optional(&mut self, optional: &'a Expr, body: &'a Expr, is_flat: bool) -> Outcome<'a> {
        let content = self.optional(optional)?;
        self.meter.charge(2)?;
        let Some(content) = content else { return Ok(Val::Optional(None)) };
        let result = self.with_local(content, body);
        if is_flat { result } else { result.map(|value| Some(value).into()) }
    }

    fn with_local(&mut self, local: Val<'a>, body: &'a Expr) -> Outcome<'a> {
        self.locals.push(local);
        let result = self.eval(body);
        self.locals.pop();
        result
    }

    fn comprehension(&mut self, it: &'a Loop) -> Outcome<'a> {
        let range = self.eval(&it.range)?;
        self.meter.charge(1)?;
        let outer = self.locals.len();
        let result = match it.yields {
            Yields::All | Yields::Exists => self.quantify(it, &range),
            Yields::ExistsOne => self.exists_one(it, &range),
            Yields::List => self.collect_list(it, &range),
            Yields::Map | Yields::Entries => self.collect_map(it, &range),
        };
        self.locals.truncate(outer);
        result
    }

    fn quantify(&mut self, it: &'a Loop, range: &Val<'a>) -> Outcome<'a> {
        let mut poll = Poll::new(it.yields == Yields::Exists);
        self.rounds(it, range, |this| Ok(!poll.is_decided_by(this.truth(&it.body))?))?;
        poll.result.map(Val::Bool)
    }

    fn exists_one(&mut self, it: &'a Loop, range: &Val<'a>) -> Outcome<'a> {
        let mut count = 0_usize;
        self.rounds(it, range, |this| {
            count += usize::from(this.truth(&it.body)?);
            Ok(true)
        })?;
        // Only the rounds that count are charged.
        self.meter.charge(count as u64 * it.yields.cost_of_a_round() + 1)?;
        Ok((count == 1).into())
    }

    fn collect_list(&mut self, it: &'a Loop, range: &Val<'a>) -> Outcome<'a> {
        let mut items = Vec::new();
        self.rounds(it, range, |this| {
            items.push(this.eval(&it.body)?);
            Ok(true)
        })?;
        Ok(List::from_iter(items).into())
    }

    fn collect_map(&mut self, it: &'a Loop, range: &Val<'a>) -> Outcome<'a> {
        let (mut map, key_slot) = (MapBuilder::default(), self.locals.len());
        self.rounds(it, range, |this| match (it.yields, this.eval(&it.body)?) {
            (Yields::Map, value) => map.insert_new(this.locals[key_slot].clone(), value, &this.meter).map(|()| true),
            (_, Val::Map(entries)) => map.extend_new(&entries, &this.meter).map(|()| true),
            _ => Err(Error::NoOverload),
        })?;
        Ok(Map::from(map).into())
    }

    /// Binds the loop's variables to each entry that passes its filter, and calls `round` until that returns false.
    fn rounds(
        &mut self,
        it: &'a Loop,
        range: &Val<'a>,
        mut round: impl FnMut(&mut Self) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let outer = self.locals.len();
        let cost = if it.yields == Yields::ExistsOne { 0 } else { it.yields.cost_of_a_round() };
        for (key, value) in range.entries()? {
            self.locals.truncate(outer);
            if it.binds_pair || matches!(range, Val::Map(_)) {
                self.locals.push(key);
            }
            if it.binds_pair || matches!(range, Val::List(_)) {
                self.locals.push(value?);
            }
            if it.filter.as_ref().map_or(Ok(true), |filter| self.truth(filter))? {
                self.meter.charge(cost)?;
                if !round(self)? {
                    break;
                }
            }
        }
        Ok(())
    }
}

/// `||` and `&&`, or `exists` and `all`. One decisive answer settles it, even after others have failed.
struct Poll {
    decisive: bool,
    result: Result<bool, Error>,
}

impl Poll {
    fn new(decisive: bool) -> Self {
        Self { decisive, result: Ok(!decisive) }
    }

    fn is_decided_by(&mut self, answer: Result<bool, Error>) -> Result<bool, Error> {
        match answer {
            Ok(truth) if truth == self.decisive => self.result = Ok(truth),
            Err(error) if error.is_fatal() => return Err(error),
            Err(error) if self.result.is_ok() => self.result = Err(error),
            _ => {}
        }
        Ok(self.result == Ok(self.decisive))
    }
}
