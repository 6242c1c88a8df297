import Std.Data.HashMap.Basic
import Nimsweep.ManyHeaps.Move
import Nimsweep.Regular.Residue

/-!
# The residue certificate for many parts: every smaller value is an option

A move from heap n gives moves from n + P, n + 2P, …, where P = 2q. Its value *stays* if the move can absorb the extra
counters, by removing more or by growing two equal parts, whose values cancel. The value *rises* by S if one large part
grows and the other parts have a value below M. It *lasts* if the move can do either at each step.
-/

namespace ManyHeaps
open Residue (ModularPattern)

/-- The move removes at least E counters, or its parts start with two equal ones of size at least E. -/
def canAbsorb (E k : Nat) : List Nat → Bool
  | a :: b :: _ => E ≤ k || (a = b && E ≤ a)
  | _ => E ≤ k

/-- The first part is at least B, and the others have a value below M. -/
def canRise (g : Nat → Nat) (B M : Nat) : List Nat → Bool
  | a :: rest => B ≤ a && nimSum g rest < M
  | [] => false

variable {r : Rule} {g : Nat → Nat} {E B q S m h k n : Nat}

private theorem reaches_absorb (hr : r.Unconstrained h) (regular : r.Regular E q) {front back : List Nat}
    (absorbs : canAbsorb E k back) (move : r.isMove k (front ++ back)) (j : Nat) :
    r.Reaches g (k + (front ++ back).sum + j * (2 * q)) (nimSum g (front ++ back)) := by
  have double : j * (2 * q) = j * q + j * q := by rw [Nat.two_mul, Nat.mul_add]
  have divides : q ∣ j * q := Nat.dvd_mul_left q j
  by_cases removal : E ≤ k
  · exact hr.reaches ((regular.isMove_remove (Nat.dvd_add divides divides) removal _).trans move) (by omega) rfl
  obtain ⟨a, rest, large, rfl⟩ : ∃ a rest, E ≤ a ∧ back = a :: a :: rest := by
    unfold canAbsorb at absorbs
    split at absorbs
    next a b rest =>
      obtain ⟨rfl, large⟩ : a = b ∧ E ≤ a := by simpa [removal] using absorbs
      exact ⟨a, rest, large, rfl⟩
    next => exact absurd (of_decide_eq_true absorbs) removal
  have perm : (front ++ a :: a :: rest).Perm (a :: a :: (front ++ rest)) :=
    List.perm_middle.trans (List.perm_middle.cons a)
  rw [isMove_perm perm] at move
  refine hr.reaches (k := k) (parts := (a + j * q) :: (a + j * q) :: (front ++ rest)) ?_ ?_ ?_
  · rwa [regular.isMove_grow divides k large, isMove_perm (.swap ..), regular.isMove_grow divides k large]
  · simp only [perm.sum_nat, List.sum_cons]; omega
  · simp only [nimSum_perm perm, nimSum, ← Nat.xor_assoc, Nat.xor_self]

theorem nimSum_grow (f : ModularPattern r g B q S m) {a : Nat} {rest : List Nat} (large : B ≤ a)
    (small : nimSum g rest < 2 ^ m) (j : Nat) :
        nimSum g ((a + j * (2 * q)) :: rest) = nimSum g (a :: rest) + j * S := by
  rw [nimSum, nimSum, f.pattern.times large, Nat.xor_comm, xor_add_of_lt small (Nat.dvd_mul_left_of_dvd f.divides j),
    Nat.xor_comm]

