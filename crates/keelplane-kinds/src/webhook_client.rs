//! Where a webhook is called: at a URL, or through a Service.

use keelplane_object::{Fault, Value, check::Field, names, url::Url};

const HTTPS_PORT: i64 = 443;

pub(crate) fn default(client: &mut Value) {
    if let Some(service) = client.get_mut("service") {
        service.set_default("port", HTTPS_PORT);
    }
}

pub(crate) fn validate(client: Field) {
    let (url, service) = (client.field("url"), client.field("service"));
    match (url.is_set(), service.is_set()) {
        (true, false) => validate_url(url),
        (false, true) => validate_service(service),
        _ => _ = client.fault(Fault::Required, "exactly one of url or service is required"),
    }
}

fn validate_url(field: Field) {
    // It may hold a password.
    let field = field.confidential();
    match Url::parse(field.text()) {
        Ok(url) => field
            .must(url.scheme.eq_ignore_ascii_case("https"), "'https' is the only allowed URL scheme")
            .must(!url.host.is_empty(), "host must be specified")
            .must(url.user.is_none(), "user information is not permitted in the URL")
            .must(url.fragment.is_empty(), "fragments are not permitted in the URL")
            .must(url.query.is_empty(), "query parameters are not permitted in the URL"),
        Err(problem) => field.fault(Fault::Required, format_args!("url must be a valid URL: {problem}")),
    };
}

pub(crate) fn validate_service(service: Field) {
    service.field("name").required();
    service.field("namespace").required();
    let port = service.field("port");
    port.must((1..=65535).contains(&port.int()), "port is not valid: must be between 1 and 65535, inclusive");

    let path = service.field("path");
    if matches!(path.text(), "" | "/") {
        return;
    }
    let segments = path.text().strip_prefix('/');
    path.must(segments.is_some(), "must start with a '/'");
    for (index, segment) in segments.unwrap_or(path.text()).split_terminator('/').enumerate() {
        if let Err(flaws) = names::dns_subdomain(segment) {
            path.invalid(format_args!("segment[{index}]: {flaws}"));
        }
    }
}
