//! Running expressions about one write.

use std::cell::OnceCell;

use keelplane_object::Value;

use super::scope::{Expression, Meaning, Variables};
use crate::{Authorizer, Budget, Datum, Error, Question, Variable};

/// A write, as expressions see it. What does not apply is null.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub object: &'a Value,
    pub old_object: &'a Value,
    /// An AdmissionRequest, without the objects.
    pub request: &'a Value,
    pub namespace: &'a Value,
    pub params: &'a Value,
    /// Without one, an expression that asks it fails.
    pub authorizer: Option<&'a dyn Authorizer>,
}

/// The runs that share a budget and the values of a policy's variables.
pub struct Evaluation<'a> {
    input: Input<'a>,
    variables: &'a Variables,
    values: Vec<OnceCell<Result<Datum<'a>, Error>>>,
    budget: Budget,
}

impl<'a> Evaluation<'a> {
    pub fn new(input: Input<'a>, variables: &'a Variables, budget: Budget) -> Self {
        Self { input, variables, values: vec![OnceCell::new(); variables.0.len()], budget }
    }

    /// An evaluation of another input, on what is left of the budget.
    pub fn continue_with(self, input: Input<'a>) -> Self {
        Self::new(input, self.variables, self.budget)
    }

    /// The value of an expression, or why it has none. The outer error is the end of the budget, and of the evaluation.
    pub fn run(&self, expression: &'a Expression) -> Result<Result<Datum<'a>, String>, Error> {
        match self.value_of(expression) {
            Err(Error::OutOfBudget) => Err(Error::OutOfBudget),
            value => Ok(value.map_err(|why| format!("expression '{}' resulted in error: {why}", expression.source))),
        }
    }

    fn value_of(&self, expression: &'a Expression) -> Result<Datum<'a>, Error> {
        expression.program.run(&|variable| self.read(variable), &self.budget)
    }

    fn read(&self, variable: Variable) -> Result<Datum<'a>, Error> {
        let Input { object, old_object, request, namespace, params, authorizer } = self.input;
        let authorizer = || authorizer.ok_or_else(|| Error::failed("authorizer is not available here"));
        let value = match Meaning::of(variable) {
            Meaning::Object => object,
            Meaning::OldObject => old_object,
            Meaning::Params => params,
            Meaning::Request => request,
            Meaning::Namespace => namespace,
            Meaning::Variables => Value::NULL,
            Meaning::Authorizer => return Ok(Datum::authorizer(authorizer()?)),
            Meaning::RequestResource => return Ok(Datum::resource_check(authorizer()?, question_about(request))),
            Meaning::Defined(at) => return self.defined(at),
        };
        Datum::of(value, None)
    }

    fn defined(&self, at: usize) -> Result<Datum<'a>, Error> {
        let found = self.variables.0.get(at).zip(self.values.get(at));
        let ((name, expression), value) = found.ok_or_else(|| Error::failed("no such variable"))?;
        let compute = || match expression.as_ref().map_err(Error::failed).and_then(|it| self.value_of(it)) {
            Err(Error::OutOfBudget) => Err(Error::OutOfBudget),
            Err(why) => Err(Error::failed(format_args!("composited variable {name:?} fails to evaluate: {why}"))),
            value => value,
        };
        value.get_or_init(compute).clone()
    }
}

fn question_about(request: &Value) -> Question {
    let text = |path| request.at(path).text().into();
    Question {
        group: text("requestResource.group"),
        resource: text("requestResource.resource"),
        subresource: text("requestSubResource"),
        namespace: text("namespace"),
        name: text("name"),
        ..Question::default()
    }
}
