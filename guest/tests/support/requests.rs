//! The settings and goals that the tests start from.

use review_budget_guest::wit::*;

use super::settings::{GateSettings, OnTimeout, Provider, Settings};

pub const SPEC: &str = "plan.md";
pub const LEDGER: &str = "deferred-work.md";
pub const NO_LIMITS: Limits = Limits { timeout_ms: None, stall_ms: None, turns: None, tokens: None, cost_usd: None };

/// One gate, whose reviewer and corrector are a command that can write files.
pub fn settings(on_timeout: OnTimeout, salvage_after: u32) -> Settings {
    let may_salvage = on_timeout == OnTimeout::SalvageIfDone;
    Settings {
        gates: vec![Gate::CodeReview],
        gate_settings: vec![GateSettings {
            gate: Gate::CodeReview,
            reviewer: Some("reviewer".to_owned()),
            corrector: Some("corrector".to_owned()),
            secondary: Vec::new(),
            adjudicator: None,
            limits: NO_LIMITS,
            on_timeout: Some(on_timeout),
            salvage_after: Some(salvage_after),
        }],
        providers: ["reviewer", "corrector"].map(provider).into(),
        installed: Vec::new(),
        verify: may_salvage.then(|| "make test".to_owned()).into_iter().collect(),
        verify_timeout_ms: None,
        max_wait_ms: None,
        spec: may_salvage.then(|| SPEC.to_owned()),
        base: None,
        default_spec: None,
        base_branch: None,
        more: Vec::new(),
        workspace: Some(Workspace {
            root: "/project".to_owned(),
            versioned: true,
            disposable: false,
            scope: Scope {
                exclude: Vec::new(),
                reserved: vec![LEDGER.to_owned()],
                archive: Vec::new(),
                byproducts: Vec::new(),
            },
            configuration: Configuration {
                paths: Vec::new(),
                folder: String::new(),
                borrowed: None,
                digest: String::new(),
                agreed: false,
            },
            ledger: LEDGER.to_owned(),
            exchange: "/exchange".to_owned(),
            sandboxes: "/sandboxes".into(),
            isolation: None,
        }),
    }
}

pub fn provider(name: &str) -> Provider {
    let name = name.to_owned();
    Provider { command: vec![name.clone()], name, args: Vec::new(), format: None, model: None, shell: false }
}

pub fn run() -> Goal {
    Goal::Run(Run {
        task: None,
        words: None,
        last_message: None,
        own_commits: Vec::new(),
        gates: Vec::new(),
        correction: Correction::Agent,
        succession: Succession::Never,
        occasion: None,
        done: false,
        reviewer: None,
        corrector: None,
        commit_fixes: false,
    })
}

pub fn run_with(adjust: impl FnOnce(&mut Run)) -> Goal {
    let mut goal = run();
    if let Goal::Run(run) = &mut goal {
        adjust(run);
    }
    goal
}

pub fn dispatch_with(step: Step, adjust: impl FnOnce(&mut Dispatch)) -> Goal {
    let mut goal = dispatch(step, None);
    if let Goal::Dispatch(dispatch) = &mut goal {
        adjust(dispatch);
    }
    goal
}

pub fn dispatch(step: Step, run_family: Option<&str>) -> Goal {
    Goal::Dispatch(Dispatch {
        gate: Gate::CodeReview,
        step,
        run_family: run_family.map(str::to_owned),
        correction: Correction::Agent,
        attempt_id: None,
        task: None,
        words: None,
        last_message: None,
        artifact: None,
        done: false,
    })
}

pub fn dismiss(findings: &[&str]) -> Goal {
    Goal::Dismiss(Dismiss {
        findings: findings.iter().map(|id| id.to_string()).collect(),
        reason: "It is meant so.".to_owned(),
    })
}

pub fn resume(hold_id: &str, confirmed: bool) -> Goal {
    Goal::Resume(Resume { hold_id: hold_id.to_owned(), confirmed, answer: None })
}
