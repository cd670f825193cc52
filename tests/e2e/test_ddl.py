"""The DDL parser against real servers: definitions, what old rows hold, and needless reloads."""

import contextlib
import os
import random
import re
import shutil
import subprocess

import pymysql
import pytest

import ddl_cases
from harness.database import Session
from harness.ddl_follower import Follower
from harness.ddl_generator import DdlGenerator
from harness.environment import LOOPBACK, Unavailable
from harness.servers import DEFAULT_FLAVOUR, FLAVOURS

SERVERS = [
    pytest.param(flavour, marks=() if flavour in (DEFAULT_FLAVOUR, "mariadb") else pytest.mark.slow)
    for flavour in FLAVOURS
]

TRAITS = {
    "mysql-5.7": {"mysql", "5.7"},
    "mysql-8.0": {"mysql", "8.0+"},
    "mysql-8.4": {"mysql", "8.0+", "8.4+"},
    "mysql-9": {"mysql", "8.0+", "8.4+", "9+"},
    "mariadb": {"mariadb"},
}
SEEDS = int(os.environ.get("CDCLAKE_TEST_ROUNDS", 1))
TYPES, VALUES = (re.split(r"; |\n", text.strip()) for text in (ddl_cases.TYPES, ddl_cases.VALUES))
MODES = {"strict": "STRICT_TRANS_TABLES", "lax": ""}


@pytest.fixture(params=SERVERS)
def server(request, servers):
    return servers.shared(request.param)


@pytest.fixture
def follower(server, db):
    with Follower(server) as made:
        yield made


def lines_for(server, script):
    """The (sign, text) of each line that this server takes."""
    for line in script.strip().splitlines():
        servers, sign, text = re.fullmatch(r"(?:\[(.*?)\] )?(?:([?!]) )?(.*)", line).groups()
        if not servers or TRAITS[server.flavour] & set(servers.split()):
            yield sign, text


def check(follower, session, sign, statement):
    """Gives whether the follower had to ask the source for a definition."""
    try:
        outcome = follower.run(session, statement)
    except pymysql.MySQLError:
        if sign != "?":
            raise
        return False
    assert sign == "?" or outcome.reloads == (sign == "!"), f"{statement}: {outcome.steps}"
    return any(step.get("error") for step in outcome.steps)


def make_table(follower, db, columns=""):
    follower.run(db, "DROP TABLE IF EXISTS t")
    follower.run(db, f"CREATE TABLE t (id INT PRIMARY KEY{columns})")


@pytest.mark.parametrize("name", ddl_cases.SCRIPTS)
def test_script(server, db, follower, name):
    for sign, statement in lines_for(server, ddl_cases.SCRIPTS[name]):
        check(follower, db, sign, statement)


@pytest.mark.parametrize("attribute", ["NULL", "NOT NULL"])
def test_every_type_is_added_with_no_reload(db, follower, attribute):
    db.sql("SET sql_mode = ''")
    make_table(follower, db)
    db.sql("INSERT INTO t VALUES (1)")
    clauses = [f"ADD c{i} {name} {attribute}" for i, name in enumerate(TYPES)]
    check(follower, db, None, f"ALTER TABLE t {', '.join(clauses)}")


@pytest.mark.parametrize("algorithm", ["DEFAULT", pytest.param("COPY", marks=pytest.mark.slow)])
def test_defaults_reach_old_rows(server, db, follower, algorithm):
    db.sql("SET sql_mode = '', time_zone = '+05:45'")
    make_table(follower, db)
    db.sql("INSERT INTO t VALUES (1)")
    for i, (sign, column) in enumerate(lines_for(server, ddl_cases.ADDITIONS)):
        if i % 20 == 19:
            make_table(follower, db)
            db.sql("INSERT INTO t VALUES (1)")
        check(follower, db, sign, f"ALTER TABLE t ADD c{i} {column}, ALGORITHM={algorithm}")


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
def test_values_that_are_said_to_be_kept_are(db, follower, mode):
    for old, new, values, free_modes in ddl_cases.CONVERSIONS:
        for i, value in enumerate(re.split(r", (?![^(]*\))", values)):
            make_table(follower, db, f", c {old}")
            db.sql("SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'")
            db.sql(f"INSERT INTO t VALUES (1, {value})")
            db.sql("SET sql_mode = %s", MODES[mode])
            # Values after the first may not fit.
            sign = None if i == 0 and mode in free_modes else "?"
            check(follower, db, sign, f"ALTER TABLE t MODIFY c {new} /* from {old} */")


