import Nimsweep.Family.Lasker

/-!
# `lasker every-part=2^j..` follows the Thue-Morse sequence

Let t(v) be the parity of the number of one bits of ⌊v / 2^j⌋. The map v ↦ v + t(v) modulo 2 is linear over XOR, and
the formula makes it n + 1 at every heap n ≥ 2^j. So no split has the value of its heap. The formula only swaps pairs
of heaps, so takes reach every smaller value except n itself at the first heap n of a swapped pair. Splitting off one
bit of ⌊n / 2^j⌋ reaches that value. In this file, j is i + 1.
-/

private theorem popCount_eq (n : Nat) : popCount n = n % 2 + popCount (n / 2) := by
  by_cases zero : n = 0
  · simp [zero]
  · rw [popCount, if_neg zero]

private theorem popCount_zero : popCount 0 = 0 := by rw [popCount, if_pos rfl]

private theorem popCount_xor (x y : Nat) : popCount (x ^^^ y) % 2 = (popCount x + popCount y) % 2 := by
  induction x using Nat.strongRecOn generalizing y with | _ x ih
  by_cases zero : x = 0
  · simp [zero, popCount_zero]
  have := ih (x / 2) (by omega) (y / 2)
  have := xor_mod_two x y
  rw [popCount_eq (x ^^^ y), popCount_eq x, popCount_eq y, Nat.xor_div_two]
  omega

/-- A positive number splits into its lowest one bit and the rest. -/
private theorem exists_bit {n : Nat} (positive : 0 < n) : ∃ x y, x + y = n ∧ x ^^^ y = n ∧ popCount x = 1 := by
  induction n using Nat.strongRecOn with | _ n ih
  by_cases odd : n % 2 = 1
  · exact ⟨1, n - 1, by omega, by rw [one_xor_even (by omega)]; omega, by simp [popCount_eq 1, popCount_zero]⟩
  obtain ⟨x, y, sum, xor, count⟩ := ih (n / 2) (by omega) (by omega)
  refine ⟨2 * x, 2 * y, by omega, ?_, by simpa [popCount_eq (2 * x)] using count⟩
  have : (2 * x ^^^ 2 * y) / 2 = x ^^^ y := by simp [Nat.xor_div_two]
  have := xor_mod_two (2 * x) (2 * y)
  omega

namespace ThueMorse
variable {i : Nat}

/-- The formula swaps the heaps `2 * pair` and `2 * pair + 1`. -/
private def IsSwapped (i pair : Nat) : Prop := 0 < pair / 2 ^ i ∧ popCount (pair / 2 ^ i) % 2 = 0

