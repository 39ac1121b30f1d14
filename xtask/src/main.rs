//! Development tasks for Keelplane.

mod wire;

use std::path::PathBuf;

use clap::Parser;

/// Development tasks for Keelplane.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check that each GROUP.VERSION.KIND.json and .pb in a folder decode to one object, which encodes to the same bytes.
    Wire { folder: PathBuf },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Wire { folder } => wire::check(&folder),
    }
}
