# shellcheck shell=bash
# Completes cdclake, cdclake-analyze, cdclake-check and cdclake-top.

_cdclake_words() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$current")
}

_cdclake_files() {
    compopt -o filenames
    mapfile -t COMPREPLY < <(compgen "$1" -- "$current")
}

_cdclake_checks() {
    "${COMP_WORDS[0]}" --list 2>/dev/null | sed -n 's/^\([a-z][a-z0-9-]*\) .*/\1/p'
}

# Fails unless the option takes a value.
_cdclake_value() {
    case $1 in
    --adopt) _cdclake_words "position reload" ;;
    --emit) _cdclake_words "yaml flink-sql" ;;
    --format) _cdclake_words "yaml sql" ;;
    --for) _cdclake_words "flink cdclake" ;;
    --sink) _cdclake_words "iceberg paimon" ;;
    --screen) _cdclake_words "overview chunks buckets compaction binlog schema findings flink log" ;;
    --protocol) _cdclake_words "tcp socket" ;;
    --ssl-mode) _cdclake_words "disabled preferred required verify-ca verify-identity" ;;
    --only | --skip | --warning | -w | --critical | -c) _cdclake_words "$(_cdclake_checks)" ;;
    --warehouse | --memory-dir) _cdclake_files -d ;;
    --defaults-file | --defaults-extra-file | --ssl-ca | --ssl-cert | --ssl-key | --socket | -S | \
        --output | --flink-ca | --flink-cert | --flink-key) _cdclake_files -f ;;
    --host | -h | --port | -P | --user | -u | --database | -D | --tables | --connect-timeout | \
        --defaults-group-suffix | --rescale | --chunk-size | --chunk-key | --upper-bound | \
        --partition-by | --growth | --budget | --timeout | -t | --webhook | --filter | --interval | \
        --flink | --flink-job | --flink-log-limit) ;;
    *) return 1 ;;
    esac
}

_cdclake_options() {
    local subject="--warehouse --tables --database --host --port --user --password --socket
        --protocol --connect-timeout --ssl-mode --ssl-ca --ssl-cert --ssl-key --ssl --skip-ssl
        --ssl-verify-server-cert --defaults-file --defaults-extra-file --defaults-group-suffix
        --no-defaults --flink --flink-job --flink-ca --flink-cert --flink-key --flink-log-limit"

    echo --help --version
    case $1 in
    run) echo --until-caught-up --standby --adopt ;;
    validate) echo --json --adopt ;;
    status) echo --json ;;
    export-flink) echo --format ;;
    verify) echo --json --repair ;;
    compact) echo --json --dry-run --full --rescale --warehouse ;;
    cdclake-analyze)
        echo "$subject" --all --json --emit --for --chunk-size --chunk-key --upper-bound \
            --partition-by --growth --sink --budget --exact
        ;;
    cdclake-check)
        echo "$subject" --list --only --skip --warning --critical --timeout --quiet --json \
            --prometheus --output --webhook --memory-dir
        ;;
    cdclake-top)
        echo "$subject" --screen --filter --once --timeout --interval --readonly --ascii --no-color
        ;;
    esac
}

_cdclake() {
    local current=$2 previous=$3 name=${1##*/}

    # Bash cuts --option=value at the equals sign.
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if [[ $name == cdclake ]]; then
        name=${COMP_WORDS[1]}
    fi

    COMPREPLY=()
    if _cdclake_value "$previous"; then
        return
    elif [[ $current == -* ]]; then
        _cdclake_words "$(_cdclake_options "$name")"
    elif [[ ${1##*/} == cdclake && $COMP_CWORD -eq 1 ]]; then
        _cdclake_words "run validate status verify resync compact pause resume limit export-flink"
    else
        _cdclake_files -f
    fi
}

complete -F _cdclake cdclake cdclake-analyze cdclake-check cdclake-top
