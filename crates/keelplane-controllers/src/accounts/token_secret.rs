//! Secrets of the type `kubernetes.io/service-account-token`: filled in for their account, and deleted without one.

use base64::prelude::{BASE64_STANDARD, Engine};
use keelplane_object::{Meta, Text, Value};
use keelplane_registry::{Api, Result, User};
use keelplane_store::{Key, Record};

use crate::{
    client::{Client, Identity, SECRETS, SERVICE_ACCOUNTS},
    runner::{Controller, Next, Source},
};

const TYPE: &str = "kubernetes.io/service-account-token";
const ACCOUNT: &str = "kubernetes.io/service-account.name";
const ACCOUNT_UID: &str = "kubernetes.io/service-account.uid";

pub(crate) struct TokenSecrets {
    client: Client,
    /// In base64, as a Secret holds it.
    authority: String,
}

/// A Secret, and the account that it says it is for, which a deleted Secret could no longer tell.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Token {
    secret: Key,
    account: Text,
    /// Empty for any account of that name.
    account_uid: Text,
}

impl Token {
    fn of(secret: &Record) -> Option<Self> {
        let read = || {
            let whole = SECRETS.parse(secret).unwrap_or_default();
            let [account, account_uid] = [ACCOUNT, ACCOUNT_UID].map(|it| whole.annotation(it).unwrap_or("").into());
            Self { secret: secret.key(), account, account_uid }
        };
        (secret.field("type") == Some(TYPE)).then(|| Self::clone(&secret.view(read)))
    }
}

impl TokenSecrets {
    /// It has no ServiceAccount in Kubernetes, where the others' tokens once came from it.
    pub(crate) fn identity() -> Identity {
        let user = User::named("system:kube-controller-manager", "", vec![User::AUTHENTICATED.into()]);
        Identity { user, manager: "kube-controller-manager", component: "tokens-controller" }
    }

    pub(crate) fn new(client: Client, pem: &str) -> Self {
        Self { client, authority: BASE64_STANDARD.encode(pem) }
    }

    /// The Secret with what it lacks, or `None` if it lacks nothing.
    fn filled(&self, secret: &Value, account: &Value) -> Result<Option<Value>> {
        let mut filled = secret.clone();
        let data = filled.object_mut("data");
        data.set("ca.crt", self.authority.as_str());
        if data["namespace"].text().is_empty() {
            data.set("namespace", BASE64_STANDARD.encode(secret.namespace()));
        }
        if data["token"].text().is_empty() {
            data.set("token", BASE64_STANDARD.encode(self.client.api.secret_token(account, secret.name())?));
        }
        if *data == secret["data"] {
            return Ok(None);
        }
        filled.metadata_mut().object_mut("annotations").set(ACCOUNT_UID, account.uid());
        Ok(Some(filled))
    }
}

impl Controller for TokenSecrets {
    const NAME: &str = "serviceaccount-token";
    type Key = Token;

    fn sources(&self, _: &Api) -> Vec<Source<Token>> {
        let client = self.client.clone();
        let tokens_of = move |account: &Record| {
            let secrets = client.snapshot(SECRETS);
            let candidates =
                secrets.range_having(Some(account.namespace()), None, [("type", TYPE)].into_iter().collect());
            Vec::from_iter(candidates.filter_map(|it| Token::of(it)).filter(|token| token.account == account.name()))
        };
        vec![Source::new(SECRETS.collection, Token::of), Source::new(SERVICE_ACCOUNTS.collection, tokens_of)]
    }

    async fn reconcile(&self, _: &Api, token: &Token) -> Result<Next> {
        let client = &self.client;
        // In this order, an account that was made before its Secret is never missed.
        let secret = client.record(SECRETS, &token.secret);
        let account = client.get(SERVICE_ACCOUNTS, &Key::new(token.secret.namespace(), &token.account))?;
        let account = account.filter(|account| token.account_uid.is_empty() || token.account_uid == account.uid());
        match (secret, account) {
            // It has been edited since, and has another key now.
            (Some(secret), _) if Token::of(&secret).as_ref() != Some(token) => {}
            (Some(secret), Some(account)) => {
                if let Some(filled) = self.filled(&SECRETS.parse(&secret)?, &account)? {
                    client.update(SECRETS, filled).await?;
                }
            }
            (Some(secret), None) => client.delete(SECRETS, &secret).await?,
            (None, Some(mut account)) => {
                let is_listed = |reference: &Value| reference["name"] == token.secret.name();
                if account["secrets"].items().iter().any(is_listed) {
                    account.array_mut("secrets").retain(|reference| !is_listed(reference));
                    client.update(SERVICE_ACCOUNTS, account).await?;
                }
            }
            (None, None) => {}
        }
        Ok(Next::OnChange)
    }
}
