//! Image references, `[HOST[:PORT]/]PATH[:TAG][@DIGEST]`, as far as the default pull policy depends on them.

const MAX_PATH_BYTES: usize = 255;

/// Whether the image is tagged `latest`, or has neither tag nor digest. One that is malformed is not.
pub(super) fn is_latest(image: &str) -> bool {
    let (tagged, digest) = image.split_once('@').map_or((image, None), |(tagged, digest)| (tagged, Some(digest)));
    match tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((name, tag)) => tag == "latest" && is_name(name) && digest.is_none_or(is_digest),
        // 64 hexadecimal digits are an image's ID.
        None => digest.is_none() && is_name(tagged) && !is_hex(tagged, 64),
    }
}

/// Whether the text is labels of letters, digits and inner dashes, with dots between them.
pub(super) fn is_host_name(name: &str) -> bool {
    name.split('.').all(|label| {
        let is_alphanumeric = |each: char| each.is_ascii_alphanumeric();
        label.starts_with(is_alphanumeric)
            && label.ends_with(is_alphanumeric)
            && label.chars().all(|each| is_alphanumeric(each) || each == '-')
    })
}

fn is_name(name: &str) -> bool {
    let path = name.split_once('/').filter(|(first, _)| is_registry(first)).map_or(name, |(_, path)| path);
    let implied = if name.contains('/') { "" } else { "library/" };
    implied.len() + path.len() <= MAX_PATH_BYTES && path.split('/').all(is_path_component)
}

fn is_registry(address: &str) -> bool {
    if address != "localhost" && !address.contains(|each: char| matches!(each, '.' | ':' | 'A'..='Z')) {
        return false;
    }
    let is_port = |text: &str| !text.is_empty() && text.bytes().all(|each| each.is_ascii_digit());
    let host = address.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(address, |(host, _)| host);
    match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(ipv6) => !ipv6.is_empty() && ipv6.bytes().all(|each| each.is_ascii_hexdigit() || each == b':'),
        None => is_host_name(host),
    }
}

/// Words of small letters and digits, joined by `.`, `_`, `__` or any number of dashes.
fn is_path_component(component: &str) -> bool {
    let is_word = |each: char| each.is_ascii_lowercase() || each.is_ascii_digit();
    let is_joint = |joint: &str| matches!(joint, "." | "_" | "__") || joint.bytes().all(|each| each == b'-');
    component.starts_with(is_word) && component.ends_with(is_word) && component.split(is_word).all(is_joint)
}

fn is_digest(digest: &str) -> bool {
    [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)]
        .into_iter()
        .any(|(algorithm, length)| digest.strip_prefix(algorithm).is_some_and(|sum| is_hex(sum, length)))
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|each| matches!(each, b'0'..=b'9' | b'a'..=b'f'))
}
