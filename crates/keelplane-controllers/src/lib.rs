//! Keelplane's controllers, and the runner that they share.
