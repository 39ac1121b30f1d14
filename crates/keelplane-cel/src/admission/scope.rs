//! Compiling an expression about a write.

use keelplane_object::{Text, check::Field, format_text};
use keelplane_schema::Schema;

use super::types::{NAMESPACE, REQUEST, VARIABLES};
use crate::{Checked, CompileError, Environment, Program, Type, Variable, syntax::MAX_DEPTH};

/// What an expression is for, which decides the type of its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A match condition or a validation.
    Test,
    /// A `messageExpression`, which cannot use `authorizer`.
    Message,
    /// The value of an audit annotation.
    Annotation,
    Variable,
}

/// An expression that is ready to run.
pub struct Expression {
    pub(super) source: Text,
    pub(super) program: Program,
}

/// The variables of a policy, in order and with their names.
#[derive(Default)]
pub struct Variables(pub(super) Vec<(Text, Result<Expression, String>)>);

/// What a [`Variable`] of a [`Scope`] stands for.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Object,
    OldObject,
    Params,
    Request,
    Namespace,
    Authorizer,
    RequestResource,
    /// `variables` as a whole.
    Variables,
    /// One of [`Variables`], by its place.
    Defined(usize),
}

/// Every scope declares these first, in this order.
const GIVEN: [(&str, Meaning); 8] = [
    ("object", Meaning::Object),
    ("oldObject", Meaning::OldObject),
    ("params", Meaning::Params),
    ("request", Meaning::Request),
    ("namespaceObject", Meaning::Namespace),
    ("authorizer", Meaning::Authorizer),
    ("authorizer.requestResource", Meaning::RequestResource),
    ("variables", Meaning::Variables),
];

impl Meaning {
    pub(super) fn of(Variable(at): Variable) -> Self {
        GIVEN.get(at).map_or_else(|| Self::Defined(at - GIVEN.len()), |(_, meaning)| *meaning)
    }
}

/// The names that the expressions of one webhook or policy may use.
pub struct Scope<'s> {
    environment: Environment<'s>,
    has_params: bool,
    variables: Variables,
    /// For each variable, how deep its evaluation can nest.
    depths: Vec<usize>,
}

impl<'s> Scope<'s> {
    /// A scope in which objects and parameters may be of any kind.
    pub fn new(has_params: bool) -> Self {
        Self::with_types(&Type::Dyn, has_params.then_some(&Type::Dyn))
    }

    /// A scope in which they are of known kinds, to find the mistakes that would otherwise show when a write is judged.
    pub fn typed(object: &'s Schema, params: Option<&'s Schema>) -> Self {
        Self::with_types(&Type::of_kind(object), params.map(Type::of_kind).as_ref())
    }

    fn with_types(object: &Type<'s>, params: Option<&Type<'s>>) -> Self {
        let mut environment = Environment::default();
        for (name, meaning) in GIVEN {
            let ty = match meaning {
                Meaning::Object | Meaning::OldObject => object.clone(),
                Meaning::Params => params.cloned().unwrap_or(Type::Dyn),
                Meaning::Request => type_of(&REQUEST),
                Meaning::Namespace => type_of(&NAMESPACE),
                Meaning::Authorizer => Type::AUTHORIZER,
                Meaning::RequestResource => Type::RESOURCE_CHECK,
                Meaning::Variables | Meaning::Defined(_) => type_of(&VARIABLES),
            };
            environment.declare(name, ty);
        }
        Self { environment, has_params: params.is_some(), variables: Variables::default(), depths: Vec::new() }
    }

    /// Adds `variables.NAME`. One that does not compile is added all the same, and fails when it is read.
    pub fn define(&mut self, name: &str, source: &str) -> Result<(), String> {
        let checked = self.admit(source, Purpose::Variable);
        let (ty, depth) = checked.as_ref().map_or((Type::Dyn, 0), |it| (outline(it.ty()), self.depth_of(it)));
        let expression = checked.and_then(|checked| finish(source, checked));
        let outcome = expression.as_ref().map(|_| ()).map_err(String::clone);
        self.environment.declare(format_text!("variables.{name}"), ty);
        self.variables.0.push((name.into(), expression));
        self.depths.push(depth);
        outcome
    }

    pub fn compile(&self, source: &str, purpose: Purpose) -> Result<Expression, String> {
        finish(source, self.admit(source, purpose)?)
    }

    /// Reports the expression in `field` as invalid unless it compiles.
    pub fn check(&self, field: Field, purpose: Purpose) {
        if let Err(why) = self.compile(field.text(), purpose) {
            field.invalid(why);
        }
    }

    /// Whether the types within an expression agree, whatever its own is.
    pub fn check_types(&self, source: &str) -> Result<(), CompileError> {
        self.environment.check(source).map(|_| ())
    }

    /// What was defined, which the expressions of this scope need in order to run.
    pub fn into_variables(self) -> Variables {
        self.variables
    }

    fn admit<'t>(&self, source: &'t str, purpose: Purpose) -> Result<Checked<'s, 't>, String> {
        let checked = self.environment.check(source).map_err(|why| format!("compilation failed: {why}"))?;
        let undeclared = |name, why| Err(format!("compilation failed: undeclared reference to '{name}': {why}"));
        for &variable in checked.variables() {
            match Meaning::of(variable) {
                Meaning::Params if !self.has_params => return undeclared("params", "there is no paramKind"),
                Meaning::Authorizer | Meaning::RequestResource if purpose == Purpose::Message => {
                    return undeclared("authorizer", "a message cannot use it");
                }
                Meaning::Variables => return undeclared("variables", "name one of them, as in variables.NAME"),
                _ => {}
            }
        }
        if self.depth_of(&checked) > MAX_DEPTH {
            return Err(format!("compilation failed: with its variables, it nests more than {MAX_DEPTH} deep"));
        }
        match (purpose, checked.ty()) {
            (Purpose::Test, ty) if *ty != Type::Bool => Err(format!("must evaluate to bool but got {ty}")),
            (Purpose::Message, ty) if *ty != Type::String => Err(format!("must evaluate to string but got {ty}")),
            (Purpose::Annotation, ty) if !matches!(ty, Type::String | Type::Null) => {
                Err(format!("must evaluate to one of [string null_type] but got {ty}"))
            }
            _ => Ok(checked),
        }
    }

    /// A variable is computed on the stack of the expression that reads it, so their depths add up.
    fn depth_of(&self, checked: &Checked) -> usize {
        let depths = checked.variables().iter().filter_map(|&variable| match Meaning::of(variable) {
            Meaning::Defined(at) => self.depths.get(at),
            _ => None,
        });
        checked.height() + depths.max().unwrap_or(&0)
    }
}

fn finish(source: &str, checked: Checked) -> Result<Expression, String> {
    let program = checked.into_program().map_err(|why| format!("program instantiation failed: {why}"))?;
    Ok(Expression { source: source.into(), program })
}

fn type_of(schema: &Schema) -> Type<'_> {
    Type::of(schema).unwrap_or(Type::Dyn)
}

/// What is known of a variable's type where it is read: objects, optionals and libraries' types become dynamic.
fn outline<'s>(ty: &Type<'s>) -> Type<'s> {
    match ty {
        Type::Object(_) | Type::Optional(_) | Type::Opaque(_) | Type::Meta => Type::Dyn,
        _ => ty.map_parameters(outline),
    }
}