private theorem div_pow_succ (i n : Nat) : n / 2 ^ (i + 1) = n / 2 / 2 ^ i := by
  rw [Nat.div_div_eq_div_mul, Nat.pow_succ']

private theorem large_iff {n : Nat} : 2 ^ (i + 1) ≤ n ↔ 0 < n / 2 / 2 ^ i := by
  rw [← div_pow_succ, Nat.div_pos_iff, and_iff_right (Nat.two_pow_pos _)]

private theorem formula_cases (i n : Nat) : thueMorseFormula (i + 1) n / 2 = n / 2 ∧
    (thueMorseFormula (i + 1) n % 2 ≠ n % 2 ↔ IsSwapped i (n / 2)) := by
  simp only [thueMorseFormula, large_iff, div_pow_succ, IsSwapped]
  have := xor_mod_two n 1
  have : (n ^^^ 1) / 2 = n / 2 := by simp [Nat.xor_div_two]
  split <;> omega

private theorem formula_pair (i : Nat) {m n : Nat} (same : m / 2 = n / 2) :
    thueMorseFormula (i + 1) m % 2 ≠ m % 2 ↔ thueMorseFormula (i + 1) n % 2 ≠ n % 2 := by
  rw [(formula_cases i m).2, (formula_cases i n).2, same]

private theorem formula_involution (i n : Nat) : thueMorseFormula (i + 1) (thueMorseFormula (i + 1) n) = n := by
  have half := (formula_cases i n).1
  have := (formula_cases i (thueMorseFormula (i + 1) n)).1
  have := formula_pair i half
  omega

private theorem split_misses {a b : Nat} (ha : 2 ^ (i + 1) ≤ a) (hb : 2 ^ (i + 1) ≤ b) :
    thueMorseFormula (i + 1) a ^^^ thueMorseFormula (i + 1) b ≠ thueMorseFormula (i + 1) (a + b) := by
  intro value
  have parity {n : Nat} (large : 2 ^ (i + 1) ≤ n) :
      (thueMorseFormula (i + 1) n + popCount (thueMorseFormula (i + 1) n / 2 / 2 ^ i)) % 2 = (n + 1) % 2 := by
    obtain ⟨half, swapped⟩ := formula_cases i n
    rw [IsSwapped, and_iff_right (large_iff.1 large)] at swapped
    rw [half]
    omega
  have heap := parity (n := a + b) (by omega)
  rw [← value, Nat.xor_div_two, Nat.xor_div_two_pow, Nat.add_mod, popCount_xor, xor_mod_two] at heap
  have left := parity ha
  have right := parity hb
  omega

private theorem exists_split {n : Nat} (swapped : IsSwapped i (n / 2)) : ∃ a b, a + b = n ∧ 2 ^ (i + 1) ≤ a ∧
    2 ^ (i + 1) ≤ b ∧ thueMorseFormula (i + 1) a ^^^ thueMorseFormula (i + 1) b = n := by
  rw [IsSwapped, ← div_pow_succ] at swapped
  generalize i + 1 = j at *
  have power := Nat.two_pow_pos j
  obtain ⟨x, y, sum, xor, count⟩ := exists_bit swapped.1
  have part {z rest : Nat} (odd : popCount z % 2 = 1) (small : rest < 2 ^ j) : (2 ^ j * z + rest) / 2 ^ j = z ∧
      2 ^ j ≤ 2 ^ j * z + rest ∧ thueMorseFormula j (2 ^ j * z + rest) = 2 ^ j * z + rest := by
    have block : (2 ^ j * z + rest) / 2 ^ j = z := by rw [Nat.mul_add_div power, Nat.div_eq_of_lt small]; rfl
    have : 0 < z := Nat.pos_of_ne_zero (by rintro rfl; simp [popCount_zero] at odd)
    exact ⟨block, Nat.le_add_right_of_le (Nat.le_mul_of_pos_right _ this), if_neg (by rw [block]; omega)⟩
  obtain ⟨blockA, largeA, valueA⟩ := part (z := x) (by omega) power
  obtain ⟨blockB, largeB, valueB⟩ :=
    part (z := y) (by have := popCount_xor x y; rw [xor] at this; omega) (Nat.mod_lt n power)
  refine ⟨_, _, by rw [Nat.add_zero, ← Nat.add_assoc, ← Nat.mul_add, sum, Nat.div_add_mod], largeA, largeB, ?_⟩
  rw [valueA, valueB, ← Nat.div_add_mod (_ ^^^ _) (2 ^ j), Nat.xor_div_two_pow, blockA, blockB, xor,
    Nat.xor_mod_two_pow]
  simpa using Nat.div_add_mod n (2 ^ j)

theorem grundy (i : Nat) : (laskerMinPart (2 ^ (i + 1))).grundy = thueMorseFormula (i + 1) := by
  have power := Nat.two_pow_pos (i + 1)
  have free := lasker_freeSplit fun _ => true
  have zero : thueMorseFormula (i + 1) 0 = 0 := if_neg (by omega)
  have take (k b : Nat) : (laskerMinPart (2 ^ (i + 1))).pair k 0 b ↔ 0 < k ∧ True :=
    free.leaves k _ (by split <;> omega)
  have split (k a b : Nat) (positive : a ≠ 0) :
      (laskerMinPart (2 ^ (i + 1))).pair k a b ↔ k = 0 ∧ 2 ^ (i + 1) ≤ a ∧ 2 ^ (i + 1) ≤ b := by
    rw [Rule.pair, if_neg positive, Bool.and_eq_true]
    exact and_congr (free.splits k _) (by simp [Rule.clauses, laskerMinPart, lasker])
  refine Rule.TwoHeaps.grundy_eq (r := laskerMinPart _) free.two zero fun n => ⟨?_, fun v less => ?_⟩
  · rintro ⟨k, a, b, -, rfl, pair, value⟩
    by_cases none : a = 0
    · subst none
      have := ((take k b).1 pair).1
      have same := congrArg (thueMorseFormula (i + 1)) value
      rw [zero, Nat.zero_xor, formula_involution, formula_involution] at same
      omega
    · obtain ⟨rfl, ha, hb⟩ := (split k a b none).1 pair
      exact split_misses ha hb (by simpa using value)
  by_cases smaller : thueMorseFormula (i + 1) v < n
  · exact ⟨n - thueMorseFormula (i + 1) v, 0, thueMorseFormula (i + 1) v, by omega, by omega,
      (take ..).2 ⟨by omega, trivial⟩, by rw [zero, Nat.zero_xor, formula_involution]⟩
  obtain ⟨half, swapped⟩ := formula_cases i n
  obtain ⟨rfl, differs⟩ : v = n ∧ thueMorseFormula (i + 1) n % 2 ≠ n % 2 := by
    have := (formula_cases i v).1
    have := formula_pair i (m := v) (n := n) (by omega)
    omega
  obtain ⟨a, b, sum, ha, hb, value⟩ := exists_split (swapped.1 differs)
  rcases Nat.le_total a b with order | order
  · exact ⟨0, a, b, order, by omega, (split _ _ _ (by omega)).2 ⟨rfl, ha, hb⟩, value⟩
  · exact ⟨0, b, a, order, by omega, (split _ _ _ (by omega)).2 ⟨rfl, hb, ha⟩, (Nat.xor_comm ..).trans value⟩

end ThueMorse
