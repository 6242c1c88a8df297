import Nimsweep.Claim
import Nimsweep.Pattern

/-! # Checks that return a proof or a reason -/

inductive Failure
  | rejected (reason : String) | notCovered (reason : String)

def Failure.notLeast : Failure := .rejected "the pattern holds, but its pre-period or period is not the least"

abbrev Check := Except Failure

/-- A proof of `test`, if it is true. -/
@[macro_inline] def require (test : Prop) [Decidable test] (failure : Failure) : Check (PLift test) :=
  if h : test then .ok ⟨h⟩ else .error failure

/-- A computable function that equals the Grundy function and follows the claim's pattern. -/
structure Solution (claim : Claim) (r : Rule) where
  values : Nat → Nat
  correct : r.grundy = values
  pattern : Pattern values claim.preperiod claim.period claim.saltus

def Claim.extendPattern (claim : Claim) (table : Nat → Nat) : Nat → Nat :=
  _root_.extendPattern table claim.preperiod claim.period claim.saltus

theorem Claim.pattern {claim : Claim} (positive : 0 < claim.period) (table : Nat → Nat) :
    Pattern (claim.extendPattern table) claim.preperiod claim.period claim.saltus :=
  extendPattern_pattern table _ _ positive

def Solution.requireLeast {claim : Claim} {r : Rule} (solution : Solution claim r) :
    Check (PLift (LeastPattern r.grundy claim.preperiod claim.period claim.saltus)) := do
  let ⟨least⟩ ← require (isLeast solution.values claim.preperiod claim.period claim.saltus) .notLeast
  return ⟨solution.correct ▸ solution.pattern.least_of_check least⟩

/-- Requires `expected` and `computed` to agree on the `count` heaps from `first` on. -/
def requireAgreement (expected computed : Nat → Nat) (first count : Nat) :
    Check (PLift (∀ n, first ≤ n → n < first + count → expected n = computed n)) := do
  let findMismatch (_ : Unit) := count.fold (init := first + count) fun i _ least =>
    if expected (first + i) = computed (first + i) then least else min least (first + i)
  let ⟨agree⟩ ← require (allFrom (fun n => expected n == computed n) first count)
    (.rejected s!"the pattern fails at heap {findMismatch ()}")
  return ⟨by simpa using allFrom_iff.1 agree⟩
