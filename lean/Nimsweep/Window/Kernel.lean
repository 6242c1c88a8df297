import Nimsweep.Octal.Sparse
import Nimsweep.Window.Ring
import Nimsweep.Window.Word

/-!
# The value of one common heap, from a window of earlier values

A *tap* is a part of size at most `window`, with its value. A *total* is a heap less the counters that a split
removes. The first `sharedCount` taps include every rare part, so they and the takes give all common options.
The remaining taps are scanned only while the lowest missing value is rare. Options are collected in one word for
each 64 values. The loops use fixed-width integers, and heap indices wrap modulo 2^32.
-/

namespace Octal.Window

/-- The data that stays constant while the window moves. -/
structure Context where
  code : Octal
  mask : Mask
  /-- The largest part that is tried as a witness. No larger heap may be rare. -/
  window : Nat
  tapSizes : Array UInt32
  tapValues : Array UInt32
  tapCount : UInt32
  tapCount_le : tapCount.toNat ≤ tapSizes.size ∧ tapCount.toNat ≤ tapValues.size
  /-- The number of taps that are scanned once for each total, and shared by the heaps with that total. -/
  sharedCount : UInt32
  /-- Entry `2 * v + n % 2` is true if value v makes heap n common. -/
  commonTable : Array Bool
  valueMask : UInt32
  totalMask : UInt32
  /-- The limit on the steps of `findValue` for one heap. -/
  fuel : Nat

/-- Values from this bound on are not supported. -/
@[inline] def valueBound : UInt32 := 0x4000

/-- `findValue` returns this if the taps do not show the heap to be common. -/
@[inline] def missingWitness : UInt32 := 0x4001

namespace Context
variable (ctx : Context)

/-- The number of earlier values that determine the value of a common heap. -/
def stateLength : Nat := ctx.window + ctx.code.maxRemoval

def tapSize (j : Nat) : Nat := (ctx.tapSizes.getD j 0).toNat

@[inline] def isCommon (heap value : UInt32) : Bool :=
  ctx.commonTable.getD (2 * value.toNat + (heap % 2).toNat) false

/-- The context describes the game with Grundy values G. -/
structure Valid (G : Nat → Nat) : Prop where
  grundy : ctx.code.IsGrundy G
  compatible : ctx.mask.IsCompatible ctx.code
  valueMask : Ring.Separates ctx.valueMask ctx.stateLength
  totalMask : Ring.Separates ctx.totalMask ctx.code.maxRemoval
  taps : ∀ j < ctx.tapCount.toNat,
    0 < ctx.tapSize j ∧ ctx.tapSize j ≤ ctx.window ∧ (ctx.tapValues.getD j 0).toNat = G (ctx.tapSize j)
  rare : ∀ a, 0 < a → a ≤ ctx.window → ctx.mask.rare a (G a) →
    ∃ j < ctx.sharedCount.toNat, j < ctx.tapCount.toNat ∧ ctx.tapSize j = a
  common : ∀ n value, ctx.isCommon (.ofNat n) value → ctx.mask.common n value.toNat

/-- `values` stores G for the `stateLength + 1` heaps before heap n. -/
def Stores (G : Nat → Nat) (values : Ring ctx.valueMask) (n : Nat) : Prop :=
  ctx.stateLength < n ∧ ∀ m < n, n ≤ m + ctx.stateLength + 1 → (values.get (.ofNat m)).toNat = G m

/-- A tap with an index in [first, stop) splits `total` into two parts with value v. -/
def ByTap (G : Nat → Nat) (first stop total v : Nat) : Prop :=
  ∃ j, first ≤ j ∧ j < stop ∧ j < ctx.tapCount.toNat ∧ G (ctx.tapSize j) ^^^ G (total - ctx.tapSize j) = v

/-- The innermost loop. It takes the arrays as arguments so that the compiler keeps them in registers. -/
def scanLoop {mask : UInt32} (sizes tapValues : @& Array UInt32) (values : @& Ring mask)
    (total base index stop : UInt32)
    (inRange : stop.toNat ≤ sizes.size ∧ stop.toNat ≤ tapValues.size) (word : UInt64) : UInt64 :=
  if less : index < stop then
    have : index.toNat < stop.toNat := less
    let size := sizes.uget index.toUSize (by rw [UInt32.toNat_toUSize]; omega)
    let value := tapValues.uget index.toUSize (by rw [UInt32.toNat_toUSize]; omega)
    scanLoop sizes tapValues values total base (index + 1) stop inRange
      (word ||| Word.singleton base (value ^^^ values.get (total - size)))
  else word
