//! `windowsOptions`: service accounts, user names and host processes.

use keelplane_object::{Value, check::Field, names};

use super::{container_fields, containers, image::is_host_name};

const MAX_CREDENTIAL_SPEC_BYTES: usize = 64 * 1024;
const MAX_DOMAIN_BYTES: usize = 255;
const MAX_LABEL_BYTES: usize = 63;
const MAX_NETBIOS_CHARS: usize = 15;
const MAX_USER_BYTES: usize = 104;

const NOT_IN_NETBIOS: &str = r#"\/:*?"<>|"#;
const NOT_IN_USER: &str = r#""/\:;|=,+*?<>@[]"#;

pub(super) fn validate_options(options: Field) {
    options.field("gmsaCredentialSpecName").optional().is(names::dns_subdomain);
    let credentials = options.field("gmsaCredentialSpec").optional().confidential();
    let is_sized = (1..=MAX_CREDENTIAL_SPEC_BYTES).contains(&credentials.text().len());
    credentials.must(is_sized, "must not be empty, or larger than 64 KiB");
    validate_user_name(options.field("runAsUserName").optional());
}

/// Either all of a pod's containers are processes of the host, or none is.
pub(super) fn validate_host_process(spec: Field) {
    let setting = |holder: &Value| holder["securityContext"]["windowsOptions"]["hostProcess"].as_bool();
    let of_pod = setting(spec.value());
    if of_pod.is_some() {
        for container in container_fields(spec) {
            let own = container.field("securityContext").field("windowsOptions").field("hostProcess").optional();
            own.must(own.value().as_bool() == of_pod, "must be the same as the pod's hostProcess");
        }
    }
    let is_host_process = |container| setting(container).or(of_pod) == Some(true);
    if containers(spec.value()).any(is_host_process) {
        let are_all = containers(spec.value()).all(is_host_process);
        spec.holding(&"".into()).must(are_all, "if one container is a hostProcess container, all must be");
        let host_network = spec.field("hostNetwork");
        host_network.must(host_network.is_set(), "must be true if the pod has hostProcess containers");
    }
}

/// `USER`, or `DOMAIN\USER`.
fn validate_user_name(name: Field) {
    let text = name.text();
    if text.is_empty() || text.contains(|each: char| each.is_ascii_control()) || text.matches('\\').count() > 1 {
        name.invalid("must not be empty, nor have control characters or more than one backslash");
        return;
    }
    let (domain, user) = text.split_once('\\').map_or((None, text), |(domain, user)| (Some(domain), user));
    if let Some(domain) = domain {
        name.must(domain.len() <= MAX_DOMAIN_BYTES, "the domain must be under 256 characters");
        name.must(is_netbios(domain) || is_dns(domain), "the domain must be a NetBIOS name or a DNS name");
    }
    name.must((1..=MAX_USER_BYTES).contains(&user.len()), "the user must have 1 to 104 characters");
    let is_blank = !user.is_empty() && user.trim_matches(['.', ' ']).is_empty();
    name.must(!is_blank, "the user must not be only periods and spaces");
    let has_reserved = user.contains(|each| NOT_IN_USER.contains(each));
    name.must(!has_reserved, format_args!("the user must not contain any of {NOT_IN_USER}"));
}

fn is_netbios(domain: &str) -> bool {
    (1..=MAX_NETBIOS_CHARS).contains(&domain.chars().count())
        && !domain.starts_with('.')
        && !domain.contains(|each| NOT_IN_NETBIOS.contains(each))
}

fn is_dns(domain: &str) -> bool {
    is_host_name(domain) && domain.split('.').all(|label| label.len() <= MAX_LABEL_BYTES)
}
