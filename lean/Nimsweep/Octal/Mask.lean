import Nimsweep.Octal.Code
import Nimsweep.Xor

/-! # Masks: a split into two common parts has a value that would make its heap rare -/

/-- `bits &&& v` has an odd number of one bits. -/
def oddOverlap (bits v : Nat) : Bool :=
  if bits = 0 then false else (bits % 2 = 1 && v % 2 = 1) ^^ oddOverlap (bits / 2) (v / 2)

theorem oddOverlap_xor (bits x y : Nat) : oddOverlap bits (x ^^^ y) = (oddOverlap bits x ^^ oddOverlap bits y) := by
  induction bits using Nat.strongRecOn generalizing x y with | _ bits ih
  rw [oddOverlap, oddOverlap.eq_def bits x, oddOverlap.eq_def bits y]
  split
  · rfl
  · have low : decide ((x ^^^ y) % 2 = 1) = (decide (x % 2 = 1) ^^ decide (y % 2 = 1)) := by
      simpa only [Nat.testBit_zero] using Nat.testBit_xor x y 0
    rw [Nat.xor_div_two, ih _ (by omega), low, Bool.and_xor_distrib_left]
    simp only [Bool.xor_assoc, Bool.xor_left_comm]

/-- With `usesParity`, the parity of heap + `parityOffset` is one more bit. With no bits, no heap is common or rare. -/
structure Mask where
  bits : Nat := 0
  usesParity : Bool := false
  parityOffset : Nat := 0

namespace Mask

def common (mask : Mask) (n v : Nat) : Bool :=
  mask.bits ≠ 0 && (oddOverlap mask.bits v ^^ (mask.usesParity && (n + mask.parityOffset) % 2 = 1))

def rare (mask : Mask) (n v : Nat) : Bool := mask.bits ≠ 0 && !mask.common n v

/-- A mask may use heap parity only if the indices of all splitting digits have the parity of `parityOffset`. -/
def IsCompatible (mask : Mask) (c : Octal) : Prop := mask.usesParity → ∀ k ∈ c.splits, k % 2 = mask.parityOffset % 2

instance (mask : Mask) (c : Octal) : Decidable (mask.IsCompatible c) := by unfold IsCompatible; infer_instance

variable {mask : Mask} {c : Octal}

private theorem IsCompatible.split (compatible : mask.IsCompatible c) {k a b x y : Nat} (member : k ∈ c.splits)
    (ha : mask.common a x) (hb : mask.common b y) : ¬mask.common (k + a + b) (x ^^^ y) := by
  revert ha hb
  simp only [common, oddOverlap_xor]
  cases usesParity : mask.usesParity
  · cases oddOverlap mask.bits x <;> cases oddOverlap mask.bits y <;> simp
  · have := compatible usesParity k member
    cases oddOverlap mask.bits x <;> cases oddOverlap mask.bits y <;> simp <;> omega

/-- A split with a common value has a rare part. -/
theorem IsCompatible.rare_part (compatible : mask.IsCompatible c) {g : Nat → Nat} {a n v : Nat}
    (common : mask.common n v)
    (split : c.BySplit g a n v) : ∃ a, 0 < a ∧ a < n ∧ mask.rare a (g a) ∧ c.BySplit g a n v := by
  have bits := (Bool.and_eq_true_iff.1 common).1
  obtain ⟨k, member, positive, inRange, value⟩ := split
  by_cases ha : mask.common a (g a)
  · by_cases hb : mask.common (n - k - a) (g (n - k - a))
    · exact absurd (by rwa [value, show k + a + (n - k - a) = n by omega]) (compatible.split member ha hb)
    · refine ⟨n - k - a, by omega, by omega, by rw [rare, bits]; simpa using hb, k, member, by omega, by omega, ?_⟩
      rwa [show n - k - (n - k - a) = a by omega, Nat.xor_comm]
  · exact ⟨a, positive, by omega, by rw [rare, bits]; simpa using ha, k, member, positive, inRange, value⟩

theorem common_add {p : Nat} (even : mask.usesParity → p % 2 = 0) (n v : Nat) :
    mask.common (n + p) v = mask.common n v := by
  cases usesParity : mask.usesParity
  · simp [common, usesParity]
  · have := even usesParity
    rw [common, common, show (n + p + mask.parityOffset) % 2 = (n + mask.parityOffset) % 2 by omega]

end Mask
