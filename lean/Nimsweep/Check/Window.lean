import Nimsweep.Check.Octal
import Nimsweep.Window.Setup

/-!
# Checking a claim about a sparse game in a window

The checker stores the state at the pre-period. It requires a different state one proper divisor of the period later,
for each such divisor, and the same state one period later. Its memory does not depend on the number of heaps.
-/

namespace Octal.Window

/-- The largest window. A check uses about 50 bytes for each heap of its window. -/
def maxWindow : Nat := 2 ^ 27

variable {r : Rule} {ctx : Context}

/-- The values of the `stateLength + 1` heaps from `first` on. -/
private abbrev Snapshot (ctx : Context) (r : Rule) (first : Nat) :=
  { values : Array Nat // ∀ i ≤ ctx.stateLength, values.getD i 0 = r.grundy (first + i) }

/-- A computation that can fail permanently (`Failure`), or stop for a reason that may depend on the window. -/
private abbrev Attempt := ExceptT Failure (Except StopReason)

/--
Shows that no proper divisor of `period` from `divisor` on is a period from heap `first + 1` on.
Returns the stream at the end of the state that starts one period after the snapshot.
-/
private def excludeDivisors (valid : ctx.Valid r.grundy) (formatProgress : Nat → String) {first n : Nat}
    (snapshot : Snapshot ctx r first) (period divisor : Nat) (stream : Stream ctx r n)
    (bounds : 0 < divisor ∧ divisor ≤ period ∧ n ≤ first + divisor + ctx.stateLength + 1)
    (excluded : ∀ d, 0 < d → d < divisor → period % d = 0 → ExcludesPeriod r.grundy (first + 1) d) :
    Except StopReason (Option { _stream : Stream ctx r (first + period + ctx.stateLength + 1) //
      ∀ d, 0 < d → d < period → period % d = 0 → ExcludesPeriod r.grundy (first + 1) d }) :=
  if skip : period % divisor ≠ 0 then
    have : divisor ≠ period := fun same => skip (same ▸ Nat.mod_self _)
    excludeDivisors valid formatProgress snapshot period (divisor + 1) stream (by omega) fun d positive less divides =>
      excluded d positive (Nat.lt_of_le_of_ne (by omega) fun same => skip (same ▸ divides)) divides
  else if last : divisor = period then
    return some ⟨← stream.advanceTo valid formatProgress _ (by omega), last ▸ excluded⟩
  else
    match stream.advanceTo valid formatProgress (first + divisor + ctx.stateLength + 1) bounds.2.2 with
    | .error reason => .error reason
    | .ok stream =>
      let hasSameGain i := stream.get (first + i + divisor) + snapshot.1.getD 1 0 =
        snapshot.1.getD i 0 + stream.get (first + 1 + divisor)
      if repeats : allFrom (hasSameGain ·) 1 ctx.stateLength then .ok none
      else
        excludeDivisors valid formatProgress snapshot period (divisor + 1) stream (by omega)
            fun d positive less divides => by
          refine (Nat.lt_succ_iff_lt_or_eq.1 less).elim (excluded d positive · divides) fun same => ?_
          simp only [allFrom_iff, decide_eq_true_eq, Classical.not_forall, hasSameGain] at repeats
          obtain ⟨i, _, _, differs⟩ := repeats
          rw [stream.get_eq (by omega) (by omega), stream.get_eq (by omega) (by omega), snapshot.2 1 (by omega),
            snapshot.2 i (by omega)] at differs
          exact same ▸ ⟨first + 1, first + i, by omega, by omega, differs⟩
termination_by period - divisor

private def checkStream (claim : Claim) (positive : 0 < claim.period) (valid : ctx.Valid r.grundy)
    (even : ctx.mask.usesParity → claim.period % 2 = 0) (stream : Stream ctx r (ctx.stateLength + 1)) :
    Attempt (PLift (LeastPattern r.grundy claim.preperiod claim.period 0)) := do
  -- The snapshot starts one heap before the pre-period, where the pattern must fail, unless the pre-period is 0.
  let first := claim.preperiod - 1
  let heaps := first + claim.period + ctx.stateLength + 1
  let formatProgress (n : Nat) := s!"{claim.game}: computed {n} of {heaps} heaps"
  let stream ← ExceptT.lift (stream.advanceTo valid formatProgress (first + ctx.stateLength + 1) (by omega))
  let snapshot : Snapshot ctx r first := ⟨.ofFn (n := ctx.stateLength + 1) fun i => stream.get (first + i), by
    intro i _
    simpa [show i < ctx.stateLength + 1 by omega] using stream.get_eq (m := first + i) (by omega) (by omega)⟩
  let some ⟨stream, excluded⟩ ←
    ExceptT.lift (excludeDivisors valid formatProgress snapshot claim.period 1 stream (by omega) (by omega))
    | throw .notLeast
  let ⟨agree⟩ ← MonadExcept.ofExcept <| requireAgreement (fun n => snapshot.1.getD (n - claim.period - first) 0)
    stream.get (claim.preperiod + claim.period) (first + ctx.stateLength + 1 - claim.preperiod)
  let ⟨start⟩ ← MonadExcept.ofExcept <|
    require (claim.preperiod = 0 ∨ stream.get (first + claim.period) ≠ snapshot.1.getD 0 0) .notLeast
  return ⟨by
    have length : ctx.stateLength = ctx.window + ctx.code.maxRemoval := rfl
    have repeats (n : Nat) (_ : claim.preperiod ≤ n) (_ : n < first + ctx.stateLength + 1) :
        r.grundy (n + claim.period) = r.grundy n := by
      rw [← stream.get_eq (by omega) (by omega), ← agree _ (by omega) (by omega), snapshot.2 _ (by omega)]
      exact congrArg _ (by omega)
    have next := stream.2.2
    have pattern := valid.grundy.repeatedWindow (E := first + 1) (A := ctx.window) valid.compatible even (by omega)
      positive rfl (fun n _ _ => repeats n (by omega) (by omega)) (fun n low _ => stream.2.1.common n low (by omega))
      fun n _ _ => stream.2.1.within n (by omega) (by omega)
    rw [stream.get_eq (by omega) (by omega), snapshot.2 0 (by omega)] at start
    refine Pattern.least_of_divisors ⟨positive, fun n low => ?_⟩ start fun d positive less divides => ?_
    · exact if past : first + 1 ≤ n then pattern.2 n past else repeats n low (by omega)
    · obtain ⟨m, n, _, _, differs⟩ := excluded d positive less divides
      exact ⟨m, n, by omega, by omega, differs⟩⟩

/--
The first window to try. A window past the last rare heap costs little, and makes a missing witness unlikely.
The result is rounded up to fill its ring buffer.
-/
private def chooseWindow (c : Octal) (claim : Claim) : Nat :=
  let least := max (max claim.lastRare 64) (min (2 ^ 22) ((claim.preperiod + claim.period) / 256))
  2 ^ ((least + c.maxRemoval).log2 + 1) - 1 - c.maxRemoval

/-- Checks a claim by the repeated-window theorem. A missing witness restarts the check with a larger window. -/
def check (c : Octal) (claim : Claim) (grundy : c.IsGrundy r.grundy) (positive : 0 < claim.period) :
    Check (PLift (LeastPattern r.grundy claim.preperiod claim.period 0)) := do
  let job : Job := { code := c, mask := c.getMask claim, lastRare := claim.lastRare }
  let _ ← require (claim.mask ≠ 0) (.rejected "the certificate has no mask")
  let ⟨compatible⟩ ← c.requireCompatible job.mask
  let ⟨even⟩ ← require (job.mask.usesParity → claim.period % 2 = 0)
    (.rejected "the mask uses heap parity, but the period is odd")
  let tooLarge := Failure.notCovered s!"the proof needs a window of more than {maxWindow} heaps"
  let attempt (window : Nat) : Attempt _ := do
    let ⟨table, verified⟩ ← ExceptT.lift (job.values compatible (window + c.maxRemoval + 1))
    let some ⟨_, valid, same, stream⟩ := start job grundy compatible window table (verified _ grundy) | throw tooLarge
    checkStream claim positive valid (same ▸ even) stream
  let rec retry (window : Nat) : (fuel : Nat) → Check _
    | 0 => .error tooLarge
    | fuel + 1 =>
      if maxWindow < window then .error tooLarge
      else
        match (attempt window).run with
        | .ok result => result
        | .error (.missingWitness n) =>
          -- Every split of heap n has a part of at most n / 2, so no larger window can help.
          if n ≤ 2 * window then .error (StopReason.rareHeap n).toFailure
          else
            dbgTrace s!"{claim.game}: heap {n} has no witness in a window of {window} heaps; restarting" fun _ =>
              retry (4 * window) fuel
        | .error reason => .error reason.toFailure
  retry (chooseWindow c claim) maxWindow.log2

end Octal.Window
