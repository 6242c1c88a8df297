import Nimsweep.Regular.Basic

/-! # Moves of rules with any bound on the number of parts and no modifier -/

/-- A move leaves at most h heaps, of any shape. -/
structure Rule.Unconstrained (r : Rule) (h : Nat) : Prop where
  positive : 0 < h
  digit : ∀ k i shape, r.digit k i = some shape → i ≤ h ∧ shape = .any

variable {r : Rule} {g : Nat → Nat} {E q h k : Nat} {parts : List Nat}

/-- `Move` as a test, for a rule with no modifier. -/
def Rule.isMove (r : Rule) (k : Nat) (parts : List Nat) : Bool :=
  parts.all (0 < ·) &&
    if parts.length < 2 then r.leaves k parts.length
    else (r.digit k parts.length).isSome && parts.any r.somePart && parts.all r.everyPart && r.splitHeap (k + parts.sum)

theorem Rule.Unconstrained.move_iff (hr : r.Unconstrained h) : r.Move k parts ↔ r.isMove k parts := by
  have shape : (∃ shape, r.digit k parts.length = some shape ∧ shape.Allows parts) ↔
      (r.digit k parts.length).isSome := by
    cases digit : r.digit k parts.length with
    | none => simp
    | some shape => simp [(hr.digit _ _ _ digit).2, Shape.Allows]
  by_cases few : parts.length < 2 <;> simp [Rule.Move, isMove, leaves, few, shape, and_assoc]

theorem Rule.Unconstrained.length_le (hr : r.Unconstrained h) (move : r.Move k parts) : parts.length ≤ h := by
  have allowed := move.2
  split at allowed
  · have := hr.positive; omega
  · obtain ⟨⟨_, digit, -⟩, -⟩ := allowed
    exact (hr.digit _ _ _ digit).1

theorem isMove_perm {other : List Nat} (perm : parts.Perm other) :
    r.isMove k parts = r.isMove k other := by
  simp only [Rule.isMove, perm.length_eq, perm.sum_nat, perm.all_eq, perm.any_eq]

theorem nimSum_perm {other : List Nat} (perm : parts.Perm other) : nimSum g parts = nimSum g other := by
  induction perm with
  | nil => rfl
  | cons _ _ ih => rw [nimSum, nimSum, ih]
  | swap => simp only [nimSum]; ac_rfl
  | trans _ _ ih ih' => exact ih.trans ih'

theorem Rule.Unconstrained.reaches (hr : r.Unconstrained h) {n v : Nat} (move : r.isMove k parts)
    (sum : k + parts.sum = n) (value : nimSum g parts = v) : r.Reaches g n v :=
  ⟨k, parts, sum, hr.move_iff.2 move, value⟩

theorem Rule.Regular.isMove_remove (regular : r.Regular E q) {D : Nat} (divides : q ∣ D) (hlo : E ≤ k)
    (parts : List Nat) : r.isMove (k + D) parts = r.isMove k parts := by
  have removal := regular.congruent_add hlo divides
  have heap := regular.congruent_add (x := k + parts.sum) (by omega) divides
  simp only [Rule.isMove, Rule.leaves, Nat.pos_iff_ne_zero, ne_eq, removal.zero, removal.digit, removal.take,
    heap.splitHeap, Nat.add_right_comm k D]

theorem Rule.Regular.isMove_grow (regular : r.Regular E q) {D a : Nat} (divides : q ∣ D) (k : Nat) (hlo : E ≤ a)
    (rest : List Nat) : r.isMove k ((a + D) :: rest) = r.isMove k (a :: rest) := by
  have part := regular.congruent_add hlo divides
  have heap := regular.congruent_add (x := k + (a + rest.sum)) (by omega) divides
  simp only [Rule.isMove, List.all_cons, List.any_cons, List.length_cons, List.sum_cons, Nat.pos_iff_ne_zero, ne_eq,
    part.zero, part.somePart, part.everyPart, heap.splitHeap,
      show k + (a + D + rest.sum) = k + (a + rest.sum) + D by omega]

/-- A split may leave a part of size a. -/
def Rule.isPart (r : Rule) (a : Nat) : Bool := 0 < a && r.everyPart a

theorem isMove_split (split : 2 ≤ parts.length) : r.isMove k parts ↔
    (r.digit k parts.length).isSome ∧ (∀ a ∈ parts, r.isPart a) ∧ parts.any r.somePart ∧
        r.splitHeap (k + parts.sum) := by
  simp only [Rule.isMove, Rule.isPart, if_neg (Nat.not_lt.2 split), Bool.and_eq_true, List.all_eq_true, imp_and,
    forall_and]
  grind

namespace RuleSyntax

def isUnconstrained (s : RuleSyntax) : Bool := (s.digits ++ s.tail).all (·.2 = .any)

/-- The most heaps that a move leaves, and at least 1. -/
def maxParts (s : RuleSyntax) : Nat := max 1 (((s.digits ++ s.tail).map (·.1.log2)).max?.getD 0)

theorem unconstrained {s : RuleSyntax} (hr : s.isUnconstrained) : s.rule.Unconstrained s.maxParts := by
  refine ⟨by unfold maxParts; omega, fun k i shape => ?_⟩
  refine code_cases (P := fun d => d i = some shape → i ≤ s.maxParts ∧ shape = .any) (by simp [Digit.ofBits])
    (fun d h => ?_) k
  rw [← List.map_append] at h
  obtain ⟨written, member, rfl⟩ := List.mem_map.1 h
  simp only [Digit.ofBits, Option.ite_none_right_eq_some, Option.some.injEq]
  rintro ⟨bit, rfl⟩
  have large := Nat.ge_two_pow_of_testBit bit
  have := (Nat.le_log2 (by have := Nat.two_pow_pos i; omega)).2 large
  have := List.le_max?_getD_of_mem (k := 0) (List.mem_map_of_mem (f := (·.1.log2)) member)
  exact ⟨by unfold maxParts; omega, of_decide_eq_true (List.all_eq_true.1 hr written member)⟩

end RuleSyntax
