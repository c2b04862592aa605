# `init` and `run`, unedited, against servers that need more than Python's own environment.
.PHONY: test-drafts

test-drafts: .venv/dev .tools/meilisearch/installed .tools/pygeoapi/installed
	$(BIN)/pytest -q -m drafts tests/servers

.tools/meilisearch/installed: PACKAGE := meilisearch=1.5.1

.tools/pygeoapi/installed: | .venv/dev
	$(BIN)/uv venv -q --clear -p $(BIN)/python $(@D)
	$(BIN)/uv pip install -q -p $(@D) 'pygeoapi==0.21.*'
	touch $@
