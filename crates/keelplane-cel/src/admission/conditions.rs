//! `matchConditions`: the last filter before a webhook is called or a policy is applied.

use std::collections::HashSet;

use keelplane_object::{Fault, Value, check::Field, names};

use super::{Evaluation, Expression, Input, Purpose, Scope, Variables};
use crate::Budget;

const MAX_CONDITIONS: usize = 64;
const MAX_COST: u64 = 2_500_000;

/// Validates the list. Only a policy with a `paramKind` has parameters.
pub fn check_match_conditions(conditions: Field, has_params: bool) {
    let (scope, mut seen) = (Scope::new(has_params), HashSet::new());
    for condition in conditions.max_items(MAX_CONDITIONS).items() {
        let expression = condition.field("expression");
        if expression.text().trim().is_empty() {
            expression.fault(Fault::Required, "");
        } else {
            scope.check(expression, Purpose::Test);
        }
        condition.field("name").required().is(names::qualified_name).distinct(&mut seen);
    }
}

/// The list, compiled.
pub struct MatchConditions(Vec<Result<Expression, String>>);

impl MatchConditions {
    /// A condition that does not compile fails when it is run.
    pub fn compile(conditions: &Value, has_params: bool) -> Self {
        let scope = Scope::new(has_params);
        Self(conditions.items().iter().map(|each| scope.compile(each["expression"].text(), Purpose::Test)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether all of them are true. One that is false settles it, even if others fail.
    pub fn hold(&self, input: Input) -> Result<bool, String> {
        let (variables, mut failures) = (Variables::default(), Vec::new());
        let evaluation = Evaluation::new(Input { namespace: Value::NULL, ..input }, &variables, Budget::new(MAX_COST));
        for condition in &self.0 {
            let value = match condition {
                Ok(expression) => evaluation.run(expression).map_err(|spent| spent.to_string())?,
                Err(why) => Err(why.clone()),
            };
            match value {
                Ok(value) if value.as_bool() == Some(false) => return Ok(false),
                Ok(_) => {}
                Err(why) => failures.push(why),
            }
        }
        if failures.is_empty() { Ok(true) } else { Err(failures.join(", ")) }
    }
}
