//! Qwen Code. Its events look like Claude Code's, but its errors, retries and token counts do not.

use serde_json::{Value, json};

use super::shell::{ONLY_VERIFY, quoted};
use super::{Access, Agent, CommandLine};
use crate::stream::{Problem, Reading, Stream};
use crate::text::json::Object;
use crate::wit::{EndingClass, Usage};

pub static AGENT: Agent = Agent {
    name: "qwen",
    oldest: "0.35.1",
    tested: "0.35.1",
    command_line,
    set_effort: Some(|line, effort| line.prompt = requests(Some(effort))),
    last_arguments: &[],
    base_settings: None,
    // Even in safe mode, each of these chooses the model or the endpoint.
    unsafe_files: &["/.qwen/settings.json", "/.qwen/.env", "/.env"],
    unsafe_links: &[],
    // Safe mode takes no list of the tools to keep, so a later version may bring one that writes.
    is_read_only: false,
    reports_cost: false,
    stream: Stream::of(read),
    stop_reason_bytes: None,
};

/// Every tool but those for files and the shell. Leaving plan mode, for one, would change what is allowed.
const OTHER_TOOLS: &str = "agent,artifact,ask_user_question,cron_create,cron_delete,cron_list,enter_plan_mode,\
    enter_worktree,exit_plan_mode,exit_worktree,get_context_remaining,get_goal,list_agents,loop_wakeup,manage_memory,\
    monitor,notebook_edit,prune_tool_result,read_mcp_resource,record_artifact,report_findings,search_memory,\
    send_message,skill,task_stop,tool_call,tool_search,update_goal,web_fetch,workflow,zoom_image";

/// Each job has a folder of sessions to itself, so one id serves all.
const SESSION: &str = "00000000-0000-4000-8000-000000000000";

fn command_line(line: &mut CommandLine) {
    line.push("qwen --input-format stream-json --output-format stream-json --safe-mode --approval-mode default");
    line.option("--exclude-tools", OTHER_TOOLS);
    match line.access {
        Access::Read => line.push("--exclude-tools edit,write_file,run_shell_command"),
        Access::Edit => {
            // Git runs what its hooks and its configuration name.
            line.push("--allowed-tools Edit(./**) --exclude-tools Edit(./.git),Edit(./.git/**)");
            allow_only_verify(line);
        }
        Access::Shell => line.push("--allowed-tools edit,write_file,run_shell_command"),
    }
    line.option_if_set("--include-directories", line.shown_folder.clone());
    move_prompt_to_session(line);
}

/// A rule allows more arguments, and it needs none for a command that it takes for harmless. So the
/// bash that it starts reads a script of ours first.
fn allow_only_verify(line: &mut CommandLine) {
    let commands: Vec<_> = line.allowed_commands.iter().map(|command| command.trim().to_owned()).collect();
    if commands.is_empty() {
        return line.push("--exclude-tools run_shell_command");
    }
    for command in &commands {
        // A comma would end the rule.
        line.option("--allowed-tools", format!("Bash({})", command.replace(',', "*")));
    }
    let allowed = commands.iter().map(|command| quoted(command)).collect::<Vec<_>>().join("|");
    let check = format!("case $BASH_EXECUTION_STRING in {allowed}) ;; *) echo '{ONLY_VERIFY}' >&2; exit 126;; esac");
    // It sets this variable for the model's commands, which tells them from a script that launches it.
    let script = line.file("only-verify.sh", format!("[ -n \"$QWEN_CODE\" ] || return 0\nunset BASH_ENV\n{check}\n"));
    line.set("QWEN_CODE", "");
    // Bash expands the value, which must not happen to the path.
    line.set("BASH_ENV", "$REVIEW_BUDGET_SHELL");
    line.set("REVIEW_BUDGET_SHELL", script);
    // Under ssh, an outermost bash reads `.bashrc` instead.
    line.set("SHLVL", 2);
}

