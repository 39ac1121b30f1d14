//! The columns that `kubectl get` shows.

use std::sync::Arc;

use keelplane_object::{Text, Value, time::Time};

type Cell = Arc<dyn Fn(&Value, Time) -> Value + Send + Sync>;

/// One column of a Table.
#[derive(Clone)]
pub struct Column {
    pub name: Text,
    /// An OpenAPI type, such as `string` or `integer`.
    pub type_name: Text,
    pub format: Text,
    pub description: Text,
    /// Above 0, the column is shown only with `-o wide`.
    pub priority: i32,
    cell: Cell,
}

impl Column {
    /// `cell` is given the object and the current time.
    pub fn new(
        name: &'static str,
        type_name: &'static str,
        description: &'static str,
        cell: impl Fn(&Value, Time) -> Value + Send + Sync + 'static,
    ) -> Self {
        let [name, type_name, format, description] = [name, type_name, "", description].map(Text::const_new);
        Self { name, type_name, format, description, priority: 0, cell: Arc::new(cell) }
    }

    /// What this column shows for `object`.
    pub fn cell(&self, object: &Value, now: Time) -> Value {
        (self.cell)(object, now)
    }
}
