//! Tests config encodings, syntax variants and validation errors.

use std::process::Command;

use serde_json::Value;

use crate::common::TestSandbox;

const BASELINE_CONFIG: &str = r#"heaps = 1000
store_heaps = 16

[[family]]
name = "café"
rules = ["4.x take=3..$k"]
k = "3..5"
x = "0..3"
reference = "lasker"
"#;

/// Runs the config `contents`, and returns the `periods` rows with `label` and `seconds` cleared.
fn run_config(file: &str, contents: impl AsRef<[u8]>) -> Vec<Value> {
    let sandbox = TestSandbox::new();
    sandbox.write_file(file, contents);
    sandbox.run_ok(&["run", file, "--out", "résultats d'été"]);
    let mut rows = sandbox.read_rows("résultats d'été/periods.parquet");
    for row in &mut rows {
        row["label"].take();
        row["seconds"].take();
    }
    rows
}

#[test]
fn encoding_and_syntax_variants_give_identical_rows() {
    let expected = run_config("clean.toml", BASELINE_CONFIG);
    assert_eq!(expected.len(), 12);
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{BASELINE_CONFIG}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    for encoded in [
        format!("\u{feff}{BASELINE_CONFIG}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(run_config("mes jeux/été 1.toml", encoded), expected);
    }
    for (from, to) in [
        ("\n", "\r\n"),
        ("\n", " \t\n  "),
        ("1000", "1_000"),
        ("1000", "1e3"),
        ("1000", "\" 10^3 \""),
        ("16", "\"2^4\""),
        ("16", "0x10"),
        ("[[family]]", "[family]"),
        ("\"café\"", "' café '"),
        ("[\"4.x take=3..$k\"]", "\" 4·X  TAKE = 3 .. $K \""),
        ("take=3..$k", "take=3-${k}"),
        ("\"3..5\"", "\"3..=5\""),
        ("\"3..5\"", "\"3 - 5\""),
        ("\"3..5\"", "\"5, 3, 4, 4\""),
        ("\"3..5\"", "[3, 4, 5]"),
        ("lasker", "Lasker"),
    ] {
        assert_eq!(run_config("typed.toml", BASELINE_CONFIG.replace(from, to)), expected, "{to:?}");
    }
}

/// Pairs of top-level config lines and a substring of the error expected at the last line.
const INVALID_SETTINGS: &[(&str, &str)] = &[
    ("heaps = -1", "non-negative integer"),
    ("heaps = 1.5", "non-negative integer"),
    ("heaps = inf", "non-negative integer"),
    ("heaps = nan", "non-negative integer"),
    ("heaps = ''", "non-negative integer"),
    ("heaps = 'many'", "non-negative integer"),
    ("heaps = '1,000'", "1_000_000"),
    ("heaps = '١٢٣'", "non-negative integer"),
    ("heaps = 1e400", "2^62"),
    ("heaps = '2^64'", "2^62"),
    ("heaps = '9^9999999999999999999999999999999999999999999'", "2^62"),
    ("heaps = 99999999999999999999999999999999999999999999", "2^62"),
    ("heaps = true", "boolean"),
    ("heaps = [1, 2]", "array"),
    ("heaps = 2027-01-01", "datetime"),
    ("heaps = 2^20", "quotes"),
    ("heaps = “2000”", "straight quotes"),
    ("heaps =\u{a0}2000", "non-breaking"),
    ("heaps = 2000\rthreads = 2", "line ends"),
    ("heaps: 2000", "key = value"),
    ("heaps =", "invalid TOML"),
    ("heaps = 1\nheaps = 2", "each key once"),
    ("Heaps = 2000", "did you mean `heaps`"),
    ("heap = 2000", "did you mean `heaps`"),
    ("time-limit = '8h'", "did you mean `time_limit`"),
    ("colour = 'red'", "the keys here are"),
    ("\"\\u001b[2J\" = 1", "unknown key"),
    ("time_limit = 8", "unit"),
    ("time_limit = 8h", "quotes"),
    ("time_limit = '0s'", "must be positive"),
    ("time_limit = '-1h'", "like 90s"),
    ("time_limit = '8:00:00'", "like 90s"),
    ("time_limit = '99999999999999999999 years'", "maximum time limit"),
    ("time_limit = '11years'", "maximum time limit"),
    ("memory_limit = 16", "16GiB"),
    ("memory_limit = '1KiB'", "minimum memory limit"),
    ("memory_limit = 'lots'", "not a memory size"),
    ("memory_limit = '-4GiB'", "16GiB"),
    ("memory_limit = '50%'", "not a memory size"),
    ("time_share = 'fair'", "\"equal\""),
    ("quotient_bound = 0", "from 1 to"),
    ("heaps = 9\nmemory_limit = '16MiB'", "--memory-limit 25MiB"),
    ("threads = 0", "1 to 1024"),
    ("threads = 1e9", "1 to 1024"),
    ("store_heaps = 'none'", "\"all\""),
    ("store_heaps = -5", "non-negative integer"),
    ("time_limit = '1h'\nstore_heaps = 'all'", "needs `heaps`"),
    ("out = ''", "must be a directory path"),
    ("out = 7", "a quoted string"),
    ("out = \"data\\new\"", "single quotes"),
    ("out = \"C:\\Users\\me\"", "single quotes"),
    ("observed = 3", "a table"),
    ("observed.repetitions = 0", "2 or more"),
    ("observed.share = 25", "0 to 1"),
    ("observed.share = nan", "0 to 1"),
    ("observed.heaps = -1", "non-negative integer"),
    ("observed.periods = 3", "unknown key"),
];

/// Pairs of lines in a named `[[family]]` and a substring of the error expected at the last line.
const INVALID_FAMILIES: &[(&str, &str)] = &[
    ("rules = []", "empty"),
    ("rules = ['']", "not a rule"),
    ("rules = [0.77]", "quote it"),
    ("rules = 4.3e3", "quote it: \"4.3e3\""),
    ("rules = [4.33333333333333333333]", "quote it"),
    ("rules = [4]", "quote it"),
    ("rules = [0.xx]", "quotes"),
    ("rules = [['0.7']]", "a quoted string"),
    ("rules = ['0.7', true]", "a quoted string"),
    ("rule = '0.7'", "did you mean `rules`"),
    ("rules = [\n'0.7',\n'0.7%']", "`0.7%` is not a rule"),
    ("rules = '2.0'", "not a rule"),
    ("rules = 'x.7'", "`1.7` is not a rule"),
    ("rules = '0,77'", "not a rule"),
    ("rules = '0.7, 0.77'", "not a rule"),
    ("rules = 'kayels'", "kayles"),
    ("rules = '0.[3'", "not a rule"),
    ("rules = '0.{2,x}'", "not a rule"),
    ("rules = 'nim take=0'", "not a rule"),
    ("rules = 'nim take=1..99999999999'", "not a rule"),
    ("rules = 'nim taek=1'", "not a clause"),
    ("rules = '0.$x'", "not a placeholder"),
    ("rules = '0.7 take=$'", "not a placeholder"),
    ("rules = '0.7 take=${k'", "not a placeholder"),
    ("rules = '0.0 take=1..$k'", "add `k ="),
    ("rules = '0.0 take=$set'", "add `set ="),
    ("rules = '0.7'\nk = 3", "no rule of this family has `$k`"),
    ("rules = '0.7'\nx = 3", "no rule of this family has `x`"),
    ("rules = '0.7'\nset = ['1']", "no rule of this family has `$set`"),
    ("rules = '0.7'\nthreads = 3", "move it above"),
    ("rules = '0.x'\nx = '0..32'", "0 to 31"),
    ("rules = '0.x'\nx = 'é'", "0 to 31"),
    ("rules = '0.x'\nx = []", "empty"),
    ("rules = '0.x'\nx = '7..0'", "write `0..7`"),
    ("rules = '0.0 take=$k'\nk = '1..'", "two non-negative endpoints"),
    ("rules = '0.0 take=$k'\nk = -3", "two non-negative endpoints"),
    ("rules = '0.0 take=$k'\nk = '1,,2'", "two non-negative endpoints"),
    ("rules = '0.0 take=$k'\nk = 1.5", "non-negative integer"),
    ("rules = '0.0 take=$k'\nk = 1..10", "quotes"),
    ("rules = '0.0 take=$k'\nk = { from = 1 }", "table"),
    ("k = '0..3'\nrules = '0.0 take=$k'", "`0.0 take=0` is not a rule"),
    ("rules = '0.0 take=$set'\nset = '1..8'", "subsets_of"),
    ("rules = '0.0 take=$set'\nset = []", "subsets_of"),
    ("rules = '0.0 take=$set'\nset = [1, 2]", "each set in quotes"),
    ("rules = '0.0 take=$set'\nset = {}", "subsets_of"),
    ("rules = '0.0 take=$set'\nset = { subset_of = '1..8' }", "did you mean"),
    ("rules = '0.0 take=$set'\nset = { subsets_of = '0..8' }", "from 1"),
    ("rules = '0.0 take=$set'\nset = { subsets_of = 'odd' }", "non-negative integer"),
    ("rules = '0.0 take=$set'\nset = { subsets_of = '1..8', size = 9 }", "from 1 to 8"),
    ("rules = '0.0 take=$set'\nset = { subsets_of = '1..8', size = 0 }", "from 1 to 8"),
    ("rules = '0.7'\nreference = 'laskar'", "not a rule"),
    ("rules = '0.7'\nreference = 0.77", "quote it"),
    ("rules = '0.x'\nreference = '4.x'", "one game"),
    ("rules = '0.xxxxxxxx'", "5 million games"),
    ("rules = '0.xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx'", "5 million games"),
    ("rules = ['0.xxxxxxx', '4.xxxxxxx',\n'C.xxxxxxx']", "5 million games"),
    ("k = '1..2^62'\nrules = 'nim some-part=$k'", "5 million games"),
    ("set = { subsets_of = '1..64' }\nrules = '0.0 take=$set'", "5 million games"),
    ("set = { subsets_of = '1..1e6' }\nrules = '0.0 take=$set'", "5 million games"),
    ("k = '1..1e6'\nrules = '4.0 take=odd,1..$k'", "million digits"),
    ("k = '1..1e6'\nrules = '0.[37] take=1..$k'", "million digits"),
    ("k = '1..1e6'\nrules = 'take=1mod$k'", "million digits"),
    ("k = '1..1e6'\nrules = '0.7^{$k}'", "million digits"),
    ("k = '2^62'\nrules = '0.$repeat(77, k)'", "million digits"),
    ("k = '1..1e6'\nrules = 'lasker some-part=primes,1..$k'", "million digits"),
    ("k = 4e8\nrules = '0.$repeat(7, k)'", "lower the count"),
    ("rules = '0.xxxxxx take=even,999_999'", "million digits"),
    (
        "set = { subsets_of = '1..1e6', size = 999999 }\nrules = '4.7 some-part=$set'",
        "million digits",
    ),
    ("k = 2\nrules = '0.0 take=$k,4$k'", "write `$(4 * k)`"),
    ("k = 2\nrules = '0.0 take=$j'", "add `params.j ="),
    ("k = 2\nrules = '0.0 take=$kmod5'", "write `${k}`"),
    ("k = 2\nrules = '0.0 take=$(k'", "no closing"),
    ("k = 2\nrules = '0.$repeat(k)'", "`$repeat(DIGITS, N)`"),
    ("k = '1..3'\nrules = 'take=$(6 // (k - 2) + 7)'", "for k = 2, `6 // (k - 2) + 7` divides"),
    ("k = '1..70'\nrules = 'take=$(2 ** k % 7)'", "for k = 63, `2 ** k % 7` overflows"),
    ("k = '1..3'\nrules = 'take=$(1 - k),9'", "for k = 2, `1 - k` is -1"),
    ("k = '1..3'\nrules = 'take=$(3 - k)'", "for k = 3, `take=0` is not a rule"),
    ("rules = 'take=$k'\nk = 1\nparams.k = 2", "already has values"),
    ("rules = 'take=$period'\nparams.period = 2", "already a column"),
    ("rules = 'take=$gcd'\nparams.gcd = 2", "a reserved keyword"),
    ("rules = 'take=$a'\nparams.'a b' = 2", "letters, digits"),
    ("rules = 'take=$a'\nparams = 'a'", "a table such as"),
    ("rules = 'take=$a'\na = 2", "`params.a`"),
    ("rules = 'take=$a'\nparams = { a = 1, b = 2 }", "no rule of this family has `$b`"),
    ("rules = 'take=$k'\nk = '1..3'\nwhere = 'k = 2'", "write `==`"),
    ("rules = 'take=$k'\nk = '1..3'\nwhere = 'k > 3'", "none of the 3"),
    ("rules = 'take=$k'\nk = '0..3'\nwhere = '6 % k'", "for k = 0"),
    ("rules = 'take=$k'\nk = '1..3'\nwhere = true", "a quoted string"),
    ("rules = 'take=$k'\nk = '1..1e7'\nwhere = 'k > 1'", "5 million games"),
    (
        "rules = 'take=$a,$b'\nparams = { a = '1..1e6', b = '1..1e6' }\nwhere = 'a + b == 3'",
        "1000000000000 combinations",
    ),
    ("rules = 'nim'\npaused = 'yes'", "true or false"),
    ("rules = 'nim'\nreference = 'nim misere'", "quotient"),
    ("reference = 'nim'\nrules = 'nim misere'", "quotient"),
    ("rules = '{2+}!.0'", "lower `heaps`"),
    ("rules = '0.7'\n[[family]]\nrules = '0.6'\nname = 'f'", "another family"),
    ("rules = '0.7'\n[[family]]", "has no `name`"),
    ("rules = '0.7'\n[[family]]\nname = ''", "printable"),
    ("rules = '0.7'\n[[family]]\nname = \"a\\nb\"", "printable"),
    ("rules = '0.7'\n[[families]]", "did you mean `family`"),
    ("rules = '0.7'\n[[compare]]", "has no `name`"),
    ("rules = '0.7'\n[[compare]]\nname = 'c'\nbase = 'F'", "did you mean `f`"),
    ("rules = '0.7'\n[[compare]]\nname = 'c'\nbase = 'f'\nother = 'g'", "no family is named `g`"),
];

/// Runs `args` with limits of 1 GB and 5 CPU seconds, asserts exit code 2 and no output files, and
/// returns stderr.
#[track_caller]
fn run_rejected_with_ulimits(sandbox: &TestSandbox, args: &[&str]) -> String {
    let ulimit_script = "ulimit -v 1000000; ulimit -t 5; exec timeout 60 \"$@\"";
    let mut command = Command::new("sh");
    command.args(["-c", ulimit_script, "sh", env!("CARGO_BIN_EXE_nimsweep")]).args(args);
    let output = command.current_dir(sandbox.path("")).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{args:?}: {message}");
    assert!(output.stdout.is_empty() && !sandbox.path("data").exists(), "{message}");
    assert!(message.len() < 1000 && !message.contains('\x1b'), "{message}");
    message
}

/// Asserts that the config `text` is rejected at `line` with an error containing
/// `expected_message`.
#[track_caller]
fn assert_config_rejected(text: impl AsRef<[u8]>, line: usize, expected_message: &str) {
    let sandbox = TestSandbox::new();
    sandbox.write_file("bad.toml", text);
    let message = run_rejected_with_ulimits(&sandbox, &["run", "bad.toml"]);
    let has_location = message.starts_with(&format!("error: bad.toml:{line}: "));
    assert!(
        has_location && message.contains(expected_message),
        "expected line {line} and {expected_message:?}: {message}"
    );
}

#[test]
fn rejects_invalid_setting_with_line_and_hint() {
    for (lines, expected_message) in INVALID_SETTINGS {
        let text = format!("# A comment\n{lines}\n[[family]]\nname = 'f'\nrules = 'nim'\n");
        assert_config_rejected(text, 1 + lines.lines().count(), expected_message);
    }
}

#[test]
fn rejects_invalid_family_with_line_and_hint() {
    for (lines, expected_message) in INVALID_FAMILIES {
        let text = format!("heaps = 1e6\n[[family]]\nname = 'f'\n{lines}\n");
        assert_config_rejected(&text, text.lines().count(), expected_message);
    }
}

#[test]
fn rejects_malformed_config_file() {
    assert_config_rejected("", 1, "defines no games");
    assert_config_rejected(
        "[[family]]\nname = 'f'\nrules = 'nim'",
        1,
        "no heap limit or time limit",
    );
    assert_config_rejected("heaps = 9\n[[family]]\nname = 'f'", 2, "has no `rules`");
    assert_config_rejected("```toml\nheaps = 9\n```", 1, "backticks");
    assert_config_rejected("{\"heaps\": 2000}", 1, "invalid TOML");
    assert_config_rejected(b"heaps = 9\n# caf\xe9\n", 2, "save the file as UTF-8");
    assert_config_rejected(b"PAR1\0\x15\x04", 1, "UTF-8");
    assert_config_rejected(format!("heaps = {}", "[".repeat(100_000)), 1, "invalid TOML");
    assert_config_rejected(format!("{} = 1", "a".repeat(1 << 20)), 1, "unknown key");
    let long_config =
        format!("heaps = 9\n[family]\nname = 'f'\nrules = '0.{}'", "7".repeat(2 << 20));
    assert_config_rejected(long_config, 4, "not a rule");
    for (path, expected_message) in
        [("missing.toml", "cannot read"), (".", "cannot read"), ("/dev/zero", "16 MiB")]
    {
        assert!(
            run_rejected_with_ulimits(&TestSandbox::new(), &["run", path])
                .contains(expected_message),
            "{path}"
        );
    }
}

#[test]
fn rejects_oversized_sweep_before_expansion() {
    let family = "[family]\nname = 'f'\nrules = '0.xxxxxxx'";
    assert_config_rejected(
        format!("heaps = 100\nmemory_limit = '128MiB'\n{family}"),
        2,
        "--memory-limit 1",
    );
    assert_config_rejected(
        format!("memory_limit = '8GiB'\ntime_limit = '1s'\n{family}"),
        2,
        "--time-limit 4",
    );
    // The default memory limit is derived from the `ulimit -v` that the test helper sets.
    assert_config_rejected(format!("heaps = 100\n{family}"), 1, "the default memory limit here");
}

#[test]
fn invalid_flag_error_names_flag() {
    for flag in [
        "--heaps=-1",
        "--heaps=1e99",
        "--heaps=",
        "--threads=0",
        "--threads=two",
        "--time-limit=8",
        "--memory-limit=4",
        "--shard=2/2",
        "--shard=0/0",
        "--shard=1",
        "--heap=5",
    ] {
        let name = flag.split('=').next().unwrap();
        assert!(
            run_rejected_with_ulimits(&TestSandbox::new(), &["run", flag]).contains(name),
            "{flag}"
        );
    }
}

#[test]
fn init_writes_builtin_configs_without_overwriting() {
    let sandbox = TestSandbox::new();
    let list = sandbox.run_ok(&["init"]);
    assert!(list.starts_with("split-survey "));
    for name in list.lines().map(|line| line.split(' ').next().unwrap()) {
        sandbox.run_ok(&["init", name]);
        sandbox.run_ok(&["run", &format!("{name}.toml"), "--dry-run"]);
    }
    sandbox.run_ok(&["init", "Caps"]);
    sandbox.write_file("caps.toml", "# mine");
    assert!(sandbox.run_rejected(&["init", "caps"]).contains("already exists"));
    assert_eq!(std::fs::read(sandbox.path("caps.toml")).unwrap(), b"# mine");
    assert!(sandbox.run_rejected(&["init", "../caps"]).contains("split-survey"));
}
