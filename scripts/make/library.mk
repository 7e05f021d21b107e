# The libraries that C programs link, in build/lib. Both export the public API and nothing else.

# Until 1.0, a new minor version may change the ABI.
ABI := $(basename $(VERSION))
STATIC := $(BUILD)/lib/libvegrad.a

ifeq ($(shell uname),Darwin)
SHARED_NAMES := libvegrad.$(VERSION).dylib libvegrad.$(ABI).dylib libvegrad.dylib
SHARED_FLAGS := -dynamiclib -install_name @rpath/libvegrad.$(ABI).dylib
LOCALISE := : # its linker does so by itself
else
SHARED_NAMES := libvegrad.so.$(VERSION) libvegrad.so.$(ABI) libvegrad.so
SHARED_FLAGS := -shared -Wl,-soname,libvegrad.so.$(ABI),--version-script=scripts/package/exports.map
OBJCOPY ?= objcopy
LOCALISE := $(OBJCOPY) --wildcard --keep-global-symbol='vg_*' --localize-hidden
endif
SHARED := $(BUILD)/lib/$(firstword $(SHARED_NAMES))

# $(call link_shared_names,FOLDER)
link_shared_names = for name in $(wordlist 2,3,$(SHARED_NAMES)); do ln -sf $(notdir $(SHARED)) "$(1)/$$name"; done

all: $(STATIC) $(SHARED)

# Within one object, the library's inner names can be local, and so cannot clash with a program's.
$(STATIC): $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(LD) -r $^ -o $(BUILD)/obj/vegrad.o
	$(LOCALISE) $(BUILD)/obj/vegrad.o
	@rm -f $@
	$(AR) rcs $@ $(BUILD)/obj/vegrad.o

$(SHARED): $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) $(SHARED_FLAGS) $^ $(LIB_LIBS) -o $@
	@$(call link_shared_names,$(@D))
