//! What can be measured. A row is a file here with its flags and a `measure` function, and a variant of [`Row`].

mod crd_memory;

use std::fmt;

use anyhow::Result;
use clap::Subcommand;

use super::{client::Client, server::Server};

#[derive(Subcommand)]
pub(super) enum Row {
    /// Memory with many CRDs installed, each used once
    CrdMemory(crd_memory::CrdMemory),
}

/// One result of a row.
pub(super) struct Figure {
    name: &'static str,
    value: f64,
    unit: &'static str,
}

impl Row {
    /// Runs on a server that has just started.
    pub(super) async fn measure(&self, server: &Server, client: &Client) -> Result<Vec<Figure>> {
        match self {
            Self::CrdMemory(row) => row.measure(server, client).await,
        }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<28}{:>10.1} {}", self.name, self.value, self.unit)
    }
}
