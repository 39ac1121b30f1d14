//! A connection's query, as the object that admission sees, such as a `PodExecOptions`.

use keelplane_kinds::Connect;
use keelplane_object::{GroupKind, Status, Value, check::Report, time::Time, value};
use keelplane_schema::Type;

use crate::{Query, Request, Result};

pub(super) fn read(request: &Request, connect: Connect, path: &str, query: &Query) -> Result<Value> {
    let kind = connect.options_kind(request.kind());
    let mut options = value!({"apiVersion": "v1", "kind": &kind});
    for parameter in connect.parameters(request.kind()) {
        let name = parameter.name.as_str();
        let Some(text) = query.get(name) else { continue };
        let unreadable = || Status::bad_request(format_args!("{text:?} is no value for {name}"));
        let value = match &parameter.schema.ty {
            Type::Bool => query.flag(name).filter(|&is_set| is_set).into(),
            Type::Int64 => query.integer(name)?.into(),
            Type::Time => Time::parse(text).map_err(|_| unreadable())?.to_rfc3339().into(),
            Type::List(list) if matches!(list.items.ty, Type::String) => query.all(name).collect(),
            Type::List(_) => {
                let ports = query.all(name).flat_map(|list| list.split(',')).map(|port| port.parse::<u16>().ok());
                ports.collect::<Option<Value>>().ok_or_else(unreadable)?
            }
            _ => Value::from(text),
        };
        options.set(name, value);
    }
    match connect {
        Connect::Proxy => options.set("path", Some(path).filter(|path| !path.is_empty())),
        Connect::Log => validate_log(&options, &GroupKind::new("", &kind), &request.name)?,
        _ => {}
    }
    Ok(options)
}

fn validate_log(options: &Value, kind: &GroupKind, pod: &str) -> Result<()> {
    let report = Report::default();
    let root = report.root(options, None);
    root.field("tailLines").at_least(0);
    root.field("limitBytes").optional().positive();
    root.field("sinceSeconds").optional().when(!options.has("sinceTime")).positive();
    root.key("")
        .when(options.has("sinceSeconds") && options.has("sinceTime"))
        .forbidden("at most one of `sinceTime` or `sinceSeconds` may be specified");
    root.field("stream").absent("may not be specified");
    let (errors, _) = report.finish();
    if errors.is_empty() { Ok(()) } else { Err(Status::invalid(kind, pod, &errors)) }
}