termination_by stop.toNat - index.toNat
decreasing_by have := stop.toNat_lt; simp only [UInt32.toNat_add, UInt32.toNat_one]; omega

/-- The values of the splits of `total` by the taps in [first, stop). -/
@[inline] def scanTaps (values : Ring ctx.valueMask) (total base first stop : UInt32) : UInt64 :=
  scanLoop ctx.tapSizes ctx.tapValues values total base first (if stop ≤ ctx.tapCount then stop else ctx.tapCount)
    (by have := ctx.tapCount_le; split <;> simp only [UInt32.le_iff_toNat_le] at * <;> omega) 0

/-- Adds to `word` the values of the splits of `heap` by the taps in [first, stop). -/
@[inline] def addSplits (values : Ring ctx.valueMask) (heap base first stop : UInt32) (word : UInt64) : UInt64 :=
  Word.unionMap (fun k => ctx.scanTaps values (heap - .ofNat k) base first stop) ctx.code.splits word

/-- The values of the takes from `heap`. -/
@[inline] def scanTakes (values : Ring ctx.valueMask) (heap base : UInt32) : UInt64 :=
  Word.unionMap (fun k => if 0 < k then Word.singleton base (values.get (heap - .ofNat k)) else 0) ctx.code.takes 0

/--
The value of `heap` if it is common, or else `valueBound` or `missingWitness`.
All values below `base` are options, and `word` has the options from `base` on by the takes and the taps below `stop`.
-/
def findValue (ctx : @& Context) (values : @& Ring ctx.valueMask) (heap base stop : UInt32) (word : UInt64) :
    (fuel : @& Nat) → UInt32
  | 0 => missingWitness
  | fuel + 1 =>
    if word = Word.full then
      if base < valueBound - 64 then
        findValue ctx values heap (base + 64) ctx.sharedCount
          (ctx.addSplits values heap (base + 64) 0 ctx.sharedCount (ctx.scanTakes values heap (base + 64))) fuel
      else valueBound
    else
      let index := Word.findLowestZero word
      if ctx.isCommon heap (base + index) && Word.isLowestZero word index then base + index
      else if stop < ctx.tapCount then
        -- Most searches end within a few taps, so the batches start short and grow.
        let next := stop + 4 + (stop - ctx.sharedCount) / 4
        findValue ctx values heap base next (ctx.addSplits values heap base stop next word) fuel
      else missingWitness

/-- `word` contains only options with a part in the window, and every option by a take or a shared tap. -/
def Approximates (G : Nat → Nat) (n : Nat) (base : UInt32) (word : UInt64) : Prop :=
  ∃ set, Word.Represents word base set ∧ (∀ v, set v → ctx.code.HasOptionWithin G ctx.window n v) ∧
    ∀ v, (ctx.code.ByTake G n v ∨ ∃ k ∈ ctx.code.splits, ctx.ByTap G 0 ctx.sharedCount.toNat (n - k) v) → set v

variable {ctx} {G : Nat → Nat} {values : Ring ctx.valueMask} {n : Nat} {base : UInt32} {word : UInt64}

