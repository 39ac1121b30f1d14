//! What a running expression may spend.
//!
//! *Cost* is Kubernetes' measure, and decides which objects are accepted. It is far too low for some operations:
//! comparing two deep objects costs 1, and so does joining two lists of any length. So *work* and *memory* are metered
//! beside it, with limits that only such abuse reaches.

use std::cell::Cell;

use crate::Error;

const MAX_COST_OF_A_RUN: u64 = 1_000_000;
const MAX_COST_OF_A_REQUEST: u64 = 10_000_000;

/// Steps of work for each unit of a budget. A step evaluates one node, visits one value or reads 32 bytes.
const WORK_PER_COST: u64 = 10;
const BYTES_PER_STEP: usize = 32;

/// All that one run allocates for results that its cost does not bound.
const MAX_MEMORY_OF_A_RUN: usize = 128 << 20;

/// What is left for the expressions that judge one request.
#[derive(Debug)]
pub struct Budget {
    cost: Cell<u64>,
    work: Cell<u64>,
}

impl Budget {
    pub fn new(cost: u64) -> Self {
        Self { cost: cost.into(), work: cost.saturating_mul(WORK_PER_COST).into() }
    }

    /// The cost that has not been spent.
    pub fn remaining(&self) -> u64 {
        self.cost.get()
    }
}

/// The budget of one object's validation rules, or of one admission policy.
impl Default for Budget {
    fn default() -> Self {
        Self::new(MAX_COST_OF_A_REQUEST)
    }
}

/// The account of one run.
pub(crate) struct Meter<'b> {
    budget: &'b Budget,
    cost: Cell<u64>,
    memory: Cell<u64>,
}

impl<'b> Meter<'b> {
    pub(crate) fn new(budget: &'b Budget) -> Self {
        Self { budget, cost: MAX_COST_OF_A_RUN.into(), memory: (MAX_MEMORY_OF_A_RUN as u64).into() }
    }

    pub(crate) fn charge(&self, cost: u64) -> Result<(), Error> {
        withdraw(&self.cost, cost, Error::CostLimit)?;
        withdraw(&self.budget.cost, cost, Error::OutOfBudget)
    }

    pub(crate) fn work(&self, steps: usize) -> Result<(), Error> {
        withdraw(&self.budget.work, steps as u64, Error::OutOfBudget)
    }

    /// Accounts for one pass over a text.
    pub(crate) fn read(&self, bytes: usize) -> Result<(), Error> {
        self.work(bytes / BYTES_PER_STEP)
    }

    /// Accounts for `count` values of `T`, before they are allocated.
    pub(crate) fn reserve<T>(&self, count: usize) -> Result<(), Error> {
        let bytes = count.saturating_mul(size_of::<T>());
        withdraw(&self.memory, bytes as u64, Error::MemoryLimit)?;
        self.read(bytes)
    }
}

fn withdraw(balance: &Cell<u64>, amount: u64, shortfall: Error) -> Result<(), Error> {
    balance.get().checked_sub(amount).map(|rest| balance.set(rest)).ok_or(shortfall)
}
