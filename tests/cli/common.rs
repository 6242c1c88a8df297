//! Test helpers that run the binary in a temporary directory and read its Parquet output.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use parquet::file::reader::SerializedFileReader;
use parquet::record::Field;
use serde_json::Value;

/// A temporary working directory for running commands.
pub struct TestSandbox(tempfile::TempDir);

impl TestSandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn build_command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nimsweep"));
        command.args(args).current_dir(self.0.path());
        command
    }

    /// Runs `nimsweep` with `args`, asserts exit code `code`, and returns `(stdout, stderr)`.
    #[track_caller]
    pub fn run_with_exit_code(&self, code: i32, args: &[&str]) -> (String, String) {
        let output = self.build_command(args).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{args:?}\n{stdout}\n{stderr}");
        (stdout, stderr)
    }

    /// Runs `nimsweep` with `args`, asserts exit code 0, and returns stdout.
    #[track_caller]
    pub fn run_ok(&self, args: &[&str]) -> String {
        self.run_with_exit_code(0, args).0
    }

    /// Runs `nimsweep` with `args`, asserts exit code 2 (invalid input), and returns stderr.
    #[track_caller]
    pub fn run_rejected(&self, args: &[&str]) -> String {
        self.run_with_exit_code(2, args).1
    }

    /// Reads the Parquet file or directory of Parquet files `name`, as one JSON object per row.
    pub fn read_rows(&self, name: &str) -> Vec<Value> {
        read_parquet_rows(&self.path(name))
    }
}

fn read_parquet_rows(path: &Path) -> Vec<Value> {
    if path.is_dir() {
        let files = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = files
            .filter(|file| file.extension().is_some_and(|extension| extension == "parquet"))
            .collect();
        files.sort();
        return files.iter().flat_map(|file| read_parquet_rows(file)).collect();
    }
    let reader = SerializedFileReader::new(File::open(path).unwrap()).unwrap();
    reader.into_iter().map(|row| field_to_json(&Field::Group(row.unwrap()))).collect()
}

fn field_to_json(field: &Field) -> Value {
    match field {
        Field::Null => Value::Null,
        Field::Bool(flag) => (*flag).into(),
        Field::Long(number) => (*number).into(),
        Field::Double(number) => (*number).into(),
        Field::Str(text) => text.as_str().into(),
        Field::ListInternal(list) => list.elements().iter().map(field_to_json).collect(),
        Field::Group(row) => {
            row.get_column_iter().map(|(name, field)| (name, field_to_json(field))).collect()
        }
        other => panic!("unsupported Parquet field type: {other:?}"),
    }
}
