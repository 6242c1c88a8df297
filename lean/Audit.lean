import Lean.Elab.Command
import Lean.Util.CollectAxioms
import Lean.Compiler.ExternAttr
import Lean.Compiler.ImplementedByAttr

/-!
# The axiom audit

`#audit N` prints the axioms of each theorem in the namespace N. It fails if one of them, or anything in a
module under N, uses an axiom beyond Lean's standard three, or would run code other than its definition.
-/

open Lean Elab Command

def standardAxioms : List Name := [``propext, ``Classical.choice, ``Quot.sound]

elab "#audit " root:ident : command => do
  let env ← getEnv
  let root := root.getId
  let mut theorems := #[]
  let modules := (env.header.moduleNames.zip env.header.moduleData).filter (root.isPrefixOf ·.1)
  let declarations := modules.flatMap (·.2.constants) ++ env.constants.map₂.toArray.map (·.2)
  for info in declarations do
    let name := info.name
    let axioms ← collectAxioms name
    for added in axioms.filter (· ∉ standardAxioms) do logError m!"{name} depends on the axiom {added}"
    if info.isUnsafe then logError m!"{name} is unsafe"
    if isExtern env name then logError m!"{name} is extern"
    if (Compiler.getImplementedBy? env name).isSome then logError m!"{name} has implemented_by"
    if name.getPrefix = root ∧ info matches .thmInfo _ then
      theorems := theorems.push s!"{name}: {axioms.qsort Name.lt |>.toList}"
  if theorems.isEmpty then throwError "{root} has no theorems"
  logInfo ("\n".intercalate theorems.qsort.toList)
