//! Validates `seq(EXPR)` sets against direct evaluation of their expressions.

use super::parse_rule;
use crate::expression::Expression;
use crate::rule::Rule;

/// Increasing expressions, each with whether it is recognized as a quasi-polynomial.
const EXPRESSIONS: [(&str, bool); 10] = [
    ("n * (3*n - 1) // 2", true),
    ("n*(n+1)*(n+2)//6 + n % 5", true),
    ("(n+1)//2 * (3*((n+1)//2) + (-1)**n) // 2", true),
    ("(n - 40)**3 + n + 10**5", true),
    ("n*n//3 + n + (n % 3 == 1 and n % 2 == 0)", true),
    ("n**4 // 7 + gcd(n, 2) + n", true),
    ("2**n - 1", false),
    ("n**n", false),
    ("MAX(n, n*n - 10)", false),
    ("2**(n // 100) + n", false),
];

#[test]
fn members_match_expression_values() {
    for (text, is_quasi_polynomial) in EXPRESSIONS {
        let rule = parse_rule(&format!("take=seq({text})"));
        assert_eq!(parse_rule(&rule.to_string()), rule, "{text}");
        assert_eq!(rule.find_max_known_size().is_none(), is_quasi_polynomial, "{text}");
        let expression = Expression::parse(text, &["n".into()]).unwrap();
        let terms = (1..3000).map_while(|n| expression.evaluate(&[n]).ok());
        let terms = Vec::from_iter(terms.map(|term| term as u64));
        let members = rule.irregular_takes().iter_members(0..terms.last().unwrap() + 1);
        assert_eq!(Vec::from_iter(members), terms, "{text}");
        for modulus in [2, 6, 8, 9] {
            let superset = rule.to_outer_approximation(4, modulus).unwrap();
            let is_take = |&term: &u64| superset.get_digit(term).can_leave_one_heap();
            assert!(terms.iter().all(is_take), "{text} modulo {modulus}");
        }
    }
}

#[test]
fn polynomial_members_are_exact_beyond_intermediate_overflow() {
    let (sequence, named) =
        (parse_rule("take=seq(n*(n+1)*(n+2)//6)"), parse_rule("take=tetrahedral"));
    let find_member = |rule: &Rule, from| rule.irregular_takes().find_first_in(from..u64::MAX);
    for from in [1 << 40, 1 << 62, u64::MAX / 3 * 2, u64::MAX - 1] {
        assert_eq!(find_member(&sequence, from), find_member(&named, from), "{from}");
    }
}

#[test]
fn linear_sequence_becomes_residue_classes() {
    for (expression, set) in [
        ("n", "1.."),
        ("2*n - 1", "odd"),
        ("3*n + 1", "not(1,not(1mod3))"),
        ("3*n//2", "not(2mod3)"),
    ] {
        assert_eq!(parse_rule(&format!("S(seq({expression}))")), parse_rule(&format!("S({set})")));
    }
}

#[test]
fn invalid_sequence_reports_cause() {
    for (text, cause) in [
        ("5", "it is 5 at n = 1 and 5 at n = 2"),
        ("n % 1000 + 1", "and 1 at n = 1000"),
        ("min(n, 50000)", "at n = 50001"),
        ("n * (3000000 - n)", "decreases for large n"),
        ("n - 1", "sizes start at 1"),
        ("n ** 100", "overflows 64 bits at n = 2"),
        ("n * 2**70", "overflows 64 bits at n = 1"),
        ("n + 10 // (3 - n) * 0", "divides by zero at n = 3"),
        ("k * n", "the only variable"),
        ("n ^ 2", "write `**`"),
        ("", "operand is missing"),
    ] {
        let error = format!("take=seq({text})").parse::<Rule>().unwrap_err();
        assert!(error.to_string().contains(cause) && error.suggestion().is_none(), "{error}");
    }
}