private theorem scanLoop_represents (valid : ctx.Valid G) (stores : ctx.Stores G values n) {total : Nat}
    (high : total ≤ n) (low : n ≤ total + ctx.code.maxRemoval) (small : base.toNat ≤ 2 ^ 31) {index stop : UInt32}
    (count : stop.toNat ≤ ctx.tapCount.toNat) {inRange} {set : Nat → Prop} (h : Word.Represents word base set) :
    Word.Represents (scanLoop ctx.tapSizes ctx.tapValues values (.ofNat total) base index stop inRange word) base
      fun v => set v ∨ ctx.ByTap G index.toNat stop.toNat total v := by
  fun_induction scanLoop ctx.tapSizes ctx.tapValues values (.ofNat total) base index stop inRange word
    generalizing set with
  | case1 index word _ less size value =>
    rename_i ih
    obtain ⟨positive, inWindow, tapValue⟩ := valid.taps index.toNat (by omega)
    have := stores.1
    have length : ctx.stateLength = ctx.window + ctx.code.maxRemoval := rfl
    have size_eq : size = .ofNat (ctx.tapSize index.toNat) := by
      simp [size, tapSize, show index.toNat < ctx.tapSizes.size by omega]
    have value_eq : value = ctx.tapValues.getD index.toNat 0 := by
      simp [value, show index.toNat < ctx.tapValues.size by omega]
    have next : (index + 1).toNat = index.toNat + 1 := by
      have := stop.toNat_lt; simp only [UInt32.toNat_add, UInt32.toNat_one]; omega
    refine (ih (h.union (Word.singleton_represents small _))).congr fun v => or_assoc.trans (or_congr .rfl ?_)
    rw [UInt32.toNat_xor, value_eq, tapValue, size_eq, ← UInt32.ofNat_sub (by omega),
      stores.2 _ (by omega) (by omega), next]
    refine ⟨fun h => h.elim (⟨index.toNat, by omega, less, by omega, ·⟩) fun ⟨j, _, rest⟩ => ⟨j, by omega, rest⟩, ?_⟩
    rintro ⟨j, _, rest⟩
    by_cases first : j = index.toNat
    · exact .inl (first ▸ rest.2.2)
    · exact .inr ⟨j, by omega, rest⟩
  | case2 index word past =>
    have : ¬index.toNat < stop.toNat := past
    exact h.congr fun v => ⟨.inl, fun h => h.elim id fun ⟨_, _, _, _⟩ => by omega⟩

theorem scanTaps_represents (valid : ctx.Valid G) (stores : ctx.Stores G values n) {total : Nat} (high : total ≤ n)
    (low : n ≤ total + ctx.code.maxRemoval) (small : base.toNat ≤ 2 ^ 31) (first stop : UInt32) :
    Word.Represents (ctx.scanTaps values (.ofNat total) base first stop) base
      (ctx.ByTap G first.toNat stop.toNat total) := by
  have limit : (if stop ≤ ctx.tapCount then stop else ctx.tapCount).toNat = min stop.toNat ctx.tapCount.toNat := by
    split <;> simp only [UInt32.le_iff_toNat_le] at * <;> omega
  refine (scanLoop_represents valid stores high low small (by omega) Word.zero_represents).congr fun v => ?_
  rw [false_or, limit]
  exact exists_congr fun j => by omega

theorem Stores.removal_lt (stores : ctx.Stores G values n) {k : Nat}
    (member : k ∈ ctx.code.wholeTakes ∨ k ∈ ctx.code.takes ∨ k ∈ ctx.code.splits) :
    k ≤ ctx.code.maxRemoval ∧ ctx.window + ctx.code.maxRemoval < n :=
  ⟨le_maxRemoval member, stores.1⟩

private theorem addSplits_represents (valid : ctx.Valid G) (stores : ctx.Stores G values n)
    (small : base.toNat ≤ 2 ^ 31) (first stop : UInt32) {set : Nat → Prop} (h : Word.Represents word base set) :
    Word.Represents (ctx.addSplits values (.ofNat n) base first stop word) base
      fun v => set v ∨ ∃ k ∈ ctx.code.splits, ctx.ByTap G first.toNat stop.toNat (n - k) v :=
  h.unionMap fun k member => by
    have := stores.removal_lt (.inr (.inr member))
    rw [← UInt32.ofNat_sub (by omega)]
    exact scanTaps_represents valid stores (by omega) (by omega) small first stop

theorem scanTakes_represents (stores : ctx.Stores G values n) (small : base.toNat ≤ 2 ^ 31) :
    Word.Represents (ctx.scanTakes values (.ofNat n) base) base (ctx.code.ByTake G n) := by
  refine (Word.zero_represents.unionMap (each := fun k v => 0 < k ∧ k < n ∧ G (n - k) = v) fun k member => ?_).congr
    fun v => or_congr ⟨False.elim, fun ⟨_, member, _⟩ => by have := stores.removal_lt (.inl member); omega⟩ .rfl
  have := stores.removal_lt (.inr (.inl member))
  split
  · refine (Word.singleton_represents small _).congr fun v => ?_
    rw [← UInt32.ofNat_sub (by omega), stores.2 _ (by omega) (by unfold stateLength; omega)]
    omega
  · exact Word.zero_represents.congr fun v => ⟨False.elim, by omega⟩

private theorem within_of_byTap (valid : ctx.Valid G) (stores : ctx.Stores G values n) {first stop v : Nat} :
    (∃ k ∈ ctx.code.splits, ctx.ByTap G first stop (n - k) v) → ctx.code.HasOptionWithin G ctx.window n v := by
  rintro ⟨k, member, j, -, -, less, value⟩
  have := stores.removal_lt (.inr (.inr member))
  obtain ⟨positive, inWindow, -⟩ := valid.taps j less
  exact .inr ⟨_, inWindow, k, member, positive, by omega, value⟩

