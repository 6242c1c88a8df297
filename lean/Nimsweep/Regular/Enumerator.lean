import Nimsweep.Grundy
import Nimsweep.ValueSet

/-! # Grundy values directly from the definition, given a way to list each heap's options -/

/-- Lists the values of the options of each heap below `heaps`. -/
structure Enumerator (r : Rule) (heaps : Nat) where
  options : (g : Nat → Nat) → (n : Nat) → List Nat
  correct : ∀ g n, n < heaps → g 0 = 0 → ∀ v, v ∈ options g n ↔ r.Reaches g n v
  /-- An estimate of the total number of moves. It is only compared with a limit. -/
  work : Nat

namespace Enumerator
variable {r : Rule} {heaps : Nat}

/-- The least number that is not in the list. -/
def mex (values : List Nat) : Option Nat :=
  let marks := ValueSet.ofList values (values.length + 1)
  (List.range (values.length + 1)).find? (!marks.contains ·)

theorem isMex_mex {values : List Nat} {m : Nat} (found : mex values = some m) : IsMex (· ∈ values) m := by
  have holds := (ValueSet.ofList_represents values (values.length + 1)).2
  obtain ⟨missing, member, below⟩ := List.find?_range_eq_some.1 found
  rw [List.mem_range] at member
  exact ⟨fun contains => by simp [(holds m member).2 contains] at missing,
    fun v less => (holds v (by omega)).1 (by simpa using below v less)⟩

/-- Appends the next `count` values. -/
def extend (enumerator : Enumerator r heaps) (table : Array Nat) : (count : Nat) → Option (Array Nat)
  | 0 => some table
  | count + 1 =>
    match mex (enumerator.options (table.getD · 0) table.size) with
    | none => none
    | some v => enumerator.extend (table.push v) count

theorem extend_correct (enumerator : Enumerator r heaps) {table final : Array Nat} {count : Nat}
    (size : table.size + count = heaps) (correct : ∀ n < table.size, table.getD n 0 = r.grundy n)
    (found : enumerator.extend table count = some final) : ∀ n < heaps, final.getD n 0 = r.grundy n := by
  induction count generalizing table with
  | zero => cases found; exact size ▸ correct
  | succ count ih =>
    rw [extend] at found
    split at found
    next => cases found
    next v hv =>
      have zero : table.getD 0 0 = 0 := by
        by_cases empty : 0 < table.size
        · rw [correct 0 empty, r.grundy_zero]
        · simp [Array.getD, empty]
      have value : v = r.grundy table.size := by
        refine ((isMex_mex hv).congr fun u => ?_).unique (r.grundy_spec table.size)
        exact (enumerator.correct (table.getD · 0) table.size (by omega) zero u).trans (r.reaches_congr correct u)
      refine ih (by rw [Array.size_push]; omega) (fun n less => ?_) found
      rw [Array.size_push] at less
      rw [Array.getD_eq_getD_getElem?, Array.getElem?_push]
      split
      next last => rw [last, value]; rfl
      next => rw [← correct n (by omega), Array.getD_eq_getD_getElem?]

end Enumerator
