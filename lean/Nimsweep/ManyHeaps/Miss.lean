import Std.Data.HashMap.Lemmas
import Nimsweep.ManyHeaps.Move
import Nimsweep.Regular.Residue

/-!
# The residue certificate for many parts: no split with two large parts has its heap's value

The *weight* of t counters with value v is P·⌊v / M⌋ - (S / M)·t. The weight of a heap has period P from B on, and
the weight of a split is at most the sum of its parts' weights, because an XOR is at most a sum. So a finite table of
the largest weights, for each total modulo P and each value modulo M, bounds every split.
-/

namespace ManyHeaps
open Residue (ModularPattern)

private def weight (P S M total value : Nat) : Int := (P * (value / M) : Nat) - (S / M * total : Nat)

/-- What the table records of a list of parts. -/
private structure Key where
  total : Nat
  residue : Nat
  hasLarge : Bool
  hasSomePart : Bool
  deriving DecidableEq, Hashable

private def Key.ofParts (r : Rule) (g : Nat → Nat) (P M : Nat) (parts : List Nat) : Key :=
  ⟨parts.sum % P, nimSum g parts % M, parts.any (M ≤ g ·), parts.any r.somePart⟩

private def Key.cons (r : Rule) (g : Nat → Nat) (P M a : Nat) (key : Key) : Key :=
  ⟨(a + key.total) % P, g a % M ^^^ key.residue, M ≤ g a || key.hasLarge, r.somePart a || key.hasSomePart⟩

private abbrev WeightTable := Std.HashMap Key Int

private def Bounds (key : Key) (w : Int) (table : WeightTable) : Prop := ∃ entry, table[key]? = some entry ∧ w ≤ entry

private def insertMax (table : WeightTable) (key : Key) (w : Int) : WeightTable :=
  if table[key]?.any (w ≤ ·) then table else table.insert key w

/-- The table for one more part than `table`. The parts below B + P represent all parts. -/
private def addPart (r : Rule) (g : Nat → Nat) (B P S M : Nat) (table : WeightTable) : WeightTable :=
  let entries := table.toList
  ((List.range (B + P)).filter r.isPart).foldl (init := {}) fun next a =>
    entries.foldl (fun next entry => insertMax next (entry.1.cons r g P M a) (weight P S M a (g a) + entry.2)) next

/-- Every split into a part from B on and `count` parts of the table, one of them large, weighs less than its heap. -/
private def isTableBelow (r : Rule) (g : Nat → Nat) (B P S M count : Nat) (table : WeightTable) : Bool :=
  allFrom (first := 0) (count := B + P) fun k => (r.digit k (count + 1)).isNone ||
    allFrom (first := B) (count := P) fun a => !r.isPart a ||
      allFrom (first := 0) (count := P) fun total => [false, true].all fun hasSomePart =>
        let n := k + a + total
        !((r.somePart a || hasSomePart) && r.splitHeap n) ||
          table[Key.mk total (g a % M ^^^ g n % M) true hasSomePart]?.all fun w =>
            weight P S M k 0 + weight P S M a (g a) + w < weight P S M n (g n)

private def areTablesBelow (r : Rule) (g : Nat → Nat) (B P S M count : Nat) (table : WeightTable) : Nat → Bool
  | 0 => true
  | remaining + 1 =>
    let next := addPart r g B P S M table
    isTableBelow r g B P S M (count + 1) next && areTablesBelow r g B P S M (count + 1) next remaining

/-- Tests that no split into at most h parts, two of them large, has the value of its heap. -/
def largePartsMiss (r : Rule) (g : Nat → Nat) (B P S M h : Nat) : Bool :=
  areTablesBelow r g B P S M 0 (insertMax {} (.ofParts r g P M []) 0) (h - 1)

variable {r : Rule} {g : Nat → Nat} {B q S m h : Nat} {table : WeightTable} {key : Key} {w : Int}

