//! Bindings for computing and querying a single game.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};

use anyhow::{Result, bail};
use nimsweep::errors::UnknownValueError;
use nimsweep::progress::ProgressReporter;
use nimsweep::runner::{GameLimits, GameRunner, ProgressMonitor, build_quotient_json, parse_rule};
use nimsweep::{Summary, ValueError, page, text};
use nimsweep_config::{
    InvalidInputError, parse_count, parse_memory, parse_quotient_bound, parse_thread_count,
};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::arrays::{allocate_array, write_and_advance};
use crate::callback::PythonCallback;
use crate::{detect_isa, parse_argument, run_in_new_pool, to_python_error};

/// Number of values copied between two checks for Ctrl-C.
const VALUES_PER_SIGNAL_CHECK: usize = 1 << 25;
/// Minimum chunk length that justifies spawning a thread.
const MIN_VALUES_PER_THREAD: usize = 1 << 20;

/// A position's `(is_won, winning moves, whether the move list is complete)`.
type PlayResult = (bool, Vec<(u64, Vec<u64>)>, bool);

/// A game that threads can share. Its lock is taken only with the GIL released, because the holder
/// of the lock needs the GIL to report progress.
#[pyclass(module = "nimsweep._native", frozen)]
pub struct Game(RwLock<GameState>);

struct GameState {
    runner: GameRunner,
    /// The summary of the computed heaps. Each computation clears it.
    summary: OnceLock<Summary>,
}

impl GameState {
    fn get_summary(&self) -> Result<&Summary> {
        if let Some(summary) = self.summary.get() {
            return Ok(summary);
        }
        let summary = self.runner.compute_summary()?;
        Ok(self.summary.get_or_init(|| summary))
    }

    fn read_value(&self, heap: u64) -> Result<u64> {
        self.runner.game.value(heap).map_err(|error| self.runner.explain_value_error(error))
    }
}

/// Parses `rule` and returns its canonical string.
#[pyfunction]
pub fn canonical(rule: &str) -> PyResult<String> {
    parse_rule(rule).map(|rule| rule.to_string()).map_err(to_python_error)
}

fn format_keyword(keyword: &str) -> String {
    format!("`{keyword}`")
}

#[pymethods]
impl Game {
    #[new]
    fn new(
        rule: &str,
        heaps: Option<&str>,
        threads: Option<&str>,
        memory_limit: Option<&str>,
        quotient_bound: Option<&str>,
    ) -> PyResult<Self> {
        let limits = GameLimits {
            heaps: parse_argument("heaps", heaps, parse_count)?,
            threads: parse_argument("threads", threads, parse_thread_count)?,
            memory_limit: parse_argument("memory_limit", memory_limit, parse_memory)?,
            quotient_bound: parse_argument("quotient_bound", quotient_bound, parse_quotient_bound)?,
        };
        let (rule, isa) = (parse_rule(rule).map_err(to_python_error)?, detect_isa()?);
        GameRunner::new(rule, isa, limits, format_keyword)
            .map(Self::from_runner)
            .map_err(to_python_error)
    }

    /// Restores a game from the result of `to_snapshot`.
    #[staticmethod]
    fn from_snapshot(py: Python, header: &str, checkpoint: &[u8]) -> PyResult<Self> {
        let isa = detect_isa()?;
        let runner =
            py.detach(|| GameRunner::from_snapshot((header, checkpoint), isa, format_keyword));
        runner.map(Self::from_runner).map_err(to_python_error)
    }

    fn to_snapshot(&self, py: Python) -> PyResult<(String, Vec<u8>)> {
        self.read_state(py, |state| state.runner.to_snapshot())
    }

    /// Starts from the results in `directories`, and returns the warnings.
    fn import_datasets(&self, py: Python, directories: Vec<PathBuf>) -> PyResult<Vec<String>> {
        run_in_new_pool(py, || {
            let warnings = Mutex::new(Vec::new());
            let warn =
                |message| warnings.lock().unwrap_or_else(PoisonError::into_inner).push(message);
            self.modify_runner(|runner| runner.import_datasets(&directories, &warn))?;
            Ok(warnings.into_inner()?)
        })
    }

