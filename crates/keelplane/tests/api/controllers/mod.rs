//! What the controllers do.

mod selection;
