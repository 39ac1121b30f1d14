//! Development tasks for Keelplane.

fn main() {}
