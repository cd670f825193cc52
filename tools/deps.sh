# shellcheck shell=bash
# Installs what building and trying cdclake needs on Debian or Ubuntu. Source it; it only defines
# functions and CACHE. Nothing that is present is installed again, and no service is started.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/cdclake

as_root() {
    if [[ $EUID -eq 0 ]]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "sudo is missing; run this as root, then try again: $*" >&2
        return 1
    fi
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

update_package_lists() {
    [[ -n ${package_lists_are_fresh:-} ]] && return
    as_root apt-get update -qq || return
    package_lists_are_fresh=yes
}

# install_packages NAME...
install_packages() {
    local name missing=()

    if ! command -v apt-get >/dev/null; then
        echo "No apt-get here; going on as if these were installed: $*" >&2
        return
    fi
    for name; do
        is_installed "$name" || missing+=("$name")
    done
    [[ ${#missing[@]} -eq 0 ]] && return
    echo "Installing ${missing[*]}" >&2
    update_package_lists || return
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_packages() {
    local packages=(build-essential cmake ninja-build pkg-config libavro-dev libbrotli-dev
        libjansson-dev liblz4-dev libncurses-dev libpcre2-dev libsnappy-dev libsqlite3-dev
        libxxhash-dev libyaml-dev libzstd-dev tzdata zlib1g-dev)

    # These have rivals that they conflict with, so keep the one that is there.
    is_installed libmysqlclient-dev || packages+=(libmariadb-dev)
    is_installed libcurl4-gnutls-dev || packages+=(libcurl4-openssl-dev)
    install_packages "${packages[@]}"
}

# Unpacks the distribution's MariaDB: the server is $CACHE/mariadb/usr/sbin/mariadbd, and the client
# and mariadb-install-db are in usr/bin. Installing it would start a service, or replace a MySQL.
install_mariadb() {
    local packages=(mariadb-server-core mariadb-server mariadb-client-core mariadb-client)
    local libraries staging archive

    [[ -d $CACHE/mariadb ]] && return
    echo "Unpacking MariaDB into $CACHE/mariadb" >&2
    update_package_lists || return
    mapfile -t libraries < <(LC_ALL=C apt-cache depends mariadb-server-core mariadb-client-core |
        sed -n 's/^ *Depends: \(lib.*\)/\1/p' | sort -u)
    install_packages "${libraries[@]}" || return
    mkdir -p "$CACHE" && staging=$(mktemp -d "$CACHE/staging.XXXXXX") || return
    # apt's own user, who would otherwise do the download, cannot write to this folder.
    (cd "$staging" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${packages[@]}") ||
        return
    for archive in "$staging"/*.deb; do
        dpkg-deb --extract "$archive" "$staging/root" || return
    done
    mv --no-target-directory "$staging/root" "$CACHE/mariadb" && rm -r "$staging"
}
