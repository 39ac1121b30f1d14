//! List.

use std::{borrow::Cow, sync::Arc};

use keelplane_kinds::Form;
use keelplane_object::{Reason, Status, Value, value};
use keelplane_store::{Key, Record, Revision, Snapshot};

use super::{failure, page_token::PageToken};
use crate::{Api, ListOptions, Request, Result, VersionMatch, selection::Selection};

/// One page of a list. Its items share their bytes with the store, so holding it costs a pointer for each.
pub struct Listing {
    pub items: Vec<Arc<Record>>,
    pub revision: Revision,
    continue_token: Option<String>,
    remaining: Option<usize>,
    shard_selector: Option<String>,
}

impl Listing {
    /// The list's `metadata`.
    pub fn metadata(&self) -> Value {
        let mut metadata = value!({"resourceVersion": self.revision.to_string()});
        metadata.set("continue", self.continue_token.as_ref());
        metadata.set("remainingItemCount", self.remaining);
        metadata.set("shardInfo", self.shard_selector.as_ref().map(|selector| value!({"selector": selector})));
        metadata
    }
}

impl Api {
    pub async fn list(&self, request: &Request, options: &ListOptions) -> Result<Listing> {
        let selection = Selection::new(request, options)?;
        if let Form::Health = request.kind().main.form {
            let components = self.components(request).await?.into_iter().filter(|each| selection.matches(each));
            return Ok(page(components.map(Cow::Owned), self.store().revision(), &selection, options));
        }
        let (snapshot, after) = match &options.continue_token {
            Some(token) => self.resume(request, options, PageToken::decode(token)?).await?,
            None => (self.first_snapshot(request, options).await?, None),
        };
        let matches = selection.scan(&request.resource, &snapshot, after.as_ref()).await?;
        let mut page = page(matches, snapshot.revision(), &selection, options);
        request.resource.present_all(&mut page.items).await?;
        Ok(page)
    }

    async fn first_snapshot(&self, request: &Request, options: &ListOptions) -> Result<Snapshot> {
        self.reach(options.resource_version).await?;
        // A paged list with a version and no resourceVersionMatch has always meant that exact version.
        let is_exact = options.version_match.map_or(options.limit.is_some(), |given| given == VersionMatch::Exact);
        match options.resource_version {
            Some(exact) if is_exact && exact != Revision::NONE => {
                request.resource.objects.snapshot_at(exact).map_err(failure::too_old)
            }
            _ => Ok(request.resource.objects.snapshot()),
        }
    }

    async fn resume(
        &self,
        request: &Request,
        options: &ListOptions,
        token: PageToken,
    ) -> Result<(Snapshot, Option<Key>)> {
        if options.resource_version.is_some_and(|given| given != Revision::NONE) {
            return Err(Status::bad_request("specifying resource version is not allowed when using continue"));
        }
        self.reach(Some(token.revision)).await?;
        let snapshot = match token.revision {
            Revision::NONE => request.resource.objects.snapshot(),
            revision => request.resource.objects.snapshot_at(revision).map_err(|_| expired(&token))?,
        };
        Ok((snapshot, Some(token.after)))
    }
}

fn page<'a>(
    mut matches: impl Iterator<Item = Cow<'a, Arc<Record>>>,
    revision: Revision,
    selection: &Selection,
    options: &ListOptions,
) -> Listing {
    // resourceVersion=0 asks for the cheapest answer, which Kubernetes gives in one piece.
    let limit = options.limit.filter(|_| options.resource_version != Some(Revision::NONE));
    let items: Vec<_> = matches.by_ref().take(limit.unwrap_or(usize::MAX)).map(Cow::into_owned).collect();
    let last_of_page = items.last().filter(|_| matches.next().is_some());
    Listing {
        continue_token: last_of_page.map(|last| PageToken { revision, after: last.key() }.encode()),
        remaining: (last_of_page.is_some() && selection.takes_all()).then(|| 1 + matches.count()),
        shard_selector: (!options.shards.is_empty()).then(|| options.shards.as_str().into()),
        items,
        revision,
    }
}

fn expired(token: &PageToken) -> Status {
    let message = "The provided continue parameter is too old to display a consistent list result. \
                   Start again without it, or go on in the newest state with the token in this answer.";
    let mut status = Status::new(Reason::Expired, message);
    status.continue_token = Some(PageToken { revision: Revision::NONE, after: token.after.clone() }.encode().into());
    status
}
