#!/bin/sh
# Builds for arm64 on a Debian machine of another kind, and runs the tests under QEMU. It needs gcc-aarch64-linux-gnu and
# qemu-user-static, but neither root nor binfmt_misc. Arguments go to the test runner, as in --filter 'curve/*'.
set -eu
cd "$(dirname "$0")/../.."

build=$PWD/build/arm64
system=$build/system
libraries=$system/usr/lib/aarch64-linux-gnu
tools=aarch64-linux-gnu
qemu=$(command -v qemu-aarch64-static) # some tests empty the PATH

apt_for_arm64() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o Dir::State="$build/apt" \
        -o Dir::State::status=/dev/null -o Dir::Cache="$build/apt" -o Debug::NoLocking=1 "$@"
}

# The libraries that scripts/setup.sh installs, and OpenMP's, unpacked in a folder.
unpack_libraries() {
    mkdir -p "$build/apt/lists/partial" "$build/apt/archives/partial"
    apt_for_arm64 update
    { echo libgomp1 && grep -o 'lib[a-z0-9]*-dev' scripts/setup.sh; } | while read -r package; do
        apt_for_arm64 install --download-only --no-install-recommends "$package"
    done
    for package in "$build"/apt/archives/*lib*.deb; do
        dpkg -x "$package" "$system"
    done
    [ -e "$system/lib" ] || ln -s usr/lib "$system/lib"
    ln -sf hdf5-serial.pc "$libraries/pkgconfig/hdf5.pc"
}

# Moves a program that was just linked to NAME.arm64, and leaves a script in its place.
wrap() {
    [ "$(head -c 2 "$1")" != '#!' ] || return 0
    mv "$1" "$1.arm64"
    printf '#!/bin/sh\nexec "%s" -cpu cortex-a72 -L "%s" "%s.arm64" "$@"\n' "$qemu" "$system" "$1" > "$1"
    chmod +x "$1"
}

[ -e "$libraries/pkgconfig/hdf5.pc" ] || unpack_libraries
"$tools-gcc" -c tests/arm64/execve.c -o "$build/execve.o"
path=$libraries/openblas-pthread:$libraries:$system/lib/$tools
PKG_CONFIG_SYSROOT_DIR=$system PKG_CONFIG_LIBDIR=$libraries/pkgconfig:$libraries/openblas-pthread/pkgconfig \
    make BUILD=build/arm64 CC="$tools-gcc" AR="$tools-ar" LD="$tools-ld" OBJCOPY="$tools-objcopy" \
    CPPFLAGS="-idirafter $system/usr/include" \
    LDFLAGS="$build/execve.o -L/usr/$tools/lib -L$libraries -Wl,--disable-new-dtags,-rpath,$path" \
    all build/arm64/tests/run build/arm64/tests/vegrad-short-of-memory
for program in "$build"/bin/* "$build"/tests/*; do
    wrap "${program%.arm64}"
done
EMULATED=1 "$build/tests/run" "$@"
