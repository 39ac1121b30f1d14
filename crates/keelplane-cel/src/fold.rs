//! Computes once what would be the same on every run. Kubernetes folds the same things, and charges nothing for them.

use std::sync::Arc;

use crate::{
    Budget, Error,
    budget::Meter,
    error::Flaw,
    expr::{Expr, Op},
    library::{Body, Call, operators::IN_CONSTANTS, regex::Pattern},
    syntax::Entry,
    val::{List, Map, MapBuilder, Val},
};

pub(crate) fn fold(expr: &mut Expr) -> Result<(), Flaw> {
    for child in expr.children_mut() {
        fold(child)?;
    }
    simplify(&mut expr.op, &Meter::new(&Budget::default())).map_err(|error| Flaw::new(expr.at, error))
}

fn simplify(op: &mut Op, meter: &Meter) -> Result<(), Error> {
    let constant = match op {
        Op::List(entries) if entries.iter().all(is_constant) => {
            entries.iter().filter_map(|entry| entry.value.as_constant().cloned()).collect::<List>().into()
        }
        Op::Map(entries) if entries.iter().all(is_constant) => {
            let pairs = entries.iter().filter_map(|it| it.key.as_ref()?.as_constant().zip(it.value.as_constant()));
            map_of(pairs, meter)?
        }
        Op::Call { overloads, args } => match (overloads.as_slice(), args.as_mut_slice()) {
            ([only], [arg]) if only.is_conversion() => {
                let (Body::Strict(run), Some(arg)) = (only.body, arg.as_constant()) else { return Ok(()) };
                run(Call::new(std::slice::from_ref(arg), meter))?
            }
            ([only], [_, pattern, ..]) if only.takes_pattern() => {
                if let Op::Constant(Val::String(text)) = &*pattern.op {
                    *pattern.op = Op::Constant(Val::Pattern(Arc::new(Pattern::compile(text)?)));
                }
                return Ok(());
            }
            ([only], [_, list]) if only.name == "@in" => {
                if let Op::Constant(Val::List(items)) = &*list.op {
                    let items = items.iter().collect::<Result<Vec<_>, _>>()?;
                    if items.iter().all(Val::is_primitive) {
                        *list.op = Op::Constant(map_of(items.iter().zip(&items), meter)?);
                        *overloads = vec![&IN_CONSTANTS];
                    }
                }
                return Ok(());
            }
            _ => return Ok(()),
        },
        _ => return Ok(()),
    };
    *op = Op::Constant(constant);
    Ok(())
}

fn is_constant(entry: &Entry<Expr>) -> bool {
    !entry.is_optional && entry.key.iter().chain([&entry.value]).all(|part| part.as_constant().is_some())
}

fn map_of<'v>(
    pairs: impl Iterator<Item = (&'v Val<'static>, &'v Val<'static>)>,
    meter: &Meter,
) -> Result<Val<'static>, Error> {
    let mut map = MapBuilder::default();
    for (key, value) in pairs {
        map.insert(key.clone(), value.clone(), meter)?;
    }
    Ok(Map::from(map).into())
}
