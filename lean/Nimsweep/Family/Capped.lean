import Nimsweep.Family.FreeSplit
import Nimsweep.Pattern

/-!
# `4.0 take=1..k`: lemmas for both even and odd k

The heaps from 1 on fall into blocks of p, and all blocks but the first have the same values. Heap b + r
is the r-th of the block that follows b, a multiple of p. Nearly every smaller value is that of an earlier
heap of the same block, and splitting off one counter gives the others.
-/

namespace Capped

theorem freeSplit (k : Nat) : (capped k).FreeSplit (· ≤ k) fun _ => true := by
  have digit (j : Nat) : (capped k).digit j = .ofBits (if j = 0 then 4 else 0) := by cases j <;> simp [capped, code]
  refine ⟨fun j i => ?_, fun j count _ => ?_, fun j equal => ?_, fun _ _ _ => rfl⟩
  · rw [digit]; exact Digit.ofBits_none (by split <;> omega) _ i
  · rw [Rule.leaves, digit]; cases j <;> simp [Digit.ofBits, capped]
  · cases j <;> simp +decide [Digit.splits, digit, Digit.ofBits]

abbrev HasOption (k : Nat) := TakeOrSplit (· ≤ k) fun _ => true

def blocks (p : Nat) (first later : Nat → Nat) (n : Nat) : Nat := if n ≤ p then first n else later ((n - 1) % p + 1)

variable {k p b r v : Nat} {first later f g : Nat → Nat}

theorem blocks_first (hhi : r ≤ p) : blocks p first later r = first r := if_pos hhi

theorem blocks_later (start : p ∣ b) (hlo : 0 < b) (low : 0 < r) (high : r ≤ p) :
    blocks p first later (b + r) = later r := by
  have := Nat.le_of_dvd hlo start
  obtain ⟨j, rfl⟩ := start
  rw [blocks, if_neg (by omega), Nat.add_sub_assoc low, Nat.mul_add_mod, Nat.mod_eq_of_lt (by omega),
    Nat.sub_add_cancel low]

theorem exists_block (positive : 0 < p) {n : Nat} (heap : 0 < n) : ∃ b r, n = b + r ∧ p ∣ b ∧ 0 < r ∧ r ≤ p := by
  have := Nat.div_add_mod (n - 1) p
  exact ⟨p * ((n - 1) / p), (n - 1) % p + 1, by omega, Nat.dvd_mul_right .., by omega, Nat.mod_lt _ positive⟩

theorem separated {b' : Nat} (h : p ∣ b) (h' : p ∣ b') : b = b' ∨ b + p ≤ b' ∨ b' + p ≤ b := by
  have := fun positive => Nat.le_of_dvd positive (Nat.dvd_sub h h')
  have := fun positive => Nat.le_of_dvd positive (Nat.dvd_sub h' h)
  omega

/-- In a block with the values f, the r-th heap reaches v by a take within the block, or by splitting off 1. -/
def InBlock (k : Nat) (f : Nat → Nat) (r v : Nat) : Prop :=
  (∃ x, 0 < x ∧ x < r ∧ r ≤ x + k ∧ f x = v) ∨ (1 < r ∧ f (r - 1) % 2 = 0 ∧ f (r - 1) + 1 = v)

theorem InBlock.option (h : InBlock k f r v) (one : g 1 = 1) (block : ∀ x, 0 < x → x < r → g (b + x) = f x) :
    HasOption k g (b + r) v := by
  rcases h with ⟨x, low, high, _, value⟩ | ⟨_, even, value⟩
  · exact .inl ⟨b + x, by omega, by omega, (block x low high).trans value⟩
  · exact .inr ⟨1, b + (r - 1), by omega, by omega, by omega, .inl rfl,
      by rw [one, block _ (by omega) (by omega), one_xor_even even, value]⟩

theorem inBlock_lasker (short : r ≤ k + 1) (positive : 0 < v) (less : v < laskerFormula r)
    (same : ∀ x < r, f x = laskerFormula x) : InBlock k f r v := by
  rcases laskerFormula_below less with smaller | ⟨rfl, residue⟩
  · have := laskerFormula_cases v
    exact .inl ⟨_, by omega, smaller, by omega, by rw [same _ smaller, laskerFormula_twice]⟩
  · have := laskerFormula_cases (v - 1)
    have := same (v - 1) (by omega)
    exact .inr (by omega)

/-- Two equal parts have value 0. -/
theorem option_zero {n : Nat} (positive : 0 < n) (even : n % 2 = 0) : HasOption k g n 0 :=
  .inr ⟨n / 2, n / 2, by omega, by omega, by omega, .inl rfl, Nat.xor_self _⟩

/-- The period p is the least if the first value of a later block does not recur in it. -/
theorem least {e : Nat} (pattern : Pattern (blocks p first later) e p 0) (hhi : e ≤ p + 1)
    (start : blocks p first later (e - 1 + p) ≠ blocks p first later (e - 1))
    (once : ∀ r, 1 < r → r ≤ p → later r ≠ later 1) : LeastPattern (blocks p first later) e p 0 := by
  refine pattern.least (.inr start) fun d s other => Nat.le_of_not_lt fun less => ?_
  have noSaltus : s = 0 := by
    have same := pattern.times (Nat.le_refl e) d
    rw [Nat.mul_comm, other.times (Nat.le_refl e) p] at same
    exact (Nat.mul_eq_zero.1 (show p * s = 0 by omega)).resolve_left (by omega)
  have positive := other.1
  have same := other.2 (p + 1) hhi
  rw [Nat.add_assoc, blocks_later (Nat.dvd_refl p) pattern.1 (by omega) (by omega),
    blocks_later (Nat.dvd_refl p) pattern.1 (by omega) (by omega), noSaltus] at same
  exact once (1 + d) (by omega) (by omega) same

end Capped
