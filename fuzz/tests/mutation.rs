//! Runs every target on its seeds, and on inputs bred from them. The same `FUZZ_SEED` breeds the same inputs.

#![allow(clippy::expect_used, clippy::panic)]

use std::{env, ops::Range, panic};

use fastrand::Rng;
use keelplane_fuzz::{TARGETS, Target};

/// A longer input is tried, but not bred from.
const MAX_PARENT_LENGTH: usize = 512;
const MAX_PARENTS: usize = 256;

/// What parsers tend to get wrong.
const EDGES: [&str; 12] = [
    "0",
    "-",
    "2147483648",
    "9223372036854775808",
    "18446744073709551616",
    "e308",
    "e-2147483648",
    "\0",
    "\r\n",
    "é",
    "\u{2028}",
    "\u{feff}",
];

#[test]
fn every_target_holds() {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().expect("a number"));
    let (rounds, seed) = (setting("FUZZ_ROUNDS", 1000), setting("FUZZ_SEED", 1));
    let is_chosen = |target: &&Target| env::var("FUZZ_TARGET").ok().is_none_or(|name| name == target.name);
    let chosen: Vec<_> = TARGETS.iter().filter(is_chosen).collect();
    assert!(!chosen.is_empty(), "FUZZ_TARGET names no target");
    let faults: Vec<_> = chosen.iter().filter_map(|target| run(target, rounds, Rng::with_seed(seed)).err()).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn run(target: &Target, rounds: u64, mut rng: Rng) -> Result<(), String> {
    let Target { name, check, .. } = *target;
    let accepts = |input: &[u8]| {
        panic::catch_unwind(|| check(input).is_some()).map_err(|_| format!("{name} fails on {}", input.escape_ascii()))
    };
    let mut parents = (target.seeds)();
    let seed_count = parents.len();
    for seed in &parents {
        assert!(accepts(seed)?, "{name} refuses its seed {}", seed.escape_ascii());
    }
    let mut accepted = 0;
    for _ in 0..rounds {
        let mut input = parents[rng.usize(..parents.len())].clone();
        for _ in 0..rng.usize(1..=3) {
            mutate(&mut input, &parents[rng.usize(..seed_count)], &mut rng);
        }
        if accepts(&input)? {
            accepted += 1;
            parents.extend((input.len() <= MAX_PARENT_LENGTH).then_some(input));
            if parents.len() > MAX_PARENTS {
                parents.swap_remove(rng.usize(seed_count..parents.len()));
            }
        }
    }
    println!("{name} accepted {accepted} of {rounds}");
    assert!(0 < accepted && accepted < rounds, "{name} saw only one side of its grammar");
    Ok(())
}

/// Replaces a few bytes, or none, with something else.
fn mutate(input: &mut Vec<u8>, donor: &[u8], rng: &mut Rng) {
    let place = span(input, 4, rng);
    let replacement = match rng.u8(..32) {
        0..4 => Vec::new(),
        4..8 => vec![rng.u8(..)],
        8..13 => vec![rng.u8(b' '..=b'~')],
        13..18 => input[place.clone()].iter().map(|byte| byte ^ (1 << rng.u8(..8))).collect(),
        18..22 => EDGES[rng.usize(..EDGES.len())].into(),
        22..31 => donor[span(donor, 24, rng)].into(),
        // Finds recursion without a limit.
        _ => input[place.clone()].repeat(1 << rng.u8(..13)),
    };
    input.splice(place, replacement);
}

fn span(bytes: &[u8], longest: usize, rng: &mut Rng) -> Range<usize> {
    let start = rng.usize(..=bytes.len());
    start..bytes.len().min(start + rng.usize(..=longest))
}
