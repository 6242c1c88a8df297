import Nimsweep.Octal.Mask
import Nimsweep.Pattern

/-!
# Guy-Smith and the repeated window, for octal codes

Both follow from one fact: the takes of a heap, and its splits with a part of at most A, read only the first A
values and the last A + t. So those options repeat once the values do.
-/

namespace Octal
variable {c : Octal} {g G : Nat → Nat} {E p : Nat}

private theorem within_repeats {A n : Nat} (pattern : ∀ x, E ≤ x → x < n → g (x + p) = g x) (start : 0 < E)
    (hlo : E + A + c.maxRemoval ≤ n) (v : Nat) : c.HasOptionWithin g A n v ↔ c.HasOptionWithin g A (n + p) v := by
  have same {x y : Nat} (low : E ≤ x) (high : x < n) (sum : y = x + p) : g y = g x := sum ▸ pattern x low high
  refine or_congr (or_congr ?_ (exists_congr fun k => and_congr_right fun member => and_congr_right fun _ => ?_))
    (exists_congr fun a => and_congr_right fun _ => exists_congr fun k => and_congr_right fun member =>
      and_congr_right fun _ => ?_)
  · constructor <;> exact fun ⟨_, member, _⟩ => by have := le_maxRemoval (.inl member); omega
  · have := le_maxRemoval (.inr (.inl member))
    rw [same (x := n - k) (y := n + p - k) (by omega) (by omega) (by omega)]
    omega
  · have := le_maxRemoval (.inr (.inr member))
    rw [same (x := n - k - a) (y := n + p - k - a) (by omega) (by omega) (by omega)]
    omega

private theorem IsGrundy.isMex (grundy : c.IsGrundy G) {n : Nat} (same : ∀ a ≤ n, g a = G a) :
    IsMex (c.HasOption g n) (g n) :=
  same n (Nat.le_refl n) ▸ (grundy n).congr (option_congr fun a _ => (same a (by omega)).symm)

/-- Guy and Smith: a periodic sequence that is correct on the first 2(E + p + t) heaps is the Grundy function. -/
theorem IsGrundy.guySmith (grundy : c.IsGrundy G) (pattern : Pattern g E p 0) (start : 0 < E)
    (initial : ∀ n < 2 * (E + p + c.maxRemoval), g n = G n) : G = g := by
  refine grundy.unique fun n => ?_
  induction n using Nat.strongRecOn with | _ n ih
  by_cases hhi : n < 2 * (E + p + c.maxRemoval)
  · exact grundy.isMex fun a _ => initial a (by omega)
  · obtain ⟨n, rfl⟩ : ∃ x, n = x + p := ⟨n - p, by omega⟩
    have repeats := within_repeats (c := c) (A := (n + p) / 2) (n := n) (fun x low _ => pattern.2 x low) start
        (by omega)
    rw [pattern.2 n (by omega)]
    exact (ih n (by have := pattern.1; omega)).congr fun v =>
      ⟨fun h => ((repeats v).1 (h.within (by omega))).option, fun h => ((repeats v).2 (h.within (by omega))).option⟩

/--
The repeated-window theorem. Let w = E + A + t. If the values from E to w recur p heaps later, no heap from A + 1 to
w + p is rare, and the p heaps from w on have witnesses with a part of at most A, then G has period p from E on.
-/
theorem IsGrundy.repeatedWindow (grundy : c.IsGrundy G) {mask : Mask} (compatible : mask.IsCompatible c) {A w : Nat}
    (even : mask.usesParity → p % 2 = 0) (start : 0 < E) (positive : 0 < p) (window : w = E + A + c.maxRemoval)
    (repeats : ∀ n, E ≤ n → n < w → G (n + p) = G n) (common : ∀ n, A < n → n < w + p → mask.common n (G n))
    (witnesses : ∀ n, w ≤ n → n < w + p → ∀ v < G n, c.HasOptionWithin G A n v) : Pattern G E p 0 := by
  suffices all : ∀ n, (A < n → mask.common n (G n)) ∧ (w ≤ n → ∀ v < G n, c.HasOptionWithin G A n v) ∧
      ∀ x, E ≤ x → n = x + p → G n = G x from ⟨positive, fun n low => (all _).2.2 n low rfl⟩
  intro n
  induction n using Nat.strongRecOn with | _ n ih
  by_cases high : n < w + p
  · exact ⟨(common n · high), (witnesses n · high), fun x low sum => sum ▸ repeats x low (by omega)⟩
  obtain ⟨n, rfl⟩ : ∃ x, n = x + p := ⟨n - p, by omega⟩
  have options := within_repeats (c := c) (A := A) (n := n) (fun x low _ => (ih _ (by omega)).2.2 x low rfl) start
    (by omega)
  have isCommon : mask.common (n + p) (G n) := (Mask.common_add even ..).trans ((ih n (by omega)).1 (by omega))
  have smaller (v : Nat) (less : v < G n) := (options v).1 ((ih n (by omega)).2.1 (by omega) v less)
  have mex : IsMex (c.HasOption G (n + p)) (G n) := by
    refine ⟨fun option => (grundy n).1 ((options _).2 (option.imp id fun ⟨_, split⟩ => ?_)).option,
      fun v less => (smaller v less).option⟩
    obtain ⟨a, -, less, rare, split⟩ := compatible.rare_part isCommon split
    exact ⟨a, Nat.le_of_not_lt fun large => by simp [Mask.rare, (ih a less).1 large] at rare, split⟩
  rw [(grundy (n + p)).unique mex]
  exact ⟨fun _ => isCommon, fun _ => smaller, fun x _ sum => congrArg G (by omega)⟩

end Octal
