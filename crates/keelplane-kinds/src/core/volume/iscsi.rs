//! The iSCSI source, and the three forms of an iSCSI name.

use keelplane_object::{
    Value,
    check::Field,
    names::{Flaws, check},
};

use super::source::Home;

const MAX_INTERFACE_BYTES: usize = 64;

pub(super) fn validate(disk: Field, home: Home) {
    disk.field("iqn").required().is(iscsi_name);
    disk.field("lun").in_range(0..=255);
    disk.field("initiatorName").called("initiatorname").optional().is(iscsi_name);

    let uses_chap = disk.value()["chapAuthDiscovery"].is_true() || disk.value()["chapAuthSession"].is_true();
    disk.field("secretRef").when(uses_chap).present();
    disk.field("secretRef").optional().field("name").when(home == Home::PersistentVolume).required();
}

/// A volume with an initiator of its own gets an interface that is named after it and its portal.
pub(crate) fn validate_interface_name(blamed: Field, volume_name: &str, disk: &Value) {
    let fits = volume_name.len() + ":".len() + disk["targetPortal"].text().len() <= MAX_INTERFACE_BYTES;
    let why =
        format_args!("with an initiatorName, <volume name>:<targetPortal> has at most {MAX_INTERFACE_BYTES} bytes");
    blamed.when(disk.has("initiatorName")).must(fits, why);
}

fn iscsi_name(name: &str) -> Result<(), Flaws> {
    // Kubernetes takes any character where the dot belongs.
    let is_number = |rest: &str, digits| {
        let number = rest.chars().skip(1);
        !rest.starts_with('\n') && number.clone().count() == digits && { number }.all(|c| c.is_ascii_alphanumeric())
    };
    let is_valid = match name.split_at_checked(3) {
        Some(("iqn", _)) => is_qualified(name),
        Some(("eui", rest)) => is_number(rest, 16),
        Some(("naa", rest)) => is_number(rest, 32),
        _ => false,
    };
    check([(is_valid, "must be an iqn, eui or naa name, such as 'iqn.2001-04.com.example:disk'")])
}

/// `iqn.YYYY-MM.authority:target`.
fn is_qualified(name: &str) -> bool {
    let Some((head, target)) = name.split_once(':') else { return false };
    let Some((date, authority)) = head.split_once("iqn.").and_then(|(_, rest)| rest.split_once('.')) else {
        return false;
    };
    let is_date = date.len() == 7
        && date.bytes().enumerate().all(|(at, byte)| if at == 4 { byte == b'-' } else { byte.is_ascii_digit() });
    is_date
        && !authority.is_empty()
        && authority.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.'))
        && !target.is_empty()
        && !target.contains(|c: char| c.is_ascii_whitespace() || ",;*&$|".contains(c))
}
