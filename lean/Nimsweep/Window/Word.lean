/-! # Sets of 64 consecutive values, stored in one machine word -/

namespace Word

/-- Bit i of `word` is set if and only if `base + i` is in the set. -/
def Represents (word : UInt64) (base : UInt32) (set : Nat → Prop) : Prop :=
  ∀ i < 64, word.toNat.testBit i ↔ set (base.toNat + i)

/-- The word for the set {value}. It is 0 if `value` is outside the 64 values from `base` on. -/
@[inline] def singleton (base value : UInt32) : UInt64 :=
  (decide (value - base < 64)).toUInt64 <<< (value - base).toUInt64

variable {word other : UInt64} {base : UInt32} {set set' : Nat → Prop}

theorem zero_represents : Represents 0 base fun _ => False := by simp [Represents]

theorem singleton_represents (small : base.toNat ≤ 2 ^ 31) (value : UInt32) :
    Represents (singleton base value) base (value.toNat = ·) := by
  intro i less
  have difference := UInt32.toNat_sub value base
  have := value.toNat_lt
  unfold singleton
  generalize value - base = offset at *
  by_cases inside : offset < 64
  · have inside' : offset.toNat < 64 := inside
    have power : 2 ^ offset.toNat < 2 ^ 64 := Nat.pow_lt_pow_right (by omega) inside'
    rw [decide_eq_true inside, UInt64.toNat_shiftLeft, UInt32.toNat_toUInt64, Nat.mod_eq_of_lt inside',
      show true.toUInt64.toNat = 1 from rfl, Nat.one_shiftLeft, Nat.mod_eq_of_lt power, Nat.testBit_two_pow,
      decide_eq_true_eq]
    omega
  · have : ¬offset.toNat < 64 := inside
    rw [decide_eq_false inside, show false.toUInt64 = 0 from rfl]
    simp
    omega

theorem Represents.congr (h : Represents word base set) (same : ∀ v, set v ↔ set' v) : Represents word base set' :=
  fun i less => (h i less).trans (same _)

theorem Represents.union (h : Represents word base set) (h' : Represents other base set') :
    Represents (word ||| other) base fun v => set v ∨ set' v := fun i less => by
  rw [UInt64.toNat_or, Nat.testBit_or, Bool.or_eq_true, h i less, h' i less]

/-- The union of `word` and the words of the list's elements. -/
@[specialize] def unionMap (f : Nat → UInt64) : List Nat → UInt64 → UInt64
  | [], word => word
  | k :: rest, word => unionMap f rest (word ||| f k)

theorem Represents.unionMap {f : Nat → UInt64} {each : Nat → Nat → Prop} {list : List Nat}
    (h : Represents word base set) (elements : ∀ k ∈ list, Represents (f k) base (each k)) :
    Represents (unionMap f list word) base fun v => set v ∨ ∃ k ∈ list, each k v := by
  induction list generalizing word set with
  | nil => exact h.congr (by simp)
  | cons k rest ih =>
    exact (ih (h.union (elements k (by simp))) fun k member => elements k (by simp [member])).congr
      (by simp [or_assoc])

@[inline] def lowHalf (word : UInt64) : UInt32 := word.toUInt32

@[inline] def highHalf (word : UInt64) : UInt32 := (word / 0x100000000).toUInt32

@[inline] def ofHalves (low high : UInt32) : UInt64 := high.toUInt64 * 0x100000000 + low.toUInt64

theorem ofHalves_halves (word : UInt64) : ofHalves (lowHalf word) (highHalf word) = word := by
  have := word.toNat_lt
  rw [← UInt64.toNat_inj]
  simp only [ofHalves, lowHalf, highHalf, UInt64.toNat_add, UInt64.toNat_mul, UInt32.toNat_toUInt64,
    UInt64.toNat_toUInt32, UInt64.toNat_div, UInt64.toNat_ofNat, Nat.reducePow, Nat.reduceMod]
  omega

/-- The 64 shifts of this de Bruijn sequence have distinct top six bits. -/
@[inline] private def deBruijn : UInt64 := 0x03F79D71B4CB0A89

private def shiftTable : ByteArray :=
  (64).fold (fun i _ table => table.set! (deBruijn <<< UInt64.ofNat i >>> 58).toNat (.ofNat i)) ⟨.replicate 64 0⟩

/-- The index of the lowest zero bit. No theorem describes it: callers test the result with `isLowestZero`. -/
@[inline] def findLowestZero (word : UInt64) : UInt32 :=
  (shiftTable.get! (((~~~word &&& (word + 1)) * deBruijn) >>> 58).toUInt8.toNat).toUInt32

@[inline] def isLowestZero (word : UInt64) (index : UInt32) : Bool :=
  index < 64 && word &&& (((1 : UInt64) <<< index.toUInt64) * 2 - 1) = ((1 : UInt64) <<< index.toUInt64) - 1

theorem isLowestZero_spec {index : UInt32} (h : isLowestZero word index) :
    index.toNat < 64 ∧ ∀ i ≤ index.toNat, (word.toNat.testBit i ↔ i < index.toNat) := by
  simp only [isLowestZero, Bool.and_eq_true, decide_eq_true_eq] at h
  have masks : ∀ j < 64, (((1 : UInt64) <<< (UInt32.ofNat j).toUInt64) * 2 - 1).toNat = 2 ^ (j + 1) - 1 ∧
      (((1 : UInt64) <<< (UInt32.ofNat j).toUInt64) - 1).toNat = 2 ^ j - 1 := by decide +kernel
  have masks := masks index.toNat h.1
  rw [UInt32.ofNat_toNat] at masks
  refine ⟨h.1, fun i below => ?_⟩
  have bit := congrArg (·.toNat.testBit i) h.2
  simp only [UInt64.toNat_and, masks, Nat.testBit_and, Nat.testBit_two_pow_sub_one, Nat.lt_succ_of_le below,
    decide_true, Bool.and_true] at bit
  simp [bit]

/-- The word that contains all 64 values. -/
@[inline] def full : UInt64 := 0xFFFFFFFFFFFFFFFF

theorem testBit_full : ∀ i < 64, full.toNat.testBit i := by decide +kernel

end Word
