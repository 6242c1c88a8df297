import Nimsweep.Check
import Nimsweep.Games

/-!
# Tests of completeness and of the parser

Soundness is proved. These tests show that the checker accepts true claims, that it rejects false ones for the expected
reason, and that the trusted parser gives each string its meaning.
-/

def getVerdict (claim : Claim) : List Verdict := (check [claim]).map (·.2)

def claim (game proof : String) (preperiod period : Nat) (saltus := 0) : Claim :=
  { game, proof, preperiod, period, saltus }

def accepts (claim : Claim) : Bool := getVerdict claim = [.accepted]
def rejects (claim : Claim) (reason : String) : Bool := getVerdict claim = [.rejected reason]
def isNotCovered (claim : Claim) : Bool := getVerdict claim matches [.notCovered _]

def notLeast := "the pattern holds, but its pre-period or period is not the least"

-- Guy-Smith, with and without a mask.
def kayles : Claim := { claim "0.77" "guy-smith" 71 12 with mask := 15, lastRare := 70 }
#guard accepts kayles
#guard accepts { kayles with mask := 0 }
#guard rejects { kayles with period := 11 } "the pattern fails at heap 82"
#guard rejects { kayles with preperiod := 70 } "the pattern fails at heap 82"
#guard rejects { kayles with preperiod := 72 } notLeast
#guard rejects { kayles with period := 24 } notLeast
#guard rejects { kayles with period := 0 } "the period is 0"
#guard rejects { kayles with saltus := 1 } "the theorem allows no saltus"
#guard rejects { kayles with mask := 7 } "heap 75 is rare under the mask"
#guard rejects { kayles with parity := true }
  "the mask uses heap parity, but the splitting digits have indices of both parities"
#guard rejects (claim "0.4" "guy-smith" 0 1) "the pattern fails at heap 3"
#guard accepts (claim "0.4" "guy-smith" 54 34)

-- The repeated window.
def window : Claim := { kayles with proof := "repeated-window", lastRare := 128 }
#guard accepts window
#guard rejects { window with preperiod := 70 } "the pattern fails at heap 82"
#guard rejects { window with mask := 7 } "heap 129 is rare under the mask"
#guard rejects { window with mask := 0 } "the certificate has no mask"
#guard rejects { window with lastRare := 64 } "heap 70 is rare under the mask"
#guard rejects { window with preperiod := 72 } notLeast
#guard rejects { window with period := 24 } notLeast
#guard rejects { window with period := 11 } "the pattern fails at heap 82"

-- A claim about the same game under another code follows from the first, and then needs no mask.
def afterKayles (game : String) (preperiod : Nat) (proof := "repeated-window") : Bool :=
  (check [kayles, claim game proof preperiod 12]).all (·.2 = .accepted)
#guard afterKayles "4.4" 72
#guard afterKayles "4.61" 72
#guard !afterKayles "4.4" 71
#guard !afterKayles "0.75" 71
#guard !afterKayles "4.4" 72 "sandwich"

-- Modifiers, clauses, tails and more heaps.
#guard accepts (claim "4.[30]" "guy-smith" 1 2)
#guard accepts (claim "0.0 take=1..70" "guy-smith" 0 71)
#guard accepts (claim "0.F" "guy-smith" 0 2)
#guard getVerdict (claim "0.16!" "unequal-parts" 3 3) matches [.rejected _]
#guard accepts (claim "4.[3] split-heap=1..7" "all-but" 9 1 1)

-- The residue certificate.
def laskersNim : Claim := { claim "4.[3]" "residue" 1 4 4 with modulus := 4 }
#guard accepts laskersNim
#guard rejects { laskersNim with preperiod := 0 } "the pattern fails at heap 4"
#guard rejects { laskersNim with modulus := 1 } "the smaller values are not covered"
#guard rejects { laskersNim with modulus := 2 } "two large parts do not miss modulo 2"
#guard rejects { laskersNim with game := "4.[3] some-part=3" } "the pattern fails at heap 7"
#guard rejects { laskersNim with saltus := 0 } "the theorem needs a saltus"

