//! PriorityLevelConfiguration: a share of the server, and what happens to requests beyond it.

use keelplane_object::{Meta, Value, check::Field};

use super::{API_VERSION, Conditions, EXEMPT, standard};
use crate::{Column, Kind, Strategy};

const MAX_QUEUES: i64 = 10_000_000;

/// A flow's hand of queues is dealt from one hash, of which this many bits may be used.
const MAX_HASH_BITS: f64 = 60.0;

pub(super) fn kind() -> Kind {
    let number = |name, description, path: &'static str| {
        Column::of(name, description, move |level| match level.at("spec.limited").at(path) {
            Value::Null => "<none>".into(),
            number => number.clone(),
        })
    };
    Kind::cluster_wide(API_VERSION, "PriorityLevelConfiguration", "prioritylevelconfigurations")
        .strategy(PriorityLevel)
        .status_alone(Conditions)
        .generation(&["spec"])
        .columns([
            Column::name(),
            Column::text("Type", "Limited, or Exempt.", "spec.type"),
            number("NominalConcurrencyShares", "Its share of the server.", "nominalConcurrencyShares"),
            number("Queues", "How many queues it has.", "limitResponse.queuing.queues"),
            number("HandSize", "How many of them one flow may use.", "limitResponse.queuing.handSize"),
            number("QueueLengthLimit", "How many requests may wait in each.", "limitResponse.queuing.queueLengthLimit"),
            Column::age(),
        ])
}

struct PriorityLevel;

impl Strategy for PriorityLevel {
    fn default(&self, level: &mut Value) {
        for (path, shares) in [("spec.exempt", 0), ("spec.limited", 30)] {
            if let Some(limits) = level.at_mut(path) {
                limits.set_default("nominalConcurrencyShares", shares);
                limits.set_default("lendablePercent", 0);
            }
        }
        let Some(queuing) = level.at_mut("spec.limited.limitResponse.queuing") else { return };
        for (name, default) in [("queues", 64), ("handSize", 8), ("queueLengthLimit", 50)] {
            if queuing[name].int() == 0 {
                queuing.set(name, default);
            }
        }
    }

    fn validate(&self, level: Field) {
        let spec = level.field("spec");
        let (ty, exempt, limited) = (spec.field("type"), spec.field("exempt"), spec.field("limited"));
        let suits_name = (level.value().name() == EXEMPT) == (ty.text() == "Exempt");
        ty.must(suits_name, "must be 'Exempt' if and only if the name is 'exempt'");
        match ty.one_of(&["Exempt", "Limited"]).text() {
            "Exempt" => {
                limited.absent("may not be set when `type` is 'Exempt'");
                validate_shares(exempt);
            }
            "Limited" => {
                exempt.absent("may not be set when `type` is 'Limited'");
                validate_limits(limited.required());
            }
            _ => {}
        }
        standard::validate_fixed_spec(level, standard::priority_levels);
    }
}

fn validate_shares(limits: Field) {
    limits.field("nominalConcurrencyShares").at_least(0);
    limits.field("lendablePercent").in_range(0..=100);
}

fn validate_limits(limits: Field) {
    validate_shares(limits);
    limits.field("borrowingLimitPercent").at_least(0);
    let response = limits.field("limitResponse");
    let ty = response.field("type").one_of(&["Queue", "Reject"]).text();
    response.field("queuing").when(ty == "Reject").absent("may not be set when `type` is 'Reject'");

    let queuing = response.field("queuing").when(ty == "Queue").required();
    queuing.field("queueLengthLimit").positive();
    let queues = queuing.field("queues").in_range(1..=MAX_QUEUES).int();
    let hand = queuing.field("handSize").positive();
    hand.must(hand.int() <= queues, format_args!("must not be greater than queues ({queues})"));
    let bits = ((queues as f64).log2() * hand.int() as f64).ceil();
    hand.when(bits > MAX_HASH_BITS)
        .invalid(format_args!("a hand from {queues} queues takes {bits} bits of a hash that has {MAX_HASH_BITS}"));
}
