//! From tokens to a tree, by precedence climbing.

use std::fmt::Display;

use super::{
    Entry, Form, Node, is_reserved,
    lexer::{Token, tokens},
};
use crate::{error::Flaw, val::Val};

const MAX_CHARS: usize = 100_000;
pub(crate) const MAX_DEPTH: usize = 250;

/// Each symbol with the function that it stands for, and how tightly it binds.
const BINARY: [(&str, &str, u8); 14] = [
    ("||", "_||_", 1),
    ("&&", "_&&_", 2),
    ("==", "_==_", 3),
    ("!=", "_!=_", 3),
    ("<", "_<_", 3),
    ("<=", "_<=_", 3),
    (">", "_>_", 3),
    (">=", "_>=_", 3),
    ("in", "@in", 3),
    ("+", "_+_", 4),
    ("-", "_-_", 4),
    ("*", "_*_", 5),
    ("/", "_/_", 5),
    ("%", "_%_", 5),
];

type Parsed<'t> = Result<Node<'t>, Flaw>;

pub(crate) fn parse(source: &str) -> Parsed<'_> {
    if source.chars().count() > MAX_CHARS {
        return Err(Flaw::new(0, format_args!("an expression may not be longer than {MAX_CHARS} characters")));
    }
    let mut parser = Parser { tokens: tokens(source)?, next: 0, depth: 0 };
    let root = parser.expression()?;
    match parser.peek(0) {
        Token::End => Ok(root),
        _ => Err(parser.expected("an operator")),
    }
}

struct Parser<'t> {
    tokens: Vec<(usize, Token<'t>)>,
    next: usize,
    depth: usize,
}

/// The grammar. The rules that every level of nesting passes through are kept small, to spare the stack.
impl<'t> Parser<'t> {
    fn expression(&mut self) -> Parsed<'t> {
        let first = self.binary(1)?;
        if self.sees("?") { self.conditional(first) } else { Ok(first) }
    }

    fn conditional(&mut self, condition: Node<'t>) -> Parsed<'t> {
        let at = self.at();
        self.expect("?")?;
        let then = self.binary(1)?;
        self.expect(":")?;
        let otherwise = self.nested(Self::expression)?;
        operator(at, "_?_:_", vec![condition, then, otherwise])
    }

    /// Operands joined by operators that bind at least as tightly as `least`.
    fn binary(&mut self, least: u8) -> Parsed<'t> {
        let mut left = self.unary()?;
        while let Some(&row) = BINARY.iter().find(|(symbol, _, power)| *power >= least && self.sees(symbol)) {
            left = self.operation(left, row)?;
        }
        Ok(left)
    }

    fn operation(&mut self, left: Node<'t>, (symbol, name, power): (&str, &'static str, u8)) -> Parsed<'t> {
        let at = self.at();
        let mut operands = vec![left];
        // A chain of `&&` or `||` is one node, so it may be any length.
        while (operands.len() == 1 || matches!(symbol, "&&" | "||")) && self.eat(symbol) {
            operands.push(self.nested(|parser| parser.binary(power + 1))?);
        }
        operator(at, name, operands)
    }

    fn unary(&mut self) -> Parsed<'t> {
        let at = self.at();
        let (symbol, name) = if self.sees("!") { ("!", "!_") } else { ("-", "-_") };
        let mut is_applied = false;
        if !self.sees_negative_number() {
            while self.eat(symbol) {
                is_applied = !is_applied;
            }
        }
        let mut operand = self.primary()?;
        while self.sees(".") || self.sees("[") {
            operand = if self.sees(".") { self.member(operand)? } else { self.index(operand)? };
        }
        if is_applied { operator(at, name, vec![operand]) } else { Ok(operand) }
    }

    fn member(&mut self, operand: Node<'t>) -> Parsed<'t> {
        let at = self.at();
        self.expect(".")?;
        let is_optional = self.eat("?");
        let name = self.name()?;
        if is_optional || !self.eat("(") {
            return node(at, Form::Select { operand, field: name, is_optional });
        }
        node(at, Form::Call { target: Some(operand), name, args: self.arguments()? })
    }

    fn index(&mut self, operand: Node<'t>) -> Parsed<'t> {
        let at = self.at();
        self.expect("[")?;
        let name = if self.eat("?") { "_[?_]" } else { "_[_]" };
        let index = self.nested(Self::expression)?;
        self.expect("]")?;
        operator(at, name, vec![operand, index])
    }

    fn primary(&mut self) -> Parsed<'t> {
        let at = self.at();
        if self.eat("(") {
            let inner = self.nested(Self::expression)?;
            return self.expect(")").map(|()| inner);
        }
        let form = if self.eat("[") {
            self.entries("]").map(Form::List)
        } else if self.eat("{") {
            self.entries("}").map(Form::Map)
        } else if self.eat(".") || matches!(self.peek(0), Token::Name(_)) {
            self.name_or_call()
        } else {
            self.literal().map(Form::Literal)
        };
        node(at, form?)
    }

    fn name_or_call(&mut self) -> Result<Form<'t>, Flaw> {
        let (at, name) = (self.at(), self.name()?);
        if is_reserved(name) {
            return Err(Flaw::new(at, format_args!("reserved identifier: {name}")));
        }
        Ok(if self.eat("(") { Form::Call { target: None, name, args: self.arguments()? } } else { Form::Name(name) })
    }

    fn literal(&mut self) -> Result<Val<'static>, Flaw> {
        let sign = if self.sees_negative_number() && self.eat("-") { -1 } else { 1 };
        let literal = match self.peek(0) {
            Token::Int(magnitude) => match i64::try_from(sign * i128::from(*magnitude)) {
                Ok(int) => Val::Int(int),
                Err(_) => return Err(Flaw::new(self.at(), "Syntax error: this number is out of range")),
            },
            Token::Literal(Val::Double(magnitude)) => Val::Double(sign as f64 * magnitude),
            Token::Literal(literal) => literal.clone(),
            _ => return Err(self.expected("a value")),
        };
        self.next += 1;
        Ok(literal)
    }

    fn arguments(&mut self) -> Result<Vec<Node<'t>>, Flaw> {
        let mut args = Vec::new();
        while if args.is_empty() { !self.sees(")") } else { self.eat(",") } {
            args.push(self.nested(Self::expression)?);
        }
        self.expect(")").map(|()| args)
    }

    fn entries(&mut self, closer: &str) -> Result<Vec<Entry<Node<'t>>>, Flaw> {
        let mut entries = Vec::new();
        while !self.sees(closer) {
            let is_optional = self.eat("?");
            let (mut key, mut value) = (None, self.nested(Self::expression)?);
            if closer == "}" {
                self.expect(":")?;
                (key, value) = (Some(value), self.nested(Self::expression)?);
            }
            entries.push(Entry { key, value, is_optional });
            if !self.eat(",") {
                break;
            }
        }
        self.expect(closer).map(|()| entries)
    }

    /// All recursion goes through here.
    fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<'t>) -> Parsed<'t> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep(self.at()));
        }
        self.depth += 1;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }
}

