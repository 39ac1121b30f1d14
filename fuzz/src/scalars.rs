//! Quantities and durations: the canonical spelling keeps the value.

use keelplane_object::{quantity::Quantity, time::GoDuration};

use crate::{Target, seeds, text};

pub(crate) const QUANTITY: Target = Target {
    name: "quantity",
    check: |input| {
        let quantity: Quantity = text(input)?.parse().ok()?;
        assert_eq!(quantity.to_text().parse::<Quantity>().expect("its spelling is a quantity"), quantity);
        assert!((&quantity + &-&quantity).is_zero());
        assert_eq!(quantity.value() < 0, quantity.is_negative());
        assert_eq!(quantity.milli_value() == 0, quantity.is_zero());
        Some(())
    },
    seeds: || seeds(&["0", "1.5Gi", "-250m", "+12e6", "1E-9", "7Ei", ".5n", "1000E", "9223372036854775807"]),
};

pub(crate) const DURATION: Target = Target {
    name: "duration",
    check: |input| {
        let duration = GoDuration::parse(text(input)?).ok()?;
        assert_eq!(GoDuration::parse(&duration.to_string()).expect("its spelling is a duration"), duration);
        Some(())
    },
    seeds: || seeds(&["0", "1h30m", "-1.5s", "+3µs20ns", ".25ms", "2562047h47m16.854775807s"]),
};
