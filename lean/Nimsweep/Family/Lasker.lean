import Nimsweep.Family.FreeSplit

/-! # Lasker's formula needs one split of each heap 4k + 3, and splitting off 1 or 2 gives it -/

variable {S : Nat → Bool}

theorem lasker_freeSplit (S : Nat → Bool) : (lasker S).FreeSplit (fun _ => True) S := by
  have digit (k : Nat) : (lasker S).digit k = .ofBits (if k = 0 then 4 else 3) := by
    cases k <;> simp [lasker, code, Nat.mod_one]
  refine ⟨fun k i => ?_, fun k count few => ?_, fun k equal => ?_, by simp [Rule.clauses, lasker]⟩
  · rw [digit]; exact Digit.ofBits_none (by split <;> omega) _ i
  · obtain rfl | rfl : count = 0 ∨ count = 1 := by omega
    all_goals cases k <;> simp +decide [Rule.leaves, digit, Digit.ofBits]
  · cases k <;> simp +decide [Digit.splits, digit, Digit.ofBits]

theorem lasker_grundy (small : S 1 ∨ S 2) : (lasker S).grundy = laskerFormula := by
  refine (lasker_freeSplit S).grundy_eq rfl (fun n b less _ same => ?_) (fun a b ha hb => ?_) fun n v less => ?_
  · have := congrArg laskerFormula same
    rw [laskerFormula_twice, laskerFormula_twice] at this
    omega
  · exact (laskerFormula_common ha).miss (laskerFormula_common hb) (laskerFormula_common (by omega)) rfl
  rcases laskerFormula_below less with smaller | ⟨rfl, residue⟩
  · exact .inl ⟨_, smaller, trivial, laskerFormula_twice v⟩
  have cut (a : Nat) (_ : a = 1 ∨ a = 2) (part : S a) : TakeOrSplit (fun _ => True) S laskerFormula v v := by
    refine .inr ⟨a, v - a, by omega, by omega, by omega, .inl part, ?_⟩
    rw [show laskerFormula a = a by have := laskerFormula_cases a; omega,
      show laskerFormula (v - a) = v - a by have := laskerFormula_cases (v - a); omega]
    have bits := xor_by_four a (v - a)
    rw [show a / 4 = 0 by omega, Nat.zero_xor] at bits
    omega
  exact small.elim (cut 1 (by omega)) (cut 2 (by omega))

/-- Heap 3 has value 4 only if it has an option of value 3, which no take gives. -/
theorem small_part_of_formula (formula : (lasker S).grundy = laskerFormula) : S 1 ∨ S 2 := by
  have mex := (lasker_freeSplit S).two.isMex (n := 3) (g := laskerFormula) fun a _ => by rw [formula]
  rcases ((lasker_freeSplit S).option_iff rfl 3 3).1 (mex.2 3 (by decide)) with ⟨b, _, -, _⟩ | ⟨a, b, _, _, _, part, -⟩
  · have := laskerFormula_cases b
    omega
  · obtain ⟨rfl, rfl⟩ | ⟨rfl, rfl⟩ : (a = 1 ∧ b = 2) ∨ (a = 2 ∧ b = 1) := by omega
    · exact part
    · exact part.symm
