//! The component as the build script compiled it.

#![allow(unsafe_code)]

use std::sync::Arc;

use wasmtime::component::Component;
use wasmtime::{CustomCodeMemory, Engine, Result};

/// There it is linked in as code and runs where it lies, which saves each process a copy of five
/// megabytes. Other systems may want code to be signed, or to have landing pads.
const RUNS_IN_PLACE: bool = cfg!(all(target_os = "linux", target_arch = "x86_64", not(feature = "portable")));

#[repr(C, align(4096))]
struct PageAligned<Bytes>(Bytes);

#[cfg_attr(all(target_os = "linux", target_arch = "x86_64"), unsafe(link_section = ".text.component"))]
static COMPILED: PageAligned<[u8; include_bytes!(env!("COMPILED_COMPONENT")).len()]> =
    PageAligned(*include_bytes!(env!("COMPILED_COMPONENT")));

pub fn load() -> Result<Component> {
    let mut config = super::wasmtime_config::config();
    if RUNS_IN_PLACE {
        let engine = Engine::new(config.with_custom_code_memory(Some(Arc::new(AlreadyExecutable))))?;
        // SAFETY: as below, and these bytes are mapped read-only for as long as the process lives.
        unsafe { Component::deserialize_raw(&engine, COMPILED.0[..].into()) }
    } else {
        // SAFETY: the build script made these bytes with this version of wasmtime and these settings.
        unsafe { Component::deserialize(&Engine::new(&config)?, &COMPILED.0[..]) }
    }
}

/// The system's loader has mapped it with the rest of the program.
struct AlreadyExecutable;

impl CustomCodeMemory for AlreadyExecutable {
    fn required_alignment(&self) -> usize {
        1
    }

    fn publish_executable(&self, _: *const u8, _: usize) -> Result<()> {
        Ok(())
    }

    fn unpublish_executable(&self, _: *const u8, _: usize) -> Result<()> {
        Ok(())
    }
}
