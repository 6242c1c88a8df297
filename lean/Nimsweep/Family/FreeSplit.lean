import Nimsweep.Games
import Nimsweep.TwoHeaps
import Nimsweep.Xor

/-! # Games whose moves are takes and the free split -/

/-- One may take an amount in T, or split a heap in two with a part in S. -/
structure Rule.FreeSplit (r : Rule) (T : Nat → Prop) (S : Nat → Bool) : Prop where
  two : r.TwoHeaps
  leaves : ∀ k count, count < 2 → (r.leaves k count ↔ 0 < k ∧ T k)
  splits : ∀ k equal, (r.digit k).splits equal ↔ k = 0
  clauses : ∀ k a b, r.clauses k a b = (S a || S b)

/-- Heap n of such a game has an option of value v. -/
def TakeOrSplit (T : Nat → Prop) (S : Nat → Bool) (g : Nat → Nat) (n v : Nat) : Prop :=
  (∃ b < n, T (n - b) ∧ g b = v) ∨ ∃ a b, 0 < a ∧ 0 < b ∧ a + b = n ∧ (S a ∨ S b) ∧ g a ^^^ g b = v

variable {r : Rule} {T : Nat → Prop} {S : Nat → Bool} {g : Nat → Nat}

theorem Rule.FreeSplit.option_iff (h : r.FreeSplit T S) (zero : g 0 = 0) (n v : Nat) :
    r.HasOption g n v ↔ TakeOrSplit T S g n v := by
  have take (k b : Nat) : r.pair k 0 b ↔ 0 < k ∧ T k := h.leaves k _ (by split <;> omega)
  have split (k a b : Nat) (positive : a ≠ 0) : r.pair k a b ↔ k = 0 ∧ (S a ∨ S b) := by
    simp [Rule.pair, positive, h.splits, h.clauses]
  constructor
  · rintro ⟨k, a, b, order, rfl, pair, rfl⟩
    by_cases none : a = 0
    · subst none
      obtain ⟨positive, allowed⟩ := (take k b).1 pair
      exact .inl ⟨b, by omega, by simpa using allowed, by simp [zero]⟩
    · obtain ⟨rfl, part⟩ := (split k a b none).1 pair
      exact .inr ⟨a, b, by omega, by omega, by omega, part, rfl⟩
  · rintro (⟨b, less, allowed, rfl⟩ | ⟨a, b, ha, hb, rfl, part, rfl⟩)
    · exact ⟨n - b, 0, b, by omega, by omega, (take ..).2 ⟨by omega, allowed⟩, by simp [zero]⟩
    · rcases Nat.le_total a b with order | order
      · exact ⟨0, a, b, order, by omega, (split _ _ _ (by omega)).2 ⟨rfl, part⟩, rfl⟩
      · exact ⟨0, b, a, order, by omega, (split _ _ _ (by omega)).2 ⟨rfl, part.symm⟩, Nat.xor_comm ..⟩

theorem Rule.FreeSplit.grundy_eq (h : r.FreeSplit T S) (zero : g 0 = 0)
    (takesMiss : ∀ n, ∀ b < n, T (n - b) → g b ≠ g n)
    (splitsMiss : ∀ a b, 0 < a → 0 < b → g a ^^^ g b ≠ g (a + b))
    (covered : ∀ n, ∀ v < g n, TakeOrSplit T S g n v) : r.grundy = g := by
  refine h.two.grundy_eq zero fun n => IsMex.congr ⟨?_, covered n⟩ fun v => (h.option_iff zero n v).symm
  rintro (⟨b, less, allowed, value⟩ | ⟨a, b, ha, hb, rfl, -, value⟩)
  · exact takesMiss n b less allowed value
  · exact splitsMiss a b ha hb value

/-- Bit 1 of the value x is set if and only if the heap n is even. -/
def Common (n x : Nat) : Prop := x / 2 % 2 = (n + 1) % 2

/-- A split into two common parts never has a common value. -/
theorem Common.miss {a b n x y z : Nat} (ha : Common a x) (hb : Common b y) (hn : Common n z)
    (parity : (a + b) % 2 = n % 2) : x ^^^ y ≠ z := by
  have := (xor_by_four x y).2.1
  unfold Common at *
  omega

theorem laskerFormula_cases (n : Nat) :
    (n % 4 = 3 ∧ laskerFormula n = n + 1) ∨ (n % 4 = 0 ∧ laskerFormula n = n - 1) ∨
      (0 < n % 4 ∧ n % 4 < 3 ∧ laskerFormula n = n) := by
  unfold laskerFormula
  repeat' split
  all_goals omega

theorem laskerFormula_twice (n : Nat) : laskerFormula (laskerFormula n) = n := by
  have := laskerFormula_cases n
  have := laskerFormula_cases (laskerFormula n)
  omega

theorem laskerFormula_common {n : Nat} (positive : 0 < n) : Common n (laskerFormula n) := by
  have := laskerFormula_cases n
  unfold Common
  omega

/-- Each value below that of heap n is that of a smaller heap, except n itself when n = 4k + 3. -/
theorem laskerFormula_below {n v : Nat} (less : v < laskerFormula n) : laskerFormula v < n ∨ (v = n ∧ n % 4 = 3) := by
  have := laskerFormula_cases n
  have := laskerFormula_cases v
  omega
