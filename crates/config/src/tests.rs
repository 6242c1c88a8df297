//! Tests of family expansion against explicit member lists, and of the unit parsers.

use super::*;

fn parse_config(text: &str) -> Result<Config, InvalidInputError> {
    Config::parse(text, "my sweep.toml".as_ref(), &ConfigOverrides::default())
}

fn parse_family(keys: &str) -> Config {
    parse_config(&format!("heaps = 50\n[[family]]\nname = 'f'\n{keys}")).unwrap()
}

fn list_labels(keys: &str) -> Vec<String> {
    parse_family(keys).families[0].iter_members().map(|member| member.label).collect()
}

#[test]
fn expands_cartesian_product_of_placeholders() {
    let config = parse_family(
        "rules = ['0.x7X take=$k some-part=$set']\nx = '7,C'\nk = [9, '4..5']\nset = ['3,1', '2']",
    );
    let mut members = config.families[0].iter_members();
    for digits in ["77", "7C", "C7", "CC"] {
        for k in [4, 5, 9] {
            for (set, text) in [(vec![2], "2"), (vec![1, 3], "1,3")] {
                let label =
                    format!("0.{}7{} take={k} some-part={text}", &digits[..1], &digits[1..]);
                let canonical_text = label.parse::<nimsweep_core::Rule>().unwrap().to_string();
                let game = config.games.find_index(&canonical_text).unwrap();
                let digits = Some(digits.into());
                let (params, k, set) = (vec![Some(k as i64)], Some(k), Some(set));
                let expected =
                    FamilyMember { label, game, reference: None, digits, params, k, set };
                assert_eq!(members.next(), Some(expected));
            }
        }
    }
    assert_eq!(members.next(), None);
}

#[test]
fn template_expands_only_own_placeholders() {
    assert_eq!(
        list_labels("rules = ['nim', 'x.3', '{2..${k}}.[3]']\nx = '0,4'\nk = '2..3'"),
        ["nim", "0.3", "4.3", "{2..2}.[3]", "{2..3}.[3]"]
    );
}

#[test]
fn subsets_sorted_by_size_then_lexicographically() {
    let sets = |set: &str| list_labels(&format!("rules = '0.0 take=$set'\nset = {set}")).join(" ");
    assert_eq!(
        sets("{ subsets_of = '1,2,9' }").replace("0.0 take=", ""),
        "1 2 9 1,2 1,9 2,9 1,2,9"
    );
    assert_eq!(
        sets("{ subsets_of = '1..4', size = '3..99' }").replace("0.0 take=", ""),
        "1,2,3 1,2,4 1,3,4 2,3,4 1,2,3,4"
    );
}

#[test]
fn parallel_expansion_preserves_order_and_first_error() {
    let config = parse_family("rules = '4.xxxxx'");
    let game_indices: Vec<_> =
        config.families[0].iter_members().map(|member| member.game).collect();
    assert_eq!(game_indices, (0..1 << 15).collect::<Vec<_>>());
    assert_eq!(config.games.get_canonical_text(0o76540), "4.7654");
    let error = parse_config("heaps = 5\nfamily = { name = 'f', rules = 'x.xxxx' }").unwrap_err();
    assert!(error.0.contains("`1.0000`"), "{error}");
}

#[test]
fn member_has_source_label_and_canonical_game() {
    let config = parse_family("rules = ['4.xx']");
    let member = config.families[0].build_member(32);
    assert_eq!((&*member.label, config.games.get_canonical_text(member.game)), ("4.40", "4.4"));
}

#[test]
fn deduplicates_equal_games() {
    let config = parse_family("rules = ['kayles', '.770', '4.0 take=1..2', '4.33']");
    let games: Vec<_> =
        (0..config.games.len()).map(|game| config.games.get_canonical_text(game)).collect();
    assert_eq!(games, ["0.77", "4.33"]);
    assert_eq!(config.families[0].iter_members().map(|m| m.game).collect::<Vec<_>>(), [0, 0, 1, 1]);
}

