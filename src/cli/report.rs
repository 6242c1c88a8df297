//! `nimsweep report`: renders a dataset as a single HTML page.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use nimsweep_config::InvalidInputError;

const EXAMPLES: &str = "\
Examples:
  nimsweep report data/split-survey-2000

The page is a single file that needs no network. During a run, it shows the last saved results.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ReportArgs {
    /// The dataset's directory. The page is written to report.html in this directory
    dir: PathBuf,
}

#[cfg(feature = "report")]
pub fn run_report(ReportArgs { dir }: ReportArgs) -> Result<ExitCode> {
    use std::io::{self, Write};

    use nimsweep_dataset::{AtomicFile, PeriodRow, TableRow};

    if !dir.join(PeriodRow::FILE).is_file() {
        let (dir, file) = (dir.display(), PeriodRow::FILE);
        let hint =
            "pass an output directory of `nimsweep run`, after `nimsweep merge` if it is sharded";
        return Err(InvalidInputError(format!("{dir} does not contain {file}; {hint}")).into());
    }
    let path = dir.join("report.html");
    let page = nimsweep_report::render_report(&dir)?;
    AtomicFile::write_atomically(&dir, &path, |file| Ok(file.write_all(page.as_bytes())?))?;
    writeln!(io::stdout(), "{}", path.display())?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(not(feature = "report"))]
pub fn run_report(ReportArgs { dir }: ReportArgs) -> Result<ExitCode> {
    Err(InvalidInputError(format!(
        "this nimsweep was built without the `report` feature; build or install it again without \
         --no-default-features, then run `nimsweep report {}`",
        dir.display()
    ))
    .into())
}
