# Sourced by the other scripts. Installs the Debian packages that are missing, and says so on standard error.

# GMP (for rug) and mimalloc are built from source. Both take a C compiler, and GMP also make and m4.
build_packages="gcc libc6-dev make m4"

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Prints those of the packages that are not installed.
missing_packages() {
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || echo "$package"
    done
}

install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian, so nothing gets installed. What follows needs the likes of: $*" >&2
        return
    fi
    missing=$(missing_packages "$@" | xargs)
    [ -n "$missing" ] || return 0
    echo "Installing missing packages: $missing" >&2
    # One unreachable source fails the update, though the others may have all that is needed.
    as_root apt-get update -qq >&2 </dev/null || true
    available=
    for package in $missing; do
        if LC_ALL=C apt-cache policy "$package" | grep -q 'Candidate: [0-9]'; then
            available="$available $package"
        else
            echo "This release of Debian has no $package; going on without it." >&2
        fi
    done
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $available >&2 </dev/null
}