private theorem bounds_insertMax {w' : Int} (order : w ≤ w') : Bounds key w (insertMax table key w') := by
  unfold insertMax Bounds
  split
  next old =>
    obtain ⟨entry, found, large⟩ := (Option.any_eq_true ..).1 old
    exact ⟨entry, found, Int.le_trans order (of_decide_eq_true large)⟩
  next => exact ⟨w', by simp, order⟩

private theorem Bounds.insertMax (bounds : Bounds key w table) (key' : Key) (w' : Int) :
    Bounds key w (insertMax table key' w') := by
  obtain ⟨entry, found, order⟩ := bounds
  unfold ManyHeaps.insertMax Bounds
  split
  next => exact ⟨entry, found, order⟩
  next old =>
    by_cases same : key' = key
    · exact ⟨w', by simp [same], by simp [same, found] at old; omega⟩
    · exact ⟨entry, by simp [Std.HashMap.getElem?_insert, same, found], order⟩

private theorem foldl_preserves {α β : Type} {P : β → Prop} {step : β → α → β} (preserves : ∀ b x, P b → P (step b x))
    (list : List α) {b : β} (h : P b) : P (list.foldl step b) := by
  induction list generalizing b with
  | nil => exact h
  | cons x rest ih => exact ih (preserves b x h)

private theorem foldl_establishes {α β : Type} {P : β → Prop} {step : β → α → β} (preserves : ∀ b x, P b → P (step b x))
    {list : List α} {x : α} (member : x ∈ list) (establishes : ∀ b, P (step b x)) (b : β) : P (list.foldl step b) := by
  obtain ⟨front, back, rfl⟩ := List.append_of_mem member
  rw [List.foldl_append, List.foldl_cons]
  exact foldl_preserves preserves back (establishes _)

private theorem weight_add_le (P t u x y : Nat) :
    weight P S (2 ^ m) (t + u) (x ^^^ y) ≤ weight P S (2 ^ m) t x + weight P S (2 ^ m) u y := by
  have := Nat.mul_le_mul_left P (xor_le_add (x / 2 ^ m) (y / 2 ^ m))
  simp only [weight, Nat.xor_div_two_pow, Nat.mul_add] at this ⊢
  omega

/-- Heaps x and y are indistinguishable to the rule and to the table. -/
private structure Equivalent (r : Rule) (g : Nat → Nat) (P S M x y : Nat) : Prop where
  congruent : r.Congruent x y
  total : y % P = x % P
  residue : g y % M = g x % M
  large : M ≤ g y ↔ M ≤ g x
  weight : weight P S M y (g y) = weight P S M x (g x)

private theorem equivalent_add (f : ModularPattern r g B q S m) {x : Nat} (large : B ≤ x) (j : Nat) :
    Equivalent r g (2 * q) S (2 ^ m) x (x + j * (2 * q)) := by
  obtain ⟨gain, rfl⟩ := f.divides
  have value := f.pattern.times large j
  rw [Nat.mul_left_comm j (2 ^ m)] at value
  refine ⟨f.regular.double.congruent_add large (Nat.dvd_mul_left ..), Nat.add_mul_mod_self_right ..,
    by rw [value, Nat.add_mul_mod_self_left], iff_of_true (f.large _ (by omega)) (f.large _ large), ?_⟩
  have : 2 * q * (j * gain) = gain * (j * (2 * q)) := by ac_rfl
  simp only [weight, value, Nat.add_mul_div_left _ _ (Nat.two_pow_pos m), Nat.mul_div_cancel_left _ (Nat.two_pow_pos m),
    Nat.mul_add]
  omega

private theorem exists_representative (f : ModularPattern r g B q S m) (y : Nat) :
    ∃ x j, y = x + j * (2 * q) ∧ x < B + 2 * q ∧ (B ≤ y → B ≤ x) ∧ Equivalent r g (2 * q) S (2 ^ m) x y := by
  by_cases small : y < B
  · exact ⟨y, 0, by omega, by omega, id, .rfl, rfl, rfl, .rfl, rfl⟩
  have := Nat.mod_lt (y - B) f.pattern.1
  have sum : y = B + (y - B) % (2 * q) + (y - B) / (2 * q) * (2 * q) := by
    have := Nat.mod_add_div' (y - B) (2 * q); omega
  refine ⟨_, _, sum, by omega, by omega, ?_⟩
  have equivalent := equivalent_add f (Nat.le_add_right B ((y - B) % (2 * q))) ((y - B) / (2 * q))
  rwa [← sum] at equivalent

/-- The table bounds the weight of every list of `count` allowed parts. -/
private def BoundsAll (r : Rule) (g : Nat → Nat) (P S M count : Nat) (table : WeightTable) : Prop :=
  ∀ parts : List Nat, parts.length = count → (∀ a ∈ parts, r.isPart a) →
    Bounds (.ofParts r g P M parts) (weight P S M parts.sum (nimSum g parts)) table

private theorem isPart_congr {x y : Nat} (h : r.Congruent x y) : r.isPart x = r.isPart y := by
  simp only [Rule.isPart, Nat.pos_iff_ne_zero, ne_eq, h.zero, h.everyPart]

private theorem BoundsAll.addPart (f : ModularPattern r g B q S m) {count : Nat}
    (all : BoundsAll r g (2 * q) S (2 ^ m) count table) :
    BoundsAll r g (2 * q) S (2 ^ m) (count + 1) (ManyHeaps.addPart r g B (2 * q) S (2 ^ m) table) := by
  rintro (_ | ⟨y, rest⟩) length allowed
  · cases length
  obtain ⟨part, allowed⟩ := List.forall_mem_cons.1 allowed
  obtain ⟨entry, found, order⟩ := all rest (Nat.succ.inj length) allowed
  obtain ⟨x, -, -, less, -, same⟩ := exists_representative f y
  have key : Key.ofParts r g (2 * q) (2 ^ m) (y :: rest) =
      (Key.ofParts r g (2 * q) (2 ^ m) rest).cons r g (2 * q) (2 ^ m) x := by
    simp only [Key.ofParts, Key.cons, List.sum_cons, nimSum, List.any_cons, Nat.xor_mod_two_pow, same.residue,
      same.large, same.congruent.somePart, Nat.add_mod_mod]
    rw [← Nat.mod_add_mod, same.total, Nat.mod_add_mod]
  have := weight_add_le (S := S) (m := m) (2 * q) y rest.sum (g y) (nimSum g rest)
  have := same.weight
  rw [key, List.sum_cons, nimSum, ManyHeaps.addPart]
  refine foldl_establishes (P := Bounds _ _) (x := x) (fun _ _ h => ?_)
    (List.mem_filter.2 ⟨List.mem_range.2 less, (isPart_congr same.congruent).trans part⟩) (fun _ => ?_) _
  · exact foldl_preserves (P := Bounds _ _) (fun _ _ h => h.insertMax _ _) _ h
  · refine foldl_establishes (P := Bounds _ _) (x := (Key.ofParts r g (2 * q) (2 ^ m) rest, entry))
      (fun _ _ h => h.insertMax _ _) (Std.HashMap.mem_toList_iff_getElem?_eq_some.2 found) (fun _ => ?_) _
    dsimp only
    exact bounds_insertMax (by omega)

private theorem misses_of_isTableBelow (f : ModularPattern r g B q S m) {k a : Nat} {rest : List Nat}
    (all : BoundsAll r g (2 * q) S (2 ^ m) rest.length table)
    (below : isTableBelow r g B (2 * q) S (2 ^ m) rest.length table) (move : r.isMove k (a :: rest)) (large : B ≤ a)
    (hasLarge : rest.any (2 ^ m ≤ g ·)) : g a ^^^ nimSum g rest ≠ g (k + a + rest.sum) := by
  intro value
  obtain ⟨digit, allowed, somePart, heap⟩ := (isMove_split (by cases rest <;> simp_all)).1 move
  obtain ⟨part, allowed⟩ := List.forall_mem_cons.1 allowed
  obtain ⟨entry, found, order⟩ := all rest rfl allowed
  obtain ⟨k', i, hk, _, -, sameRemoval⟩ := exists_representative f k
  obtain ⟨a', j, ha, _, large', samePart⟩ := exists_representative f a
  have sameHeap := equivalent_add f (x := k' + a' + rest.sum % (2 * q)) (by omega) (i + j + rest.sum / (2 * q))
  rw [show k' + a' + rest.sum % (2 * q) + (i + j + rest.sum / (2 * q)) * (2 * q) = k + a + rest.sum by
    have := Nat.mod_add_div' rest.sum (2 * q); simp only [Nat.add_mul]; omega] at sameHeap
  simp only [isTableBelow, allFrom_iff, Bool.or_eq_true, List.all_eq_true] at below
  rw [List.length_cons, ← sameRemoval.congruent.digit] at digit
  have below := (below k' (by omega) (by omega)).resolve_left (by simpa [Option.isSome_iff_ne_none] using digit)
  have below := (below a' (by omega) (by omega)).resolve_left (by simp [isPart_congr samePart.congruent, part])
  have below := below (rest.sum % (2 * q)) (by omega) (by have := Nat.mod_lt rest.sum f.pattern.1; omega)
    (rest.any r.somePart) (by cases rest.any r.somePart <;> simp)
  rw [List.sum_cons, ← Nat.add_assoc] at heap
  rw [Key.ofParts, hasLarge] at found
  rw [samePart.congruent.somePart, ← List.any_cons, somePart, sameHeap.congruent.splitHeap, heap, ← samePart.residue,
    ← sameHeap.residue, ← samePart.weight, ← sameHeap.weight, ← value, Nat.xor_mod_two_pow, ← Nat.xor_assoc,
    Nat.xor_self, Nat.zero_xor, found] at below
  simp only [Bool.and_self, Bool.not_true, Bool.false_eq_true, false_or, Option.all_some, decide_eq_true_eq] at below
  have split := weight_add_le (S := S) (m := m) (2 * q) (k + a) rest.sum (g a) (nimSum g rest)
  have removal : weight (2 * q) S (2 ^ m) (k + a) (g a) ≤
      weight (2 * q) S (2 ^ m) k' 0 + weight (2 * q) S (2 ^ m) a (g a) := by
    simp only [weight, hk, Nat.mul_add]; omega
  omega

theorem misses_of_largePartsMiss (hr : r.Unconstrained h) (f : ModularPattern r g B q S m)
    (test : largePartsMiss r g B (2 * q) S (2 ^ m) h) {k a : Nat} {rest : List Nat} (move : r.isMove k (a :: rest))
    (large : B ≤ a) (hasLarge : rest.any (2 ^ m ≤ g ·)) : g a ^^^ nimSum g rest ≠ g (k + a + rest.sum) := by
  have levels (remaining count : Nat) (table : WeightTable) (all : BoundsAll r g (2 * q) S (2 ^ m) count table)
      (test : areTablesBelow r g B (2 * q) S (2 ^ m) count table remaining) (low : count < rest.length)
      (high : rest.length ≤ count + remaining) : g a ^^^ nimSum g rest ≠ g (k + a + rest.sum) := by
    induction remaining generalizing count table with
    | zero => omega
    | succ remaining ih =>
      obtain ⟨below, others⟩ := Bool.and_eq_true_iff.1 test
      by_cases last : count + 1 = rest.length
      · exact misses_of_isTableBelow f (last ▸ all.addPart f) (last ▸ below) move large hasLarge
      · exact ih _ _ (all.addPart f) others (by omega) (by omega)
  have length := hr.length_le (hr.move_iff.2 move)
  refine levels _ 0 _ (fun parts empty _ => ?_) test (by cases rest <;> simp_all) (by simp at length; omega)
  rw [List.length_eq_zero_iff.1 empty]
  exact bounds_insertMax (by simp [weight, nimSum])

end ManyHeaps
