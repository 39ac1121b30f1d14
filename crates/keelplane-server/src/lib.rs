//! Keelplane's HTTPS front end.
