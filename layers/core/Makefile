# `sam build` runs this. It fetches Lambda's wheels whatever the machine, so it needs no container.
TARGET := $(ARTIFACTS_DIR)/python
# Amazon Linux 2023 has glibc 2.34. pip does not work out the older tags by itself.
PLATFORMS = $(addsuffix _$(MACHINE),manylinux_2_34 manylinux_2_28 manylinux2014)
# As in pyproject.toml, which SAM does not copy here. openapi.json reads it from the package's metadata.
VERSION := 0.1.0
METADATA := $(TARGET)/pagewalk-$(VERSION).dist-info

.PHONY: build-ArmLayer build-X86Layer

build-ArmLayer: MACHINE := aarch64
build-X86Layer: MACHINE := x86_64

# Ordinary .pyc files are tied to dates that SAM's zip does not keep, and Lambda cannot write new ones.
build-ArmLayer build-X86Layer:
	python3.13 -m pip install --quiet --no-deps --no-compile --target "$(TARGET)" --requirement requirements.txt \
		$(addprefix --platform ,$(PLATFORMS)) --only-binary :all: --no-binary linkheader
	cp -R pagewalk "$(TARGET)"
	mkdir -p "$(METADATA)"
	printf 'Metadata-Version: 2.1\nName: pagewalk\nVersion: $(VERSION)\n' > "$(METADATA)/METADATA"
	rm -rf "$(TARGET)/bin"
	find "$(TARGET)" -name __pycache__ -prune -exec rm -rf {} +
	python3.13 -m compileall -q -j 0 --invalidation-mode unchecked-hash -s "$(ARTIFACTS_DIR)" -p /opt "$(TARGET)"
