//! The core group, `v1`.

mod config_data;
pub(crate) mod config_map;
pub(crate) mod event;
pub(crate) mod namespace;
pub(crate) mod secret;
pub(crate) mod service_account;
