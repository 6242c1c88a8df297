import Nimsweep.Family.Capped

/-! # `4.0 take=1..k` for even k: each block is Lasker's formula up to k, then 0, then k + 1 -/

namespace Capped.Even

def value (k r : Nat) : Nat := if r ≤ k then laskerFormula r else if r = k + 1 then 0 else k + 1

def values (k : Nat) : Nat → Nat := blocks (k + 2) (value k) (value k)

variable {k : Nat}

private theorem value_cases (k r : Nat) :
    (r ≤ k ∧ value k r = laskerFormula r) ∨ (r = k + 1 ∧ value k r = 0) ∨ (k + 1 < r ∧ value k r = k + 1) := by
  unfold value
  repeat' split
  all_goals omega

private theorem values_block {b r : Nat} (start : k + 2 ∣ b) (low : 0 < r) (high : r ≤ k + 2) :
    values k (b + r) = value k r := by
  rcases Nat.eq_zero_or_pos b with rfl | hlo
  · rw [Nat.zero_add]; exact blocks_first high
  · exact blocks_later start hlo low high

theorem values_initial {n : Nat} (hhi : n ≤ k) : values k n = laskerFormula n :=
  (blocks_first (by omega)).trans (if_pos hhi)

theorem values_first_difference (k : Nat) : values k (k + 1) = 0 :=
  (blocks_first (by omega)).trans (by have := value_cases k (k + 1); omega)

variable (even : k % 2 = 0) (positive : 0 < k)
include even

