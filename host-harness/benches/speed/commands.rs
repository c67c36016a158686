//! Whole processes of the command line, timed from outside.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::Bench;
use crate::measure::{elapsed_ms, exits, fsyncs_ms, median, medians, peak_mib, process_ms};
use crate::site::{self, APPROVAL, CLOSED_WITH_TBR, Site};
use crate::table::{self, Goal, Row};

/// Ours, as `strace -f -e fsync,fdatasync` counts them in one approving dispatch.
const FSYNCS_PER_DISPATCH: usize = 3;
const CHANGES_REQUESTED: i32 = 9;

const NODE_LOOP: &str = r#"
    let rest = "";
    process.stdin.setEncoding("utf8").on("data", (chunk) => {
        const lines = (rest + chunk).split("\n");
        rest = lines.pop();
        for (const line of lines) JSON.parse(line);
    });"#;

fn rejection(findings: usize) -> String {
    site::rejection((0..findings).map(|number| (format!("src/0/{number}.rs"), 11)))
}

fn step(site: &Site, plan: usize, step: &str) -> Command {
    site.cli(&format!("dispatch --plan {plan} --gate code-review --step {step}"))
}

/// The time of a plan's first review, which approves. Opening the plan is not timed.
fn first_review_ms(site: &Site, runs: usize) -> f64 {
    median(runs, |run| {
        exits(&mut site.cli(&format!("open --plan {}", run + 1)), 0);
        elapsed_ms(|| exits(&mut step(site, run + 1, "initial"), 0))
    })
}

fn git_status_ms(site: &Site, runs: usize) -> f64 {
    process_ms(runs, 0, || site.git("status --porcelain"))
}

/// Both plans wait for their last review. Ours is in a repository, as a user's is.
pub fn status(bench: &Bench) {
    let (site, runs) = (Site::repository(100, 5), bench.scaled(30));
    site.configure(&rejection(3), "", "");
    exits(&mut site.cli("open --plan 1"), 0);
    for (name, code) in
        [("initial", CHANGES_REQUESTED), ("correction1", 0), ("review1", CHANGES_REQUESTED), ("correction2", 0)]
    {
        exits(&mut step(&site, 1, name), code);
    }
    let ours = process_ms(runs, 0, || site.cli("status --plan 1"));
    let pidex = bench.pidex.as_ref().map(|pidex| {
        let site = Site::outside_git();
        pidex.prepare(site.folder(), 1);
        process_ms(runs, 0, || {
            let mut command = pidex.command("cold-status --dir");
            command.arg(site.folder());
            command
        })
    });
    table::times("`status` of an unfinished plan", ours, ("PIDEX", pidex), Goal::Faster(20.0));
    match peak_mib(&site.cli("status --plan 1")) {
        Some(ours) => table::line(["its peak memory", &format!("{ours:.1} MiB"), "", "", "none", ""]),
        None => table::unmeasured("its peak memory", "GNU time"),
    }
}

/// Claude Code's stream: each turn is a tool call and its result, of 1 to 16 KB.
fn agent_output(bytes: usize) -> String {
    let turn = |number: usize| {
        let (id, usage) = (format!("toolu_{number}"), json!({"input_tokens": 900, "output_tokens": 40}));
        let call = json!({"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": "src/totals.rs"}});
        let content = [json!({"type": "text", "text": "I will read the code that adds up the totals."}), call];
        let text = "    let total = orders.iter().map(|order| order[\"cents\"]).sum();\n".repeat(16 << (number % 5));
        let result = json!({"tool_use_id": id, "type": "tool_result", "content": text});
        format!(
            "{}\n{}\n",
            json!({"type": "assistant", "message": {"id": format!("msg_{number}"), "content": content, "usage": usage}}),
            json!({"type": "user", "message": {"role": "user", "content": [result]}}),
        )
    };
    let turns: String = (0..50).map(turn).collect();
    format!(
        "{}{}\n",
        turns.repeat(bytes / turns.len()),
        json!({"type": "result", "subtype": "success", "result": APPROVAL})
    )
}

pub fn classify(bench: &Bench) {
    let (site, megabytes, runs) = (Site::outside_git(), bench.scaled(200), bench.scaled(5));
    let path = site.write("output.jsonl", &agent_output(megabytes * 1_000_000));
    let fed = |mut command: Command| {
        command.stdin(File::open(&path).unwrap());
        command
    };
    let ours = || fed(site.cli("classify --format claude --exit-code 0"));
    let ending: Value = serde_json::from_slice(&exits(&mut ours(), 0).stdout).unwrap();
    assert_eq!(ending["class"], "completed");
    let node = which::which("node").ok().map(|node| {
        process_ms(runs, 0, || {
            let mut command = Command::new(&node);
            command.args(["--eval", NODE_LOOP]);
            fed(command)
        })
    });
    let work = format!("`classify` of {megabytes} MB");
    table::times(&work, process_ms(runs, 0, ours), ("Node's `JSON.parse`", node), Goal::Faster(2.0));
}

pub fn dispatch(bench: &Bench) {
    for (files, runs) in [(100, 30), (bench.scaled(100_000), 5)] {
        let (site, runs) = (Site::repository(files, 5), bench.scaled(runs));
        rustix::fs::sync();
        let own = first_review_ms(&site, runs) - process_ms(runs, 0, || site.reviewer());
        let (fsyncs, git) = (fsyncs_ms(FSYNCS_PER_DISPATCH), git_status_ms(&site, runs));
        let sum = format!("20 + fsyncs ({fsyncs:.1}) + 5 × `git status` ({git:.1})");
        let work = format!("the harness's time in a dispatch, {files} files");
        table::times(&work, own, (&sum, Some(20.0 + fsyncs + 5.0 * git)), Goal::Within(1.0));
    }
}

