/-!
# Rules, moves and Grundy values

Every theorem is stated in terms of these definitions, which formalise docs/rules.md for normal play.
A *part* is a heap that a move leaves, and a *split* is a move that leaves two parts or more.
-/

/-- A digit's constraint on the parts of a split: none, `!`, `?` or `=`. -/
inductive Shape
  | any | different | notAllEqual | equal
  deriving DecidableEq

def Shape.Allows : Shape → List Nat → Prop
  | any, _ => True
  | different, parts => parts.Nodup
  | notAllEqual, parts => ∃ a ∈ parts, ∃ b ∈ parts, a ≠ b
  | equal, parts => ∀ a ∈ parts, ∀ b ∈ parts, a = b

/-- For each number of parts, the constraint on a move that leaves that many, or `none` if no move may. -/
def Digit := Nat → Option Shape

/-- Bit i lets a move leave exactly i parts. -/
def Digit.ofBits (bits : Nat) (shape : Shape := .any) : Digit :=
  fun i => if bits.testBit i then some shape else none

/-- The digit at index k of the code `d₀.d₁d₂…[t₀t₁…]`. With no tail, the code ends in zeros. -/
def code (digits tail : List Digit) (k : Nat) : Digit :=
  if k < digits.length then digits.getD k (.ofBits 0)
  else tail.getD ((k - digits.length) % tail.length) (.ofBits 0)

/-- A code and its clauses. A set of sizes is any function to `Bool`, computable or not. -/
structure Rule where
  /-- The digit at index k describes the moves that remove k counters. -/
  digit : Nat → Digit
  take : Nat → Bool := fun _ => false
  somePart : Nat → Bool := fun _ => true
  everyPart : Nat → Bool := fun _ => true
  splitHeap : Nat → Bool := fun _ => true

/-- `r.Move k parts`: from a heap of `k + parts.sum` counters, one may remove k and leave `parts`. -/
def Rule.Move (r : Rule) (k : Nat) (parts : List Nat) : Prop :=
  (∀ a ∈ parts, 0 < a) ∧
    if parts.length < 2 then
      0 < k ∧ ((r.digit k parts.length).isSome ∨ r.take k)
    else
      (∃ shape, r.digit k parts.length = some shape ∧ shape.Allows parts) ∧
        parts.any r.somePart ∧ parts.all r.everyPart ∧ r.splitHeap (k + parts.sum)

/-- The value of a sum of heaps, where heap a has value `g a`. -/
def nimSum (g : Nat → Nat) : List Nat → Nat
  | [] => 0
  | a :: parts => g a ^^^ nimSum g parts

/-- Heap n has an option of value v, where heap a has value `g a`. -/
def Rule.Reaches (r : Rule) (g : Nat → Nat) (n v : Nat) : Prop :=
  ∃ k parts, k + parts.sum = n ∧ r.Move k parts ∧ nimSum g parts = v

/-- m is the least number that is not in the set. -/
def IsMex (set : Nat → Prop) (m : Nat) : Prop :=
  ¬set m ∧ ∀ v < m, set v

/-- Each heap's value is the mex of the values of its options. -/
def Rule.IsGrundy (r : Rule) (g : Nat → Nat) : Prop :=
  ∀ n, IsMex (r.Reaches g n) (g n)

/-- The Grundy values. `Nimsweep.grundy_unique` proves that each rule has exactly one such function. -/
noncomputable def Rule.grundy (r : Rule) : Nat → Nat :=
  Classical.epsilon r.IsGrundy

/-- The pattern with pre-period e, period p and saltus s holds indefinitely. -/
def Pattern (g : Nat → Nat) (e p s : Nat) : Prop :=
  0 < p ∧ ∀ n, e ≤ n → g (n + p) = g n + s

/-- The pattern holds, and no other has a smaller pre-period or period. -/
def LeastPattern (g : Nat → Nat) (e p s : Nat) : Prop :=
  Pattern g e p s ∧ ∀ e' p' s', Pattern g e' p' s' → e ≤ e' ∧ p ≤ p'
