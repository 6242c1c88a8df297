import Nimsweep.Octal.Code
import Nimsweep.ValueSet

/-! # Tables of values, and the loops that mark a heap's options from one -/

/-- A growing table of the values below `bound`. -/
class Table (α : Type) where
  bound : Nat
  empty : (capacity : Nat) → α
  size : α → Nat
  get : α → Nat → Nat
  push : α → Nat → α
  size_empty (capacity : Nat) : size (empty capacity) = 0
  size_push (t : α) (v : Nat) : size (push t v) = size t + 1
  get_push (t : α) {v : Nat} (n : Nat) : v < bound → get (push t v) n = if n = size t then v else get t n

/-- One byte for each heap, which is enough for nearly every long game. -/
@[always_inline] instance : Table ByteArray where
  bound := 256
  empty := .emptyWithCapacity
  size := (·.size)
  get t n := (t.get! n).toNat
  push t v := t.push v.toUInt8
  size_empty _ := rfl
  size_push _ _ := ByteArray.size_push
  get_push := fun ⟨bytes⟩ v n small => by
    simp only [ByteArray.get!, ByteArray.push, ByteArray.size, getElem!_def, Array.getElem?_push]
    by_cases last : n = bytes.size <;> simp [last]
    exact small

@[always_inline] instance : Table (Array Nat) where
  bound := 2 ^ 14
  empty := .emptyWithCapacity
  size := (·.size)
  get t n := t.getD n 0
  push := (·.push)
  size_empty _ := rfl
  size_push _ _ := Array.size_push _
  get_push t v n _ := by by_cases last : n = t.size <;> simp [Array.getElem?_push, last]

namespace Octal
open Table (get)
variable {α : Type} [Table α]

/-- Marks the splits of `total` counters whose first part is one of the `count` sizes from a on. -/
@[specialize] def markRun (t : α) (total a : Nat) (marks : ValueSet) : (count : Nat) → ValueSet
  | 0 => marks
  | count + 1 => markRun t total (a + 1) (marks.mark (get t a ^^^ get t (total - a))) count

/-- Marks the splits of heap n with a part among the `count` sizes from a on. -/
@[specialize] def markRuns (c : Octal) (t : α) (n a count : Nat) (marks : ValueSet) : ValueSet :=
  c.splits.foldl (fun marks k => markRun t (n - k) a marks (min count (n - k - a))) marks

/-- Marks the splits of heap n with a listed part. -/
@[specialize] def markParts (c : Octal) (t : α) (n : Nat) (parts : List Nat) (marks : ValueSet) : ValueSet :=
  c.splits.foldl (init := marks) fun marks k =>
    let total := n - k
    parts.foldl (fun marks a => if 0 < a ∧ a < total then marks.mark (get t a ^^^ get t (total - a)) else marks) marks

@[specialize] def markTakes (c : Octal) (t : α) (n : Nat) (marks : ValueSet) : ValueSet :=
  c.takes.foldl (fun marks k => if 0 < k ∧ k < n then marks.mark (get t (n - k)) else marks)
    (if 0 < n ∧ n ∈ c.wholeTakes then marks.mark 0 else marks)

variable {marks : ValueSet} {bound : Nat} {set : Nat → Prop}

private theorem mark_if (h : marks.Represents bound set) (test : Prop) [Decidable test] (u : Nat) :
    (if test then marks.mark u else marks).Represents bound fun v => set v ∨ (test ∧ u = v) := by
  split
  next yes => exact (h.mark u).congr (by simp [yes])
  next no => exact h.congr (by simp [no])

private theorem markRun_represents (t : α) (total a count : Nat) (h : marks.Represents bound set) :
    (markRun t total a marks count).Represents bound fun v =>
      set v ∨ ∃ x, a ≤ x ∧ x < a + count ∧ get t x ^^^ get t (total - x) = v := by
  induction count generalizing a marks set with
  | zero => exact h.congr fun v => ⟨.inl, fun contains => contains.elim id fun ⟨_, _, _, _⟩ => by omega⟩
  | succ count ih =>
    refine (ih (a + 1) (h.mark _)).congr fun v => or_assoc.trans (or_congr .rfl ⟨?_, ?_⟩)
    · rintro (value | ⟨x, _, _, value⟩)
      · exact ⟨a, by omega, by omega, value⟩
      · exact ⟨x, by omega, by omega, value⟩
    · rintro ⟨x, _, _, value⟩
      by_cases first : x = a
      · exact .inl (first ▸ value)
      · exact .inr ⟨x, by omega, by omega, value⟩

theorem markRuns_represents (c : Octal) (t : α) (n : Nat) {a : Nat} (positive : 0 < a) (count : Nat)
    (h : marks.Represents bound set) :
    (c.markRuns t n a count marks).Represents bound fun v =>
      set v ∨ ∃ x, a ≤ x ∧ x < a + count ∧ c.BySplit (get t) x n v := by
  refine (h.foldl (fun k _ _ => markRun_represents t (n - k) a (min count (n - k - a))) c.splits).congr
    fun v => or_congr .rfl ⟨?_, ?_⟩
  · exact fun ⟨k, member, x, low, _, value⟩ => ⟨x, low, by omega, k, member, by omega, by omega, value⟩
  · exact fun ⟨x, low, _, k, member, _, _, value⟩ => ⟨k, member, x, low, by omega, value⟩

theorem markParts_represents (c : Octal) (t : α) (n : Nat) (parts : List Nat) (h : marks.Represents bound set) :
    (c.markParts t n parts marks).Represents bound fun v => set v ∨ ∃ a ∈ parts, c.BySplit (get t) a n v := by
  refine (h.foldl (fun k _ _ => ValueSet.Represents.foldl
    (fun a _ _ h => mark_if h (0 < a ∧ a < n - k) (get t a ^^^ get t (n - k - a))) parts) c.splits).congr
    fun v => or_congr .rfl ⟨?_, ?_⟩
  · exact fun ⟨k, member, a, listed, _, value⟩ => ⟨a, listed, k, member, by omega, by omega, value⟩
  · exact fun ⟨a, listed, k, member, _, _, value⟩ => ⟨k, member, a, listed, by omega, value⟩

theorem markTakes_represents (c : Octal) (t : α) (n : Nat) (h : marks.Represents bound fun _ => False) :
    (c.markTakes t n marks).Represents bound (c.ByTake (get t) n) :=
  ((mark_if h (0 < n ∧ n ∈ c.wholeTakes) 0).foldl
    (fun k _ _ h => mark_if h (0 < k ∧ k < n) (get t (n - k))) c.takes).congr
    fun v => by simp only [ByTake, false_or, and_assoc]

end Octal
