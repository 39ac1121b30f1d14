//! A proxy in front of the server, which proves itself with a certificate and names the user in headers.

use std::sync::Arc;

use http::HeaderMap;
use keelplane_object::Text;
use keelplane_registry::{ProxyHeaders, User};
use rustls::pki_types::CertificateDer;

use super::Verdict;
use super::certificate::{ClientCas, Holder};
use super::extras::{take_extras, take_values};

/// The proxies that a server trusts.
pub struct FrontProxy {
    pub cas: ClientCas,
    pub headers: ProxyHeaders,
}

impl FrontProxy {
    /// Judges the certificates of a connection.
    pub(super) fn identify(&self, presented: &[CertificateDer<'_>]) -> Option<Holder> {
        let allowed = &self.headers.allowed_names;
        let holder = self.cas.verify(presented).ok().flatten();
        holder.filter(|holder| allowed.is_empty() || allowed.iter().any(|name| *name == holder.user.name))
    }

    /// Takes the headers whoever sent them, so that nothing further on can believe them by mistake.
    pub(super) fn take_user(&self, proxy: Option<&Holder>, headers: &mut HeaderMap) -> Verdict {
        let mut take = |names: &[String]| -> Vec<Text> {
            names.iter().flat_map(|name| take_values(headers, name)).filter(|value| !value.is_empty()).collect()
        };
        let [names, uids, groups] = [&self.headers.username, &self.headers.uid, &self.headers.group].map(|it| take(it));
        let mut extra = Default::default();
        for prefix in &self.headers.extra_prefixes {
            take_extras(headers, &prefix.to_ascii_lowercase(), &mut extra);
        }
        let Some(name) = names.first().filter(|_| proxy.is_some_and(Holder::is_in_date)) else {
            return Verdict::Absent;
        };
        Verdict::Accepted(Arc::new(User { extra, ..User::named(name, uids.first().map_or("", Text::as_str), groups) }))
    }
}
