//! Parser for the function-call notations of the literature and of CGSuite, such as `S(2,5,7)`.

use super::prefix::RulePrefix;
use super::set::{find_closing_bracket, strip_brackets};
use super::{RuleParser, parse_range};
use crate::rule::{MAX_PARTS, truncate_for_display};

#[derive(Clone, Copy)]
enum Notation {
    Subtraction,
    AllBut,
    Sink,
    Cut,
    /// A code in parentheses, as in CGSuite's `TakeAndBreak("0.07")`.
    Code,
}

impl Notation {
    fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "s" | "sub" | "subtract" | "subtraction" => Self::Subtraction,
            "allbut" => Self::AllBut,
            "sink" => Self::Sink,
            "cut" => Self::Cut,
            "takeandbreak" | "heaprules" | "octal" => Self::Code,
            _ => return None,
        })
    }
}

impl RuleParser {
    /// Parses a name followed by arguments in brackets. Returns `None` if the name is unknown.
    pub(super) fn parse_notation<'a>(&mut self, text: &'a str) -> Option<RulePrefix<'a>> {
        let (name, list) = text.split_at(text.find(['(', '{', '['])?);
        let name = name.trim_end().trim_end_matches('=').replace([' ', '-', '_'], "");
        let notation = Notation::from_name(&name)?;
        let (arguments, rest) = match find_closing_bracket(list) {
            Some(end) => (list[1..end].trim(), &list[end + 1..]),
            None => {
                let text = truncate_for_display(text);
                self.record_correction(format_args!("`{text}` has no closing bracket"));
                (list[1..].trim(), "")
            }
        };
        let format_takes =
            |function: &str, set| format!("take={function}({})", strip_brackets(set));
        Some(match notation {
            Notation::Subtraction => {
                let (set, is_all_but) = split_all_but_flag(arguments);
                RulePrefix::new("0.0", format_takes(if is_all_but { "not" } else { "" }, set), rest)
            }
            Notation::AllBut => RulePrefix::new("0.0", format_takes("not", arguments), rest),
            Notation::Sink => {
                let takes = format_takes("", arguments);
                RulePrefix::new(self.build_sink_code(&takes), takes, rest)
            }
            Notation::Cut => {
                RulePrefix::new(self.parse_cut_counts(strip_brackets(arguments)), "", rest)
            }
            Notation::Code => RulePrefix::new(self.parse_quoted_code(arguments), "", rest),
        })
    }

    /// Returns the code that removes any whole heap up to the largest size in the clause `takes`.
    fn build_sink_code(&mut self, takes: &str) -> String {
        let [set, ..] = self.parse_clauses([takes, ""]);
        match set.and_then(|set| self.build_set(set).find_finite_max()) {
            Some(max_size) => format!("0.1^{{{max_size}}}"),
            None => "0.[1]".into(),
        }
    }

    /// Returns the code in `argument`, without its quotes. Rejects a code that CGSuite reads differently.
    fn parse_quoted_code<'a>(&mut self, argument: &'a str) -> &'a str {
        let code = argument.trim_matches(['"', '\'']).trim();
        let has_point = super::code::find_point(code).is_some();
        let digits = if code.contains('?') { self.parse_code(code) } else { Default::default() };
        let mut digits =
            digits.iter_runs().map(|run| run.digit).chain(digits.repeating_digits.clone());
        if !has_point {
            let code = truncate_for_display(code);
            self.record_error(format_args!("`{code}` is not a code, which has a point (`0.77`)"));
        } else if digits.any(|d| d.can_leave_one_heap() && d.as_unconstrained_bits().is_none()) {
            self.record_error(
                "CGSuite gives `?` another meaning on a digit that may leave one heap; write the \
                 code alone, with the allowed numbers of heaps as a list such as `{0,1,2?}`",
            );
        }
        code
    }

    /// Converts a `list` of cut counts to the code of the cut game. c cuts leave c + 1 heaps.
    fn parse_cut_counts(&mut self, list: &str) -> String {
        let max_cuts = u64::from(MAX_PARTS) - 1;
        let part_counts = list.split(',').map(|item| match parse_range(&item.replace('+', "..")) {
            Some((from @ 1.., u64::MAX)) if from <= max_cuts => format!("{}+", from + 1),
            Some((from @ 1.., to)) if from <= to && to <= max_cuts => {
                format!("{}..{}", from + 1, to + 1)
            }
            _ => {
                let item = truncate_for_display(item.trim());
                self.record_error(format_args!(
                    "`{item}` is not a number of cuts from 1 to {max_cuts}"
                ));
                "2".into()
            }
        });
        format!("{{{}}}.0", Vec::from_iter(part_counts).join(","))
    }
}

/// Splits the arguments of CGSuite's `Subtraction([2,3], allbut => true)` into the set and the flag.
fn split_all_but_flag(arguments: &str) -> (&str, bool) {
    let Some((set, flag)) = arguments.rsplit_once(',') else { return (arguments, false) };
    match flag.replace(' ', "").trim_start_matches("allbut=>") {
        "true" => (set.trim_end(), true),
        "false" => (set.trim_end(), false),
        _ => (arguments, false),
    }
}
