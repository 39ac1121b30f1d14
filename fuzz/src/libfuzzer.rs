//! Lets libFuzzer drive the target that `FUZZ_TARGET` names.

#![no_main]
#![allow(clippy::expect_used, reason = "there is no `main` to return an error from")]

use std::{env, sync::LazyLock};

use keelplane_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("FUZZ_TARGET must name a target")
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    (TARGET.check)(input);
});