/--
Tests heap n with the moves among `candidates`, each a removal and its parts. In every class modulo S of the values
below `g n`, some value must last, all values below it must stay, and all above it must rise.
-/
def isCovered (r : Rule) (g : Nat → Nat) (E B S M n : Nat) (candidates : List (Nat × List Nat)) : Bool :=
  let moves := candidates.filter fun move => move.1 + move.2.sum = n && r.isMove move.1 move.2
  let limit := g n
  let collect (test : Nat → List Nat → Bool) :=
    ValueSet.ofList ((moves.filter fun move => test move.1 move.2).map (nimSum g ·.2)) limit
  let stays := collect fun k parts => canAbsorb E k parts || canAbsorb E k parts.tail
  let rises := collect fun _ parts => canRise g B M parts
  let lasts := collect fun k parts => canAbsorb E k parts.tail && canRise g B M parts
  allFrom (first := 0) (count := S) fun residue => (List.range (limit + 1)).any fun pivot =>
    residue + pivot * S < limit && lasts.contains (residue + pivot * S) &&
      allFrom (first := 0) (count := limit / S + 1) fun i =>
        limit ≤ residue + i * S || (if i < pivot then stays else rises).contains (residue + i * S)

theorem reaches_of_isCovered (hr : r.Unconstrained h) (regular : r.Regular E q) (f : ModularPattern r g B q S m)
    (hasSaltus : 0 < S) {candidates : List (Nat × List Nat)} (covered : isCovered r g E B S (2 ^ m) n candidates)
    (j v : Nat) (less : v < g n + j * S) : r.Reaches g (n + j * (2 * q)) v := by
  obtain ⟨residue, i, small, rfl⟩ : ∃ residue i, residue < S ∧ v = residue + i * S :=
    ⟨v % S, v / S, Nat.mod_lt v hasSaltus, (Nat.mod_add_div' v S).symm⟩
  simp only [isCovered, allFrom_iff, List.any_eq_true, Bool.and_eq_true, Bool.or_eq_true, decide_eq_true_eq] at covered
  obtain ⟨pivot, -, ⟨inRange, lasts⟩, others⟩ := covered residue (by omega) (by omega)
  have others (i : Nat) (less : residue + i * S < g n) := (others i (by omega)
    (by have := (Nat.le_div_iff_mul_le hasSaltus).2 (show i * S ≤ g n by omega); omega)).resolve_left (by omega)
  have getMove {test : Nat × List Nat → Bool} {v : Nat} (less : v < g n)
      (marked : (ValueSet.ofList (((candidates.filter fun move => move.1 + move.2.sum = n &&
        r.isMove move.1 move.2).filter test).map (nimSum g ·.2)) (g n)).contains v) :
      ∃ k parts, k + parts.sum = n ∧ r.isMove k parts ∧ test (k, parts) ∧ nimSum g parts = v := by
    have member := ((ValueSet.ofList_represents ..).2 v less).1 marked
    simp only [List.mem_map, List.mem_filter, Bool.and_eq_true, decide_eq_true_eq] at member
    obtain ⟨⟨k, parts⟩, ⟨⟨-, sum, move⟩, test⟩, value⟩ := member
    exact ⟨k, parts, sum, move, test, value⟩
  have grow {k : Nat} {parts : List Nat} (move : r.isMove k parts) (rises : canRise g B (2 ^ m) parts) (i : Nat) :
      ∃ a, r.isMove k (a :: parts.tail) ∧ (a :: parts.tail).sum = parts.sum + i * (2 * q) ∧
        nimSum g (a :: parts.tail) = nimSum g parts + i * S := by
    obtain _ | ⟨a, rest⟩ := parts
    · cases rises
    simp only [canRise, Bool.and_eq_true, decide_eq_true_eq] at rises
    exact ⟨_, (f.regular.double.isMove_grow (Nat.dvd_mul_left _ i) k rises.1 rest).trans move, by simp; omega,
      nimSum_grow f rises.1 rises.2 i⟩
  by_cases low : i < pivot
  · have less : residue + i * S < g n := by have := Nat.mul_le_mul_right S (Nat.le_of_lt low); omega
    obtain ⟨k, parts, sum, move, test, value⟩ := getMove less (if_pos low (α := ValueSet) ▸ others i less)
    rw [← sum, ← value]
    rcases Bool.or_eq_true_iff.1 test with absorbs | absorbs
    · exact reaches_absorb hr regular (front := []) absorbs move j
    · obtain _ | ⟨a, rest⟩ := parts
      · exact reaches_absorb hr regular (front := []) absorbs move j
      · exact reaches_absorb hr regular (front := [a]) absorbs move j
  by_cases middle : i ≤ pivot + j
  · obtain ⟨i, rfl⟩ := Nat.exists_eq_add_of_le (Nat.le_of_not_lt low)
    obtain ⟨j, rfl⟩ := Nat.exists_eq_add_of_le (show i ≤ j by omega)
    obtain ⟨k, parts, sum, move, test, value⟩ := getMove inRange lasts
    obtain ⟨absorbs, rises⟩ := Bool.and_eq_true_iff.1 test
    obtain ⟨a, move, newSum, newValue⟩ := grow move rises i
    have := reaches_absorb (g := g) hr regular (front := [a]) absorbs move j
    rw [List.singleton_append, newSum, newValue, value] at this
    simpa only [← sum, Nat.add_mul, Nat.add_assoc] using this
  · obtain ⟨i, rfl⟩ : ∃ x, i = x + j := ⟨i - j, by omega⟩
    rw [Nat.add_mul] at less ⊢
    have less : residue + i * S < g n := by omega
    have marked := others i less
    rw [if_neg (by omega)] at marked
    obtain ⟨k, parts, sum, move, rises, value⟩ := getMove less marked
    obtain ⟨a, move, newSum, newValue⟩ := grow move rises j
    exact hr.reaches move (by omega) (by omega)

/-! ## The search for candidates, which needs no proof because `isCovered` tests each one -/

/-- Lists of small parts, by their number. Small parts have values below M. -/
structure SmallParts where
  /-- One list for each total, value and `some-part` result. -/
  all : Array (List (List Nat))
  /-- The one with the least total in each class modulo twice the rule's cycle. An equal pair adds the rest. -/
  minimal : Array (List (List Nat))

def listSmallParts (r : Rule) (g : Nat → Nat) (B M h cycle : Nat) : SmallParts := Id.run do
  let deduplicate (reduce : Nat → Nat) (lists : List (List Nat)) :=
    Std.HashMap.values <| lists.foldl (init := ({} : Std.HashMap (Nat × Nat × Bool) (List Nat))) fun distinct parts =>
      distinct.insertIfNew (reduce parts.sum, nimSum g parts, parts.any r.somePart) parts
  let small := (List.range B).filter fun a => r.isPart a && g a < M
  let mut all := #[[[]]]
  for i in [:h - 1] do
    all := all.push (deduplicate id (all[i]!.flatMap fun rest => small.map (· :: rest)))
  return ⟨all, all.map fun lists => deduplicate (· % (2 * cycle)) (lists.mergeSort (·.sum ≤ ·.sum))⟩

/-- The moves from heap n with at most one free part, at most one pair of equal parts, and small parts. -/
def listCandidates (r : Rule) (smallParts : SmallParts) (E cycle n : Nat) : List (Nat × List Nat) := Id.run do
  let mut candidates := []
  for k in [:n + 1] do
    let complete (rest : List Nat) := (k, if k + rest.sum < n then (n - k - rest.sum) :: rest else rest)
    -- A removal in the tail absorbs any amount, so it needs only one pair from each class of sizes.
    let pairLimit := if E ≤ k then E + 2 * cycle else (n - k) / 2 + 1
    if r.leaves k (min 1 (n - k)) then candidates := complete [] :: candidates
    for count in [2:smallParts.all.size + 1] do
      if (r.digit k count).isNone then continue
      for rest in smallParts.all[count - 1]! do candidates := complete rest :: candidates
      for rest in smallParts.minimal[count - 2]! do
        let size := (n - k - rest.sum) / 2
        candidates := (k, size :: size :: rest) :: candidates
      if 3 ≤ count then
        for rest in smallParts.minimal[count - 3]! do
          for size in [1:pairLimit] do candidates := complete (size :: size :: rest) :: candidates
  return candidates

end ManyHeaps
