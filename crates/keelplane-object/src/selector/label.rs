//! Label selectors: requirements that must all hold.

use std::fmt;

use super::{SelectorError, cursor::excerpt, label_syntax};
use crate::{Text, Value, names};

/// Selects objects by their labels. The default selects all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LabelSelector {
    /// Sorted by key.
    requirements: Vec<Requirement>,
}

/// A condition on one label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement {
    pub key: Text,
    pub test: Test,
}

/// What a requirement asks of its label. Sets are sorted. An absent label passes only the negative tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    Exists,
    DoesNotExist,
    Equals(Text),
    NotEquals(Text),
    In(Vec<Text>),
    NotIn(Vec<Text>),
    GreaterThan(i64),
    LessThan(i64),
}

impl LabelSelector {
    /// Reads the form that queries use: `app=web,tier in (a,b),!canary`.
    pub fn parse(text: &str) -> Result<Self, SelectorError> {
        label_syntax::parse(text).map(Self::new)
    }

    /// Reads the form that objects use: `matchLabels` and `matchExpressions`.
    ///
    /// Null reads as empty, and so selects all. Where an absent selector means "none", the caller checks for that.
    pub fn from_value(selector: &Value) -> Result<Self, SelectorError> {
        let labels = selector["matchLabels"].entries().map(|(key, value)| equality(key, value));
        Self::from_requirements(labels.chain(selector["matchExpressions"].items().iter().map(expression)))
    }

    /// Reads a plain map of labels, such as a Service's selector.
    pub fn from_labels(labels: &Value) -> Result<Self, SelectorError> {
        Self::from_requirements(labels.entries().map(|(key, value)| equality(key, value)))
    }

    fn from_requirements(all: impl Iterator<Item = Result<Requirement, String>>) -> Result<Self, SelectorError> {
        all.collect::<Result<_, _>>().map(Self::new).map_err(|problem| SelectorError { language: "label", problem })
    }

    fn new(mut requirements: Vec<Requirement>) -> Self {
        for requirement in &mut requirements {
            if let Test::In(values) | Test::NotIn(values) = &mut requirement.test {
                values.sort_unstable();
                values.dedup();
            }
        }
        requirements.sort_by(|a, b| a.key.cmp(&b.key));
        Self { requirements }
    }

    /// Whether it selects every object.
    pub fn is_empty(&self) -> bool {
        self.requirements.is_empty()
    }

    /// The requirements, in key order.
    pub fn requirements(&self) -> &[Requirement] {
        &self.requirements
    }

    /// The labels that every selected object has.
    pub fn equalities(&self) -> impl Iterator<Item = (&str, &str)> {
        self.requirements.iter().filter_map(|Requirement { key, test }| match test {
            Test::Equals(value) => Some((key.as_str(), value.as_str())),
            Test::In(values) if values.len() == 1 => Some((key.as_str(), values.first()?.as_str())),
            _ => None,
        })
    }

    /// Whether it selects the object whose labels `label` looks up.
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.requirements.iter().all(|requirement| requirement.test.passes(label(&requirement.key)))
    }
}

impl Test {
    fn passes(&self, label: Option<&str>) -> bool {
        let Some(label) = label else {
            return matches!(self, Self::DoesNotExist | Self::NotEquals(_) | Self::NotIn(_));
        };
        let is_in = |values: &[Text]| values.binary_search_by(|value| value.as_str().cmp(label)).is_ok();
        match self {
            Self::Exists => true,
            Self::DoesNotExist => false,
            Self::Equals(value) => value == label,
            Self::NotEquals(value) => value != label,
            Self::In(values) => is_in(values),
            Self::NotIn(values) => !is_in(values),
            Self::GreaterThan(bound) => label.parse().is_ok_and(|number: i64| number > *bound),
            Self::LessThan(bound) => label.parse().is_ok_and(|number: i64| number < *bound),
        }
    }
}

fn equality(key: &str, value: &Value) -> Result<Requirement, String> {
    Ok(Requirement { key: checked_key(key)?, test: Test::Equals(checked_value(value.text())?) })
}

fn expression(expression: &Value) -> Result<Requirement, String> {
    let key = checked_key(expression["key"].text())?;
    let values = expression["values"].texts().map(checked_value).collect::<Result<Vec<_>, _>>()?;
    let test = match (expression["operator"].text(), values.is_empty()) {
        ("In", false) => Test::In(values),
        ("NotIn", false) => Test::NotIn(values),
        ("Exists", true) => Test::Exists,
        ("DoesNotExist", true) => Test::DoesNotExist,
        (operator @ ("In" | "NotIn"), true) => return Err(format!("{operator} needs values, for the key {key:?}")),
        (operator @ ("Exists" | "DoesNotExist"), false) => {
            return Err(format!("{operator} takes no values, for the key {key:?}"));
        }
        (operator, _) => return Err(format!("{:?} is not a valid label selector operator", excerpt(operator))),
    };
    Ok(Requirement { key, test })
}

pub(super) fn checked_key(key: &str) -> Result<Text, String> {
    names::qualified_name(key).map_err(|flaws| format!("the key {:?} is invalid: {flaws}", excerpt(key)))?;
    Ok(key.into())
}

pub(super) fn checked_value(value: &str) -> Result<Text, String> {
    names::label_value(value).map_err(|flaws| format!("the value {:?} is invalid: {flaws}", excerpt(value)))?;
    Ok(value.into())
}

/// The form that queries use, in key order.
impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Requirement { key, test }) in self.requirements.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            match test {
                Test::Exists => write!(f, "{key}"),
                Test::DoesNotExist => write!(f, "!{key}"),
                Test::Equals(value) => write!(f, "{key}={value}"),
                Test::NotEquals(value) => write!(f, "{key}!={value}"),
                Test::In(values) => write!(f, "{key} in ({})", values.join(",")),
                Test::NotIn(values) => write!(f, "{key} notin ({})", values.join(",")),
                Test::GreaterThan(bound) => write!(f, "{key}>{bound}"),
                Test::LessThan(bound) => write!(f, "{key}<{bound}"),
            }?;
        }
        Ok(())
    }
}
