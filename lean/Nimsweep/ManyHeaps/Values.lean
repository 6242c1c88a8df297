import Nimsweep.ManyHeaps.Move
import Nimsweep.Regular.Enumerator

/-!
# Grundy values of rules with many parts, by dynamic programming

For each total and each number of parts, a table lists the values of the splits of that total. A split is its
smallest part and a split with one part fewer. With values below V, n heaps take O(n² V) steps for each number of parts.
-/

namespace ManyHeaps

/-- Twice the value of the parts, plus 1 if they satisfy `some-part`. -/
private def encode (r : Rule) (g : Nat → Nat) (parts : List Nat) : Nat :=
  2 * nimSum g parts + (parts.any r.somePart).toNat

/-- The code after adding a part with this value. -/
@[inline] private def addPart (value : Nat) (isSomePart : Bool) (code : Nat) : Nat :=
  2 * (value ^^^ code / 2) + if isSomePart then 1 else code % 2

/-- Some `count` allowed parts with this total have this code. -/
private def HasCode (r : Rule) (count total code : Nat) : Prop :=
  ∃ parts : List Nat, parts.length = count ∧ parts.sum = total ∧ (∀ a ∈ parts, r.isPart a) ∧
    encode r r.grundy parts = code

variable {r : Rule} {h n : Nat}

private theorem encode_parts (g : Nat → Nat) (parts : List Nat) :
    encode r g parts / 2 = nimSum g parts ∧ (encode r g parts % 2 = 1 ↔ parts.any r.somePart) := by
  unfold encode
  cases parts.any r.somePart <;> simp <;> omega

private theorem encode_cons (g : Nat → Nat) (a : Nat) (rest : List Nat) :
    encode r g (a :: rest) = addPart (g a) (r.somePart a) (encode r g rest) := by
  rw [addPart, (encode_parts g rest).1, encode, encode, nimSum, List.any_cons]
  cases r.somePart a <;> cases rest.any r.somePart <;> simp

private theorem exists_smallest {parts : List Nat} (nonempty : parts ≠ []) :
    ∃ a rest, parts.Perm (a :: rest) ∧ a * parts.length ≤ parts.sum := by
  induction parts with
  | nil => contradiction
  | cons b others ih =>
    by_cases last : others = []
    · exact ⟨b, others, .refl _, by simp [last]⟩
    obtain ⟨a, rest, perm, small⟩ := ih last
    simp only [List.length_cons, Nat.mul_succ, List.sum_cons]
    by_cases order : b ≤ a
    · exact ⟨b, others, .refl _, by have := Nat.mul_le_mul_right others.length order; omega⟩
    · exact ⟨a, b :: rest, (perm.cons b).trans (.swap ..), by omega⟩

