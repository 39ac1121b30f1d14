//! The expressions of one rule, typed by the schema that it stands on.

use keelplane_schema::{Rule, Schema};

use crate::{Environment, Program, Type, Variable};

/// The variables that a rule and its `messageExpression` see.
pub(super) struct Scope<'s> {
    environment: Environment<'s>,
    schema: &'s Schema,
    old_self: Variable,
}

pub(super) struct Expression {
    pub(super) program: Program,
    pub(super) old_self: Variable,
    pub(super) uses_old_self: bool,
    pub(super) estimated_cost: u64,
}

pub(super) struct Compiled {
    pub(super) rule: Expression,
    pub(super) message: Option<Expression>,
}

impl<'s> Scope<'s> {
    pub(super) fn new(schema: &'s Schema, rule: &Rule) -> Result<Self, &'static str> {
        let ty = Type::of(schema).ok_or("rules need a schema that gives their value a type")?;
        let mut environment = Environment::default();
        environment.declare("self", ty.clone());
        let old_type = if rule.optional_old_self == Some(true) { Type::optional(ty) } else { ty };
        let old_self = environment.declare("oldSelf", old_type);
        Ok(Self { environment, schema, old_self })
    }

    pub(super) fn rule(&self, rule: &Rule) -> Result<Expression, String> {
        self.compile(&rule.rule, &Type::Bool, "", "cel expression must evaluate to a bool")
    }

    pub(super) fn message(&self, rule: &Rule) -> Option<Result<Expression, String>> {
        let (source, mismatch) = (&rule.message_expression, "messageExpression must evaluate to a string");
        (!source.is_empty()).then(|| self.compile(source, &Type::String, "messageExpression ", mismatch))
    }

    fn compile(&self, source: &str, ty: &Type<'s>, subject: &str, mismatch: &str) -> Result<Expression, String> {
        let failed = |error| format!("{subject}compilation failed: {error}");
        let checked = self.environment.check(source).map_err(failed)?;
        if checked.ty() != ty {
            return Err(mismatch.into());
        }
        Ok(Expression {
            old_self: self.old_self,
            uses_old_self: checked.uses(self.old_self),
            estimated_cost: checked.estimated_cost(self.schema),
            program: checked.into_program().map_err(failed)?,
        })
    }
}

impl Compiled {
    /// A broken `messageExpression` only loses its message.
    pub(super) fn new(schema: &Schema, rule: &Rule) -> Result<Self, String> {
        let scope = Scope::new(schema, rule)?;
        Ok(Self { rule: scope.rule(rule)?, message: scope.message(rule).and_then(Result::ok) })
    }
}
