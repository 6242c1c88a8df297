import Nimsweep.Definition

/-!
# Parsing a rule's canonical string

This file is trusted, like Definition.lean, because it defines which rule a string denotes. The parser accepts
base-32 digits with `!`, `?` or `=`, digits such as `{2,4..6}`, a tail, and the four clauses with sizes, ranges, `odd`
and `even`. Any other token is a parse failure, so new notation is never misinterpreted.
-/

/-- One item of a set of sizes. -/
inductive SizeItem
  | range (first last : Nat) | atLeast (first : Nat) | odd | even

def SizeItem.contains : SizeItem → Nat → Bool
  | range first last, n => first ≤ n && n ≤ last
  | atLeast first, n => first ≤ n
  | odd, n => n % 2 = 1
  | even, n => 0 < n && n % 2 = 0

/-- A union of items. -/
abbrev SizeSet := List SizeItem

def SizeSet.contains (set : SizeSet) (n : Nat) : Bool := set.any (·.contains n)

/-- A rule as it is written. A digit is its bits and its modifier; an absent clause is `none`. -/
structure RuleSyntax where
  digits : List (Nat × Shape)
  tail : List (Nat × Shape)
  take : SizeSet
  somePart : Option SizeSet
  everyPart : Option SizeSet
  splitHeap : Option SizeSet

/-- An absent clause restricts nothing. -/
def allows : Option SizeSet → Nat → Bool
  | none, _ => true
  | some set, n => set.contains n

def RuleSyntax.rule (s : RuleSyntax) : Rule where
  digit := code (s.digits.map fun d => .ofBits d.1 d.2) (s.tail.map fun d => .ofBits d.1 d.2)
  take := s.take.contains
  somePart := allows s.somePart
  everyPart := allows s.everyPart
  splitHeap := allows s.splitHeap

def SizeItem.parse (text : String) : Option SizeItem :=
  match text.splitOn ".." with
  | ["odd"] => some odd
  | ["even"] => some even
  | [size] => do some (range (← size.toNat?) (← size.toNat?))
  | [first, ""] => do some (atLeast (← first.toNat?))
  | [first, last] => do some (range (← first.toNat?) (← last.toNat?))
  | _ => none

/-- The bits of a list of part counts, such as `2,4..6`. `parseCode` has replaced each `..` by a space. -/
def parseCounts (text : String) : Option Nat :=
  (text.splitOn ",").foldlM (init := 0) fun bits item => do
    let (first, last) ← match ← (item.splitOn " ").mapM (·.toNat?) with
      | [count] => some (count, count)
      | [first, last] => some (first, last)
      | _ => none
    guard (first ≤ last ∧ last ≤ 62)
    some (bits ||| (2 ^ (last + 1) - 2 ^ first))

/-- Adds base-32 digits and their modifiers to `reversed`, the digits so far in reverse order. -/
def parseBase32 (reversed : List (Nat × Shape)) (text : String) : Option (List (Nat × Shape)) :=
  text.toList.foldlM (init := reversed) fun
    | (bits, .any) :: before, '!' => some ((bits, .different) :: before)
    | (bits, .any) :: before, '?' => some ((bits, .notAllEqual) :: before)
    | (bits, .any) :: before, '=' => some ((bits, .equal) :: before)
    | before, c => do some ((← "0123456789ABCDEFGHIJKLMNOPQRSTUV".toList.idxOf? c, .any) :: before)

/-- Digits in base 32, or as lists of part counts in braces. -/
def parseDigits (text : String) : Option (List (Nat × Shape)) := do
  let first :: groups := text.splitOn "{" | none
  List.reverse <$> groups.foldlM (init := ← parseBase32 [] first) fun before group => do
    let [counts, rest] := group.splitOn "}" | none
    parseBase32 ((← parseCounts counts, .any) :: before) rest

/-- The digits and the tail of a code, which contains no space. The digit before the point may only split. -/
def parseCode (text : String) : Option (List (Nat × Shape) × List (Nat × Shape)) := do
  let [before, after] := (" ".intercalate (text.splitOn "..")).splitOn "." | none
  let [first] ← parseDigits before | none
  guard (first.1 % 4 = 0)
  match after.splitOn "[" with
  | [digits] => some (first :: (← parseDigits digits), [])
  | [digits, rest] =>
    let [tail, ""] := rest.splitOn "]" | none
    some (first :: (← parseDigits digits), ← parseDigits tail)
  | _ => none

/-- The set of the clause `name=…` if that comes first, and the words that remain. -/
def parseClause (name : String) : List String → Option (Option SizeSet × List String)
  | [] => some (none, [])
  | word :: rest =>
    match word.splitOn "=" with
    | [key, set] =>
      if key = name then do some (some (← (set.splitOn ",").mapM SizeItem.parse), rest)
      else some (none, word :: rest)
    | _ => none

def RuleSyntax.parse (text : String) : Option RuleSyntax := do
  let first :: words := text.splitOn " " | none
  let (digits, tail) ← parseCode first
  let (take, words) ← parseClause "take" words
  let (somePart, words) ← parseClause "some-part" words
  let (everyPart, words) ← parseClause "every-part" words
  let (splitHeap, words) ← parseClause "split-heap" words
  guard words.isEmpty
  some { digits, tail, take := take.getD [], somePart, everyPart, splitHeap }
