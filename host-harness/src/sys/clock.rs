use std::time::{Duration, SystemTime};

use crate::wit::Moment;

pub fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Without the time zone, which is slow to look up and rarely matters.
pub fn utc_now() -> Moment {
    Moment { unix_ms: millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()), utc_offset_seconds: 0 }
}

impl Moment {
    pub fn now() -> Self {
        Self { utc_offset_seconds: jiff::Zoned::now().offset().seconds(), ..utc_now() }
    }
}
