#!/bin/sh
# fuzz.sh DIR [libFuzzer's options]   runs DIR/fuzz, from seeds that are the examples, the configs in
#                                     the docs and a few tables. What fails is left in DIR.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
cd "$1"
shift
mkdir -p seeds corpus
cp "$root"/configs/*.cfg seeds
awk '/^```/ { seed = /cfg/ ? "seeds/doc" ++n : ""; next } seed { print > seed }' "$root"/docs/*.md

scene='units = "nm"; params = { a = 1; b = "2 * a"; }; band = { wavelengths = [400, 800]; points = 3; };
domain = { min = [0, 0, 0]; max = [0, 0, 900]; };'
seed() { printf '%s\n%s\f%b\f%s' "$scene" "$2" "$3" "$4" > "seeds/$1"; }
seed optics 'materials = ({ name = "m"; file = "t.csv"; tolerance = 0.1; });' \
    'Glass\r\n\r\nwl (nm);k;n\r\n400;0;1,5\r\n600;0;1,49\r\n800;0;1,48\r\n' 'materials.m.units=nm'
seed blocks 'materials = ({ name = "m"; file = "t.csv"; tolerance = 0.1; });' \
    'wl,n\nnm,\n400,1.5\n800,1.4\n\nwl,k\n300,0.1\n600,0\n900,0\n' 'a=2'
seed database 'materials = ({ name = "m"; file = "t.yml"; tolerance = 0.1; });' \
    'DATA:\n  - type: formula 1\n    wavelength_range: 0.2 2\n    coefficients: 0 1 0.1\n  - type: tabulated k\n    data: |\n      0.3 0\n      0.9 1e-3\n' 'a=2'
seed waveform 'sources = ({ type = "dipole"; position = [0, 0, 1]; direction = "x";
    waveform = { type = "file"; file = "t.csv"; }; });' \
    '# time value\n0 0\n1e-15\t1.200\n2e-15  0 % end\n' 'sources[0].direction=[0, "a", 1]'
seed table 'sweep = "t.csv";' ',"a","B",note\n0,1,2.5,first\n1,"3,5",4,#N/A\n' 'a=b'
seed range 'sweep = { a = { min = 0; max = 1; step = 0.5; }; b = [1, 2]; };' '' 'stop={ steps = 2; }'

# Every word in quotes in the readers is a key, a choice or part of a message.
grep -oh '"[a-zA-Z_ ]*"' "$root"/src/config/*.c "$root"/src/input/*.c "$root"/src/sources/*.c \
    "$root"/src/monitors/*.c "$root"/src/modes/keys.[ch] | tr -cs 'a-zA-Z_' '\n' | sort -u |
    sed -n 's/..*/"&"/p' > words
export LSAN_OPTIONS=print_suppressions=0
# Leaks are sought once, at the end.
exec ./fuzz corpus seeds -dict=words -max_len=4096 -timeout=60 -rss_limit_mb=4096 -verbosity=0 \
    -detect_leaks=0 -print_funcs=0 -print_final_stats=1 "$@"
