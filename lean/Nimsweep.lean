import Nimsweep.Check
import Nimsweep.Family.CappedEven
import Nimsweep.Family.CappedOdd
import Nimsweep.Family.Kayles
import Nimsweep.Family.Lasker
import Nimsweep.Family.SplitCount
import Nimsweep.Family.ThueMorse

/-!
# The theorems

Their statements use only Definition, Notation, Games and Claim. scripts/certify.sh prints the axioms of
every theorem in this file.
-/

namespace Nimsweep

/-- `Rule.grundy` obeys the mex rule, and no other function does. -/
theorem grundy_unique (r : Rule) (g : Nat → Nat) : r.IsGrundy g ↔ g = r.grundy :=
  ⟨fun h => h.eq.symm, fun same => same ▸ r.grundy_spec⟩

/-- Lasker's formula. -/
theorem lasker_formula : (lasker).grundy = laskerFormula :=
  lasker_grundy (.inl rfl)

/-- For every set S, `lasker some-part=S` has Lasker's formula if and only if S contains 1 or 2. -/
theorem some_part (S : Nat → Bool) : (lasker S).grundy = laskerFormula ↔ S 1 ∨ S 2 :=
  ⟨small_part_of_formula, lasker_grundy⟩

/-- In Lasker's Nim, heap 4k + 3 has 2^(b + 1) - 1 splits of value 4k + 3, where k has b one bits. -/
theorem split_count (k : Nat) : splitCount (lasker).grundy (4 * k + 3) (4 * k + 3) = 2 ^ (popCount k + 1) - 1 :=
  lasker_formula ▸ laskerFormula_splitCount k

/-- For j ≥ 1, the values of `lasker every-part=2^j..` follow the Thue-Morse sequence in blocks of 2^j heaps. -/
theorem thue_morse_blocks (j : Nat) (positive : 0 < j) : (laskerMinPart (2 ^ j)).grundy = thueMorseFormula j :=
  Nat.sub_add_cancel positive ▸ ThueMorse.grundy (j - 1)

/-- In `lasker every-part=2..`, G(n) is n XOR 1 if n ≥ 2 and ⌊n / 2⌋ has an even number of one bits, and else n. -/
theorem thue_morse (n : Nat) :
    (laskerMinPart 2).grundy n = if 2 ≤ n ∧ popCount (n / 2) % 2 = 0 then n ^^^ 1 else n :=
  congrFun (thue_morse_blocks 1 Nat.one_pos) n

/-- For even k, `4.0 take=1..k` has the pattern (1, k + 2, 0), and first differs from Lasker's formula at heap k + 1. -/
theorem capped_even (k : Nat) (positive : 0 < k) (even : k % 2 = 0) :
    LeastPattern (capped k).grundy 1 (k + 2) 0 ∧ (∀ n ≤ k, (capped k).grundy n = laskerFormula n) ∧
      (capped k).grundy (k + 1) ≠ laskerFormula (k + 1) := by
  rw [Capped.Even.grundy even positive, Capped.Even.values_first_difference]
  exact ⟨Capped.Even.pattern even, fun _ => Capped.Even.values_initial, by have := laskerFormula_cases (k + 1); omega⟩

/-- For odd k, the pattern (k + 1, k + 1, 0), and first differs from Lasker's formula at heap k + 2. -/
theorem capped_odd (k : Nat) (odd : k % 2 = 1) :
    LeastPattern (capped k).grundy (k + 1) (k + 1) 0 ∧ (∀ n ≤ k + 1, (capped k).grundy n = laskerFormula n) ∧
      (capped k).grundy (k + 2) ≠ laskerFormula (k + 2) := by
  rw [Capped.Odd.grundy odd, Capped.Odd.values_first_difference]
  exact ⟨Capped.Odd.pattern odd, fun _ => Capped.Odd.values_initial, by have := laskerFormula_cases (k + 2); omega⟩

/-- `4.4` is Kayles shifted by one heap. -/
theorem four_four (n : Nat) : (finiteCode [4, 4]).grundy (n + 1) = (finiteCode [0, 7, 7]).grundy n :=
  congrFun fourFour_succ n

/-- Every accepted claim is true, for any hints. -/
theorem check_sound (claims : List Claim) (claim : Claim) : (claim, .accepted) ∈ check claims → claim.Holds :=
  holds_of_accepted

end Nimsweep
