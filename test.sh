#!/bin/sh
# Runs all the tests, after installing the Debian packages that they need and that are missing.
# Arguments go to `cargo test`.
set -eu
cd "$(dirname "$0")"

packages="spim qemu-user binutils-mipsel-linux-gnu binutils-mips-linux-gnu gcc-mipsel-linux-gnu libc6-dev-mipsel-cross
csmith libcsmith-dev chromium"

if command -v dpkg-query >/dev/null; then
    missing=""
    for package in $packages; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
    done
    if [ -n "$missing" ]; then
        echo "The tests need these packages, which will now be installed with apt-get:$missing"
        if [ "$(id -u)" = 0 ]; then as_root=""; else as_root=sudo; fi
        $as_root apt-get update -qq
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
    fi
else
    echo "This is not Debian or Ubuntu. The tests need your system's equivalents of: $packages"
fi

exec cargo test --workspace --locked --no-fail-fast --quiet "$@"
