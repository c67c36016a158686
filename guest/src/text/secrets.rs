//! Masks credentials in text that agents wrote, and in the patches that they are shown.
//!
//! A mask never swallows a quote or half of an escape, so JSON stays JSON.

use std::collections::BTreeSet;

const MASK: &str = "[masked]";

/// A shorter value, such as `true`, would mask ordinary words.
const KNOWN_VALUE_BYTES_MIN: usize = 8;
const CUT_VALUE_BYTES_MIN: usize = 4;
const KEY_LINE_BYTES_MIN: usize = 32;
const PREFIXED_KEY_BYTES_MIN: usize = 16;

const SECRET_NAMES: &[&str] = &["key", "token", "secret", "password", "passwd", "credential", "credentials"];
/// How the names of variables end that may hold the path of a credential.
const PATH_NAMES: &[&str] = &["_file", "_path", "_dir", "_credentials"];
/// What starts a terminal's colour code, as it is and in JSON.
const COLOUR_STARTS: [&str; 2] = ["\u{1b}[", "\\u001b["];
/// How the lines around a private key end.
const PRIVATE_KEY: &str = "PRIVATE KEY-----";
const KEY_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "eyJ",
    "pypi-AgE",
];

#[derive(Default)]
pub struct Secrets {
    values: Vec<String>,
}

impl Secrets {
    /// Knows the values of the variables whose names say that they are credentials.
    pub fn of(environment: Vec<(String, String)>) -> Self {
        let is_secret = |(name, value): &(String, String)| {
            let name = name.to_ascii_lowercase();
            let is_named = |part: &str| SECRET_NAMES.contains(&part) || part.ends_with("password") || part == "apikey";
            // `GIT_CONFIG_KEY_0` names a setting, and a path is not what it points to.
            let is_path = value.starts_with('/') && PATH_NAMES.iter().any(|end| name.ends_with(end));
            let is_pointer = name.starts_with("git_config_") || is_path;
            name.split('_').any(is_named) && !is_pointer && value.len() >= KNOWN_VALUE_BYTES_MIN
        };
        let spellings = |(_, value): (String, String)| {
            let quoted = serde_json::Value::from(value.as_str()).to_string();
            let in_json = quoted[1..quoted.len() - 1].to_owned();
            BTreeSet::from([value, in_json])
        };
        Self { values: environment.into_iter().filter(is_secret).flat_map(spellings).collect() }
    }

    /// The known values that this text holds.
    pub fn values_in(&self, text: &str) -> Vec<String> {
        self.values.iter().filter(|value| text.contains(*value)).cloned().collect()
    }

    pub fn with(&self, values: &[String]) -> Self {
        let more = values.iter().filter(|value| value.len() >= KNOWN_VALUE_BYTES_MIN);
        Self { values: self.values.iter().chain(more).cloned().collect() }
    }

    /// Leaves these paths as they are, wherever they stand by themselves.
    pub fn mask_sparing(&self, text: &str, paths: &BTreeSet<String>) -> String {
        let is_path_char = |c: char| !c.is_whitespace() && !"\"'`()[]<>,;:".contains(c);
        if paths.is_empty() {
            return self.mask(text);
        } else if paths.contains(text) {
            return text.to_owned();
        }
        let (mut masked, mut pending) = (String::new(), String::new());
        for piece in text.split_inclusive(|c| !is_path_char(c)) {
            let word = piece.trim_end_matches(|c| !is_path_char(c)).trim_end_matches('.');
            if paths.contains(word) {
                masked.extend([&self.mask(&std::mem::take(&mut pending)), piece]);
            } else {
                pending.push_str(piece);
            }
        }
        masked + &self.mask(&pending)
    }

