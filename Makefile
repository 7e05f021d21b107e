# make            the library and the programs, in build/
# make test       the test suite; FILTER='suite/*' picks some
# make sanitize   the same under AddressSanitizer and UndefinedBehaviorSanitizer
# make lint       formatting and static checks
# Each file in scripts/make/ adds the targets that its first lines describe.

VERSION := $(shell sed -n 's/^.define VG_VERSION "\(.*\)"/\1/p' lib/include/vegrad/base.h)
BUILD ?= build
CFLAGS ?= -O3 -g
OPENMP ?= -fopenmp
LAPACKE ?= -llapacke
PKG_CONFIG ?= pkg-config

package_flags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1)))
package_libs = $(shell $(PKG_CONFIG) --libs $(1))

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2
# clang warns of each loop that it cannot vectorise for some CPU, and gcc of each pragma when OpenMP is off.
WARNINGS += -Wno-pass-failed $(if $(OPENMP),,-Wno-unknown-pragmas)
# These let loops vectorise. Unlike -ffast-math, they keep infinities, NaN and the order of sums.
ARITHMETIC := -fopenmp-simd -ffp-contract=fast -fno-math-errno -fno-trapping-math
ALL_CFLAGS = -std=c11 -fPIC -fvisibility=hidden $(ARITHMETIC) $(OPENMP) $(WARNINGS) $(if $(WERROR),-Werror) $(CFLAGS)
ALL_CPPFLAGS = -D_XOPEN_SOURCE=700 -Ilib/include $(CPPFLAGS)
LINK = $(CC) $(OPENMP) $(CFLAGS) $(LDFLAGS)

# The programs' include path lacks lib/, so they can use the public API only.
LIB_CPPFLAGS := -Ilib $(call package_flags,openblas jansson)
PROGRAM_CPPFLAGS := -Ianalysis $(call package_flags,popt jansson)
TEST_CPPFLAGS = $(LIB_CPPFLAGS) -Ianalysis -Itests -DBUILD_DIR='"$(abspath $(BUILD))"' -DSOURCE_DIR='"$(CURDIR)"'
LIB_LIBS := $(LAPACKE) $(call package_libs,openblas jansson) -lcsv -ldl -lm -pthread
PROGRAM_LIBS := $(call package_libs,popt)
TEST_LIBS = $(call package_libs,criterion mpfr)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
LIB_SOURCES := $(call sources_in,lib)
COMMON_SOURCES := $(call sources_in,analysis/common)
COMMAND_SOURCES := $(call sources_in,analysis/vegrad)
EXPERIMENT_SOURCES := $(sort $(wildcard analysis/experiments/[0-9]*.c))
TEST_SOURCES := $(call sources_in,tests/lib tests/analysis tests/support)
LIB_OBJECTS = $(call objects,$(LIB_SOURCES))
LIBRARY := $(BUILD)/obj/libparts.a
COMMON := $(BUILD)/obj/libcommon.a
EXPERIMENTS := $(patsubst analysis/experiments/%.c,$(BUILD)/bin/%,$(EXPERIMENT_SOURCES))
PROGRAMS := $(BUILD)/bin/vegrad $(EXPERIMENTS)

.PHONY: all test sanitize clean
.DELETE_ON_ERROR:
.SECONDARY:
all: $(PROGRAMS)

include $(sort $(wildcard scripts/make/*.mk))

$(BUILD)/obj/lib/%.o: PART_CPPFLAGS = $(LIB_CPPFLAGS)
$(BUILD)/obj/analysis/%.o: PART_CPPFLAGS = $(PROGRAM_CPPFLAGS)
$(BUILD)/obj/tests/%.o: PART_CPPFLAGS = $(TEST_CPPFLAGS)
$(BUILD)/obj/tests/lib/%.o $(BUILD)/obj/tests/analysis/%.o: PART_CFLAGS = -O1
# gcc 15 fuses no multiply-add in a tile with one sum. A row's last bits would then depend on its tile.
$(BUILD)/obj/lib/linalg/strip_%.o: PART_CFLAGS += $(if $(findstring clang,$(shell $(CC) --version)),,--param=avoid-fma-max-bits=0)
$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(PART_CPPFLAGS) $(ALL_CFLAGS) $(PART_CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(LIB_OBJECTS)
$(COMMON): $(call objects,$(COMMON_SOURCES))
$(LIBRARY) $(COMMON):
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/vegrad: $(call objects,$(COMMAND_SOURCES)) $(COMMON) $(LIBRARY)
$(EXPERIMENTS): $(BUILD)/bin/%: $(BUILD)/obj/analysis/experiments/%.o $(COMMON) $(LIBRARY)
$(PROGRAMS):
	@mkdir -p $(@D)
	$(LINK) $^ $(PROGRAM_LIBS) $(LIB_LIBS) -o $@

$(BUILD)/tests/run: $(call objects,$(TEST_SOURCES)) $(COMMON) $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) $^ $(TEST_LIBS) $(PROGRAM_LIBS) $(LIB_LIBS) -o $@

test: all $(BUILD)/tests/run
	$(BUILD)/tests/run $(if $(FILTER),--filter '$(FILTER)')

sanitize:
	$(MAKE) test BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
