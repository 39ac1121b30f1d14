//! The tables of expressions, whose answers are those of Kubernetes.

use keelplane_cel::{Budget, Checked, Datum, Environment, Type};
use keelplane_object::{Value, yaml};
use keelplane_schema::{Schema, custom};

fn subject() -> Value {
    yaml::parse(include_bytes!("subject.yaml")).unwrap().value
}

fn rows(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn check<'s, 't>(schema: &'s Schema, source: &'t str) -> Option<Checked<'s, 't>> {
    let mut environment = Environment::default();
    environment.declare("self", Type::of(schema).unwrap());
    environment.check(source).ok().filter(|checked| *checked.ty() == Type::Bool)
}

fn outcome(schema: &Schema, value: &Value, source: &str) -> &'static str {
    let Some(program) = check(schema, source).and_then(|it| it.into_program().ok()) else { return "[refused]" };
    match program.run(&|_| Datum::of(value, Some(schema)), &Budget::default()).map(|result| result.as_bool()) {
        Ok(Some(true)) => "[true]",
        Ok(_) => "[false]",
        Err(_) => "[error]",
    }
}

#[test]
fn expressions_have_their_outcomes() {
    let subject = subject();
    let schema = custom::compile_part(&subject["schema"]);
    let mut section = "";
    for row in rows(include_str!("expressions.txt")) {
        match row {
            "[true]" | "[false]" | "[error]" | "[refused]" => section = row,
            source => assert_eq!(outcome(&schema, &subject["value"], source), section, "{source}"),
        }
    }
}

#[test]
fn costs_are_estimated_exactly() {
    let schema = custom::compile_part(&subject()["schema"]);
    for (cost, source) in rows(include_str!("costs.txt")).map(|row| row.split_once(' ').unwrap()) {
        assert_eq!(check(&schema, source).unwrap().estimated_cost(&schema).to_string(), cost, "{source}");
    }
}

#[test]
fn a_compile_error_gives_its_line_and_column() {
    let error = Environment::default().check("'é' == 'e' &&\n 'é' + 1 == ''").err().unwrap();
    assert_eq!(
        error.to_string(),
        "ERROR: <input>:2:6: found no matching overload for '_+_' applied to '(string, int)'"
    );
}
