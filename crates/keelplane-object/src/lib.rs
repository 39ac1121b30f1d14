//! The value type and vocabulary of Keelplane's API objects.
