//! The configuration and the layout, in the component's terms.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Project;
use super::archive::Archive;
use super::config::{self, Config, Mode};
use super::layout::OWN_FOLDER;
use crate::error::Result;
use crate::sys::paths::resolved;
use crate::wit::{Configuration, Scope, Setting, SettingValue, Settings, Workspace};

/// The keys that the component reads. The others are about files and processes, and so are ours.
const COMPONENT_KEYS: [&str; 8] = ["gates", "base", "spec", "verify", "verify_timeout", "max_wait", "provider", "gate"];

pub fn for_session(project: &Project, may_launch: bool) -> Result<Settings> {
    let config = &project.config;
    let spec = config.spec.as_ref().map(|spec| project.config_file.folder.join(spec));
    let named = [&config.ledger, &config.archive].into_iter().flatten().map(PathBuf::from).chain(spec);
    named.map(|path| project.tree().join(path)).try_for_each(|path| project.refuse_foreign_link(&path))?;
    Ok(Settings {
        configured: configured(project, config),
        installed: if may_launch { installed_agents(project)? } else { Vec::new() },
        spec: project.options.spec.as_ref().map(|spec| project.relative(&resolved(&project.options.folder.join(spec)))),
        base: project.options.base.clone(),
        selection: project.selection.clone(),
        follows: project.options.follows.clone(),
        workspace: Some(Workspace {
            root: project.tree().to_string_lossy().into(),
            versioned: project.repository_with_commit().is_ok(),
            scope: scope(project),
            configuration: Configuration {
                paths: inside_tree(project, &project.config_file.deciding_paths),
                folder: project.config_file.folder.to_string_lossy().into(),
                borrowed: project.config_file.is_borrowed.then(|| config::FILE_NAME.to_owned()),
                digest: project.config_file.digest(),
                agreed: project.config_file.agreement(&project.state_for("agreed")).exists(),
            },
            ledger: project.relative(&project.ledger_path()),
            exchange: project.exchange_folder().to_string_lossy().into(),
            sandboxes: resolved(&project.sandboxes_folder()).to_string_lossy().into(),
            isolation: (config.mode() == Mode::HardenedPipeline).then(|| wrapper(project)),
            disposable: project.prepared_files().is_some(),
        }),
    })
}

pub fn installed_agents(project: &Project) -> Result<Vec<String>> {
    let names = project.policy.built_in_agents()?.into_iter().map(|agent| agent.name);
    Ok(names.filter(|name| which::which(name).is_ok()).collect())
}

pub fn configured(project: &Project, config: &Config) -> Vec<Setting> {
    let mut tables = json!(config);
    tables["spec"] = json!(
        config
            .spec
            .as_ref()
            .map(|spec| project.relative(&resolved(&project.tree().join(&project.config_file.folder).join(spec))))
    );
    COMPONENT_KEYS.into_iter().flat_map(|name| flattened(vec![name.to_owned()], tables[name].take())).collect()
}

fn flattened(key: Vec<String>, value: Value) -> Vec<Setting> {
    let value = match value {
        Value::Object(table) => {
            let below = |(name, value)| flattened([&key[..], &[name]].concat(), value);
            return table.into_iter().flat_map(below).collect();
        }
        Value::Null => None,
        Value::Bool(flag) => Some(SettingValue::Flag(flag)),
        Value::Number(number) => number.as_f64().map(SettingValue::Number),
        Value::String(text) => Some(SettingValue::Text(text)),
        list @ Value::Array(_) => serde_json::from_value(list).ok().map(SettingValue::Texts),
    };
    value.map(|value| Setting { key, value }).into_iter().collect()
}

/// The component fills in `{worktree}`, which differs for each job.
pub fn wrapper(project: &Project) -> Vec<String> {
    let (root, state) = (project.root().to_string_lossy(), project.state.to_string_lossy());
    project.config.wrapper.iter().map(|word| word.replace("{project}", &root).replace("{state}", &state)).collect()
}

pub fn scope(project: &Project) -> Scope {
    let archive = project.archive().folder;
    let archive =
        archive.strip_prefix(&project.location.root).map_or(archive.clone(), |inside| project.tree().join(inside));
    // Any folder but our own may hold other things as well.
    let archive = if !archive.starts_with(project.tree().join(OWN_FOLDER)) && !archive.is_file() {
        Archive::PARTS.map(|part| archive.join(part)).into()
    } else {
        vec![archive]
    };
    let own_folder = project.tree().join(OWN_FOLDER);
    let ignore_file = if own_folder.is_file() { own_folder } else { own_folder.join(".gitignore") };
    let own = [ignore_file, project.ledger_path(), project.state.clone(), project.work_folder()];
    let outer = project.config_file.outer.iter().map(|outer| (&outer.folder, &outer.patterns));
    let lists = outer.chain([(&project.config_file.folder, &project.config.exclude)]);
    Scope {
        exclude: lists.flat_map(|(folder, patterns)| patterns.iter().map(|line| from_root(folder, line))).collect(),
        reserved: inside_tree(project, &own),
        archive: inside_tree(project, &archive),
        byproducts: project.prepared_files().unwrap_or_default(),
    }
}

/// A line of a `.gitignore` in this folder, as the root's would have it.
fn from_root(folder: &Path, line: &str) -> String {
    if folder.as_os_str().is_empty() || line.starts_with('#') || line.trim().is_empty() {
        return line.to_owned();
    }
    let (negation, pattern) = line.strip_prefix('!').map_or(("", line), |pattern| ("!", pattern));
    let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
    let escaped = |c: char| if "*?[]\\".contains(c) { format!("\\{c}") } else { c.into() };
    let folder: String = folder.to_string_lossy().chars().map(escaped).collect();
    format!("{negation}/{folder}/{depth}{}", pattern.trim_start_matches("./").trim_start_matches('/'))
}

fn inside_tree(project: &Project, paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| project.relative(path)).filter(|path| !path.starts_with('/')).collect()
}
