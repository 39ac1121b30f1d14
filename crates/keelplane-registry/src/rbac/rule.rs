//! One rule of a role: what it allows, and whether other rules allow as much.

use keelplane_object::{Text, Value, value};

use crate::{Action, ResourceAction};

const ANY: &str = "*";

/// A `PolicyRule`. It applies either to resources or to URLs.
#[derive(Clone, Default)]
pub(crate) struct Rule {
    verbs: Box<[Text]>,
    groups: Box<[Text]>,
    resources: Box<[Text]>,
    /// Empty for every name. It has no wildcard.
    names: Box<[Text]>,
    urls: Box<[Text]>,
}

impl Rule {
    /// The rules of a Role or a ClusterRole.
    pub(crate) fn all_of(role: &Value) -> impl Iterator<Item = Self> {
        role["rules"].items().iter().map(|rule| {
            let [verbs, groups, resources, names, urls] =
                FIELDS.map(|field| rule[field].texts().map(Text::new).collect());
            Self { verbs, groups, resources, names, urls }
        })
    }

    /// The rules that leave nothing out.
    pub(crate) fn everything() -> [Self; 2] {
        let any = || Box::from([Text::const_new(ANY)]);
        [
            Self { verbs: any(), groups: any(), resources: any(), ..Self::default() },
            Self { verbs: any(), urls: any(), ..Self::default() },
        ]
    }

    pub(crate) fn to_value(&self) -> Value {
        let lists = [&self.verbs, &self.groups, &self.resources, &self.names, &self.urls];
        let filled = FIELDS.into_iter().zip(lists).filter(|(_, list)| !list.is_empty());
        Value::Object(filled.map(|(field, list)| (field, list.iter().collect::<Value>())).collect())
    }

    pub(crate) fn is_for_urls(&self) -> bool {
        !self.urls.is_empty()
    }

    pub(crate) fn allows(&self, action: &Action) -> bool {
        match *action {
            Action::Path { verb, path } => self.allows_url(verb, path),
            Action::Resource(ResourceAction { verb, group, resource, subresource, name, .. }) => {
                let subresource = Some(subresource).filter(|it| !it.is_empty());
                self.allows_resource(verb, group, resource, subresource) && self.allows_name(Some(name))
            }
        }
    }

    /// How many single rights it spells out, and so how much [`uncovered`] has to check.
    pub(crate) fn size(&self) -> usize {
        let targets = self.groups.len().saturating_mul(self.resources.len()).saturating_mul(self.names.len().max(1));
        targets.saturating_add(self.urls.len()).saturating_mul(self.verbs.len().max(1))
    }

    /// How many entries it has, and so how many comparisons it can take to check one right against it.
    pub(crate) fn length(&self) -> usize {
        [&self.verbs, &self.groups, &self.resources, &self.names, &self.urls].map(|list| list.len()).iter().sum()
    }

    fn allows_url(&self, verb: &str, path: &str) -> bool {
        let fits = |url: &Text| url == path || (url.ends_with(ANY) && path.starts_with(url.trim_end_matches(ANY)));
        lists(&self.verbs, verb) && self.urls.iter().any(fits)
    }

    fn allows_resource(&self, verb: &str, group: &str, resource: &str, subresource: Option<&str>) -> bool {
        let fits = |entry: &Text| match subresource {
            _ if entry == ANY => true,
            None => entry == resource,
            Some(subresource) => {
                let parent = entry.strip_suffix(subresource).and_then(|rest| rest.strip_suffix('/'));
                parent.is_some_and(|parent| parent == ANY || parent == resource)
            }
        };
        lists(&self.verbs, verb) && lists(&self.groups, group) && self.resources.iter().any(fits)
    }

    /// `None` asks for every name.
    fn allows_name(&self, name: Option<&str>) -> bool {
        self.names.is_empty() || self.names.iter().any(|each| Some(each.as_str()) == name)
    }

    /// Each single right that it spells out. A wildcard counts as one.
    fn rights(&self) -> impl Iterator<Item = Right<'_>> {
        let names = || self.names.iter().map(|name| Some(name.as_str())).chain(self.names.is_empty().then_some(None));
        let on_resources = self.groups.iter().flat_map(move |group| {
            self.resources
                .iter()
                .flat_map(move |resource| names().map(move |name| Target::Resource { group, resource, name }))
        });
        let targets = on_resources.chain(self.urls.iter().map(|url| Target::Url(url)));
        targets.flat_map(|target| self.verbs.iter().map(move |verb| Right { verb, target }))
    }

    /// A wildcard in `right` is plain text here, so only a wildcard covers it.
    fn covers(&self, right: Right) -> bool {
        match right.target {
            Target::Url(url) => self.allows_url(right.verb, url),
            Target::Resource { group, resource, name } => {
                let (resource, subresource) = resource.split_once('/').map_or((resource, None), |(a, b)| (a, Some(b)));
                self.allows_resource(right.verb, group, resource, subresource) && self.allows_name(name)
            }
        }
    }
}

/// The fields of a `PolicyRule`, in the order of [`Rule`]'s own.
const FIELDS: [&str; 5] = ["verbs", "apiGroups", "resources", "resourceNames", "nonResourceURLs"];

/// One verb on one thing.
#[derive(Clone, Copy)]
struct Right<'a> {
    verb: &'a str,
    target: Target<'a>,
}

#[derive(Clone, Copy)]
enum Target<'a> {
    Resource { group: &'a str, resource: &'a str, name: Option<&'a str> },
    Url(&'a str),
}

/// What `wanted` allows and `held` does not, as a `PolicyRule` for each single right.
pub(crate) fn uncovered<'a>(wanted: &'a [Rule], held: &'a [&Rule]) -> impl Iterator<Item = Value> {
    let missing = wanted.iter().flat_map(Rule::rights).filter(|&right| !held.iter().any(|rule| rule.covers(right)));
    missing.map(|Right { verb, target }| match target {
        Target::Url(url) => value!({"verbs": [verb], "nonResourceURLs": [url]}),
        Target::Resource { group, resource, name } => {
            let mut rule = value!({"verbs": [verb], "apiGroups": [group], "resources": [resource]});
            rule.set("resourceNames", name.map(|name| vec![name]));
            rule
        }
    })
}

fn lists(entries: &[Text], wanted: &str) -> bool {
    entries.iter().any(|entry| entry == wanted || entry == ANY)
}