    /// Computes until a proof is found or the heap limit is reached. `heaps` raises that limit.
    fn compute(&self, py: Python, heaps: Option<&str>, on_progress: Py<PyAny>) -> PyResult<()> {
        let max_heap = parse_argument("heaps", heaps, parse_count)?;
        run_monitored(py, &on_progress, |monitor| {
            self.modify_runner(|runner| {
                max_heap.map_or(Ok(()), |max_heap| runner.set_max_heap(max_heap))?;
                runner.compute_result(monitor)
            })
        })
    }

    /// Returns the game's `periods` columns as a JSON object.
    fn format_columns(&self, py: Python) -> PyResult<String> {
        self.read_state(py, |state| {
            Ok(Value::from(state.runner.build_columns(state.get_summary()?)?).to_string())
        })
    }

    /// Returns the game's standard form and its results elsewhere as a JSON object.
    fn format_sources(&self, py: Python) -> PyResult<String> {
        self.read_state(py, |state| Ok(Value::from(state.runner.build_sources()?).to_string()))
    }

    /// Returns the misère quotient as JSON, which is null in normal play.
    fn format_quotient(&self, py: Python) -> PyResult<String> {
        self.read_state(
            py,
            |state| Ok(json!(build_quotient_json(state.get_summary()?)).to_string()),
        )
    }

    fn format_title(&self, py: Python) -> PyResult<String> {
        self.read_state(py, |state| Ok(text::format_title(state.runner.game.rule())))
    }

    fn format_page(&self, py: Python) -> PyResult<String> {
        self.read_state(py, |state| page::format_page(&state.runner, state.get_summary()?, &[]))
    }

    /// Returns the last heap of the computed range, and whether every later heap has a value too.
    fn get_value_range(&self, py: Python) -> PyResult<(u64, bool)> {
        self.read_state(py, |GameState { runner, .. }| {
            Ok((runner.game.progress().heap, runner.game.proof().is_some()))
        })
    }

    fn list_rare_heaps(&self, py: Python) -> PyResult<Option<Vec<u64>>> {
        self.read_state(py, |state| {
            let rare_heaps = state.runner.list_rare_heaps(state.get_summary()?)?;
            Ok(rare_heaps.map(|rare_heaps| rare_heaps.into_iter().map(|(heap, _)| heap).collect()))
        })
    }

    fn read_value(&self, py: Python, heap: u64) -> PyResult<u64> {
        self.read_state(py, |state| state.read_value(heap))
    }

    fn read_values<'py>(
        &self,
        py: Python<'py>,
        start: u64,
        stop: u64,
    ) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let count = stop.saturating_sub(start);
        self.read_state(py, |state| {
            // Report an unknown heap before allocating for the range.
            let first_block =
                state.runner.game.values(start..stop, &mut |_| ControlFlow::Break(()));
            first_block.map_err(|error| state.runner.explain_value_error(error))?;
            if count > 0 && state.read_value(stop - 1)? > i64::MAX as u64 {
                bail!(UnknownValueError(format!(
                    "the value of heap {} does not fit in int64",
                    stop - 1
                )));
            }
            Ok(())
        })?;
        let array = allocate_array(py, count)?;
        let mut writable = array.readwrite();
        let blocks =
            bytemuck::cast_slice_mut(writable.as_slice_mut()?).chunks_mut(VALUES_PER_SIGNAL_CHECK);
        for (first_heap, block) in (start..).step_by(VALUES_PER_SIGNAL_CHECK).zip(blocks) {
            self.read_state(py, |GameState { runner, .. }| {
                copy_values(runner, first_heap, block)
                    .map_err(|error| runner.explain_value_error(error))
            })?;
            py.check_signals()?;
        }
        drop(writable);
        Ok(array)
    }

    /// Returns at most `limit` options of `heap`.
    fn list_options(&self, py: Python, heap: u64, limit: usize) -> PyResult<Vec<Vec<u64>>> {
        self.read_state(py, |GameState { runner, .. }| {
            runner.validate_heaps(&[heap])?;
            Ok(runner.game.rule().options(heap).take(limit).collect())
        })
    }

    fn compute_genus(&self, py: Python, heap: u64, on_progress: Py<PyAny>) -> PyResult<String> {
        run_monitored(py, &on_progress, |monitor| {
            let runner = &self.0.read().unwrap_or_else(PoisonError::into_inner).runner;
            if !runner.game.rule().is_misere() {
                bail!(InvalidInputError(
                    "the genus belongs to misère play; add `misere` to the rule".into()
                ));
            }
            Ok(runner.compute_genus(heap, monitor)?.to_string())
        })
    }

    fn analyze_position(
        &self,
        py: Python,
        heaps: Vec<u64>,
        limit: usize,
        on_progress: Py<PyAny>,
    ) -> PyResult<PlayResult> {
        let analysis = run_monitored(py, &on_progress, |monitor| {
            self.modify_runner(|runner| {
                runner.compute_position(&heaps, monitor)?;
                runner.find_winning_moves(&heaps, limit, monitor)
            })
        })?;
        let moves = analysis.moves.into_iter().map(|it| (it.heap, it.leaves)).collect();
        Ok((analysis.is_won, moves, analysis.is_complete))
    }
}

