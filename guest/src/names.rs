//! One spelling for each plan and project.

use std::collections::BTreeSet;

use crate::error::{Result, refuse};
use crate::text::{sha256, slug};
use crate::wit::{CommitRange, PlanKind, PlanName, SelectedWork, Selection};

const NAME_CHARS_MAX: usize = 64;
const HASH_DIGITS: usize = 10;
const PLAN_DIGITS_MAX: usize = 40;

fn is_id_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-')
}

/// Whether the text may be a run family, an attempt id or a finding's id.
pub fn is_identifier(text: &str) -> bool {
    text.len() <= 80 && text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(is_id_char)
}

pub fn is_pipeline_id(text: &str) -> bool {
    (1..=160).contains(&text.len()) && text.chars().all(is_id_char)
}

pub fn plan_id(text: &str) -> Result<PlanName> {
    let lower = text.trim().to_ascii_lowercase();
    let (name, place) = match lower.rsplit_once('+').map(|(name, place)| (name, place.parse())) {
        Some((name, Ok(place @ 1..))) => (name, Some(place)),
        _ => (lower.as_str(), None),
    };
    let (prefixed, rest) = name.strip_prefix("plan-").map_or((false, name), |rest| (true, rest));
    let tail = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &rest[..rest.len() - tail.len()];
    let number = || format!("plan-{:0>3}", digits.trim_start_matches('0'));

    let first = if name.is_empty() || digits.len() > PLAN_DIGITS_MAX {
        refuse!(IdentityInvalid, "`{text}` is not a plan id: use a number of up to 40 digits, or a name");
    } else if !digits.is_empty() && (prefixed || tail.is_empty()) {
        number()
    } else if !digits.is_empty() && tail.starts_with(['-', '_', '.', ' ']) {
        refuse!(
            IdentityInvalid,
            "the plan id `{name}` is ambiguous: write `{}` for the numbered plan, or `story-{name}` for a plan of its own",
            number()
        );
    } else {
        if readable(name) == name { name.to_owned() } else { hashed(name, "named-") }
    };
    Ok(PlanName { first, place })
}

pub fn branch_plan(branch: &str) -> String {
    let name = format!("branch-{branch}");
    let is_hash = |last: &str| last.len() == HASH_DIGITS && last.bytes().all(|byte| byte.is_ascii_hexdigit());
    // A branch may be named like another's hashed id.
    if readable(&name) == name && !name.rsplit('-').next().is_some_and(is_hash) { name } else { hashed(&name, "") }
}

/// Staged work has a plan for each commit that it is staged on, so a pre-commit hook starts afresh each time.
pub fn selection_plan(branch: Option<&str>, Selection { work, paths }: &Selection) -> String {
    let (kind, mut facts) = match work {
        // It is the same review on whichever branch it is given.
        SelectedWork::Owed(owed) => return hashed(&format!("{} {} {}", owed.entry, owed.plan, owed.gate), "owed-"),
        SelectedWork::Branch => ("path", Vec::new()),
        SelectedWork::Staged(commit) => ("staged", vec![commit.as_str()]),
        SelectedWork::Range(CommitRange { start, end }) => ("range", vec![start, end.as_deref().unwrap_or_default()]),
        SelectedWork::Backlog(backlog) => {
            let items: BTreeSet<_> = backlog.items.iter().map(|item| item.id.as_str()).collect();
            ("fix", items.into_iter().chain([backlog.last_commit.as_str()]).collect())
        }
    };
    let branch = branch.unwrap_or("detached");
    facts.extend(paths.iter().map(String::as_str).collect::<BTreeSet<_>>().into_iter().chain([branch]));
    let name = format!("{kind}-{:.40}", readable(branch));
    format!("{}-{}", name.trim_end_matches('-'), &sha256(facts.join("\0"))[..HASH_DIGITS])
}

/// The plan for the work of a person's agent on a detached HEAD. Each worktree has its own.
pub fn detached_plan(root: &str) -> String {
    format!("detached-{}", &sha256(root)[..HASH_DIGITS])
}

/// Whether `branch_plan` or `detached_plan` gave this id, or one that it follows.
pub fn is_checkouts_plan(id: &str) -> bool {
    id.starts_with("branch-") || id.starts_with("detached-")
}

pub fn plan_kind(id: &str) -> PlanKind {
    match id.split_once('-') {
        Some(("branch", _)) => PlanKind::Branch,
        Some(("staged", _)) => PlanKind::Staged,
        Some(("owed", _)) => PlanKind::Owed,
        _ => PlanKind::Other,
    }
}

/// Safe in a file name and in a git ref.
fn readable(name: &str) -> String {
    slug(&name.to_ascii_lowercase(), |c| c.is_ascii_alphanumeric() || c == '_', NAME_CHARS_MAX)
}

/// For a name that is not readable as it is, so that two names never meet. `plan_id` leaves the
/// result as it is.
fn hashed(name: &str, prefix: &str) -> String {
    let short: String = format!("{prefix}{}", readable(name)).chars().take(NAME_CHARS_MAX - HASH_DIGITS - 1).collect();
    format!("{}-{}", short.trim_end_matches('-'), &sha256(name)[..HASH_DIGITS])
}

pub fn successor_id(first: &str, place: u32) -> String {
    if place <= 1 { first.to_owned() } else { format!("{first}+{place}") }
}

/// The id under which rows count, however they spell the plan.
pub fn normal_plan(text: &str) -> Option<String> {
    plan_id(text).ok().map(|name| successor_id(&name.first, name.place.unwrap_or(1)))
}

pub fn project_key(path: &str) -> String {
    let basename = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let readable = slug(basename, is_id_char, NAME_CHARS_MAX);
    format!("{}-{}", if readable.is_empty() { "project" } else { &readable }, &sha256(path)[..12])
}

pub fn remote_name(url: &str) -> String {
    let url = url.trim();
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        // `host:path` is SSH, unless a slash comes first.
        None => url.split_once(':').filter(|(host, _)| !host.contains('/')).unwrap_or(("", url)),
    };
    let host = authority.rsplit('@').next().unwrap_or_default();
    // SSH and HTTPS reach one repository on different ports.
    let host = host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).map_or(host, |(host, _)| host);
    let path = path.trim_matches('/');
    let name = format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/'));
    if host.is_empty() { name } else { name.to_ascii_lowercase() }
}
