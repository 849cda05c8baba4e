#!/bin/sh
# install.sh install PREFIX PROGRAM   copies the program and what goes with it
# install.sh uninstall PREFIX         removes those files, and leaves any of the user's own
set -eu
action=$1 prefix=$2 program=${3:-fdtd}

# place MODE FOLDER FILE...
place() {
    mode=$1 folder=$prefix/$2
    shift 2
    if [ "$action" = install ]; then
        (umask 022 && mkdir -p -- "$folder") && install -m "$mode" -- "$@" "$folder" && return
        echo "Cannot install in $folder; choose a PREFIX that you can write to." >&2
        exit 1
    fi
    for file; do
        rm -f -- "$folder/${file##*/}"
    done
    case $folder in "$prefix"/share/fdtd* | "$prefix"/share/doc/fdtd)
        rmdir -- "$folder" 2>/dev/null || true
    esac
}

place 755 bin "$program"
place 644 share/man/man1 docs/fdtd.1
place 644 share/bash-completion/completions scripts/completion/fdtd
place 644 share/zsh/site-functions scripts/completion/_fdtd
place 644 share/doc/fdtd CHANGELOG.md $(find docs -maxdepth 1 -type f ! -name fdtd.1)
place 644 share/fdtd/examples $(find configs -maxdepth 1 -type f ! -name '*.layout.h5' ! -name '* *')
place 644 share/fdtd/matlab/private scripts/matlab/private/*.m
place 644 share/fdtd/matlab scripts/matlab/*.m
place 644 share/fdtd LICENSE

[ "$action" = install ] || exit 0
echo "Installed $prefix/bin/fdtd. The examples and the MATLAB functions are in $prefix/share/fdtd."
case :$PATH: in *:"$prefix/bin":*) ;; *) echo "Add $prefix/bin to your PATH." ;; esac
echo "For fdtdio and fdtd-plot: pip install ./scripts"
