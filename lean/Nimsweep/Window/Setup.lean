import Nimsweep.Pattern
import Nimsweep.Window.Stream

/-! # Choosing the taps and starting a stream. The choices affect speed only. -/

namespace Octal.Window

/-- The number of heaps, at the end of the window, from which the number of shared taps is chosen. -/
private def sampleCount : Nat := 1024

/-- The number of parts of each value and parity that `orderTaps` moves to the front. -/
private def roundCount : Nat := 256

/--
Orders `parts` round-robin by value and parity. In order of size, a value that only a few parts can witness would
need a long scan.
-/
private def orderTaps (table : Nat → Nat) (parts : Array Nat) : Array Nat := Id.run do
  let mut counts := Array.replicate (2 * valueBound.toNat) 0
  let mut rounds := Array.replicate (roundCount + 1) #[]
  for a in parts do
    let key := 2 * table a + a % 2
    rounds := rounds.modify (min counts[key]! roundCount) (·.push a)
    counts := counts.modify key (· + 1)
  return rounds.flatten

/-- How many of `parts` heap n needs, in order to witness its rare values below 64. -/
private def countRequiredTaps (c : Octal) (mask : Mask) (table : Nat → Nat) (parts : Array Nat) (n : Nat) :
    Nat := Id.run do
  let mut missing := (List.range (min 64 (table n))).filter fun v =>
    mask.rare n v && c.takes.all fun k => table (n - k) != v
  let mut count := 0
  for a in parts do
    if missing.isEmpty then break
    count := count + 1
    for k in c.splits do
      if k + a < n then missing := missing.erase (table a ^^^ table (n - k - a))
  return count

/--
How many of `parts` to share. A shared tap costs one step, and any other costs one step for each of the d splitting
digits, and a branch misprediction. So the count suffices for all but 1/(d + 1) of the sampled heaps.
-/
private def chooseSharedCount (c : Octal) (mask : Mask) (table : Nat → Nat) (window : Nat) (parts : Array Nat) : Nat :=
  let samples := Array.range' (window - sampleCount) (min window sampleCount)
  let counts := (samples.map (countRequiredTaps c mask table (parts.take sampleCount))).qsort (· < ·)
  counts.getD (counts.size - counts.size / (c.splits.length + 1) - 1) 0

/-- A valid context, and its stream at the first heap past one state. -/
structure Start (r : Rule) (mask : Mask) where
  ctx : Context
  valid : ctx.Valid r.grundy
  mask_eq : ctx.mask = mask
  stream : Stream ctx r (ctx.stateLength + 1)

private theorem getD_map_ofNat (f : Nat → Nat) {parts : Array Nat} {j : Nat} (less : j < parts.size)
    (small : f parts[j] < 2 ^ 32) : ((parts.map fun a => UInt32.ofNat (f a)).getD j 0).toNat = f parts[j] := by
  simpa [less] using small

