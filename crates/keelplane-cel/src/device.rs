//! Device selectors: the expressions with which a DeviceClass or a ResourceClaim picks devices.

use std::sync::LazyLock;

use keelplane_schema::{Field, Keywords, MapOf, Schema, Struct, Type as Shape};

use crate::{CompileError, Environment, Type, error::Flaw};

/// Of a device's attributes and capacities together, and so of their domains too.
const MAX_ENTRIES: i64 = 32;

/// In characters, each of which is reckoned as four bytes: drivers' names and attributes' values fit in 64.
const MAX_TEXT: i64 = 16;

/// Names the schema of an attribute, whose size is known whether it is reached by a key or as a field.
pub(crate) const ATTRIBUTE: &str = "kubernetes.DeviceAttribute";

/// The variable `device`, which has its attributes and capacities by domain, and then by name.
static DEVICE: LazyLock<Schema> = LazyLock::new(|| {
    let by_name = |values: Schema| bounded(Shape::Map(MapOf { values: values.into(), map_type: None }));
    let (mut attribute, mut quantity) = (bounded(Shape::IntOrString), Schema::new(Shape::Quantity));
    (attribute.name, quantity.name) = (Some(ATTRIBUTE), Some(Type::QUANTITY.name()));
    let fields = vec![
        Field::new("driver", bounded(Shape::String).into()),
        Field::new("attributes", by_name(by_name(attribute)).into()),
        Field::new("capacity", by_name(by_name(quantity)).into()),
    ];
    Schema::new(Shape::Struct(Struct::new(fields, None)))
});

/// Compiles a selector, and returns the most that it can cost for one device.
pub fn device_selector_cost(source: &str) -> Result<u64, CompileError> {
    let mut environment = Environment::default().with_bind();
    environment.declare("device", Type::of(&DEVICE).unwrap_or(Type::Dyn));
    let checked = environment.check(source)?;
    if !matches!(checked.ty(), Type::Bool | Type::Dyn) {
        return Err(Flaw::new(0, format_args!("must evaluate to bool, not {}", checked.ty())).locate(source));
    }
    let cost = checked.estimated_cost(&DEVICE);
    checked.into_program().map(|_| cost)
}

fn bounded(shape: Shape) -> Schema {
    let (mut schema, mut limits) = (Schema::new(shape), Box::<Keywords>::default());
    (limits.max_length, limits.max_properties) = (Some(MAX_TEXT), Some(MAX_ENTRIES));
    schema.keywords = Some(limits);
    schema
}
