//! Checks the codecs against objects that Kubernetes wrote both as JSON and as protobuf.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use keelplane_object::{Value, json};
use keelplane_schema::{Format, SchemaRef, builtin, protobuf};

/// Checks every `GROUP.VERSION.KIND.json` in `folder` against the `.pb` file beside it.
pub(crate) fn check(folder: &Path) -> Result<()> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    ensure!(!files.is_empty(), "{} has no .json files", folder.display());

    let mut failed = 0;
    for file in &files {
        if let Err(error) = check_pair(file) {
            println!("{}: {error:#}", file.display());
            failed += 1;
        }
    }
    ensure!(failed == 0, "{failed} of {} pairs failed", files.len());
    println!("all {} pairs round-trip", files.len());
    Ok(())
}

fn check_pair(json_file: &Path) -> Result<()> {
    let text = fs::read(json_file)?;
    let wire = fs::read(json_file.with_extension("pb")).context("cannot read its .pb file")?;
    let envelope = protobuf::Envelope::parse(&wire)?;
    let schema = schema_of(json_file).context("its name is not the GROUP.VERSION.KIND of a built-in kind")?;

    let sent = json::parse(&text)?;
    // Raw JSON inside the object would keep the indentation, which its protobuf does not have.
    let from_json = schema.decode(Format::Json, &without_spacing(&text))?;
    ensure!(from_json.notices.is_empty(), "{:?}", from_json.notices);
    same("the JSON and its decoding", &sent, &json::parse(&json::to_vec(&from_json.value))?)?;
    same("the two decodings", &from_json.value, &schema.decode(Format::Protobuf, &wire)?.value)?;

    let (mut message, mut encoded) = (Vec::new(), Vec::new());
    protobuf::encode(&schema, &from_json.value, &mut message);
    protobuf::Envelope { message: &message, ..envelope }.write(&mut encoded);
    ensure!(encoded == wire, "the encodings differ from byte {}", common_prefix(&encoded, &wire));
    Ok(())
}

/// The file's name says which kind it holds. Its content need not: a WatchEvent has no `kind`.
fn schema_of(file: &Path) -> Option<SchemaRef> {
    let (group_version, kind) = file.file_stem()?.to_str()?.rsplit_once('.')?;
    match group_version.rsplit_once('.')? {
        ("core", version) => builtin::kind(version, kind),
        (group, version) => builtin::kind(&format!("{group}/{version}"), kind),
    }
}

/// JSON text without the white space between its tokens.
fn without_spacing(text: &[u8]) -> Vec<u8> {
    let (mut in_string, mut escaped) = (false, false);
    let is_kept = |byte: &u8| {
        in_string ^= *byte == b'"' && !escaped;
        escaped = *byte == b'\\' && !escaped;
        in_string || !byte.is_ascii_whitespace()
    };
    text.iter().copied().filter(is_kept).collect()
}

fn same(what: &str, left: &Value, right: &Value) -> Result<()> {
    let (left_text, right_text) = (json::to_vec(left), json::to_vec(right));
    let start = common_prefix(&left_text, &right_text).saturating_sub(60);
    let excerpt = |text: &[u8]| String::from_utf8_lossy(&text[start..text.len().min(start + 120)]).into_owned();
    ensure!(left == right, "{what} differ:\n  {}\n  {}", excerpt(&left_text), excerpt(&right_text));
    Ok(())
}

fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    left.iter().zip(right).take_while(|(a, b)| a == b).count()
}
