//! Tests of expression parsing and evaluation.

use super::{Expression, ExpressionError};

fn evaluate_expression(text: &str) -> Result<i64, ExpressionError> {
    let names = ["a".into(), "b".into()];
    Expression::parse(text, &names)?.evaluate(&[7, 2])
}

#[test]
fn expressions_match_python_semantics() {
    for (text, expected) in [
        ("a + b * 3 - 1", 12),
        ("a - b - 1", 4),
        ("-a // b", -4),
        ("-a % 3", 2),
        ("a % -3", -2),
        ("a // b * b", 6),
        ("-b ** 2", -4),
        ("b ** 3 ** b", 512),
        ("(-1) ** (10 ** 18 + 1) + 0 ** 0", 0),
        ("2 ** 62 - 1 + 2 ** 62", i64::MAX),
        ("1 < b < a <= 7", 1),
        ("a > b > 2", 0),
        ("not a < b and b", 2),
        ("b == 2 or a // 0", 1),
        ("b != 2 AND a // 0", 0),
        ("gcd(12, 18, -$a - 1) + lcm(4, 6)", 14),
        ("min(a, b, 3) * max(A, 1_0) + abs(b - a) + 1e3", 1025),
    ] {
        assert_eq!(evaluate_expression(text), Ok(expected), "{text}");
    }
}

#[test]
fn invalid_expression_reports_cause() {
    for (text, cause) in [
        ("b ** 63", "overflows"),
        ("-(2 ** 62) * 2 // -1", "overflows"),
        ("a % (b - 2)", "divides by zero"),
        ("a ** -1", "negative exponent"),
        ("a / b", "write `//`"),
        ("a ^ b", "write `**`"),
        ("a = b", "write `==`"),
        ("a && b", "write `and`"),
        ("4a", "write `4 * a`"),
        ("a b", "before `b`"),
        ("c", "`c` is not a variable"),
        ("(a", "no closing"),
        ("a +", "missing"),
        ("", "missing"),
        ("gcd(a)", "two arguments"),
        ("1.5", "integers"),
        (&"(".repeat(100_000), "over 500"),
    ] {
        let message = evaluate_expression(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn conditions_use_three_valued_logic() {
    let names = ["a".into(), "null".into()];
    for (text, expected) in [
        ("a == 7 or null", Some(true)),
        ("null or a", Some(true)),
        ("null == 1 or a == 0", None),
        ("null and a == 0", Some(false)),
        ("a and null", None),
        ("not null", None),
        ("not (null or a)", Some(false)),
        ("(null or a) and a", Some(true)),
        ("(null or a) == 7", None),
        ("(null and 0) + 1 == 1", Some(true)),
        ("null < a < 3", Some(false)),
        ("3 < a < null", None),
        ("null + 1 > null", None),
        ("a == 7 or a // 0", Some(true)),
    ] {
        let expression = Expression::parse(text, &names).unwrap();
        assert_eq!(expression.evaluate_condition(&[Some(7), None]), Ok(expected), "{text}");
    }
}