theorem approximates_of_represents (valid : ctx.Valid G) (stores : ctx.Stores G values n)
    (h : Word.Represents word base fun v =>
      ctx.code.ByTake G n v ∨ ∃ k ∈ ctx.code.splits, ctx.ByTap G 0 ctx.sharedCount.toNat (n - k) v) :
    ctx.Approximates G n base word :=
  ⟨_, h, fun _ h => h.elim .inl (within_of_byTap valid stores), fun _ => id⟩

theorem findValue_correct (valid : ctx.Valid G) (stores : ctx.Stores G values n)
    (common : ∀ m, ctx.window < m → m < n → ctx.mask.common m (G m)) {stop value : UInt32} {fuel : Nat}
    (small : base.toNat ≤ 2 ^ 14) (below : ∀ v < base.toNat, ctx.code.HasOptionWithin G ctx.window n v)
    (approximates : ctx.Approximates G n base word)
    (found : ctx.findValue values (.ofNat n) base stop word fuel = value) (success : value < valueBound) :
    value.toNat = G n ∧ ctx.mask.common n (G n) ∧ ∀ v < G n, ctx.code.HasOptionWithin G ctx.window n v := by
  induction fuel generalizing base stop word with
  | zero => exact absurd (found ▸ success) (by rw [findValue]; decide)
  | succ fuel ih =>
    obtain ⟨set, represents, sound, complete⟩ := approximates
    have extend {count : Nat} (_ : count ≤ 64) (bits : ∀ i < count, word.toNat.testBit i) (v : Nat)
        (_ : v < base.toNat + count) : ctx.code.HasOptionWithin G ctx.window n v := by
      by_cases low : v < base.toNat
      · exact below v low
      · obtain ⟨i, rfl⟩ := Nat.exists_eq_add_of_le (Nat.le_of_not_lt low)
        exact sound _ ((represents i (by omega)).1 (bits i (by omega)))
    simp only [findValue] at found
    split at found
    next full =>
      split at found
      next less =>
        have less : base.toNat < 16320 := less
        have next : (base + 64).toNat = base.toNat + 64 := by
          simp only [UInt32.toNat_add, UInt32.toNat_ofNat]; omega
        exact ih (by omega) (next ▸ extend (Nat.le_refl 64) (full ▸ Word.testBit_full))
          (approximates_of_represents valid stores
            (addSplits_represents valid stores (by omega) 0 _ (scanTakes_represents stores (by omega)))) found
      next => exact absurd success (by rw [← found]; decide)
    split at found
    next test =>
      generalize Word.findLowestZero word = index at *
      rw [Bool.and_eq_true, found] at test
      obtain ⟨less, bits⟩ := Word.isLowestZero_spec test.2
      have sum : value.toNat = base.toNat + index.toNat := by rw [← found, UInt32.toNat_add]; omega
      have isCommon := valid.common n value test.1
      have smaller := extend (Nat.le_of_lt less) fun i less => (bits i (by omega)).2 less
      have missing : ¬set value.toNat := by rw [sum, ← represents _ less, bits _ (Nat.le_refl _)]; omega
      have mex : IsMex (ctx.code.HasOption G n) value.toNat := by
        refine ⟨fun option => missing (complete _ (option.imp id fun ⟨_, split⟩ => ?_)),
          fun v less => (smaller v (by omega)).option⟩
        obtain ⟨a, positive, less, rare, k, member, -, -, split⟩ := valid.compatible.rare_part isCommon split
        obtain ⟨j, shared, count, rfl⟩ := valid.rare a positive
          (Nat.le_of_not_lt fun large => by simp [Mask.rare, common a large less] at rare) rare
        exact ⟨k, member, j, by omega, shared, count, split⟩
      rw [← mex.unique (valid.grundy n)]
      exact ⟨rfl, isCommon, sum ▸ smaller⟩
    split at found
    next =>
      exact ih small below ⟨_, addSplits_represents valid stores (by omega) _ _ represents,
        fun v h => h.elim (sound v) (within_of_byTap valid stores), fun v h => .inl (complete v h)⟩ found
    next => exact absurd (found ▸ success) (by decide)

end Context
end Octal.Window
