//! Resolves a location through the run's artifacts and base URIs.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use percent_encoding::percent_decode_str;

use crate::reply::Files;
use crate::reply::files::is_absolute;
use crate::text::clip;
use crate::text::json::Object;

/// A longer chain of bases is a cycle.
const BASES_MAX: usize = 16;
const URI_CHARS_MAX: usize = 2000;

pub struct Place {
    /// As `Files::tidy` spells it.
    pub path: String,
    /// `None` stands for the whole file.
    pub lines: Option<RangeInclusive<u32>>,
    pub snippet: String,
}

impl Place {
    pub fn whole_file(path: String) -> Self {
        Self { path, lines: None, snippet: String::new() }
    }

    pub fn line(&self) -> Option<u32> {
        self.lines.as_ref().map(|lines| *lines.start())
    }
}

#[derive(Default)]
struct Uri {
    reference: String,
    base: Option<String>,
}

impl Uri {
    fn new(location: &Object) -> Self {
        let base = location.get("uriBaseId").text().map(|id| clip(&id, URI_CHARS_MAX));
        Self { reference: clip(&location.text("uri"), URI_CHARS_MAX), base }
    }
}

pub struct Locations<'a> {
    files: &'a Files<'a>,
    bases: BTreeMap<String, Uri>,
    artifacts: Vec<Uri>,
}

impl<'a> Locations<'a> {
    pub fn new(run: &Object, files: &'a Files<'a>) -> Self {
        let bases = run.at("originalUriBaseIds");
        let bases =
            bases.members().iter().map(|(id, base)| (id.as_written(), Uri::new(&base.object().unwrap_or_default())));
        let artifacts = run.get("artifacts").items().into_iter().flatten();
        let artifacts = artifacts.map(|artifact| Uri::new(&artifact.object().unwrap_or_default().at("location")));
        Self { files, bases: bases.collect(), artifacts: artifacts.collect() }
    }

    /// `None` if the location names no file.
    pub fn place(&self, location: &Object) -> Option<Place> {
        let physical = location.at("physicalLocation");
        let region = physical.at("region");
        let first = region.get("startLine").read().filter(|line: &u32| *line > 0);
        Some(Place {
            lines: first.map(|first| first..=region.get("endLine").read().unwrap_or(first).max(first)),
            snippet: region.at("snippet").text("text").into_owned(),
            ..self.whole_file(&physical.at("artifactLocation"))?
        })
    }

    pub fn whole_file(&self, location: &Object) -> Option<Place> {
        let own = Uri::new(location);
        let listed = location.get("index").read().and_then(|index: usize| self.artifacts.get(index));
        let uri = match listed {
            Some(listed) if own.reference.is_empty() || (own.base.is_none() && own.reference == listed.reference) => {
                listed
            }
            _ => &own,
        };
        let resolved = self.resolved(uri);
        let path = if resolved.starts_with("file:") {
            resolved.as_str().into()
        } else {
            percent_decode_str(&resolved).decode_utf8_lossy()
        };
        (!uri.reference.is_empty()).then(|| Place::whole_file(self.files.tidy(&path)))
    }

    /// A base that the run does not define, or defines in a circle, leaves the URI relative.
    fn resolved(&self, uri: &Uri) -> String {
        let mut resolved = uri.reference.clone();
        let mut base = &uri.base;
        for _ in 0..BASES_MAX {
            let is_complete = resolved.starts_with("file:") || resolved.contains("://") || is_absolute(&resolved);
            match base.as_ref().and_then(|id| self.bases.get(id)) {
                Some(outer) if !is_complete => {
                    let slash = if outer.reference.is_empty() || outer.reference.ends_with('/') { "" } else { "/" };
                    resolved = format!("{}{slash}{resolved}", outer.reference);
                    base = &outer.base;
                }
                _ => return resolved,
            }
        }
        uri.reference.clone()
    }
}