#[test]
fn comparison_error_reports_unpaired_member() {
    let compare = |base: &str, other: &str| {
        parse_config(&format!(
            "heaps = 9\ncompare = [{{ name = 'c', base = 'a', other = 'b' }}]\nfamily = [\
             {{ name = 'a', rules = '0.0 take=$k', k = '{base}' }},\
             {{ name = 'b', rules = '4.0 take=$k', k = '{other}' }}]"
        ))
    };
    assert_eq!(compare("1,2", "2,1").unwrap().comparisons[0].pairs, [(0, 0), (1, 1)]);
    for (base, other, unpaired_label) in
        [("1,3", "1..3", "4.0 take=2"), ("1..3", "1,3", "0.0 take=2"), ("1", "1,2", "4.0 take=2")]
    {
        assert!(compare(base, other).unwrap_err().0.contains(unpaired_label));
    }
}

#[test]
fn applies_overrides_and_default_output_directory() {
    let overrides = ConfigOverrides { max_heap: Some(70), ..ConfigOverrides::default() };
    let text = "heaps = 5\nstore_heaps = 'ALL'\nfamily = { name = 'f', rules = 'nim' }";
    let config = Config::parse(text, "a/my sweep.toml".as_ref(), &overrides).unwrap();
    assert_eq!((config.max_heap, config.max_stored_heap), (Some(70), u64::MAX));
    assert_eq!(config.output_directory, Path::new("data/my sweep"));
    assert_eq!(
        Config::load(None, &overrides).unwrap().output_directory,
        Path::new("data/split-survey-70")
    );
}

#[test]
fn all_config_files_are_embedded_and_valid() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/configs")).unwrap();
    assert_eq!(files.count(), BUILTIN_CONFIGS.len());
    for builtin in BUILTIN_CONFIGS {
        assert!(parse_config(builtin.text).unwrap().games.len() > 1, "{}", builtin.name);
    }
}

#[test]
fn parses_counts_exactly() {
    for text in ["1048576", " 1_048_576 ", "2^20", "2 ^ 20", "2**20", "1.048576e6", "1048576.0E+0"]
    {
        assert_eq!(parse_count(text), Ok(1 << 20), "{text}");
    }
    assert_eq!(parse_count("1.000000000000000001e18"), Ok(1_000_000_000_000_000_001));
    assert_eq!(parse_count("2^62"), Ok(MAX_COUNT));
    assert_eq!((parse_count("1000.0"), parse_count("1.000").ok()), (Ok(1000), None));
    for text in ["", "-1", "1.5", "1.25e1", "1e-3", "1,000", "2^63", "1e99", "9^999999999999", "e"]
    {
        assert!(parse_count(text).is_err(), "{text}");
    }
}

#[test]
fn durations_and_memory_sizes_require_units() {
    for text in ["90m", "1.5h", "1H 30MIN", " 5400 seconds "] {
        assert_eq!(parse_duration(text), Ok(Duration::from_secs(5400)), "{text}");
    }
    assert_eq!(parse_memory("1.5 gib"), Ok(3 << 29));
    assert_eq!(parse_memory("2GB"), Ok(2_000_000_000));
    assert!(parse_duration("8").is_err() && parse_memory("16").is_err());
}

#[test]
fn where_filters_members_and_references() {
    let config = parse_family(
        "rules = '0.0 take=$a,$b,$(a + b)'\nparams = { b = '1..40', a = '1..20' }\n\
         where = 'a < b and gcd(a, b) == 1'\nreference = '0.0 take=$a'",
    );
    let mut members = config.families[0].iter_members();
    for (a, b) in (1..=20).flat_map(|a| (a + 1..=40).map(move |b| (a, b))) {
        if (2..=a).all(|divisor| a % divisor + b % divisor > 0) {
            let member = members.next().unwrap();
            assert_eq!(member.label, format!("0.0 take={a},{b},{}", a + b));
            assert_eq!((member.params, member.k), (vec![Some(a), Some(b)], None));
            let reference = config.references.parse_rule(member.reference.unwrap());
            assert_eq!(Ok(reference), format!("0.0 take={a}").parse());
        }
    }
    assert_eq!((members.next(), config.references.len()), (None, 20));
}

