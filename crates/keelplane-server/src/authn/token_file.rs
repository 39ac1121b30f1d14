//! Static tokens, from a file of lines like `token,name,uid,"group,other group"`.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Arc;

use keelplane_registry::{StaticTokens, User};
use ring::digest::{SHA256, digest};

/// The users of a token file. It is keyed by digest, so the time that a look-up takes says nothing about a token.
#[derive(Default)]
pub struct TokenFile(HashMap<Box<[u8]>, Arc<User>>);

/// What is wrong with a token file. It never quotes the file.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line} {problem}")]
pub struct TokenFileError {
    line: usize,
    problem: &'static str,
}

impl StaticTokens for TokenFile {
    fn user(&self, token: &[u8]) -> Option<Arc<User>> {
        self.0.get(digest(&SHA256, token).as_ref()).cloned()
    }
}

impl FromStr for TokenFile {
    type Err = TokenFileError;

    fn from_str(text: &str) -> Result<Self, TokenFileError> {
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        let mut users = HashMap::new();
        for (line, text) in (1..).zip(lines.map(str::trim)) {
            if text.is_empty() || text.starts_with('#') {
                continue;
            }
            let fail = |problem| TokenFileError { line, problem };
            let columns = columns(text).ok_or_else(|| fail("has a quote that is not closed"))?;
            let [token, name, uid, rest @ ..] = columns.as_slice() else {
                return Err(fail("needs three columns: token, user name and user uid"));
            };
            if token.is_empty() {
                tracing::warn!(line, "the token file has an empty token, which is skipped");
                continue;
            }
            if rest.iter().skip(1).any(|column| !column.is_empty()) {
                tracing::warn!(line, "the token file has a fifth column, which is ignored: put the groups in quotes");
            }
            let groups = rest.iter().take(1).flat_map(|list| list.split(',')).map(str::trim);
            let user = Arc::new(User::authenticated(name, uid, groups.filter(|group| !group.is_empty())));
            if users.insert(digest(&SHA256, token.as_bytes()).as_ref().into(), user).is_some() {
                tracing::warn!(line, "the token file repeats a token, and this line wins");
            }
        }
        Ok(Self(users))
    }
}

/// Splits a line at the commas outside quotes. `None` if a quote is left open.
fn columns(line: &str) -> Option<Vec<String>> {
    let mut quoted = false;
    let columns = line.split(|character| {
        quoted ^= character == '"';
        character == ',' && !quoted
    });
    let columns = columns.map(|column| unquote(column.trim())).collect();
    (!quoted).then_some(columns)
}

fn unquote(column: &str) -> String {
    let inside = column.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.map_or_else(|| column.to_owned(), |inside| inside.replace("\"\"", "\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(file: &str, token: &str) -> Option<String> {
        let user = file.parse::<TokenFile>().unwrap().user(token.as_bytes())?;
        Some(format!("{}/{}/{}", user.name, user.uid, user.groups.join("+")))
    }

    #[test]
    fn files_read_alike_however_they_were_saved() {
        for file in [
            "t,ann,7,\"a,b\"",
            "\u{feff}t,ann,7,\"a,b\"\r\n",
            "\n# token,user,uid\n\nt,ann,7,\"a,b\"\n  \n",
            "u,bob,8,c\rt,ann,7,\"a,b\"\r",
            " t , ann , 7 , \"a, b\" ",
            "\"t\",\"ann\",\"7\",\"a,b\",,",
            "t,old,1\n,nobody,2\nt,ann,7,\"a,b\"",
        ] {
            assert_eq!(describe(file, "t").unwrap(), "ann/7/a+b+system:authenticated", "{file:?}");
        }
    }

    #[test]
    fn only_what_is_written_is_granted() {
        assert_eq!(describe("t,ann,7", "t").unwrap(), "ann/7/system:authenticated");
        assert_eq!(describe("t,ann,7,a,system:masters", "t").unwrap(), "ann/7/a+system:authenticated");
        assert_eq!(describe("t,\"a \"\"b\"\"\",7", "t").unwrap(), "a \"b\"/7/system:authenticated");
        assert_eq!(describe("#t,ann,7", "#t"), None);
        assert_eq!(describe(",ann,7", ""), None);
    }

    #[test]
    fn errors_give_the_line_and_not_its_text() {
        let error = |file: &str| file.parse::<TokenFile>().err().unwrap().to_string();
        assert_eq!(error("t,ann,7\r\n\r\nsecret,bob"), "line 3 needs three columns: token, user name and user uid");
        assert_eq!(error("t,ann,7,\"a,b\nsecret,bob,8"), "line 1 has a quote that is not closed");
    }
}
