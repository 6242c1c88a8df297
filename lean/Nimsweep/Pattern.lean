import Nimsweep.Definition

/-! # Extending a table by a pattern, and proving that a pattern is the least -/

variable {g : Nat → Nat} {e p s : Nat}

theorem Pattern.times (h : Pattern g e p s) {n : Nat} (hlo : e ≤ n) (j : Nat) : g (n + j * p) = g n + j * s := by
  induction j with
  | zero => simp
  | succ j ih => rw [Nat.succ_mul, Nat.succ_mul, ← Nat.add_assoc, h.2 _ (by omega), ih, Nat.add_assoc]

theorem Pattern.multiple (h : Pattern g e p s) {e' j : Nat} (later : e ≤ e') (positive : 0 < j) :
    Pattern g e' (j * p) (j * s) :=
  ⟨Nat.mul_pos positive h.1, fun _ hlo => h.times (by omega) j⟩

/-- All the patterns of a sequence hold from the same heap. -/
theorem Pattern.transfer_start (h : Pattern g e p s) {e' p' s' : Nat} (h' : Pattern g e' p' s') :
    Pattern g e p' s' := by
  refine ⟨h'.1, fun n hlo => ?_⟩
  have : e' ≤ e' * p := Nat.le_mul_of_pos_right e' h.1
  have shifted := h'.2 (n + e' * p) (by omega)
  rw [Nat.add_right_comm, h.times hlo, h.times (by omega)] at shifted
  omega

