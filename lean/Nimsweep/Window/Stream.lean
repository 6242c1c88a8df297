import Nimsweep.Window.Kernel

/-!
# Computing a sparse game in constant memory

The state is a ring of the latest values, and a ring of the values below 64 that the shared taps give for each of the
latest totals. Every splitting digit reads the same totals, so the shared taps are scanned once for each heap.
-/

namespace Octal.Window

structure State (ctx : Context) where
  /-- The first heap that is not yet computed. -/
  nextHeap : Nat
  values : Ring ctx.valueMask
  /-- The two halves of each total's word. An `Array UInt64` would allocate every element. -/
  lowHalves : Ring ctx.totalMask
  highHalves : Ring ctx.totalMask

variable {ctx : Context} {G : Nat → Nat}

/-- The state is that of the game with Grundy values G, and every heap past the window so far is common. -/
structure State.Valid (state : State ctx) (G : Nat → Nat) : Prop where
  stores : ctx.Stores G state.values state.nextHeap
  totals : ∀ total < state.nextHeap, state.nextHeap ≤ total + ctx.code.maxRemoval →
    Word.Represents (Word.ofHalves (state.lowHalves.get (.ofNat total)) (state.highHalves.get (.ofNat total))) 0
      (ctx.ByTap G 0 ctx.sharedCount.toNat total)
  common : ∀ n, ctx.window < n → n < state.nextHeap → ctx.mask.common n (G n)
  within : ∀ n, ctx.stateLength < n → n < state.nextHeap → ∀ v < G n, ctx.code.HasOptionWithin G ctx.window n v

/-- Computes `count` values from heap n on. -/
def advance (ctx : @& Context) (n : Nat) (values : Ring ctx.valueMask) (lowHalves highHalves : Ring ctx.totalMask) :
    (count : Nat) → Except StopReason (State ctx)
  | 0 => .ok ⟨n, values, lowHalves, highHalves⟩
  | count + 1 =>
    let heap := UInt32.ofNat n
    let shared := ctx.scanTaps values heap 0 0 ctx.sharedCount
    let lowHalves := lowHalves.set heap (Word.lowHalf shared)
    let highHalves := highHalves.set heap (Word.highHalf shared)
    let word := Word.unionMap
      (fun k => Word.ofHalves (lowHalves.get (heap - .ofNat k)) (highHalves.get (heap - .ofNat k)))
      ctx.code.splits (ctx.scanTakes values heap 0)
    let value := ctx.findValue values heap 0 ctx.sharedCount word ctx.fuel
    if value < valueBound then advance ctx (n + 1) (values.set heap value) lowHalves highHalves count
    else .error (if value = valueBound then .valueTooLarge else .missingWitness n)

theorem advance_valid (valid : ctx.Valid G) {n count : Nat} {values lowHalves highHalves} {final : State ctx}
    (state : State.Valid ⟨n, values, lowHalves, highHalves⟩ G)
    (found : advance ctx n values lowHalves highHalves count = .ok final) :
    final.Valid G ∧ final.nextHeap = n + count := by
  fun_induction advance ctx n values lowHalves highHalves count with
  | case1 => cases found; exact ⟨state, rfl⟩
  | case3 => cases found
  | case2 n values _ _ count heap shared lowHalves highHalves word value success ih =>
    obtain ⟨stores, oldTotals, common, within⟩ := state
    dsimp only at stores oldTotals common within
    have totals (total : Nat) (high : total ≤ n) (low : n ≤ total + ctx.code.maxRemoval) :
        Word.Represents (Word.ofHalves (lowHalves.get (.ofNat total)) (highHalves.get (.ofNat total))) 0
          (ctx.ByTap G 0 ctx.sharedCount.toNat total) := by
      simp only [lowHalves, highHalves, heap, Ring.get_set valid.totalMask _ _ high low]
      split
      next last =>
        rw [Word.ofHalves_halves, last]
        exact Context.scanTaps_represents valid stores (Nat.le_refl n) (by omega) (by decide) 0 _
      next => exact oldTotals total (by omega) low
    have approximates : ctx.Approximates G n 0 word := by
      refine Context.approximates_of_represents valid stores
        ((Context.scanTakes_represents stores (by decide)).unionMap fun k member => ?_)
      have := stores.removal_lt (.inr (.inr member))
      simp only [heap]
      rw [← UInt32.ofNat_sub (by omega)]
      exact totals _ (by omega) (by omega)
    obtain ⟨correct, isCommon, witnesses⟩ :=
      Context.findValue_correct (value := value) valid stores common (by decide) (by simp) approximates rfl success
    refine (ih ⟨⟨Nat.lt_succ_of_lt stores.1, ?_⟩, ?_, ?_, ?_⟩ found).imp id (by omega) <;> dsimp only
    · intro m high low
      rw [Ring.get_set valid.valueMask _ _ (by omega) (by omega)]
      split
      next last => rw [last, correct]
      next => exact stores.2 m (by omega) (by omega)
    · exact fun total _ _ => totals total (by omega) (by omega)
    · exact fun m low high => (Nat.lt_succ_iff_lt_or_eq.1 high).elim (common m low) (· ▸ isCommon)
    · exact fun m low high => (Nat.lt_succ_iff_lt_or_eq.1 high).elim (within m low) (· ▸ witnesses)