-- The residue certificate for three heaps or more.
def hexadecimal : Claim := { claim "0.3F" "austin" 0 6 3 with modulus := 2 }
def cut : Claim := { claim "{2,4,5}.0" "austin" 1 4 2 with modulus := 2 }
#guard accepts hexadecimal
#guard accepts cut
#guard accepts (claim "{2,6}.0" "guy-smith" 1 2)
#guard rejects { hexadecimal with preperiod := 1 } notLeast
#guard rejects { hexadecimal with period := 12, saltus := 6 } notLeast
#guard rejects { hexadecimal with saltus := 4 } "the pattern fails at heap 6"
#guard rejects { hexadecimal with saltus := 0 } "the theorem needs a saltus"
#guard rejects { hexadecimal with modulus := 1 } "two large parts do not miss modulo 1"
#guard rejects { cut with preperiod := 0 } "the pattern fails at heap 4"

-- True claims that the checker does not cover are never accepted.
#guard isNotCovered { kayles with proof := "sandwich" }
#guard isNotCovered { kayles with game := "0.77 misere" }
#guard isNotCovered { laskersNim with game := "C!.[3]" }
#guard isNotCovered { laskersNim with game := "C.[3]", preperiod := 10 ^ 12 }
#guard isNotCovered { window with lastRare := 10 ^ 12 }
#guard isNotCovered { laskersNim with game := "4.[3] some-part=squares" }
#guard isNotCovered { kayles with preperiod := 10 ^ 12, mask := 0 }
#guard isNotCovered { laskersNim with preperiod := 10 ^ 12 }

-- The parser.
#guard ["", "77", "2.0", "44.0", "0.7.7", "0.[3", "0.[3]3", "0.!", "0.4!!", "0.W", "{2+}.0",
  "{1,2}.0", "{}.0", "{2.0", "2}.0", "{2,}.0", "{5..3}.0", "{2..}.0", "{2..3..4}.0", "{63}.0", "{2!,5}.0",
  "0..7", "{{2}}.0",
  "kayles", "0.77 ", "0.77 take=",
  "0.77 take=1..2..3", "0.77 take=2mod5", "0.77 take=not(3)", "0.77 take=1 take=2", "0.77 size=3"].all
  (RuleSyntax.parse · |>.isNone)

/-- The digits and sets of a rule at the sizes below 40. -/
def sampleRule (r : Rule) :=
  (List.range 40).map fun n => ((List.range 6).map (r.digit n), [r.take n, r.somePart n, r.everyPart n, r.splitHeap n])

def parsesAs (text : String) (r : Rule) : Bool := (RuleSyntax.parse text).map (sampleRule ·.rule) == some (sampleRule r)

#guard parsesAs "4.[3]" lasker
#guard parsesAs "4.[3] some-part=2,5..7,30.." (lasker fun n => n ∈ [2, 5, 6, 7] || 30 ≤ n)
#guard parsesAs "4.0 take=1..9" (capped 9)
#guard parsesAs "4.[3] every-part=2.." (laskerMinPart 2)
#guard parsesAs "{2,5}.0" (finiteCode [36])
#guard parsesAs "{3..5}.7{0,2..3,5}{1}" (finiteCode [56, 7, 45, 2])
#guard parsesAs "{2}.[{0,1}]" lasker
#guard parsesAs "4.4" (finiteCode [4, 4])
#guard parsesAs "0.77" (finiteCode [0, 7, 7])
#guard parsesAs "4!.8?V[6=1] every-part=odd split-heap=even" {
  digit := fun
    | 0 => .ofBits 4 .different
    | 1 => .ofBits 8 .notAllEqual
    | 2 => .ofBits 31
    | k => if k % 2 = 1 then .ofBits 6 .equal else .ofBits 1
  everyPart := (· % 2 = 1)
  splitHeap := fun n => 0 < n && n % 2 = 0 }
