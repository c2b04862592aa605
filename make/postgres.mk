.PHONY: test-postgres

# The tests start the server on loopback and stop it: see tests/support/postgres.py.
test-postgres: .venv/dev .tools/postgres/installed
	$(BIN)/pytest -q -m postgres

.tools/postgres/installed: PACKAGE := postgresql=17