impl Game {
    fn from_runner(runner: GameRunner) -> Self {
        Self(RwLock::new(GameState { runner, summary: OnceLock::new() }))
    }

    /// Runs `read` under the shared lock, with the GIL released.
    fn read_state<T: Send>(
        &self,
        py: Python,
        read: impl FnOnce(&GameState) -> Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| read(&self.0.read().unwrap_or_else(PoisonError::into_inner)))
            .map_err(to_python_error)
    }

    /// Runs `modify` under the exclusive lock. The caller must have released the GIL.
    fn modify_runner<T>(&self, modify: impl FnOnce(&mut GameRunner) -> Result<T>) -> Result<T> {
        let mut state = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let get_version = |runner: &GameRunner| (runner.game.progress().heap, runner.stop);
        let (version, summary) = (get_version(&state.runner), std::mem::take(&mut state.summary));
        let result = modify(&mut state.runner);
        if get_version(&state.runner) == version && state.runner.stop != nimsweep::Stop::Paused {
            state.summary = summary;
        }
        result
    }
}

/// Runs `job` with the GIL released, until it ends or a signal handler raises an exception.
fn run_monitored<T: Send>(
    py: Python,
    on_progress: &Py<PyAny>,
    job: impl FnOnce(&mut ProgressMonitor) -> Result<T> + Send,
) -> PyResult<T> {
    let callback = PythonCallback::new(on_progress);
    let result = py.detach(|| {
        let show_line = |line| _ = callback.poll(Some(line));
        let reporter = ProgressReporter::for_callback(&show_line);
        job(&mut ProgressMonitor {
            reporter: &reporter,
            cancellation: &mut |_| callback.poll(None),
        })
    });
    callback.finish().and(result.map_err(to_python_error))
}

/// Fills `block` with the values starting at `first_heap`. Page faults on newly allocated memory
/// dominate the time and parallelize well, so large blocks are split among threads.
fn copy_values(runner: &GameRunner, first_heap: u64, block: &mut [u64]) -> Result<(), ValueError> {
    let copy_chunk = |first_heap: u64, mut remaining: &mut [u64]| {
        runner.game.values(first_heap..first_heap + remaining.len() as u64, &mut |values| {
            write_and_advance(&mut remaining, values);
            ControlFlow::Continue(())
        })
    };
    let chunk_len = block.len().div_ceil(runner.goal.threads).max(MIN_VALUES_PER_THREAD);
    if chunk_len >= block.len() {
        return copy_chunk(first_heap, block);
    }
    std::thread::scope(|scope| {
        let chunks = (first_heap..).step_by(chunk_len).zip(block.chunks_mut(chunk_len));
        let threads: Vec<_> = chunks
            .map(|(first_heap, chunk)| scope.spawn(move || copy_chunk(first_heap, chunk)))
            .collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("copy thread panicked"))
    })
}
