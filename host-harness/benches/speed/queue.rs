//! A night's work, and the morning's view of it.

use crate::Bench;
use crate::measure::{elapsed_ms, exits, median, process_ms};
use crate::site::{APPROVAL, Site};
use crate::table::{self, Goal};

const JOBS: usize = 4;
const ROUNDS: usize = 4;

/// Its agents run in any worktree.
fn site_with_branches(site: Site, count: usize, first: &str) -> Site {
    let reviewer = site.write("reviewer", &format!("{first}\ncat >/dev/null\necho '{APPROVAL}'\n"));
    site.write(
        "app/.review-budget.toml",
        &format!("provider.one.command = ['sh', {reviewer:?}]\ngate.code-review.reviewer = 'one'\n"),
    );
    site.run_git(&["switch --force main"]);
    let commit = |number| {
        let text = format!("pub const STORY: usize = {number};\n").repeat(100);
        format!(
            "commit refs/heads/story-{number}\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 5\nStory\n\
             from refs/heads/main\nM 100644 inline story_{number}.rs\ndata {}\n{text}\n",
            text.len()
        )
    };
    let stream = std::fs::File::open(site.write("stories", &(0..count).map(commit).collect::<String>())).unwrap();
    exits(site.git("fast-import --quiet").stdin(stream), 0);
    site
}

pub fn night(bench: &Bench) {
    let (seconds, branches) = (bench.period().as_secs(), JOBS * ROUNDS);
    let measure = |name: &str, new_site: &dyn Fn() -> Site| {
        let with_branches = || site_with_branches(new_site(), branches, &format!("sleep {seconds}"));
        let site = with_branches();
        let rounds = ROUNDS as f64 * elapsed_ms(|| exits(&mut site.reviewer(), 0));
        let ours = median(1, |_| {
            let site = with_branches();
            elapsed_ms(|| exits(&mut site.cli(&format!("queue story-* --jobs {JOBS}")), 0))
        });
        let work = format!("{branches} branches of {name} at `--jobs {JOBS}`");
        table::times(&work, ours, ("four rounds of the agent alone", Some(rounds)), Goal::Within(1.1));
    };
    if bench.histories.is_empty() {
        measure("100 files", &|| Site::repository(100, 0));
    }
    for history in &bench.histories {
        measure(&history.name(), &|| history.latest(1).site());
    }
}

pub fn morning(bench: &Bench) {
    let time = |site: &Site| process_ms(bench.scaled(5), 0, || site.cli("status --all"));
    let [few, many] = [100, 1000].map(|count| {
        let site = site_with_branches(Site::repository(100, 0), bench.scaled(count), "");
        exits(&mut site.cli("queue story-* --jobs 2"), 0);
        (time(&site), site)
    });
    let work = "`status --all`, 1,000 approved plans, each on a branch of its own";
    table::times(work, many.0, ("100 plans", Some(few.0)), Goal::AtMost(1000.0));
    table::times("its growth", many.0, ("100 plans", Some(few.0)), Goal::Within(10.0));

    let site = many.1;
    let moved = bench.scaled(100);
    (0..moved).for_each(|number| site.run_git(&[&format!("branch --force story-{number} story-{}", number + 1)]));
    table::times(
        "the same, once 100 of the branches have changed",
        time(&site),
        ("none has", Some(many.0)),
        Goal::AtMost(1000.0),
    );

    let site = Site::repository(100, 1);
    for plan in 1..=bench.scaled(1000) {
        site.write("app/src/0/0.rs", &format!("pub const STORY: usize = {plan};\n"));
        exits(&mut site.cli(&format!("run --plan {plan}")), 0);
    }
    table::times(
        "1,000 plans on one branch, all but one stale",
        time(&site),
        ("on branches", Some(many.0)),
        Goal::AtMost(1000.0),
    );
}
