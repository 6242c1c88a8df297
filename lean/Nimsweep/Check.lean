import Nimsweep.Check.ManyHeaps
import Nimsweep.Check.Window

/-!
# The checker

Each check returns a proof, so its type guarantees its soundness. Many long claims are about equivalent codes.
The checker computes the first, and transfers its result to the others.
-/

/-- From this length on, a Guy-Smith claim about a sparse game is checked in a window, which is faster. -/
private def minWindowedHeaps : Nat := 2 ^ 18

private def checkPattern (claim : Claim) (s : RuleSyntax) :
    Check (PLift (LeastPattern s.rule.grundy claim.preperiod claim.period claim.saltus)) := do
  let positive := require (0 < claim.period) (.rejected "the period is 0")
  let noSaltus := require (claim.saltus = 0) (.rejected "the theorem allows no saltus")
  let unknown := Failure.notCovered s!"the checker has no theorem `{claim.proof}` for this rule"
  if octal : s.isOctal then
    let two := RuleSyntax.twoHeaps octal
    match claim.proof, (Octal.ofSyntax s).filter (!·.1.splits.isEmpty) with
    | "guy-smith", some ⟨c, grundy⟩ | "repeated-window", some ⟨c, grundy⟩ =>
      let ⟨positive⟩ ← positive
      let ⟨noSaltus⟩ ← noSaltus
      let isLongSparse := claim.mask ≠ 0 ∧ claim.lastRare < claim.preperiod ∧
        minWindowedHeaps ≤ claim.preperiod + claim.period
      if claim.proof = "repeated-window" ∨ isLongSparse then noSaltus ▸ Octal.Window.check c claim grundy positive
      else (← c.checkGuySmith claim grundy positive noSaltus).requireLeast
    | "guy-smith", _ | "unequal-parts", _ | "look-back", _ =>
      (← checkTwoHeaps s.regular two claim (← positive).down (← noSaltus).down).requireLeast
    | "residue", _ | "all-but", _ => (← Residue.check s.regular two claim (← positive).down).requireLeast
    | _, _ => throw unknown
  else
    let ⟨unconstrained⟩ ← require s.isUnconstrained
      (.notCovered "a move can leave three heaps or more, and a digit has a modifier")
    let hr := RuleSyntax.unconstrained unconstrained
    match claim.proof with
    | "guy-smith" => (← ManyHeaps.checkGuySmith s.regular hr claim (← positive).down (← noSaltus).down).requireLeast
    | "residue" | "austin" | "all-but" => (← ManyHeaps.checkResidue s.regular hr claim (← positive).down).requireLeast
    | _ => throw unknown

private def prove (claim : Claim) : Check (PLift claim.Holds) :=
  match parsed : RuleSyntax.parse claim.game with
  | none => .error (.notCovered "the checker does not support this notation")
  | some s => return ⟨s, parsed, (← checkPattern claim s).down⟩

/-- A claim about an octal code, restated for the code without its leading terminal heaps. -/
private structure Reduced (claim : Claim) where
  code : Octal
  preperiod : Nat
  same : ∃ G, code.IsGrundy G ∧ (claim.Holds ↔ LeastPattern G preperiod claim.period claim.saltus)

private def reduce (claim : Claim) : Option (Reduced claim) :=
  match read : RuleSyntax.parse claim.game with
  | none => none
  | some s => do
    let ⟨c, grundy⟩ ← Octal.ofSyntax s
    let reduced := c.dropTerminalHeaps (c.maxRemoval + 1)
    if hlo : reduced.2 < claim.preperiod then
      some ⟨reduced.1, claim.preperiod - reduced.2, _, grundy.dropTerminalHeaps _, by
        rw [leastPattern_drop (by omega), Nat.sub_add_cancel (Nat.le_of_lt hlo)]
        simp [Claim.Holds, read]⟩
    else none

private def transfer (proved : { claim : Claim // claim.Holds }) (claim : Claim) : Option (PLift claim.Holds) := do
  guard (claim.proof ∈ ["guy-smith", "repeated-window"])
  let source ← reduce proved.1
  let target ← reduce claim
  if h : source.preperiod = target.preperiod ∧ proved.1.period = claim.period ∧ proved.1.saltus = claim.saltus then
    let ⟨same⟩ ← source.code.checkSame target.code
    some ⟨by
      obtain ⟨G, grundy, before⟩ := source.same
      obtain ⟨G', grundy', after⟩ := target.same
      rw [after, ← same G G' grundy grundy', ← h.1, ← h.2.1, ← h.2.2]
      exact before.1 proved.2⟩
  else none

/-- The verdict on each claim. `proved` lists the claims that have been computed and accepted so far. -/
def check (claims : List Claim) (proved : List { claim : Claim // claim.Holds } := []) : List (Claim × Verdict) :=
  match claims with
  | [] => []
  | claim :: rest =>
    match proved.findSome? (transfer · claim) with
    | some _ => (claim, .accepted) :: check rest proved
    | none =>
      match prove claim with
      | .ok ⟨holds⟩ => (claim, .accepted) :: check rest (⟨claim, holds⟩ :: proved)
      | .error (.rejected reason) => (claim, .rejected reason) :: check rest proved
      | .error (.notCovered reason) => (claim, .notCovered reason) :: check rest proved

theorem holds_of_accepted {claims : List Claim} {proved : List { claim : Claim // claim.Holds }} {claim : Claim}
    (h : (claim, .accepted) ∈ check claims proved) : claim.Holds := by
  fun_induction check claims proved with
  | case1 => cases h
  | case2 _ _ _ proof _ ih => exact (List.mem_cons.1 h).elim (fun same => (Prod.mk.inj same).1 ▸ proof.down) ih
  | case3 _ _ _ _ holds _ ih => exact (List.mem_cons.1 h).elim (fun same => (Prod.mk.inj same).1 ▸ holds) ih
  | case4 _ _ _ _ _ _ ih | case5 _ _ _ _ _ _ ih => exact ih (by simpa using h)
