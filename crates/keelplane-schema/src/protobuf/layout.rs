//! Where a struct's fields stand in its message.

/// The most fields that a struct with a message can have.
pub(super) const MAX_FIELDS: usize = 48;

/// A message's fields, sorted by number. A struct that has no message has none.
#[derive(Debug, Default)]
pub(crate) struct Layout(Vec<(u32, Slot)>);

#[derive(Debug)]
pub(super) enum Slot {
    /// The struct's field at this position.
    Field(usize),
    /// A struct that JSON inlines. It is a message of its own, whose fields belong to the outer struct.
    Inline(Layout),
}

impl Layout {
    /// Puts the field at `position` where the numbers in `route` lead. Fails if that place is taken.
    pub(crate) fn place(&mut self, route: &[u32], position: usize) -> Option<()> {
        let (&number, rest) = route.split_first().filter(|_| position < MAX_FIELDS)?;
        let at = self.search(number).unwrap_or_else(|at| {
            let slot = if rest.is_empty() { Slot::Field(position) } else { Slot::Inline(Self::default()) };
            self.0.insert(at, (number, slot));
            at
        });
        match &mut self.0[at].1 {
            Slot::Field(placed) => (*placed == position).then_some(()),
            Slot::Inline(inner) => inner.place(rest, position),
        }
    }

    pub(super) fn slots(&self) -> &[(u32, Slot)] {
        &self.0
    }

    pub(super) fn slot(&self, number: u32) -> Option<&Slot> {
        self.search(number).ok().map(|at| &self.0[at].1)
    }

    fn search(&self, number: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&number, |(each, _)| *each)
    }
}
