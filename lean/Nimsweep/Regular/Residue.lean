import Nimsweep.Regular.MoveBounds
import Nimsweep.Xor

/-!
# The residue certificate for two heaps

The sequence g gains S every P = 2q heaps, from heap B on. M = 2^m divides S, and a part is *large* if its
value is at least M, as all parts from B on are. XOR does not carry, so a move with one large part gains S
when that part grows by P. With M = 1 this also proves the all-but games.
-/

namespace Residue

structure ModularPattern (r : Rule) (g : Nat → Nat) (B q S m : Nat) : Prop where
  regular : r.Regular B q
  pattern : Pattern g B (2 * q) S
  divides : 2 ^ m ∣ S
  large : ∀ a, B ≤ a → 2 ^ m ≤ g a

/-- The move keeps its value in heap n + P: it can remove more, or its equal parts can grow. -/
def stays (B k a b : Nat) : Bool := B ≤ k || (a = b && B ≤ a)

/-- The move gains S in heap n + P, as its one large part grows. -/
def rises (g : Nat → Nat) (B M _k a b : Nat) : Bool := B ≤ b && g a < M

/-- The move can do either. -/
def lasts (g : Nat → Nat) (B M k a b : Nat) : Bool := B ≤ k && rises g B M k a b

/-- The values below c stay, the next S last, and the others below g n rise. -/
def Covered (r : Rule) (g : Nat → Nat) (B S M c n : Nat) : Prop :=
  (∀ v < c, r.HasOptionBy g (stays B) n v) ∧ (∀ v, c ≤ v → v < c + S → r.HasOptionBy g (lasts g B M) n v) ∧
    ∀ v, c + S ≤ v → v < g n → r.HasOptionBy g (rises g B M) n v

/-- If a split into unequal large parts has the residue of its heap, then its value is below the heap's. -/
def Misses (r : Rule) (g : Nat → Nat) (M k a b : Nat) : Prop :=
  (r.digit k).splits false → M ≤ g a → g a % M ^^^ g b % M = g (k + a + b) % M → r.clauses k a b →
    g a / M + g b / M < g (k + a + b) / M

instance (r : Rule) (g : Nat → Nat) (M k a b : Nat) : Decidable (Misses r g M k a b) := by
  unfold Misses; infer_instance

namespace ModularPattern
variable {r : Rule} {g : Nat → Nat} {B q S m n v : Nat} (f : ModularPattern r g B q S m)
include f

private theorem smaller {a b : Nat} (hlo : B ≤ b) (small : g a < 2 ^ m) : a < b :=
  Nat.lt_of_not_le fun order => by have := f.large a (by omega); omega

private theorem grown {a b : Nat} (hlo : B ≤ b) (small : g a < 2 ^ m) :
    g a ^^^ g (b + 2 * q) = (g a ^^^ g b) + S := by
  rw [f.pattern.2 b hlo, xor_add_of_lt small f.divides]

private theorem stay (h : r.HasOptionBy g (stays B) n v) : r.HasOptionBy g (stays B) (n + 2 * q) v := by
  obtain ⟨k, a, b, order, sum, pair, kind, value⟩ := h
  simp only [stays, Bool.or_eq_true, Bool.and_eq_true, decide_eq_true_eq] at kind
  rcases kind with hlo | ⟨rfl, hlo⟩
  · exact ⟨k + 2 * q, a, b, order, by omega, by rwa [f.regular.double.remove_more hlo], by simp [stays]; omega, value⟩
  · exact ⟨k, a + q, a + q, by omega, by omega, by rwa [f.regular.grow_both hlo order], by simp [stays]; omega,
      by simpa using value⟩

private theorem last (h : r.HasOptionBy g (lasts g B (2 ^ m)) n v) :
    r.HasOptionBy g (lasts g B (2 ^ m)) (n + 2 * q) v := by
  obtain ⟨k, a, b, order, sum, pair, kind, value⟩ := h
  simp only [lasts, rises, Bool.and_eq_true, decide_eq_true_eq] at kind
  exact ⟨k + 2 * q, a, b, order, by omega, by rwa [f.regular.double.remove_more kind.1],
    by simp [lasts, rises]; omega, value⟩

