//! Signatures as the tables spell them: `list(A), int -> A; map(A, B), A -> B`.

use super::{Declaration, Overload};
use crate::Type;

const GENERICS: [&str; 2] = ["A", "B"];

#[expect(clippy::expect_used, reason = "the tables are part of the program, and every test reads all of them")]
pub(super) fn overloads(declaration: &Declaration) -> impl Iterator<Item = Overload> {
    let Declaration { name, is_method, signatures, body, price } = *declaration;
    signatures.split(';').map(move |signature| {
        let words = signature.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
        let generics = GENERICS.iter().filter(|generic| words.clone().any(|word| word == **generic)).count();
        let (mut words, mut parameters) = (words.peekable(), Vec::new());
        while words.peek().is_some() {
            parameters.push(read(&mut words).expect("a signature names known types"));
        }
        let result = parameters.pop().expect("a signature has a result");
        Overload { name, is_method, parameters, result, generics, body, price }
    })
}

/// Each name takes a fixed number of parameters, so the punctuation is only for the reader.
fn read<'t>(words: &mut impl Iterator<Item = &'t str>) -> Option<Type<'static>> {
    Some(match words.next()? {
        "dyn" => Type::Dyn,
        "bool" => Type::Bool,
        "int" => Type::Int,
        "uint" => Type::Uint,
        "double" => Type::Double,
        "string" => Type::String,
        "bytes" => Type::Bytes,
        "duration" => Type::Duration,
        "timestamp" => Type::Timestamp,
        "type" => Type::Meta,
        "list" => Type::list(read(words)?),
        "map" => Type::map(read(words)?, read(words)?),
        "optional" => Type::optional(read(words)?),
        "ip" => Type::IP,
        "cidr" => Type::CIDR,
        "url" => Type::URL,
        "quantity" => Type::QUANTITY,
        "semver" => Type::SEMVER,
        "format" => Type::FORMAT,
        "authorizer" => Type::AUTHORIZER,
        "path" => Type::PATH_CHECK,
        "group" => Type::GROUP_CHECK,
        "resource" => Type::RESOURCE_CHECK,
        "decision" => Type::DECISION,
        word => Type::Unknown(GENERICS.iter().position(|generic| *generic == word)?),
    })
}
