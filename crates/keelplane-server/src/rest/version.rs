//! `/version`.

use std::env::consts::{ARCH, OS};

use keelplane_object::{Value, value};

/// The Kubernetes release that is served.
pub(super) const RELEASE: &str = "v1.34.3";

/// Our own version is build metadata, which version constraints ignore.
const BUILD: &str = concat!("keelplane.", env!("CARGO_PKG_VERSION"));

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
        "gitVersion": format!("{RELEASE}+{BUILD}"),
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "",
        "goVersion": "",
        "compiler": "rustc",
        "platform": format!("{os}/{arch}"),
    })
}
