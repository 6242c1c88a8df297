import Nimsweep.Family.FreeSplit

/-!
# The splits of heap n = 4k + 3 that have value n

The values of the two parts add up to n, so the split has value n if and only if they partition the bits of n.
There are 2^(b + 2) ways to do that. Lasker's formula permutes the parts, two of the ways have an empty part,
and the others count each split twice.
-/

/-- The number of integers below n that satisfy `test`. -/
private def count (test : Nat → Bool) : Nat → Nat
  | 0 => 0
  | n + 1 => count test n + (test n).toNat

private theorem count_congr {p q : Nat → Bool} {n : Nat} (same : ∀ x < n, p x = q x) : count p n = count q n := by
  induction n with
  | zero => rfl
  | succ n ih => rw [count, count, ih fun x _ => same x (by omega), same n (by omega)]

private theorem count_first (p : Nat → Bool) (n : Nat) :
    count p (n + 1) = (p 0).toNat + count (fun x => p (x + 1)) n := by
  induction n with
  | zero => simp [count]
  | succ n ih => rw [count, ih, count, Nat.add_assoc]

private theorem count_eq_countP (p : Nat → Bool) (n : Nat) :
    count p (n + 1) = (p 0).toNat + (List.range' 1 n).countP p := by
  induction n with
  | zero => simp [count]
  | succ n ih =>
    rw [count, ih, List.range'_1_concat, List.countP_append, Nat.add_comm 1 n]
    cases h : p (n + 1) <;> simp [h, Nat.add_assoc]

private theorem count_by_parity (p : Nat → Bool) (m : Nat) :
    count p (2 * m) = count (fun y => p (2 * y)) m + count (fun y => p (2 * y + 1)) m := by
  induction m with
  | zero => rfl
  | succ m ih => rw [Nat.mul_succ]; simp only [count, ih]; omega

private theorem count_symmetric {p : Nat → Bool} {m : Nat} (mirror : ∀ x y, x + y + 1 = 2 * m → p x = p y) :
    count p (2 * m) = 2 * count p m := by
  induction m generalizing p with
  | zero => rfl
  | succ m ih =>
    rw [Nat.mul_succ, count, count_first, count_first, ih fun x y _ => mirror _ _ (by omega),
      mirror (2 * m + 1) 0 (by omega)]
    omega

private theorem count_permuted (p : Nat → Bool) (k : Nat) :
    count (fun a => p (laskerFormula a)) (4 * k + 3) = count p (4 * k + 3) := by
  induction k with
  | zero => rfl
  | succ k ih =>
    have four (p : Nat → Bool) (n : Nat) : count p (n + 4) =
      count p n + (p n).toNat + (p (n + 1)).toNat + (p (n + 2)).toNat + (p (n + 3)).toNat := rfl
    have residue : (4 * k + 3) % 4 = 3 := by omega
    rw [show 4 * (k + 1) + 3 = 4 * k + 3 + 4 by omega]
    generalize 4 * k + 3 = n at *
    rw [four, four, ih, show laskerFormula n = n + 1 by have := laskerFormula_cases n; omega,
      show laskerFormula (n + 1) = n by have := laskerFormula_cases (n + 1); omega,
      show laskerFormula (n + 2) = n + 2 by have := laskerFormula_cases (n + 2); omega,
      show laskerFormula (n + 3) = n + 3 by have := laskerFormula_cases (n + 3); omega]
    omega

/-- x and n - x partition the one bits of n. -/
private def partitionsBits (n x : Nat) : Bool := x ≤ n ∧ x ^^^ (n - x) = n

private theorem partitionsBits_half (n x : Nat) :
    partitionsBits n x ↔ x % 2 ≤ n % 2 ∧ partitionsBits (n / 2) (x / 2) := by
  simp only [partitionsBits, decide_eq_true_eq]
  have half := @Nat.xor_div_two x (n - x)
  have low := xor_mod_two x (n - x)
  by_cases carry : x % 2 ≤ n % 2
  · rw [show (n - x) / 2 = n / 2 - x / 2 by omega] at half
    omega
  · have := xor_le_add (x / 2) ((n - x) / 2)
    omega

private theorem count_partitionsBits (n : Nat) : count (partitionsBits n) (n + 1) = 2 ^ popCount n := by
  induction n using Nat.strongRecOn with | _ n ih
  rw [popCount]
  split
  next zero => subst zero; rfl
  have padded : count (partitionsBits n) (n + 1) = count (partitionsBits n) (2 * (n / 2 + 1)) := by
    by_cases odd : n % 2 = 1
    · congr 1; omega
    · rw [show 2 * (n / 2 + 1) = n + 1 + 1 by omega, count.eq_2 _ (n + 1)]
      simp [partitionsBits, Nat.not_succ_le_self]
  have digit (x y : Nat) (half : x / 2 = y) :
      partitionsBits n x = (decide (x % 2 ≤ n % 2) && partitionsBits (n / 2) y) := by
    rw [Bool.eq_iff_iff, partitionsBits_half, half]; simp
  have evens : count (fun y => partitionsBits n (2 * y)) (n / 2 + 1) = 2 ^ popCount (n / 2) := by
    rw [← ih _ (by omega)]
    exact count_congr fun y _ => by simp [digit (2 * y) y (by omega)]
  rw [padded, count_by_parity, evens]
  rcases Nat.mod_two_eq_zero_or_one n with parity | parity
  · have none (m : Nat) : count (fun _ => false) m = 0 := by induction m <;> simp [count, *]
    rw [count_congr (q := fun _ => false) fun y _ => by simp [digit (2 * y + 1) y (by omega), parity], none, parity]
    simp
  · rw [count_congr (q := partitionsBits (n / 2)) fun y _ => by simp [digit (2 * y + 1) y (by omega), parity],
      ih _ (by omega), parity, Nat.pow_add]
    omega

theorem laskerFormula_splitCount (k : Nat) :
    splitCount laskerFormula (4 * k + 3) (4 * k + 3) = 2 ^ (popCount k + 1) - 1 := by
  let worth (a : Nat) : Bool := laskerFormula a ^^^ laskerFormula (4 * k + 3 - a) = 4 * k + 3
  have top : laskerFormula (4 * k + 3) = 4 * k + 4 := by have := laskerFormula_cases (4 * k + 3); omega
  have bottom : laskerFormula 0 = 0 := rfl
  have first : worth 0 = false := by simp [worth, top, bottom]
  have last : worth (4 * k + 3) = false := by simp [worth, top, bottom]
  have halves : count worth (4 * k + 3) = 2 * splitCount laskerFormula (4 * k + 3) (4 * k + 3) := by
    have both := count_symmetric (p := worth) (m := 2 * k + 1 + 1) fun x y _ => by
      simp only [worth, show 4 * k + 3 - x = y by omega, show 4 * k + 3 - y = x by omega, Nat.xor_comm]
    rw [count_eq_countP worth (2 * k + 1), show 2 * (2 * k + 1 + 1) = 4 * k + 3 + 1 by omega,
      count, first, last] at both
    rw [splitCount, show (4 * k + 3) / 2 = 2 * k + 1 by omega]
    simpa using both
  have permuted : count (partitionsBits (4 * k + 3)) (4 * k + 3) = 1 + count worth (4 * k + 3) := by
    rw [← count_permuted, count_first _ (4 * k + 2), count_first _ (4 * k + 2), first,
      count_congr (q := fun x => worth (x + 1)) fun x _ => ?_]
    · simp [partitionsBits, bottom]
    have sum : laskerFormula (x + 1) + laskerFormula (4 * k + 3 - (x + 1)) = 4 * k + 3 := by
      have := laskerFormula_cases (x + 1)
      have := laskerFormula_cases (4 * k + 3 - (x + 1))
      omega
    simp only [partitionsBits, worth, show laskerFormula (x + 1) ≤ 4 * k + 3 by omega, true_and,
      show 4 * k + 3 - laskerFormula (x + 1) = laskerFormula (4 * k + 3 - (x + 1)) by omega]
  have twoMore : popCount (4 * k + 3) = popCount k + 2 := by
    rw [popCount, if_neg (by omega), popCount, if_neg (by omega), show (4 * k + 3) / 2 / 2 = k by omega]
    omega
  have all := count_partitionsBits (4 * k + 3)
  rw [count, show partitionsBits (4 * k + 3) (4 * k + 3) = true by simp [partitionsBits],
    twoMore, Nat.pow_succ, Bool.toNat_true] at all
  omega
