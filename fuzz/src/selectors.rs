//! Selectors: each is printed as text that selects the same.

use keelplane_object::selector::{FieldSelector, LabelSelector, MAX_LENGTH, ShardSelector};

use crate::{Target, seeds, text};

/// What is selected from: a label or field that is absent, or has one of these values.
const VALUES: [Option<&str>; 5] = [None, Some(""), Some("a"), Some("web"), Some("5")];

macro_rules! reads_back {
    ($selector:ty, $print:ident) => {
        |input| {
            let selector = <$selector>::parse(text(input)?).ok()?;
            let printed = selector.$print();
            if printed.len() <= MAX_LENGTH {
                let read_back = <$selector>::parse(&printed).expect("what was printed is a selector");
                for value in VALUES {
                    assert_eq!(read_back.matches(|_| value), selector.matches(|_| value), "{printed} on {value:?}");
                }
            }
            Some(())
        }
    };
}

pub(crate) const LABEL: Target = Target {
    name: "label_selector",
    check: reads_back!(LabelSelector, to_string),
    seeds: || seeds(&["tier=web,a!=b", "example.com/a in (a, web,), !b", "a notin (),b", "a>4, b<6", "a==,in in (in)"]),
};

pub(crate) const FIELD: Target = Target {
    name: "field_selector",
    check: reads_back!(FieldSelector, to_string),
    seeds: || seeds(&["metadata.name=web", "spec.a!=,b==5", r"a=x\,y\=z\\"]),
};

pub(crate) const SHARD: Target = Target {
    name: "shard_selector",
    check: reads_back!(ShardSelector, as_str),
    seeds: || {
        seeds(&[
            "shardRange(object.metadata.uid, '0x0000000000000000', '0x8000000000000000')",
            "shardRange(object.metadata.namespace, '0x0000000000000000', '0x4000000000000000') || \
             shardRange(object.metadata.namespace, '0xc000000000000000', '0x10000000000000000')",
        ])
    },
};