@pytest.mark.parametrize(
    ("charset", "codec", "word"), [("latin1", "cp1252", "é€"), ("sjis", "shift_jis", "表ソ")]
)
def test_client_character_sets(server, db, follower, charset, codec, word):
    """The second bytes of the Japanese word are backslashes."""
    with Session(server.port, db.name) as client:
        client.sql(f"SET NAMES {charset}")

        def run(statement):
            outcome = follower.run(client, statement.encode(codec))
            assert not outcome.reloads, outcome.steps
            return outcome.actions

        run(f"CREATE TABLE `{word}` (id INT PRIMARY KEY, `{word}` ENUM('{word}', 'x'))")
        run(f"INSERT INTO `{word}` VALUES (1, 'x')")
        run(f"ALTER TABLE `{word}` ADD v VARCHAR(5) DEFAULT '{word}', ADD w INT")
        assert run(f"TRUNCATE `{word}`") == [("truncate", word)]
        if server.flavour != "mysql-5.7":
            run(f"CREATE TABLE `{word}2` SELECT id, v AS `{word}` FROM `{word}`")
        assert run(f"DROP TABLE `{word}`") == [("drop", word)]


def test_other_statements_give_no_steps(server, db, follower):
    make_table(follower, db)
    for statement in [
        f"CREATE USER {db.name} IDENTIFIED BY 'DROP TABLE t'",
        f"GRANT ALTER ON TABLE t TO {db.name}",
        f"DROP USER {db.name}",
        "FLUSH TABLES t",
        "OPTIMIZE TABLE t",
        "ANALYZE TABLE t",
        "CREATE VIEW v AS SELECT * FROM t",
        "DROP VIEW v",
        "CREATE PROCEDURE p() DROP TABLE t",
        "CREATE TRIGGER quiet BEFORE INSERT ON t FOR EACH ROW SET NEW.id = REPLACE(NEW.id, 1, 2)",
        "DROP TRIGGER quiet",
        "CREATE TEMPORARY TABLE t (a INT)",
        "ALTER TABLE t ADD b INT",
        "DROP TABLE t",
    ]:
        assert follower.run(db, statement).steps == [], statement


def test_a_temporary_table_in_the_binlog_is_not_taken_for_the_real_one(db, follower):
    make_table(follower, db)
    db.sql("SET binlog_format = STATEMENT")
    for statement in [
        "CREATE TEMPORARY TABLE t (id INT)",
        "ALTER TABLE t ADD b INT",
        "DROP TABLE t",
    ]:
        assert follower.run(db, statement).actions in ([], [("opaque", "t")])


def test_a_default_of_the_database_that_came_too_late_is_noticed(server, db, follower):
    """The follower meets the CREATE only after the ALTER DATABASE has run."""
    db.sql("CREATE TABLE t (id INT, a TEXT)")
    outcome = follower.run(db, f"ALTER DATABASE {db.name} CHARACTER SET latin1")
    assert outcome.actions == [("create", "t"), ("opaque", "t")]


