//! Structural schemas and the codecs that they drive.
