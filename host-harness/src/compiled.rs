//! The component as the build script compiled it.

#![allow(unsafe_code)]

use wasmtime::component::Component;
use wasmtime::{Engine, Result};

macro_rules! compiled {
    () => {
        include_bytes!(concat!(env!("OUT_DIR"), "/component.cwasm"))
    };
}

/// Runs it where it lies, among the program's own code. Nothing is copied, and only the pages that
/// a command needs are ever read.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub fn load() -> Result<Component> {
    const PAGE_BYTES: usize = 4096;

    #[repr(C, align(4096))]
    struct Pages([u8; compiled!().len()]);

    #[unsafe(link_section = ".text.review_budget_component")]
    static COMPILED: Pages = Pages(*compiled!());

    struct AlreadyExecutable;

    impl wasmtime::CustomCodeMemory for AlreadyExecutable {
        fn required_alignment(&self) -> usize {
            PAGE_BYTES
        }

        fn publish_executable(&self, _: *const u8, _: usize) -> Result<()> {
            Ok(())
        }

        fn unpublish_executable(&self, _: *const u8, _: usize) -> Result<()> {
            Ok(())
        }
    }

    let engine =
        Engine::new(crate::engine::config().with_custom_code_memory(Some(std::sync::Arc::new(AlreadyExecutable))))?;
    // SAFETY: the build script made these bytes with this version of wasmtime and these settings.
    // They are static and read-only, and the engine, which can compile nothing, loads no other code.
    unsafe { Component::deserialize_raw(&engine, COMPILED.0.as_slice().into()) }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub fn load() -> Result<Component> {
    // SAFETY: the build script made these bytes with this version of wasmtime and these settings.
    unsafe { Component::deserialize(&Engine::new(&crate::engine::config())?, compiled!()) }
}
