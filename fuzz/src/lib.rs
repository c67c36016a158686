//! The fuzz targets run the same checks, on the same simulated host, as the guest's tests.

#[path = "../../guest/tests/support/mod.rs"]
mod support;

pub use support::*;
