import Nimsweep.Check.Basic
import Nimsweep.Octal.Periodic
import Nimsweep.Octal.Sparse
import Nimsweep.Octal.Equivalence

/-! # Checking the claims about finite octal codes with no modifier or clause -/

namespace Octal

/-- The heap limit for a game with a mask that is checked in a table, at one byte for each heap. -/
def maxTableHeaps : Nat := 2 ^ 30

/-- The heap limit for a game with no mask, whose cost is quadratic. -/
def maxDenseHeaps : Nat := 2 ^ 20

def StopReason.toFailure : StopReason → Failure
  | .valueTooLarge => .notCovered s!"a value is {Table.bound (Array Nat)} or more"
  | .rareHeap n => .rejected s!"heap {n} is rare under the mask"
  | .missingWitness n => .notCovered s!"heap {n} is rare, or has a witness only outside the window"

def getMask (c : Octal) (claim : Claim) : Mask :=
  { bits := claim.mask, usesParity := claim.parity, parityOffset := c.splits.headD 0 }

def requireCompatible (c : Octal) (mask : Mask) : Check (PLift (mask.IsCompatible c)) :=
  require _ (.rejected "the mask uses heap parity, but the splitting digits have indices of both parities")

/-- Computes the heaps below `heaps`, and requires them to follow the claim's pattern. -/
private def computeAndCompare (job : Job) (claim : Claim) {r : Rule} (grundy : job.code.IsGrundy r.grundy)
    (heaps : Nat) :
    Check { table : Nat → Nat // ∀ n < heaps, claim.extendPattern table n = r.grundy n } := do
  let limit := if job.mask.bits = 0 then maxDenseHeaps else maxTableHeaps
  let _ ← require (heaps ≤ limit) (.notCovered s!"the proof needs {heaps} heaps, and the limit is {limit}")
  let ⟨compatible⟩ ← job.code.requireCompatible job.mask
  let ⟨table, verified⟩ ← (job.values compatible heaps).mapError StopReason.toFailure
  let ⟨agree⟩ ← requireAgreement (claim.extendPattern table) table 0 heaps
  return ⟨table, fun a less => (agree a (by omega) (by omega)).trans ((verified _ grundy).correct a less)⟩

/-- A proof that two codes have the same values, if they differ only by dominated moves. -/
def checkSame (c c' : Octal) : Option (PLift (∀ G G', c.IsGrundy G → c'.IsGrundy G' → G = G')) := do
  let last := max c.maxRemoval c'.maxRemoval
  let values (code : Octal) := (Job.values { code } nofun (last + 1)).toOption
  let ⟨table, verified⟩ ← values c
  let ⟨table', verified'⟩ ← values c'
  if h : allFrom (fun n => table n == table' n) 0 (last + 1) ∧ c.IsSubsumedBy c' table ∧ c'.IsSubsumedBy c table then
    some ⟨fun G G' grundy grundy' => by
      refine grundy.same grundy' (fun a hhi => ⟨(verified G grundy).correct a (by omega), ?_⟩) h.2.1 h.2.2
      rw [← (verified' G' grundy').correct a (by omega)]
      simpa using allFrom_iff.1 h.1 a (by omega) (by omega)⟩
  else none

variable (c : Octal) (claim : Claim) {r : Rule} (grundy : c.IsGrundy r.grundy) (positive : 0 < claim.period)
  (noSaltus : claim.saltus = 0)

include positive noSaltus in
private theorem periodic (table : Nat → Nat) :
    Pattern (claim.extendPattern table) (max claim.preperiod 1) claim.period 0 :=
  ⟨positive, fun n _ => noSaltus ▸ (Claim.pattern positive table).2 n (by omega)⟩

def checkGuySmith : Check (Solution claim r) := do
  let heaps := 2 * (max claim.preperiod 1 + claim.period + c.maxRemoval)
  -- A rare heap inside the period recurs, so in that case no heap is the last rare one.
  let lastRare := if claim.lastRare < claim.preperiod then claim.lastRare else heaps
  let ⟨table, correct⟩ ← computeAndCompare { code := c, mask := c.getMask claim, lastRare } claim grundy heaps
  return ⟨_, grundy.guySmith (periodic claim positive noSaltus table) (by omega) correct, Claim.pattern positive table⟩

end Octal
