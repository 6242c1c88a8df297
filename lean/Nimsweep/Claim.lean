import Nimsweep.Notation

/-! # Claims about proved games, and the checker's verdicts -/

structure Claim where
  game : String
  preperiod : Nat
  period : Nat
  saltus : Nat
  /-- The name of the theorem. This and the fields below are hints, which soundness does not depend on. -/
  proof : String
  computedTo : Nat := 0
  /-- 0 if the game is not sparse. -/
  mask : Nat := 0
  parity : Bool := false
  /-- No later heap is rare. For `repeated-window`, the certificate's A. -/
  lastRare : Nat := 0
  modulus : Nat := 1
  /-- The input line that the claim was parsed from. -/
  line : String := ""

/-- The game's Grundy values follow the pattern indefinitely, and its pre-period and period are the least. -/
def Claim.Holds (claim : Claim) : Prop :=
  ∃ parsed, RuleSyntax.parse claim.game = some parsed ∧
    LeastPattern parsed.rule.grundy claim.preperiod claim.period claim.saltus

inductive Verdict
  | accepted
  /-- The claim is false, or its hints do not prove it. -/
  | rejected (reason : String)
  /-- The checker has no theorem for the claim, or the check would exceed a limit. -/
  | notCovered (reason : String)
  deriving DecidableEq
