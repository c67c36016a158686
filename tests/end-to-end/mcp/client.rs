//! A client that fails the test if the server prints anything but JSON-RPC.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Project;

pub struct Client {
    pub server: Child,
    /// Every message that has been read.
    pub heard: Vec<Value>,
    lines: Receiver<String>,
    last_id: u64,
}

impl Client {
    /// Starts a server in a person's environment, with the options that make other commands print most.
    pub fn of(project: &Project) -> Self {
        let mut command = project.command("mcp --json --verbose");
        let mut server = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));

        let mut client = Self { server, heard: Vec::new(), lines, last_id: 0 };
        let about = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about});
        assert_eq!(client.request("initialize", hello)["result"]["serverInfo"]["name"], "review-budget");
        client.notify("notifications/initialized", json!({}));
        client
    }

    pub fn tools(&mut self) -> Value {
        self.request("tools/list", json!({}))["result"]["tools"].take()
    }

    #[track_caller]
    pub fn review(&mut self, status: &str) -> Value {
        self.expect("review_run", json!({}), status)
    }

    #[track_caller]
    pub fn expect(&mut self, tool: &str, arguments: Value, status: &str) -> Value {
        let reply = self.call(tool, arguments);
        assert_eq!(reply["status"], status, "{reply}");
        reply
    }

    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value, code: &str) -> Value {
        let reply = self.call(tool, arguments);
        assert_eq!(reply["code"], code, "{reply}");
        reply
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let call = self.begin(tool, arguments);
        self.reply_to(call)
    }

    /// Returns the call's id, which is also its progress token.
    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        let meta = json!({"progressToken": self.last_id + 1});
        self.ask("tools/call", json!({"name": tool, "arguments": arguments, "_meta": meta}))
    }

    /// The whole response.
    pub fn call_with_meta(&mut self, tool: &str, arguments: &Value, meta: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments, "_meta": meta}))
    }

    /// What the model reads, which both forms of the result must agree on.
    pub fn reply_to(&mut self, call: u64) -> Value {
        let result = &self.response_to(call)["result"];
        let reply: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(result["structuredContent"], reply);
        assert_eq!(result["isError"], reply["code"].is_string(), "{reply}");
        reply
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        self.response_to(id)
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    pub fn next(&mut self) -> Value {
        let line = self.lines.recv_timeout(Duration::from_secs(60)).expect("the server says something");
        let message: Value = serde_json::from_str(&line).expect(&line);
        assert_eq!(message["jsonrpc"], "2.0");
        self.heard.push(message.clone());
        message
    }

    pub fn hang_up(&mut self) {
        self.server.stdin = None;
    }

    fn ask(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    fn response_to(&mut self, id: u64) -> Value {
        std::iter::repeat_with(|| self.next()).find(|message| message["id"] == id).unwrap()
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.hang_up();
        let _ = self.server.wait();
    }
}
