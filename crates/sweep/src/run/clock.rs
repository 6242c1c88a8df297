//! A monotonic clock that stops while the process is suspended.
//!
//! A process cannot observe SIGSTOP, so a thread records a tick at a fixed interval. The clock never
//! runs more than `MAX_TICK_GAP` past the last tick, and the rest of a longer gap is excluded.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;
use std::time::{Duration, Instant};

const TICK_INTERVAL: Duration = Duration::from_millis(100);
/// The longest gap between ticks that is attributed to load rather than to a suspension.
const MAX_TICK_GAP: Duration = Duration::from_millis(500);

/// Measures the time that counts against a run's limit. Its thread exits after it is dropped.
pub struct RunClock {
    /// The instant at which the run's elapsed time was zero.
    origin: Instant,
    state: Arc<ClockState>,
}

#[derive(Default)]
struct ClockState {
    /// The clock's reading at the last tick.
    tick_nanos: AtomicU64,
    /// The total time excluded so far.
    suspended_nanos: AtomicU64,
}

impl RunClock {
    /// Starts a clock that already shows `elapsed`.
    pub fn start(elapsed: Duration) -> io::Result<Self> {
        let origin = Instant::now() - elapsed;
        let tick_nanos = (elapsed.as_nanos() as u64).into();
        let state = Arc::new(ClockState { tick_nanos, ..ClockState::default() });
        let weak_state = Arc::downgrade(&state);
        thread::Builder::new().spawn(move || {
            while let Some(state) = weak_state.upgrade() {
                state.record_tick(origin.elapsed());
                thread::sleep(TICK_INTERVAL);
            }
        })?;
        Ok(Self { origin, state })
    }

    /// Returns the instant at which the elapsed time was zero.
    pub fn origin(&self) -> Instant {
        self.origin
    }

    /// Returns the time since the origin, excluding suspensions.
    pub fn elapsed(&self) -> Duration {
        self.state.convert_wall_time(self.origin.elapsed())
    }

    /// Returns the current instant on this clock. It is not comparable with `Instant::now`.
    pub fn now(&self) -> Instant {
        self.origin + self.elapsed()
    }
}

impl ClockState {
    fn convert_wall_time(&self, wall_time: Duration) -> Duration {
        // Read in the opposite order to `record_tick`, so a new tick implies a new suspended time.
        let max_reading = Duration::from_nanos(self.tick_nanos.load(Acquire)) + MAX_TICK_GAP;
        let suspended_time = Duration::from_nanos(self.suspended_nanos.load(Acquire));
        wall_time.saturating_sub(suspended_time).min(max_reading)
    }

    fn record_tick(&self, wall_time: Duration) {
        let reading = self.convert_wall_time(wall_time);
        self.suspended_nanos.store((wall_time - reading).as_nanos() as u64, Release);
        self.tick_nanos.store(reading.as_nanos() as u64, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn excludes_gap_between_ticks() {
        let (state, resumed_at) = (ClockState::default(), Duration::from_secs(60));
        state.record_tick(TICK_INTERVAL);
        let expected = TICK_INTERVAL + MAX_TICK_GAP;
        assert_eq!(state.convert_wall_time(resumed_at), expected);
        state.record_tick(resumed_at);
        assert_eq!(state.convert_wall_time(resumed_at + TICK_INTERVAL), expected + TICK_INTERVAL);
    }
}
