//! Fault injection: each failed spill file operation must surface as an error, and change no result.

use std::io::{Cursor, Read, Seek, SeekFrom, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::*;

/// Counts the operations on all spill files of a game, and fails the one with `failing_index`.
#[derive(Default)]
struct FaultInjector {
    operation_count: AtomicU64,
    failing_index: Option<u64>,
}

impl FaultInjector {
    fn count_operation(&self) -> io::Result<()> {
        let index = self.operation_count.fetch_add(1, Relaxed);
        if Some(index) == self.failing_index { Err(io::Error::other("injected")) } else { Ok(()) }
    }
}

struct FaultyFile(Cursor<Vec<u8>>, Arc<FaultInjector>);

impl Read for FaultyFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.count_operation().and_then(|()| self.0.read(buffer))
    }
}

impl Write for FaultyFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.count_operation().and_then(|()| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for FaultyFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.0.seek(position)
    }
}

/// Runs `operation` a second time if it fails, and counts the failure in `error_count`.
fn retry_on_error<T, E: std::fmt::Debug>(
    error_count: &mut u64,
    mut operation: impl FnMut() -> Result<T, E>,
) -> T {
    operation()
        .or_else(|_| {
            *error_count += 1;
            operation()
        })
        .unwrap()
}

/// Loads `checkpoint` under a memory limit that spills it, and calls every method that reads values.
/// Returns the results and the number of reported errors.
fn run_spilled_game(
    checkpoint: &[u8],
    injector: &Arc<FaultInjector>,
) -> (impl PartialEq + use<>, u64) {
    let (rule, injector, errors) = (parse_rule("0.5242"), injector.clone(), &mut 0);
    let create_file = move || {
        injector.count_operation().map(|()| FaultyFile(Cursor::default(), injector.clone()))
    };
    let options = LoadOptions {
        temp_files: Some(Arc::new(create_file)),
        segments: None,
        memory_limit: Some(0),
    };
    let mut game = retry_on_error(errors, || {
        Game::load_with_options(rule.clone(), Isa::best(), &mut &*checkpoint, options.clone())
    });
    game.settings.tuning = &SMALL_TUNING;
    let goal = Goal::heaps(730_000);
    assert_eq!(retry_on_error(errors, || game.advance(&goal, &mut |_| false)), Stop::Heaps);
    let summary = retry_on_error(errors, || game.summary(&Thresholds::default()));
    let rare_heaps = retry_on_error(errors, || game.rare_heaps(&summary, 100));
    let values = retry_on_error(errors, || game.range(100_000..200_000));
    let twin = retry_on_error(errors, || game.twin(&rule, 1000)).unwrap();
    retry_on_error(errors, || game.save(&mut io::sink()));
    ((summary, rare_heaps, values, read_values(&twin, 0..1001)), *errors)
}

#[test]
fn reports_every_spill_file_failure() {
    let mut game = create_game(&parse_rule("0.5242"), &SMALL_TUNING);
    advance_until(&mut game, 100_000, is_windowed);
    // Heap 719,258 is rare, so the game then needs all of its values.
    game.advance(&Goal::heaps(720_000), &mut |_| false).unwrap();
    assert_eq!(get_phase_name(&game), "packed");
    let checkpoint = save_to_bytes(&game);
    let (expected, _) = run_spilled_game(&checkpoint, &Arc::default());
    for failing_index in 0.. {
        let injector =
            Arc::new(FaultInjector { failing_index: Some(failing_index), ..Default::default() });
        let (actual, error_count) = run_spilled_game(&checkpoint, &injector);
        let has_failed = injector.operation_count.load(Relaxed) > failing_index;
        assert!(actual == expected, "operation {failing_index}");
        assert_eq!(error_count, u64::from(has_failed), "operation {failing_index}");
        if !has_failed {
            assert!(failing_index > 20, "the game must use its spill file");
            break;
        }
    }
}
