#!/bin/sh
# Fills corpus/ with the repository's programs, as source and as the `.ir` and `.mir` that nova makes of them.
set -eu
cd "$(dirname "$0")/.."

cargo build --quiet
mkdir -p fuzz/corpus/source fuzz/corpus/ir fuzz/corpus/mir
cp ir/src/text/*.ir fuzz/corpus/ir
cp mips/src/text/*.mir examples/*.mir fuzz/corpus/mir
# Each of the optimiser's tests is a title, its input, a line of passes and its output.
cat opt/tests/*.txt | awk '/^(===|---)/ { close(file); file = "fuzz/corpus/ir/opt-" NR ".ir"; next } file { print >file }'
for case in fuzz/corpus/ir/opt-*.ir; do
    target/debug/nova build "$case" --library --emit mir -o "fuzz/corpus/mir/$(basename "$case" .ir).mir" 2>/dev/null || true
done
git ls-files '*.nova' '*.c' | while read -r program; do
    name=$(echo "$program" | tr / -)
    cp "$program" "fuzz/corpus/source/$name"
    for form in ir mir; do
        # Some of the programs are meant to be refused.
        target/debug/nova build "$program" --library -O1 --emit $form -o "fuzz/corpus/$form/$name.$form" 2>/dev/null || true
    done
done
