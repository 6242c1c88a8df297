//! Fuzzes the config parser. Every error must name the config file, and in a valid config each
//! member's label must parse to that member's game.

#![no_main]

use nimsweep_config::{Config, ConfigOverrides};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // This memory limit rejects large families, whose expansion would reduce fuzzing throughput.
    let memory_limit = Some(nimsweep_config::resources::estimate_min_memory(10_000, 0));
    let overrides = ConfigOverrides { memory_limit, ..ConfigOverrides::default() };
    match Config::parse(text, "fuzzed.toml".as_ref(), &overrides) {
        Ok(config) => {
            for family in &config.families {
                for member in [0, family.len() - 1].map(|index| family.build_member(index)) {
                    assert!(member.label.parse() == Ok(config.games.parse_rule(member.game)));
                }
            }
        }
        Err(error) => assert!(error.to_string().contains("fuzzed.toml"), "{error}"),
    }
});
