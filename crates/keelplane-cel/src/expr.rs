//! A checked expression: names are resolved, overloads chosen and macros recognised.

use keelplane_object::Text;

use crate::{Variable, library::Overload, syntax::Entry, val::Val};

pub(crate) struct Expr {
    /// Its place in the checker's table of types.
    pub(crate) id: usize,
    /// The byte offset that errors point to.
    pub(crate) at: usize,
    pub(crate) op: Box<Op>,
}

pub(crate) enum Op {
    Constant(Val<'static>),
    Variable(Variable),
    /// A macro's variable, counted from the outermost.
    Local(usize),
    Select {
        operand: Expr,
        field: Text,
        access: Access,
    },
    /// `||` if the decisive value is true, and `&&` if it is false.
    Logic {
        decisive: bool,
        terms: Vec<Expr>,
    },
    /// There are several overloads only where an argument is dynamic. A method's target is the first argument.
    Call {
        overloads: Vec<&'static Overload>,
        args: Vec<Expr>,
    },
    List(Vec<Entry<Expr>>),
    Map(Vec<Entry<Expr>>),
    Loop(Loop),
    /// `optMap`, or `optFlatMap`.
    MapOptional {
        optional: Expr,
        body: Expr,
        is_flat: bool,
    },
    /// `cel.bind`
    Bind {
        value: Expr,
        body: Expr,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    /// `a.b`
    Required,
    /// `a.?b`
    Optional,
    /// `has(a.b)`
    Test,
}

/// A macro that visits a list or a map.
pub(crate) struct Loop {
    pub(crate) yields: Yields,
    pub(crate) range: Expr,
    /// There are two variables: an index or a key, and its value.
    pub(crate) binds_pair: bool,
    pub(crate) filter: Option<Expr>,
    pub(crate) body: Expr,
}

/// What a loop makes of the values of its body.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Yields {
    All,
    Exists,
    ExistsOne,
    List,
    /// A map from the first variable.
    Map,
    /// The union of maps.
    Entries,
}

impl Yields {
    /// Kubernetes rewrites a loop as a fold. This is the cost of a round of that, besides the filter and the body.
    pub(crate) fn cost_of_a_round(self) -> u64 {
        match self {
            Self::ExistsOne | Self::Entries => 2,
            Self::All | Self::Map => 3,
            Self::Exists => 4,
            Self::List => 2 + LIST_COST,
        }
    }
}

/// The cost of making a list, and a map.
pub(crate) const LIST_COST: u64 = 10;
pub(crate) const MAP_COST: u64 = 30;

impl Expr {
    pub(crate) fn children_mut(&mut self) -> Vec<&mut Self> {
        match &mut *self.op {
            Op::Constant(_) | Op::Variable(_) | Op::Local(_) => Vec::new(),
            Op::Select { operand, .. } => vec![operand],
            Op::Logic { terms: args, .. } | Op::Call { args, .. } => args.iter_mut().collect(),
            Op::List(entries) | Op::Map(entries) => {
                entries.iter_mut().flat_map(|entry| entry.key.iter_mut().chain([&mut entry.value])).collect()
            }
            Op::Loop(Loop { range, filter, body, .. }) => filter.iter_mut().chain([range, body]).collect(),
            Op::MapOptional { optional, body, .. } => vec![optional, body],
            Op::Bind { value, body } => vec![value, body],
        }
    }

    pub(crate) fn as_constant(&self) -> Option<&Val<'static>> {
        if let Op::Constant(constant) = &*self.op { Some(constant) } else { None }
    }
}
