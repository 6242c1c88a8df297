import Audit
import Nimsweep

/-! scripts/certify.sh runs this file instead of building it, so that the audit prints on every run. -/

#audit Nimsweep