def alter_instantly_if_possible(follower, db, statement):
    """Gives the outcome, and whether the server took ALGORITHM=INSTANT."""
    if statement.startswith("ALTER"):
        with contextlib.suppress(pymysql.MySQLError):
            return follower.run(db, f"{statement}, ALGORITHM=INSTANT"), True
    return follower.run(db, statement), False


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_changes(server, db, follower, seed):
    generator = DdlGenerator(seed, server.flavour)
    follower.run(db, generator.create().sql)
    for _ in range(40):
        db.script(generator.dml().sql, generator.dml().sql)
        statement = generator.ddl()
        outcome, was_instant = alter_instantly_if_possible(follower, db, statement.sql)
        assert outcome.reloads == statement.reloads, f"{statement}: {outcome.steps}"
        assert was_instant or not outcome.steps[0].get("could_be_instant"), statement


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_conversions(db, follower, seed):
    """Between any two types, and of values that suit them or not."""
    rng = random.Random(seed)
    for _ in range(30):
        at = rng.randrange(len(TYPES))
        db.sql("SET sql_mode = ''")
        make_table(follower, db, f", c {TYPES[at]}")
        for key, value in enumerate(rng.sample(VALUES, rng.choice([1, 2, 9]))):
            with contextlib.suppress(pymysql.MySQLError):
                db.sql(f"INSERT INTO t VALUES ({key}, {value})")
        for _ in range(3):
            at = (at + rng.randint(*rng.choice([(-9, 9), (0, len(TYPES))]))) % len(TYPES)
            db.sql("SET sql_mode = %s", rng.choice(list(MODES.values())))
            check(follower, db, "?", f"ALTER TABLE t MODIFY c {TYPES[at]}")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_keys(server, db, follower, seed):
    """Clauses at random, of which the server refuses many."""
    rng = random.Random(seed)
    clauses = [text for _, text in lines_for(server, ddl_cases.KEY_CLAUSES)]
    words = {"c": "abcd", "n": ["a", "b", "a_2", "i", "j", "t_ibfk_1"]}
    follower.run(db, "CREATE TABLE p (id INT PRIMARY KEY, k INT, UNIQUE (id, k))")
    for _ in range(5):
        make_table(follower, db, ", a INT, b INT NOT NULL, c INT, d VARCHAR(9) NOT NULL")
        for _ in range(25):
            text = ", ".join(rng.choices(clauses, k=rng.randint(1, 2)))
            text = re.sub(r"\$(.)", lambda match: rng.choice(words[match[1]]), text)
            # A refused RENAME KEY leaves its mark on MySQL's open copy of the table.
            db.sql("FLUSH LOCAL TABLES t")
            if check(follower, db, "?", f"ALTER TABLE t {text}"):
                break  # The source does not tell which indexes are implicit.


@pytest.mark.slow
def test_pt_online_schema_change(server, db, follower):
    if not shutil.which("pt-online-schema-change"):
        raise Unavailable("needs percona-toolkit")
    make_table(follower, db, ", v INT")
    db.fill("t", 10)
    source = f"h={LOOPBACK},P={server.port},u=root,D={db.name},t=t"
    options = ["--execute", "--no-version-check", "--recursion-method=none", "--charset=utf8mb4"]
    subprocess.run(["pt-online-schema-change", "--alter=ADD w INT", *options, source], check=True)
    outcome = follower.run(db, "DO 0")
    assert not any(step.get("error") for step in outcome.steps)
    assert [(step["action"], step["table"], step["other"]) for step in outcome.steps] == [
        ("create", "_t_new", None),
        ("alter", "_t_new", None),
        *[("trigger", "t", "_t_new")] * 3,
        ("rename", "t", "_t_old"),
        ("rename", "_t_new", "t"),
        ("drop", "_t_old", None),
    ]


@pytest.mark.slow
def test_lower_case_table_names(own_server):
    server = own_server("mariadb", options=["--lower-case-table-names=1"])
    with Follower(server) as follower, server.session() as session:
        follower.run(session, "CREATE DATABASE Shop CHARSET latin1")
        follower.run(session, "CREATE TABLE SHOP.Äpfel (Id INT PRIMARY KEY, Name TEXT)")
        follower.run(session, "CREATE TABLE shop.C (p INT REFERENCES Shop.ÄPFEL (Id))")
        outcome = follower.run(session, "ALTER TABLE Shop.ÄPFEL ADD v INT, RENAME sHop.Pears")
        assert outcome.actions == [("alter", "äpfel"), ("rename", "äpfel")]
        assert not outcome.reloads
        assert follower.run(session, "DROP DATABASE SHOP").actions == [("drop", None)]


def test_plain_changes_could_be_instant(server, db, follower):
    make_table(follower, db, ", e ENUM('a')")
    for change in ["ADD v INT DEFAULT 1 FIRST", "MODIFY e ENUM('a', 'b')", "DROP v"]:
        (step,) = follower.run(db, f"ALTER TABLE t {change}").steps
        assert step["could_be_instant"] == (server.flavour != "mysql-5.7"), change


@pytest.mark.slow
def test_a_set_of_eight_bytes_grows_instantly(server, db, follower):
    def members(count):
        return ", ".join(f"'m{n}'" for n in range(count))

    make_table(follower, db, f", s SET({members(33)})")
    has_instant = server.flavour != "mysql-5.7"
    algorithm = "INSTANT" if has_instant else "DEFAULT"
    statement = f"ALTER TABLE t MODIFY s SET({members(64)}), ALGORITHM={algorithm}"
    (step,) = follower.run(db, statement).steps
    assert step["could_be_instant"] == has_instant
