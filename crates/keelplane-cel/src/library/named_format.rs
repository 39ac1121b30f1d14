//! `format.dns1123Label().validate(name)`, and the other syntaxes that Kubernetes checks.

use keelplane_object::{
    check::as_whole_name,
    names::{self, Flaws, Rule},
};
use keelplane_schema::custom::format_check;

use super::{Call, Declaration, Price, function, method};
use crate::val::{List, Outcome, Val};

pub(crate) struct NamedFormat {
    name: &'static str,
    rule: Rule,
    /// The length of the regular expression that Kubernetes charges for.
    pub(super) pattern_size: u64,
}

/// Each format is a row of the table, and a function of its own.
macro_rules! formats {
    ($($name:literal, $pattern_size:literal, $rule:expr;)*) => {
        static FORMATS: &[NamedFormat] = &[$(NamedFormat { name: $name, rule: $rule, pattern_size: $pattern_size }),*];

        pub(super) const FUNCTIONS: &[Declaration] = &[
            $(function(concat!("format.", $name), "-> format", |_| Ok(named($name).unwrap_or(Val::Null))),)*
            function("format.named", "string -> optional(format)", |c| Ok(named(c.str(0)?).into())),
            method("validate", "format, string -> optional(list(string))", validate).priced(Price::Validate),
        ];
    };
}

formats! {
    "dns1123Label", 30, names::dns_label;
    "dns1123Subdomain", 60, names::dns_subdomain;
    "dns1035Label", 30, names::dns_1035_label;
    "dns1123LabelPrefix", 30, |text| names::dns_label(&as_whole_name(text));
    "dns1123SubdomainPrefix", 60, |text| names::dns_subdomain(&as_whole_name(text));
    "dns1035LabelPrefix", 30, |text| names::dns_1035_label(&as_whole_name(text));
    "qualifiedName", 60, names::qualified_name;
    "labelValue", 40, names::label_value;
    "uri", 1103, |text| openapi("uri", text, "invalid URI");
    "uuid", 70, |text| openapi("uuid", text, "does not match the UUID format");
    "byte", 84, |text| openapi("byte", text, "invalid base64");
    "date", 71, |text| openapi("date", text, "invalid date");
    "datetime", 71, |text| openapi("datetime", text, "invalid datetime");
}

fn named<'a>(name: &str) -> Option<Val<'a>> {
    FORMATS.iter().find(|format| format.name == name).map(Val::Format)
}

fn openapi(format: &str, text: &str, flaw: &'static str) -> Result<(), Flaws> {
    if format_check(format).is_some_and(|is_valid| is_valid(text)) { Ok(()) } else { Err(flaw.into()) }
}

fn validate<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    let flaws = (c.format(0)?.rule)(c.str(1)?).err();
    Ok(flaws.map(|flaws| Val::List(flaws.into_iter().map(Val::from).collect::<List>())).into())
}
