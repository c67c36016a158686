//! The component as the build script compiled it.

#![allow(unsafe_code)]

use wasmtime::component::Component;
use wasmtime::{Engine, Result};

macro_rules! compiled {
    () => {
        include_bytes!(concat!(env!("OUT_DIR"), "/component.cwasm"))
    };
}

/// Runs it where it lies in the program. Nothing is copied, and only the pages that a command needs
/// are ever read. Wasmtime panics if two components at one address are alive.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub fn load() -> Result<Component> {
    use rustix::mm::{MprotectFlags, mprotect};

    const PAGE_BYTES: usize = 4096;

    #[repr(C, align(4096))]
    struct Pages([u8; compiled!().len()]);

    static COMPILED: Pages = Pages(*compiled!());

    struct InPlace;

    impl wasmtime::CustomCodeMemory for InPlace {
        fn required_alignment(&self) -> usize {
            PAGE_BYTES
        }

        fn publish_executable(&self, start: *const u8, length: usize) -> Result<()> {
            // SAFETY: these are whole pages of `COMPILED`, which stay readable and are never written.
            Ok(unsafe { mprotect(start.cast_mut().cast(), length, MprotectFlags::READ | MprotectFlags::EXEC) }?)
        }

        fn unpublish_executable(&self, _: *const u8, _: usize) -> Result<()> {
            Ok(())
        }
    }

    let engine = Engine::new(crate::engine::config().with_custom_code_memory(Some(std::sync::Arc::new(InPlace))))?;
    // SAFETY: the build script made these bytes with this version of wasmtime and these settings.
    // They are static and read-only, and this engine loads no other code.
    unsafe { Component::deserialize_raw(&engine, COMPILED.0.as_slice().into()) }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub fn load() -> Result<Component> {
    // SAFETY: the build script made these bytes with this version of wasmtime and these settings.
    unsafe { Component::deserialize(&Engine::new(&crate::engine::config())?, compiled!()) }
}