private theorem rise (h : r.HasOptionBy g (rises g B (2 ^ m)) n v) :
    r.HasOptionBy g (rises g B (2 ^ m)) (n + 2 * q) (v + S) := by
  obtain ⟨k, a, b, order, sum, pair, kind, value⟩ := h
  simp only [rises, Bool.and_eq_true, decide_eq_true_eq] at kind
  exact ⟨k, a, b + 2 * q, by omega, by omega, by rwa [f.regular.double.grow_larger kind.1 (f.smaller kind.1 kind.2)],
    by simp [rises]; omega, by rw [f.grown kind.1 kind.2, value]⟩

private theorem covered_next {c : Nat} (hlo : B ≤ n) (h : Covered r g B S (2 ^ m) c n) :
    Covered r g B S (2 ^ m) c (n + 2 * q) := by
  refine ⟨fun v less => f.stay (h.1 v less), fun v low high => f.last (h.2.1 v low high), fun v low high => ?_⟩
  rw [f.pattern.2 n hlo] at high
  obtain ⟨v, rfl⟩ : ∃ u, v = u + S := ⟨v - S, by omega⟩
  refine f.rise ?_
  by_cases hlasts : v < c + S
  · obtain ⟨k, a, b, order, sum, pair, kind, value⟩ := h.2.1 v (by omega) hlasts
    exact ⟨k, a, b, order, sum, pair, (Bool.and_eq_true_iff.1 kind).2, value⟩
  · exact h.2.2 v (by omega) (by omega)

/-- Growing a part adds the same to both sides of `Misses`, and removing more only raises the right side. -/
private theorem misses_all
    (table : ∀ k a b, k < B + 2 * q → a < B + 2 * q → B ≤ b → b < B + 2 * q → Misses r g (2 ^ m) k a b)
    (k a b : Nat) (hlo : B ≤ b) : Misses r g (2 ^ m) k a b := by
  induction total : k + a + b using Nat.strongRecOn generalizing k a b with | _ n ih
  have regular := f.regular.double
  have := regular.cycle
  obtain ⟨gain, saltus⟩ := f.divides
  have step {x y : Nat} (hlo : B ≤ x) (sum : y = x + 2 * q) :
      g y % 2 ^ m = g x % 2 ^ m ∧ g y / 2 ^ m = g x / 2 ^ m + gain := by
    rw [sum, f.pattern.2 x hlo, saltus]
    exact ⟨Nat.add_mul_mod_self_left .., Nat.add_mul_div_left _ _ (Nat.two_pow_pos m)⟩
  by_cases hk : B + 2 * q ≤ k
  · obtain ⟨k, rfl⟩ : ∃ x, k = x + 2 * q := ⟨k - 2 * q, by omega⟩
    intro digit large residue clauses
    have heap := step (x := k + a + b) (y := k + 2 * q + a + b) (by omega) (by omega)
    have := ih _ (by omega) k a b hlo rfl (by rwa [(regular.congruent k (by omega)).digit]) large (residue.trans heap.1)
      ((Rule.clauses_congr .rfl .rfl (regular.congruent_of_eq (by omega) (by omega))).trans clauses)
    omega
  by_cases ha : B + 2 * q ≤ a
  · obtain ⟨a, rfl⟩ : ∃ x, a = x + 2 * q := ⟨a - 2 * q, by omega⟩
    intro digit _ residue clauses
    have heap := step (x := k + a + b) (y := k + (a + 2 * q) + b) (by omega) (by omega)
    have part := step (x := a) (by omega) rfl
    have := ih _ (by omega) k a b hlo rfl digit (f.large a (by omega)) (by rwa [heap.1, part.1] at residue)
      ((Rule.clauses_congr (regular.congruent a (by omega)) .rfl
        (regular.congruent_of_eq (by omega) (by omega))).trans clauses)
    omega
  by_cases hb : B + 2 * q ≤ b
  · obtain ⟨b, rfl⟩ : ∃ x, b = x + 2 * q := ⟨b - 2 * q, by omega⟩
    intro digit large residue clauses
    have heap := step (x := k + a + b) (y := k + a + (b + 2 * q)) (by omega) (by omega)
    have part := step (x := b) (by omega) rfl
    have := ih _ (by omega) k a b (by omega) rfl digit large (by rwa [heap.1, part.1] at residue)
      ((Rule.clauses_congr .rfl (regular.congruent b (by omega))
        (regular.congruent_of_eq (by omega) (by omega))).trans clauses)
    omega
  exact table k a b (by omega) (by omega) hlo (by omega)

