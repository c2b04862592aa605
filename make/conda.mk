# Servers that come from conda-forge. Each target sets its PACKAGE.
MICROMAMBA ?= micromamba

.tools/opensearch/installed .tools/meilisearch/installed .tools/postgres/installed:
	@command -v $(MICROMAMBA) >/dev/null || { echo "Install micromamba, or set MICROMAMBA to conda or mamba." >&2; exit 1; }
	rm -rf $(@D)
	$(MICROMAMBA) create -q -y -p "$(CURDIR)/$(@D)" --override-channels -c conda-forge $(PACKAGE)
	touch $@