#[test]
fn rule_expands_only_over_used_parameters() {
    let config = parse_family(
        "rules = ['nim', '0.0 take=$a']\nparams = { a = '1..5', r = '1..9' }\nwhere = 'a == r * r'",
    );
    let members = config.families[0].iter_members().map(|member| member.params);
    assert_eq!(Vec::from_iter(members), [[None, None], [Some(1), Some(1)], [Some(4), Some(2)]]);
}

#[test]
fn expands_repeat_placeholder() {
    assert_eq!(list_labels("rules = '0.$repeat(0, k - 1)7'\nk = '1..3'"), ["0.7", "0.07", "0.007"]);
    assert_eq!(
        list_labels("rules = '0.$repeat({2,3}x, max(k, 1))'\nk = 2\nx = 1"),
        ["0.{2,3}1{2,3}1"]
    );
    assert_eq!(list_labels("rules = '0.$k7$a1'\nk = 3\nparams.a1 = 5"), ["0.375"]);
}

#[test]
fn rejects_digit_adjacent_to_placeholder_unless_stored() {
    let text = |rule| format!("heaps = 9\nfamily = {{ name = 'f', rules = '{rule}', k = 2 }}");
    for (rule, suggestion) in [
        ("0.0 take=$k,4$k", "$(4 * k)"),
        ("0.0 take=${k}3", "$(3 * k)"),
        ("0.0 take=$k$k", "$(k * k)"),
        ("{2..1$k}.0", "$(1 * k)"),
    ] {
        assert!(parse_config(&text(rule)).unwrap_err().0.contains(suggestion), "{rule}");
    }
    let stored =
        Config::parse_stored(&text("0.0 take=$k,4$k"), "c".as_ref(), &ConfigOverrides::default());
    assert_eq!(stored.unwrap().families[0].format_label(0), "0.0 take=2,42");
}

#[test]
fn rejects_parameter_case_collision_unless_stored() {
    let text = "heaps = 9\nfamily = [{ name = 'f', rules = 'S($a)', params.a = 1 },\n\
                { name = 'g', rules = 'S($A)', params.A = 2 }]";
    assert!(parse_config(text).unwrap_err().0.contains("rename it to `a`"));
    assert!(parse_config(&text.replace("params.A", "params.a")).is_ok());
    assert!(Config::parse_stored(text, "c".as_ref(), &ConfigOverrides::default()).is_ok());
}

#[test]
fn digit_placeholder_applies_only_to_code() {
    assert_eq!(
        list_labels(
            "rules = ['0.x take=hexagonal,seq(max(n, $k*n*n))', 'TakeAndBreak(\"0.x$k\")']\n\
             x = 7\nk = 2"
        ),
        ["0.7 take=hexagonal,seq(max(n, 2*n*n))", "TakeAndBreak(\"0.72\")"]
    );
}

#[test]
fn digit_limit_counts_enumerated_sizes() {
    let parse = |set: &str| {
        parse_config(&format!(
            "heaps = 9\nfamily = {{ name = 'f', rules = 'S({set})', k = '1..600' }}"
        ))
    };
    assert!(parse("$k..1000000").is_ok());
    for set in ["lucas,$k..1000000", "not(pronic,$k..1000000)", "seq(999000*n+$k)"] {
        assert!(parse(set).unwrap_err().0.contains("500 million digits"), "{set}");
    }
}

