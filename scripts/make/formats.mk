# make fixtures   rewrite tests/fixtures/; docs/developing.md lists what PYTHON and KERAS_PYTHONS need
# libzip, HDF5 and libsndfile are optional, and loaded only when a file needs them. `make HDF5_LIBRARY=` builds without HDF5.

ZIP_LIBRARY := $(shell PKG_CONFIG='$(PKG_CONFIG)' scripts/find_library.sh libzip zip)
HDF5_LIBRARY := $(shell PKG_CONFIG='$(PKG_CONFIG)' scripts/find_library.sh hdf5 hdf5)
SOUND_LIBRARY := $(shell PKG_CONFIG='$(PKG_CONFIG)' scripts/find_library.sh sndfile sndfile)
LIB_CPPFLAGS += $(if $(ZIP_LIBRARY),-DZIP_LIBRARY='"$(ZIP_LIBRARY)"' $(call package_flags,libzip))
LIB_CPPFLAGS += $(if $(HDF5_LIBRARY),-DHDF5_LIBRARY='"$(HDF5_LIBRARY)"' $(call package_flags,hdf5))
LIB_CPPFLAGS += $(if $(SOUND_LIBRARY),-DSOUND_LIBRARY='"$(SOUND_LIBRARY)"' $(call package_flags,sndfile))
OPENED_LIBS = $(if $(ZIP_LIBRARY),$(call package_libs,libzip)) $(if $(HDF5_LIBRARY),$(call package_libs,hdf5)) \
    $(if $(SOUND_LIBRARY),$(call package_libs,sndfile))

# Installing one of them later rebuilds what uses it.
OPTIONAL_STAMP := $(BUILD)/obj/optional-$(notdir $(ZIP_LIBRARY))-$(notdir $(HDF5_LIBRARY))-$(notdir $(SOUND_LIBRARY))
$(call objects,lib/io/containers/archive.c lib/io/containers/hdf5_file.c lib/io/arrays/sound.c): $(OPTIONAL_STAMP)
.PHONY: fixtures $(if $(wildcard $(OPTIONAL_STAMP)),,$(OPTIONAL_STAMP))
$(OPTIONAL_STAMP):
	@mkdir -p $(@D)
	@rm -f $(@D)/optional-*
	@touch $@

PYTHON ?= python3
KERAS_PYTHONS ?= $(PYTHON)
fixtures:
	$(PYTHON) tests/fixtures/make_torch.py
	$(PYTHON) tests/fixtures/make_onnx.py
	$(PYTHON) tests/fixtures/make_whole.py
	$(PYTHON) tests/fixtures/make_stacks.py
	$(PYTHON) tests/fixtures/make_keras_curves.py
	for python in $(KERAS_PYTHONS); do $$python tests/fixtures/make_keras.py || exit; done
