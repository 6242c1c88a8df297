import Nimsweep.Definition

/-! # Each rule has exactly one Grundy function, since a move leaves only smaller heaps -/

theorem IsMex.unique {set : Nat → Prop} {m m' : Nat} (h : IsMex set m) (h' : IsMex set m') : m = m' := by
  have : ¬m < m' := fun less => h.1 (h'.2 m less)
  have : ¬m' < m := fun less => h'.1 (h.2 m' less)
  omega

theorem IsMex.congr {set set' : Nat → Prop} {m : Nat} (h : IsMex set m) (same : ∀ v, set v ↔ set' v) :
    IsMex set' m :=
  ⟨fun contains => h.1 ((same m).2 contains), fun v less => (same v).1 (h.2 v less)⟩

theorem IsMex.exists {set : Nat → Prop} (m : Nat) (missing : ¬set m) : ∃ m, IsMex set m := by
  induction m using Nat.strongRecOn with | _ m ih
  by_cases gap : ∃ v, v < m ∧ ¬set v
  · obtain ⟨v, less, missing⟩ := gap
    exact ih v less missing
  · exact ⟨m, missing, fun v less => Classical.byContradiction fun missing => gap ⟨v, less, missing⟩⟩

/-- Two solutions of a mex recurrence that reads only earlier heaps are equal. -/
theorem mex_recurrence_unique {options : (Nat → Nat) → Nat → Nat → Prop} {g g' : Nat → Nat}
    (earlier : ∀ n, (∀ a < n, g a = g' a) → ∀ v, options g n v ↔ options g' n v)
    (h : ∀ n, IsMex (options g n) (g n)) (h' : ∀ n, IsMex (options g' n) (g' n)) : g = g' := by
  funext n
  induction n using Nat.strongRecOn with | _ n ih
  exact ((h n).congr (earlier n ih)).unique (h' n)

theorem le_sum {a : Nat} {parts : List Nat} (h : a ∈ parts) : a ≤ parts.sum := by
  induction parts with
  | nil => cases h
  | cons b rest ih =>
    rw [List.sum_cons]
    rcases List.mem_cons.1 h with rfl | h
    · omega
    · have := ih h; omega

theorem Rule.Move.smaller {r : Rule} {k a : Nat} {parts : List Nat} (move : r.Move k parts) (h : a ∈ parts) :
    a < k + parts.sum := by
  obtain ⟨positive, allowed⟩ := move
  match parts with
  | [b] => simp at allowed h ⊢; omega
  | b :: c :: rest =>
    have := positive b (by simp)
    have := positive c (by simp)
    rcases List.mem_cons.1 h with rfl | h
    · simp only [List.sum_cons]; omega
    · have := le_sum h; rw [List.sum_cons]; omega

private theorem nimSum_congr {g g' : Nat → Nat} {parts : List Nat} (same : ∀ a ∈ parts, g a = g' a) :
    nimSum g parts = nimSum g' parts := by
  induction parts with
  | nil => rfl
  | cons a rest ih => rw [nimSum, nimSum, same a (by simp), ih fun b h => same b (by simp [h])]

theorem Rule.reaches_congr (r : Rule) {g g' : Nat → Nat} {n : Nat} (same : ∀ a < n, g a = g' a) (v : Nat) :
    r.Reaches g n v ↔ r.Reaches g' n v := by
  refine exists_congr fun k => exists_congr fun parts => and_congr_right fun sum => and_congr_right fun move => ?_
  rw [nimSum_congr fun a h => same a (sum ▸ move.smaller h)]

theorem nimSum_lt {g : Nat → Nat} {b : Nat} {parts : List Nat} (h : ∀ a ∈ parts, g a < 2 ^ b) :
    nimSum g parts < 2 ^ b := by
  induction parts with
  | nil => exact Nat.two_pow_pos b
  | cons a rest ih => exact Nat.xor_lt_two_pow (h a (by simp)) (ih fun c hc => h c (by simp [hc]))

private theorem exists_bound (g : Nat → Nat) (n : Nat) : ∃ b, ∀ a < n, g a ≤ b := by
  induction n with
  | zero => exact ⟨0, nofun⟩
  | succ n ih =>
    obtain ⟨b, h⟩ := ih
    refine ⟨b + g n, fun a less => ?_⟩
    by_cases last : a = n
    · subst last; omega
    · have := h a (by omega); omega

private theorem exists_mex (r : Rule) (g : Nat → Nat) (n : Nat) : ∃ m, IsMex (r.Reaches g n) m := by
  obtain ⟨b, bound⟩ := exists_bound g n
  refine IsMex.exists (2 ^ b) fun ⟨k, parts, sum, move, value⟩ => ?_
  have : nimSum g parts < 2 ^ b :=
    nimSum_lt fun a h => Nat.lt_of_le_of_lt (bound a (sum ▸ move.smaller h)) Nat.lt_two_pow_self
  omega

private noncomputable def byRecursion (r : Rule) (n : Nat) : Nat :=
  Classical.epsilon (IsMex (r.Reaches (fun a => if a < n then byRecursion r a else 0) n))

theorem Rule.grundy_spec (r : Rule) : r.IsGrundy r.grundy := by
  refine Classical.epsilon_spec (p := r.IsGrundy) ⟨byRecursion r, fun n => ?_⟩
  rw [byRecursion.eq_def r n]
  exact (Classical.epsilon_spec (exists_mex r _ n)).congr (r.reaches_congr fun a less => if_pos less)

theorem Rule.IsGrundy.eq {r : Rule} {g : Nat → Nat} (h : r.IsGrundy g) : r.grundy = g :=
  mex_recurrence_unique (fun _ => r.reaches_congr) r.grundy_spec h

theorem Rule.grundy_zero (r : Rule) : r.grundy 0 = 0 := by
  refine Nat.eq_zero_of_not_pos fun positive => ?_
  obtain ⟨k, parts, sum, move, -⟩ := (r.grundy_spec 0).2 0 positive
  match parts with
  | [] => have := move.2; simp at this; omega
  | a :: _ => have := move.smaller (a := a) (by simp); omega
