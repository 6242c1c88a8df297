import Nimsweep.Pattern
import Nimsweep.Regular.Basic

/-!
# The theorem of Guy and Smith, for regular two-heap rules with any modifiers and clauses

Heaps n and n + 2q have options of the same values. A move passes from one to the other by removing
2q more, by growing the larger part by 2q, or by growing both parts by q; each keeps its shape.
-/

variable {r : Rule} {g : Nat → Nat} {E q : Nat}

private theorem options_repeat (regular : r.Regular E q) (pattern : Pattern g E q 0) {n : Nat}
    (hlo : 3 * E + 4 * q ≤ n) (v : Nat) : r.HasOption g n v ↔ r.HasOption g (n + 2 * q) v := by
  have once {x : Nat} (hlo : E ≤ x) : g (x + q) = g x := pattern.2 x hlo
  have twice {x : Nat} (hlo : E ≤ x) : g (x + 2 * q) = g x := pattern.times hlo 2
  constructor
  · rintro ⟨k, a, b, order, sum, pair, value⟩
    by_cases hk : E ≤ k
    · exact ⟨k + 2 * q, a, b, order, by omega, by rwa [regular.double.remove_more hk], value⟩
    by_cases ha : E ≤ a
    · exact ⟨k, a + q, b + q, by omega, by omega, by rwa [regular.grow_both ha order],
        by rwa [once ha, once (by omega)]⟩
    · exact ⟨k, a, b + 2 * q, by omega, by omega, by rwa [regular.double.grow_larger (by omega) (by omega)],
        by rwa [twice (by omega)]⟩
  · rintro ⟨k, a, b, order, sum, pair, value⟩
    by_cases hk : E + 2 * q ≤ k
    · obtain ⟨k, rfl⟩ : ∃ x, k = x + 2 * q := ⟨k - 2 * q, by omega⟩
      exact ⟨k, a, b, order, by omega, by rwa [regular.double.remove_more (by omega)] at pair, value⟩
    by_cases ha : E + q ≤ a
    · obtain ⟨a, rfl⟩ : ∃ x, a = x + q := ⟨a - q, by omega⟩
      obtain ⟨b, rfl⟩ : ∃ x, b = x + q := ⟨b - q, by omega⟩
      exact ⟨k, a, b, by omega, by omega, by rwa [regular.grow_both (by omega) (by omega)] at pair,
        by rwa [once (by omega), once (by omega)] at value⟩
    · obtain ⟨b, rfl⟩ : ∃ x, b = x + 2 * q := ⟨b - 2 * q, by omega⟩
      exact ⟨k, a, b, by omega, by omega, by rwa [regular.double.grow_larger (by omega) (by omega)] at pair,
        by rwa [twice (by omega)] at value⟩

/-- A periodic sequence that is correct on the first 3E + 6q heaps is the Grundy function. -/
theorem Rule.Regular.periodic (regular : r.Regular E q) (two : r.TwoHeaps) (pattern : Pattern g E q 0)
    (initial : ∀ n < 3 * E + 6 * q, g n = r.grundy n) : r.grundy = g := by
  refine two.grundy_eq_of_step (N := 3 * E + 4 * q) regular.double.cycle (fun n _ => initial n (by omega))
    fun n hlo mex => ?_
  rw [pattern.times (by omega) 2]
  exact mex.congr (options_repeat regular pattern hlo)