    pub fn mask(&self, text: &str) -> String {
        // A colour may start in the middle of a key. Text with no secret keeps its colours.
        let plain = COLOUR_STARTS.into_iter().fold(text.to_owned(), |text, start| without_colours(&text, start));
        let masked = self.values.iter().fold(mask_private_keys(&plain), |text, value| mask_value(&text, value));
        let masked = mask_words(&mask_url_passwords(&masked));
        if masked == plain { text.to_owned() } else { masked }
    }
}

/// Also where the text was cut short in the middle of the value.
fn mask_value(text: &str, value: &str) -> String {
    let mask_start = |piece: &str| {
        let before_cut = piece.strip_suffix('…')?;
        let starts = value.char_indices().rev().map(|(end, _)| &value[..end]);
        let kept =
            starts.filter(|start| start.len() >= CUT_VALUE_BYTES_MIN).find_map(|it| before_cut.strip_suffix(it))?;
        Some(format!("{kept}{MASK}…"))
    };
    let text = text.replace(value, MASK);
    text.split_inclusive('…').map(|piece| mask_start(piece).unwrap_or_else(|| piece.to_owned())).collect()
}

pub fn mask_code(text: &str) -> String {
    let as_patch: String = text.split_inclusive('\n').flat_map(|line| [" ", line]).collect();
    mask_keys_in_patch(&as_patch).split_inclusive('\n').map(|line| line.strip_prefix(' ').unwrap_or(line)).collect()
}

/// Masks only what is surely a key. A looser rule would hide code from its review.
pub fn mask_keys_in_patch(patch: &str) -> String {
    let holds = |sign: &&str| memchr::memmem::find(patch.as_bytes(), sign.as_bytes()).is_some();
    // Most patches have no sign of a key, and need not be read word by word.
    if !KEY_PREFIXES.iter().chain([&PRIVATE_KEY]).any(holds) {
        return patch.to_owned();
    }
    let is_base64 =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c));
    let mut masked = String::with_capacity(patch.len());
    let mut in_private_key = false;
    let mut lines = patch.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let (mark, text) = line.split_at_checked(1).unwrap_or(("", line));
        // Source code may hold a key as one string on each line.
        let bare = text.trim_matches([' ', '\t', '\r', '\n', '"', '\'', ',', '+', '\\']).trim_end_matches("\\n");
        // Only its last line is short. Any other short word may be code.
        let is_last = in_private_key
            && lines.peek().is_some_and(|next| next.contains("-----END"))
            && masked.trim_end().ends_with(MASK);
        if in_private_key && is_base64(bare) && (bare.len() >= KEY_LINE_BYTES_MIN || is_last) {
            masked.extend([mark, MASK, "\n"]);
            continue;
        }
        // An encrypted key has a few headers and a blank line before its body.
        let is_preamble = bare.is_empty() || bare.starts_with("Proc-Type:") || bare.starts_with("DEK-Info:");
        in_private_key = (in_private_key && is_preamble) || (text.contains(PRIVATE_KEY) && !text.contains("-----END"));
        masked.extend([mark, &mask_issued_keys(&mask_private_keys(text))]);
    }
    masked
}

fn mask_issued_keys(text: &str) -> String {
    let is_key_char = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let mut masked = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(is_key_char) {
        let (gap, from_word) = rest.split_at(start);
        // Only these keys have dots. After any other, a dot starts code.
        let has_dots = from_word.starts_with("eyJ") || from_word.starts_with("ya29.");
        let end = from_word.find(|c| !(is_key_char(c) || (has_dots && c == '.'))).unwrap_or(from_word.len());
        let (word, after) = from_word.split_at(end);
        let has_long_run = || word.split(['_', '-', '.']).any(|run| run.len() >= PREFIXED_KEY_BYTES_MIN);
        let is_key = is_prefixed_key(word) && (has_long_run() || (word.len() >= 32 && looks_random(word)));
        masked.extend([gap, if is_key && !after.starts_with('(') { MASK } else { word }]);
        rest = after;
    }
    masked + rest
}

