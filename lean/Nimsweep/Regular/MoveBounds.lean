import Nimsweep.Pattern
import Nimsweep.Regular.Basic
import Nimsweep.Regular.Enumerator

/-! # Enumerating the moves of a two-heap rule -/

/-- Heap n has an option of value v by a move (k, a, b) of the given kind. -/
def Rule.HasOptionBy (r : Rule) (g : Nat → Nat) (kind : Nat → Nat → Nat → Bool) (n v : Nat) : Prop :=
  ∃ k a b, a ≤ b ∧ k + a + b = n ∧ r.pair k a b ∧ kind k a b ∧ g a ^^^ g b = v

/-- For the moves of the heaps below `heaps`, each removal count with a bound on the smaller part. -/
structure MoveBounds (r : Rule) (heaps : Nat) where
  list : List (Nat × Nat)
  complete : ∀ k a b, a ≤ b → k + a + b < heaps → r.pair k a b → ∃ bound, (k, bound) ∈ list ∧ a < bound

namespace Rule
variable {r : Rule} {E q : Nat}

def splitsAt (r : Rule) (k : Nat) : Bool := (r.digit k 2).isSome

def movesAt (r : Rule) (k : Nat) : Bool := r.leaves k 0 || r.leaves k 1 || r.splitsAt k

/-- Some clause has no size from E on. -/
def hasFiniteClause (r : Rule) (E q : Nat) : Bool :=
  allFrom (!r.somePart ·) E q || allFrom (!r.everyPart ·) E q || allFrom (!r.splitHeap ·) E q

private theorem splitsAt_of_pair {k a b : Nat} (pair : r.pair k a b) (split : a ≠ 0) :
    r.splitsAt k ∧ r.clauses k a b := by
  simp only [Rule.pair, split, if_false, Bool.and_eq_true, Digit.splits] at pair
  cases digit : r.digit k 2 <;> simp_all [splitsAt]

private theorem Regular.smaller_lt (h : r.Regular E q) (finite : r.hasFiniteClause E q) {k a b : Nat}
    (order : a ≤ b) (clauses : r.clauses k a b) : a < E := by
  refine Nat.lt_of_not_le fun hlo => ?_
  have never {set : Nat → Bool} (invariant : ∀ x y, r.Congruent x y → set x = set y) (none : allFrom (!set ·) E q) :=
    h.all (P := (set · = false)) (fun x y congruent => by simp [invariant x y congruent])
      (by simpa using allFrom_iff.1 none)
  simp only [hasFiniteClause, Bool.or_eq_true] at finite
  rcases finite with (none | none) | none
  · have never := never (fun _ _ => Congruent.somePart) none
    simp [Rule.clauses, never a hlo, never b (by omega)] at clauses
  · simp [Rule.clauses, never (fun _ _ => Congruent.everyPart) none a hlo] at clauses
  · simp [Rule.clauses, never (fun _ _ => Congruent.splitHeap) none (k + a + b) (by omega)] at clauses

/-- A finite code and a finite clause each shorten the list. -/
def Regular.moveBounds (h : r.Regular E q) (heaps : Nat) : MoveBounds r heaps where
  list :=
    let removed := if allFrom (!r.movesAt ·) E q then E else heaps
    let smaller := if r.hasFiniteClause E q then E else heaps
    ((List.range removed).filter r.movesAt).map fun k => (k, if r.splitsAt k then smaller else 1)
  complete k a b order small pair := by
    have moves : r.movesAt k := by
      by_cases split : a = 0
      · by_cases hb : b = 0 <;> simp_all [Rule.pair, movesAt]
      · simp [movesAt, (splitsAt_of_pair pair split).1]
    refine ⟨_, List.mem_map.2 ⟨k, List.mem_filter.2 ⟨List.mem_range.2 ?_, moves⟩, rfl⟩, ?_⟩
    · split
      next finite =>
        refine Nat.lt_of_not_le fun hlo => ?_
        refine h.all (P := fun x => ¬r.movesAt x) (fun x y congruent => ?_)
          (by simpa using allFrom_iff.1 finite) k hlo moves
        simp only [movesAt, leaves, splitsAt, Nat.pos_iff_ne_zero, ne_eq, congruent.zero, congruent.digit,
          congruent.take, imp_self]
      next => omega
    · by_cases split : a = 0
      · have := h.start
        repeat' split
        all_goals omega
      · obtain ⟨splits, clauses⟩ := splitsAt_of_pair pair split
        rw [if_pos splits]
        split
        next finite => exact h.smaller_lt finite order clauses
        next => omega

end Rule

namespace MoveBounds
variable {r : Rule} {heaps : Nat}

def options (moveBounds : MoveBounds r heaps) (g : Nat → Nat) (kind : Nat → Nat → Nat → Bool) (n : Nat) : List Nat :=
  (moveBounds.list.filter (·.1 ≤ n)).flatMap fun (k, bound) =>
    (List.range (min bound ((n - k) / 2 + 1))).filterMap fun a =>
      if r.pair k a (n - k - a) && kind k a (n - k - a) then some (g a ^^^ g (n - k - a)) else none

theorem mem_options (moveBounds : MoveBounds r heaps) {g : Nat → Nat} {kind : Nat → Nat → Nat → Bool} {n : Nat}
    (small : n < heaps) (v : Nat) : v ∈ moveBounds.options g kind n ↔ r.HasOptionBy g kind n v := by
  simp only [options, List.mem_flatMap, List.mem_filter, List.mem_filterMap, List.mem_range, decide_eq_true_eq,
    Option.ite_none_right_eq_some, Bool.and_eq_true, Option.some.injEq, Prod.exists]
  constructor
  · rintro ⟨k, bound, ⟨-, inRange⟩, a, less, ⟨pair, kind⟩, value⟩
    exact ⟨k, a, n - k - a, by omega, by omega, pair, kind, value⟩
  · rintro ⟨k, a, b, order, sum, pair, kind, value⟩
    obtain ⟨bound, member, less⟩ := moveBounds.complete k a b order (by omega) pair
    obtain rfl : b = n - k - a := by omega
    exact ⟨k, bound, ⟨member, by omega⟩, a, by omega, ⟨pair, kind⟩, value⟩

def enumerator (moveBounds : MoveBounds r heaps) (two : r.TwoHeaps) : Enumerator r heaps where
  options g n := moveBounds.options g (fun _ _ _ => true) n
  correct g n small zero v := by
    rw [moveBounds.mem_options small, two.reaches_iff zero]
    simp [Rule.HasOptionBy, Rule.HasOption]
  work := heaps * (1 + (moveBounds.list.map fun entry => min entry.2 (heaps / 2)).sum)

end MoveBounds
