import Nimsweep.Octal.Code

/-! # Equivalent codes: dropping leading terminal heaps and dominated moves -/

namespace Octal
variable {c c' : Octal} {g g' : Nat → Nat}

/-- The code with every heap index decreased by one. Each part shrinks by one, and may become empty. -/
def dropHeapOne (c : Octal) : Octal :=
  let splits := c.splits.map (· + 1)
  let takes := (c.takes ++ splits).eraseDups
  { wholeTakes := (c.wholeTakes.map (· - 1) ++ takes).eraseDups, takes, splits }

theorem IsGrundy.dropHeapOne (grundy : c.IsGrundy g) (terminal : 1 ∉ c.wholeTakes) :
    c.dropHeapOne.IsGrundy fun n => g (n + 1) := fun n => by
  have one : g 1 = 0 := Nat.eq_zero_of_not_pos fun positive => by
    rcases (grundy 1).2 0 positive with (⟨_, member, _⟩ | ⟨_, _, _, _, _⟩) | ⟨_, _, _, _, _, _⟩
    · exact terminal member
    all_goals omega
  refine (grundy (n + 1)).congr fun v => ?_
  simp only [HasOption, ByTake, BySplit, Octal.dropHeapOne, List.mem_eraseDups, List.mem_append, List.mem_map]
  constructor
  · rintro ((⟨-, member, rfl⟩ | ⟨k, member, positive, less, rfl⟩) | ⟨a, k, member, positive, inRange, rfl⟩)
    · exact .inl (.inl ⟨Nat.pos_of_ne_zero (by rintro rfl; exact terminal member), .inl ⟨_, member, rfl⟩, rfl⟩)
    · by_cases whole : n = k
      · exact .inl (.inl ⟨by omega, .inr (.inl (whole ▸ member)), by rw [show n + 1 - k = 1 by omega, one]⟩)
      · exact .inl (.inr ⟨k, .inl member, positive, by omega, congrArg g (by omega)⟩)
    · by_cases whole : n = k + 1
      · obtain rfl : a = 1 := by omega
        exact .inl (.inl ⟨by omega, .inr (.inr ⟨k, member, whole.symm⟩), by simp [show n + 1 - k - 1 = 1 by omega]⟩)
      by_cases take : a = 1 ∨ n + 1 - k - a = 1
      · refine .inl (.inr ⟨k + 1, .inr ⟨k, member, rfl⟩, by omega, by omega, ?_⟩)
        rcases take with rfl | last
        · rw [one, Nat.zero_xor]; exact congrArg g (by omega)
        · rw [last, one, Nat.xor_zero]; exact congrArg g (by omega)
      · exact .inr ⟨a - 1, k + 1, ⟨k, member, rfl⟩, by omega, by omega, by congr 2 <;> omega⟩
  · rintro ((⟨positive, ⟨k, member, rfl⟩ | member | ⟨k, member, rfl⟩, rfl⟩ |
      ⟨k, member | ⟨k, member, rfl⟩, positive, less, rfl⟩) | ⟨a, _, ⟨k, member, rfl⟩, positive, inRange, rfl⟩)
    · exact .inl (.inl ⟨by omega, by rwa [show k - 1 + 1 = k by omega], rfl⟩)
    · exact .inl (.inr ⟨n, member, positive, by omega, by rw [show n + 1 - n = 1 by omega, one]⟩)
    · exact .inr ⟨1, k, member, by omega, by omega, by rw [show k + 1 + 1 - k - 1 = 1 by omega, Nat.xor_self]⟩
    · exact .inl (.inr ⟨k, member, positive, by omega, congrArg g (by omega)⟩)
    · exact .inr ⟨1, k, member, by omega, by omega, by rw [one, Nat.zero_xor]; exact congrArg g (by omega)⟩
    · exact .inr ⟨a + 1, k, member, by omega, by omega, by congr 2; omega⟩

/-- Drops up to `limit` leading terminal heaps, and returns the number dropped. -/
def dropTerminalHeaps (c : Octal) : (limit : Nat) → Octal × Nat
  | 0 => (c, 0)
  | limit + 1 =>
    if 1 ∈ c.wholeTakes then (c, 0)
    else
      let rest := c.dropHeapOne.dropTerminalHeaps limit
      (rest.1, rest.2 + 1)

theorem IsGrundy.dropTerminalHeaps (grundy : c.IsGrundy g) (limit : Nat) :
    (c.dropTerminalHeaps limit).1.IsGrundy fun n => g (n + (c.dropTerminalHeaps limit).2) := by
  induction limit generalizing c g with
  | zero => exact grundy
  | succ limit ih =>
    rw [Octal.dropTerminalHeaps]
    split
    next => exact grundy
    next terminal => exact ih (grundy.dropHeapOne terminal)

/-- Each move of c is a move of c', except for takes that are dominated by a split with a part of value 0. -/
def IsSubsumedBy (c c' : Octal) (table : Nat → Nat) : Prop :=
  (∀ k ∈ c.splits, k ∈ c'.splits) ∧ ∀ k ∈ c.takes, k ∈ c'.takes ∨ ∃ j ∈ c'.splits, j < k ∧ table (k - j) = 0

instance (c c' : Octal) (table : Nat → Nat) : Decidable (c.IsSubsumedBy c' table) := by
  unfold IsSubsumedBy; infer_instance

private theorem IsSubsumedBy.option {table : Nat → Nat} (subsumed : c.IsSubsumedBy c' table)
    (correct : ∀ a ≤ c.maxRemoval, table a = g a)
    {n v : Nat} (hlo : c.maxRemoval < n) : c.HasOption g n v → c'.HasOption g n v := by
  rintro ((⟨_, member, _⟩ | ⟨k, member, positive, less, value⟩) | ⟨a, k, member, rest⟩)
  · have := le_maxRemoval (.inl member); omega
  · rcases subsumed.2 k member with member | ⟨j, splits, below, zero⟩
    · exact .inl (.inr ⟨k, member, positive, less, value⟩)
    · have := le_maxRemoval (.inr (.inl member))
      refine .inr ⟨k - j, j, splits, by omega, by omega, ?_⟩
      rwa [← correct _ (by omega), zero, Nat.zero_xor, show n - j - (k - j) = n - k by omega]
  · exact .inr ⟨a, k, subsumed.1 k member, rest⟩

/-- Codes that agree on the heaps within their length, and differ only by dominated takes, are equivalent. -/
theorem IsGrundy.same (grundy : c.IsGrundy g) (grundy' : c'.IsGrundy g') {table : Nat → Nat}
    (correct : ∀ a ≤ max c.maxRemoval c'.maxRemoval, table a = g a ∧ table a = g' a)
    (subsumed : c.IsSubsumedBy c' table) (subsumed' : c'.IsSubsumedBy c table) : g = g' := by
  refine IsGrundy.unique (fun n => ?_) grundy'
  by_cases hhi : n ≤ max c.maxRemoval c'.maxRemoval
  · have same (a : Nat) (_ : a ≤ n) : g' a = g a := by have := correct a (by omega); omega
    exact same n (by omega) ▸ (grundy' n).congr (option_congr fun a _ => same a (by omega))
  · exact (grundy n).congr fun v => ⟨subsumed.option (fun a _ => (correct a (by omega)).1) (by omega),
      subsumed'.option (fun a _ => (correct a (by omega)).1) (by omega)⟩

end Octal
