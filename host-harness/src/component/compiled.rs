//! The component as the build script compiled it.

use wasmtime::component::Component;
use wasmtime::{Engine, Result};

const COMPILED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/component.cwasm"));

#[allow(unsafe_code)]
pub fn load() -> Result<Component> {
    let engine = Engine::new(&super::wasmtime_config::config())?;
    // SAFETY: the build script made these bytes with this version of wasmtime and these settings.
    unsafe { Component::deserialize(&engine, COMPILED) }
}
