//! Addresses of a dual-stack object: a list with one for each IP family, and an older field that repeats the first.

use std::net::IpAddr;

use keelplane_object::{Fault, Value, check::Field, value};

/// Makes the field `first` and the list `all` agree. Where they do not, the older field wins, since a client that knows
/// only it may have changed it. `key` leads from an item to its address, if items are objects.
pub(crate) fn align(holder: &mut Value, first: &str, all: &str, key: Option<&str>) {
    let head = &holder[all][0];
    let (stated, listed) = (&holder[first], key.map_or(head, |key| &head[key]));
    if stated.is_empty() {
        holder.set(first, Some(listed.clone()).filter(|address| !address.is_empty()));
    } else if stated != listed {
        let item = key.map_or(stated.clone(), |key| Value::Object([(key, stated)].into_iter().collect()));
        holder.set(all, value!([item]));
    }
}

/// Checks that a list has at most one address of each family. `None` stands for an item that is no address.
pub(crate) fn validate(list: Field, addresses: &[Option<IpAddr>]) {
    let is_pair = matches!(addresses, [Some(first), Some(second)] if first.is_ipv4() != second.is_ipv4());
    let list = list.when(addresses.len() > 1);
    list.when(addresses.contains(&None)).fault(Fault::Internal, "the families of these addresses cannot be told");
    list.must(is_pair, "may specify no more than one for each IP family");
}
