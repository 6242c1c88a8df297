//! Progress output for every long command: a bar on a terminal, otherwise periodic log lines.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{
    FormattedDuration, HumanBytes, HumanCount, ProgressBar, ProgressFinish, ProgressStyle,
};
use nimsweep_config::Config;
use nimsweep_core::{GameProgress, Rule};
use nimsweep_sweep::RunProgress;

/// Delay before the first update of a bar or a callback, and the interval between updates.
const REDRAW_INTERVAL: Duration = Duration::from_millis(200);
/// The interval between log lines is the elapsed time, clamped to these bounds.
const LOG_INTERVAL_BOUNDS: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(600)];
/// A log gets its first line after this delay if at least `MIN_EARLY_LOG_TIME_LEFT` remains.
const EARLY_LOG_DELAY: Duration = Duration::from_secs(1);
const MIN_EARLY_LOG_TIME_LEFT: Duration = Duration::from_secs(10);
/// Maximum number of games that one line of a sweep's log names.
pub const MAX_GAMES_SHOWN: usize = 4;
/// Number of positions of the bar.
const BAR_RESOLUTION: u64 = 1000;

/// The state of a job, as [`ProgressReporter`] displays it.
pub struct ProgressUpdate {
    /// One line that describes the work done.
    pub message: String,
    /// The estimated time until the job ends, or `None` if it is unknown.
    pub time_left: Option<Duration>,
}

/// Where a reporter sends its updates.
enum Destination<'a> {
    Bar(ProgressBar),
    Log,
    Callback(&'a (dyn Fn(String) + Sync)),
}

/// Rate-limited progress output. Any thread can update it.
pub struct ProgressReporter<'a> {
    destination: Destination<'a>,
    start_time: Instant,
    /// The elapsed time at the last displayed update.
    last_update: Mutex<Duration>,
}

impl<'a> ProgressReporter<'a> {
    /// Creates a reporter for stderr. It draws a bar if `allow_bar` is set and stderr is a terminal.
    pub fn for_stderr(allow_bar: bool) -> Self {
        if !(allow_bar && io::stderr().is_terminal()) {
            return Self::new(Destination::Log);
        }
        let style = ProgressStyle::with_template("{bar:24} {prefix}\n{wide_msg}");
        let style = style.expect("the progress bar template is valid");
        let bar = ProgressBar::new(BAR_RESOLUTION).with_style(style);
        Self::new(Destination::Bar(bar.with_finish(ProgressFinish::AndClear)))
    }

    /// Creates a reporter that passes each progress line to `show_line`.
    pub fn for_callback(show_line: &'a (dyn Fn(String) + Sync)) -> Self {
        Self::new(Destination::Callback(show_line))
    }

    fn new(destination: Destination<'a>) -> Self {
        Self { destination, start_time: Instant::now(), last_update: Mutex::default() }
    }

    /// Displays an update, unless the last one is too recent. `build_update` receives the elapsed
    /// time, and is called only if an update may be due.
    pub fn update(&self, build_update: impl FnOnce(Duration) -> ProgressUpdate) {
        let mut last_update = self.last_update.lock().unwrap_or_else(PoisonError::into_inner);
        let elapsed = self.start_time.elapsed();
        let interval = match self.destination {
            Destination::Log => {
                (*last_update).clamp(LOG_INTERVAL_BOUNDS[0], LOG_INTERVAL_BOUNDS[1])
            }
            Destination::Bar(_) | Destination::Callback(_) => REDRAW_INTERVAL,
        };
        let has_interval_elapsed = elapsed >= *last_update + interval;
        if !(has_interval_elapsed || last_update.is_zero() && elapsed >= EARLY_LOG_DELAY) {
            return;
        }
        let ProgressUpdate { message, time_left } = build_update(elapsed);
        if !has_interval_elapsed && time_left.is_none_or(|time| time < MIN_EARLY_LOG_TIME_LEFT) {
            return;
        }
        *last_update = elapsed;
        let estimate = time_left.map(|time| format!("about {} left", format_duration(time)));
        let format_line = || match &estimate {
            Some(estimate) => format!("{message}; {estimate}"),
            None => message.clone(),
        };
        match &self.destination {
            Destination::Log => log_line(&format_line()),
            Destination::Callback(show_line) => show_line(format_line()),
            Destination::Bar(bar) => {
                let fraction = time_left
                    .map_or(0.0, |left| elapsed.div_duration_f64(elapsed.saturating_add(left)));
                bar.set_position((fraction * BAR_RESOLUTION as f64) as u64);
                bar.set_prefix(estimate.unwrap_or_default());
                bar.set_message(message);
                bar.force_draw();
            }
        }
    }

    /// Displays the progress of one game towards `max_heap`.
    pub fn update_game(
        &self,
        progress: GameProgress,
        max_heap: u64,
        estimate_time_left: impl FnOnce() -> Option<Duration>,
    ) {
        self.update(|_| {
            let [heap, max_heap] = [progress.heap, max_heap].map(HumanCount);
            let memory = HumanBytes(progress.memory_usage as u64);
            let message = format!("heap {heap} of {max_heap}, {memory}");
            ProgressUpdate { message, time_left: estimate_time_left() }
        });
    }

    /// Writes `line` to stderr without corrupting the bar.
    pub fn log_line(&self, line: &str) {
        self.suspend(|| log_line(line));
    }

    /// Hides the bar while `write_output` runs.
    pub fn suspend<T>(&self, write_output: impl FnOnce() -> T) -> T {
        match &self.destination {
            Destination::Bar(bar) => bar.suspend(write_output),
            Destination::Log | Destination::Callback(_) => write_output(),
        }
    }
}

/// Formats `progress` as two strings: the elapsed time with the game counts, and the running games.
pub fn format_progress(config: &Config, progress: &RunProgress) -> (String, String) {
    let limit = config.time_limit.map(|limit| format!(" of {}", FormattedDuration(limit)));
    let elapsed_text =
        format!("{}{}", FormattedDuration(progress.elapsed), limit.unwrap_or_default());
    let [total, unfinished, proved] =
        [progress.game_count, progress.game_count - progress.finished_count, progress.proved_count]
            .map(|n| HumanCount(n as u64));
    let running = progress.running.iter().take(MAX_GAMES_SHOWN);
    let running = running.map(|(game, heap)| {
        format!("game {} is at heap {}", format_short_rule(game), HumanCount(*heap))
    });
    let counts =
        format!("{elapsed_text}, {proved} of {total} games proved, {unfinished} unfinished");
    (counts, running.collect::<Vec<_>>().join("; "))
}

/// Converts the canonical rule string `game` to its short form.
pub fn format_short_rule(game: &str) -> String {
    game.parse::<Rule>().map_or(game.into(), |rule| rule.to_short_string())
}

/// Formats an estimated `duration` in its largest unit, such as "3 hours".
pub fn format_duration(duration: Duration) -> String {
    indicatif::HumanDuration(duration).to_string()
}

/// Writes `message` to stderr with a `warning:` prefix.
pub fn log_warning(message: String) {
    log_line(&format!("warning: {message}"));
}

/// Writes `line` to stderr. Ignores write errors, so that a logging failure cannot abort a run.
pub fn log_line(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
