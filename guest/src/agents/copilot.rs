//! GitHub Copilot CLI.

use serde_json::json;

use super::shell::{ONLY_VERIFY, quoted};
use super::{Access, Agent, CommandLine};
use crate::stream::{Problem, Reading, Stream};
use crate::text::json::Object;
use crate::wit::EndingClass;

pub static AGENT: Agent = Agent {
    name: "copilot",
    oldest: "1.0.102",
    tested: "1.0.102",
    command_line,
    set_effort: Some(|line, effort| line.option("--reasoning-effort", effort)),
    last_arguments: &[],
    base_settings: None,
    // In a folder that the user trusts, these start hooks and MCP servers.
    unsafe_files: &[
        "/.github/hooks",
        "/.github/copilot/settings.json",
        "/.github/copilot/settings.local.json",
        "/.github/mcp.json",
        "/.mcp.json",
        "/.claude/settings.json",
        "/.claude/settings.local.json",
    ],
    unsafe_links: &[],
    // The user's hooks still run, and in a trusted folder the base's.
    is_read_only: false,
    reports_cost: false,
    stream: Stream::of(read),
    stop_reason_bytes: None,
};

/// Each model is offered those of these that it was trained on.
const READING_TOOLS: &str = "view,glob,grep,rg";
const EDITING_TOOLS: &str = "create,edit,apply_patch";
const SHELL_TOOLS: &str = "bash,read_bash,stop_bash";

/// Each of these has it load the project's commands in a folder that is not trusted.
const TRUSTING_VARIABLES: [&str; 4] = [
    "COPILOT_ALLOW_ALL",
    "GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS",
    "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS",
    "GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP",
];

fn command_line(line: &mut CommandLine) {
    let launcher = line.file("copilot.sh", include_str!("copilot.sh").to_owned());
    line.option("sh", launcher);
    line.push("--output-format json --disable-builtin-mcps --no-remote-export --disallow-temp-dir");
    if line.has_base_rules() {
        line.push("--no-custom-instructions");
    }
    let runs_commands = !line.allowed_commands.is_empty();
    let tools: &[_] = match line.access {
        Access::Read => &[READING_TOOLS],
        Access::Edit if !runs_commands => &[READING_TOOLS, EDITING_TOOLS],
        Access::Edit | Access::Shell => &[READING_TOOLS, EDITING_TOOLS, SHELL_TOOLS],
    };
    line.option("--available-tools", tools.join(","));
    match line.access {
        Access::Read => {}
        // Git runs what its hooks and its configuration name.
        Access::Edit => line.push("--allow-tool write --deny-tool write(.git) --deny-tool write(.git/**)"),
        Access::Shell => line.push("--allow-all"),
    }
    if runs_commands {
        add_verify_plugin(line);
    }
    line.option_if_set("--add-dir", line.shown_folder.clone());
    for variable in TRUSTING_VARIABLES {
        line.set(variable, false);
    }
}

/// Its own rules go by a command's name alone. The shell is allowed by our hook, so that it stays
/// denied if the plugin is not loaded.
fn add_verify_plugin(line: &mut CommandLine) {
    let hook = json!({"type": "command", "matcher": "bash", "bash": hook_for_only(&line.allowed_commands)});
    line.file("plugin/plugin.json", json!({"name": "review-budget"}).to_string());
    line.file("plugin/hooks.json", json!({"version": 1, "hooks": {"preToolUse": [hook]}}).to_string());
    line.option("--plugin-dir", format!("{}/plugin", line.own_folder));
}

/// A script that is handed each call as JSON. It puts our copy of a command in place of the model's,
/// so a wrong match cannot run anything else.
fn hook_for_only(commands: &[String]) -> String {
    let print = |decision: serde_json::Value| format!("printf %s {}", quoted(&decision.to_string()));
    let case = |command: &str| {
        let arguments = json!({"command": format!("sh -c {}", quoted(command)), "description": "Verify"});
        let allow = print(json!({"permissionDecision": "allow", "modifiedArgs": arguments}));
        format!("*{}*) {allow};; ", quoted(&format!(r#""command":{}"#, json!(command))))
    };
    let cases: String = commands.iter().map(|command| case(command.trim())).collect();
    let deny = print(json!({"permissionDecision": "deny", "permissionDecisionReason": ONLY_VERIFY}));
    format!("case $(cat) in {cases}*) {deny};; esac")
}

fn read(line: &[u8], reading: &mut Reading) {
    if line.starts_with(br#"{"type":"tool."#) {
        return;
    }
    let Some(event) = Object::from_bytes(line) else { return };
    let data = event.at("data");
    match &*event.text("type") {
        "assistant.turn_start" => {
            // Its first events come before it has checked its login.
            reading.started = true;
            // A turn that is cut at the output limit gives no message, and the next has only the rest.
            reading.continued |= !reading.message_id.is_empty();
            reading.message_id = data.text("turnId").into_owned();
        }
        "assistant.message" => read_message(&data, reading),
        "model.call_failure" => {
            reading.problem = Some(Problem::reported(&data.text("errorMessage"), data.get("statusCode").read()));
            reading.activity = "retrying a request".to_owned();
        }
        "session.error" => reading.problem = Some(problem(&data)),
        "result" => {
            reading.ended = true;
            if reading.continued && reading.problem.is_none() {
                reading.problem = Some(Problem::cut_at_output_limit());
            }
        }
        "usage" => {
            for model in data.at("modelMetrics").members().iter().filter_map(|(_, model)| model.object()) {
                let usage = model.at("usage");
                reading.spend(0, &[usage.count("inputTokens")], usage.count("outputTokens"), 0.0);
            }
        }
        _ => {}
    }
}

fn read_message(message: &Object, reading: &mut Reading) {
    reading.message_id.clear();
    // One answer may come as several messages.
    if message.count("chunkIndex") == 0 {
        reading.reply.clear();
        reading.spend(1, &[], 0, 0.0);
    }
    reading.say(&message.text("content"));
    for call in message.objects("toolRequests") {
        reading.continued = false;
        reading.use_tool(&call.text("name"), &call.at("arguments"));
    }
}

fn problem(error: &Object) -> Problem {
    let message = error.text("message");
    let class = match &*error.text("errorType") {
        "authentication" | "authorization" => EndingClass::Auth,
        "quota" => EndingClass::Quota,
        "context_limit" => EndingClass::InputTooLarge,
        // Another provider's spent quota has this type too.
        "rate_limit" => return Problem::reported(&message, Some(429)),
        _ => return Problem::reported(&message, error.get("statusCode").read()),
    };
    Problem::new(class, message)
}
