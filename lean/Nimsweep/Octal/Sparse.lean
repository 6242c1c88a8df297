import Nimsweep.Octal.Mask
import Nimsweep.Octal.Table

/-!
# The values of an octal game, by the sparse-space method

Takes and the splits with a rare part give all of a heap's common options. The other splits are tried,
small parts first, only until each rare value below the first missing common one has a witness.
Any mask gives the correct values; a poor one only makes more heaps rare.
-/

namespace Octal
open Table (get)

structure Job where
  code : Octal
  mask : Mask := {}
  /-- A rare heap past this one is an error. -/
  lastRare : Nat := 0

inductive StopReason
  | valueTooLarge | rareHeap (n : Nat) | missingWitness (n : Nat)

/-- The number of parts that are tried between two tests for the missing value. -/
def batchSize : Nat := 16

variable {α : Type} [Table α]

/-- The mex of heap n, given that the values below v, and the splits with a part below a, are marked. -/
@[specialize] def search (job : Job) (t : α) (n v a : Nat) (marks : ValueSet) : Except StopReason Nat :=
  if Table.bound α ≤ v then .error .valueTooLarge
  else if marks.contains v then search job t n (v + 1) a marks
  else if n < 2 * a ∨ job.mask.common n v then .ok v
  else search job t n v (a + batchSize) (job.code.markRuns t n a batchSize marks)
termination_by (Table.bound α - v) + (n + 1 - a)
decreasing_by all_goals (try unfold batchSize); omega

/-- Appends `count` values to a table of n. `rare` lists its rare heaps. -/
@[specialize] def extend (job : Job) (empty : ValueSet) (t : α) (n : Nat) (rare : List Nat) :
    (count : Nat) → Except StopReason α
  | 0 => .ok t
  | count + 1 =>
    match search job t n 0 1 (job.code.markParts t n rare (job.code.markTakes t n empty)) with
    | .error stop => .error stop
    | .ok v =>
      if job.mask.rare n v then
        if job.lastRare < n then .error (.rareHeap n) else extend job empty (Table.push t v) (n + 1) (n :: rare) count
      else extend job empty (Table.push t v) (n + 1) rare count

/-- Below heap n, `table` equals the Grundy function G, and no heap past `lastRare` is rare. -/
structure Job.Verified (job : Job) (G table : Nat → Nat) (n : Nat) : Prop where
  correct : ∀ a < n, table a = G a
  rare : ∀ a < n, job.mask.rare a (G a) → a ≤ job.lastRare

/-- v is the value of a take, or of a split with a part that is listed or below a. -/
private def IsMarked (c : Octal) (g : Nat → Nat) (rare : List Nat) (a n v : Nat) : Prop :=
  c.ByTake g n v ∨ ∃ x, (x ∈ rare ∨ x < a) ∧ c.BySplit g x n v

private theorem search_correct {job : Job} (compatible : job.mask.IsCompatible job.code) {t : α} {rare : List Nat}
    {n v a m : Nat} {marks : ValueSet} (listed : ∀ x < n, job.mask.rare x (get t x) → x ∈ rare)
    (positive : 0 < a)
    (holds : marks.Represents (Table.bound α) (IsMarked job.code (get t) rare a n))
    (below : ∀ u < v, IsMarked job.code (get t) rare a n u) (found : search job t n v a marks = .ok m) :
    m < Table.bound α ∧ ¬job.code.HasOption (get t) n m ∧
      ∃ a, ∀ u < m, IsMarked job.code (get t) rare a n u := by
  fun_induction search job t n v a marks with
  | case1 => cases found
  | case2 v a marks inRange marked ih =>
    refine ih positive holds (fun u less => ?_) found
    by_cases last : u = v
    · exact last ▸ (holds.2 v (by omega)).1 marked
    · exact below u (by omega)
  | case3 v a marks inRange missing settled =>
    cases found
    refine ⟨by omega, fun option => missing ((holds.2 _ (by omega)).2 ?_), a, below⟩
    rcases settled with half | common
    · exact (option.within (A := a - 1) (by omega)).imp id fun ⟨x, _, split⟩ => ⟨x, .inr (by omega), split⟩
    · refine option.imp id fun ⟨_, split⟩ => ?_
      obtain ⟨x, -, less, isRare, split⟩ := compatible.rare_part common split
      exact ⟨x, .inl (listed x less isRare), split⟩
  | case4 v a marks _ _ _ ih =>
    have more {u : Nat} (h : IsMarked job.code (get t) rare a n u) :
        IsMarked job.code (get t) rare (a + batchSize) n u :=
      h.imp id fun ⟨x, isMarked, split⟩ => ⟨x, isMarked.imp id (by omega), split⟩
    refine ih (by omega) ((job.code.markRuns_represents t n positive batchSize holds).congr fun u => ⟨?_, ?_⟩)
      (fun u less => more (below u less)) found
    · exact fun h => h.elim more fun ⟨x, _, less, split⟩ => .inr ⟨x, .inr less, split⟩
    · rintro (take | ⟨x, member | less, split⟩)
      · exact .inl (.inl take)
      · exact .inl (.inr ⟨x, .inl member, split⟩)
      · by_cases old : x < a
        · exact .inl (.inr ⟨x, .inr old, split⟩)
        · exact .inr ⟨x, by omega, less, split⟩

