//! Settings, and the jobs that they lead to.

use crate::prelude::*;

fn built_in(name: &str) -> Provider {
    Provider { command: Vec::new(), ..provider(name) }
}

fn command_line(job: &Job) -> String {
    let own = job.environment.iter().filter(|(name, _)| !name.starts_with("REVIEW_BUDGET_") || name.ends_with("MODEL"));
    let words: Vec<_> = own.map(|(name, value)| format!("{name}={value}")).chain(job.command.iter().cloned()).collect();
    words.join(" ").replace(&job.token, "TOKEN")
}

/// The jobs of a review and its correction.
fn jobs(provider: Provider, adjust: fn(&mut Story)) -> [Job; 2] {
    let mut story = Story::new();
    (story.gate().reviewer, story.gate().corrector) = (Some(provider.name.clone()), None);
    story.settings().providers = vec![provider];
    adjust(&mut story);
    story.run([Disappoints, ABORTED]);
    [0, 1].map(|index| story.job(index).clone())
}

#[test]
fn a_built_in_reviewer_only_reads_and_a_corrector_gets_a_shell_only_if_asked() {
    let mut lines = Vec::new();
    for Agent { name, .. } in review_budget_guest::built_in() {
        let [reviewer, corrector] = jobs(built_in(&name), |_| {});
        let [same_reviewer, with_shell] = jobs(Provider { shell: true, ..built_in(&name) }, |_| {});
        assert_eq!(command_line(&same_reviewer), command_line(&reviewer));
        lines.extend([reviewer, corrector, with_shell].iter().map(command_line));
    }
    assert_snapshot!(lines.join("\n"), @r#"
    CLAUDE_CODE_DISABLE_ATTACHMENTS=1 CLAUDE_CODE_DISABLE_CLAUDE_MDS=1 CLAUDE_CODE_MAX_RETRIES=2 CLAUDE_CODE_NO_MODEL_FALLBACK=1 CLAUDECODE= claude -p --output-format stream-json --verbose --no-session-persistence --strict-mcp-config --settings {"disableAllHooks":true,"env":{"REVIEW_BUDGET_ROLE":"reviewer"},"permissions":{"deny":[]}} --permission-mode dontAsk --tools Read,Grep,Glob --setting-sources user,local
    CLAUDE_CODE_DISABLE_ATTACHMENTS=1 CLAUDE_CODE_DISABLE_CLAUDE_MDS=1 CLAUDE_CODE_MAX_RETRIES=2 CLAUDE_CODE_NO_MODEL_FALLBACK=1 CLAUDECODE= claude -p --output-format stream-json --verbose --no-session-persistence --strict-mcp-config --settings {"disableAllHooks":true,"env":{"REVIEW_BUDGET_ROLE":"corrector"},"permissions":{"deny":[]}} --permission-mode acceptEdits --tools Read,Grep,Glob,Edit,Write --setting-sources user,local
    CLAUDE_CODE_DISABLE_ATTACHMENTS=1 CLAUDE_CODE_DISABLE_CLAUDE_MDS=1 CLAUDE_CODE_MAX_RETRIES=2 CLAUDE_CODE_NO_MODEL_FALLBACK=1 CLAUDECODE= claude -p --output-format stream-json --verbose --no-session-persistence --strict-mcp-config --settings {"disableAllHooks":true,"env":{"REVIEW_BUDGET_ROLE":"corrector"},"permissions":{"deny":[]}} --permission-mode acceptEdits --tools Read,Grep,Glob,Edit,Write,Bash --allowedTools Bash --setting-sources user,local
    codex exec --json --ephemeral --skip-git-repo-check --ignore-rules -c features.unbounded_connection_retries=false -c features.hooks=false -c agents.enabled=false -c approval_policy="never" -c shell_environment_policy.set.REVIEW_BUDGET_ROLE="reviewer" -c projects={"/project"={trust_level="untrusted"}} -c project_doc_max_bytes=0 --sandbox read-only -
    codex exec --json --ephemeral --skip-git-repo-check --ignore-rules -c features.unbounded_connection_retries=false -c features.hooks=false -c agents.enabled=false -c approval_policy="never" -c shell_environment_policy.set.REVIEW_BUDGET_ROLE="corrector" -c projects={"/project"={trust_level="untrusted"}} -c project_doc_max_bytes=0 --sandbox workspace-write -
    codex exec --json --ephemeral --skip-git-repo-check --ignore-rules -c features.unbounded_connection_retries=false -c features.hooks=false -c agents.enabled=false -c approval_policy="never" -c shell_environment_policy.set.REVIEW_BUDGET_ROLE="corrector" -c projects={"/project"={trust_level="untrusted"}} -c project_doc_max_bytes=0 --sandbox danger-full-access -
    pi -p --mode json --no-session --no-approve --no-context-files --no-mcp --tools read,grep,find,ls
    pi -p --mode json --no-session --no-approve --no-context-files --no-mcp --tools read,grep,find,ls,edit,write
    pi -p --mode json --no-session --no-approve --no-context-files --no-mcp --tools read,grep,find,ls,edit,write,bash
    GEMINI_CLI_TRUST_WORKSPACE=false gemini --output-format stream-json --skip-trust --approval-mode default --admin-policy /exchange/TOKEN/policy.toml --session-file /exchange/TOKEN/session.jsonl
    GEMINI_CLI_TRUST_WORKSPACE=false gemini --output-format stream-json --skip-trust --approval-mode default --admin-policy /exchange/TOKEN/policy.toml --session-file /exchange/TOKEN/session.jsonl
    GEMINI_CLI_TRUST_WORKSPACE=false gemini --output-format stream-json --skip-trust --approval-mode default --admin-policy /exchange/TOKEN/policy.toml --session-file /exchange/TOKEN/session.jsonl
    OPENCODE_DISABLE_PROJECT_CONFIG=1 npm_config_fetch_retries=0 OPENCODE_CONFIG_CONTENT={"formatter":false,"lsp":false,"plugin":["/exchange/TOKEN/plugin.mjs"],"experimental":{"continue_loop_on_deny":true},"agent":{"review-budget":{"mode":"primary","permission":{"*_*":"deny","edit":"deny","bash":"deny","task":"deny","skill":"deny","webfetch":"deny","websearch":"deny","external_directory":"deny"}}}} opencode run --format json --title review-budget --print-logs --log-level ERROR --agent review-budget
    OPENCODE_DISABLE_PROJECT_CONFIG=1 npm_config_fetch_retries=0 OPENCODE_CONFIG_CONTENT={"formatter":false,"lsp":false,"plugin":["/exchange/TOKEN/plugin.mjs"],"experimental":{"continue_loop_on_deny":true},"agent":{"review-budget":{"mode":"primary","permission":{"*_*":"deny","edit":"allow","bash":"deny","task":"deny","skill":"deny","webfetch":"deny","websearch":"deny","external_directory":"deny"}}}} opencode run --format json --title review-budget --print-logs --log-level ERROR --agent review-budget
    OPENCODE_DISABLE_PROJECT_CONFIG=1 npm_config_fetch_retries=0 OPENCODE_CONFIG_CONTENT={"formatter":false,"lsp":false,"plugin":["/exchange/TOKEN/plugin.mjs"],"experimental":{"continue_loop_on_deny":true},"agent":{"review-budget":{"mode":"primary","permission":{"*_*":"deny","edit":"allow","bash":"allow","task":"deny","skill":"deny","webfetch":"deny","websearch":"deny","external_directory":"deny"}}}} opencode run --format json --title review-budget --print-logs --log-level ERROR --agent review-budget
    COPILOT_ALLOW_ALL=false GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS=false GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=false GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP=false sh /exchange/TOKEN/copilot.sh --output-format json --disable-builtin-mcps --no-remote-export --disallow-temp-dir --no-custom-instructions --available-tools view,glob,grep,rg
    COPILOT_ALLOW_ALL=false GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS=false GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=false GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP=false sh /exchange/TOKEN/copilot.sh --output-format json --disable-builtin-mcps --no-remote-export --disallow-temp-dir --no-custom-instructions --available-tools view,glob,grep,rg,create,edit,apply_patch --allow-tool write --deny-tool write(.git) --deny-tool write(.git/**)
    COPILOT_ALLOW_ALL=false GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS=false GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=false GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP=false sh /exchange/TOKEN/copilot.sh --output-format json --disable-builtin-mcps --no-remote-export --disallow-temp-dir --no-custom-instructions --available-tools view,glob,grep,rg,create,edit,apply_patch,bash,read_bash,stop_bash --allow-all
    QWEN_RUNTIME_DIR=/exchange/TOKEN qwen --input-format stream-json --output-format stream-json --safe-mode --approval-mode default --exclude-tools agent,artifact,ask_user_question,cron_create,cron_delete,cron_list,enter_plan_mode,enter_worktree,exit_plan_mode,exit_worktree,get_context_remaining,get_goal,list_agents,loop_wakeup,manage_memory,monitor,notebook_edit,prune_tool_result,read_mcp_resource,record_artifact,report_findings,search_memory,send_message,skill,task_stop,tool_call,tool_search,update_goal,web_fetch,workflow,zoom_image --exclude-tools edit,write_file,run_shell_command --resume 00000000-0000-4000-8000-000000000000
    QWEN_RUNTIME_DIR=/exchange/TOKEN qwen --input-format stream-json --output-format stream-json --safe-mode --approval-mode default --exclude-tools agent,artifact,ask_user_question,cron_create,cron_delete,cron_list,enter_plan_mode,enter_worktree,exit_plan_mode,exit_worktree,get_context_remaining,get_goal,list_agents,loop_wakeup,manage_memory,monitor,notebook_edit,prune_tool_result,read_mcp_resource,record_artifact,report_findings,search_memory,send_message,skill,task_stop,tool_call,tool_search,update_goal,web_fetch,workflow,zoom_image --allowed-tools Edit(./**) --exclude-tools Edit(./.git),Edit(./.git/**) --exclude-tools run_shell_command --resume 00000000-0000-4000-8000-000000000000
    QWEN_RUNTIME_DIR=/exchange/TOKEN qwen --input-format stream-json --output-format stream-json --safe-mode --approval-mode default --exclude-tools agent,artifact,ask_user_question,cron_create,cron_delete,cron_list,enter_plan_mode,enter_worktree,exit_plan_mode,exit_worktree,get_context_remaining,get_goal,list_agents,loop_wakeup,manage_memory,monitor,notebook_edit,prune_tool_result,read_mcp_resource,record_artifact,report_findings,search_memory,send_message,skill,task_stop,tool_call,tool_search,update_goal,web_fetch,workflow,zoom_image --allowed-tools edit,write_file,run_shell_command --resume 00000000-0000-4000-8000-000000000000
    "#);
}

#[test]
fn a_model_arguments_limits_and_an_attachment_reach_the_command_line() {
    let adjust = |story: &mut Story| {
        story.gate().limits = Limits { turns: Some(7), cost_usd: Some(1.5), ..NO_LIMITS };
        story.world.write(CODE, &"x".repeat(10_000));
    };
    let own = Provider { format: Some("codex".into()), ..provider("mine") };
    let lines =
        [built_in("claude"), built_in("codex"), built_in("gemini"), built_in("opencode"), own].map(|provider| {
            let [_, job] =
                jobs(Provider { model: Some("large".to_owned()), args: names(&["--more"]), ..provider }, adjust);
            assert!(job.fixed_model);
            command_line(&job)
        });
    assert_snapshot!(lines.join("\n"), @r#"
    CLAUDE_CODE_DISABLE_ATTACHMENTS=1 CLAUDE_CODE_DISABLE_CLAUDE_MDS=1 CLAUDE_CODE_MAX_RETRIES=2 CLAUDE_CODE_NO_MODEL_FALLBACK=1 CLAUDECODE= claude -p --output-format stream-json --verbose --no-session-persistence --strict-mcp-config --settings {"disableAllHooks":true,"env":{"REVIEW_BUDGET_ROLE":"corrector"},"permissions":{"deny":[]}} --permission-mode acceptEdits --tools Read,Grep,Glob,Edit,Write --setting-sources user,local --add-dir /exchange/TOKEN/shown --max-turns 7 --max-budget-usd 1.5 --model large --more
    codex exec --json --ephemeral --skip-git-repo-check --ignore-rules -c features.unbounded_connection_retries=false -c features.hooks=false -c agents.enabled=false -c approval_policy="never" -c shell_environment_policy.set.REVIEW_BUDGET_ROLE="corrector" -c projects={"/project"={trust_level="untrusted"}} -c project_doc_max_bytes=0 --sandbox workspace-write --model large --more -
    GEMINI_CLI_TRUST_WORKSPACE=false gemini --output-format stream-json --skip-trust --approval-mode default --admin-policy /exchange/TOKEN/policy.toml --session-file /exchange/TOKEN/session.jsonl --include-directories /exchange/TOKEN/shown --model large --more
    OPENCODE_DISABLE_PROJECT_CONFIG=1 npm_config_fetch_retries=0 OPENCODE_CONFIG_CONTENT={"formatter":false,"lsp":false,"plugin":["/exchange/TOKEN/plugin.mjs"],"experimental":{"continue_loop_on_deny":true},"agent":{"review-budget":{"mode":"primary","permission":{"*_*":"deny","edit":"allow","bash":"deny","task":"deny","skill":"deny","webfetch":"deny","websearch":"deny","external_directory":{"*":"deny","/exchange/TOKEN/shown/*":"allow"}}}}} opencode run --format json --title review-budget --print-logs --log-level ERROR --agent review-budget --model large --more
    REVIEW_BUDGET_MODEL=large mine --more
    "#);
}

/// The job's command line, and the files that it names.
fn launch(job: &Job) -> String {
    job.files
        .iter()
        .filter(|file| !file.path.ends_with(".jsonl"))
        .fold(command_line(job), |all, file| all + "\n" + &file.text)
}

fn verified(story: &mut Story) {
    story.settings().verify = names(&["make 'a(b)'", "lint *.py"]);
}

#[test]
fn only_a_corrector_without_a_shell_is_allowed_the_verify_commands() {
    for Agent { name, .. } in review_budget_guest::built_in() {
        let are_allowed = |shell| {
            let provider = Provider { shell, ..built_in(&name) };
            let (with, without) = (jobs(provider.clone(), verified), jobs(provider, |_| {}));
            [0, 1].map(|index| launch(&with[index]) != launch(&without[index]))
        };
        assert_eq!([false, true].map(are_allowed), [[false, name != "codex"], [false, false]], "{name}");
    }
}

#[test]
fn a_verify_command_is_spelled_exactly_or_left_out() {
    let corrector = |name| launch(&jobs(built_in(name), verified)[1]);
    let claude = corrector("claude");
    assert!(claude.contains(r#""allow":["Bash(make 'a\\(b\\)')"]"#) && !claude.contains("lint"), "{claude}");
    assert!(corrector("gemini").contains(r"argsPattern = '\x00\x22command\x22\x3a\x22lint \x2a\x2epy\x22\x00'"));
    assert!(corrector("copilot").contains(r#"*'\"command\":\"lint *.py\"'*)"#));
    assert!(corrector("qwen").contains(r#"in 'make '"'"'a(b)'"'"''|'lint *.py') ;;"#));
    for name in ["pi", "opencode"] {
        assert!(corrector(name).contains(r#"const ALLOWED = ["make 'a(b)'","lint *.py"];"#));
    }

    let [_, job] = jobs(built_in("claude"), |story| story.settings().verify = names(&["lint *", r"a\b", "a\nb"]));
    assert!(!launch(&job).contains("Bash"));
}

#[test]
fn a_worker_is_not_kept_from_the_projects_rules() {
    for (name, guard) in [("codex", "project_doc_max_bytes"), ("opencode", "plugin.mjs"), ("copilot", "--no-custom")] {
        let mut story = Story::new();
        let (task, provider) = ("Tidy up.".to_owned(), name.to_owned());
        let order = ExecOrder { task, provider, fallback: None, limits: NO_LIMITS, resume: None };
        story.world.exec(order, &mut |_: &Job| exits(0, "Done."));
        assert!(!command_line(story.job(0)).contains(guard));
    }
}

#[test]
fn a_job_knows_its_place_and_has_the_default_limits_of_its_format() {
    let [_, job] = jobs(provider("mine"), |_| {});
    let variables: Vec<_> = job.environment.iter().map(|(_, value)| value.as_str()).collect();
    assert_eq!(variables, ["corrector", "0", &job.token, PLAN, "", "code-review", "correction1"]);
    assert_eq!((job.token.len(), job.sandbox, job.fixed_model), (32, None, false));

    let limits = |timeout_ms, stall_ms| Limits { timeout_ms: Some(timeout_ms), stall_ms, ..NO_LIMITS };
    assert_eq!(job.limits, limits(1_800_000, None));
    assert_eq!(jobs(built_in("pi"), |_| {})[0].limits, limits(1_800_000, Some(600_000)));
    let given =
        |story: &mut Story| story.gate().limits = Limits { timeout_ms: Some(5), stall_ms: Some(0), ..NO_LIMITS };
    assert_eq!(jobs(built_in("pi"), given)[0].limits, limits(5, None));
}

#[test]
fn with_no_reviewer_named_the_first_usable_built_in_is_chosen() {
    let chosen = |installed: &[&str], providers: Vec<Provider>| {
        let mut story = Story::new();
        story.settings().gate_settings.clear();
        (story.settings().installed, story.settings().providers) = (names(installed), providers);
        story
            .attempt(run(), [])
            .map(|_| story.job(0).provider.clone())
            .map_err(|error| (error.code, story.world.rows.len()))
    };
    assert_eq!(chosen(&["gemini", "codex"], vec![built_in("claude"), provider("mine")]).unwrap(), "codex");
    assert_eq!(chosen(&["gemini"], vec![provider("PI")]).unwrap(), "pi");
    assert_eq!(chosen(&[], Vec::new()), Err((ErrorCode::NoAgent, 0)));
}

#[test]
fn a_tool_that_reviews_is_not_asked_to_correct() {
    let mut story = Story::new();
    (story.gate().reviewer, story.gate().corrector) = (Some("Reviewer".to_owned()), None);
    (story.settings().providers[0].format, story.settings().installed) = (Some("exit-code".into()), names(&["pi"]));
    story.run([exits(1, "")]);
    assert_eq!([0, 1].map(|index| &*story.job(index).provider), ["reviewer", "pi"]);
}

#[test]
fn settings_that_cannot_work_are_refused_before_anything_is_recorded() {
    let mistakes: [fn(&mut Story); 17] = [
        |story| story.settings().providers.push(provider("a b")),
        |story| story.settings().providers.push(provider("REVIEWER")),
        |story| story.settings().providers[0].command.clear(),
        |story| story.settings().providers[0].shell = true,
        |story| story.settings().providers[0].format = Some("yaml".into()),
        |story| story.gate().adjudicator = Some("nobody".to_owned()),
        |story| story.gate().secondary = names(&["pi", "codex", "pi"]),
        |story| story.use_lanes(&["a", "b", "c", "d", "e", "f", "g", "h", "i"], None),
        |story| story.gate().on_timeout = Some(OnTimeout::SalvageIfDone),
        |story| story.gate().salvage_after = Some(0),
        |story| story.gate().limits.timeout_ms = Some(0),
        |story| story.settings().verify_timeout_ms = Some(0),
        |story| story.settings().verify = names(&[" "]),
        |story| (story.settings().base, story.workspace().versioned) = (Some("main".to_owned()), false),
        |story| story.workspace().scope.exclude = vec!["*a".repeat(13)],
        |story| story.workspace().scope.exclude = names(&["[a"]),
        |story| (story.workspace().isolation, story.workspace().versioned) = (Some(Vec::new()), false),
    ];
    let messages = mistakes.map(|make| {
        let mut story = Story::new();
        make(&mut story);
        let error = story.attempt(run(), []).unwrap_err();
        assert_eq!((story.settings().check_ready(), story.world.rows.len()), (Err(error.clone()), 0));
        error.message
    });
    assert_snapshot!(messages.join("\n"), @r"
    `a b` is not a provider's name: use letters, digits, `.`, `_` and `-`
    two providers are named `reviewer`; letter case does not count
    the provider `reviewer` needs a `command`
    `shell` has no effect on `reviewer`, which has a `command` of its own
    for the provider `reviewer`, there is no format `yaml`; there are claude, codex, pi, gemini, opencode, copilot, qwen, text, sarif, exit-code
    there is no provider `nobody`; there are corrector, reviewer, claude, codex, pi, gemini, opencode, copilot, qwen
    the code-review gate names a secondary reviewer twice, or more than 8
    the code-review gate names a secondary reviewer twice, or more than 8
    the code-review gate uses `salvage-if-done`, which needs at least one `verify` command
    `salvage_after` of the code-review gate must be at least 1
    the timeout of the code-review gate is zero or off; give a long one, such as 24h
    the timeout of a verify command is zero or off; give a long one, such as 24h
    a verify command is empty, so it would check nothing
    a base can take effect only in a git repository with a commit
    the exclude pattern `*a*a*a*a*a*a*a*a*a*a*a*a*a` has more than 12 wildcards
    the exclude pattern `[a` has a `[` that is not closed
    isolated runs need a git repository with a commit
    ");

    let mut story = Story::new();
    story.use_lanes(&["a", "b", "c", "d", "e", "f", "g", "h"], None);
    story.workspace().scope.exclude = vec!["*a".repeat(12)];
    story.settings().gates.clear();
    assert_eq!(story.settings().check_ready(), Ok(()));
    story.settings().gates.push(Gate::Qa);
    assert_eq!(story.settings().check_ready().unwrap_err().code, ErrorCode::NoAgent);
}

#[test]
fn a_change_with_a_file_that_a_cli_cannot_be_kept_from_obeying_is_refused() {
    let cases = [
        ("codex", ".agents/skills/review/SKILL.md", false),
        ("codex", ".codex/config.toml", true),
        ("gemini", "docs/Gemini.MD", false),
        ("gemini", "GEMINI.md.txt", true),
        ("opencode", ".OpenCode/plugin/a.js", false),
        ("opencode", "examples/opencode.json", true),
        ("pi", ".pi/commands/a.md", false),
        ("copilot", ".github/hooks/a.json", false),
        ("copilot", ".github/workflows/a.yml", true),
        ("qwen", ".qwen/settings.json", false),
        ("qwen", "QWEN.md", true),
        ("claude", ".opencode/plugin/a.js", true),
    ];
    for (name, path, is_safe) in cases {
        for is_secondary in [false, true] {
            let mut story = Story::new();
            if is_secondary {
                story.gate().secondary = names(&[name]);
            } else {
                story.gate().reviewer = Some(name.into());
            }
            story.world.write(path, "text");
            match story.attempt(run(), []) {
                Ok(_) => assert!(is_safe, "{name} ran with {path}"),
                Err(error) => {
                    assert!(!is_safe && error.code == ErrorCode::ProviderUnsafe && error.message.contains(path))
                }
            }
        }
    }
}

#[test]
fn a_version_is_too_old_by_its_numbers() {
    let is_too_old = |version| review_budget_guest::is_too_old("codex", version);
    assert_eq!(
        ["0.99.0", "0.144.9", "0.145.0", "0.145.1-alpha.2", "1.0.0"].map(is_too_old),
        [true, true, false, false, false]
    );
}
