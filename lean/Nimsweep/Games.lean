import Nimsweep.Definition

/-! # The games and the counts that the theorems name -/

/-- Lasker's Nim, `4.[3]`, with the clause `some-part=S`. -/
def lasker (S : Nat → Bool := fun _ => true) : Rule :=
  { digit := code [.ofBits 4] [.ofBits 3], somePart := S }

/-- `lasker every-part=m..`: both parts of a split have at least m counters. -/
def laskerMinPart (m : Nat) : Rule :=
  { lasker with everyPart := (m ≤ ·) }

/-- `4.0 take=1..k`. -/
def capped (k : Nat) : Rule :=
  { digit := code [.ofBits 4] [], take := fun j => 1 ≤ j && j ≤ k }

/-- A finite code with no modifier or clause: `finiteCode [0, 7, 7]` is `0.77`. -/
def finiteCode (digits : List Nat) : Rule :=
  { digit := code (digits.map (.ofBits ·)) [] }

/-- Lasker's formula: 0, 1, 2, 4, 3, 5, 6, 8, 7, … -/
def laskerFormula (n : Nat) : Nat :=
  if n % 4 = 3 then n + 1 else if n % 4 = 0 then n - 1 else n

/-- The number of splits of n into a and n - a, with 1 ≤ a ≤ n / 2, that have value v. -/
def splitCount (g : Nat → Nat) (n v : Nat) : Nat :=
  (List.range' 1 (n / 2)).countP fun a => g a ^^^ g (n - a) = v

/-- The number of one bits of n. -/
def popCount (n : Nat) : Nat :=
  if n = 0 then 0 else n % 2 + popCount (n / 2)

/-- n XOR 1 if n ≥ 2^j and ⌊n / 2^j⌋ has an even number of one bits, and otherwise n. -/
def thueMorseFormula (j n : Nat) : Nat :=
  if 2 ^ j ≤ n ∧ popCount (n / 2 ^ j) % 2 = 0 then n ^^^ 1 else n
