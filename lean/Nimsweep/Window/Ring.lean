/-! # A ring buffer of 32-bit words, indexed by heap modulo a power of two -/

/-- Index `i` is stored at `i &&& mask`, so no access needs a bounds check. -/
structure Ring (mask : UInt32) where
  data : Array UInt32
  mask_lt : mask.toNat < data.size

namespace Ring
variable {mask : UInt32}

private theorem index_lt (ring : Ring mask) (index : UInt32) : (index &&& mask).toUSize.toNat < ring.data.size := by
  rw [UInt32.toNat_toUSize, UInt32.toNat_and]
  exact Nat.lt_of_le_of_lt Nat.and_le_right ring.mask_lt

@[inline] def get (ring : Ring mask) (index : UInt32) : UInt32 :=
  ring.data.uget (index &&& mask).toUSize (ring.index_lt index)

@[inline] def set (ring : Ring mask) (index value : UInt32) : Ring mask :=
  ⟨ring.data.uset (index &&& mask).toUSize value (ring.index_lt index), by simpa using ring.mask_lt⟩

/-- A ring that stores `f m` for the `count` indices m from `first` on. -/
def ofRange (mask : UInt32) (f : Nat → UInt32) (first count : Nat) : Ring mask :=
  count.fold (fun i _ ring => ring.set (.ofNat (first + i)) (f (first + i))) ⟨.replicate (mask.toNat + 1) 0, by simp⟩

/-- With this mask, indices that differ by at most `distance` never share a slot. -/
def Separates (mask : UInt32) (distance : Nat) : Prop :=
  ∃ bits ≤ 32, mask.toNat = 2 ^ bits - 1 ∧ distance < 2 ^ bits

instance (mask : UInt32) (distance : Nat) : Decidable (Separates mask distance) := by
  unfold Separates; infer_instance

/-- The least mask that separates `distance`, if `distance` is positive and below 2^32. -/
def maskFor (distance : Nat) : UInt32 := .ofNat (2 ^ (distance.log2 + 1) - 1)

theorem get_set {distance m n : Nat} (separates : Separates mask distance) (ring : Ring mask) (value : UInt32)
    (order : m ≤ n) (close : n ≤ m + distance) :
    (ring.set (.ofNat n) value).get (.ofNat m) = if m = n then value else ring.get (.ofNat m) := by
  obtain ⟨bits, width, ones, less⟩ := separates
  have slot (x : Nat) : (UInt32.ofNat x &&& mask).toUSize.toNat = x % 2 ^ bits := by
    rw [UInt32.toNat_toUSize, UInt32.toNat_and, ones, Nat.and_two_pow_sub_one_eq_mod, UInt32.toNat_ofNat',
      Nat.mod_mod_of_dvd _ (Nat.pow_dvd_pow 2 width)]
  have distinct : n % 2 ^ bits = m % 2 ^ bits ↔ m = n := by
    refine ⟨fun same => ?_, fun same => by rw [same]⟩
    have := Nat.sub_mod_eq_zero_of_mod_eq same
    rw [Nat.mod_eq_of_lt (by omega)] at this
    omega
  simp only [get, set, Array.uget, Array.uset, Array.getElem_set, slot, distinct]

theorem get_ofRange {distance first count m : Nat} (separates : Separates mask distance) (f : Nat → UInt32)
    (size : count ≤ distance + 1) (low : first ≤ m) (high : m < first + count) :
    (ofRange mask f first count).get (.ofNat m) = f m := by
  induction count with
  | zero => omega
  | succ count ih =>
    rw [ofRange, Nat.fold_succ, get_set separates _ _ (by omega) (by omega)]
    split
    next last => rw [last]
    next => exact ih (by omega) (by omega)

end Ring
