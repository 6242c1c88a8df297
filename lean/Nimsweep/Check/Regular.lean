import Nimsweep.Check.Basic
import Nimsweep.Regular.Periodic
import Nimsweep.Regular.Residue

/-! # Checking the claims about regular rules, by enumerating their moves -/

/-- The limit on the moves that are enumerated for one table. -/
def maxMoveCount : Nat := 2 ^ 32

/-- The heap limit for one table, at eight bytes for each heap. -/
def maxEnumeratedHeaps : Nat := 2 ^ 26

variable {r : Rule} {E q : Nat}

/-- Computes the values of the heaps below a bound, or fails at a limit. -/
abbrev Solver (r : Rule) := (heaps : Nat) → Check { values : Array Nat // ∀ n < heaps, values.getD n 0 = r.grundy n }

def Failure.tooManyHeaps (heaps : Nat) : Failure :=
  .notCovered s!"the proof needs {heaps} heaps, which exceeds the limit for this rule"

private def enumerateMoves (regular : r.Regular E q) (two : r.TwoHeaps) : Solver r := fun heaps => do
  let _ ← require (heaps ≤ maxEnumeratedHeaps) (.tooManyHeaps heaps)
  let enumerator := (regular.moveBounds heaps).enumerator two
  let _ ← require (enumerator.work ≤ maxMoveCount) (.tooManyHeaps heaps)
  match found : enumerator.extend #[] heaps with
  | none => .error (.notCovered "a heap has no mex")
  | some values => return ⟨values, enumerator.extend_correct (Nat.zero_add heaps) (by simp) found⟩

/-- Computes the heaps below `heaps`, and requires them to follow the claim's pattern. -/
def computeAndCompare (claim : Claim) (heaps : Nat) (solver : Solver r) :
    Check { table : Nat → Nat // ∀ n < heaps, claim.extendPattern table n = r.grundy n } := do
  let ⟨values, correct⟩ ← solver heaps
  let table := (values.getD · 0)
  let ⟨agree⟩ ← requireAgreement (claim.extendPattern table) table 0 heaps
  return ⟨table, fun n less => (agree n (by omega) (by omega)).trans (correct n less)⟩

/-- Applies `sufficient`: a periodic sequence that is correct on `window E q` heaps is the Grundy function. -/
def checkPeriodic (regular : r.Regular E q) (claim : Claim) (positive : 0 < claim.period)
    (noSaltus : claim.saltus = 0)
    (solver : Solver r) (window : Nat → Nat → Nat)
    (sufficient : ∀ {g E q}, r.Regular E q → Pattern g E q 0 → (∀ n < window E q, g n = r.grundy n) → r.grundy = g) :
    Check (Solution claim r) := do
  let times := q / q.gcd claim.period
  let ⟨divides, nonzero⟩ ← require (q ∣ times * claim.period ∧ 0 < times) (.rejected "no multiple of the period fits")
  let ⟨table, initial⟩ ← computeAndCompare claim (window (max E claim.preperiod) (times * claim.period)) solver
  have pattern := (Claim.pattern positive table).multiple (Nat.le_max_right E _) nonzero
  return ⟨_, sufficient (regular.multiple (Nat.le_max_left ..) divides pattern.1)
    (by rwa [noSaltus] at pattern) initial,
    Claim.pattern positive table⟩

def checkTwoHeaps (regular : r.Regular E q) (two : r.TwoHeaps) (claim : Claim) (positive : 0 < claim.period)
    (noSaltus : claim.saltus = 0) : Check (Solution claim r) :=
  checkPeriodic regular claim positive noSaltus (enumerateMoves regular two)
    (fun E q => 3 * E + 6 * q) fun regular => regular.periodic two

namespace Residue
variable {g : Nat → Nat} {B S m : Nat}

/-- Requires `times` periods to be `2 * half` heaps, where q divides `half`, and to gain a multiple of 2^m. -/
def requireMultiple (claim : Claim) (q m times half : Nat) : Check (PLift
    (0 < times ∧ times * claim.period = 2 * half ∧ q ∣ half ∧ 2 ^ m ∣ times * claim.saltus ∧ 0 < claim.saltus)) :=
  require _ (.rejected "the theorem needs a saltus")

/--
Runs `attempt m times half scale` with the least valid multiple of the period. The hypotheses hold from some heap on
if they hold at all, so a rejected attempt is repeated with a later window, whose start grows with `scale`.
-/
def searchWindows {α : Type} (claim : Claim) (q : Nat) (attempt : Nat → Nat → Nat → Nat → Check α) : Check α :=
  let m := claim.modulus.log2
  let times := Nat.lcm (2 * q / (2 * q).gcd claim.period) (2 ^ m / (2 ^ m).gcd claim.saltus)
  let attempt := attempt m times (times * claim.period / 2)
  [4, 8, 16].foldl (init := attempt 2) fun
    | .error (.rejected _), scale => attempt scale
    | result, _ => result

/-- Heap n has an option of this kind for each value from `first` up to `limit`. -/
private def reaches {heaps : Nat} (moveBounds : MoveBounds r heaps) (g : Nat → Nat) (kind : Nat → Nat → Nat → Bool)
    (n first limit : Nat) : Bool :=
  let marks := ValueSet.ofList (moveBounds.options g kind n) limit
  allFrom marks.contains first (limit - first)

private theorem reaches_sound {heaps n first limit : Nat} {moveBounds : MoveBounds r heaps}
    {kind : Nat → Nat → Nat → Bool}
    (h : reaches moveBounds g kind n first limit) (small : n < heaps) (v : Nat) (low : first ≤ v) (high : v < limit) :
    r.HasOptionBy g kind n v :=
  (moveBounds.mem_options small v).1
    (((ValueSet.ofList_represents _ limit).2 v high).1 (allFrom_iff.1 h v low (by omega)))

/-- Checks the hypotheses on the period that starts at heap N. -/
private def checkHypotheses (f : ModularPattern r g B q S m) (two : r.TwoHeaps) (N : Nat) (hlo : B ≤ N)
    (initial : ∀ n < N + 2 * q, g n = r.grundy n) : Check (PLift (r.grundy = g)) := do
  let first := B + 2 * q
  let K := ((List.range first).map g).max?.getD 0
  let moveBounds := f.regular.moveBounds (N + 2 * q)
  -- Only a bounded number of the lowest and highest values fail to last, so for large N the middle values last.
  let covered n :=
    let c := g n / 2
    2 * K < g n && reaches moveBounds g (stays B) n 0 c && reaches moveBounds g (lasts g B (2 ^ m)) n c (c + S) &&
      reaches moveBounds g (rises g B (2 ^ m)) n (c + S) (g n)
  let ⟨window⟩ ← require (allFrom covered N (2 * q)) (.rejected "the smaller values are not covered")
  let misses k := !(r.digit k).splits false ||
    allFrom (fun a => allFrom (fun b => Misses r g (2 ^ m) k a b) B (2 * q)) 0 first
  let ⟨table⟩ ← require (allFrom misses 0 first) (.rejected s!"two large parts do not miss modulo {2 ^ m}")
  return ⟨by
    refine f.grundy_eq (K := K) two hlo initial
      (fun a less => List.le_max?_getD_of_mem (List.mem_map_of_mem (List.mem_range.2 less)))
      (fun k a b hk ha low high digit => ?_) (fun n low high => ?_)
    · have row := allFrom_iff.1 table k (by omega) (by omega)
      simp only [misses, digit, Bool.not_true, Bool.false_or, allFrom_iff, decide_eq_true_eq] at row
      exact row a (by omega) (by omega) b low high digit
    · have h := allFrom_iff.1 window n low high
      simp only [covered, Bool.and_eq_true, decide_eq_true_eq] at h
      obtain ⟨⟨⟨above, stay⟩, last⟩, rise⟩ := h
      exact ⟨above, g n / 2, fun v => reaches_sound stay high v (by omega), reaches_sound last high,
        reaches_sound rise high⟩⟩

/-- Checks the hypotheses with the modulus 2^m and `times` periods, which are `2 * half` heaps. -/
private def checkAt (regular : r.Regular E q) (two : r.TwoHeaps) (claim : Claim) (positive : 0 < claim.period)
    (m times half scale : Nat) : Check (Solution claim r) := do
  let ⟨nonzero, even, divides, modulus, hasSaltus⟩ ← requireMultiple claim q m times half
  let B := max E (claim.preperiod + 2 * half)
  let N := B + scale * (B + 2 * half)
  let ⟨table, initial⟩ ← computeAndCompare claim (N + 2 * half) (enumerateMoves regular two)
  have pattern {e : Nat} (hlo : claim.preperiod ≤ e) := even ▸ (Claim.pattern positive table).multiple hlo nonzero
  have modular : ModularPattern r (claim.extendPattern table) B half (times * claim.saltus) m := by
    have := (pattern (Nat.le_refl _)).1
    refine ⟨regular.multiple (by omega) divides (by omega), pattern (by omega), modulus, fun a hlo => ?_⟩
    have := (pattern (Nat.le_refl _)).2 (a - 2 * half) (by omega)
    rw [Nat.sub_add_cancel (by omega)] at this
    have := Nat.le_of_dvd (Nat.mul_pos nonzero hasSaltus) modulus
    omega
  let ⟨correct⟩ ← checkHypotheses modular two N (Nat.le_add_right ..) initial
  return ⟨_, correct, Claim.pattern positive table⟩

def check (regular : r.Regular E q) (two : r.TwoHeaps) (claim : Claim) (positive : 0 < claim.period) :
    Check (Solution claim r) :=
  searchWindows claim q (checkAt regular two claim positive)

end Residue
