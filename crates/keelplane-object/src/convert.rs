//! Ways to make a [`Value`] from Rust values, and to compare one with them.

use crate::{Map, RawJson, Text, Value};

/// Builds a [`Value`] from JSON-like syntax. A key is a literal or a parenthesised expression.
///
/// ```
/// use keelplane_object::value;
///
/// let name = "settings";
/// let object = value!({"metadata": {"name": name}, "ports": [80, 400 + 43], "data": null});
/// assert_eq!(object["ports"][1], 443);
/// ```
#[macro_export]
macro_rules! value {
    (@items [$($done:expr,)*]) => { ::std::vec![$($done),*] };
    (@items [$($done:expr,)*] $item:tt $(, $($rest:tt)*)?) => {
        $crate::value!(@items [$($done,)* $crate::value!($item),] $($($rest)*)?)
    };
    (@items [$($done:expr,)*] $item:expr $(, $($rest:tt)*)?) => {
        $crate::value!(@items [$($done,)* $crate::Value::from($item),] $($($rest)*)?)
    };
    (@entries [$($done:expr,)*]) => { ::std::vec![$($done),*] };
    (@entries [$($done:expr,)*] $key:tt : $item:tt $(, $($rest:tt)*)?) => {
        $crate::value!(@entries [$($done,)* ($crate::value!(@key $key), $crate::value!($item)),] $($($rest)*)?)
    };
    (@entries [$($done:expr,)*] $key:tt : $item:expr $(, $($rest:tt)*)?) => {
        $crate::value!(@entries [$($done,)* ($crate::value!(@key $key), $crate::Value::from($item)),] $($($rest)*)?)
    };
    (@key ($key:expr)) => { $crate::Text::new($key) };
    (@key $key:literal) => { $crate::Text::const_new($key) };
    (null) => { $crate::Value::Null };
    ([$($items:tt)*]) => { $crate::Value::Array($crate::value!(@items [] $($items)*)) };
    ({$($entries:tt)*}) => { $crate::Value::Object($crate::Map::from_entries($crate::value!(@entries [] $($entries)*))) };
    ($other:expr) => { $crate::Value::from($other) };
}

macro_rules! conversions {
    ($($variant:ident: $($source:ty),+;)+) => {$($(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )+)+};
}

conversions! {
    Bool: bool;
    Int: i64, i32, u32, u16;
    Float: f64;
    String: &str, String, &String, Text;
    Object: Map;
    Raw: RawJson;
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }
}

impl From<&Text> for Value {
    fn from(text: &Text) -> Self {
        Self::String(text.clone())
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl PartialEq<str> for Value {
    fn eq(&self, text: &str) -> bool {
        self.as_str() == Some(text)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == Some(text)
    }
}

impl PartialEq<i64> for Value {
    fn eq(&self, number: &i64) -> bool {
        self.as_i64() == Some(*number)
    }
}

impl PartialEq<bool> for Value {
    fn eq(&self, flag: &bool) -> bool {
        self.as_bool() == Some(*flag)
    }
}
