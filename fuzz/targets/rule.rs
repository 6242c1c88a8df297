//! Fuzzes the rule parser. A valid rule must round-trip through its canonical and short strings,
//! and any rule that an error message suggests must be valid.

#![no_main]

use nimsweep_core::Rule;

libfuzzer_sys::fuzz_target!(|text: &str| match text.parse::<Rule>() {
    Ok(rule) => {
        for formatted in [rule.to_string(), rule.to_short_string()] {
            assert!(
                formatted.parse().as_ref() == Ok(&rule),
                "`{text}` does not round-trip through `{formatted}`"
            );
        }
        assert!(rule.describe_moves().ends_with('.'));
        let (standard, _) = rule.to_standard_form();
        assert!(
            standard.to_standard_form() == (standard, 0),
            "to_standard_form is not idempotent for `{text}`"
        );
    }
    Err(error) => {
        assert!(!error.to_string().contains(char::is_control), "{error:?}");
        assert!(error.suggestion().is_none_or(|rule| rule.parse::<Rule>().is_ok()), "{error}");
    }
});