/// The tokens.
impl<'t> Parser<'t> {
    fn peek(&self, ahead: usize) -> &Token<'t> {
        self.tokens.get(self.next + ahead).map_or(&Token::End, |(_, token)| token)
    }

    fn at(&self) -> usize {
        self.tokens.get(self.next).map_or(0, |(at, _)| *at)
    }

    fn sees(&self, symbol: &str) -> bool {
        matches!(self.peek(0), Token::Symbol(next) if *next == symbol)
    }

    fn sees_negative_number(&self) -> bool {
        self.sees("-") && matches!(self.peek(1), Token::Int(_) | Token::Literal(Val::Double(_)))
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let is_next = self.sees(symbol);
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, symbol: &str) -> Result<(), Flaw> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(format_args!("'{symbol}'"))) }
    }

    fn name(&mut self) -> Result<&'t str, Flaw> {
        let Token::Name(name) = *self.peek(0) else { return Err(self.expected("a name")) };
        self.next += 1;
        Ok(name)
    }

    fn expected(&self, what: impl Display) -> Flaw {
        let found = match self.peek(0) {
            Token::Name(text) | Token::Symbol(text) => format!("'{text}'"),
            Token::Int(_) | Token::Literal(_) => "a value".into(),
            Token::End => "the end".into(),
        };
        Flaw::new(self.at(), format_args!("Syntax error: expected {what}, but found {found}"))
    }
}

fn operator<'t>(at: usize, name: &'static str, args: Vec<Node<'t>>) -> Parsed<'t> {
    node(at, Form::Call { target: None, name, args })
}

fn node(at: usize, form: Form<'_>) -> Parsed<'_> {
    let height = |node: &Node| node.height;
    let below = match &form {
        Form::Literal(_) | Form::Name(_) => None,
        Form::Select { operand, .. } => Some(operand.height),
        // A macro can wrap its target's value in its argument's. Adding the heights limits the nesting of values too.
        Form::Call { target, args, .. } => {
            target.iter().map(height).chain(args.iter().map(height).max()).reduce(|a, b| a + b)
        }
        Form::List(entries) | Form::Map(entries) => {
            entries.iter().flat_map(|entry| entry.key.iter().chain([&entry.value])).map(height).max()
        }
    };
    match below.unwrap_or(0) {
        MAX_DEPTH.. => Err(too_deep(at)),
        below => Ok(Node { at, form: form.into(), height: below + 1 }),
    }
}

fn too_deep(at: usize) -> Flaw {
    Flaw::new(at, format_args!("expression recursion limit exceeded: {MAX_DEPTH}"))
}
