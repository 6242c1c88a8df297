import Nimsweep.Games
import Nimsweep.Octal.Equivalence

/-! # Heap 1 of `4.4` is terminal, and without it the code is `0.77` -/

theorem fourFour_succ : (fun n => (finiteCode [4, 4]).grundy (n + 1)) = (finiteCode [0, 7, 7]).grundy := by
  have fourFour := (Octal.ofDigits_describes (digits := [4, 4]) (by decide)).isGrundy
  have kayles := (Octal.ofDigits_describes (digits := [0, 7, 7]) (by decide)).isGrundy
  exact (fourFour.dropHeapOne (by decide)).unique kayles
