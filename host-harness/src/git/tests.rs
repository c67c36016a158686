//! Reading files, messages and differences from real repositories.

use std::process::Command;

use tempfile::TempDir;

use super::{REDIRECTING_VARIABLES, Repository, contents, diff, refs, tree};
use crate::wit::{ContentDiff, ContentPair, DiffRequest, FileSearch, FoundFile, Span};

fn repository(format: &str, script: &str) -> (TempDir, Repository) {
    let folder = tempfile::tempdir().unwrap();
    let start =
        format!("git init -qb main --object-format={format}; git config user.name A; git config user.email a@b");
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("{start}\n{script}")]).current_dir(&folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    REDIRECTING_VARIABLES.iter().for_each(|variable| _ = shell.env_remove(variable));
    assert!(shell.status().unwrap().success());
    let repository = Repository::containing(folder.path()).unwrap().unwrap();
    (folder, repository)
}

#[test]
fn files_are_found_in_any_letter_case_and_through_links_that_stay_inside() {
    let script =
        "mkdir -p a/b a/folder/x 'line\nbreak '; printf one > a/b/f; printf two > 'line\nbreak /F'; : > a/folder/x/f
        ln -s b/f a/near; ln -s ../../a/near a/b/up; ln -s a/b linked
        ln -s ../a/b/f out; ln -s /a/b/f absolute; ln -s loop loop; ln -s nothing dangling
        git add .; git update-index --add --cacheinfo 160000,$(git hash-object a/b/f),module
        git commit -qm Start; printf edited > a/b/f";
    let names =
        ["f", "near", "up", "folder", "out", "absolute", "loop", "dangling", "module"].map(String::from).to_vec();
    let folders =
        ["", "a", "a/b", "a/b/f", "line\nbreak ", "linked", "no", "module", "..", "/a"].map(Vec::from).to_vec();
    let wanted = [
        ("a/near", "one"),
        ("a/b/f", "one"),
        ("a/b/up", "one"),
        ("line\nbreak /F", "two"),
        ("linked/f", "one"),
        ("linked/up", "one"),
    ];
    for format in ["sha1", "sha256"] {
        let (_folder, repository) = repository(format, script);
        let find = |commit: &str| {
            tree::find(
                &repository,
                &FileSearch { commit: commit.into(), folders: folders.clone(), names: names.clone() },
            )
        };
        assert!(find("nothing").is_err() && find("HEAD\nHEAD").is_err());
        assert_eq!(
            find("HEAD").unwrap(),
            wanted.map(|(path, text)| FoundFile { path: path.into(), contents: text.into() })
        );
    }
}

#[test]
fn messages_are_the_latest_hundred_in_order_without_merges() {
    let script = "commit() { git commit -q --allow-empty \"$@\"; }
        commit -m Start; git tag start; for n in $(seq 100); do commit -m $n; done; git tag hundred
        git switch -qc side; commit -m Über -m 'Its body.'; git switch -q main; git merge -q --no-ff -m Merge side
        git notes add -m Note side; git config format.pretty oneline; git config log.showSignature true
        git config i18n.logOutputEncoding ISO-8859-1";
    let (_folder, repository) = repository("sha1", script);
    let since = |before: &str| refs::messages(&repository, &Span { before: before.into(), after: "main".into() });
    assert_eq!(since("hundred").unwrap(), ["Über\n\nIts body."]);
    let all = since("start").unwrap();
    assert_eq!((all.len(), &*all[0], &*all[98]), (100, "2", "100"));
    assert!(since("main").unwrap().is_empty() && since("nothing").is_err());
}

#[test]
fn each_comparison_gets_its_own_answer_even_after_one_that_failed() {
    let script = "mkdir lost; echo 1 > lost/f; seq 50 > old; git add .; git commit -qm Damaged; git tag damaged
        git rm -qr lost; git commit -qm Start; git tag start; git mv old ':new\n'; git commit -qm Move
        rm -f .git/objects/$(git rev-parse damaged:lost | sed 's|..|&/|')";
    for format in ["sha1", "sha256"] {
        let (_folder, repository) = repository(format, script);
        let new_paths = |before: &str| {
            let listed = diff::compare(&repository, &Span { before: before.into(), after: "main".into() }).unwrap();
            listed.map(|all| all.into_iter().map(|file| file.new.unwrap().path).collect::<Vec<_>>())
        };
        let moved = || Some(vec![b":new\n".to_vec()]);
        assert_eq!(
            ["start", "main", "nothing", "start", "damaged", "start"].map(new_paths),
            [moved(), Some(Vec::new()), None, moved(), None, moved()]
        );
    }
}

#[test]
fn each_diff_gets_its_own_hunks_even_after_one_that_failed() {
    let (_folder, repository) = repository("sha1", r"printf '\n\na' > blank; printf '\0\n' > binary; git add .");
    let id = |name: &str| repository.git(&["rev-parse", &format!(":{name}")]).line().unwrap();
    let added = |id: String, as_text| {
        let pairs = vec![ContentPair { old: None, new: Some(id), extension: String::new() }];
        contents::diff(&repository, &DiffRequest { pairs, as_text }).ok()
    };
    let hunks = |text: &str| Some(vec![ContentDiff::Hunks(text.into())]);
    let blank = hunks("@@ -0,0 +1,3 @@\n+\n+\n+a\n\\ No newline at end of file\n");
    assert_eq!(added(id("blank"), false), blank);
    assert_eq!(added(id("binary"), false), Some(vec![ContentDiff::Samples(vec![b"\0\n".into()])]));
    assert_eq!(added(id("binary"), true), hunks("@@ -0,0 +1 @@\n+\0\n"));
    assert_eq!(added("1".repeat(40), false), None);
    assert_eq!(added(id("blank"), false), blank);
}
