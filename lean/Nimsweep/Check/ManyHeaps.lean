import Nimsweep.Check.Regular
import Nimsweep.ManyHeaps.Periodic
import Nimsweep.ManyHeaps.Residue
import Nimsweep.ManyHeaps.Values

/-! # Checking claims about regular rules whose moves can leave three heaps or more -/

namespace ManyHeaps

/-- The limit on heaps² × parts × values, which estimates the cost of `computeValues`. -/
def maxWork : Nat := 2 ^ 38

variable {r : Rule} {E q h : Nat} (regular : r.Regular E q) (hr : r.Unconstrained h) (claim : Claim)
  (positive : 0 < claim.period)

private def solver : Solver r := fun heaps => (computeValues hr heaps maxWork).elim (.error (.tooManyHeaps heaps)) .ok

def checkGuySmith (noSaltus : claim.saltus = 0) : Check (Solution claim r) :=
  checkPeriodic regular claim positive noSaltus (solver hr) (fun E q => (h + 1) * (E + q))
    fun regular => regular.guySmith hr

/-- Checks the hypotheses with the modulus 2^m and `times` periods, which are `2 * half` heaps. -/
private def checkResidueAt (m times half scale : Nat) : Check (Solution claim r) := do
  let ⟨nonzero, even, divides, modulus, hasSaltus⟩ ← Residue.requireMultiple claim q m times half
  let start := max E claim.preperiod
  -- One multiple of the period gains at least 2^m, so B is at most `start + 2 * half`.
  let ⟨table, _⟩ ← computeAndCompare claim (start + 2 * half) (solver hr)
  let B := max start (((List.range (start + 2 * half)).filter (table · < 2 ^ m)).getLastD 0 + 1)
  let N := B + scale * (B + 2 * half)
  let ⟨table, initial⟩ ← computeAndCompare claim (N + 2 * half) (solver hr)
  let g := claim.extendPattern table
  let S := times * claim.saltus
  let bits := (((List.range (B + 2 * half)).map g).max?.getD 0).log2 + 1
  let ⟨large⟩ ← require (allFrom (2 ^ m ≤ g ·) B (2 * half)) (.rejected s!"a heap past {B} has a value below {2 ^ m}")
  let ⟨misses⟩ ← require (largePartsMiss r g B (2 * half) S (2 ^ m) h)
    (.rejected s!"two large parts do not miss modulo {2 ^ m}")
  let smallParts := listSmallParts r g B (2 ^ m) h q
  let ⟨window⟩ ← require
    (allFrom (fun n => 2 ^ bits ≤ g n && isCovered r g E B S (2 ^ m) n (listCandidates r smallParts E q n))
      N (2 * half))
    (.rejected "the smaller values are not covered")
  return ⟨g, by
    have pattern : Pattern g B (2 * half) S := even ▸ (Claim.pattern positive table).multiple (by omega) nonzero
    have := pattern.1
    have allLarge (a : Nat) : B ≤ a → 2 ^ m ≤ g a := by
      induction a using Nat.strongRecOn with | _ a ih
      intro low
      by_cases first : a < B + 2 * half
      · exact of_decide_eq_true (allFrom_iff.1 large a low first)
      · obtain ⟨a, rfl⟩ : ∃ x, a = x + 2 * half := ⟨a - 2 * half, by omega⟩
        exact pattern.2 a (by omega) ▸ Nat.le_add_right_of_le (ih a (by omega) (by omega))
    refine grundy_eq (bits := bits) hr (regular.multiple (Nat.le_refl E) divides (by omega))
      ⟨regular.multiple (by omega) divides (by omega), pattern, modulus, allLarge⟩ (Nat.mul_pos nonzero hasSaltus)
      (Nat.le_add_right ..) initial (fun a less => ?_) misses fun n low high => ?_
    · exact Nat.lt_of_le_of_lt (List.le_max?_getD_of_mem (List.mem_map_of_mem (List.mem_range.2 less))) Nat.lt_log2_self
    · obtain ⟨exceeds, covered⟩ := Bool.and_eq_true_iff.1 (allFrom_iff.1 window n low high)
      exact ⟨of_decide_eq_true exceeds, _, covered⟩,
    Claim.pattern positive table⟩

def checkResidue : Check (Solution claim r) := Residue.searchWindows claim q (checkResidueAt regular hr claim positive)

end ManyHeaps
