//! CEL, from text to verdict: parsing, type checking, the cost estimate, constant folding and evaluation.

use keelplane_cel::{Budget, Datum, Environment, Type};
use keelplane_object::value;
use keelplane_schema::custom;

use crate::{Target, seeds, text};

/// Small, so that a costly expression is cut off early.
const BUDGET: u64 = 10_000;

pub(crate) const CEL: Target = Target {
    name: "cel",
    check: |input| {
        let schema = custom::compile_part(&value!({
            "type": "object",
            "properties": {
                "count": {"type": "integer"},
                "name": {"type": "string", "maxLength": 63},
                "sizes": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "number"}},
            },
        }));
        let object = value!({"count": 3, "name": "wéb-1", "sizes": [1.5, 2]});
        let mut environment = Environment::default();
        environment.declare("self", Type::Dyn);
        let checked = environment.check(text(input)?).ok()?;
        checked.estimated_cost(&schema);
        let program = checked.into_program().ok()?;
        let run = || {
            let budget = Budget::new(BUDGET);
            let verdict = program.run(&|_| Datum::of(&object, Some(&schema)), &budget).map(|result| result.as_bool());
            (verdict, budget.remaining())
        };
        assert_eq!(run(), run());
        Some(())
    },
    seeds: || {
        seeds(&[
            "self.count * -9223372036854775807 / -1 % 2 + int(1u - 0x1u) <= int(1e18) ? !true : null == null",
            "has(self.name) && self.sizes.all(x, x in [1.5, 2.0]) || {'a': 1}.exists_one(k, v, v > 0)",
            "self.sizes.filter(x, x > 1).map(x, [x] + [1.0])[0][1] == [1, 2].transformList(i, v, v).sum()",
            "self.name.substring(1, 3).charAt(1).replace('', 'é', 2).split('b', 2).join('-').indexOf('é', 1)",
            r"self.name.lastIndexOf('b', 2) + size(b'\xff\000') + size(r'\d' + '''\u00e9''')",
            r"self.name.matches('^[a-z]+\\d{1,3}$') || self.name.findAll('(?i)B|.', 2).isSorted()",
            "'%s %d %.2f %x %e'.format([[self.name], 1, 2.5, 'é', 1.0])",
            "self.?name.orValue('') == {?'a': optional.none()}[?'a'].optMap(x, x).value()",
            "(timestamp('2020-02-29T00:00:00Z') + duration('1h') - duration('2562047h')).getHours('+01:00')",
            "quantity('1.5Gi').add(2).sub(quantity('1e9')).asInteger() > semver('v1.2', true).major()",
            "cidr('10.0.0.0/8').masked().containsIP(ip('::1')) || url('https://a.example:1/b%20?c=d').getQuery() == {}",
            "sets.contains([1, 2], [1]) && format.dns1123Label().validate(self.name).hasValue()",
            "[3, 1].min() + [3, 1].lastIndexOf(1) == {1: 2}.transformMap(k, v, k < v, -v)[1]",
        ])
    },
};
