//! Development tasks for Keelplane.

mod bench;
mod wire;

use std::path::PathBuf;

use clap::Parser;

/// Development tasks for Keelplane.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure Keelplane, and Kubernetes beside it.
    Bench(bench::Bench),
    /// Check that each GROUP.VERSION.KIND.json and .pb in a folder decode to one object, which encodes to the same bytes.
    Wire { folder: PathBuf },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(bench) => bench.run(),
        Task::Wire { folder } => wire::check(&folder),
    }
}
