//! `nimsweep init`: lists the built-in configs, or writes one to a TOML file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use nimsweep_config::{BUILTIN_CONFIGS, BuiltinConfig, InvalidInputError};
use nimsweep_core::rule::truncate_for_display;

const EXAMPLES: &str = "\
Examples:
  nimsweep init                         list the built-in configs
  nimsweep init three-digits            write three-digits.toml in this directory
  nimsweep init caps --print > my.toml  choose the file's name";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct InitArgs {
    /// The built-in config to write to NAME.toml
    name: Option<String>,
    /// Print the config instead of writing a file
    #[arg(long, requires = "name")]
    print: bool,
}

pub fn run_init(args: InitArgs) -> Result<ExitCode> {
    let mut stdout = io::stdout().lock();
    let Some(name) = args.name else {
        let width = BUILTIN_CONFIGS.iter().map(|builtin| builtin.name.len()).max().unwrap_or(0);
        for builtin in BUILTIN_CONFIGS {
            writeln!(stdout, "{:width$}  {}", builtin.name, builtin.extract_summary())?;
        }
        return Ok(ExitCode::SUCCESS);
    };
    let Some(builtin) = BuiltinConfig::find_by_name(name.strip_suffix(".toml").unwrap_or(&name))
    else {
        let names: Vec<_> = BUILTIN_CONFIGS.iter().map(|builtin| builtin.name).collect();
        let (name, names) = (truncate_for_display(&name), names.join(", "));
        bail!(InvalidInputError(format!(
            "no built-in config is named `{name}`; choose from {names}"
        )));
    };
    if args.print {
        stdout.write_all(builtin.text.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }

    let path = format!("{}.toml", builtin.name);
    match File::create_new(&path).and_then(|mut file| file.write_all(builtin.text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            if !fs::read(&path).is_ok_and(|bytes| bytes == builtin.text.as_bytes()) {
                bail!(InvalidInputError(format!(
                    "{path} already exists with different contents; rename the file or use --print"
                )));
            }
        }
        write_result => write_result.with_context(|| format!("cannot write {path}"))?,
    }
    writeln!(stdout, "wrote {path}; edit it, then run it with `nimsweep run {path}`")?;
    Ok(ExitCode::SUCCESS)
}