/-- The state after the heaps up to `stateLength`, whose values are in `table`. -/
def State.initial (ctx : Context) (table : Nat → Nat) : State ctx :=
  let values := Ring.ofRange ctx.valueMask (fun m => .ofNat (table m)) 0 (ctx.stateLength + 1)
  let halves (half : UInt64 → UInt32) := Ring.ofRange ctx.totalMask
    (fun total => half (ctx.scanTaps values (.ofNat total) 0 0 ctx.sharedCount)) (ctx.window + 1) ctx.code.maxRemoval
  ⟨ctx.stateLength + 1, values, halves Word.lowHalf, halves Word.highHalf⟩

theorem State.initial_valid (valid : ctx.Valid G) {table : Nat → Nat}
    (correct : ∀ m ≤ ctx.stateLength, (UInt32.ofNat (table m)).toNat = G m)
    (common : ∀ m, ctx.window < m → m ≤ ctx.stateLength → ctx.mask.common m (G m)) : (initial ctx table).Valid G := by
  have length : ctx.stateLength = ctx.window + ctx.code.maxRemoval := rfl
  have next : (initial ctx table).nextHeap = ctx.stateLength + 1 := rfl
  have stores : ctx.Stores G (initial ctx table).values (initial ctx table).nextHeap := ⟨by omega, fun m _ _ =>
    (congrArg _ (Ring.get_ofRange valid.valueMask _ (Nat.le_refl _) (by omega) (by omega))).trans
      (correct m (by omega))⟩
  refine ⟨stores, fun total high low => ?_, fun n low _ => common n low (by omega), fun _ _ _ => by omega⟩
  simp only [initial]
  rw [Ring.get_ofRange valid.totalMask _ (by omega) (by omega) (by omega),
    Ring.get_ofRange valid.totalMask _ (by omega) (by omega) (by omega), Word.ofHalves_halves]
  exact Context.scanTaps_represents valid stores (by omega) low (by decide) 0 _

/-- A valid state whose next heap is n. -/
abbrev Stream (ctx : Context) (r : Rule) (n : Nat) := { state : State ctx // state.Valid r.grundy ∧ state.nextHeap = n }

namespace Stream
variable {r : Rule} {n : Nat}

/-- The first multiple of 2^28 past n, where the next progress message is due. -/
private opaque getProgressBoundary (n : Nat) : { boundary : Nat // n < boundary } :=
  ⟨max (n + 1) (((n >>> 28) + 1) <<< 28), Nat.le_max_left ..⟩

/-- Advances to heap `target`. `dbgTrace`, which is logically the identity, prints progress to standard error. -/
def advanceTo (valid : ctx.Valid r.grundy) (formatProgress : Nat → String) {n : Nat} (stream : Stream ctx r n)
    (target : Nat)
    (order : n ≤ target) : Except StopReason (Stream ctx r target) :=
  let ⟨boundary, _⟩ := getProgressBoundary n
  match stream with
  | ⟨⟨_, values, lowHalves, highHalves⟩, state, same⟩ =>
    match found : advance ctx n values lowHalves highHalves (min boundary target - n) with
    | .error reason => .error reason
    | .ok final =>
      have result := advance_valid valid (by cases same; exact state) found
      if reached : target ≤ boundary then .ok ⟨final, result.1, by omega⟩
      else
        let stream : Stream ctx r boundary :=
          ⟨dbgTrace (formatProgress boundary) fun _ => final, result.1, by simp only [dbgTrace]; omega⟩
        advanceTo valid formatProgress stream target (by omega)
termination_by target - n

/-- The value of heap m, if m is one of the `stateLength + 1` heaps before n. -/
@[inline] def get (stream : Stream ctx r n) (m : Nat) : Nat := (stream.1.values.get (.ofNat m)).toNat

theorem get_eq (stream : Stream ctx r n) {m : Nat} (high : m < n) (low : n ≤ m + ctx.stateLength + 1) :
    stream.get m = r.grundy m := by
  obtain ⟨state, valid, rfl⟩ := stream
  exact valid.stores.2 m high low

end Stream
end Octal.Window
