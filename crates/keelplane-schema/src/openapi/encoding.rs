//! Documents as bytes.
//!
//! There is a v3 document for each API version, but one v2 document for all, which takes tens of megabytes with some
//! hundred custom kinds. So that is never one value or one buffer. Each API version is encoded by itself, as a
//! [`Chapter`], and the document is a list of [`Piece`]s that it shares with the chapters.

use std::{collections::BTreeMap, sync::Arc};

use keelplane_object::{Text, Value, json};

use super::gnostic::{
    v2::{self, Section},
    v3,
};
use crate::protobuf::Writer;

/// A run of a document's bytes.
pub type Piece = Arc<[u8]>;

/// How a document is spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Json,
    Protobuf,
}

/// What one API version adds to the v2 document.
pub struct Chapter {
    paths: Vec<(Text, Piece)>,
    definitions: Vec<(Text, Piece)>,
}

impl Encoding {
    /// A whole v3 document.
    pub fn v3(self, document: &Value) -> Piece {
        let mut out = Vec::new();
        match self {
            Self::Json => json::write(&mut out, document),
            Self::Protobuf => v3::DOCUMENT.write(document, &mut out),
        }
        out.into()
    }

    /// Encodes some of the v2 document's paths, and the definitions that they need.
    pub fn chapter(self, paths: &Value, definitions: &Value) -> Chapter {
        Chapter { paths: self.entries(&v2::PATHS, paths), definitions: self.entries(&v2::DEFINITIONS, definitions) }
    }

    /// The v2 document, from chapters in this encoding. `cover` has its other members, at least one.
    pub fn v2(self, cover: &Value, chapters: &[&Chapter]) -> Vec<Piece> {
        let mut opening = Vec::new();
        match self {
            Self::Json => {
                json::write(&mut opening, cover);
                opening.pop();
            }
            Self::Protobuf => v2::COVER.write(cover, &mut opening),
        }
        let mut pieces = vec![opening.into()];
        self.section(&v2::PATHS, chapters.iter().flat_map(|chapter| &chapter.paths), &mut pieces);
        self.section(&v2::DEFINITIONS, chapters.iter().flat_map(|chapter| &chapter.definitions), &mut pieces);
        pieces.extend((self == Self::Json).then(|| Piece::from(*b"}")));
        pieces
    }

    fn entries(self, section: &Section, object: &Value) -> Vec<(Text, Piece)> {
        let encode = |(name, value): (&Text, &Value)| {
            let mut out = Vec::new();
            match self {
                Self::Json => {
                    json::write_str(&mut out, name);
                    out.push(b':');
                    json::write(&mut out, value);
                }
                Self::Protobuf => section.entry.write_named(section.entry_number, name, value, &mut out),
            }
            (name.clone(), out.into())
        };
        object.entries().map(encode).collect()
    }

    /// Appends a section. An entry that several chapters have, such as ObjectMeta, is written once.
    fn section<'a>(self, section: &Section, entries: impl Iterator<Item = &'a (Text, Piece)>, out: &mut Vec<Piece>) {
        let entries: BTreeMap<_, _> = entries.map(|(name, piece)| (name, piece.clone())).collect();
        match self {
            Self::Json => {
                let comma = Piece::from(*b",");
                out.push(format!(",\"{}\":{{", section.key).as_bytes().into());
                out.extend(entries.into_values().flat_map(|piece| [comma.clone(), piece]).skip(1));
                out.push(Piece::from(*b"}"));
            }
            Self::Protobuf => {
                let mut header = Vec::new();
                header.header(section.number, entries.values().map(|piece| piece.len()).sum());
                out.push(header.into());
                out.extend(entries.into_values());
            }
        }
    }
}