pub fn hook(bench: &Bench) {
    for files in [100, bench.scaled(10_000)] {
        let (site, runs) = (Site::repository(files, 5), bench.scaled(30));
        let input = site.write("stop.json", r#"{"prompt_id": "one", "stop_hook_active": false}"#);
        let stop = || exits(site.cli("hook").stdin(File::open(&input).unwrap()), 0).stdout;
        // Files that were written just now always count as changed.
        std::thread::sleep(bench.period());
        assert!(String::from_utf8_lossy(&stop()).contains("APPROVED"));
        let ours = median(runs, |_| elapsed_ms(|| assert!(stop().is_empty())));
        let git = git_status_ms(&site, runs);
        let limit = (&*format!("5 + 2 × `git status` ({git:.1})"), Some(5.0 + 2.0 * git));
        table::times(&format!("`hook` when nothing changed, {files} files"), ours, limit, Goal::Within(1.0));
    }
}

pub fn lanes(bench: &Bench) {
    let site = Site::repository(100, 5);
    site.configure(APPROVAL, &format!("sleep {}", bench.period().as_secs()), "secondary = ['two', 'three']");
    let alone = elapsed_ms(|| exits(&mut site.reviewer(), 0));
    let ours = first_review_ms(&site, bench.scaled(3));
    table::times("a primary and two secondary lanes", ours, ("one lane alone", Some(alone)), Goal::Within(1.05));
}

/// Usually, 10 files change and each review has 10 findings. Every plan spends its whole budget.
pub fn growth(bench: &Bench) {
    const COMMANDS: [&str; 4] = ["run --dry-run", "report --output -", "findings", "log --plan 1"];
    let times = |size: usize| {
        let site = Site::repository(10 * size, size);
        site.configure(&rejection(size), "", "");
        let run =
            |plan: usize| elapsed_ms(|| exits(&mut site.cli(&format!("run --plan {}", plan + 1)), CLOSED_WITH_TBR));
        let mut times = vec![median(bench.scaled(5), run)];
        times.extend(COMMANDS.map(|command| process_ms(bench.scaled(10), 0, || site.cli(command))));
        times.extend(extension_load_ms(&site, bench.scaled(10)));
        times
    };
    let size = bench.scaled(10);
    let (usual, large) = (times(size), times(10 * size));
    for (index, name) in ["`run`", "`run --dry-run`", "`report`", "`findings`", "`log`", "the Pi extension's load"]
        .into_iter()
        .enumerate()
    {
        let work = format!("{name}, {} changed files and findings a plan", 10 * size);
        match large.get(index) {
            Some(large) => table::times(&work, *large, (&format!("{size} of each"), Some(usual[index])), Goal::None),
            None => table::unmeasured(&work, "`npm ci && npm run build`"),
        }
    }
}

/// A clean review of a very large change, beside one of a tenth or an eighth of its size.
pub fn scale(bench: &Bench) {
    /// Their numbered diff all but fills a part of the default size.
    const LINES_PER_PART: usize = 4000;
    let of_files = |files: usize| {
        (format!("{files} changed files in {} folders", files / 2), Site::in_folders_of(2, files, files, 11))
    };
    let of_parts = |parts: usize| {
        let site = Site::in_folders_of(1, parts, parts, LINES_PER_PART);
        assert_eq!(site.forecast()["gates"][0]["parts"], parts);
        (format!("{parts} parts"), site)
    };
    let (files, parts) = (bench.scaled(1000), bench.scaled(4));
    grows_linearly(bench, 10.0, [files, 10 * files].map(of_files));
    grows_linearly(bench, 8.0, [parts, 8 * parts].map(of_parts));
}

fn grows_linearly(bench: &Bench, factor: f64, [(few, small), (many, large)]: [(String, Site); 2]) {
    let (sites, runs) = ([&small, &large], bench.scaled(5));
    sites.iter().for_each(|site| site.run_git(&["commit --quiet --all --message=Edit"]));
    Site::let_files_age();
    sites.iter().for_each(|site| site.run_git(&["update-index --refresh"]));
    let review = |site: &Site, run: usize| site.cli(&format!("run --plan {}", run + 1));
    let times = medians(runs, &sites, |site, run| elapsed_ms(|| exits(&mut review(site, run), 0)));
    table::times(&format!("a clean review of {many}"), times[1], (&few, Some(times[0])), Goal::Within(factor));
    match sites.map(|site| peak_mib(&review(site, runs + 1))) {
        [other, Some(ours)] => {
            Row { work: "its peak memory", unit: "MiB", ours, other: (&few, other), goal: Goal::Within(factor) }.print()
        }
        _ => table::unmeasured("its peak memory", "GNU time"),
    }
}

/// `None` unless the extension is built.
fn extension_load_ms(site: &Site, runs: usize) -> Option<f64> {
    let extension = Path::new(env!("CARGO_MANIFEST_DIR")).join("../pi-extension");
    if !extension.join("../sdk/dist").exists() {
        return None;
    }
    exits(&mut site.cli("run"), CLOSED_WITH_TBR);
    let load = |_| serde_json::from_slice(&exits(&mut site.node(&extension.join("time-load.ts")), 0).stdout).unwrap();
    Some(median(runs, load))
}
