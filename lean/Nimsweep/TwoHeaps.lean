import Nimsweep.Grundy

/-!
# Rules whose moves leave at most two heaps

A move is then three numbers: it removes k and leaves parts a ≤ b, where 0 stands for no part.
Heap 0 has value 0, so every option has value `g a ^^^ g b`.
-/

def Rule.TwoHeaps (r : Rule) : Prop := ∀ k i, r.digit k (i + 3) = none

/-- The digit allows two parts that are equal, or two that are not. -/
def Digit.splits (d : Digit) (equal : Bool) : Bool :=
  match d 2 with
  | none => false
  | some .any => true
  | some .equal => equal
  | some _ => !equal

/-- Removing k may leave this many parts, 0 or 1. -/
def Rule.leaves (r : Rule) (k count : Nat) : Bool := 0 < k && ((r.digit k count).isSome || r.take k)

def Rule.clauses (r : Rule) (k a b : Nat) : Bool :=
  (r.somePart a || r.somePart b) && (r.everyPart a && r.everyPart b) && r.splitHeap (k + a + b)

/-- One may remove k and leave a and b, for a ≤ b. -/
def Rule.pair (r : Rule) (k a b : Nat) : Bool :=
  if a = 0 then r.leaves k (if b = 0 then 0 else 1) else (r.digit k).splits (a = b) && r.clauses k a b

def Rule.HasOption (r : Rule) (g : Nat → Nat) (n v : Nat) : Prop :=
  ∃ k a b, a ≤ b ∧ k + a + b = n ∧ r.pair k a b ∧ g a ^^^ g b = v

variable {r : Rule} {g : Nat → Nat}

private theorem move_two {k a b : Nat} :
    r.Move k [a, b] ↔ 0 < a ∧ 0 < b ∧ (r.digit k).splits (a = b) ∧ r.clauses k a b := by
  have shape : (∃ shape, r.digit k 2 = some shape ∧ shape.Allows [a, b]) ↔ (r.digit k).splits (a = b) := by
    unfold Digit.splits
    rcases r.digit k 2 with _ | _ | _ | _ | _ <;> simp [Shape.Allows] <;> omega
  simp [Rule.Move, Rule.clauses, shape, and_assoc, Nat.add_assoc]

theorem Rule.clauses_comm (r : Rule) (k a b : Nat) : r.clauses k a b = r.clauses k b a := by
  rw [Rule.clauses, Bool.or_comm, Bool.and_comm (r.everyPart a), Nat.add_right_comm, Rule.clauses]

theorem Rule.TwoHeaps.reaches_iff (two : r.TwoHeaps) (zero : g 0 = 0) (n v : Nat) :
    r.Reaches g n v ↔ r.HasOption g n v := by
  constructor
  · rintro ⟨k, parts, rfl, move, rfl⟩
    match parts with
    | [] => exact ⟨k, 0, 0, by simpa [Rule.pair, Rule.leaves, Rule.Move, nimSum] using move⟩
    | [b] =>
      have : b ≠ 0 := Nat.ne_of_gt (move.1 b (by simp))
      exact ⟨k, 0, b, by simpa [Rule.pair, Rule.leaves, nimSum, zero, this] using move.2⟩
    | [a, b] =>
      obtain ⟨ha, hb, shape, clauses⟩ := move_two.1 move
      rcases Nat.le_total a b with order | order
      · exact ⟨k, a, b, by simp [Rule.pair, nimSum, Nat.ne_of_gt ha, Nat.add_assoc, *]⟩
      · refine ⟨k, b, a, order, by simp; omega, ?_, by simp [nimSum, Nat.xor_comm]⟩
        simp [Rule.pair, Nat.ne_of_gt hb, r.clauses_comm k b a, eq_comm (a := b) (b := a), shape, clauses]
    | _ :: _ :: _ :: rest =>
      have allowed := move.2
      rw [if_neg (by simp)] at allowed
      obtain ⟨⟨_, digit, -⟩, -⟩ := allowed
      cases (two k rest.length).symm.trans digit
  · rintro ⟨k, a, b, order, rfl, pair, rfl⟩
    by_cases ha : a = 0
    · by_cases hb : b = 0
      · exact ⟨k, [], by simpa [Rule.pair, Rule.leaves, Rule.Move, nimSum, ha, hb] using pair⟩
      · exact ⟨k, [b], by
          simpa [Rule.pair, Rule.leaves, Rule.Move, nimSum, ha, hb, zero, Nat.pos_of_ne_zero hb] using pair⟩
    · refine ⟨k, [a, b], by simp; omega, move_two.2 ⟨by omega, by omega, ?_⟩, by simp [nimSum]⟩
      simpa [Rule.pair, ha] using pair

theorem Rule.TwoHeaps.grundy_eq (two : r.TwoHeaps) (zero : g 0 = 0) (h : ∀ n, IsMex (r.HasOption g n) (g n)) :
    r.grundy = g :=
  Rule.IsGrundy.eq fun n => (h n).congr fun v => (two.reaches_iff zero n v).symm

/-- The mex rule holds for any function that agrees with the Grundy values up to n. -/
theorem Rule.TwoHeaps.isMex (two : r.TwoHeaps) {n : Nat} (same : ∀ a ≤ n, g a = r.grundy a) :
    IsMex (r.HasOption g n) (g n) := by
  rw [same n (by omega)]
  refine (r.grundy_spec n).congr fun v => ?_
  rw [← two.reaches_iff ((same 0 (by omega)).trans r.grundy_zero)]
  exact r.reaches_congr (fun a _ => (same a (by omega)).symm) v

/-- Strong induction on the heap, after an initial range that is known to be correct. -/
theorem Rule.TwoHeaps.grundy_eq_of_step (two : r.TwoHeaps) {N d : Nat} (positive : 0 < d)
    (initial : ∀ n < N + d, g n = r.grundy n)
    (step : ∀ n, N ≤ n → IsMex (r.HasOption g n) (g n) → IsMex (r.HasOption g (n + d)) (g (n + d))) : r.grundy = g := by
  refine two.grundy_eq ((initial 0 (by omega)).trans r.grundy_zero) fun n => ?_
  induction n using Nat.strongRecOn with | _ n ih
  by_cases hhi : n < N + d
  · exact two.isMex fun a _ => initial a (by omega)
  · obtain ⟨m, rfl⟩ : ∃ m, n = m + d := ⟨n - d, by omega⟩
    exact step m (by omega) (ih m (by omega))

theorem Digit.ofBits_none {bits : Nat} (octal : bits < 8) (shape : Shape) (i : Nat) :
    Digit.ofBits bits shape (i + 3) = none := by
  have : bits < 2 ^ (i + 3) := by have := Nat.two_pow_pos i; rw [Nat.pow_add]; omega
  simp [Digit.ofBits, Nat.testBit_lt_two_pow this]

/-- A property of 0 and of each written digit holds for the digit at every index. -/
theorem code_cases {P : Digit → Prop} {digits tail : List Digit} (zero : P (.ofBits 0))
    (written : ∀ d ∈ digits ++ tail, P d) (k : Nat) : P (code digits tail k) := by
  have get (l : List Digit) (all : ∀ d ∈ l, P d) (i : Nat) : P (l.getD i (.ofBits 0)) := by
    rw [List.getD_eq_getElem?_getD]
    cases found : l[i]? with
    | none => exact zero
    | some d => exact all d (List.mem_of_getElem? found)
  unfold code
  split <;> exact get _ (fun d h => written d (by simp [h])) _