private theorem value_correct {job : Job} {G : Nat → Nat} (grundy : job.code.IsGrundy G)
    (compatible : job.mask.IsCompatible job.code) {t : α} {rare : List Nat} {n m : Nat}
    (verified : job.Verified G (get t) n)
    (listed : ∀ x, x ∈ rare ↔ x < n ∧ job.mask.rare x (G x))
    (found : search job t n 0 1
      (job.code.markParts t n rare (job.code.markTakes t n (.empty (Table.bound α)))) = .ok m) :
    m = G n ∧ m < Table.bound α := by
  have holds := job.code.markParts_represents t n rare
      (job.code.markTakes_represents t n (ValueSet.empty_represents (Table.bound α)))
  obtain ⟨inRange, missed, a, below⟩ := search_correct compatible (rare := rare)
    (fun x less isRare => (listed x).2 ⟨less, verified.correct x less ▸ isRare⟩) Nat.one_pos
    (holds.congr fun v => or_congr .rfl ⟨fun ⟨x, member, split⟩ => ⟨x, .inl member, split⟩,
      fun ⟨x, isMarked, split⟩ => ⟨x, isMarked.resolve_right (by obtain ⟨_, _, _, _⟩ := split; omega), split⟩⟩)
    (by simp) found
  have mex : IsMex (job.code.HasOption (get t) n) m :=
    ⟨missed, fun u less => (below u less).imp id fun ⟨x, _, split⟩ => ⟨x, split⟩⟩
  exact ⟨(mex.congr (option_congr verified.correct)).unique (grundy n), inRange⟩

private theorem extend_correct {job : Job} {G : Nat → Nat} (grundy : job.code.IsGrundy G)
    (compatible : job.mask.IsCompatible job.code) {t final : α} {rare : List Nat} {n count : Nat}
    (size : Table.size t = n)
    (verified : job.Verified G (get t) n) (listed : ∀ x, x ∈ rare ↔ x < n ∧ job.mask.rare x (G x))
    (found : extend job (.empty (Table.bound α)) t n rare count = .ok final) :
        job.Verified G (get final) (n + count) := by
  induction count generalizing t n rare with
  | zero => cases found; exact verified
  | succ count ih =>
    rw [extend] at found
    split at found
    next => cases found
    next v value =>
      obtain ⟨rfl, inRange⟩ := value_correct grundy compatible verified listed value
      have next (hhi : job.mask.rare n (G n) → n ≤ job.lastRare) :
          job.Verified G (get (Table.push t (G n))) (n + 1) := by
        refine ⟨?_, ?_⟩ <;> rw [Nat.forall_lt_succ_right]
        · simp only [Table.get_push t _ inRange, size, if_true, and_true]
          exact fun a less => by rw [if_neg (by omega), verified.correct a less]
        · exact ⟨verified.rare, hhi⟩
      have size : Table.size (Table.push t (G n)) = n + 1 := by rw [Table.size_push, size]
      rw [show n + (count + 1) = n + 1 + count by omega]
      split at found
      next isRare =>
        split at found
        next => cases found
        next => exact ih size (next (by omega)) (fun x => by rw [List.mem_cons, listed]; grind) found
      next notRare => exact ih size (next (absurd · notRare)) (fun x => by rw [listed]; grind) found

@[specialize] private def Job.valuesIn (α : Type) [Table α] (job : Job) (compatible : job.mask.IsCompatible job.code)
    (heaps : Nat) :
    Except StopReason { table : Nat → Nat // ∀ G, job.code.IsGrundy G → job.Verified G table heaps } :=
  match found : extend job (.empty (Table.bound α)) (Table.empty heaps : α) 0 [] heaps with
  | .error stop => .error stop
  | .ok t => .ok ⟨get t, fun _ grundy => Nat.zero_add heaps ▸
      extend_correct grundy compatible (Table.size_empty heaps) ⟨by simp, by simp⟩ (by simp) found⟩

/-- The values of the heaps below `heaps`, in bytes if they fit. -/
def Job.values (job : Job) (compatible : job.mask.IsCompatible job.code) (heaps : Nat) :
    Except StopReason { table : Nat → Nat // ∀ G, job.code.IsGrundy G → job.Verified G table heaps } :=
  match job.valuesIn ByteArray compatible heaps with
  | .error .valueTooLarge => job.valuesIn (Array Nat) compatible heaps
  | result => result

end Octal
