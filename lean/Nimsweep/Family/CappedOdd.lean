import Nimsweep.Family.Capped

/-! # `4.0 take=1..k` for odd k: one block of Lasker's formula, then blocks of 0, 2, 1, 3, 4, 6, 5, 7, … -/

namespace Capped.Odd

def value (r : Nat) : Nat := if r % 4 = 2 then r else if r % 4 = 3 then r - 2 else r - 1

def values (k : Nat) : Nat → Nat := blocks (k + 1) laskerFormula value

variable {k : Nat}

private theorem value_cases (r : Nat) :
    (r % 4 = 2 ∧ value r = r) ∨ (r % 4 = 3 ∧ value r = r - 2) ∨ (r % 4 < 2 ∧ value r = r - 1) := by
  unfold value
  repeat' split
  all_goals omega

private theorem value_distinct {r r' : Nat} (low : 0 < r) (low' : 0 < r') (different : r ≠ r') :
    value r ≠ value r' := by
  have := value_cases r
  have := value_cases r'
  omega

private theorem inBlock {r v : Nat} (high : r ≤ k + 1) (less : v < value r) : InBlock k value r v := by
  have := value_cases r
  by_cases cut : r % 4 = 2 ∧ v + 1 = r
  · have := value_cases (r - 1)
    exact .inr (by omega)
  obtain ⟨x, source⟩ : ∃ x, (v % 4 = 1 ∧ x = v + 2) ∨ (v % 4 = 2 ∧ x = v) ∨ ((v + 1) % 4 < 2 ∧ x = v + 1) :=
    ⟨if v % 4 = 1 then v + 2 else if v % 4 = 2 then v else v + 1, by grind⟩
  have := value_cases x
  exact .inl ⟨x, by omega⟩

theorem values_initial {n : Nat} (hhi : n ≤ k + 1) : values k n = laskerFormula n := blocks_first hhi

theorem values_first_difference (k : Nat) : values k (k + 1 + 1) = 0 :=
  blocks_later (Nat.dvd_refl _) (by omega) (by omega) (by omega)

/-- A heap past the first block is a block start plus an offset. -/
private theorem exists_later_block {n : Nat} (hlo : k + 1 < n) :
    ∃ b r, n = b + r ∧ k + 1 ∣ b ∧ 0 < b ∧ 0 < r ∧ r ≤ k + 1 ∧ values k n = value r := by
  obtain ⟨b, r, rfl, start, low, high⟩ := exists_block (p := k + 1) (by omega) (n := n) (by omega)
  exact ⟨b, r, rfl, start, by omega, low, high, blocks_later start (by omega) low high⟩

variable (odd : k % 2 = 1)
include odd

private theorem values_common {n : Nat} (heap : 0 < n) : Common n (values k n) := by
  by_cases hhi : n ≤ k + 1
  · rw [values_initial hhi]; exact laskerFormula_common heap
  obtain ⟨b, r, rfl, start, -, low, -, same⟩ := exists_later_block (Nat.lt_of_not_le hhi)
  have : 2 ∣ b := Nat.dvd_trans (by omega) start
  have := value_cases r
  rw [Common, same]
  omega

theorem grundy : (capped k).grundy = values k := by
  have zero : values k 0 = 0 := values_initial (by omega)
  have one : values k 1 = 1 := values_initial (by omega)
  refine (freeSplit k).grundy_eq zero (fun n m less within => ?_) (fun a b ha hb => ?_) fun n v less => ?_
  · have hm := laskerFormula_cases m
    by_cases hhi : n ≤ k + 1
    · rw [values_initial hhi, values_initial (by omega)]
      have := laskerFormula_cases n
      omega
    obtain ⟨b, r, rfl, start, hlo, low, high, same⟩ := exists_later_block (Nat.lt_of_not_le hhi)
    by_cases first : m ≤ k + 1
    · rw [same, values_initial first]
      have : r < m := by have := Nat.le_of_dvd hlo start; omega
      have := value_cases r
      omega
    obtain ⟨b', r', rfl, start', -, low', high', same'⟩ := exists_later_block (Nat.lt_of_not_le first)
    rw [same, same']
    exact value_distinct low' low (by have := separated start start'; omega)
  · exact (values_common odd ha).miss (values_common odd hb) (values_common odd (by omega)) rfl
  by_cases hhi : n ≤ k + 1
  · rw [values_initial hhi] at less
    rcases Nat.eq_zero_or_pos v with rfl | nonzero
    · have : 0 < n := by have := laskerFormula_cases n; omega
      by_cases halves : n % 2 = 0
      · exact option_zero this halves
      · exact .inl ⟨0, this, by omega, zero⟩
    · exact Nat.zero_add n ▸ (inBlock_lasker hhi nonzero less fun _ _ => rfl).option one
        fun x _ _ => by rw [Nat.zero_add, values_initial (by omega)]
  obtain ⟨b, r, rfl, start, hlo, -, high, same⟩ := exists_later_block (Nat.lt_of_not_le hhi)
  exact (inBlock high (same ▸ less)).option one fun x low _ => blocks_later start hlo low (by omega)

theorem pattern : LeastPattern (values k) (k + 1) (k + 1) 0 := by
  have second {r : Nat} (low : 0 < r) (high : r ≤ k + 1) : values k (r + (k + 1)) = value r :=
    Nat.add_comm .. ▸ blocks_later (Nat.dvd_refl _) (by omega) low high
  refine least ⟨by omega, fun n heap => ?_⟩ (by omega) ?_
    fun r low _ => value_distinct (by omega) Nat.one_pos (by omega)
  · show values k _ = values k n
    rcases Nat.eq_or_lt_of_le heap with rfl | hlo
    · rw [second (by omega) (by omega), values_initial (by omega)]
      have := value_cases (k + 1)
      have := laskerFormula_cases (k + 1)
      omega
    obtain ⟨b, r, rfl, start, -, low, high, same⟩ := exists_later_block hlo
    rw [same, Nat.add_right_comm]
    exact blocks_later (Nat.dvd_add start (Nat.dvd_refl _)) (by omega) low high
  · show values k (k + (k + 1)) ≠ values k k
    rw [second (by omega) (by omega), values_initial (by omega)]
    have := value_cases k
    have := laskerFormula_cases k
    omega

end Capped.Odd
