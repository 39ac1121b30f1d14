//! Keelplane's revisioned, watchable object store.
