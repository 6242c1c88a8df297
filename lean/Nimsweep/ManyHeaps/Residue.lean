import Nimsweep.ManyHeaps.Cover
import Nimsweep.ManyHeaps.Miss

/-! # The residue certificate for any bound on the number of parts. For a finite code it is called `austin`. -/

namespace ManyHeaps
variable {r : Rule} {g : Nat → Nat} {E B q S m h : Nat}

/-- g is the Grundy function, given one period of heaps from N on that are covered and exceed every short split. -/
theorem grundy_eq (hr : r.Unconstrained h) (regular : r.Regular E q) (f : Residue.ModularPattern r g B q S m)
    (hasSaltus : 0 < S) {N bits : Nat} (start : B ≤ N) (initial : ∀ n < N + 2 * q, g n = r.grundy n)
    (bound : ∀ a < B + 2 * q, g a < 2 ^ bits) (misses : largePartsMiss r g B (2 * q) S (2 ^ m) h)
    (window : ∀ n, N ≤ n → n < N + 2 * q → 2 ^ bits ≤ g n ∧ ∃ moves, isCovered r g E B S (2 ^ m) n moves) :
    r.grundy = g := by
  refine Rule.IsGrundy.eq fun n => ?_
  induction n using Nat.strongRecOn with | _ n ih
  by_cases inWindow : n < N + 2 * q
  · exact initial n inWindow ▸ (r.grundy_spec n).congr (r.reaches_congr fun a _ => (initial a (by omega)).symm)
  have positive := f.pattern.1
  obtain ⟨first, j, low, high, sum⟩ : ∃ first j, N ≤ first ∧ first < N + 2 * q ∧ n = first + j * (2 * q) :=
    ⟨N + (n - N) % (2 * q), (n - N) / (2 * q), by omega, by have := Nat.mod_lt (n - N) positive; omega,
      by have := Nat.mod_add_div' (n - N) (2 * q); omega⟩
  obtain ⟨exceeds, _, covered⟩ := window first low high
  have value : g n = g first + j * S := sum ▸ f.pattern.times (by omega) j
  refine ⟨?_, fun v less => sum ▸ reaches_of_isCovered hr regular f hasSaltus covered j v (by omega)⟩
  rintro ⟨k, parts, total, move, same⟩
  obtain ⟨a, member, large⟩ : ∃ a ∈ parts, B + 2 * q ≤ a := Classical.byContradiction fun none => by
    have := nimSum_lt (g := g) (parts := parts) fun a member =>
      bound a (Nat.lt_of_not_le fun large => none ⟨a, member, large⟩)
    omega
  have perm := List.perm_cons_erase member
  generalize parts.erase a = rest at perm
  have move := (isMove_perm perm).symm.trans (hr.move_iff.1 move)
  rw [perm.sum_nat, List.sum_cons] at total
  rw [nimSum_perm perm] at same
  by_cases hasLarge : rest.any (2 ^ m ≤ g ·)
  · exact misses_of_largePartsMiss hr f misses move (by omega) hasLarge (by rwa [Nat.add_assoc, total])
  -- With one large part, shrinking that part by P gives an option of heap n - P with that heap's value.
  obtain ⟨a, rfl⟩ : ∃ x, a = x + 2 * q := ⟨a - 2 * q, by omega⟩
  obtain ⟨n, rfl⟩ : ∃ x, n = x + 2 * q := ⟨n - 2 * q, by omega⟩
  have grown := nimSum_grow f (a := a) (rest := rest) (by omega) (nimSum_lt (by simpa using hasLarge)) 1
  rw [Nat.one_mul, same, f.pattern.2 n (by omega)] at grown
  rw [f.regular.double.isMove_grow (Nat.dvd_refl _) k (by omega)] at move
  exact (ih n (by omega)).1 (hr.reaches move (by rw [List.sum_cons]; omega) (by omega))

end ManyHeaps