theorem Pattern.least (h : Pattern g e p s) (start : e = 0 ∨ g (e - 1 + p) ≠ g (e - 1) + s)
    (period : ∀ d s', Pattern g e d s' → p ≤ d) : LeastPattern g e p s := by
  refine ⟨h, fun e' p' s' h' => ⟨?_, period p' s' (h.transfer_start h')⟩⟩
  have := (h'.transfer_start h).2 (e - 1)
  omega

/-- The steps from each value to the next repeat after d heaps, from e on. -/
private def Repeats (g : Nat → Nat) (e d : Nat) : Prop := ∃ x y, ∀ n, e ≤ n → g (n + d) + x = g n + y

private theorem Repeats.mod {d : Nat} (hd : Repeats g e d) (positive : 0 < d) (hp : Repeats g e p) :
    Repeats g e (p % d) := by
  induction p using Nat.strongRecOn with | _ p ih
  by_cases less : p < d
  · rwa [Nat.mod_eq_of_lt less]
  · rw [Nat.mod_eq_sub_mod (by omega)]
    obtain ⟨x, y, hp⟩ := hp
    obtain ⟨x', y', hd⟩ := hd
    refine ih _ (by omega) ⟨x + y', y + x', fun n hlo => ?_⟩
    have short := hd (n + (p - d)) (by omega)
    rw [show n + (p - d) + d = n + p by omega] at short
    have := hp n hlo
    omega

/-- `test` holds on the `count` numbers from `first` on. -/
@[specialize] def allFrom (test : Nat → Bool) (first : Nat) : (count : Nat) → Bool
  | 0 => true
  | count + 1 => if test first then allFrom test (first + 1) count else false

theorem allFrom_iff {test : Nat → Bool} {first count : Nat} :
    allFrom test first count ↔ ∀ n, first ≤ n → n < first + count → test n := by
  induction count generalizing first with
  | zero => simp [allFrom]; omega
  | succ count ih =>
    simp only [allFrom, Bool.if_false_right, Bool.decide_eq_true, Bool.and_eq_true, ih]
    refine ⟨fun ⟨head, rest⟩ n _ _ => ?_, fun h => ⟨h _ (by omega) (by omega), fun n _ _ => h n (by omega) (by omega)⟩⟩
    by_cases same : n = first
    · rwa [same]
    · exact rest n (by omega) (by omega)

/-- The pattern fails one heap earlier, and with each proper divisor of its period. -/
def isLeast (g : Nat → Nat) (e p s : Nat) : Bool :=
  let fails d := !allFrom (fun n => g (n + d) + g e == g n + g (e + d)) e p
  (e == 0 || g (e - 1 + p) != g (e - 1) + s) && allFrom (fun d => p % d != 0 || fails d) 1 (p - 1)

/-- Two heaps from e on gain different amounts over d heaps, so d is not a period with any saltus. -/
def ExcludesPeriod (g : Nat → Nat) (e d : Nat) : Prop := ∃ m n, e ≤ m ∧ e ≤ n ∧ g (n + d) + g m ≠ g n + g (m + d)

theorem Pattern.least_of_divisors (h : Pattern g e p s) (start : e = 0 ∨ g (e - 1 + p) ≠ g (e - 1) + s)
    (excluded : ∀ d, 0 < d → d < p → p % d = 0 → ExcludesPeriod g e d) : LeastPattern g e p s := by
  have none (d : Nat) : 0 < d → d < p → ¬Repeats g e d := by
    induction d using Nat.strongRecOn with | _ d ih
    intro positive less repeats
    by_cases divides : p % d = 0
    · obtain ⟨x, y, same⟩ := repeats
      obtain ⟨m, n, hm, hn, _⟩ := excluded d positive less divides
      have := same m hm
      have := same n hn
      omega
    · have := Nat.mod_lt p positive
      exact ih (p % d) this (by omega) (by omega) (repeats.mod positive ⟨0, s, h.2⟩)
  exact h.least start fun d s' h' => Nat.le_of_not_lt fun less => none d h'.1 less ⟨0, s', h'.2⟩

theorem Pattern.least_of_check (h : Pattern g e p s) (check : isLeast g e p s) : LeastPattern g e p s := by
  simp only [isLeast, Bool.and_eq_true, allFrom_iff] at check
  refine h.least_of_divisors (by simpa using check.1) fun d positive less divides => ?_
  refine Classical.byContradiction fun none => ?_
  have holds : allFrom (fun n => g (n + d) + g e == g n + g (e + d)) e p :=
    allFrom_iff.2 fun n low _ =>
      beq_iff_eq.2 (Decidable.byContradiction fun differ => none ⟨e, n, by omega, low, differ⟩)
  simpa [divides, holds] using check.2 d positive (by omega)

/-- The first e + p values of a table, extended indefinitely by the pattern. -/
def extendPattern (table : Nat → Nat) (e p s n : Nat) : Nat :=
  if n < e then table n else table (e + (n - e) % p) + (n - e) / p * s

theorem extendPattern_pattern (table : Nat → Nat) (e s : Nat) (positive : 0 < p) :
    Pattern (extendPattern table e p s) e p s := by
  refine ⟨positive, fun n hlo => ?_⟩
  rw [extendPattern, extendPattern, if_neg (by omega), if_neg (by omega), Nat.sub_add_comm hlo, Nat.add_mod_right,
    Nat.add_div_right _ positive, Nat.succ_mul, Nat.add_assoc]

/-- Dropping the first heaps of a pre-period preserves the least pattern, if at least one of its heaps remains. -/
theorem leastPattern_drop {d : Nat} (positive : 0 < e) :
    LeastPattern (fun n => g (n + d)) e p s ↔ LeastPattern g (e + d) p s := by
  have drop {e p s : Nat} : Pattern (fun n => g (n + d)) e p s ↔ Pattern g (e + d) p s := by
    refine and_congr_right fun _ => ⟨fun h n hlo => ?_, fun h n hlo => ?_⟩
    · obtain ⟨m, rfl⟩ : ∃ m, n = m + d := ⟨n - d, by omega⟩
      rw [Nat.add_right_comm]; exact h m (by omega)
    · show g (n + p + d) = _
      rw [Nat.add_right_comm]; exact h (n + d) (by omega)
  refine and_congr drop ⟨fun least e' p' s' h => ?_, fun least e' p' s' h => ?_⟩
  · have := least (e' - d) p' s' (drop.2 ⟨h.1, fun n _ => h.2 n (by omega)⟩)
    omega
  · have := least _ _ _ (drop.1 h)
    omega
