#!/bin/sh
# Counts the instructions that each workload executes under QEMU, with nova's library and with glibc,
# less those of the workload that does nothing. Arguments name the workloads; the default is all.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cargo run --quiet -- build workloads.nova --target mipsel-linux-gnu -o "$work/nova.s"
mipsel-linux-gnu-as "$work/nova.s" -o "$work/nova.o"
mipsel-linux-gnu-ld "$work/nova.o" -o "$work/nova"
mipsel-linux-gnu-gcc -O2 -w -static -x c workloads.nova -lm -o "$work/glibc"
seq 1000 7919 20000000 >"$work/input"

# QEMU logs each block that it runs, and is told under both its names for that to put one instruction in each.
count() {
    QEMU_SINGLESTEP=1 QEMU_ONE_INSN_PER_TB=1 qemu-mipsel -d exec,nochain "$work/$1" "$2" \
        <"$work/input" 2>&1 >/dev/null | grep -c '^Trace'
}

nova_base=$(count nova nothing)
glibc_base=$(count glibc nothing)
printf '%-18s%10s%10s%7s\n' workload nova glibc ratio
for name in ${*:-$(qemu-mipsel "$work/nova" | grep -v nothing)}; do
    echo "$name $(($(count nova "$name") - nova_base)) $(($(count glibc "$name") - glibc_base))"
done | awk '{ printf "%-18s%10d%10d%7.2f\n", $1, $2, $3, $2 / $3 }'
