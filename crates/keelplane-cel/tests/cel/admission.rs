//! Expressions that stand alone, as those of admission policies do.

use keelplane_cel::{Authorizer, Budget, Datum, Decision, Environment, Error, Question, Type};
use keelplane_object::{RawJson, Value, value};
use keelplane_schema::builtin;

use crate::run;

#[test]
fn a_built_in_schema_types_a_variable() {
    let (pod, mut environment) = (builtin::known("v1", "Pod"), Environment::default());
    environment.declare("object", Type::of(&pod).unwrap());
    let ty = |source| environment.check(source).map(|it| it.ty().to_string()).map_err(|it| it.to_string());

    assert_eq!(ty("object.spec.containers.map(c, c.image)").unwrap(), "list(string)");
    assert_eq!(ty("object.metadata.creationTimestamp").unwrap(), "google.protobuf.Timestamp");
    assert!(ty("object.spec.replicas").unwrap_err().ends_with("undefined field 'replicas'"));
}

#[test]
fn unparsed_json_reads_like_the_rest() {
    let mut object = Value::object();
    object.set("data", Value::Raw(RawJson::of(&value!({"a": [1, "x"]}))));
    assert_eq!(run("self.data.a[1] == 'x'", &object, &Budget::default()), Ok(Ok(true)));
}

#[test]
fn a_variable_is_only_asked_for_when_it_is_read() {
    let mut environment = Environment::default();
    let cheap = environment.declare("variables.cheap", Type::Bool);
    environment.declare("variables.broken", Type::Bool);
    let outcome = |source| {
        let program = environment.check(source).unwrap().into_program().unwrap();
        let truth = Value::Bool(true);
        let bindings = |variable| if variable == cheap { Datum::of(&truth, None) } else { Err(Error::CostLimit) };
        program.run(&bindings, &Budget::default()).map(|result| result.as_bool())
    };
    assert_eq!(outcome("variables.cheap || variables.broken"), Ok(Some(true)));
    assert_eq!(outcome("variables.cheap && variables.broken"), Err(Error::CostLimit));
}

/// Allows one thing.
struct Only(Question);

impl Authorizer for Only {
    fn decide(&self, question: &Question) -> Decision {
        Decision { is_allowed: *question == self.0, ..Decision::default() }
    }
}

#[test]
fn the_authorizer_gets_the_question_that_was_built() {
    let (verb, group, resource) = ("list".into(), "apps".into(), "deployments".into());
    let service_account = Some(("ci".into(), "bot".into()));
    let only = Only(Question { service_account, verb, group, resource, ..Question::default() });
    let mut environment = Environment::default();
    environment.declare("authorizer", Type::AUTHORIZER);
    let outcome = |source: &str| {
        let program = environment.check(source).unwrap().into_program().unwrap();
        program.run(&|_| Ok(Datum::authorizer(&only)), &Budget::default()).map(|result| result.as_bool())
    };

    let allowed =
        "authorizer.serviceAccount('ci', 'bot').group('apps').resource('deployments').check('list').allowed()";
    assert_eq!(outcome(allowed), Ok(Some(true)));
    assert_eq!(outcome("authorizer.path('/healthz').check('list').allowed()"), Ok(Some(false)));
    assert_eq!(outcome(&[allowed; 3].join(" && ")), Err(Error::CostLimit));
}
