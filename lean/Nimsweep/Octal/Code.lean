import Nimsweep.Regular.Basic

/-! # Finite octal codes with no modifier or clause, as three lists of removal counts -/

/-- The amounts whose removal may leave no heap, one heap, and two. -/
structure Octal where
  wholeTakes : List Nat
  takes : List Nat
  splits : List Nat

namespace Octal

/-- Heap n has an option of value v that leaves one heap or none. -/
def ByTake (c : Octal) (g : Nat → Nat) (n v : Nat) : Prop :=
  (0 < n ∧ n ∈ c.wholeTakes ∧ 0 = v) ∨ ∃ k ∈ c.takes, 0 < k ∧ k < n ∧ g (n - k) = v

/-- Heap n has a split of value v with a part of size a. -/
def BySplit (c : Octal) (g : Nat → Nat) (a n v : Nat) : Prop :=
  ∃ k ∈ c.splits, 0 < a ∧ k + a < n ∧ g a ^^^ g (n - k - a) = v

/-- Heap n has an option of value v that is a take, or a split with a part of at most A. -/
def HasOptionWithin (c : Octal) (g : Nat → Nat) (A n v : Nat) : Prop := c.ByTake g n v ∨ ∃ a ≤ A, c.BySplit g a n v

/-- Heap n has an option of value v. -/
def HasOption (c : Octal) (g : Nat → Nat) (n v : Nat) : Prop := c.ByTake g n v ∨ ∃ a, c.BySplit g a n v

def IsGrundy (c : Octal) (g : Nat → Nat) : Prop := ∀ n, IsMex (c.HasOption g n) (g n)

/-- The largest number of counters that a move removes. -/
def maxRemoval (c : Octal) : Nat := (c.wholeTakes ++ c.takes ++ c.splits).max?.getD 0

