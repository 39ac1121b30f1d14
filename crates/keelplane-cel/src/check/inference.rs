//! Unification, for generic functions and for the types of `[]`, `{}` and `optional.none()`.
//!
//! It is looser than Hindley and Milner's: `dyn` agrees with everything, and an unknown that has been found can still
//! widen. So in `true ? 1 : dyn(2)`, the result is first taken for an `int` and ends as `dyn`.

use crate::{Type, library::Overload};

/// Types can double in size with each macro, so no walk over one may take more steps than this.
const MAX_STEPS: u32 = 600;

/// What is known of each [`Type::Unknown`].
#[derive(Default)]
pub(super) struct Inference<'s> {
    found: Vec<Option<Type<'s>>>,
    /// The entries that the current attempt has replaced, in case it fails.
    undo: Vec<(usize, Option<Type<'s>>)>,
    steps: u32,
}

impl<'s> Inference<'s> {
    pub(super) fn unknown(&mut self) -> Type<'s> {
        self.found.push(None);
        Type::Unknown(self.found.len() - 1)
    }

    /// The type that `overload` returns, if it takes these arguments.
    pub(super) fn apply(&mut self, overload: &Overload, args: &[Type<'s>]) -> Option<Type<'s>> {
        fn shifted<'s>(ty: &Type<'s>, by: usize) -> Type<'s> {
            if let Type::Unknown(n) = ty { Type::Unknown(n + by) } else { ty.map_parameters(|it| shifted(it, by)) }
        }
        if args.len() != overload.parameters.len() {
            return None;
        }
        let first = self.found.len();
        self.found.resize(first + overload.generics, None);
        let mut pairs = args.iter().zip(&overload.parameters);
        let fits = self.attempt(|this| pairs.all(|(arg, parameter)| this.agree(arg, &shifted(parameter, first))));
        let result = fits.then(|| shifted(&overload.result, first))?;
        Some(self.resolve(&result).unwrap_or(result))
    }

    /// Makes the two types agree, or changes nothing.
    pub(super) fn unify(&mut self, a: &Type<'s>, b: &Type<'s>) -> bool {
        self.attempt(|this| this.agree(a, b))
    }

    /// Decides that a type, if it is still unknown, is `dyn`.
    pub(super) fn give_up_on(&mut self, ty: &Type<'s>) -> Type<'s> {
        self.unify(ty, &Type::Dyn);
        Type::Dyn
    }

    /// `ty` with all that is known filled in, unless that is too large.
    pub(super) fn resolve(&self, ty: &Type<'s>) -> Option<Type<'s>> {
        let mut steps = 0;
        let resolved = self.fill(ty, &mut steps);
        (steps <= MAX_STEPS).then_some(resolved)
    }

    /// Like [`Self::resolve`], with `dyn` for what is still unknown.
    pub(super) fn settle(&self, ty: &Type<'s>) -> Type<'s> {
        fn settled<'s>(ty: &Type<'s>) -> Type<'s> {
            if let Type::Unknown(_) = ty { Type::Dyn } else { ty.map_parameters(settled) }
        }
        self.resolve(ty).map_or(Type::Dyn, |ty| settled(&ty))
    }

    fn fill(&self, ty: &Type<'s>, steps: &mut u32) -> Type<'s> {
        *steps += 1;
        match ty {
            _ if *steps > MAX_STEPS => Type::Dyn,
            Type::Unknown(n) => self.found[*n].as_ref().map_or(Type::Unknown(*n), |found| self.fill(found, steps)),
            _ => ty.map_parameters(|parameter| self.fill(parameter, steps)),
        }
    }

    fn attempt(&mut self, run: impl FnOnce(&mut Self) -> bool) -> bool {
        self.undo.clear();
        self.steps = 0;
        let succeeded = run(self);
        while !succeeded && let Some((n, before)) = self.undo.pop() {
            self.found[n] = before;
        }
        succeeded
    }

    fn agree(&mut self, a: &Type<'s>, b: &Type<'s>) -> bool {
        self.steps += 1;
        match (a, b) {
            _ if self.steps > MAX_STEPS => false,
            (other, Type::Unknown(n)) | (Type::Unknown(n), other) => self.learn(*n, other),
            (Type::Dyn, _) | (_, Type::Dyn) => true,
            (Type::Null, other) | (other, Type::Null) => may_be_null(other),
            (Type::List(a), Type::List(b)) | (Type::Optional(a), Type::Optional(b)) => self.agree(a, b),
            (Type::Map(key_a, a), Type::Map(key_b, b)) => self.agree(key_a, key_b) && self.agree(a, b),
            _ => a == b,
        }
    }

    /// Makes unknown `n` agree with `ty`.
    fn learn(&mut self, n: usize, ty: &Type<'s>) -> bool {
        let before = self.found[n].clone();
        if before.as_ref().is_some_and(|before| !self.agree(ty, before)) {
            return false;
        }
        let Some(ty) = self.resolve(ty) else { return false };
        let is_news = match &before {
            Some(before) => self.resolve(before).is_some_and(|before| ty != before && covers(&ty, &before)),
            None if ty == Type::Unknown(n) => false,
            None if mentions(&ty, n) => return false,
            None => true,
        };
        if is_news {
            self.found[n] = Some(ty);
            self.undo.push((n, before));
        }
        true
    }
}

/// Whether `wide` says no more than `narrow` does.
pub(super) fn covers<'s>(wide: &Type<'s>, narrow: &Type<'s>) -> bool {
    match (wide, narrow) {
        (Type::Dyn | Type::Unknown(_), _) => true,
        (Type::List(a), Type::List(b)) | (Type::Optional(a), Type::Optional(b)) => covers(a, b),
        (Type::Map(key_a, a), Type::Map(key_b, b)) => covers(key_a, key_b) && covers(a, b),
        _ => wide == narrow,
    }
}

fn mentions(ty: &Type, n: usize) -> bool {
    match ty {
        Type::List(inner) | Type::Optional(inner) => mentions(inner, n),
        Type::Map(key, value) => mentions(key, n) || mentions(value, n),
        _ => *ty == Type::Unknown(n),
    }
}

/// The types that are messages in protobuf, where CEL comes from.
fn may_be_null(ty: &Type) -> bool {
    matches!(ty, Type::Null | Type::Object(_) | Type::Opaque(_) | Type::Optional(_) | Type::Duration | Type::Timestamp)
}
