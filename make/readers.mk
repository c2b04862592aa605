# Iceberg readers that are not ours, in an environment of their own.
.PHONY: test-readers

test-readers: .venv/dev .tools/readers/installed
	$(BIN)/pytest -q -m readers tests/dataset

.tools/readers/installed: make/readers.mk | .venv/dev
	$(BIN)/uv venv -q --clear -p $(BIN)/python $(@D)
	$(BIN)/uv pip install -q -p $(@D) 'pyiceberg[pyarrow]' polars
	touch $@
