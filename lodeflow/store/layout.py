"""The names that the store takes in a project's `data/`. All else there is the user's."""

LOADS, ARTIFACTS, CHECKPOINTS = "loads", "artifacts", "checkpoints"
RUNS, CATALOGS, SCRATCH = "runs", "catalogs", "scratch"
STATE, LOCK, WAREHOUSE = "state.json", "lock", "warehouse.duckdb"
SPARE_SUFFIX = ".spare"

TAKEN = {LOADS, ARTIFACTS, CHECKPOINTS, RUNS, CATALOGS, SCRATCH, STATE, LOCK, WAREHOUSE}
TAKEN |= {STATE.replace(".json", SPARE_SUFFIX)}
