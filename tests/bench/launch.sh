# shellcheck shell=bash
# What the benchmark and the soak share: dependencies and a Release build. Source it from the top
# of the tree.

# shellcheck source=tests/deps.sh
. tests/deps.sh

export CDCLAKE_RELEASE_BUILD=${CDCLAKE_RELEASE_BUILD:-$PWD/build-release}
export PYTHONPATH=$PWD/tests/e2e:$PWD/tests/bench

wants_help() {
    [[ " $* " == *" --help "* || " $* " == *" -h "* ]]
}

install_and_build() {
    local output

    install_build_packages
    install_packages libcmocka-dev time
    install_readers
    install_mysql_8_4
    if [[ ! -x $CACHE/mysql-8.4/bin/mysqld ]]; then
        echo "This takes MySQL 8.4 from conda-forge: install micromamba and try again"
        exit 1
    fi
    cmake -B "$CDCLAKE_RELEASE_BUILD" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
        -DCDCLAKE_TESTS=ON >/dev/null
    if ! output=$(cmake --build "$CDCLAKE_RELEASE_BUILD" --target cdclake cdclake-check drain 2>&1); then
        echo "$output"
        exit 1
    fi
}

# prepare ARGUMENT...: standard output is for the report alone.
prepare() {
    if wants_help "$@"; then
        install_python
    else
        install_and_build
    fi >&2
}
