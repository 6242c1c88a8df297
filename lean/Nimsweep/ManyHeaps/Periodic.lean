import Nimsweep.ManyHeaps.Move
import Nimsweep.Pattern

/-!
# The Guy-Smith theorem for regular rules with any bound on the number of parts and no modifier

Every move from a large heap removes many counters or leaves a large part, and that amount can change by q.
-/

variable {r : Rule} {g : Nat → Nat} {E q h : Nat} {parts : List Nat}

private theorem exists_large {bound : Nat} (large : parts.length * bound < parts.sum) :
    ∃ a rest, parts.Perm (a :: rest) ∧ bound ≤ a := by
  induction parts with
  | nil => simp at large
  | cons b others ih =>
    by_cases first : bound ≤ b
    · exact ⟨b, others, .refl _, first⟩
    · rw [List.length_cons, Nat.succ_mul, List.sum_cons] at large
      obtain ⟨a, rest, perm, hlo⟩ := ih (by omega)
      exact ⟨a, b :: rest, (perm.cons b).trans (.swap ..), hlo⟩

/-- An option of a heap of (h + 1)·bound or more removes at least `bound`, or has a part that large. -/
private theorem Rule.Unconstrained.large (hr : r.Unconstrained h) {bound n v : Nat} (hlo : (h + 1) * bound ≤ n)
    (option : r.Reaches g n v) :
    (∃ k parts, bound ≤ k ∧ k + parts.sum = n ∧ r.isMove k parts ∧ nimSum g parts = v) ∨
      ∃ k a rest, bound ≤ a ∧ k + (a + rest.sum) = n ∧ r.isMove k (a :: rest) ∧ g a ^^^ nimSum g rest = v := by
  obtain ⟨k, parts, sum, move, value⟩ := option
  by_cases hk : bound ≤ k
  · exact .inl ⟨k, parts, hk, sum, hr.move_iff.1 move, value⟩
  have := Nat.mul_le_mul_right bound (hr.length_le move)
  rw [Nat.succ_mul] at hlo
  obtain ⟨a, rest, perm, large⟩ := exists_large (parts := parts) (bound := bound) (by omega)
  exact .inr ⟨k, a, rest, large, by rw [← sum, perm.sum_nat, List.sum_cons],
    isMove_perm perm ▸ hr.move_iff.1 move, (nimSum_perm perm).symm.trans value⟩

private theorem options_repeat (regular : r.Regular E q) (hr : r.Unconstrained h) (pattern : Pattern g E q 0) {n : Nat}
    (hlo : (h + 1) * (E + q) ≤ n + q) (v : Nat) : r.Reaches g n v ↔ r.Reaches g (n + q) v := by
  have more {k : Nat} (parts : List Nat) (hlo : E ≤ k) := (regular.isMove_remove (Nat.dvd_refl q) hlo parts).symm
  have grow (k : Nat) {a : Nat} (rest : List Nat) (hlo : E ≤ a) :=
    (regular.isMove_grow (Nat.dvd_refl q) k hlo rest).symm
  have same {a : Nat} (hlo : E ≤ a) : g (a + q) = g a := pattern.2 a hlo
  constructor <;> intro option
  · have : (h + 1) * E ≤ n := by rw [Nat.mul_add, Nat.succ_mul h q] at hlo; omega
    rcases hr.large this option with ⟨k, parts, large, sum, move, value⟩ | ⟨k, a, rest, large, sum, move, value⟩
    · exact ⟨k + q, parts, by omega, hr.move_iff.2 (more parts large ▸ move), value⟩
    · exact ⟨k, (a + q) :: rest, by rw [List.sum_cons]; omega, hr.move_iff.2 (grow k rest large ▸ move),
        by rwa [nimSum, same large]⟩
  · rcases hr.large hlo option with ⟨k, parts, large, sum, move, value⟩ | ⟨k, a, rest, large, sum, move, value⟩
    · obtain ⟨k, rfl⟩ : ∃ x, k = x + q := ⟨k - q, by omega⟩
      exact ⟨k, parts, by omega, hr.move_iff.2 ((more parts (by omega)).trans move), value⟩
    · obtain ⟨a, rfl⟩ : ∃ x, a = x + q := ⟨a - q, by omega⟩
      exact ⟨k, a :: rest, by rw [List.sum_cons]; omega, hr.move_iff.2 ((grow k rest (by omega)).trans move),
        by rwa [same (by omega)] at value⟩

/-- A periodic sequence that is correct on the first (h + 1)(E + q) heaps is the Grundy function. -/
theorem Rule.Regular.guySmith (regular : r.Regular E q) (hr : r.Unconstrained h) (pattern : Pattern g E q 0)
    (initial : ∀ n < (h + 1) * (E + q), g n = r.grundy n) : r.grundy = g := by
  refine Rule.IsGrundy.eq fun n => ?_
  induction n using Nat.strongRecOn with | _ n ih
  by_cases hhi : n < (h + 1) * (E + q)
  · exact initial n hhi ▸ (r.grundy_spec n).congr (r.reaches_congr fun a _ => (initial a (by omega)).symm)
  have hlo : E + q ≤ n := by rw [Nat.succ_mul] at hhi; omega
  obtain ⟨n, rfl⟩ : ∃ x, n = x + q := ⟨n - q, by omega⟩
  rw [pattern.2 n (by omega)]
  exact (ih n (by have := pattern.1; omega)).congr (options_repeat regular hr pattern (by omega))
