import Lean.Data.Json.Parser
import Nimsweep.Check

/-!
# The `certify` program

The program reads the output of `nimsweep claims` from a file, checks the claims on all cores, and prints a verdict
for each. The exit code is 1 if a claim is rejected, and 2 if the arguments or the file are invalid.
-/

/-- Parses `text` as the number in the column or option `name`. -/
def parseNat (name text : String) : Except String Nat :=
  text.toNat?.elim (.error s!"{name} is `{text}`, which is not a number") .ok

/-- Parses a nullable column. A null gives 0, which means that the hint is absent. -/
def parseOptionalNat (name text : String) : Except String Nat := if text = "-" then .ok 0 else parseNat name text

def Claim.parse (line : String) : Except String Claim := do
  let [game, proof, preperiod, period, saltus, computedTo, mask, parity, lastRare, certificate] := line.splitOn "\t"
    | throw "expected ten columns, with tabs between"
  unless parity ∈ ["true", "false", "-"] do throw s!"rare_parity is `{parity}`, not true, false or -"
  let certificate ← (Lean.Json.parse certificate).mapError (s!"the certificate is not JSON: {·}")
  let field {α : Type} (name : String) (read : Lean.Json → Except String α) :=
    (certificate.getObjVal? name >>= read).toOption
  return {
    game, proof, line
    preperiod := ← parseNat "preperiod" preperiod
    period := ← parseNat "period" period
    saltus := ← parseNat "saltus" saltus
    computedTo := ← parseNat "computed_to" computedTo
    mask := (field "mask" (·.getNat?)).getD (← parseOptionalNat "rare_mask" mask)
    parity := (field "parity" (·.getBool?)).getD (parity = "true")
    lastRare := (field "A" (·.getNat?)).getD (← parseOptionalNat "last_rare" lastRare)
    modulus := (field "modulus" (·.getNat?)).getD 1
  }

def readClaims (path : System.FilePath) : IO (List Claim) := do
  (← IO.FS.lines path).toList.zipIdx.mapM fun (line, index) =>
    IO.ofExcept ((Claim.parse line).mapError (s!"{path}, line {index + 1}: {·}"))

/-- Claims with a larger `computedTo` are grouped, so that equivalent codes share one computation. -/
def minSharedProofHeaps : Nat := 2000

/-- One group for the long claims of each period, longest first, and then one for each short claim. -/
def groupClaims (claims : List Claim) : List (List Claim) :=
  let (long, short) := claims.partition (minSharedProofHeaps < ·.computedTo)
  let groups := (long.mergeSort (·.period ≤ ·.period)).splitBy (·.period == ·.period)
  let length (group : List Claim) := (group.map (·.computedTo)).max?.getD 0
  groups.mergeSort (length · ≥ length ·) ++ short.map ([·])

def formatVerdict (claim : Claim) (verdict : Verdict) : String :=
  let subject := s!"{claim.game}\t({claim.preperiod}, {claim.period}, {claim.saltus})"
  match verdict with
  | .accepted => s!"accepted\t{subject}"
  | .rejected reason => s!"rejected\t{subject}\t{reason}"
  | .notCovered reason => s!"not covered\t{subject}\t{reason}"

structure Options where
  /-- A claim whose pre-period plus period exceeds this is reported as not covered. -/
  maxHeaps : Option Nat := none
  /-- The file that receives the input line of each accepted claim. -/
  acceptedPath : Option System.FilePath := none
  claimsPath : System.FilePath := ""

def parseOptions (options : Options) : List String → Except String Options
  | "--max-heaps" :: limit :: rest => do parseOptions { options with maxHeaps := ← parseNat "--max-heaps" limit } rest
  | "--accepted" :: path :: rest => parseOptions { options with acceptedPath := some path } rest
  | [path] => .ok { options with claimsPath := path }
  | _ => .error "usage: certify [--max-heaps N] [--accepted FILE] CLAIMS (the output of `nimsweep claims DIR`)"

def certify (options : Options) : IO UInt32 := do
  let (selected, skipped) := (← readClaims options.claimsPath).partition fun claim =>
    options.maxHeaps.all (claim.preperiod + claim.period ≤ ·)
  let acceptedFile ← options.acceptedPath.mapM (IO.FS.Handle.mk · .write)
  let skip (claim : Claim) := (claim, Verdict.notCovered
    s!"the proof needs {claim.preperiod + claim.period} heaps or more; select the game with ONLY or --only to check it")
  let tasks := (groupClaims selected).map fun group => Task.spawn fun _ => check group
  let mut verdicts := #[]
  for task in tasks ++ [.pure (skipped.map skip)] do
    for (claim, verdict) in ← IO.wait task do
      IO.println (formatVerdict claim verdict)
      verdicts := verdicts.push verdict
      if verdict = .accepted then acceptedFile.forM fun file => do file.putStrLn claim.line; file.flush
    (← IO.getStdout).flush
  let accepted := verdicts.countP (· matches .accepted)
  let rejected := verdicts.countP (· matches .rejected _)
  let notCovered := verdicts.countP (· matches .notCovered _)
  IO.println s!"{verdicts.size} claims: {accepted} accepted, {rejected} rejected, {notCovered} not covered."
  return if rejected = 0 then 0 else 1

def main (args : List String) : IO UInt32 := do
  try certify (← IO.ofExcept (parseOptions {} args))
  catch error =>
    IO.eprintln s!"error: {error}"
    return 2