private theorem value_distinct {r r' : Nat} (low : 0 < r) (less : r < r') (high : r' ≤ k + 2) :
    value k r ≠ value k r' := by
  have := value_cases k r
  have := value_cases k r'
  have := laskerFormula_cases r
  have := laskerFormula_cases r'
  omega

/-- Only the last heap of a block can be rare, and only if 4 divides k. -/
private theorem value_common {r : Nat} (low : 0 < r) (high : r ≤ k + 2) (unconstrained : r = k + 2 → k % 4 = 2) :
    Common r (value k r) := by
  have := value_cases k r
  have := laskerFormula_common low
  unfold Common at *
  omega

include positive

/-- Two parts that fill a block have a value below its rare value, or with a different residue. -/
private theorem rare_missed {x y : Nat} (four : k % 4 = 0) (low : 0 < x) (order : x ≤ y) (sum : x + y = k + 2) :
    value k x ^^^ value k y ≠ k + 1 := by
  have hx := laskerFormula_cases x
  rw [show value k x = laskerFormula x from if_pos (by omega)]
  by_cases last : y = k + 1
  · rw [show value k y = 0 by have := value_cases k y; omega, Nat.xor_zero]
    omega
  rw [show value k y = laskerFormula y from if_pos (by omega)]
  have hy := laskerFormula_cases y
  obtain ⟨bit, -, rest⟩ := xor_by_four (laskerFormula x) (laskerFormula y)
  have := xor_le_add (laskerFormula x / 4) (laskerFormula y / 4)
  omega

private theorem value_missed {x y r : Nat} (hx : 0 < x) (order : x ≤ y) (hy : y ≤ k + 2)
    (low : 0 < r) (high : r ≤ k + 2)
    (sum : x + y = r ∨ x + y = r + (k + 2)) : value k x ^^^ value k y ≠ value k r := by
  have last : value k (k + 2) = k + 1 := by have := value_cases k (k + 2); omega
  by_cases rarePart : y = k + 2
  · rw [rarePart, last, show r = x by omega]
    intro same
    have := congrArg (value k x ^^^ ·) same
    simp [← Nat.xor_assoc] at this
  by_cases rareHeap : r = k + 2 ∧ k % 4 = 0
  · rw [rareHeap.1, last]
    exact rare_missed even positive rareHeap.2 hx order (by omega)
  exact (value_common even hx (by omega) (by omega)).miss (value_common even (by omega) hy (by omega))
    (value_common even low high (by omega)) (by omega)

private theorem inBlock {r v : Nat} (high : r ≤ k + 2) (nonzero : 0 < v) (less : v < value k r) :
    InBlock k (value k) r v := by
  rcases value_cases k r with ⟨hhi, same⟩ | ⟨-, _⟩ | ⟨_, _⟩
  · exact inBlock_lasker (by omega) nonzero (same ▸ less) fun x _ => if_pos (by omega)
  · omega
  by_cases one : v = 1
  · have := value_cases k (r - 1)
    exact .inr (by omega)
  · have bounds : 2 ≤ laskerFormula v ∧ laskerFormula v ≤ k := by have := laskerFormula_cases v; omega
    exact .inl ⟨laskerFormula v, by omega, by omega, by omega, (if_pos bounds.2).trans (laskerFormula_twice v)⟩

theorem grundy : (capped k).grundy = values k := by
  have zero : values k 0 = 0 := values_initial (by omega)
  have block {n : Nat} (heap : 0 < n) := exists_block (p := k + 2) (by omega) heap
  refine (freeSplit k).grundy_eq zero (fun n m less within => ?_) (fun m n hm hn => ?_) fun n v less => ?_
  · rcases Nat.eq_zero_or_pos m with rfl | heap
    · rw [zero, values_initial (by omega)]
      have := laskerFormula_cases n
      omega
    obtain ⟨b, r, rfl, start, low, high⟩ := block (n := n) (by omega)
    obtain ⟨b', r', rfl, start', low', high'⟩ := block heap
    rw [values_block start low high, values_block start' low' high']
    obtain order | order : r' < r ∨ r < r' := by have := separated start start'; omega
    · exact value_distinct even low' order high
    · exact (value_distinct even low order high').symm
  · obtain ⟨b, r, sum, start, low, high⟩ := block (n := m + n) (by omega)
    obtain ⟨bx, x, rfl, startX, lowX, highX⟩ := block hm
    obtain ⟨bY, y, rfl, startY, lowY, highY⟩ := block hn
    have both := Nat.dvd_add startX startY
    have residues : x + y = r ∨ x + y = r + (k + 2) := by
      have := separated start both
      have := separated start (Nat.dvd_add both (Nat.dvd_refl _))
      omega
    rw [sum, values_block start low high, values_block startX lowX highX, values_block startY lowY highY]
    rcases Nat.le_total x y with order | order
    · exact value_missed even positive lowX order highY low high residues
    · rw [Nat.xor_comm]; exact value_missed even positive lowY order highX low high (by omega)
  obtain ⟨b, r, rfl, start, low, high⟩ := block (n := n) (Nat.pos_of_ne_zero (by rintro rfl; omega))
  rw [values_block start low high] at less
  rcases Nat.eq_zero_or_pos v with rfl | nonzero
  · have : 2 ∣ b := Nat.dvd_trans (by omega) start
    by_cases halves : r % 2 = 0
    · exact option_zero (by omega) (by omega)
    have short : r < k := by have := value_cases k r; omega
    rcases Nat.eq_zero_or_pos b with rfl | hlo
    · exact .inl ⟨0, by omega, by omega, zero⟩
    · have := Nat.le_of_dvd hlo start
      refine .inl ⟨b - (k + 2) + (k + 1), by omega, by omega, ?_⟩
      rw [values_block (Nat.dvd_sub start (Nat.dvd_refl _)) (by omega) (by omega)]
      have := value_cases k (k + 1)
      omega
  · exact (inBlock even positive high nonzero less).option (values_initial positive)
      fun x low _ => values_block start low (by omega)

omit positive in
theorem pattern : LeastPattern (values k) 1 (k + 2) 0 := by
  refine least ⟨by omega, fun n heap => ?_⟩ (by omega) ?_
    fun r low high => (value_distinct even Nat.one_pos low high).symm
  · obtain ⟨b, r, rfl, start, low, high⟩ := exists_block (p := k + 2) (by omega) heap
    rw [Nat.add_right_comm]
    exact (values_block (Nat.dvd_add start (Nat.dvd_refl _)) low high).trans (values_block start low high).symm
  · rw [blocks_first (by omega), blocks_first (by omega), show value k (1 - 1) = 0 from if_pos (by omega)]
    have := value_cases k (1 - 1 + (k + 2))
    omega

end Capped.Even
