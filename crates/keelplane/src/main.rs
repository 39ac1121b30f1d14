//! The `keelplane` command.

mod cli;

use std::process::ExitCode;

use clap::Parser;

/// A write makes and frees hundreds of small values, on which the system's allocator spends a sixth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A Kubernetes control plane in one binary.
#[derive(Parser)]
#[command(version, args_override_self = true)]
enum Command {
    /// Start a control plane, and print the line that points kubectl at it
    Serve(Box<cli::flags::Serve>),
    /// Run a command with KUBECONFIG set to a control plane that lasts as long as it does
    Run(Box<cli::run::Run>),
}

fn main() -> ExitCode {
    // A log that nobody reads any more must not take the server with it, so errors in writing it are not reported.
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).log_internal_errors(false).init();
    let outcome = match Command::parse() {
        Command::Serve(flags) => cli::serve::run(&flags).map(|()| ExitCode::SUCCESS),
        Command::Run(flags) => cli::run::run(*flags),
    };
    match outcome {
        Ok(code) => code,
        Err(error) => {
            eprintln!("keelplane: {error:#}");
            ExitCode::FAILURE
        }
    }
}