/-- Starts a stream from `table`, which has the values of the first state. Fails if a number needs over 32 bits. -/
def start {r : Rule} (job : Job) (grundy : job.code.IsGrundy r.grundy) (compatible : job.mask.IsCompatible job.code)
    (window : Nat) (table : Nat → Nat) (verified : job.Verified r.grundy table (window + job.code.maxRemoval + 1)) :
    Option (Start r job.mask) :=
  let length := window + job.code.maxRemoval
  let sizes := Array.range' 1 window
  let rare := sizes.filter fun a => job.mask.rare a (table a)
  let common := orderTaps table (sizes.filter fun a => job.mask.common a (table a))
  let sharedCommon := chooseSharedCount job.code job.mask table window common
  let parts := rare ++ common
  if h : parts.size < 2 ^ 32 ∧ rare.size + sharedCommon < 2 ^ 32 ∧ window < 2 ^ 32 ∧ job.mask.bits ≠ 0 ∧
      job.lastRare ≤ window ∧ parts.all (fun a => 0 < a ∧ a ≤ window) ∧ allFrom (table · < 2 ^ 32) 0 (length + 1) ∧
      Ring.Separates (Ring.maskFor length) length ∧
      Ring.Separates (Ring.maskFor job.code.maxRemoval) job.code.maxRemoval then
    let ctx : Context := {
      code := job.code, mask := job.mask, window
      tapSizes := parts.map fun a => .ofNat a
      tapValues := parts.map fun a => .ofNat (table a)
      tapCount := .ofNat parts.size
      tapCount_le := by simp only [Array.size_map, UInt32.toNat_ofNat']; omega
      sharedCount := .ofNat (rare.size + sharedCommon)
      commonTable := .ofFn (n := 2 * valueBound.toNat) fun i => job.mask.common (i % 2) (i / 2)
      valueMask := Ring.maskFor length, totalMask := Ring.maskFor job.code.maxRemoval
      fuel := 2 ^ 20 }
    have proofs : ctx.Valid r.grundy ∧ (State.initial ctx table).Valid r.grundy := by
      obtain ⟨partCount, sharedCount, width, bits, lastRare, inWindow, small, valueMask, totalMask⟩ := h
      have small (m : Nat) (_ : m ≤ length) : table m < 2 ^ 32 := by
        simpa using allFrom_iff.1 small m (by omega) (by omega)
      have inWindow (j : Nat) (less : j < parts.size) : 0 < parts[j] ∧ parts[j] ≤ window :=
        of_decide_eq_true (Array.all_eq_true.1 inWindow j less)
      have count : ctx.tapCount.toNat = parts.size := UInt32.toNat_ofNat_of_lt' partCount
      have shared : ctx.sharedCount.toNat = rare.size + sharedCommon := UInt32.toNat_ofNat_of_lt' sharedCount
      have size (j : Nat) (less : j < parts.size) : ctx.tapSize j = parts[j] :=
        getD_map_ofNat id less (Nat.lt_of_le_of_lt (inWindow j less).2 width)
      have valid : ctx.Valid r.grundy := by
        refine ⟨grundy, compatible, valueMask, totalMask, fun j less => ?_,
          fun a positive (high : a ≤ window) isRare => ?_,
          fun n value common => ?_⟩
        · rw [count] at less
          have bounds := inWindow j less
          rw [size j less, ← verified.correct _ (by omega)]
          exact ⟨bounds.1, bounds.2, getD_map_ofNat table less (small _ (by omega))⟩
        · have member : a ∈ rare := Array.mem_filter.2
            ⟨Array.mem_range'_1.2 (by omega), by rwa [verified.correct a (by omega)]⟩
          obtain ⟨j, less, rfl⟩ := Array.getElem_of_mem member
          have : parts.size = rare.size + common.size := Array.size_append
          exact ⟨j, by omega, by omega, (size j (by omega)).trans (Array.getElem_append_left less)⟩
        · have parity : (UInt32.ofNat n % 2).toNat = n % 2 := by simp
          simp only [Context.isCommon, parity, ctx, Array.getD_eq_getD_getElem?, Array.getElem?_ofFn] at common
          split at common
          · rw [show (2 * value.toNat + n % 2) / 2 = value.toNat by omega, Nat.mul_add_mod, Nat.mod_mod] at common
            rw [← Nat.mod_add_div n 2, Mask.common_add fun _ => Nat.mul_mod_right ..]
            exact common
          · cases common
      refine ⟨valid, State.initial_valid valid (fun m (high : m ≤ length) => ?_)
        fun m (low : window < m) (high : m ≤ length) => ?_⟩
      · rw [UInt32.toNat_ofNat_of_lt' (small m high), verified.correct m (by omega)]
      · simpa [Mask.rare, bits] using mt (verified.rare m (by omega)) (by omega)
    some ⟨ctx, proofs.1, rfl, State.initial ctx table, proofs.2, rfl⟩
  else none

end Octal.Window
