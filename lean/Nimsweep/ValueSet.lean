/-! # A set of option values, with one byte for each value below a bound -/

abbrev ValueSet := ByteArray

namespace ValueSet

def empty (bound : Nat) : ValueSet := ⟨Array.replicate bound 0⟩

@[inline] def contains (marks : ValueSet) (v : Nat) : Bool := marks.get! v != 0

/-- A value past the bound is dropped. -/
@[inline] def mark (marks : ValueSet) (v : Nat) : ValueSet := marks.set! v 1

/-- Below the bound, the marked values are exactly those of the set. -/
def Represents (marks : ValueSet) (bound : Nat) (set : Nat → Prop) : Prop :=
  marks.size = bound ∧ ∀ v < bound, (marks.contains v ↔ set v)

variable {marks : ValueSet} {bound : Nat} {set : Nat → Prop}

theorem empty_represents (bound : Nat) : (empty bound).Represents bound fun _ => False :=
  ⟨by simp [empty, ByteArray.size], fun v less => by simp [contains, empty, ByteArray.get!, less]⟩

theorem Represents.congr {set' : Nat → Prop} (h : marks.Represents bound set) (same : ∀ v, set v ↔ set' v) :
    marks.Represents bound set' :=
  ⟨h.1, fun v less => (h.2 v less).trans (same v)⟩

theorem Represents.mark (h : marks.Represents bound set) (u : Nat) :
    (marks.mark u).Represents bound fun v => set v ∨ u = v := by
  obtain ⟨bytes⟩ := marks
  obtain ⟨rfl, h⟩ := h
  refine ⟨by simp [ValueSet.mark, ByteArray.set!, ByteArray.size], fun v (less : v < bytes.size) => ?_⟩
  show _ ↔ set v ∨ u = v
  rw [← h v less]
  by_cases same : u = v <;> simp [contains, ValueSet.mark, ByteArray.set!, ByteArray.get!, less, same]

/-- Marking each element's set in turn marks their union. -/
theorem Represents.foldl {α : Type} {step : ValueSet → α → ValueSet} {each : α → Nat → Prop}
    (steps : ∀ x marks set, Represents marks bound set → Represents (step marks x) bound fun v => set v ∨ each x v)
    (list : List α) (h : marks.Represents bound set) :
    (list.foldl step marks).Represents bound fun v => set v ∨ ∃ x ∈ list, each x v := by
  induction list generalizing marks set with
  | nil => exact h.congr (by simp)
  | cons x rest ih => exact (ih (steps x _ _ h)).congr (by simp [or_assoc])

def ofList (values : List Nat) (bound : Nat) : ValueSet := values.foldl mark (empty bound)

theorem ofList_represents (values : List Nat) (bound : Nat) : (ofList values bound).Represents bound (· ∈ values) :=
  ((empty_represents bound).foldl (fun u _ _ h => h.mark u) values).congr (by simp)

end ValueSet