private theorem missed_next {K : Nat} (zero : g 0 = 0) (hlo : B ≤ n) (bound : ∀ a < B + 2 * q, g a ≤ K)
    (high : 2 * K < g (n + 2 * q)) (misses : ∀ k a b, B ≤ b → Misses r g (2 ^ m) k a b)
    (missed : ¬r.HasOption g n (g n)) : ¬r.HasOption g (n + 2 * q) (g (n + 2 * q)) := by
  rintro ⟨k, a, b, order, sum, pair, value⟩
  by_cases hhi : b < B + 2 * q
  · have := xor_le_add (g a) (g b)
    have := bound a (by omega)
    have := bound b hhi
    omega
  by_cases small : g a < 2 ^ m
  · obtain ⟨b, rfl⟩ : ∃ x, b = x + 2 * q := ⟨b - 2 * q, by omega⟩
    have less : a < b := f.smaller (by omega) small
    rw [f.regular.double.grow_larger (by omega) less] at pair
    rw [f.grown (by omega) small, f.pattern.2 n hlo] at value
    exact missed ⟨k, a, b, by omega, by omega, pair, by omega⟩
  have unequal : a ≠ b := by rintro rfl; rw [Nat.xor_self] at value; omega
  have split : a ≠ 0 := by rintro rfl; exact small (by rw [zero]; exact Nat.two_pow_pos m)
  simp only [Rule.pair, split, unequal, if_false, decide_false, Bool.and_eq_true] at pair
  have short := misses k a b (by omega) pair.1 (by omega) (by rw [sum, ← value, Nat.xor_mod_two_pow]) pair.2
  rw [sum, ← value, Nat.xor_div_two_pow] at short
  exact Nat.not_le_of_lt short (xor_le_add _ _)

/--
The sequence is the Grundy function, given one period of heaps from N on that are covered and have values above 2K.
-/
theorem grundy_eq {N K : Nat} (two : r.TwoHeaps) (hlo : B ≤ N) (initial : ∀ n < N + 2 * q, g n = r.grundy n)
    (bound : ∀ a < B + 2 * q, g a ≤ K)
    (misses : ∀ k a b, k < B + 2 * q → a < B + 2 * q → B ≤ b → b < B + 2 * q → Misses r g (2 ^ m) k a b)
    (window : ∀ n, N ≤ n → n < N + 2 * q → 2 * K < g n ∧ ∃ c, Covered r g B S (2 ^ m) c n) : r.grundy = g := by
  have positive := f.pattern.1
  have always (n : Nat) : N ≤ n → 2 * K < g n ∧ ∃ c, Covered r g B S (2 ^ m) c n := by
    induction n using Nat.strongRecOn with | _ n ih
    intro past
    by_cases hhi : n < N + 2 * q
    · exact window n past hhi
    · obtain ⟨n, rfl⟩ : ∃ x, n = x + 2 * q := ⟨n - 2 * q, by omega⟩
      obtain ⟨high, c, covered⟩ := ih n (by omega) (by omega)
      exact ⟨by rw [f.pattern.2 n (by omega)]; omega, c, f.covered_next (by omega) covered⟩
  refine two.grundy_eq_of_step positive initial fun n past mex => ?_
  obtain ⟨high, c, stay, last, rise⟩ := always (n + 2 * q) (by omega)
  have zero := (initial 0 (by omega)).trans r.grundy_zero
  refine ⟨f.missed_next zero (by omega) bound high (f.misses_all misses) mex.1, fun v less => ?_⟩
  have option {kind} : r.HasOptionBy g kind (n + 2 * q) v → r.HasOption g (n + 2 * q) v :=
    fun ⟨k, a, b, order, sum, pair, _, value⟩ => ⟨k, a, b, order, sum, pair, value⟩
  by_cases low : v < c
  · exact option (stay v low)
  by_cases middle : v < c + S
  · exact option (last v (by omega) middle)
  · exact option (rise v (by omega) less)

end ModularPattern
end Residue
