.PHONY: test-opensearch

# The tests start the server on loopback and stop it: see tests/support/opensearch.py.
test-opensearch: .venv/dev .tools/opensearch/installed
	$(BIN)/pytest -q -m opensearch tests/destinations tests/servers

.tools/opensearch/installed: PACKAGE := opensearch=3.5.0