variable {c : Octal} {g g' : Nat → Nat} {A a n v : Nat}

theorem le_maxRemoval {k : Nat} (h : k ∈ c.wholeTakes ∨ k ∈ c.takes ∨ k ∈ c.splits) : k ≤ c.maxRemoval :=
  List.le_max?_getD_of_mem (by simpa using h)

theorem HasOptionWithin.option (h : c.HasOptionWithin g A n v) : c.HasOption g n v :=
  h.imp id fun ⟨a, _, split⟩ => ⟨a, split⟩

/-- The smaller part of a split is at most half the heap. -/
theorem HasOption.within (h : c.HasOption g n v) (half : n ≤ 2 * A + 1) : c.HasOptionWithin g A n v := by
  refine h.imp id fun ⟨a, k, member, positive, inRange, value⟩ => ?_
  by_cases small : a ≤ A
  · exact ⟨a, small, k, member, positive, inRange, value⟩
  · refine ⟨n - k - a, by omega, k, member, by omega, by omega, ?_⟩
    rwa [show n - k - (n - k - a) = a by omega, Nat.xor_comm]

theorem byTake_congr (same : ∀ a < n, g a = g' a) : c.ByTake g n v ↔ c.ByTake g' n v := by
  refine or_congr .rfl (exists_congr fun k => and_congr_right fun _ => and_congr_right fun _ =>
    and_congr_right fun _ => ?_)
  rw [same _ (by omega)]

theorem bySplit_congr (same : ∀ a < n, g a = g' a) : c.BySplit g a n v ↔ c.BySplit g' a n v := by
  refine exists_congr fun k => and_congr_right fun _ => and_congr_right fun _ => and_congr_right fun _ => ?_
  rw [same a (by omega), same (n - k - a) (by omega)]

theorem within_congr (same : ∀ a < n, g a = g' a) : c.HasOptionWithin g A n v ↔ c.HasOptionWithin g' A n v := by
  simp only [HasOptionWithin, byTake_congr same, bySplit_congr same]

theorem option_congr (same : ∀ a < n, g a = g' a) (v : Nat) : c.HasOption g n v ↔ c.HasOption g' n v := by
  simp only [HasOption, byTake_congr same, bySplit_congr same]

theorem IsGrundy.unique (h : c.IsGrundy g) (h' : c.IsGrundy g') : g = g' :=
  mex_recurrence_unique (fun _ => option_congr) h h'

/-- The lists contain exactly the moves of the rule. -/
structure Describes (c : Octal) (r : Rule) : Prop where
  two : r.TwoHeaps
  wholeTakes : ∀ k, r.leaves k 0 ↔ 0 < k ∧ k ∈ c.wholeTakes
  takes : ∀ k, r.leaves k 1 ↔ 0 < k ∧ k ∈ c.takes
  splits : ∀ k equal, (r.digit k).splits equal ↔ k ∈ c.splits
  clauses : ∀ k a b, r.clauses k a b

theorem Describes.isGrundy {r : Rule} (d : c.Describes r) : c.IsGrundy r.grundy := fun n => by
  refine (d.two.isMex (n := n) fun _ _ => rfl).congr fun v => ⟨?_, ?_⟩
  · rintro ⟨k, a, b, order, rfl, pair, rfl⟩
    by_cases ha : a = 0
    · by_cases hb : b = 0
      · exact .inl (.inl (by simpa [Rule.pair, ha, hb, d.wholeTakes] using pair))
      · simp only [Rule.pair, ha, hb, if_true, if_false, d.takes] at pair
        exact .inl (.inr ⟨k, pair.2, pair.1, by omega, by simp [ha, r.grundy_zero]⟩)
    · simp only [Rule.pair, ha, if_false, Bool.and_eq_true, d.splits] at pair
      exact .inr ⟨a, k, pair.1, by omega, by omega, by rw [show k + a + b - k - a = b by omega]⟩
  · rintro ((⟨positive, member, rfl⟩ | ⟨k, member, positive, less, rfl⟩) | ⟨a, k, member, positive, inRange, rfl⟩)
    · exact ⟨n, 0, 0, by simp [Rule.pair, d.wholeTakes, positive, member]⟩
    · have : n - k ≠ 0 := by omega
      exact ⟨k, 0, n - k, by omega, by omega, by simp [Rule.pair, this, d.takes, positive, member],
        by simp [r.grundy_zero]⟩
    · have pair {x : Nat} (positive : x ≠ 0) (y : Nat) : r.pair k x y := by
        simp [Rule.pair, positive, d.splits, member, d.clauses]
      rcases Nat.le_total a (n - k - a) with order | order
      · exact ⟨k, a, n - k - a, order, by omega, pair (by omega) _, rfl⟩
      · exact ⟨k, n - k - a, a, order, by omega, pair (by omega) _, Nat.xor_comm ..⟩

def ofDigits (digits : List Nat) : Octal :=
  let removals (bit : Nat) := (List.range digits.length).filter fun k => (digits.getD k 0).testBit bit
  { wholeTakes := removals 0, takes := removals 1, splits := removals 2 }

theorem ofDigits_describes {digits : List Nat} (octal : ∀ d ∈ digits, d < 8) :
    (ofDigits digits).Describes { digit := code (digits.map (.ofBits ·)) [] } := by
  have digit (k : Nat) : code (digits.map (.ofBits ·)) [] k = .ofBits (digits.getD k 0) := by
    by_cases less : k < digits.length <;> simp [code, less]
  have removals (k bit : Nat) : (k ∈ (List.range digits.length).filter fun k => (digits.getD k 0).testBit bit) ↔
      (digits.getD k 0).testBit bit := by
    by_cases less : k < digits.length <;> simp [less]
  refine ⟨fun k i => ?_, fun k => ?_, fun k => ?_, fun k equal => ?_, fun _ _ _ => rfl⟩
  · simp only [digit]
    refine Digit.ofBits_none ?_ _ i
    by_cases less : k < digits.length <;> simp [less, octal]
  all_goals simp only [ofDigits, removals, Rule.leaves, Digit.splits, digit, Digit.ofBits]
  · cases (digits.getD k 0).testBit 0 <;> simp
  · cases (digits.getD k 0).testBit 1 <;> simp
  · cases (digits.getD k 0).testBit 2 <;> simp

/-- The lists of a parsed rule, if it is a finite octal code with no modifier or clause. -/
def ofSyntax : (s : RuleSyntax) → Option { c : Octal // c.IsGrundy s.rule.grundy }
  | ⟨digits, [], [], none, none, none⟩ =>
    if unconstrained : ∀ d ∈ digits, d.1 < 8 ∧ d.2 = .any then
      some ⟨ofDigits (digits.map (·.1)), by
        have same : (digits.map (·.1)).map (Digit.ofBits ·) = digits.map fun d => .ofBits d.1 d.2 := by
          rw [List.map_map]
          exact List.map_congr_left fun d h => by rw [(unconstrained d h).2]; rfl
        have describes := ofDigits_describes (List.forall_mem_map.2 fun d h => (unconstrained d h).1)
        rw [same] at describes
        exact describes.isGrundy⟩
    else none
  | _ => none

end Octal