/-- `rows[total][i]` lists the codes of the splits of `total` into i + 2 parts, for each total below n. -/
private def RowsCorrect (r : Rule) (h n : Nat) (rows : Array (Array (Array Nat))) : Prop :=
  rows.size = n ∧ ∀ total < n, ∀ i < h - 1, ∀ code, code ∈ (rows.getD total #[]).getD i #[] ↔
    HasCode r (i + 2) total code

/-- The values and the splits of the heaps below n. -/
private structure SplitTable (r : Rule) (h n : Nat) where
  values : Array Nat
  rows : Array (Array (Array Nat))
  /-- Every value so far is below 2^bits. -/
  bits : Nat
  size : values.size = n
  correct : ∀ a < n, values.getD a 0 = r.grundy a ∧ r.grundy a < 2 ^ bits
  rows_correct : RowsCorrect r h n rows

namespace SplitTable
variable (table : SplitTable r h n)

/-- The codes of i + 1 parts with this total. -/
private def getCodes (total : Nat) : (i : Nat) → Array Nat
  | 0 => if r.isPart total then #[2 * table.values.getD total 0 + (r.somePart total).toNat] else #[]
  | i + 1 => (table.rows.getD total #[]).getD i #[]

private theorem mem_getCodes {total i : Nat} (less : total < n) (count : i < h - 1) (code : Nat) :
    code ∈ table.getCodes total i ↔ HasCode r (i + 1) total code := by
  cases i with
  | succ i => exact table.rows_correct.2 total less i (by omega) code
  | zero =>
    rw [getCodes, (table.correct total less).1]
    constructor
    · intro member
      exact ⟨[total], by split at member <;> simp_all [encode, nimSum]⟩
    · rintro ⟨parts, length, sum, allowed, rfl⟩
      obtain ⟨a, rfl⟩ := List.length_eq_one_iff.1 length
      obtain rfl : a = total := by simpa using sum
      simp [allowed a, encode, nimSum]

/-- The codes of the splits of n into i + 2 parts. -/
private def computeCodes (i : Nat) : Array Nat :=
  let marks := ((List.range (n / (i + 2) + 1)).filter r.isPart).foldl (init := ValueSet.empty (2 * 2 ^ table.bits))
    fun marks a =>
      let value := table.values.getD a 0
      let isSomePart := r.somePart a
      (table.getCodes (n - a) i).foldl (fun marks code => marks.mark (addPart value isSomePart code)) marks
  (Array.range (2 * 2 ^ table.bits)).filter marks.contains

private theorem mem_computeCodes {i : Nat} (count : i < h - 1) (code : Nat) :
    code ∈ table.computeCodes i ↔ HasCode r (i + 2) n code := by
  have represents := (ValueSet.empty_represents (2 * 2 ^ table.bits)).foldl (fun a _ _ h => h.foldl
    (fun code _ _ h => h.mark (addPart (table.values.getD a 0) (r.somePart a) code)) (table.getCodes (n - a) i).toList)
    ((List.range (n / (i + 2) + 1)).filter r.isPart)
  simp only [Array.foldl_toList] at represents
  rw [computeCodes, Array.mem_filter, Array.mem_range, and_congr_right (represents.2 code)]
  simp only [false_or, List.mem_filter, List.mem_range, Array.mem_toList_iff, Nat.lt_succ_iff,
    Nat.le_div_iff_mul_le (Nat.succ_pos (i + 1))]
  have bounds {a : Nat} (part : r.isPart a) (small : a * (i + 2) ≤ n) : 0 < a ∧ a < n := by
    simp only [Rule.isPart, Bool.and_eq_true, decide_eq_true_eq] at part
    rw [Nat.mul_add] at small
    omega
  constructor
  · rintro ⟨-, a, ⟨small, part⟩, _, member, rfl⟩
    have bounds := bounds part small
    obtain ⟨rest, length, sum, allowed, rfl⟩ := (table.mem_getCodes (by omega) count _).1 member
    exact ⟨a :: rest, by simp [length], by rw [List.sum_cons]; omega, List.forall_mem_cons.2 ⟨part, allowed⟩,
      by rw [encode_cons, (table.correct a bounds.2).1]⟩
  · rintro ⟨parts, length, sum, allowed, rfl⟩
    obtain ⟨a, rest, perm, small⟩ := exists_smallest (parts := parts) (by rintro rfl; cases length)
    rw [length, sum] at small
    rw [perm.sum_nat, List.sum_cons] at sum
    obtain ⟨part, allowed⟩ := List.forall_mem_cons.1 fun b member => allowed b (perm.mem_iff.2 member)
    have bounds := bounds part small
    rw [show encode r r.grundy parts = encode r r.grundy (a :: rest) by
      rw [encode, nimSum_perm perm, perm.any_eq, encode]]
    refine ⟨?_, a, ⟨small, part⟩, _, (table.mem_getCodes (by omega) count _).2
      ⟨rest, by simpa [perm.length_eq] using length, by omega, allowed, rfl⟩,
      by rw [encode_cons, (table.correct a bounds.2).1]⟩
    have := (encode_parts (r := r) r.grundy (a :: rest)).1
    have : nimSum r.grundy (a :: rest) < 2 ^ table.bits := nimSum_lt <| List.forall_mem_cons.2
      ⟨(table.correct a bounds.2).2, fun b member => (table.correct b (by have := le_sum member; omega)).2⟩
    omega

end SplitTable

/-- The values of the options of heap n, from the values below n and the splits of the totals up to n. -/
private def listOptions (r : Rule) (h n : Nat) (values : Array Nat) (rows : Array (Array (Array Nat))) : List Nat :=
  (List.range (n + 1)).flatMap fun k =>
    (if r.leaves k (min 1 (n - k)) then [if k = n then 0 else values.getD (n - k) 0] else []) ++
      ((List.range (h - 1)).filter fun i => (r.digit k (i + 2)).isSome && r.splitHeap n).flatMap fun i =>
        (((rows.getD (n - k) #[]).getD i #[]).toList.filter (· % 2 = 1)).map (· / 2)

private theorem mem_listOptions (hr : r.Unconstrained h) {values : Array Nat} {rows : Array (Array (Array Nat))}
    (correct : ∀ a < n, values.getD a 0 = r.grundy a) (hrows : RowsCorrect r h (n + 1) rows) (v : Nat) :
    v ∈ listOptions r h n values rows ↔ r.Reaches r.grundy n v := by
  simp only [listOptions, List.mem_flatMap, List.mem_append, List.mem_ite_nil_right, List.mem_singleton, List.mem_map,
    List.mem_filter, List.mem_range, Array.mem_toList_iff, Bool.and_eq_true, decide_eq_true_eq]
  have positive {k count : Nat} (leaves : r.leaves k count) : 0 < k :=
    of_decide_eq_true (Bool.and_eq_true_iff.1 leaves).1
  constructor
  · rintro ⟨k, less, ⟨leaves, rfl⟩ | ⟨i, ⟨count, digit, heap⟩, _, ⟨member, odd⟩, rfl⟩⟩
    · split
      next whole => exact hr.reaches (k := k) (parts := []) (by simpa [Rule.isMove, whole] using leaves) whole rfl
      next =>
        rw [show min 1 (n - k) = 1 by omega] at leaves
        rw [correct _ (by have := positive leaves; omega)]
        exact hr.reaches (k := k) (parts := [n - k]) (by simp [Rule.isMove, leaves]; omega) (by simp; omega)
          (Nat.xor_zero _)
    · obtain ⟨parts, length, sum, allowed, rfl⟩ := (hrows.2 _ (by omega) i count _).1 member
      have sum : k + parts.sum = n := by omega
      exact hr.reaches ((isMove_split (by omega)).2 ⟨length ▸ digit, allowed, (encode_parts ..).2.1 odd, sum ▸ heap⟩)
        sum (encode_parts ..).1.symm
  · rintro ⟨k, parts, rfl, move, rfl⟩
    have length := hr.length_le move
    have move := hr.move_iff.1 move
    refine ⟨k, by omega, ?_⟩
    by_cases split : 2 ≤ parts.length
    · obtain ⟨digit, allowed, somePart, heap⟩ := (isMove_split split).1 move
      exact .inr ⟨parts.length - 2, ⟨by omega, by rwa [Nat.sub_add_cancel split], heap⟩, _,
        ⟨(hrows.2 _ (by omega) _ (by omega) _).2 ⟨parts, by omega, by omega, allowed, rfl⟩,
          (encode_parts ..).2.2 somePart⟩,
        (encode_parts ..).1⟩
    match parts with
    | [] => exact .inl (by simpa [Rule.isMove, nimSum] using move)
    | [a] =>
      obtain ⟨_, leaves⟩ : 0 < a ∧ r.leaves k 1 := by simpa [Rule.isMove] using move
      have := positive leaves
      rw [show [a].sum = a from rfl, Nat.add_sub_cancel_left, show min 1 a = 1 by omega, if_neg (by omega)]
      exact .inl ⟨leaves, (Nat.xor_zero _).trans (correct a (by simp; omega)).symm⟩
    | _ :: _ :: _ => simp at split

private theorem getD_push {α : Type} (array : Array α) (x default : α) (i : Nat) :
    (array.push x).getD i default = if i = array.size then x else array.getD i default := by
  by_cases last : i = array.size <;> simp [Array.getElem?_push, last]

private def SplitTable.next (hr : r.Unconstrained h) (table : SplitTable r h n) : Option (SplitTable r h (n + 1)) :=
  let rows := table.rows.push (.ofFn (n := h - 1) fun i => table.computeCodes i)
  have hrows : RowsCorrect r h (n + 1) rows := by
    refine ⟨by simp [rows, table.rows_correct.1], fun total less i count code => ?_⟩
    simp only [rows]
    rw [getD_push, table.rows_correct.1]
    split
    next last => simpa [last, count] using table.mem_computeCodes count code
    next => exact table.rows_correct.2 total (by omega) i count code
  match found : Enumerator.mex (listOptions r h n table.values rows) with
  | none => none
  | some v =>
    some ⟨table.values.push v, rows, max table.bits (v.log2 + 1), by simp [table.size], fun a less => by
      have value : v = r.grundy n := ((Enumerator.isMex_mex found).congr
        (mem_listOptions hr (fun a less => (table.correct a less).1) hrows)).unique (r.grundy_spec n)
      rw [getD_push, table.size]
      split
      next last =>
        rw [last, ← value]
        exact ⟨rfl, Nat.lt_of_lt_of_le Nat.lt_log2_self (Nat.pow_le_pow_right (by omega) (by omega))⟩
      next =>
        exact (table.correct a (by omega)).imp id (Nat.lt_of_lt_of_le · (Nat.pow_le_pow_right (by omega) (by omega))),
      hrows⟩

/-- The values of the heaps below `heaps`. Fails as soon as the estimate of the total work exceeds `maxWork`. -/
def computeValues (hr : r.Unconstrained h) (heaps maxWork : Nat) :
    Option { values : Array Nat // ∀ n < heaps, values.getD n 0 = r.grundy n } :=
  let rec extend (n : Nat) (table : SplitTable r h n) :
      Option { values : Array Nat // ∀ n < heaps, values.getD n 0 = r.grundy n } :=
    if finished : heaps ≤ n then some ⟨table.values, fun a less => (table.correct a (by omega)).1⟩
    else if maxWork < heaps * heaps * h * (2 ^ table.bits + 64) then none
    else
      match table.next hr with
      | none => none
      | some table => extend (n + 1) table
  termination_by heaps - n
  extend 0 ⟨#[], #[], 0, rfl, nofun, rfl, nofun⟩

end ManyHeaps
