import Nimsweep.Notation
import Nimsweep.TwoHeaps

/-! # Regular rules: those whose digits and sets repeat from some size on -/

/-- The rule does not distinguish x from y as amounts removed, as parts and as heaps. -/
structure Rule.Congruent (r : Rule) (x y : Nat) : Prop where
  zero : x = 0 ↔ y = 0
  digit : r.digit x = r.digit y
  take : r.take x = r.take y
  somePart : r.somePart x = r.somePart y
  everyPart : r.everyPart x = r.everyPart y
  splitHeap : r.splitHeap x = r.splitHeap y

/-- From size E on, the rule repeats every q. -/
structure Rule.Regular (r : Rule) (E q : Nat) : Prop where
  start : 0 < E
  cycle : 0 < q
  congruent : ∀ x, E ≤ x → r.Congruent x (x + q)

namespace Rule
variable {r : Rule} {E q k a b k' a' b' : Nat}

theorem Congruent.rfl {x : Nat} : r.Congruent x x := ⟨.rfl, _root_.rfl, _root_.rfl, _root_.rfl, _root_.rfl, _root_.rfl⟩

theorem Congruent.trans {x y z : Nat} (h : r.Congruent x y) (h' : r.Congruent y z) : r.Congruent x z :=
  ⟨h.1.trans h'.1, h.2.trans h'.2, h.3.trans h'.3, h.4.trans h'.4, h.5.trans h'.5, h.6.trans h'.6⟩

theorem Regular.congruent_add (h : r.Regular E q) {x D : Nat} (hlo : E ≤ x) (divides : q ∣ D) :
    r.Congruent x (x + D) := by
  obtain ⟨j, rfl⟩ := divides
  induction j with
  | zero => exact .rfl
  | succ j ih => rw [Nat.mul_succ, ← Nat.add_assoc]; exact ih.trans (h.congruent _ (by omega))

theorem Regular.multiple (h : r.Regular E q) {E' D : Nat} (later : E ≤ E') (divides : q ∣ D) (positive : 0 < D) :
    r.Regular E' D :=
  ⟨Nat.lt_of_lt_of_le h.start later, positive, fun _ hlo => h.congruent_add (Nat.le_trans later hlo) divides⟩

theorem Regular.double (h : r.Regular E q) : r.Regular E (2 * q) :=
  h.multiple (Nat.le_refl E) (Nat.dvd_mul_left q 2) (by have := h.cycle; omega)

theorem Regular.congruent_of_eq (h : r.Regular E q) {x y : Nat} (hlo : E ≤ x) (sum : y = x + q) : r.Congruent x y :=
  sum ▸ h.congruent x hlo

/-- One cycle decides a property of all large sizes. -/
theorem Regular.all (h : r.Regular E q) {P : Nat → Prop} (invariant : ∀ x y, r.Congruent x y → P x → P y)
    (cycle : ∀ x, E ≤ x → x < E + q → P x) (x : Nat) : E ≤ x → P x := by
  induction x using Nat.strongRecOn with | _ x ih
  intro hlo
  have := h.cycle
  by_cases hhi : x < E + q
  · exact cycle x hlo hhi
  · exact invariant (x - q) x (h.congruent_of_eq (by omega) (by omega)) (ih _ (by omega) (by omega))

theorem clauses_congr (ha : r.Congruent a a') (hb : r.Congruent b b') (hn : r.Congruent (k + a + b) (k' + a' + b')) :
    r.clauses k a b = r.clauses k' a' b' := by
  simp only [clauses, ha.somePart, hb.somePart, ha.everyPart, hb.everyPart, hn.splitHeap]

theorem pair_congr (hk : r.Congruent k k') (ha : r.Congruent a a') (hb : r.Congruent b b')
    (hn : r.Congruent (k + a + b) (k' + a' + b')) (shape : a = b ↔ a' = b') : r.pair k a b = r.pair k' a' b' := by
  simp only [pair, leaves, Nat.pos_iff_ne_zero, ne_eq, hk.zero, ha.zero, hb.zero, hk.digit, hk.take, shape,
    clauses_congr ha hb hn]

theorem Regular.remove_more (h : r.Regular E q) (hlo : E ≤ k) : r.pair (k + q) a b = r.pair k a b :=
  (pair_congr (h.congruent k hlo) .rfl .rfl (h.congruent_of_eq (by omega) (by omega)) .rfl).symm

theorem Regular.grow_larger (h : r.Regular E q) (hlo : E ≤ b) (less : a < b) : r.pair k a (b + q) = r.pair k a b :=
  (pair_congr .rfl .rfl (h.congruent b hlo) (h.congruent_of_eq (by omega) (by omega)) (by omega)).symm

theorem Regular.grow_both (h : r.Regular E q) (hlo : E ≤ a) (order : a ≤ b) :
    r.pair k (a + q) (b + q) = r.pair k a b :=
  (pair_congr .rfl (h.congruent a hlo) (h.congruent b (by omega)) (h.double.congruent_of_eq (by omega) (by omega))
    (by omega)).symm

end Rule

/-- The largest size that an item names. -/
def SizeItem.maxSize : SizeItem → Nat
  | range _ last => last
  | atLeast first => first
  | _ => 0

namespace RuleSyntax

def items (s : RuleSyntax) : List SizeItem := s.take ++ s.somePart.getD [] ++ s.everyPart.getD [] ++ s.splitHeap.getD []

/-- A size past every digit and every size that is written. -/
def start (s : RuleSyntax) : Nat := max s.digits.length ((s.items.map SizeItem.maxSize).max?.getD 0 + 1)

/-- A period of the tail and of `odd` and `even`. -/
def cycle (s : RuleSyntax) : Nat := Nat.lcm (max s.tail.length 1) 2

private theorem code_repeats {digits tail : List Digit} {q x : Nat} (divides : max tail.length 1 ∣ q)
    (hlo : digits.length ≤ x) : code digits tail x = code digits tail (x + q) := by
  rw [code, code, if_neg (by omega), if_neg (by omega)]
  cases tail with
  | nil => simp
  | cons d rest =>
    obtain ⟨j, rfl⟩ := divides
    rw [Nat.max_eq_left (by simp), Nat.sub_add_comm hlo, Nat.add_mul_mod_self_left]

theorem regular (s : RuleSyntax) : s.rule.Regular s.start s.cycle := by
  refine ⟨by unfold start; omega, Nat.lcm_pos (by omega) (by omega), fun x hlo => ?_⟩
  unfold start at hlo
  have even : 2 ∣ s.cycle := Nat.dvd_lcm_right _ 2
  have item (i : SizeItem) (h : i ∈ s.items) : i.contains x = i.contains (x + s.cycle) := by
    have := List.le_max?_getD_of_mem (k := 0) (List.mem_map_of_mem (f := SizeItem.maxSize) h)
    rw [Bool.eq_iff_iff]
    cases i <;> simp only [SizeItem.contains, SizeItem.maxSize, Bool.and_eq_true, decide_eq_true_eq] at this ⊢ <;> omega
  have sizes (set : SizeSet) (h : ∀ i ∈ set, i ∈ s.items) : set.contains x = set.contains (x + s.cycle) := by
    rw [Bool.eq_iff_iff, SizeSet.contains, SizeSet.contains, List.any_eq_true, List.any_eq_true]
    exact exists_congr fun i => and_congr_right fun member => by rw [item i (h i member)]
  have clause (set : Option SizeSet) (h : ∀ i ∈ set.getD [], i ∈ s.items) :
      allows set x = allows set (x + s.cycle) := by
    cases set with
    | none => rfl
    | some set => exact sizes set h
  refine ⟨by omega, code_repeats ?_ (by simp; omega), sizes _ ?_, clause _ ?_, clause _ ?_, clause _ ?_⟩
  · rw [List.length_map]; exact Nat.dvd_lcm_left _ 2
  all_goals intro i h; simp [items, h]

/-- No digit has a bit for three parts or more. -/
def isOctal (s : RuleSyntax) : Bool := (s.digits ++ s.tail).all (·.1 < 8)

theorem twoHeaps {s : RuleSyntax} (octal : s.isOctal) : s.rule.TwoHeaps := fun k i => by
  refine code_cases (P := fun d => d (i + 3) = none) (Digit.ofBits_none (by omega) _ i) (fun d h => ?_) k
  rw [← List.map_append] at h
  obtain ⟨written, member, rfl⟩ := List.mem_map.1 h
  exact Digit.ofBits_none (of_decide_eq_true (List.all_eq_true.1 octal written member)) _ i

end RuleSyntax
