//! Which files are no part of a change.

use std::collections::BTreeSet;

use glob::{MatchOptions, Pattern};

use crate::error::{Result, refuse};
use crate::wit::{Scope, TouchedFile, Withholding};

const SECRET_FILES: &[&str] = &[
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".htpasswd",
    ".dev.vars",
    "credentials.json",
    "secrets.json",
    "secrets.yml",
    "secrets.yaml",
    "secrets.toml",
    "service-account.json",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];
const SECRET_SUFFIXES: &[&str] =
    &[".env", ".pem", ".key", ".p12", ".pfx", ".p8", ".ppk", ".jks", ".keystore", ".tfvars", ".tfstate"];
const TEMPLATE_SUFFIXES: &[&str] = &[".example", ".sample", ".template", ".dist"];

/// It says what is excluded, so it cannot exclude itself.
const CONFIGURATION: &str = ".review-budget.toml";

/// Matching recurses once for each wildcard, and backtracks.
const WILDCARDS_MAX: usize = 12;

pub fn withhold(scope: &Scope, files: &[TouchedFile]) -> Vec<Withholding> {
    let excluded: Vec<_> = scope.exclude.iter().filter_map(|text| Exclusion::parse(text).ok()).collect();
    let byproducts: BTreeSet<_> = scope.byproducts.iter().map(String::as_str).collect();
    let judge = |file: &TouchedFile| {
        if scope.reserved.iter().any(|own| with_parents(&file.path).any(|path| path == own)) {
            Withholding::Silent
        } else if (file.path != CONFIGURATION && excluded.iter().any(|exclusion| exclusion.covers(&file.path)))
            || (file.added
                && (looks_secret(&file.path) || with_parents(&file.path).any(|path| byproducts.contains(path))))
        {
            Withholding::Named
        } else {
            Withholding::Included
        }
    };
    files.iter().map(judge).collect()
}

pub fn looks_secret(path: &str) -> bool {
    let name = basename(path).to_ascii_lowercase();
    let ends_with_any = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    let is_env = name.starts_with(".env.") || name.starts_with(".env-") || name.starts_with(".env_");
    // With no extension and in an ordinary folder, that name is a program's.
    let is_store = name == "credentials" && !path.contains("bin/") && !path.contains("scripts/");
    is_store
        || SECRET_FILES.contains(&name.as_str())
        || ends_with_any(SECRET_SUFFIXES)
        || (is_env && !ends_with_any(TEMPLATE_SUFFIXES))
}

/// Whether a relative path stays below the folder that it starts from.
pub fn stays_inside(path: &str) -> bool {
    !path.is_empty() && !path.starts_with('/') && !path.split(['/', '\\']).any(|part| part == "..")
}

fn basename(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn with_parents(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at]).chain([path])
}

/// A pattern as in `.gitignore`: one with an inner slash starts at the root, any other matches a
/// name at any depth, and a folder takes its contents along.
pub struct Exclusion {
    pattern: Pattern,
    anchored: bool,
}

impl Exclusion {
    pub fn parse(text: &str) -> Result<Self> {
        if text.starts_with('!') || text.matches('*').count() > WILDCARDS_MAX {
            refuse!(ConfigurationInvalid, "the exclude pattern `{text}` is negated or has too many wildcards");
        }
        let path = text.trim_end_matches('/');
        match Pattern::new(path.trim_start_matches("./").trim_start_matches('/')) {
            Ok(pattern) => Ok(Self { pattern, anchored: path.contains('/') }),
            Err(error) => refuse!(ConfigurationInvalid, "the exclude pattern `{text}` is not valid: {}", error.msg),
        }
    }

    fn covers(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        with_parents(path)
            .any(|path| self.pattern.matches_with(if self.anchored { path } else { basename(path) }, options))
    }
}