fn without_colours(text: &str, start: &str) -> String {
    let mut pieces = text.split(start);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |out, piece| {
        let after_code =
            piece.trim_start_matches(|c| matches!(c, '0'..='?')).strip_prefix(|c: char| c.is_ascii_alphabetic());
        // After a backslash it is source code that JSON quotes.
        match after_code {
            Some(rest) if !out.ends_with('\\') => out + rest,
            _ => out + start + piece,
        }
    })
}

fn mask_private_keys(mut text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    while let Some((before, after)) = text.split_once(PRIVATE_KEY) {
        out.push_str(before);
        out.push_str(PRIVATE_KEY);
        let body_end = after.find(|c: char| !(c.is_ascii_alphanumeric() || "+/=\\\r\n\t ".contains(c)));
        let body = after[..body_end.unwrap_or(after.len())].trim_end_matches('\\');
        // Prose that merely names the header has no long run of base64.
        let is_key = body.split([' ', '\n', '\\']).any(|run| run.len() >= KEY_LINE_BYTES_MIN);
        out.push_str(if is_key { MASK } else { body });
        text = &after[body.len()..];
    }
    out + text
}

fn mask_url_passwords(text: &str) -> String {
    let mask = |after_scheme: &str| {
        let authority = after_scheme.split(|c: char| c.is_whitespace() || "/\"'\\`".contains(c)).next()?;
        let (credentials, _) = authority.rsplit_once('@')?;
        let (user, _) = credentials.split_once(':')?;
        Some(format!("{user}:{MASK}{}", &after_scheme[credentials.len()..]))
    };
    let mut pieces = text.split("://");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |out, piece| out + "://" + mask(piece).as_deref().unwrap_or(piece))
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.+".contains(c)
}

fn mask_words(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut previous = "";
    let mut rest = text;
    while let Some(mut start) = rest.find(is_word_char) {
        // In JSON, the letter of `\n` is not the start of a word.
        start += usize::from(rest[..start].ends_with('\\'));
        let (gap, from_word) = rest.split_at(start);
        let is_value = introduces_secret(previous, gap);
        let in_word = |c| is_word_char(c) || (is_value && "/=!#$%^*@~".contains(c));
        let (word, after) = from_word.split_at(from_word.find(|c| !in_word(c)).unwrap_or(from_word.len()));
        let is_in_query = out.strip_suffix(previous).is_some_and(|before| before.ends_with(['?', '&'])) && gap == "=";
        out.push_str(gap);
        let is_secret = is_prefixed_key(word) || (is_value && (is_in_query || looks_random(word)));
        out.push_str(if is_secret { MASK } else { word });
        // In `KEY: str = "…"`, the name is two words before the value.
        let is_type = is_value && gap.trim() == ":" && after.trim_start_matches(' ').starts_with('=');
        (previous, rest) = (if is_type { previous } else { word }, after);
    }
    out + rest
}

fn is_prefixed_key(word: &str) -> bool {
    word.len() >= PREFIXED_KEY_BYTES_MIN && KEY_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

/// Whether `name` and what follows it, such as `password: `, lead up to a credential.
fn introduces_secret(name: &str, gap: &str) -> bool {
    let name = name.to_ascii_lowercase();
    // A bare `key` is usually a dictionary's.
    let is_named = || name != "key" && SECRET_NAMES.iter().any(|end| name.ends_with(end));
    match gap.trim_matches([' ', '"', '\'', '\\', '`']) {
        // After any other word and one space, a sentence goes on.
        _ if gap == " " => name == "bearer",
        "" => gap.starts_with(' ') && is_named(),
        sign => matches!(sign, "=" | ":" | ":=" | "=>") && is_named(),
    }
}

/// Tells `hunter2` from the next word of a sentence or the name of a variable.
fn looks_random(word: &str) -> bool {
    word.len() >= 6 && word.contains(|c: char| c.is_ascii_digit()) && word.contains(|c: char| c.is_ascii_alphabetic())
}