/// In a new message, an `@name` attaches that file and alters the text. So the prompt is a session's
/// interrupted turn, which is sent as it is. An answered turn would not do: it may be cut to a summary.
fn move_prompt_to_session(line: &mut CommandLine) {
    let prompt = std::mem::replace(&mut line.prompt, requests(None));
    let turn = json!({
        "type": "user",
        "uuid": "prompt",
        "parentUuid": null,
        "sessionId": SESSION,
        "cwd": line.root,
        "message": {"role": "user", "parts": [{"text": prompt}]},
    });
    line.file(&format!("projects/{}/chats/{SESSION}.jsonl", folder_name(&line.root)), format!("{turn}\n"));
    line.set("QWEN_RUNTIME_DIR", line.own_folder.clone());
    line.option("--resume", SESSION);
}

/// What it calls the folder of a project's sessions: a dash for each UTF-16 unit that is no letter or digit.
fn folder_name(root: &str) -> String {
    let spelled = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    root.encode_utf16().map(spelled).collect()
}

/// Its standard input. No option sets the effort.
fn requests(effort: Option<&str>) -> String {
    let effort = effort.map(|effort| json!({"subtype": "set_effort", "effort": effort}));
    let requests = [Some(json!({"subtype": "initialize"})), effort, Some(json!({"subtype": "continue_last_turn"}))];
    let line = |request: Value| {
        format!("{}\n", json!({"type": "control_request", "request_id": request["subtype"], "request": request}))
    };
    requests.into_iter().flatten().map(line).collect()
}

fn read(line: &[u8], reading: &mut Reading) {
    // It goes on after a request of ours that it refused, and that must not mend the ending.
    let has_failed = reading.ended && reading.problem.is_some();
    if has_failed || line.starts_with(br#"{"type":"user""#) {
        return;
    }
    let Some(event) = Object::from_bytes(line) else { return };
    reading.started = true;
    match (&*event.text("type"), &*event.text("subtype")) {
        _ if !event.get("parent_tool_use_id").is_null() => {}
        ("control_response", _) if let Some(refusal) = event.at("response").get("error").text() => {
            (reading.ended, reading.problem) = (true, Some(Problem::new(EndingClass::Configuration, refusal)));
        }
        ("system", "retry") if event.at("data").text("reason") == "model_fallback" => {
            reading.model_switch = Some(Problem::new(EndingClass::Transient, "it fell back on another model"));
        }
        ("system", "retry") => {
            reading.is_retrying = true;
            reading.activity = "retrying a request".to_owned();
        }
        ("assistant", _) => read_message(&event.at("message"), reading),
        ("result", _) => read_result(&event, reading),
        _ => {}
    }
}

/// Thinking, text and calls each come as a message of their own, and the result has the whole answer.
fn read_message(message: &Object, reading: &mut Reading) {
    spend(reading, (message.text("stop_reason") == "tool_use").into(), &message.at("usage"));
    reading.reply.clear();
    for block in message.objects("content") {
        match block.get("name").text() {
            Some(name) => reading.use_tool(&name, &block.at("input")),
            None => reading.say(&block.text("text")),
        }
    }
}

fn read_result(event: &Object, reading: &mut Reading) {
    reading.ended = true;
    reading.usage = Usage::NONE;
    spend(reading, event.get("num_turns").read().unwrap_or(0), &event.at("usage"));
    reading.reply.clear();
    reading.reply.push(event.text("result").as_bytes());
    reading.problem = event.get("is_error").is_true().then(|| problem(event));
}

fn problem(result: &Object) -> Problem {
    let message = result.at("error").text("message");
    match &*result.text("terminal_reason") {
        "max_tokens" => Problem::cut_at_output_limit(),
        "prompt_too_long" => Problem::new(EndingClass::InputTooLarge, message),
        // The advice that follows the bracket speaks of a quota after any rate limit.
        _ => Problem::reported(message.split_inclusive("]\n").next().unwrap_or_default(), None),
    }
}

/// The input includes what was read from a cache.
fn spend(reading: &mut Reading, turns: u32, usage: &Object) {
    reading.spend(turns, &[usage.count("input_tokens")], usage.count("output_tokens"), 0.0);
}
