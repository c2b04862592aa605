.PHONY: test-console browser

# Screenshots of every screen are left in .tools/console-shots.
test-console: browser
	$(BIN)/pytest -q -n 2 -m console tests/console

browser: .venv/console
	command -v chromium >/dev/null || { $(AS_ROOT) apt-get update -qq && $(AS_ROOT) apt-get install -y -qq chromium; }

AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)

.venv/console: .venv/dev
	$(BIN)/pip install -q -e '.[console]'
	touch $@
