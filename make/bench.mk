.PHONY: bench simulate

bench: .venv/dev .tools/dlt/installed .tools/postgres/installed bench-cold-start
	$(BIN)/python -m bench.speed
	$(BIN)/python -m bench.storage
	$(BIN)/python -m bench.search
	$(BIN)/python -m tests.simulation.requests

HISTORIES ?= 10000
simulate: .venv/dev
	$(BIN)/python -m tests.simulation $(HISTORIES)

.tools/dlt/installed: make/bench.mk | .venv/dev
	$(BIN)/uv venv -q --allow-existing -p $(BIN)/python .tools/dlt
	$(BIN)/uv pip install -q --compile-bytecode -p .tools/dlt 'dlt[parquet,postgres]' adbc-driver-postgresql
	touch $@
