/-! # Facts about XOR, in forms that `omega` can use -/

theorem xor_mod_two (x y : Nat) : (x ^^^ y) % 2 = (x + y) % 2 := by
  have := @Nat.xor_mod_two_eq_one x y
  omega

theorem xor_le_add (x y : Nat) : x ^^^ y ≤ x + y := by
  induction x using Nat.strongRecOn generalizing y with | _ x ih
  by_cases zero : x = 0
  · simp [zero]
  · have := ih (x / 2) (by omega) (y / 2)
    have := @Nat.xor_div_two x y
    have := xor_mod_two x y
    omega

/-- The last two bits of an XOR, and the rest of it. -/
theorem xor_by_four (x y : Nat) :
    (x ^^^ y) % 2 = (x + y) % 2 ∧ (x ^^^ y) / 2 % 2 = (x / 2 + y / 2) % 2 ∧ (x ^^^ y) / 4 = x / 4 ^^^ y / 4 :=
  ⟨xor_mod_two x y, by rw [Nat.xor_div_two, xor_mod_two], Nat.xor_div_two_pow (n := 2)⟩

theorem one_xor_even {y : Nat} (even : y % 2 = 0) : 1 ^^^ y = y + 1 := by
  have half : (1 ^^^ y) / 2 = y / 2 := by simp [Nat.xor_div_two]
  have := xor_mod_two 1 y
  omega

/-- XOR does not carry, so a small value leaves a multiple of a larger power of two alone. -/
theorem xor_add_of_lt {x m S : Nat} (small : x < 2 ^ m) (multiple : 2 ^ m ∣ S) (v : Nat) :
    x ^^^ (v + S) = (x ^^^ v) + S := by
  obtain ⟨c, rfl⟩ := multiple
  have split (w : Nat) : x ^^^ w = 2 ^ m * (w / 2 ^ m) + (x % 2 ^ m ^^^ w % 2 ^ m) := by
    rw [← Nat.div_add_mod (x ^^^ w) (2 ^ m), Nat.xor_div_two_pow, Nat.xor_mod_two_pow, Nat.div_eq_of_lt small,
      Nat.zero_xor]
  rw [split (v + _), split v, Nat.add_mul_mod_self_left, Nat.add_mul_div_left _ _ (Nat.two_pow_pos m), Nat.mul_add]
  omega
