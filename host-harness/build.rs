//! Compiles the checked-in component ahead of time, so the binary needs only wasmtime's runtime.

use std::path::PathBuf;
use std::{env, fs};

#[path = "src/component/wasmtime_config.rs"]
mod wasmtime_config;

const COMPONENT: &str = "component/review-budget.wasm";

fn main() -> wasmtime::Result<()> {
    println!("cargo::rerun-if-changed={COMPONENT}");
    let target = env::var("TARGET")?;
    let mut config = wasmtime_config::config();
    // Naming the target turns off this machine's own CPU features, so the binary can move.
    config.target(&target)?;
    let compiled = wasmtime::Engine::new(&config)?.precompile_component(&fs::read(COMPONENT)?)?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("component.cwasm"), compiled)?;
    Ok(())
}
