//! Expressions that are too deep, too long or too costly.

use keelplane_cel::{Budget, Error};
use keelplane_object::{Value, value};

use crate::run;

/// Each gives a test that is nested about `n` deep.
const NESTINGS: [fn(usize) -> String; 9] = [
    |n| format!("{}'a'{} == 'a'", "'a'.find(".repeat(n / 2), ")".repeat(n / 2)),
    |n| format!("{}true{}", "(".repeat(n), ")".repeat(n)),
    |n| format!("{0}1{1} == {0}1{1}", "[".repeat(n), "]".repeat(n)),
    |n| format!("{}1{}.size() == 1", "{1: ".repeat(n), "}".repeat(n)),
    |n| format!("{}self{} == 1", "int(".repeat(n), ")".repeat(n)),
    |n| format!("self{} > 0", " + 1".repeat(n)),
    |n| format!("{}true", "false ? false : ".repeat(n)),
    |n| format!("{}true{}", "[1].all(x, ".repeat(n / 3), ")".repeat(n / 3)),
    |n| format!("[1]{}.size() == 1", ".map(x, dyn([x]))".repeat(n / 4)),
];

#[test]
fn nesting_is_limited_well_within_a_threads_stack() {
    let half_of_the_usual_stack = std::thread::Builder::new().stack_size(1 << 20);
    let test = || {
        for nesting in NESTINGS {
            let outcome = |depth| run(&nesting(depth), &1.into(), &Budget::default());
            assert_eq!(outcome(244), Ok(Ok(true)), "{}", nesting(4));
            assert!(outcome(5000).unwrap_err().contains("recursion limit"), "{}", nesting(4));
        }
    };
    half_of_the_usual_stack.spawn(test).unwrap().join().unwrap();
}

#[test]
fn a_flat_expression_is_limited_only_by_its_length() {
    let alternatives = |count| run(&("self == 0 || ".repeat(count) + "true"), &1.into(), &Budget::default());
    assert_eq!(alternatives(2000), Ok(Ok(true)));
    assert!(alternatives(8000).unwrap_err().contains("longer than 100000 characters"));
}

#[test]
fn a_type_cannot_keep_doubling() {
    let source = format!("[1]{}.size() == 1", ".map(x, {x: x})".repeat(50));
    assert!(run(&source, Value::NULL, &Budget::default()).unwrap_err().contains("too complex"));
}

#[test]
fn a_run_is_charged_as_in_kubernetes() {
    let budget = Budget::new(100);
    assert_eq!(run("self.all(n, n in [1, 2])", &value!([1, 2, 1]), &budget), Ok(Ok(true)));
    // `self` and the result, and for each item three for the loop and one for `n`.
    assert_eq!(100 - budget.remaining(), 2 + 3 * 4);
}

#[test]
fn no_operator_absorbs_a_limit() {
    let list: Value = (0..1001_i64).collect();
    assert_eq!(run("sets.contains(self, self) || true", &list, &Budget::default()), Ok(Err(Error::CostLimit)));
    assert_eq!(run("self.all(n, n >= 0) || true", &list, &Budget::new(500)), Ok(Err(Error::OutOfBudget)));
}

#[test]
fn what_costs_little_is_still_cut_off() {
    let text = "x".repeat(20_000).into();
    assert_eq!(run("self.replace('', self) != ''", &text, &Budget::default()), Ok(Err(Error::MemoryLimit)));

    let doubled = format!("[dyn(self)]{}.all(x, x == x)", ".map(x, dyn([x, x]))".repeat(40));
    assert_eq!(run(&doubled, &1.into(), &Budget::new(10_000)), Ok(Err(Error::OutOfBudget)));
}
