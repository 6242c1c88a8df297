//! Suggests the `--from` command that keeps a dataset's results when a run is rejected.

use std::ffi::OsString;

use nimsweep_config::InvalidInputError;
use nimsweep_sweep::DiscardError;

/// If `error` rejects a run that would discard results, appends the equivalent command that imports
/// them into a new directory. `arguments` are those of the rejected run, with the program name.
pub fn add_import_command(error: anyhow::Error, arguments: &[OsString]) -> anyhow::Error {
    let format_message = || {
        let discard: &DiscardError = error.downcast_ref()?;
        let (mut words, mut arguments) = (vec!["nimsweep"], arguments.iter().skip(1));
        while let Some(argument) = arguments.next() {
            match argument.to_str()? {
                "--out" => drop(arguments.next()),
                word if word.starts_with("--out=") => {}
                word => words.push(word),
            }
        }
        // A merge takes its config from the dataset, so it has no such command.
        words.get(1).filter(|&&command| command == "run")?;
        words.extend(["--out", discard.new_root.to_str()?, "--from", discard.root.to_str()?]);
        Some(format!("{discard}:\n  {}", shlex::try_join(words).ok()?))
    };
    match format_message() {
        Some(message) => InvalidInputError(message).into(),
        None => error,
    }
}
