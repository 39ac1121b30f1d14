//! `/version`.

use std::env::consts::{ARCH, OS};

use keelplane_object::{Value, value};

/// The Kubernetes release that is served. Our own version is build metadata, which version constraints ignore.
const GIT_VERSION: &str = concat!("v1.34.3+keelplane.", env!("CARGO_PKG_VERSION"));

pub(super) fn info() -> Value {
    let os = if OS == "macos" { "darwin" } else { OS };
    let arch = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    value!({
        "major": "1",
        "minor": "34",
        "emulationMajor": "1",
        "emulationMinor": "34",
        "minCompatibilityMajor": "1",
        "minCompatibilityMinor": "33",
        "gitVersion": GIT_VERSION,
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "",
        "goVersion": "",
        "compiler": "rustc",
        "platform": format!("{os}/{arch}"),
    })
}