#[test]
fn comparison_pairing_ignores_parameter_order() {
    let config = parse_config(
        "heaps = 9\ncompare = [{ name = 'c', base = 'a', other = 'b' }]\nfamily = [\n\
         { name = 'a', rules = '0.0 take=$p,$q', params = { p = '1..3', q = '1..3' }, where = 'p < q' },\n\
         { name = 'b', rules = '4.0 take=$q,$p', params = { q = '2..3', p = '1..9' }, where = 'q > p' }]",
    )
    .unwrap();
    assert_eq!(config.comparisons[0].pairs.len(), 3);
    for &(base, other) in &config.comparisons[0].pairs {
        assert_eq!(
            config.families[0].build_member(base).params,
            config.families[1].build_member(other).params
        );
    }
}

#[test]
fn family_max_heap_bounds_run_and_overrides_flag() {
    let text = "time_share = 'Equal'\nfamily = [{ name = 'a', rules = 'nim', heaps = 1e6 },\n\
                { name = 'b', rules = 'lasker', paused = true }]";
    assert_eq!(parse_config(text).unwrap().time_share, TimeShare::Equal);
    assert!(
        parse_config(&text.replace("true", "false"))
            .unwrap_err()
            .0
            .contains("no heap limit or time limit")
    );
    let overrides = ConfigOverrides { max_heap: Some(70), ..ConfigOverrides::default() };
    let config = Config::parse(text, "c".as_ref(), &overrides).unwrap();
    let max_heaps = config.families.iter().map(|family| config.resolve_max_heap(family));
    assert_eq!(Vec::from_iter(max_heaps), [Some(1_000_000), Some(70)]);
}

#[test]
fn rejects_insufficient_limit_and_suggests_valid_one() {
    for (key, insufficient_limit, rules) in
        [("memory_limit", "16MiB", "0.xx"), ("time_limit", "1ms", "0.xxxxx', '4.xxxxx")]
    {
        let text = |limit: &str| {
            format!("heaps = 9\n{key} = '{limit}'\nfamily = {{ name = 'f', rules = ['{rules}'] }}")
        };
        let message = parse_config(&text(insufficient_limit)).unwrap_err().0;
        assert!(message.starts_with("my sweep.toml:2: "), "{message}");
        assert!(parse_config(&text(message.split('"').nth(1).unwrap())).is_ok(), "{message}");
        assert!(
            Config::parse_stored(
                &text(insufficient_limit),
                "c".as_ref(),
                &ConfigOverrides::default()
            )
            .is_ok()
        );
    }
}

#[test]
fn config_mutation_expands_or_reports_error_line() {
    let seeds = [
        include_str!("../../../fuzz/seeds/config/grids.toml"),
        include_str!("../../../fuzz/seeds/config/sets.toml"),
        include_str!("../../../fuzz/seeds/config/params.toml"),
    ];
    // This memory limit rejects mutations with many members, which keeps the test fast.
    let memory_limit = Some(resources::estimate_min_memory(2000, 0));
    let overrides = ConfigOverrides { memory_limit, ..ConfigOverrides::default() };
    let (mut rng, mut accepted_count) = (fastrand::Rng::with_seed(1), 0);
    for seed in seeds.iter().cycle().take(15_000) {
        let text = nimsweep_core::rule::random::mutate_text(&mut rng, seed, seeds[2]);
        match Config::parse(&text, "mutated.toml".as_ref(), &overrides) {
            Ok(config) => {
                for member in config.families.iter().flat_map(Family::iter_members) {
                    assert_eq!(
                        member.label.parse(),
                        Ok(config.games.parse_rule(member.game)),
                        "{text}"
                    );
                }
                accepted_count += 1;
            }
            Err(error) => assert!(error.0.starts_with("mutated.toml:"), "{error}"),
        }
    }
    assert!(accepted_count > 100, "only {accepted_count} mutations were accepted");
}

#[test]
fn reserved_columns_match_period_row() {
    let sorted = |names: &[&'static str]| std::collections::BTreeSet::from_iter(names.to_vec());
    assert_eq!(sorted(params::RESERVED_COLUMNS), sorted(nimsweep_dataset::PeriodRow::COLUMNS));
}
