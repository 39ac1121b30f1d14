use proptest::prelude::*;

use super::*;
use crate::{seeded, value};

#[track_caller]
fn quantity(text: &str) -> Quantity {
    Quantity::parse(text).unwrap()
}

#[track_caller]
fn prints(cases: &[(&str, &str)]) {
    for (text, canonical) in cases {
        assert_eq!(quantity(text).to_text(), canonical, "{text}");
    }
}

#[test]
fn the_canonical_form_is_whole_and_stays_in_its_family() {
    prints(&[("0.1", "100m"), ("1000m", "1"), ("1500", "1500"), ("1.5G", "1500M"), ("-0.0Gi", "0")]);
    prints(&[("1.5Gi", "1536Mi"), ("1024Ki", "1Mi"), ("0.5Ki", "512"), ("1.1Ki", "1126400m"), ("-8Ki", "-8Ki")]);
    prints(&[("1e4", "10e3"), ("1.5e0", "1500e-3"), ("10e-1", "1"), ("1E", "1E"), ("1E2", "100")]);
}

#[test]
fn precision_ends_at_nanos_and_binary_size_at_63_bits() {
    prints(&[("0.1n", "1n"), ("-1.0000000001", "-1000000001n"), ("0.0000000000001Ki", "1n")]);
    prints(&[("8Ei", "9223372036854775807"), (&format!("-{}Ki", "9".repeat(99)), "-9223372036854775807")]);
}

#[test]
fn the_oddities_of_kubernetes_are_kept() {
    prints(&[("+1", "+1"), ("007", "007"), ("1.500", "1.500"), ("1.", "1."), ("1E+3", "1E+3"), ("01Mi", "01Mi")]);
    prints(&[("Mi", "0"), ("-", "0"), (".", "0"), ("e3", "0"), ("+8Mi", "8Mi")]);
    for text in ["", "Pi", "1K", "1ki", "1MB", "1 Mi", " 1", "1e", "1e1.5", "1.2.3", "--1", "0x10", "1e9999999999"] {
        assert_eq!(Quantity::parse(text), Err(QuantityError::Malformed), "{text}");
    }
}

#[test]
fn values_beyond_the_last_suffix_are_not_lost() {
    prints(&[("1000E", "1000E"), ("1000000000000000000000", "1000E"), (&format!("1{}", "0".repeat(99)), "1e99")]);
    assert_eq!(Quantity::parse(&"1".repeat(38)), Err(QuantityError::TooPrecise));
}

#[test]
fn hostile_exponents_take_no_time() {
    let (huge, tiny) = (quantity("9e2147483647"), quantity("1e-2147483648"));
    assert_eq!([huge.to_text(), tiny.to_text()], ["90e2147483646", "1e-9"]);
    assert!(tiny < huge && -&huge < tiny && &huge + &tiny >= huge);
    assert_eq!((huge.value(), huge.as_i64(), huge.to_f64()), (i64::MAX, None, f64::INFINITY));
}

#[test]
fn views_round_away_from_zero() {
    let amount = quantity("-1.0001");
    assert_eq!((amount.value(), amount.milli_value(), amount.as_i64(), amount.to_f64()), (-2, -1001, None, -1.0001));
    assert_eq!(quantity("2Ki").as_i64(), Some(2048));
    for (text, rounded) in [("100u", "1m"), ("1.000100", "1001m"), ("1.500", "1.500")] {
        assert_eq!(quantity(text).round_up_to_milli().to_text(), rounded);
    }
}

#[test]
fn a_sum_has_the_format_of_its_first_term() {
    let sum = |terms: &[&str]| terms.iter().map(|term| quantity(term)).sum::<Quantity>().to_text();
    assert_eq!([sum(&["0", "1Gi", "512Mi"]), sum(&["1k", "1Ki"]), sum(&["+1", "-1"])], ["1536Mi", "2024", "0"]);
}

#[test]
fn fields_hold_numbers_or_strings() {
    for (field, text) in [(value!(1000), "1k"), (value!(0.5), "500m"), (value!(" 1Gi "), "1Gi"), (Value::Null, "0")] {
        assert_eq!(Quantity::from_value(&field).unwrap().to_text(), text);
    }
    assert!(Quantity::from_value(&value!(true)).is_err());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn printing_keeps_the_value(text in "[+-]?[0-9]{1,16}(\\.[0-9]{0,14})?([numkMGTPE]|[KMGTPE]i|e-?[0-9]{1,3})?") {
        let parsed = quantity(&text);
        prop_assert_eq!(&quantity(&parsed.to_text()), &parsed);
        prop_assert_eq!(quantity(&(-&parsed).to_text()), -&parsed);
    }

    #[test]
    fn arithmetic_agrees_with_integers(a: i32, b: i32, a_zeros in 0..20_usize, b_zeros in 0..20_usize) {
        let [a, b] = [(a, a_zeros), (b, b_zeros)].map(|(digits, zeros)| i128::from(digits) * 10_i128.pow(zeros as u32));
        let nanos = |count: i128| quantity(&format!("{count}n"));
        prop_assert_eq!(nanos(a).cmp(&nanos(b)), a.cmp(&b));
        prop_assert_eq!(&nanos(a) + &nanos(b), nanos(a + b));
        prop_assert_eq!(&nanos(a) - &nanos(b), nanos(a - b));
    }

    #[test]
    fn binary_fractions_round_up_to_nanos(picos in 0..1_000_000_000_000_u128, step in 1..7_usize) {
        let nanos = (picos << (10 * step)).div_ceil(1000);
        prop_assert_eq!(quantity(&format!("0.{picos:012}{}", BINARY_SUFFIXES[step])), quantity(&format!("{nanos}n")));
    }
}
