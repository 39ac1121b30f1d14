//! The options of get, list and watch.

use std::time::Duration;

use keelplane_object::{
    Fault, FieldError, Status,
    selector::{FieldSelector, LabelSelector, ShardSelector},
};
use keelplane_store::Revision;

use super::{Query, refuse};
use crate::Result;

/// How a get is carried out.
#[derive(Clone, Debug, Default)]
pub struct GetOptions {
    /// Answer from a state at least this new. `None` asks for the newest.
    pub resource_version: Option<Revision>,
}

/// How a list, a watch or the deletion of a collection is carried out.
#[derive(Clone, Default)]
pub struct ListOptions {
    pub labels: LabelSelector,
    pub fields: FieldSelector,
    pub shards: ShardSelector,
    pub resource_version: Option<Revision>,
    pub version_match: Option<VersionMatch>,
    pub limit: Option<usize>,
    pub continue_token: Option<String>,
    pub timeout: Option<Duration>,
    pub allow_bookmarks: bool,
    pub send_initial_events: Option<bool>,
}

/// How a list's state relates to the resourceVersion that it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VersionMatch {
    Exact,
    NotOlderThan,
}

impl GetOptions {
    pub fn parse(query: &Query) -> Result<Self> {
        Ok(Self { resource_version: resource_version(query)? })
    }
}

impl ListOptions {
    pub fn parse(query: &Query, is_watch: bool) -> Result<Self> {
        let positive = |name| Ok::<_, Status>(query.integer(name)?.filter(|&number| number > 0).map(i64::unsigned_abs));
        let mut options = Self {
            labels: LabelSelector::parse(query.text("labelSelector")).map_err(Status::bad_request)?,
            fields: FieldSelector::parse(query.text("fieldSelector")).map_err(Status::bad_request)?,
            shards: ShardSelector::parse(query.text("shardSelector")).map_err(Status::bad_request)?,
            resource_version: None,
            version_match: match query.text("resourceVersionMatch") {
                "Exact" => Some(VersionMatch::Exact),
                "NotOlderThan" => Some(VersionMatch::NotOlderThan),
                _ => None,
            },
            limit: positive("limit")?.and_then(|limit| limit.try_into().ok()),
            continue_token: query.get("continue").filter(|token| !token.is_empty()).map(String::from),
            timeout: positive("timeoutSeconds")?.map(Duration::from_secs),
            allow_bookmarks: query.flag("allowWatchBookmarks").unwrap_or_default(),
            send_initial_events: query.flag("sendInitialEvents"),
        };
        refuse("ListOptions", &options.contradictions(query, is_watch))?;
        options.resource_version = resource_version(query)?;
        Ok(options)
    }

    fn contradictions(&self, query: &Query, is_watch: bool) -> Vec<FieldError> {
        const MATCH: &str = "resourceVersionMatch";
        let (matching, version) = (query.text(MATCH), query.text("resourceVersion"));
        let (is_matching, is_streaming) = (!matching.is_empty(), self.send_initial_events.is_some());
        let rules = [
            (is_matching && self.continue_token.is_some(), MATCH, "is forbidden when continue is provided"),
            (
                is_watch && is_streaming && matching != "NotOlderThan",
                MATCH,
                "must be NotOlderThan with sendInitialEvents",
            ),
            (
                is_watch && is_matching && !is_streaming,
                MATCH,
                "is forbidden for watch unless sendInitialEvents is provided",
            ),
            (!is_watch && is_matching && version.is_empty(), MATCH, "is forbidden unless resourceVersion is provided"),
            (!is_watch && matching == "Exact" && version == "0", MATCH, "may not be Exact for resourceVersion \"0\""),
            (!is_watch && is_streaming, "sendInitialEvents", "is forbidden for list"),
        ];
        let broken = rules.into_iter().filter(|(is_broken, ..)| *is_broken);
        let mut errors: Vec<_> = broken
            .map(|(_, field, why)| FieldError::new(Fault::Forbidden, field, format_args!("{field} {why}")))
            .collect();
        let supported: &[&str] = if is_watch { &["NotOlderThan"] } else { &["Exact", "NotOlderThan"] };
        if is_matching && !supported.contains(&matching) {
            errors.push(FieldError::not_supported(MATCH, matching, supported));
        }
        errors
    }
}

fn resource_version(query: &Query) -> Result<Option<Revision>> {
    let invalid = |text| Status::bad_request(format_args!("invalid resource version: {text:?} is not a whole number"));
    let text = query.get("resourceVersion").filter(|text| !text.is_empty());
    text.map(|text| text.parse().map_err(|_| invalid(text))).transpose()
}
