# shellcheck shell=bash
# Installs the servers and reference readers into $CACHE. Source it from the top of the tree.

# shellcheck source=tools/deps.sh
. tools/deps.sh

# A copy of the list that a folder was filled from tells whether the folder is current.
is_filled_from() {
    cmp --silent "$2" "$1/filled-from"
}

# install_python [NAME LIST]: makes the environment $CACHE/NAME from a requirements file.
install_python() {
    local folder=$CACHE/${1:-venv} list=${2:-tests/requirements.txt}

    is_filled_from "$folder" "$list" && return
    echo "Installing Python packages into $folder" >&2
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3 python3-venv || return
    python3 -m venv "$folder" &&
        "$folder/bin/pip" install --quiet --disable-pip-version-check --requirement "$list" &&
        cp "$list" "$folder/filled-from"
}

install_java() {
    local version package=default-jdk-headless

    version=$(javac -version 2>/dev/null | sed -n 's/^javac \([0-9]*\).*/\1/p') || true
    if [[ ${version:-0} -lt 17 ]]; then
        update_package_lists || return
        # Where it exists, the default may be older than Iceberg allows.
        if [[ -n $(apt-cache search --names-only '^openjdk-17-jdk-headless$') ]]; then
            package=openjdk-17-jdk-headless
        fi
        install_packages "$package" || return
    fi
    command -v mvn >/dev/null || install_packages maven
}

# install_jars NAME POM: copies the dependencies that POM lists into $CACHE/NAME.
install_jars() {
    local folder=$CACHE/$1 pom=$2

    install_java || return
    is_filled_from "$folder" "$pom" && return
    echo "Installing jars into $folder" >&2
    rm -rf "$folder"
    mvn --quiet --batch-mode --file "$pom" dependency:copy-dependencies \
        -DoutputDirectory="$folder" && cp "$pom" "$folder/filled-from"
}

# install_from_conda NAME PROGRAM SPEC...: what cannot be had only skips the tests that need it.
install_from_conda() {
    local name=$1 program=$2
    shift 2

    [[ -x $CACHE/$name/bin/$program ]] && return
    command -v micromamba >/dev/null || return 0
    echo "Installing $name into $CACHE/$name" >&2
    micromamba create --quiet --yes --prefix "$CACHE/$name" --channel conda-forge "$@" >/dev/null ||
        echo "Could not install $name" >&2
}

# install_mysql NAME SPEC...
install_mysql() {
    install_from_conda "$1" mysqld "${@:2}"
}

install_minio() {
    install_from_conda minio minio minio-server=2025.01.20
}

# With its client and Oracle's client library.
install_mysql_8_4() {
    install_mysql mysql-8.4 mysql-server=8.4.2 mysql-client=8.4.2 mysql-devel=8.4.2
}

install_flink() {
    local folder=$CACHE/flink-jars version=31.1-jre-17.0

    install_jars flink-jars tests/e2e/harness/java/flink.xml || return
    # Flink CDC needs this one beside Flink's own, and a pom can hold only one version.
    [[ -f $folder/flink-shaded-guava-$version.jar ]] ||
        mvn --quiet --batch-mode dependency:copy -DoutputDirectory="$folder" \
            -Dartifact=org.apache.flink:flink-shaded-guava:$version
}

install_servers() {
    install_mariadb || return
    install_mysql mysql-5.7 mysql=5.7.20
    install_mysql mysql-8.0 mysql-server=8.0.33
    install_mysql_8_4
    install_mysql mysql-9 mysql-server=9.6.0
    install_minio
    install_jars rest-jars tests/e2e/harness/java/rest.xml &&
        install_jars hive-jars tests/e2e/harness/java/hive.xml &&
        install_jars flink-s3-jars tests/e2e/harness/java/flink-s3.xml &&
        install_jars flink-cli-jars tests/e2e/harness/java/flink-cli.xml && install_flink
}

# pypaimon needs an older pyarrow than the other tests, so it has an environment of its own.
install_readers() {
    install_python && install_jars iceberg-jars tests/e2e/harness/java/pom.xml &&
        install_python paimon-venv tests/requirements-paimon.txt &&
        install_jars paimon-jars tests/e2e/harness/java/paimon.xml &&
        install_jars s3-jars tests/e2e/harness/java/s3.xml &&
        install_jars hive-client-jars tests/e2e/harness/java/hive-client.xml
}
