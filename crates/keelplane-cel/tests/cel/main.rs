//! Expressions, from their text to their value. Rules on objects are tested through the server.

#![cfg(test)]

mod admission;
mod limits;
mod tables;

use keelplane_cel::{Budget, Datum, Environment, Error, Type};
use keelplane_object::Value;

/// Runs a test on `self`, which has no schema. The outer error is the compiler's.
fn run(source: &str, value: &Value, budget: &Budget) -> Result<Result<bool, Error>, String> {
    let mut environment = Environment::default();
    environment.declare("self", Type::Dyn);
    let program = environment.check(source).and_then(|checked| checked.into_program()).map_err(|it| it.to_string())?;
    Ok(program.run(&|_| Datum::of(value, None), budget).map(|result| result.as_bool().unwrap()))
}
